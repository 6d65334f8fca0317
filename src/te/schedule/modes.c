/* Giving loops their modes, and checking that each mode's promise holds. */
#include "te/schedule/dependence.h"
#include "te/schedule/questions.h"

#include <inttypes.h>

#define MAX_UNROLL 1024
#define GPU_AXES 3

static const char *const mode_names[] = {
    [TE_VECTORIZED] = "vectorised",
    [TE_PARALLEL] = "parallel",
    [TE_GPU_BLOCK] = "bound to GPU blocks",
    [TE_GPU_THREAD] = "bound to GPU threads",
};

static bool check_nesting(te_edit *e, const te_stmt *loop) {
    for (const te_stmt *outer = loop->parent; outer; outer = outer->parent) {
        if (outer->kind != TE_LOOP) continue;
        bool is_on_gpu = loop->mode == TE_GPU_BLOCK || loop->mode == TE_GPU_THREAD;
        if (is_on_gpu && outer->mode == loop->mode && outer->factor == loop->factor)
            return REFUSE(e, "loops %s and %s, one inside the other, cannot both be %s along axis %d",
                          te_loop_name(outer), te_loop_name(loop), mode_names[loop->mode], loop->factor);
        if (is_on_gpu ? loop->mode == TE_GPU_BLOCK && outer->mode == TE_GPU_THREAD
                      : outer->mode == TE_VECTORIZED)
            return REFUSE(e, "loop %s cannot be %s inside loop %s, which is %s", te_loop_name(loop),
                          mode_names[loop->mode], te_loop_name(outer), mode_names[outer->mode]);
    }
    return true;
}

static bool moves_inside(te_edit *e, const te_access *a, const te_stmt *loop) {
    for (const te_stmt *s = a->store; s != loop->parent; s = s->parent) {
        if (s->kind == TE_LOOP && te_indices_use(e, a, s->variable)) return true;
    }
    return false;
}

/* Lanes and GPU threads keep their totals in a register, so each store must stay with one element. */
static bool check_totals(te_edit *e, te_stmt *loop) {
    te_accesses stores = te_accesses_in(e, JUST(loop), NULL, TE_COMBINING_STORES);
    for (size_t i = 0; i < stores.count; i++) {
        te_accesses one = {&stores.items[i], 1};
        if (moves_inside(e, one.items, loop) &&
            (te_find_carried(e, loop, one, stores, false) || te_find_carried(e, loop, stores, one, false)))
            return REFUSE(e,
                          "loop %s cannot be %s: it reduces into an element of %s that changes inside "
                          "it; reorder it inside the loops over the elements",
                          te_loop_name(loop), mode_names[loop->mode], one.items->buffer->name);
    }
    return true;
}

static const char *reason_for(te_edit *e, te_stmt *loop, const te_buffer *shared) {
    te_accesses stores = te_accesses_in(e, JUST(loop), shared, TE_COMBINING_STORES);
    if (stores.count == 0 || !te_find_carried(e, loop, stores, stores, false))
        return "one may write an element that another uses";
    if (!stores.items[0].store->reducer->reorderable) return "the order of its reducer must be kept";
    if (loop->mode == TE_PARALLEL || loop->mode == TE_GPU_BLOCK)
        return "they reduce into the same element; use rfactor first";
    return "one may use an element that others reduce into";
}

static bool check_independence(te_edit *e, te_stmt *loop) {
    te_accesses all = te_accesses_in(e, JUST(loop), NULL, TE_ALL_ACCESSES);
    bool may_reduce = loop->mode == TE_VECTORIZED || loop->mode == TE_GPU_THREAD;
    const te_buffer *shared = te_find_carried(e, loop, all, all, may_reduce);
    if (shared)
        return REFUSE(e, "loop %s cannot be %s: its iterations depend on one another through %s, as %s",
                      te_loop_name(loop), mode_names[loop->mode], shared->name, reason_for(e, loop, shared));
    return !may_reduce || check_totals(e, loop);
}

bool te_check_modes(te_edit *e, te_body list) {
    te_body all = te_statements_in(e, list);
    for (size_t i = 0; i < all.count; i++) {
        te_stmt *s = all.items[i];
        if (s->kind != TE_LOOP || s->mode == TE_SERIAL || s->mode == TE_UNROLLED) continue;
        if (!check_nesting(e, s) || !check_independence(e, s)) return false;
    }
    return true;
}

static bool check_factor(te_edit *e, te_loop_mode mode, int64_t factor) {
    if (mode == TE_UNROLLED && (factor < 0 || factor > MAX_UNROLL))
        return REFUSE(e, "the factor must be from 1 to %d, or 0 for all, but is %" PRId64, MAX_UNROLL,
                      factor);
    if (mode == TE_VECTORIZED && (factor < 0 || factor > TE_MAX_LANES || (factor & (factor - 1)) != 0))
        return REFUSE(e, "the number of lanes must be a power of two up to %d, but is %" PRId64, TE_MAX_LANES,
                      factor);
    if ((mode == TE_GPU_BLOCK || mode == TE_GPU_THREAD) && (factor < 0 || factor >= GPU_AXES))
        return REFUSE(e, "the axis must be 0, 1 or 2, but is %" PRId64, factor);
    return true;
}

static bool unroll_wholly(te_edit *e, te_stmt *loop) {
    int64_t most = te_constant_bound(e, loop->parent, te_trip_count(e, loop));
    if (most < 0 || most > MAX_UNROLL)
        return REFUSE(e, "loop %s has no constant bound of at most %d iterations; give a factor",
                      te_loop_name(loop), MAX_UNROLL);
    loop->factor = most > 0 ? (int)most : 1;
    return true;
}

static rush_status set_mode(te_nest *nest, te_stmt *loop, te_loop_mode mode, int64_t factor,
                            const char *name) {
    te_edit e = te_begin_edit(nest);
    if (te_require_loop(&e, loop) && check_factor(&e, mode, factor)) {
        loop->mode = mode;
        loop->factor = (int)factor;
        if (mode == TE_UNROLLED && factor == 0) unroll_wholly(&e, loop);
    }
    return te_finish_edit(&e, name);
}

rush_status te_unroll(te_nest *nest, te_stmt *loop, int64_t factor) {
    return set_mode(nest, loop, TE_UNROLLED, factor, "unroll");
}

rush_status te_vectorize(te_nest *nest, te_stmt *loop, int64_t lanes) {
    return set_mode(nest, loop, TE_VECTORIZED, lanes, "vectorize");
}

rush_status te_parallel(te_nest *nest, te_stmt *loop) {
    return set_mode(nest, loop, TE_PARALLEL, 0, "parallel");
}

rush_status te_set_gpu_block_index(te_nest *nest, te_stmt *loop, int64_t axis) {
    return set_mode(nest, loop, TE_GPU_BLOCK, axis, "set_gpu_block_index");
}

rush_status te_set_gpu_thread_index(te_nest *nest, te_stmt *loop, int64_t axis) {
    return set_mode(nest, loop, TE_GPU_THREAD, axis, "set_gpu_thread_index");
}
