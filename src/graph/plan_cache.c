#include "graph/plan_cache.h"

#include "base/lock.h"
#include "graph/input_check.h"

/* Ranks are fixed, so all keys of one model have one length. */
typedef struct plan_key {
    int64_t *numbers;
    size_t length;
    uint64_t hash;
} plan_key;

static void append(plan_key *key, int64_t number) {
    key->numbers[key->length++] = number;
    key->hash = key->hash * 1000003 + (uint64_t)number;
}

static rush_status make_key(const graph *g, const rush_value *inputs, arena *scratch, plan_key *key) {
    *key = (plan_key){ARENA_NEW(scratch, int64_t, g->input_count * 2 * RUSH_MAX_RANK)};
    if (!key->numbers) return RUSH_OUT_OF_MEMORY;
    for (size_t i = 0; i < g->input_count; i++) {
        if (!g->inputs[i].value) continue;
        if (inputs[i].kind == RUSH_KIND_INT) append(key, inputs[i].integer);
        for (int d = 0; inputs[i].kind == RUSH_KIND_TENSOR && d < inputs[i].tensor->rank; d++) {
            append(key, inputs[i].tensor->sizes[d]);
            append(key, inputs[i].tensor->strides[d]);
        }
    }
    return RUSH_OK;
}

/* Puts `entry` first, over the one at `position`. */
static void promote(plan_cache *cache, size_t position, cached_plan entry) {
    memmove(&cache->entries[1], &cache->entries[0], position * sizeof entry);
    cache->entries[0] = entry;
}

static plan *look_up(plan_cache *cache, const plan_key *key) {
    for (size_t i = 0; i < cache->count; i++) {
        cached_plan entry = cache->entries[i];
        if (entry.hash != key->hash || memcmp(entry.key, key->numbers, key->length * sizeof(int64_t)) != 0)
            continue;
        promote(cache, i, entry);
        return entry.plan;
    }
    return NULL;
}

static void evict_oldest(plan_cache *cache) {
    plan *oldest = cache->entries[--cache->count].plan;
    cache->bytes -= oldest->resident_bytes;
    plan_release(oldest);
}

static void insert(plan_cache *cache, const plan_key *key, plan *p) {
    int64_t *numbers = arena_copy(&p->owner.memory, key->numbers, key->length * sizeof(int64_t));
    if (!numbers || look_up(cache, key)) return;
    promote(cache, cache->count++, (cached_plan){plan_retain(p), key->hash, numbers});
    cache->bytes += p->resident_bytes;
    while (cache->count > MAX_CACHED_PLANS || (cache->count > 1 && cache->bytes > MAX_CACHED_PLAN_BYTES))
        evict_oldest(cache);
}

rush_status plan_cache_get(plan_cache *cache, const graph *g, plan_options options, const rush_value *inputs,
                           size_t count, arena *scratch, plan **found) {
    plan_key key;
    TRY(check_input_types(g, inputs, count));
    TRY(make_key(g, inputs, scratch, &key));
    lock_object(cache);
    plan *p = look_up(cache, &key);
    if (p) plan_retain(p);
    unlock_object(cache);
    if (!p) {
        /* Planning happens outside the lock, so no request waits for another's. */
        TRY(plan_create(g, inputs, options, &p));
        lock_object(cache);
        insert(cache, &key, p);
        unlock_object(cache);
    }
    *found = p;
    return RUSH_OK;
}

void plan_cache_clear(plan_cache *cache) {
    while (cache->count > 0)
        evict_oldest(cache);
}
