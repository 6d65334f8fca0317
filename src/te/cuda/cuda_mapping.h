/* How one kernel's statement is laid over blocks and threads.
 *
 * A bound loop strides over its axis, so any grid and any block give the same result. A team is the threads
 * that share an iteration of every thread loop round a statement; outside them all, that is the block. A
 * statement with no thread loop in it is run by its team's leader alone. A bound loop that cannot be spread
 * safely runs in order, which is always right. */
#ifndef RUSH_TE_CUDA_CUDA_MAPPING_H
#define RUSH_TE_CUDA_CUDA_MAPPING_H

#include "base/address_map.h"
#include "te/index/index.h"

enum { GPU_AXES = 3, GPU_WARP = 32, GPU_MAX_THREADS = 1024 };

/* A reducer's store whose values each thread gathers in a register, and the team then combines. */
typedef struct te_partial {
    const te_stmt *store;
    const te_buffer *total; /* of rank 0 */
    const te_buffer *found; /* a bool: whether the store ran at all. NULL if that makes no difference. */
    struct te_partial *next;
} te_partial;

typedef struct te_placement {
    bool is_spread;           /* a loop that strides over its axis */
    const char *why_in_order; /* of a bound loop that does not */
    bool has_threads;         /* it is or holds a spread thread loop */
    bool is_collective;       /* it holds a barrier or a shuffle, so the whole block must go through it */
    bool barrier_before, barrier_ends_body;
    bool is_shared;        /* a temporary that the whole team uses */
    bool is_in_registers;  /* a temporary with a row for each thread, which no other thread uses */
    te_partial *partials;  /* started before this statement, and combined after it */
    const te_partial *own; /* of a store that has one */
} te_placement;

/* A buffer that is not declared in the kernel. */
typedef struct te_kernel_buffer {
    const te_buffer *buffer;
    bool is_written;
} te_kernel_buffer;

typedef struct address_mapping {
    te_context *context;
    const te_stmt *root;
    int64_t threads[GPU_AXES];       /* powers of two, if there is any partial */
    const te_expr *blocks[GPU_AXES]; /* how many have work, at most; it uses no variable of the kernel's */
    te_kernel_buffer *buffers;
    size_t buffer_count;
    bool has_partials, has_registers;
    address_map placements;
} address_mapping;

/* Failures stick to the context. All but `placements`, which the caller frees, is in its memory. */
address_mapping address_map_kernel(te_context *c, const te_stmt *root);

/* Never NULL. */
const te_placement *te_placement_of(const address_mapping *m, const te_stmt *s);

/* What holds in the body of a loop or an if, given what holds outside it. */
static inline te_facts te_facts_of(const te_stmt *s, const te_facts *outer) {
    return (te_facts){outer, s->variable, s->start, s->stop, s->condition};
}

#endif
