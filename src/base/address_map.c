#include "base/address_map.h"

#include <stdlib.h>

enum { FIRST_CAPACITY = 32 };

static address_map_entry *place_of(const address_map *map, const void *key) {
    size_t mask = map->capacity - 1;
    size_t i = (size_t)(((uint64_t)(uintptr_t)key * UINT64_C(0x9E3779B97F4A7C15)) >> 32) & mask;
    while (map->entries[i].key && map->entries[i].key != key)
        i = (i + 1) & mask;
    return &map->entries[i];
}

rush_status address_map_in_arena(arena *memory, size_t most, address_map *map) {
    size_t capacity = 1;
    while (capacity <= 2 * most)
        capacity *= 2;
    *map = (address_map){ARENA_NEW(memory, address_map_entry, capacity), 0, capacity};
    return map->entries ? RUSH_OK : RUSH_OUT_OF_MEMORY;
}

mapped_value *address_map_find(const address_map *map, const void *key) {
    if (map->count == 0) return NULL;
    address_map_entry *entry = place_of(map, key);
    return entry->key ? &entry->value : NULL;
}

static bool grow(address_map *map) {
    size_t capacity = map->capacity ? 4 * map->capacity : FIRST_CAPACITY;
    address_map larger = {calloc(capacity, sizeof(address_map_entry)), map->count, capacity};
    if (!larger.entries) return false;
    for (size_t i = 0; i < map->capacity; i++) {
        if (map->entries[i].key) *place_of(&larger, map->entries[i].key) = map->entries[i];
    }
    free(map->entries);
    *map = larger;
    return true;
}

bool address_map_put(address_map *map, const void *key, mapped_value value) {
    if (2 * map->count >= map->capacity && !grow(map)) return false;
    address_map_entry *entry = place_of(map, key);
    map->count += !entry->key;
    *entry = (address_map_entry){key, value};
    return true;
}

void address_map_free(address_map *map) {
    free(map->entries);
    *map = (address_map){0};
}
