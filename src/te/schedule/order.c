/* Reordering, flattening, fusing and distributing loops. */
#include "base/arithmetic.h"
#include "te/schedule/box.h"
#include "te/schedule/questions.h"

/* What would be reordered if all iterations ran the statements before `cut` before any ran the rest. */
static const te_buffer *find_backward_dependence(te_edit *e, const te_stmt *loop, size_t cut) {
    te_accesses early = te_accesses_in(e, te_part(loop->body, 0, cut), NULL, TE_ALL_ACCESSES);
    te_accesses late = te_accesses_in(e, te_part(loop->body, cut, loop->body.count), NULL, TE_ALL_ACCESSES);
    return te_find_carried(e, loop, late, early, true);
}

/* A temporary that is declared before `cut` and used after it, or NULL. */
static const te_buffer *find_live_temporary(te_edit *e, te_body list, size_t cut) {
    for (size_t i = 0; i < cut; i++) {
        const te_stmt *s = list.items[i];
        if (s->kind == TE_DECLARE &&
            te_accesses_in(e, te_part(list, cut, list.count), s->buffer, TE_ALL_ACCESSES).count > 0)
            return s->buffer;
    }
    return NULL;
}

/* Moves the statements before `cut`, or those from it on, to a copy of the loop or if. */
static te_stmt *split_body(te_edit *e, te_stmt *s, size_t cut, bool moves_early) {
    const char *name = s->kind == TE_LOOP ? te_loop_name(s) : "its guard";
    const te_buffer *obstacle = find_live_temporary(e, s->body, cut);
    if (obstacle)
        (void)REFUSE(e, "the statements of loop %s cannot be parted: they share the temporary %s", name,
                     obstacle->name);
    else if (s->kind == TE_LOOP && (obstacle = find_backward_dependence(e, s, cut)))
        (void)REFUSE(e,
                     "the statements of loop %s cannot be parted: one depends, through %s, on what a later "
                     "one did in an earlier iteration",
                     name, obstacle->name);
    te_body early = te_part(s->body, 0, cut), late = te_part(s->body, cut, s->body.count);
    te_set_body(e, s, moves_early ? early : late);
    te_stmt *copy = s->kind == TE_IF
                        ? te_guarded(e, s->condition, s->body)
                        : te_looped(e, te_derived_variable(e, name, NULL), s->start, s->stop, s->body);
    if (!copy) return NULL;
    copy->mode = s->mode;
    copy->factor = s->factor;
    if (s->kind == TE_LOOP) te_replace_variable(e, copy->body, s->variable, copy->variable);
    te_set_body(e, s, moves_early ? late : early);
    (moves_early ? te_insert_before : te_insert_after)(e, s, JUST(copy));
    return te_is_going_well(e) ? copy : NULL;
}

/* A temporary stays in one loop with all its uses. */
static bool distribute(te_edit *e, te_stmt *loop, te_body *loops) {
    te_stmt **items = TE_NEW(e->c, te_stmt *, loop->body.count + 1);
    if (!items) return false;
    *loops = (te_body){items, 1};
    items[0] = loop;
    const te_buffer *shared = NULL;
    for (size_t cut = 1; loop && cut < loop->body.count; cut++) {
        const te_buffer *live = find_live_temporary(e, loop->body, cut);
        if (live) shared = live;
        if (live || loop->body.items[cut - 1]->kind == TE_DECLARE) continue;
        items[loops->count++] = loop = split_body(e, loop, cut, false);
        cut = 0;
    }
    if (loops->count == 1 && shared)
        return REFUSE(e, "the statements of loop %s share the temporary %s", te_loop_name(items[0]),
                      shared->name);
    return true;
}

rush_status te_distribute_loop(te_nest *nest, te_stmt *loop, te_body *loops) {
    te_edit e = te_begin_edit(nest);
    te_body made = {0};
    if (te_require_loop(&e, loop)) distribute(&e, loop, &made);
    TRY(te_finish_edit(&e, "distribute_loop"));
    *loops = made;
    return RUSH_OK;
}

/* Moves the declarations and lone stores that lie between two loops to before the first. */
static bool make_adjacent(te_edit *e, te_stmt *first, te_stmt *second) {
    size_t start = te_position_in(e, first->parent, first), stop = te_position_in(e, first->parent, second);
    if (second->parent != first->parent || stop < start)
        return REFUSE(e, "loop %s is not adjacent to loop %s, and after it", te_loop_name(second),
                      te_loop_name(first));
    te_body between = te_part(*te_body_of(e, first->parent), start + 1, stop);
    te_accesses crossed = te_accesses_in(e, JUST(first), NULL, TE_ALL_ACCESSES);
    for (size_t i = 0; i < between.count; i++) {
        te_stmt *s = between.items[i];
        te_accesses moved = te_accesses_in(e, JUST(s), NULL, TE_ALL_ACCESSES);
        if (s->body.count > 0 || te_find_conflict(e, crossed, moved, (te_distance){.shared = first->parent}))
            return REFUSE(e, "loops %s and %s are not adjacent", te_loop_name(first), te_loop_name(second));
        te_remove(e, s);
        te_insert_before(e, first, JUST(s));
    }
    return te_is_going_well(e);
}

