#include "graph/plan_cache.h"

#include "base/lock.h"

typedef struct plan_key {
    int64_t *numbers;
    size_t length;
    uint64_t hash;
} plan_key;

static void append(plan_key *key, int64_t number) {
    key->numbers[key->length++] = number;
    key->hash = key->hash * 1000003 + (uint64_t)number;
}

static void append_layout(plan_key *key, const tensor *t) {
    append(key, is_sparse(t) ? t->sparse_rank : -1);
    for (int d = 0; d < t->rank; d++) {
        append(key, t->sizes[d]);
        append(key, t->strides[d]);
    }
}

static int64_t number_bits(const rush_value *v) {
    return v->kind == RUSH_KIND_INT || v->kind == RUSH_KIND_FLOAT ? v->integer
           : v->kind == RUSH_KIND_DTYPE                           ? v->dtype
                                                                  : v->kind == RUSH_KIND_BOOL && v->boolean;
}

static rush_status make_later_key(const segment_start *start, arena *scratch, plan_key *key) {
    *key = (plan_key){ARENA_NEW(scratch, int64_t, 1 + start->id_count * (7 + 2 * RUSH_MAX_RANK))};
    if (!key->numbers) return RUSH_OUT_OF_MEMORY;
    append(key, (int64_t)start->position);
    for (size_t i = 0; i < start->id_count; i++) {
        const rush_value *v = &start->environment[start->ids[i]];
        append(key, (int64_t)start->ids[i] << 8 | v->kind);
        if (v->kind != RUSH_KIND_TENSOR) {
            append(key, number_bits(v));
            continue;
        }
        append(key, (int64_t)segment_storage_index(start, v->tensor->storage));
        append(key, v->tensor->storage->bytes);
        append(key, v->tensor->offset);
        append(key, v->tensor->dtype);
        append(key, v->tensor->rank);
        append_layout(key, v->tensor);
    }
    return RUSH_OK;
}

/* The inputs' dtypes and ranks are fixed. */
static rush_status make_first_key(const graph *g, const rush_value *inputs, arena *scratch, plan_key *key) {
    *key = (plan_key){ARENA_NEW(scratch, int64_t, g->input_count * (1 + 2 * RUSH_MAX_RANK))};
    if (!key->numbers) return RUSH_OUT_OF_MEMORY;
    for (size_t i = 0; i < g->input_count; i++) {
        if (!g->inputs[i].value) continue;
        if (inputs[i].kind == RUSH_KIND_INT) append(key, inputs[i].integer);
        if (inputs[i].kind == RUSH_KIND_TENSOR) append_layout(key, inputs[i].tensor);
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
        if (entry.hash != key->hash || entry.key_length != key->length ||
            memcmp(entry.key, key->numbers, key->length * sizeof(int64_t)) != 0)
            continue;
        promote(cache, i, entry);
        return entry.plan;
    }
    return NULL;
}

/* Called with the lock, which it gives up. */
static void shrink_and_unlock(plan_cache *cache, size_t most) {
    plan *evicted = NULL;
    while (cache->count > most || (cache->count > 1 && cache->bytes > MAX_CACHED_PLAN_BYTES)) {
        plan *oldest = cache->entries[--cache->count].plan;
        cache->bytes -= oldest->resident_bytes;
        oldest->next_evicted = evicted;
        evicted = oldest;
    }
    unlock_object(cache);
    /* Outside the lock, since freeing a plan may wait for its GPU. */
    for (plan *next = NULL; evicted; evicted = next) {
        next = evicted->next_evicted;
        plan_release(evicted);
    }
}

static void insert(plan_cache *cache, const plan_key *key, plan *p, size_t most) {
    int64_t *numbers = arena_copy(&p->owner.memory, key->numbers, key->length * sizeof(int64_t));
    lock_object(cache);
    if (numbers && !look_up(cache, key)) {
        promote(cache, cache->count++, (cached_plan){plan_retain(p), key->hash, numbers, key->length});
        cache->bytes += p->resident_bytes;
    }
    shrink_and_unlock(cache, most);
}

rush_status plan_cache_get(plan_cache *cache, const graph *g, plan_options options,
                           const segment_start *start, arena *scratch, plan **found) {
    plan_key key;
    TRY(start->environment ? make_later_key(start, scratch, &key)
                           : make_first_key(g, start->inputs, scratch, &key));
    lock_object(cache);
    plan *p = look_up(cache, &key);
    if (p) plan_retain(p);
    unlock_object(cache);
    if (!p) {
        /* Planning happens outside the lock, so no request waits for another's. */
        TRY(plan_create(g, start, options, &p));
        insert(cache, &key, p, start->environment ? MAX_LATER_PLANS : MAX_FIRST_PLANS);
    }
    *found = p;
    return RUSH_OK;
}

void plan_cache_clear(plan_cache *cache) {
    lock_object(cache);
    shrink_and_unlock(cache, 0);
}
