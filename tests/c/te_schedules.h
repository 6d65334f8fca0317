/* Random transformations of a random program. */
#ifndef RUSH_TESTS_TE_SCHEDULES_H
#define RUSH_TESTS_TE_SCHEDULES_H

#include "te_programs.h"

#include "te/schedule/schedule.h"

/* clang-format off */
#define TRANSFORMATIONS(X) \
    X(split_with_tail) X(split_with_mask) X(slice_head) X(slice_tail) X(tile) X(reorder) X(flatten) \
    X(fuse_loops) X(normalize) X(distribute_loop) X(compute_inline) X(compute_at) X(cache_accesses) \
    X(compress_buffer) X(rfactor) X(eliminate_dead_stores) X(simplify) X(unroll) X(vectorize) X(parallel) \
    X(set_gpu_block_index) X(set_gpu_thread_index)
/* clang-format on */
#define AS_ENUMERATOR(name) DO_##name,
typedef enum transformation { TRANSFORMATIONS(AS_ENUMERATOR) TRANSFORMATION_COUNT } transformation;
#undef AS_ENUMERATOR

enum { MOST_STATEMENTS = 1024, ENOUGH_STATEMENTS = 60 };

typedef struct statement_list {
    te_stmt *items[MOST_STATEMENTS];
    size_t count;
} statement_list;

static inline void list_statements(te_body list, const te_stmt *parent, statement_list *all) {
    for (size_t i = 0; i < list.count; i++) {
        assert_ptr_equal(list.items[i]->parent, parent);
        assert_true(all->count < MOST_STATEMENTS);
        all->items[all->count++] = list.items[i];
        list_statements(list.items[i]->body, list.items[i], all);
    }
}

/* NULL if there is none. */
static inline te_stmt *draw_statement(random_program *p, te_body list, te_stmt_kind kind) {
    statement_list all = {.count = 0};
    list_statements(list, list.count > 0 ? list.items[0]->parent : NULL, &all);
    te_stmt *chosen = NULL;
    for (size_t i = 0, seen = 0; i < all.count; i++) {
        if (all.items[i]->kind == kind && one_in(p, (int64_t)++seen)) chosen = all.items[i];
    }
    return chosen;
}

/* The loops round a store, outermost first. */
static inline te_body loops_round(random_program *p, const te_stmt *store) {
    te_body loops = {TE_NEW(p->c, te_stmt *, 64), 0};
    assert_non_null(loops.items);
    loops.items += 64;
    for (te_stmt *s = store->parent; s; s = s->parent) {
        if (s->kind != TE_LOOP) continue;
        *--loops.items = s;
        loops.count++;
    }
    return loops;
}

typedef struct load_choice {
    random_program *p;
    bool is_computed;
    const te_buffer *chosen;
    int64_t seen;
} load_choice;

static inline void consider_load(const te_expr *e, void *state) {
    load_choice *choice = state;
    if (e->kind != TE_LOAD || (choice->is_computed && e->buffer->name[0] == 'x')) return;
    if (one_in(choice->p, ++choice->seen)) choice->chosen = e->buffer;
}

/* What the store reads, or else what it writes. */
static inline const te_buffer *draw_operand(random_program *p, const te_stmt *store, bool is_computed) {
    load_choice choice = {p, is_computed, store->buffer, 0};
    te_visit(p->c, store->value, consider_load, &choice);
    return choice.chosen->origin;
}

/* Prefers neighbours with the same bounds. */
static inline rush_status fuse_some(random_program *p) {
    statement_list all = {.count = 0};
    list_statements(p->nest->body, NULL, &all);
    te_stmt *pair[2] = {0};
    for (size_t i = 0, weights = 0; i < all.count; i++) {
        size_t next = 0;
        const te_body *list = te_locate(p->nest, all.items[i], &next);
        while (++next < list->count && list->items[next]->kind != TE_LOOP) {
        }
        if (all.items[i]->kind != TE_LOOP || next == list->count) continue;
        size_t weight = list->items[next]->stop == all.items[i]->stop ? 10 : 1;
        weights += weight;
        if ((size_t)draw(p, (int64_t)weights) >= weight) continue;
        pair[0] = all.items[i];
        pair[1] = list->items[next];
    }
    return te_fuse_loops(p->nest, (te_body){pair, 2});
}

static inline rush_status reorder_some(random_program *p, te_body loops) {
    for (size_t i = loops.count; i > 1; i--) {
        size_t other = (size_t)draw(p, (int64_t)i);
        te_stmt *moved = loops.items[other];
        loops.items[other] = loops.items[i - 1];
        loops.items[i - 1] = moved;
    }
    if (loops.count > 2 && one_in(p, 2)) loops.count = 2;
    return te_reorder(p->nest, loops);
}

