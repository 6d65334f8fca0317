/* Vectorised loops: whole values first, and then a tail of one masked part at a time. */
#include "te/cpu/c_printer.h"

enum {
    /* Enough independent work to hide latency, without running out of registers or compiling for long. */
    MOST_FOR_FOUR_PARTS = 40,
    MOST_FOR_TWO_PARTS = 200,
};

typedef struct lane_check {
    c_printer *cp;
    bool is_guarded, passes;
} lane_check;

static void check_load(const te_expr *e, void *state) {
    lane_check *check = state;
    if (e->kind != TE_LOAD) return;
    /* Nothing says where such a buffer ends, so a lane that is switched off could not be tested. */
    if (check->is_guarded && e->buffer->always_in_range) check->passes = false;
    for (int d = 0; d < e->operand_count && c_declares(check->cp->lanes.loop, e->buffer); d++)
        check->passes &= !c_varies(check->cp, e->operands[d]);
}

static bool store_has_lanes(c_printer *cp, const te_stmt *store) {
    const te_stmt *loop = cp->lanes.loop;
    bool moves = false;
    for (int d = 0; d < store->buffer->rank; d++)
        moves |= c_varies(cp, store->indices[d]);
    if (c_declares(loop, store->buffer)) return !moves;
    return moves || (store->reducer && store->reducer->reorderable && !store->reducer->combined->can_fault &&
                     c_element_is_fixed(cp, loop, store));
}

/* Lanes go through inner loops in step, and through a temporary of their own in step. */
static bool body_has_lanes(c_printer *cp, te_body body, bool is_guarded) {
    for (size_t i = 0; i < body.count; i++) {
        const te_stmt *s = body.items[i];
        lane_check check = {cp, is_guarded, true};
        te_visit_stmt(cp->text.context, s, check_load, &check);
        if (!check.passes || (s->kind == TE_STORE && !store_has_lanes(cp, s))) return false;
        if (s->kind == TE_LOOP &&
            (s->mode == TE_VECTORIZED || c_varies(cp, s->start) || c_varies(cp, s->stop)))
            return false;
        if (!body_has_lanes(cp, s->body, is_guarded || (s->kind == TE_IF && c_varies(cp, s->condition))))
            return false;
    }
    return true;
}

int c_parts_for(c_printer *cp, const te_stmt *loop) {
    if (loop->mode != TE_VECTORIZED) return 0;
    c_lanes outside = cp->lanes;
    cp->lanes = (c_lanes){.loop = loop};
    bool has_lanes = body_has_lanes(cp, loop->body, false);
    int64_t size = c_instructions_in(cp, loop);
    cp->lanes = outside;
    if (!has_lanes) return 0;
    int parts = loop->factor / cp->width;
    if (loop->factor == 0) parts = size <= MOST_FOR_FOUR_PARTS ? 4 : size <= MOST_FOR_TWO_PARTS ? 2 : 1;
    int64_t most = c_most_iterations(cp, loop);
    while (parts > 1 && (int64_t)parts * cp->width > most)
        parts /= 2;
    return parts > 1 ? parts : 1;
}

static const te_expr *both(te_context *c, const te_expr *a, const te_expr *b) {
    return a ? TE(c, FN_bitwise_and, a, b) : b;
}

/* Some lane runs the body, so what all lanes share is as safe to compute there as in scalar code. */
void c_print_masked_if(c_printer *cp, const te_stmt *s) {
    te_printer *p = &cp->text;
    c_lanes outside = cp->lanes;
    const char *name = c_print_lanes(cp, s->condition);
    /* A variable, so that the mask outlives stores to what the condition read. */
    const te_expr *condition = te_variable(p->context, "condition", RUSH_BOOL);
    te_bind_lanes(p, condition, name);
    cp->lanes.guard = both(p->context, outside.guard, condition);
    cp->lanes.active = both(p->context, outside.active, condition);
    te_open(p, "if (!is_zero(%s))", c_union_of_pieces(cp, c_lanes_name(cp, cp->lanes.active)));
    c_print_inside(cp, s);
    te_close(p);
    cp->lanes = outside;
}

typedef struct hoisting {
    c_printer *cp;
    uint64_t written;
} hoisting;

static void hoist_node(const te_expr *e, void *state) {
    hoisting *h = state;
    if (!c_varies(h->cp, e) && !(te_note_of(&h->cp->text, e)->reads & h->written))
        te_scalar_name(&h->cp->text, e);
}

