/* Memory that is freed all at once. {0} is an empty arena. */
#ifndef RUSH_BASE_ARENA_H
#define RUSH_BASE_ARENA_H

#include "base/error.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct arena {
    struct arena_block *blocks;
    char *next, *end;
} arena;

/* These give NULL, with the error message set, when memory runs out. */

/* Zeroed, and aligned for any scalar. */
void *arena_allocate(arena *a, size_t count, size_t size);
void *arena_copy(arena *a, const void *source, size_t size);
char *arena_format(arena *a, const char *format, ...) PRINTF_LIKE(2);
char *arena_vformat(arena *a, const char *format, va_list arguments) __attribute__((format(printf, 2, 0)));

/* Makes room for one more item in an array that has only ever grown through this call, from NULL. */
void *arena_extend(arena *a, void *items, size_t count, size_t size);

#define ARENA_NEW(a, type, count) ((type *)arena_allocate(a, count, sizeof(type)))

void arena_free(arena *a);

#endif