/* Aims at a store and one of the loops round it. */
static inline rush_status transform(random_program *p, transformation which, const te_stmt *store) {
    static const int64_t factors[] = {1, 2, 2, 3, 4, 4, 5, 8, 16, 32},
                         lanes[] = {0, 0, 0, 1, 2, 4, 8, 16, 32};
    te_nest *nest = p->nest;
    te_body loops = loops_round(p, store);
    size_t level = (size_t)draw(p, (int64_t)max64((int64_t)loops.count, 1));
    if ((which == DO_vectorize || which == DO_rfactor) && loops.count > 0 && one_in(p, 2))
        level = loops.count - 1;
    if ((which == DO_flatten || which == DO_tile) && level > 0) level--;
    te_stmt *loop = loops.count > 0 ? loops.items[level] : NULL, *made[2];
    te_stmt *inner = level + 1 < loops.count ? loops.items[level + 1] : loop;
    const te_buffer *added = NULL, *stored = store->buffer->origin;
    int64_t factor = DRAW_FROM(p, factors), other_factor = DRAW_FROM(p, factors);
    switch (which) {
    case DO_split_with_tail: return te_split_with_tail(nest, loop, factor, &made[0], &made[1]);
    case DO_split_with_mask: return te_split_with_mask(nest, loop, factor, made);
    case DO_slice_head: return te_slice_head(nest, loop, factor, made);
    case DO_slice_tail: return te_slice_tail(nest, loop, factor, made);
    case DO_tile: return te_tile(nest, loop, inner, factor, other_factor, &made[0], &made[1]);
    case DO_reorder: return reorder_some(p, loops);
    case DO_flatten:
        return te_flatten(nest, (te_body){loops.items + level,
                                          (size_t)min64((int64_t)(loops.count - level), 2 + factor % 2)});
    case DO_fuse_loops: return fuse_some(p);
    case DO_normalize: return te_normalize(nest, loop);
    case DO_distribute_loop: return te_distribute_loop(nest, loop, &loops);
    case DO_compute_inline: return te_compute_inline(nest, draw_operand(p, store, true));
    case DO_compute_at: return te_compute_at(nest, draw_operand(p, store, true), loop);
    case DO_cache_accesses:
        return te_cache_accesses(nest, one_in(p, 3) ? stored : draw_operand(p, store, false), "cache", loop,
                                 &added);
    case DO_compress_buffer: return te_compress_buffer(nest, draw_operand(p, store, true));
    case DO_rfactor: return te_rfactor(nest, stored, loop, &added);
    case DO_eliminate_dead_stores: return te_eliminate_dead_stores(nest);
    case DO_simplify: return te_simplify(nest);
    case DO_unroll: return te_unroll(nest, loop, factor > 4 ? 0 : factor);
    case DO_vectorize: return te_vectorize(nest, loop, DRAW_FROM(p, lanes));
    case DO_parallel: return te_parallel(nest, loop);
    case DO_set_gpu_block_index: return te_set_gpu_block_index(nest, loop, factor % 3);
    default: return te_set_gpu_thread_index(nest, loop, factor % 3);
    }
}

static inline bool is_promising(random_program *p, transformation which, const te_stmt *store) {
    if (which == DO_rfactor) return store->reducer != NULL;
    if (which == DO_compute_inline || which == DO_compute_at || which == DO_compress_buffer)
        return draw_operand(p, store, true) != store->buffer->origin;
    return store->parent != NULL;
}

typedef struct schedule_tally {
    int tried[TRANSFORMATION_COUNT], accepted[TRANSFORMATION_COUNT];
} schedule_tally;

/* Checks that a refusal gives a reason, and leaves every statement as it was. */
static inline void try_transformation(random_program *p, transformation which, schedule_tally *tally) {
    static te_stmt saved[MOST_STATEMENTS];
    statement_list before = {.count = 0}, after = {.count = 0};
    list_statements(p->nest->body, NULL, &before);
    te_stmt *store = draw_statement(p, p->nest->body, TE_STORE);
    for (int i = 0; i < 4 && store && !is_promising(p, which, store); i++)
        store = draw_statement(p, p->nest->body, TE_STORE);
    if (!store || (before.count > ENOUGH_STATEMENTS && which < DO_eliminate_dead_stores)) return;
    for (size_t i = 0; i < before.count; i++)
        memcpy(&saved[i], before.items[i], sizeof(te_stmt));
    rush_status status = transform(p, which, store);
    list_statements(p->nest->body, NULL, &after);
    tally->tried[which]++;
    tally->accepted[which] += status == RUSH_OK;
    if (getenv("TE_TRACE"))
        printf("%d: %s\n", which, status == RUSH_OK ? te_nest_text(p->nest) : rush_last_error());
    if (status == RUSH_OK) return;
    assert_int_equal(after.count, before.count);
    for (size_t i = 0; i < before.count; i++) {
        assert_ptr_equal(after.items[i], before.items[i]);
        assert_memory_equal(after.items[i], &saved[i], sizeof(te_stmt));
    }
}

/* Any transformations, the modes of the other target included, and then some of this target's modes. */
static inline void schedule_at_random(random_program *p, te_target target, schedule_tally *tally) {
    static const transformation more_often[] = {DO_fuse_loops, DO_fuse_loops, DO_compress_buffer, DO_reorder,
                                                DO_compute_at};
    for (int64_t left = 1 + draw(p, 12); left > 0; left--)
        try_transformation(
            p, one_in(p, 3) ? DRAW_FROM(p, more_often) : (transformation)draw(p, TRANSFORMATION_COUNT),
            tally);
    for (int64_t left = draw(p, 7); left > 0; left--) {
        transformation outer = target == TE_FOR_CPU ? DO_parallel : DO_set_gpu_block_index;
        transformation inner = target == TE_FOR_CPU ? DO_vectorize : DO_set_gpu_thread_index;
        try_transformation(p, one_in(p, 3) ? outer : inner, tally);
    }
}

/* True for the one program in four that gets the automatic schedule; half of those are transformed further.
 */
static inline bool schedule_somehow(random_program *p, te_target target, schedule_tally *tally) {
    bool is_automatic = one_in(p, 4);
    if (is_automatic) assert_ok(te_auto_schedule(p->nest, target));
    if (!is_automatic || one_in(p, 2)) schedule_at_random(p, target, tally);
    return is_automatic;
}

#endif
