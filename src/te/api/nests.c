/* Nests and their transformations: each call checks its handles, and passes them on. */
#include "base/arithmetic.h"
#include "te/api/api.h"
#include "te/schedule/schedule.h"
#include "tensor/tensor.h"

#include <string.h>

/* Each of these first reports a builder's failure. */

static rush_status check_buffer(te_context *c, const te_buffer *b) {
    te_accepts_buffer(c, b);
    return te_take_status(c);
}

static rush_status check_loops(te_nest *nest, te_stmt *const *loops, size_t count) {
    TRY(te_take_status(nest->context));
    for (size_t i = 0; i < count; i++) {
        if (!te_locate(nest, loops[i], NULL))
            return FAIL(RUSH_INVALID_ARGUMENT, "the loop is not in this nest, or is no longer in it");
    }
    return RUSH_OK;
}

static rush_status check_loop(te_nest *nest, te_stmt *loop) {
    return check_loops(nest, &loop, 1);
}

rush_status rush_te_nest_create(rush_te_context *c, const rush_te_buffer *const *outputs, size_t count,
                                rush_te_nest **nest) {
    TRY(te_take_status(c));
    for (size_t i = 0; i < count; i++) {
        TRY(check_buffer(c, outputs[i]));
        TRY(check_rank(outputs[i]->rank));
    }
    return te_nest_create(c, outputs, count, nest);
}

rush_status rush_te_loops_for(rush_te_nest *nest, const rush_te_buffer *b, rush_te_loops *loops) {
    te_body found;
    TRY(check_buffer(nest->context, b));
    TRY(te_loops_for(nest, b, &found));
    *loops = (rush_te_loops){found.items, found.count};
    return RUSH_OK;
}

rush_status rush_te_loops_in(rush_te_nest *nest, rush_te_loop *loop, rush_te_loops *loops) {
    te_body found;
    TRY(check_loops(nest, &loop, loop != NULL));
    TRY(te_loops_in(nest, loop, &found));
    *loops = (rush_te_loops){found.items, found.count};
    return RUSH_OK;
}

const char *rush_te_loop_text(rush_te_nest *nest, const rush_te_loop *loop) {
    te_stmt *s = (te_stmt *)loop;
    rush_status status = check_loop(nest, s);
    if (status != RUSH_OK) te_fail(nest->context, status, "%s", rush_last_error());
    return status == RUSH_OK ? te_body_text(nest->context, (te_body){&s, 1}) : NULL;
}

const char *rush_te_nest_text(rush_te_nest *nest) {
    return te_nest_text(nest);
}

rush_status rush_te_distribute_loop(rush_te_nest *nest, rush_te_loop *loop, rush_te_loops *loops) {
    te_body made;
    TRY(check_loop(nest, loop));
    TRY(te_distribute_loop(nest, loop, &made));
    *loops = (rush_te_loops){made.items, made.count};
    return RUSH_OK;
}

rush_status te_backend_named(const char *name, te_backend *backend) {
    static const char *const names[] = {
        [TE_ON_EVALUATOR] = "eval", [TE_ON_CPU] = "cpu", [TE_ON_CUDA] = "cuda"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strcmp(name, names[i]) != 0) continue;
        *backend = (te_backend)i;
        return RUSH_OK;
    }
    return FAIL(RUSH_INVALID_ARGUMENT, "the back end must be \"eval\", \"cpu\" or \"cuda\", not \"%s\"",
                name);
}

rush_status rush_te_auto_schedule(rush_te_nest *nest, const char *backend) {
    te_backend target = TE_ON_CPU;
    TRY(te_take_status(nest->context));
    TRY(te_backend_named(backend, &target));
    return te_auto_schedule(nest, target == TE_ON_CUDA ? TE_FOR_CUDA : TE_FOR_CPU);
}

rush_status rush_te_split_with_tail(rush_te_nest *nest, rush_te_loop *loop, int64_t factor,
                                    rush_te_loop **inner, rush_te_loop **tail) {
    TRY(check_loop(nest, loop));
    return te_split_with_tail(nest, loop, factor, inner, tail);
}

rush_status rush_te_split_with_mask(rush_te_nest *nest, rush_te_loop *loop, int64_t factor,
                                    rush_te_loop **inner) {
    TRY(check_loop(nest, loop));
    return te_split_with_mask(nest, loop, factor, inner);
}

