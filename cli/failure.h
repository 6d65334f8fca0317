/* Messages on stderr. A function of the command that gives false has already said why. */
#ifndef RUSH_CLI_FAILURE_H
#define RUSH_CLI_FAILURE_H

#include <rushlight/status.h>

#include <stdbool.h>

#define MESSAGE_PREFIX "rushlight: "

void say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Says why, and has the value false. */
#define FAIL(...) (say(__VA_ARGS__), false)

/* Passes on the library's message if `status` is a failure. */
static inline bool succeeded(rush_status status) {
    return status == RUSH_OK || FAIL("%s", rush_last_error());
}

static inline bool allocated(const void *memory) {
    return memory || FAIL("out of memory");
}

#endif
