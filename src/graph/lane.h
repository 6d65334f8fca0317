/* What one request at a time uses on a GPU: a slab, fault flags, pinned memory and a stream. A model has as
 * many lanes as requests have overlapped there. */
#ifndef RUSH_GRAPH_LANE_H
#define RUSH_GRAPH_LANE_H

#include "device/cuda_queue.h"
#include "tensor/tensor.h"

typedef struct lane_memory {
    char *data;
    int64_t bytes;
} lane_memory;

typedef struct lane {
    struct lane *next;
    int device;
    rush_cuda_stream stream; /* its own, for captures and for requests that come from the host */
    lane_memory slab, scratch, flags;
    int64_t generation; /* grows whenever one of those three moves */
    lane_memory pinned;
    int64_t pinned_in_use; /* by copies that may still be queued */

    /* The last request may have returned before its work was done. */
    bool is_busy;
    cuda_event *done;
    rush_cuda_stream busy_on, callers;
} lane;

/* Start from {0}. */
typedef struct lane_pool {
    lane *idle;
} lane_pool;

/* Work on the current stream may then use the lane. With `on_own_stream`, that is the lane's until it is
 * returned. */
RUSH_MUST_USE rush_status lane_borrow(lane_pool *pool, int device, bool on_own_stream, lane **borrowed);
/* Accepts NULL. */
void lane_return(lane_pool *pool, lane *borrowed, bool has_work_queued);
/* Waits for the device, and frees the idle lanes' slabs and scratch. */
void lane_pool_shrink(lane_pool *pool);
/* The device has finished their work. */
void lane_pool_clear(lane_pool *pool);

/* Makes room in the slab, the scratch or the flags. The contents are lost, but new flags are 0. */
RUSH_MUST_USE rush_status lane_reserve(lane *l, lane_memory *memory, int64_t bytes);

/* Bytes on the GPU, and their place on the host. */
typedef struct lane_copy {
    void *on_gpu, *on_host;
    int64_t bytes;
} lane_copy;

/* Both go through pinned memory. The host's bytes may change once an upload returns. Downloads wait for the
 * stream. */
RUSH_MUST_USE rush_status lane_upload(lane *l, lane_copy copy);
RUSH_MUST_USE rush_status lane_download(lane *l, const lane_copy *copies, size_t count);

#endif