rush_status rush_te_slice_head(rush_te_nest *nest, rush_te_loop *loop, int64_t count, rush_te_loop **head) {
    TRY(check_loop(nest, loop));
    return te_slice_head(nest, loop, count, head);
}

rush_status rush_te_slice_tail(rush_te_nest *nest, rush_te_loop *loop, int64_t count, rush_te_loop **tail) {
    TRY(check_loop(nest, loop));
    return te_slice_tail(nest, loop, count, tail);
}

rush_status rush_te_tile(rush_te_nest *nest, rush_te_loop *x, rush_te_loop *y, int64_t x_factor,
                         int64_t y_factor, rush_te_loop **x_inner, rush_te_loop **y_inner) {
    TRY(check_loop(nest, x));
    TRY(check_loop(nest, y));
    return te_tile(nest, x, y, x_factor, y_factor, x_inner, y_inner);
}

rush_status rush_te_reorder(rush_te_nest *nest, rush_te_loop *const *loops, size_t count) {
    TRY(check_loops(nest, loops, count));
    return te_reorder(nest, (te_body){(te_stmt **)loops, count});
}

rush_status rush_te_flatten(rush_te_nest *nest, rush_te_loop *const *loops, size_t count) {
    TRY(check_loops(nest, loops, count));
    return te_flatten(nest, (te_body){(te_stmt **)loops, count});
}

rush_status rush_te_fuse_loops(rush_te_nest *nest, rush_te_loop *const *loops, size_t count) {
    TRY(check_loops(nest, loops, count));
    return te_fuse_loops(nest, (te_body){(te_stmt **)loops, count});
}

rush_status rush_te_normalize(rush_te_nest *nest, rush_te_loop *loop) {
    TRY(check_loop(nest, loop));
    return te_normalize(nest, loop);
}

rush_status rush_te_unroll(rush_te_nest *nest, rush_te_loop *loop, int64_t factor) {
    TRY(check_loop(nest, loop));
    return te_unroll(nest, loop, factor);
}

rush_status rush_te_vectorize(rush_te_nest *nest, rush_te_loop *loop, int64_t lanes) {
    TRY(check_loop(nest, loop));
    return te_vectorize(nest, loop, lanes);
}

rush_status rush_te_parallel(rush_te_nest *nest, rush_te_loop *loop) {
    TRY(check_loop(nest, loop));
    return te_parallel(nest, loop);
}

rush_status rush_te_set_gpu_block_index(rush_te_nest *nest, rush_te_loop *loop, int64_t axis) {
    TRY(check_loop(nest, loop));
    return te_set_gpu_block_index(nest, loop, axis);
}

rush_status rush_te_set_gpu_thread_index(rush_te_nest *nest, rush_te_loop *loop, int64_t axis) {
    TRY(check_loop(nest, loop));
    return te_set_gpu_thread_index(nest, loop, axis);
}

rush_status rush_te_compute_inline(rush_te_nest *nest, const rush_te_buffer *producer) {
    TRY(check_buffer(nest->context, producer));
    return te_compute_inline(nest, producer);
}

rush_status rush_te_compute_at(rush_te_nest *nest, const rush_te_buffer *producer, rush_te_loop *loop) {
    TRY(check_buffer(nest->context, producer));
    TRY(check_loop(nest, loop));
    return te_compute_at(nest, producer, loop);
}

rush_status rush_te_cache_accesses(rush_te_nest *nest, const rush_te_buffer *source, const char *name,
                                   rush_te_loop *loop, const rush_te_buffer **cache) {
    TRY(check_buffer(nest->context, source));
    TRY(check_loop(nest, loop));
    return te_cache_accesses(nest, source, name, loop, cache);
}

rush_status rush_te_compress_buffer(rush_te_nest *nest, const rush_te_buffer *temporary) {
    TRY(check_buffer(nest->context, temporary));
    return te_compress_buffer(nest, temporary);
}

rush_status rush_te_rfactor(rush_te_nest *nest, const rush_te_buffer *reduced, rush_te_loop *loop,
                            const rush_te_buffer **partial) {
    TRY(check_buffer(nest->context, reduced));
    TRY(check_loop(nest, loop));
    return te_rfactor(nest, reduced, loop, partial);
}

rush_status rush_te_simplify(rush_te_nest *nest) {
    TRY(te_take_status(nest->context));
    return te_simplify_or_undo(nest);
}

rush_status rush_te_eliminate_dead_stores(rush_te_nest *nest) {
    TRY(te_take_status(nest->context));
    return te_eliminate_dead_stores(nest);
}
