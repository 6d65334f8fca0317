/* Replacing a file whole or not at all. */
#ifndef RUSH_FORMATS_DESTINATION_H
#define RUSH_FORMATS_DESTINATION_H

#include <rushlight/status.h>

#include <limits.h>
#include <stdio.h>

typedef struct destination {
    FILE *stream;
    char target[PATH_MAX];    /* the path, with its symbolic links followed */
    char temporary[PATH_MAX]; /* empty if the target is written in place */
} destination;

RUSH_MUST_USE rush_status destination_open(destination *out, const char *path);

/* Keeps the file if `status`, the outcome of writing it, is a success. */
RUSH_MUST_USE rush_status destination_close(destination *out, rush_status status);

RUSH_MUST_USE rush_status write_bytes(FILE *stream, const void *bytes, size_t size);

/* Sets the message for an errno, and gives the status. */
rush_status write_error(int code);

#endif
