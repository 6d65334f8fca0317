/* Vectorised loops: whole values first, and then a tail of one masked part at a time. */
#include "te/c_printer.h"

#include <inttypes.h>

enum {
    /* Enough independent work to hide latency, without running out of registers or compiling for long. */
    MOST_FOR_FOUR_PARTS = 40,
    MOST_FOR_TWO_PARTS = 600,
    STAGE_ROWS = 16,
    MAX_STAGE_COLUMNS = 256,
    FEWEST_ROWS_TO_STAGE = 4,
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
        if (s->kind == TE_LOOP && (s->mode == TE_VECTORIZED || c_varies(cp, s->start) || c_varies(cp, s->stop)))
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
    cp->lanes = outside;
    if (!has_lanes) return 0;
    int parts = loop->factor / cp->width;
    if (loop->factor == 0) {
        int size = c_instructions_in(cp, loop);
        parts = size <= MOST_FOR_FOUR_PARTS ? 4 : size <= MOST_FOR_TWO_PARTS ? 2 : 1;
    }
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
    if (!c_varies(h->cp, e) && !(te_note_of(&h->cp->text, e)->reads & h->written)) te_scalar_name(&h->cp->text, e);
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

static void print_passes(c_printer *cp, const te_stmt *loop, int parts, const char *index, const char *stop) {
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
        if (extent->kind != TE_CONSTANT || extent->value.integer % cp->width != 0) {
            cp->lanes.left = te_fresh_name(p, "left");
            te_line(p, "const int64_t %s = %s - %s;", cp->lanes.left, stop, index);
            const te_expr *end = te_variable(c, "end", RUSH_INT64);
            te_bind(p, end, stop);
            cp->lanes.active = TE(c, FN_lt, loop->variable, end);
        }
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
        te_line(p, "const int64_t %s = %s + i_minimum(%s - %s, %d);", end, index, stop, index, CHUNK_ELEMENTS);
        stop = end;
    }
    c_start_lane_totals(cp, loop, parts);
    print_passes(cp, loop, parts, index, stop);
    c_finish_totals(cp, chunks);
    if (has_chunks) te_close(p);
    c_finish_totals(cp, outside);
    te_close(p);
}

typedef struct tile_search {
    c_printer *cp;
    const te_stmt *rows, *columns;
    uint64_t written;
    const te_expr *offsets[MAX_STAGED_LOADS], *strides[MAX_STAGED_LOADS];
} tile_search;

static void find_transposed(const te_expr *e, void *state) {
    tile_search *search = state;
    c_printer *cp = search->cp;
    te_printer *p = &cp->text;
    if (e->kind != TE_LOAD || cp->staged_count == MAX_STAGED_LOADS ||
        (te_note_of(p, e)->reads & search->written) || te_load_needs_test(p, e))
        return;
    for (int i = 0; i < cp->staged_count; i++) {
        if (cp->staged[i].load == e) return;
    }
    const te_expr *offset = te_element_offset(p, e->buffer, e->operands);
    const te_expr *down = te_coefficient(p->context, offset, search->rows->variable);
    const te_expr *across = te_coefficient(p->context, offset, search->columns->variable);
    if (offset->reads || !down || !te_is_int(down, 1) || !across || te_is_int(across, 0) || te_is_int(across, 1))
        return;
    search->offsets[cp->staged_count] = offset;
    search->strides[cp->staged_count] = across;
    cp->staged[cp->staged_count++].load = e;
}

/* Lists the loads that run down the rows, and gives the most columns that there can be. */
static int64_t find_staged_loads(c_printer *cp, tile_search *search) {
    te_printer *p = &cp->text;
    const te_stmt *columns = search->columns;
    const te_facts *outside = p->facts;
    te_facts in_rows = c_facts_inside(outside, search->rows);
    te_facts in_columns = c_facts_inside(&in_rows, columns);
    p->facts = &in_rows;
    int64_t most = c_most_iterations(cp, columns);
    bool fits = most <= MAX_STAGE_COLUMNS && c_parts_for(cp, columns) > 0;
    p->facts = &in_columns;
    for (size_t i = 0; fits && i < columns->body.count; i++) {
        const te_stmt *s = columns->body.items[i];
        if (s->kind != TE_STORE) continue;
        p->statement++;
        te_mark_needed(p, s->value);
        te_visit(p->context, s->value, find_transposed, search);
    }
    p->statement++;
    p->facts = outside;
    return most;
}

