#ifndef RUSH_BASE_TEXT_H
#define RUSH_BASE_TEXT_H

#include <stdbool.h>
#include <string.h>

static inline bool has_prefix(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

#endif