/* The compiler cannot move a load past stores that might change it, and nor what depends on the load. */
static void hoist_invariants(c_printer *cp, const te_stmt *loop) {
    te_printer *p = &cp->text;
    cp->lanes = (c_lanes){.loop = loop};
    hoisting h = {cp, te_written_by(p, loop)};
    for (size_t i = 0; i < loop->body.count; i++) {
        const te_stmt *s = loop->body.items[i];
        if (s->kind != TE_STORE) continue;
        p->statement++;
        te_mark_needed(p, s->value);
        te_visit(p->context, s->value, hoist_node, &h);
    }
    p->statement++;
    cp->lanes = (c_lanes){0};
}

typedef struct repeat_check {
    c_printer *cp;
    const te_stmt *loop;
    uint64_t written;
    bool passes;
} repeat_check;

static void check_repeated_load(const te_expr *e, void *state) {
    repeat_check *check = state;
    if (e->kind == TE_LOAD && (te_bit_of(&check->cp->text, e->buffer) & check->written))
        check->passes &= c_declares(check->loop, e->buffer);
}

static bool reduces_outside(const te_stmt *loop, const te_stmt *s) {
    bool found = s->kind == TE_STORE && s->reducer && !c_declares(loop, s->buffer);
    for (size_t i = 0; !found && i < s->body.count; i++)
        found = reduces_outside(loop, s->body.items[i]);
    return found;
}

/* Whether an iteration may run twice, provided that the output is not in place. */
static bool may_repeat(c_printer *cp, const te_stmt *loop) {
    repeat_check check = {cp, loop, te_written_by(&cp->text, loop), !reduces_outside(loop, loop)};
    te_visit_stmt(cp->text.context, loop, check_repeated_load, &check);
    return check.passes;
}

/* A whole vector that overlaps the one before it is quicker than a masked one. */
static void mask_tail(c_printer *cp, const te_stmt *loop, const char *index, const char *start,
                      const char *stop) {
    te_printer *p = &cp->text;
    if (may_repeat(cp, loop))
        te_line(p, "if (!in_place && %s - WIDTH >= %s) %s = i_minimum(%s, %s - WIDTH);", stop, start, index,
                index, stop);
    cp->lanes.left = te_fresh_name(p, "left");
    te_line(p, "const int64_t %s = %s - %s;", cp->lanes.left, stop, index);
    const te_expr *end = te_variable(p->context, "end", RUSH_INT64);
    te_bind(p, end, stop);
    cp->lanes.active = TE(p->context, FN_lt, loop->variable, end);
}

static void print_passes(c_printer *cp, const te_stmt *loop, int parts, const char *index, const char *start,
                         const char *stop) {
    te_printer *p = &cp->text;
    te_context *c = p->context;
    int lanes = parts * cp->width;
    if (c_most_iterations(cp, loop) >= lanes) {
        te_open(p, "for (; %s <= %s - %d; %s += %d)", index, stop, lanes, index, lanes);
        cp->lanes = (c_lanes){.loop = loop, .parts = parts};
        te_bind(p, loop->variable, index);
        c_print_inside(cp, loop);
        te_close(p);
    }
    const te_expr *extent = te_simplified(c, TE(c, FN_sub, loop->stop, loop->start), p->facts);
    if (extent->kind != TE_CONSTANT || extent->value.integer % lanes != 0) {
        te_open(p, "for (; %s < %s; %s += %d)", index, stop, index, cp->width);
        cp->lanes = (c_lanes){.loop = loop, .parts = 1};
        te_bind(p, loop->variable, index);
        if (extent->kind != TE_CONSTANT || extent->value.integer % cp->width != 0)
            mask_tail(cp, loop, index, start, stop);
        c_print_inside(cp, loop);
        te_close(p);
    }
    cp->lanes = (c_lanes){0};
}

void c_print_vector_loop(c_printer *cp, const te_stmt *loop, int parts) {
    te_printer *p = &cp->text;
    const char *stop = NULL;
    const char *start = c_open_loop(cp, loop, &stop);
    hoist_invariants(cp, loop);
    const char *index = te_fresh_name(p, "i");
    te_line(p, "int64_t %s = %s;", index, start);

    const c_total *outside = cp->totals;
    bool has_chunks = c_start_chunk_totals(cp, loop);
    const c_total *chunks = cp->totals;
    if (has_chunks) {
        te_open(p, "while (%s < %s)", index, stop);
        const char *end = te_fresh_name(p, "end");
        te_line(p, "const int64_t %s = %s + i_minimum(%s - %s, %d);", end, index, stop, index,
                CHUNK_ELEMENTS);
        stop = end;
    }
    c_start_lane_totals(cp, loop, parts);
    print_passes(cp, loop, parts, index, start, stop);
    c_finish_totals(cp, chunks);
    if (has_chunks) te_close(p);
    c_finish_totals(cp, outside);
    te_close(p);
}
