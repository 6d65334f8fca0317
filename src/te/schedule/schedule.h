/* Transformations of a nest. Each keeps the result, up to the order of a reorderable reduction, or else
 * refuses with the reason and leaves the nest as it was. A loop that is passed in stays in the nest, as the
 * outer or main one, unless the contract says otherwise. Results are written only on success. No
 * transformation adds a fault; one is lost only with an element that nothing reads. */
#ifndef RUSH_TE_SCHEDULE_H
#define RUSH_TE_SCHEDULE_H

#include "te/ir/nest.h"

/* `tail` is NULL if the factor is known to divide the extent. */
RUSH_MUST_USE rush_status te_split_with_tail(te_nest *nest, te_stmt *loop, int64_t factor, te_stmt **inner,
                                             te_stmt **tail);
/* The guard is the inner loop's bound, min(factor, what is left), so that the loop can still be vectorised.
 */
RUSH_MUST_USE rush_status te_split_with_mask(te_nest *nest, te_stmt *loop, int64_t factor, te_stmt **inner);

/* The new loop has the first, or the last, `count` iterations. */
RUSH_MUST_USE rush_status te_slice_head(te_nest *nest, te_stmt *loop, int64_t count, te_stmt **head);
RUSH_MUST_USE rush_status te_slice_tail(te_nest *nest, te_stmt *loop, int64_t count, te_stmt **tail);

/* Gives the loops x, y, x_inner, y_inner, in that order. */
RUSH_MUST_USE rush_status te_tile(te_nest *nest, te_stmt *x, te_stmt *y, int64_t x_factor, int64_t y_factor,
                                  te_stmt **x_inner, te_stmt **y_inner);

/* Nests these loops, which enclose one another, in the order given. Statements between them, such as a
 * reduction's first store, are moved to loops of their own. */
RUSH_MUST_USE rush_status te_reorder(te_nest *nest, te_body loops);

/* The first loop is the one that stays. */
RUSH_MUST_USE rush_status te_flatten(te_nest *nest, te_body loops);
/* The loops run equally often, and follow one another with at most declarations and lone stores between. */
RUSH_MUST_USE rush_status te_fuse_loops(te_nest *nest, te_body loops);

RUSH_MUST_USE rush_status te_normalize(te_nest *nest, te_stmt *loop);

/* One loop for each statement of the body, but a temporary stays with all its uses. The list is in the
 * context's memory. */
RUSH_MUST_USE rush_status te_distribute_loop(te_nest *nest, te_stmt *loop, te_body *loops);

/* A loop has one mode, so each of these replaces the last. */

/* A factor of 0 unrolls wholly, and needs a constant bound. */
RUSH_MUST_USE rush_status te_unroll(te_nest *nest, te_stmt *loop, int64_t factor);
/* `lanes` is a power of two up to TE_MAX_LANES, or 0 for the back end's choice. */
#define TE_MAX_LANES 128
RUSH_MUST_USE rush_status te_vectorize(te_nest *nest, te_stmt *loop, int64_t lanes);
RUSH_MUST_USE rush_status te_parallel(te_nest *nest, te_stmt *loop);
RUSH_MUST_USE rush_status te_set_gpu_block_index(te_nest *nest, te_stmt *loop, int64_t axis);
RUSH_MUST_USE rush_status te_set_gpu_thread_index(te_nest *nest, te_stmt *loop, int64_t axis);

/* Buffers are found by their origin. */

/* An output is still stored. Refuses a producer that compute_at or compress_buffer has shrunk. */
RUSH_MUST_USE rush_status te_compute_inline(te_nest *nest, const te_buffer *producer);
/* Computes, in each iteration of `loop`, just the part that the iteration reads, into a buffer of that size.
 * The producer's loops move there, or are copied if it is also needed elsewhere; a temporary then keeps only
 * what the others read. */
RUSH_MUST_USE rush_status te_compute_at(te_nest *nest, const te_buffer *producer, te_stmt *loop);
/* Within each iteration of `loop`, reads and writes of `source` go through `cache`. */
RUSH_MUST_USE rush_status te_cache_accesses(te_nest *nest, const te_buffer *source, const char *name,
                                            te_stmt *loop, const te_buffer **cache);
/* Declares a temporary in the innermost loop that it can be private to, with only the part that is live. */
RUSH_MUST_USE rush_status te_compress_buffer(te_nest *nest, const te_buffer *temporary);
/* `loop`, one of the reduction's own, becomes the last axis of `partial`, whose others are the reduction's.
 * te_compress_buffer can shrink it. */
RUSH_MUST_USE rush_status te_rfactor(te_nest *nest, const te_buffer *reduced, te_stmt *loop,
                                     const te_buffer **partial);
RUSH_MUST_USE rush_status te_eliminate_dead_stores(te_nest *nest);

/* As te_simplify, but a failure leaves the nest as it was. */
RUSH_MUST_USE rush_status te_simplify_or_undo(te_nest *nest);

typedef enum te_target { TE_FOR_CPU, TE_FOR_CUDA } te_target;

/* Schedules a nest that no transformation has touched, as the planner does. */
RUSH_MUST_USE rush_status te_auto_schedule(te_nest *nest, te_target target);

#endif