static bool are_equal(te_edit *e, const te_stmt *inside, const te_expr *a, const te_expr *b) {
    return te_is_at_most(e, inside, a, b) && te_is_at_most(e, inside, b, a);
}

static bool fuse(te_edit *e, te_stmt *first, te_stmt *second) {
    if (!make_adjacent(e, first, second)) return false;
    if (!are_equal(e, first->parent, te_trip_count(e, first), te_trip_count(e, second)))
        return REFUSE(e, "loops %s and %s have different bounds", te_loop_name(first), te_loop_name(second));
    const te_expr *shift = TE(e->c, FN_sub, second->start, first->start);
    te_replace_variable(e, second->body, second->variable,
                        te_simplified(e->c, TE(e->c, FN_add, first->variable, shift), NULL));
    size_t cut = first->body.count;
    te_remove(e, second);
    te_splice(e->c, &first->body, first, cut, 0, second->body);
    const te_buffer *obstacle = te_is_going_well(e) ? find_backward_dependence(e, first, cut) : NULL;
    if (obstacle)
        return REFUSE(e, "loop %s depends, through %s, on later iterations of loop %s", te_loop_name(second),
                      obstacle->name, te_loop_name(first));
    return te_is_going_well(e);
}

rush_status te_fuse_loops(te_nest *nest, te_body loops) {
    te_edit e = te_begin_edit(nest);
    bool ok = te_require_loops(&e, loops);
    for (size_t i = 1; ok && i < loops.count; i++)
        ok = fuse(&e, loops.items[0], loops.items[i]);
    return te_finish_edit(&e, "fuse_loops");
}

static bool is_listed(te_body list, const te_stmt *s) {
    for (size_t i = 0; i < list.count; i++) {
        if (list.items[i] == s) return true;
    }
    return false;
}

/* The loops from the outermost of these to the innermost, with any others between. Empty on failure. */
static te_body chain_of(te_edit *e, te_body loops) {
    te_stmt *outermost = loops.items[0], *innermost = loops.items[0];
    for (size_t i = 1; i < loops.count; i++) {
        te_stmt *loop = loops.items[i];
        if (te_encloses(loop, outermost)) outermost = loop;
        if (te_encloses(innermost, loop)) innermost = loop;
        if (!te_encloses(loop, innermost))
            (void)REFUSE(e, "loops %s and %s are not nested", te_loop_name(innermost), te_loop_name(loop));
    }
    te_body all = te_statements_in(e, JUST(outermost)), chain = {0};
    for (size_t i = 0; i < all.count; i++) {
        if (all.items[i]->kind == TE_LOOP && te_encloses(all.items[i], innermost))
            te_push(e, &chain, all.items[i]);
    }
    return te_is_going_well(e) ? chain : (te_body){0};
}

static te_stmt *last_of(te_body list) {
    return list.items[list.count - 1];
}

static void guard_body(te_edit *e, te_stmt *loop, const te_expr *condition) {
    te_stmt *guard = te_guarded(e, condition, loop->body);
    te_set_body(e, loop, JUST(guard));
}

/* Leaves each loop holding just the next. Other statements go to loops of their own, and ifs go innermost. */
static bool make_perfect(te_edit *e, te_body chain) {
    for (te_stmt *s = last_of(chain); s != chain.items[0];) {
        te_stmt *parent = s->parent;
        size_t position = te_position_in(e, parent, s);
        if (position + 1 < parent->body.count && !split_body(e, parent, position + 1, false)) return false;
        if (position > 0 && !split_body(e, parent, position, true)) return false;
        if (parent->kind == TE_LOOP) {
            s = parent;
            continue;
        }
        guard_body(e, last_of(chain), parent->condition);
        te_insert_before(e, parent, JUST(s));
        te_remove(e, parent);
        if (!te_is_going_well(e)) return false;
    }
    return true;
}

/* The innermost of these loops whose variable `value` uses, or NULL. */
static te_stmt *innermost_used(te_edit *e, const te_expr *value, te_body loops) {
    for (size_t i = loops.count; i-- > 0;) {
        if (te_uses(e->c, value, loops.items[i]->variable)) return loops.items[i];
    }
    return NULL;
}

