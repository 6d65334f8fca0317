/* Printing into memory. glibc's open_memstream drops text, with no error, when it cannot grow. */
#ifndef RUSH_BASE_TEXT_STREAM_H
#define RUSH_BASE_TEXT_STREAM_H

#include "base/arena.h"
#include "base/error.h"

#include <stdbool.h>
#include <stdio.h>

/* It must not move while it is open. */
typedef struct text_stream {
    FILE *file; /* writes need no checks */
    char *text;
    size_t length, capacity;
    bool is_incomplete;
} text_stream;

RUSH_MUST_USE rush_status text_stream_open(text_stream *stream);

/* The whole text, to be freed; or NULL, with the error message set, if memory ran out. */
char *text_stream_close(text_stream *stream);

/* The same, but the text lives in the arena. */
const char *text_stream_close_into(text_stream *stream, arena *memory);

#endif
