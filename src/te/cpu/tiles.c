/* Tiles that transpose: a vectorised loop over columns, in a serial loop over rows, with loads that are
 * contiguous down the rows. */
#include "te/cpu/c_printer.h"

#include <inttypes.h>

enum { STAGE_ROWS = 16, COLUMN_MULTIPLE = 16, MAX_STAGE_COLUMNS = 256, FEWEST_ROWS_TO_STAGE = 4 };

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
    if (offset->reads || !down || !te_is_int(down, 1) || !across || te_is_int(across, 0) ||
        te_is_int(across, 1))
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
    const te_expr *sizes[] = {te_int(c, STAGE_ROWS),
                              te_int(c, round_up(max64(most_columns, 1), COLUMN_MULTIPLE))};
    const te_expr *place[] = {TE(c, FN_sub, variables[0], corner[0]), TE(c, FN_sub, variables[1], corner[1])};
    const char *count =
        te_print_scalar(p, TE(c, FN_maximum, TE(c, FN_sub, columns->stop, columns->start), te_int(c, 0)));
    for (int i = 0; i < cp->staged_count; i++) {
        const te_expr *load = cp->staged[i].load;
        const te_buffer *stage = te_new_buffer(c, "stage", load->dtype, 2, sizes, NULL, NULL);
        if (!stage) return;
        c_declare(cp, stage, 1);
        const char *offset = te_scalar_name(p, te_substitute(c, search->offsets[i], variables, corner, 2));
        const char *stride = te_scalar_name(p, search->strides[i]);
        te_line(p, "transpose%d(%s, %" PRId64 ", %s + %s, %s, %s, %s);", 8 * (int)dtype_size(load->dtype),
                te_buffer_name(p, stage), sizes[1]->value.integer, te_buffer_name(p, load->buffer), offset,
                stride, rows, count);
        cp->staged[i].copy = te_load(c, stage, place, false);
    }
}

/* Rows run in their own order, but what they read across is first transposed, some rows at a time, into a
 * block that stays in L1. */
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
