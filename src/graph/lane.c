#include "graph/lane.h"

#include "base/arithmetic.h"
#include "base/lock.h"

#include <stdlib.h>
#include <string.h>

/* Larger copies are left to the driver, which stages them in pieces. */
#define MOST_PINNED_BYTES (INT64_C(64) << 20)

/* With this many busy on other streams, a request queues behind one of them. */
enum { MOST_BUSY_LANES = 8 };

/* One whose work `stream` need not wait for, if there is one or another may be made. */
static lane *take_idle(lane_pool *pool, rush_cuda_stream stream, bool on_own_stream) {
    lock_object(pool);
    lane **link = &pool->idle;
    for (int passed = 1; *link && passed < MOST_BUSY_LANES; link = &(*link)->next, passed++) {
        lane *l = *link;
        if (!l->is_busy || (!on_own_stream && l->busy_on == stream)) break;
        l->is_busy = cuda_event_is_pending(l->device, l->done);
        if (!l->is_busy) break;
    }
    lane *taken = *link;
    if (taken) *link = taken->next;
    unlock_object(pool);
    return taken;
}

static void put_idle(lane_pool *pool, lane *l) {
    lock_object(pool);
    l->next = pool->idle;
    pool->idle = l;
    unlock_object(pool);
}

static rush_status create(int device, lane **created) {
    rush_cuda_stream stream = NULL;
    TRY(rush_cuda_stream_create(device, &stream));
    if (!(*created = malloc(sizeof **created))) {
        rush_cuda_stream_destroy(device, stream);
        return out_of_memory();
    }
    **created = (lane){.device = device, .stream = stream};
    return RUSH_OK;
}

rush_status lane_borrow(lane_pool *pool, int device, bool on_own_stream, lane **borrowed) {
    rush_cuda_stream callers = rush_cuda_current_stream(device);
    TRY(cuda_require_uncaptured(device, callers));
    lane *l = take_idle(pool, callers, on_own_stream);
    if (!l) TRY(create(device, &l));
    *borrowed = l;
    l->callers = callers;
    if (on_own_stream) TRY(rush_cuda_set_current_stream(device, l->stream));
    /* Any other handle may have come to name another stream. */
    bool is_ordered = !l->is_busy || (!l->busy_on && !rush_cuda_current_stream(device));
    return is_ordered ? RUSH_OK : cuda_event_wait(device, l->done);
}

void lane_return(lane_pool *pool, lane *borrowed, bool has_work_queued) {
    if (!borrowed) return;
    int device = borrowed->device;
    borrowed->busy_on = rush_cuda_current_stream(device);
    /* A device that fails here runs no more work, and fails the next call too. */
    borrowed->is_busy = has_work_queued && cuda_event_record(device, &borrowed->done) == RUSH_OK;
    rush_status unreported = rush_cuda_set_current_stream(device, borrowed->callers);
    (void)unreported;
    put_idle(pool, borrowed);
}

static void release(const lane *l, lane_memory *memory) {
    cuda_free(l->device, memory->data);
    cuda_note_resident(l->device, -memory->bytes);
    *memory = (lane_memory){0};
}

void lane_pool_shrink(lane_pool *pool) {
    lock_object(pool);
    lane *taken = pool->idle;
    pool->idle = NULL;
    unlock_object(pool);
    bool are_done = taken && rush_cuda_synchronize(taken->device) == RUSH_OK;
    for (lane *next = NULL; taken; taken = next) {
        next = taken->next;
        if (are_done) {
            release(taken, &taken->slab);
            release(taken, &taken->scratch);
            taken->generation++;
        }
        put_idle(pool, taken);
    }
}

void lane_pool_clear(lane_pool *pool) {
    while (pool->idle) {
        lane *l = pool->idle;
        pool->idle = l->next;
        release(l, &l->slab);
        release(l, &l->scratch);
        release(l, &l->flags);
        cuda_free_pinned(l->device, l->pinned.data);
        cuda_event_destroy(l->device, l->done);
        rush_cuda_stream_destroy(l->device, l->stream);
        free(l);
    }
}

rush_status lane_reserve(lane *l, lane_memory *memory, int64_t bytes) {
    if (bytes <= memory->bytes) return RUSH_OK;
    release(l, memory);
    l->generation++;
    TRY(cuda_allocate(l->device, bytes, (void **)&memory->data));
    if (memory == &l->flags) TRY(cuda_fill(l->device, memory->data, 0, bytes));
    memory->bytes = bytes;
    cuda_note_resident(l->device, bytes);
    return RUSH_OK;
}

static rush_status finish(lane *l) {
    TRY(cuda_finish(l->device));
    l->pinned_in_use = 0;
    return RUSH_OK;
}

static rush_status take_pinned(lane *l, int64_t bytes, char **taken) {
    int64_t wanted = l->pinned_in_use + bytes;
    if (wanted > l->pinned.bytes) TRY(finish(l));
    if (wanted > l->pinned.bytes && l->pinned.bytes < MOST_PINNED_BYTES) {
        cuda_free_pinned(l->device, l->pinned.data);
        l->pinned = (lane_memory){0};
        int64_t room = clamp64(2 * wanted, INT64_C(64) << 10, MOST_PINNED_BYTES);
        TRY(cuda_allocate_pinned(l->device, room, (void **)&l->pinned.data));
        l->pinned.bytes = room;
    }
    *taken = l->pinned.data + l->pinned_in_use;
    l->pinned_in_use += round_up(bytes, CACHE_LINE);
    return RUSH_OK;
}

rush_status lane_upload(lane *l, lane_copy copy) {
    if (copy.bytes == 0) return RUSH_OK;
    if (copy.bytes > MOST_PINNED_BYTES) {
        TRY(cuda_queue_upload(l->device, copy.on_gpu, copy.on_host, copy.bytes));
        return finish(l);
    }
    char *staged = NULL;
    TRY(take_pinned(l, copy.bytes, &staged));
    memcpy(staged, copy.on_host, (size_t)copy.bytes);
    return cuda_queue_upload(l->device, copy.on_gpu, staged, copy.bytes);
}

rush_status lane_download(lane *l, const lane_copy *copies, size_t count) {
    int64_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += copies[i].bytes;
    char *staged = NULL;
    if (total > 0 && total <= MOST_PINNED_BYTES) TRY(take_pinned(l, total, &staged));
    int64_t offset = 0;
    for (const lane_copy *c = copies; c < copies + count; offset += c++->bytes) {
        if (c->bytes > 0)
            TRY(cuda_queue_download(l->device, staged ? staged + offset : c->on_host, c->on_gpu, c->bytes));
    }
    TRY(finish(l));
    for (const lane_copy *c = copies; staged && c < copies + count; staged += c++->bytes) {
        if (c->bytes > 0) memcpy(c->on_host, staged, (size_t)c->bytes);
    }
    return RUSH_OK;
}
