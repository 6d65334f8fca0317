/* Splitting, slicing and shifting one loop. None of these changes the order of anything. */
#include "base/arithmetic.h"
#include "te/schedule/questions.h"

#include <inttypes.h>

/* These limits keep the indices of a masked loop far from overflow. */
#define MAX_FACTOR INT32_MAX
#define MAX_STEP (INT64_C(1) << 40)

static bool check_amount(te_edit *e, const char *what, int64_t amount) {
    if (amount >= 1 && amount <= MAX_FACTOR) return true;
    return REFUSE(e, "the %s must be from 1 to %d, but is %" PRId64, what, MAX_FACTOR, amount);
}

typedef struct step_search {
    const te_expr *variable;
    int64_t longest;
} step_search;

static void note_step(const te_expr *node, void *state) {
    step_search *search = state;
    if (node->kind != TE_APPLY || node->function != FN_mul) return;
    for (int i = 0; i < 2; i++) {
        const te_expr *other = node->operands[1 - i];
        if (node->operands[i] != search->variable || other->kind != TE_CONSTANT) continue;
        int64_t step = other->value.integer;
        search->longest = max64(search->longest, step < 0 ? -(step + 1) : step);
    }
}

static bool check_split(te_edit *e, const te_stmt *loop, int64_t factor) {
    if (!check_amount(e, "factor", factor)) return false;
    step_search search = {loop->variable, 1};
    te_visit_stmt(e->c, loop, note_step, &search);
    if (search.longest <= MAX_STEP / factor) return true;
    return REFUSE(e, "a factor of %" PRId64 " could make the indices of loop %s overflow", factor,
                  te_loop_name(loop));
}

/* Makes `loop` run over `tiles` runs of `factor` iterations, and gives the loop over one of them. */
static te_stmt *split(te_edit *e, te_stmt *loop, const te_expr *tiles, int64_t factor) {
    te_context *c = e->c;
    const te_expr *outer = te_derived_variable(e, te_loop_name(loop), "outer"), *length = te_int(c, factor);
    te_stmt *inner = te_loop(c, te_derived_variable(e, te_loop_name(loop), "inner"), te_int(c, 0), length);
    if (!inner) return NULL;
    const te_expr *first = TE(c, FN_add, loop->start, TE(c, FN_mul, outer, length));
    te_replace_variable(e, loop->body, loop->variable, TE(c, FN_add, first, inner->variable));
    te_set_body(e, inner, loop->body);
    te_set_body(e, loop, JUST(inner));
    loop->variable = outer;
    loop->start = te_int(c, 0);
    loop->stop = tiles;
    return te_is_going_well(e) ? inner : NULL;
}

te_stmt *te_split_masked(te_edit *e, te_stmt *loop, int64_t factor) {
    if (!check_split(e, loop, factor)) return NULL;
    te_context *c = e->c;
    const te_expr *extent = TE(c, FN_sub, loop->stop, loop->start), *length = te_int(c, factor);
    const te_expr *tiles = te_shifted(c, TE(c, FN_div_floor, te_shifted(c, extent, -1), length), 1);
    te_stmt *inner = split(e, loop, tiles, factor);
    if (!inner) return NULL;
    const te_expr *left = TE(c, FN_sub, extent, TE(c, FN_mul, loop->variable, length));
    if (!te_is_at_most(e, loop, length, left)) inner->stop = TE(c, FN_minimum, length, left);
    return inner;
}

rush_status te_split_with_mask(te_nest *nest, te_stmt *loop, int64_t factor, te_stmt **inner) {
    te_edit e = te_begin_edit(nest);
    te_stmt *made = te_require_loop(&e, loop) ? te_split_masked(&e, loop, factor) : NULL;
    TRY(te_finish_edit(&e, "split_with_mask"));
    *inner = made;
    return RUSH_OK;
}

/* Moves the iterations before `cut`, or those from it on, to a new loop. */
static te_stmt *cut_off(te_edit *e, te_stmt *loop, const te_expr *cut, bool is_head) {
    te_stmt *part = te_duplicate(e, loop);
    if (!part) return NULL;
    const te_expr *variable = te_derived_variable(e, te_loop_name(loop), is_head ? "head" : "tail");
    te_replace_variable(e, part->body, part->variable, variable);
    part->variable = variable;
    (is_head ? part : loop)->stop = cut;
    (is_head ? loop : part)->start = cut;
    (is_head ? te_insert_before : te_insert_after)(e, loop, JUST(part));
    return part;
}

rush_status te_split_with_tail(te_nest *nest, te_stmt *loop, int64_t factor, te_stmt **inner,
                               te_stmt **tail) {
    te_edit e = te_begin_edit(nest);
    te_stmt *made = NULL, *rest = NULL;
    if (te_require_loop(&e, loop) && check_split(&e, loop, factor)) {
        const te_expr *length = te_int(e.c, factor);
        const te_expr *tiles = TE(e.c, FN_div_floor, te_trip_count(&e, loop), length);
        const te_expr *cut = TE(e.c, FN_add, loop->start, TE(e.c, FN_mul, tiles, length));
        if (!te_is_at_most(&e, loop->parent, loop->stop, cut)) rest = cut_off(&e, loop, cut, false);
        made = split(&e, loop, tiles, factor);
    }
    TRY(te_finish_edit(&e, "split_with_tail"));
    *inner = made;
    *tail = rest;
    return RUSH_OK;
}

static rush_status slice(te_nest *nest, te_stmt *loop, int64_t count, bool is_head, te_stmt **part) {
    te_edit e = te_begin_edit(nest);
    te_stmt *made = NULL;
    if (te_require_loop(&e, loop) && check_amount(&e, "count", count)) {
        const te_expr *cut = is_head ? TE(e.c, FN_minimum, te_shifted(e.c, loop->start, count), loop->stop)
                                     : TE(e.c, FN_maximum, te_shifted(e.c, loop->stop, -count), loop->start);
        made = cut_off(&e, loop, cut, is_head);
    }
    TRY(te_finish_edit(&e, is_head ? "slice_head" : "slice_tail"));
    *part = made;
    return RUSH_OK;
}

rush_status te_slice_head(te_nest *nest, te_stmt *loop, int64_t count, te_stmt **head) {
    return slice(nest, loop, count, true, head);
}

rush_status te_slice_tail(te_nest *nest, te_stmt *loop, int64_t count, te_stmt **tail) {
    return slice(nest, loop, count, false, tail);
}

void te_start_at_zero(te_edit *e, te_stmt *loop) {
    const te_expr *zero = te_int(e->c, 0);
    if (loop->start == zero) return;
    te_replace_variable(e, loop->body, loop->variable, TE(e->c, FN_add, loop->variable, loop->start));
    loop->stop = te_simplified(e->c, TE(e->c, FN_sub, loop->stop, loop->start), NULL);
    loop->start = zero;
}

rush_status te_normalize(te_nest *nest, te_stmt *loop) {
    te_edit e = te_begin_edit(nest);
    if (te_require_loop(&e, loop)) te_start_at_zero(&e, loop);
    return te_finish_edit(&e, "normalize");
}