/* A bound for a loop that starts at 0 which is free of the chain's variables. */
static const te_expr *widened_stop(te_edit *e, const te_stmt *loop, te_body chain) {
    const te_expr *stop = te_room_for(e, loop->stop, loop->parent, chain.items[0]->parent);
    if (stop) return stop;
    (void)REFUSE(e, "the bounds of loop %s depend on the loops round it", te_loop_name(loop));
    return loop->stop;
}

/* Keeps `loop` below `stop`, through the bounds of a loop further in if it can be done. */
static void mask(te_edit *e, te_stmt *loop, const te_expr *stop, te_body order) {
    if (stop->kind == TE_APPLY && stop->function == FN_minimum) {
        mask(e, loop, stop->operands[0], order);
        mask(e, loop, stop->operands[1], order);
        return;
    }
    const te_expr *next = te_shifted(e->c, loop->variable, 1), *slack = TE(e->c, FN_sub, stop, next);
    if (te_is_at_most(e, last_of(order), next, stop)) return;
    te_stmt *decider = innermost_used(e, slack, order);
    if (!decider || !te_tighten(e, decider, slack))
        guard_body(e, last_of(order),
                   TE(e->c, FN_lt, loop->variable, te_without_faults(e, stop, last_of(order))));
}

/* Two iterations swap if the first loop that tells them apart goes forwards, and in the new order backwards.
 */
static bool check_order(te_edit *e, te_body chain, te_body order) {
    te_accesses all = te_accesses_in(e, JUST(chain.items[0]), NULL, TE_ALL_ACCESSES);
    te_direction *directions = te_scratch(e, chain.count + 1, sizeof *directions);
    for (size_t level = 0; directions && level < chain.count; level++) {
        te_stmt *carrier = chain.items[level];
        te_distance apart = {carrier->parent, directions, 1, true};
        directions[0] = (te_direction){carrier, 1};
        for (size_t i = 0; order.items[i] != carrier; i++) {
            if (te_encloses(order.items[i], carrier)) continue;
            directions[apart.count++] = (te_direction){order.items[i], -1};
            const te_buffer *obstacle = te_find_conflict(e, all, all, apart);
            if (obstacle)
                return REFUSE(e,
                              "loop %s cannot go outside loop %s: that would change the order of dependent "
                              "accesses to %s",
                              te_loop_name(order.items[i]), te_loop_name(carrier), obstacle->name);
            directions[apart.count - 1].sign = 0;
        }
    }
    return te_is_going_well(e);
}

static bool permute(te_edit *e, te_body chain, te_body order) {
    const te_expr **stops = te_scratch(e, order.count, sizeof(const te_expr *));
    const te_expr **masks = te_scratch(e, order.count, sizeof(const te_expr *));
    if (!stops || !masks || !make_perfect(e, chain)) return false;
    for (size_t level = 0; level < chain.count; level++) {
        for (size_t i = 0; i < order.count; i++) {
            te_stmt *loop = order.items[i];
            if (loop != chain.items[level]) continue;
            te_body later = te_part(order, i + 1, order.count);
            if (innermost_used(e, loop->start, later)) te_start_at_zero(e, loop);
            if (innermost_used(e, loop->stop, later)) te_start_at_zero(e, loop);
            masks[i] = innermost_used(e, loop->stop, later) ? loop->stop : NULL;
            stops[i] = masks[i] ? widened_stop(e, loop, chain) : loop->stop;
        }
    }
    if (!check_order(e, chain, order)) return false;
    te_stmt *parent = chain.items[0]->parent;
    te_body work = last_of(chain)->body;
    te_splice(e->c, te_body_of(e, parent), parent, te_position_in(e, parent, chain.items[0]), 1,
              JUST(order.items[0]));
    for (size_t i = 0; i < order.count && te_is_going_well(e); i++) {
        te_stmt *loop = order.items[i];
        loop->start = te_without_faults(e, loop->start, loop->parent);
        loop->stop = te_without_faults(e, stops[i], loop->parent);
        te_set_body(e, loop, i + 1 < order.count ? JUST(order.items[i + 1]) : work);
    }
    for (size_t i = 0; i < order.count && te_is_going_well(e); i++) {
        if (masks[i]) mask(e, order.items[i], masks[i], order);
    }
    return te_is_going_well(e);
}