static void stage_loads(c_printer *cp, const tile_search *search, const te_expr *first_row, const char *rows,
                        int64_t most_columns) {
    te_printer *p = &cp->text;
    te_context *c = p->context;
    const te_stmt *columns = search->columns;
    const te_expr *variables[] = {search->rows->variable, columns->variable};
    const te_expr *corner[] = {first_row, columns->start};
    const te_expr *sizes[] = {te_int(c, STAGE_ROWS), te_int(c, round_up(max64(most_columns, 1), cp->width))};
    const te_expr *place[] = {TE(c, FN_sub, variables[0], corner[0]), TE(c, FN_sub, variables[1], corner[1])};
    const char *count = te_print_scalar(p, TE(c, FN_maximum, TE(c, FN_sub, columns->stop, columns->start), te_int(c, 0)));
    for (int i = 0; i < cp->staged_count; i++) {
        const te_expr *load = cp->staged[i].load;
        const te_buffer *stage = te_new_buffer(c, "stage", load->dtype, 2, sizes, NULL, NULL);
        if (!stage) return;
        c_declare(cp, stage, 1);
        const char *offset = te_scalar_name(p, te_substitute(c, search->offsets[i], variables, corner, 2));
        const char *stride = te_scalar_name(p, search->strides[i]);
        te_line(p, "transpose%d(%s, %" PRId64 ", %s + %s, %s, %s, %s);", 8 * (int)dtype_size(load->dtype),
                te_buffer_name(p, stage), sizes[1]->value.integer, te_buffer_name(p, load->buffer), offset, stride,
                rows, count);
        cp->staged[i].copy = te_load(c, stage, place, false);
    }
}

/* Rows run in their own order, but what they read across is first transposed, some rows at a time, into a block
 * that stays in L1. */
bool c_print_transposing_tile(c_printer *cp, const te_stmt *loop) {
    te_printer *p = &cp->text;
    te_context *c = p->context;
    const te_stmt *inner = loop->body.count == 1 ? loop->body.items[0] : NULL;
    if (!inner || inner->kind != TE_LOOP || inner->mode != TE_VECTORIZED || cp->lanes.loop) return false;
    const te_expr *extent = TE(c, FN_maximum, inner->start, inner->stop);
    if (extent->reads || extent->can_fault || te_uses(c, extent, loop->variable) ||
        c_most_iterations(cp, loop) < FEWEST_ROWS_TO_STAGE)
        return false;
    tile_search search = {cp, loop, inner, te_written_by(p, loop), {0}, {0}};
    int64_t most_columns = find_staged_loads(cp, &search);
    if (cp->staged_count == 0) return false;

    const char *stop = NULL;
    const char *start = c_open_loop(cp, loop, &stop);
    const char *first = te_fresh_name(p, "i");
    const char *end = te_fresh_name(p, "end");
    const char *index = te_fresh_name(p, "i");
    const te_expr *first_row = te_variable(c, "first_row", RUSH_INT64);
    te_mark_index(first_row);
    te_open(p, "for (int64_t %s = %s; %s < %s; %s += %d)", first, start, first, stop, first, STAGE_ROWS);
    te_bind(p, first_row, first);
    te_line(p, "const int64_t %s = i_minimum(%s + %d, %s);", end, first, STAGE_ROWS, stop);
    c_local *locals = cp->locals;
    stage_loads(cp, &search, first_row, te_format(p, "%s - %s", end, first), most_columns);
    te_open(p, "for (int64_t %s = %s; %s < %s; %s++)", index, first, index, end, index);
    te_bind(p, loop->variable, index);
    if (c->status == RUSH_OK) c_print_inside(cp, loop);
    for (int i = 0; i < 3; i++)
        te_close(p);
    cp->locals = locals;
    cp->staged_count = 0;
    return true;
}
