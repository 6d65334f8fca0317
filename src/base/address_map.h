/* What a walk remembers about the things that it has seen. */
#ifndef RUSH_BASE_ADDRESS_MAP_H
#define RUSH_BASE_ADDRESS_MAP_H

#include "base/arena.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef union mapped_value {
    const void *pointer;
    int64_t integer;
} mapped_value;

typedef struct address_map_entry {
    const void *key;
    mapped_value value;
} address_map_entry;

/* Keyed by address. {0} is empty. */
typedef struct address_map {
    address_map_entry *entries;
    size_t count, capacity;
} address_map;

/* An empty map for at most `most` keys, which never grows, so address_map_put cannot fail. It is freed with
 * the arena, not by address_map_free. */
RUSH_MUST_USE rush_status address_map_in_arena(arena *memory, size_t most, address_map *map);

/* NULL if absent. Valid until the next address_map_put. */
mapped_value *address_map_find(const address_map *map, const void *key);

/* Adds or replaces. False when memory runs out. */
bool address_map_put(address_map *map, const void *key, mapped_value value);

void address_map_free(address_map *map);

#endif
