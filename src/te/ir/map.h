/* What a walk remembers about the expressions, or other things, that it has seen. */
#ifndef RUSH_TE_IR_MAP_H
#define RUSH_TE_IR_MAP_H

#include "base/arena.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef union te_map_value {
    const void *pointer;
    int64_t integer;
} te_map_value;

typedef struct te_map_entry {
    const void *key;
    te_map_value value;
} te_map_entry;

/* Keyed by address. {0} is empty. */
typedef struct te_map {
    te_map_entry *entries;
    size_t count, capacity;
} te_map;

/* An empty map for at most `most` keys, which never grows, so te_map_put cannot fail. It is freed with the
 * arena, not by te_map_free. */
RUSH_MUST_USE rush_status te_map_in_arena(arena *memory, size_t most, te_map *map);

/* NULL if absent. Valid until the next te_map_put. */
te_map_value *te_map_find(const te_map *map, const void *key);

/* Adds or replaces. False when memory runs out. */
bool te_map_put(te_map *map, const void *key, te_map_value value);

void te_map_free(te_map *map);

#endif