static bool reorder(te_edit *e, te_body loops) {
    te_body chain = chain_of(e, loops), order = {0};
    for (size_t level = 0, next = 0; level < chain.count; level++)
        te_push(e, &order, is_listed(loops, chain.items[level]) ? loops.items[next++] : chain.items[level]);
    size_t start = 0, stop = order.count;
    while (start < stop && order.items[start] == chain.items[start])
        start++;
    while (start < stop && order.items[stop - 1] == chain.items[stop - 1])
        stop--;
    if (start == stop || !te_is_going_well(e)) return te_is_going_well(e);
    return permute(e, te_part(chain, start, stop), te_part(order, start, stop));
}

rush_status te_reorder(te_nest *nest, te_body loops) {
    te_edit e = te_begin_edit(nest);
    if (te_require_loops(&e, loops)) reorder(&e, loops);
    return te_finish_edit(&e, "reorder");
}

rush_status te_tile(te_nest *nest, te_stmt *x, te_stmt *y, int64_t x_factor, int64_t y_factor,
                    te_stmt **x_inner, te_stmt **y_inner) {
    te_edit e = te_begin_edit(nest);
    te_stmt *loops[] = {x, y, NULL, NULL};
    if (te_require_loops(&e, (te_body){loops, 2}) && chain_of(&e, (te_body){loops, 2}).count > 0) {
        loops[2] = te_split_masked(&e, x, x_factor);
        loops[3] = te_split_masked(&e, y, y_factor);
        if (loops[2] && loops[3]) reorder(&e, (te_body){loops, 4});
    }
    TRY(te_finish_edit(&e, "tile"));
    *x_inner = loops[2];
    *y_inner = loops[3];
    return RUSH_OK;
}

/* Gives each loop a start of 0, and a stop that is not negative and is free of the others. */
static bool make_rectangular(te_edit *e, te_body chain) {
    const te_stmt *outside = chain.items[0]->parent;
    const te_expr *zero = te_int(e->c, 0);
    for (size_t level = 0; level < chain.count && te_is_going_well(e); level++) {
        te_stmt *loop = chain.items[level];
        te_start_at_zero(e, loop);
        /* A mask is better kept as a guard than as a divisor that varies. */
        bool is_masked = level > 0 && loop->stop->kind != TE_CONSTANT &&
                         te_constant_bound(e, loop->parent, loop->stop) >= 0;
        if (is_masked || innermost_used(e, loop->stop, chain)) {
            guard_body(e, last_of(chain),
                       TE(e->c, FN_lt, loop->variable, te_without_faults(e, loop->stop, outside)));
            loop->stop = widened_stop(e, loop, chain);
        }
        loop->stop = te_without_faults(e, loop->stop, outside);
        if (!te_is_at_most(e, outside, zero, loop->stop)) loop->stop = TE(e->c, FN_maximum, loop->stop, zero);
    }
    return te_is_going_well(e);
}

static bool flatten(te_edit *e, te_body loops) {
    te_context *c = e->c;
    te_body chain = chain_of(e, loops);
    for (size_t i = 1; i < loops.count && i < chain.count; i++) {
        if (chain.items[i - 1] != loops.items[i - 1] || chain.items[i] != loops.items[i])
            return REFUSE(e, "loop %s is not nested directly inside loop %s", te_loop_name(loops.items[i]),
                          te_loop_name(loops.items[i - 1]));
    }
    if (chain.count == 0 || !make_perfect(e, chain) || !make_rectangular(e, chain)) return false;
    te_stmt *first = chain.items[0];
    te_body work = last_of(chain)->body;
    const te_expr *flat = te_derived_variable(e, te_loop_name(first), "flat"), *rest = flat,
                  *total = te_int(c, 1);
    int64_t known = 1;
    for (size_t level = chain.count; level-- > 0;) {
        const te_expr *extent = chain.items[level]->stop;
        if (extent->kind == TE_CONSTANT && !checked_mul(known, extent->value.integer, &known))
            return REFUSE(e, "the number of iterations of loop %s would overflow", te_loop_name(first));
        total = TE(c, FN_mul, total, extent);
        if (extent == te_int(c, 0)) extent = te_int(c, 1);
        const te_expr *quotient = level > 0 ? TE(c, FN_div_floor, rest, extent) : te_int(c, 0);
        te_replace_variable(e, work, chain.items[level]->variable,
                            TE(c, FN_sub, rest, TE(c, FN_mul, quotient, extent)));
        rest = quotient;
    }
    first->variable = flat;
    first->stop = total;
    te_set_body(e, first, work);
    return true;
}

rush_status te_flatten(te_nest *nest, te_body loops) {
    te_edit e = te_begin_edit(nest);
    if (te_require_loops(&e, loops)) flatten(&e, loops);
    return te_finish_edit(&e, "flatten");
}
