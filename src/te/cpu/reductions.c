/* Stores, and keeping a reduction's running total in registers. */
#include "te/cpu/c_printer.h"

static const te_expr *element_of(c_printer *cp, const te_stmt *store) {
    return te_load(cp->text.context, store->buffer, store->indices, false);
}

static c_total *total_for(const c_printer *cp, const te_stmt *store) {
    c_total *total = cp->totals;
    while (total && total->store != store)
        total = total->outer;
    return total;
}

static bool is_float_sum(const te_reducer *reducer) {
    const te_expr *e = reducer->combined;
    return dtype_is_float(e->dtype) && te_is_call(e, FN_add) &&
           ((e->operands[0] == reducer->total && e->operands[1] == reducer->next) ||
            (e->operands[0] == reducer->next && e->operands[1] == reducer->total));
}

/* A new variable each time, so that no expression of an earlier value is taken for one of this. */
static const te_expr *current(c_printer *cp, const char *name, rush_dtype dtype) {
    const te_expr *variable = te_variable(cp->text.context, "total", dtype);
    (cp->lanes.loop ? te_bind_lanes : te_bind)(&cp->text, variable, name);
    return variable;
}

/* Sets the variable or the vector `name`, and declares it too if `is_new`. */
static void assign(c_printer *cp, const char *name, const te_expr *value, bool is_new) {
    te_printer *p = &cp->text;
    if (!cp->lanes.loop) {
        const char *text = te_print_scalar(p, value);
        te_line(p, "%s%s%s = %s;", is_new ? te_value_type(value->dtype) : "", is_new ? " " : "", name, text);
        return;
    }
    const char *lanes = c_print_lanes(cp, value);
    const char *type = is_new ? te_format(p, "vec_%s ", c_lane_type(value->dtype)) : "";
    for (int piece = 0; piece < c_piece_count(cp, value->dtype); piece++)
        te_line(p, "%s%s = %s;", type, c_piece(cp, name, piece), c_piece(cp, lanes, piece));
}

static void write_element(c_printer *cp, const te_stmt *store, const te_expr *value) {
    if (cp->lanes.loop)
        c_store_lanes(cp, store->buffer, store->indices, value);
    else
        te_print_assignment(&cp->text, store->buffer, store->indices, te_print_scalar(&cp->text, value));
}

/* The one place where a multiply-add is contracted, so that everything but a sum has the evaluator's bits. */
static const te_expr *combined(c_printer *cp, const te_reducer *reducer, const te_expr *total,
                               const te_expr *next) {
    te_context *c = cp->text.context;
    const te_expr *e = te_combine(c, reducer, total, next);
    if (!cp->lanes.loop || !is_float_sum(reducer) || e->dtype != dtype_computed_as(e->dtype)) return e;
    if (te_is_call(next, FN_mul)) return TE(c, FN_add_product, total, next->operands[0], next->operands[1]);
    if (te_is_call(next, FN_square))
        return TE(c, FN_add_product, total, next->operands[0], next->operands[0]);
    return e;
}

static void accumulate(c_printer *cp, const te_stmt *store, const te_expr *next) {
    te_context *c = cp->text.context;
    const c_total *total = total_for(cp, store);
    if (!total) {
        write_element(cp, store, combined(cp, store->reducer, element_of(cp, store), next));
        return;
    }
    if (total->kind == TOTAL_CHUNKS) {
        const te_expr *before = current(cp, total->name, RUSH_FLOAT64);
        assign(cp, total->name, TE(c, FN_add, before, te_cast(c, next, RUSH_FLOAT64)), false);
        return;
    }
    const te_expr *before = current(cp, total->name, next->dtype);
    const te_expr *after = combined(cp, store->reducer, before, next);
    const te_expr *mask = total->kind == TOTAL_LANES ? cp->lanes.active : cp->lanes.guard;
    if (mask) {
        /* First, since its loads would need tests in the arm of a select. */
        const char *unmasked = c_print_lanes(cp, after);
        after = te_select(c, mask, current(cp, unmasked, next->dtype), before);
    }
    assign(cp, total->name, after, false);
}

void c_print_store(c_printer *cp, const te_stmt *store) {
    if (store->reducer)
        accumulate(cp, store, store->value);
    else
        write_element(cp, store, store->value);
}

static void start_total(c_printer *cp, c_total total, const te_expr *first) {
    c_total *started = TE_NEW(cp->text.context, c_total, 1);
    if (!started) return;
    c_lanes outside = cp->lanes;
    if (total.kind == TOTAL_LANES) cp->lanes = (c_lanes){.loop = total.vector_loop, .parts = total.parts};
    *started = total;
    started->outer = cp->totals;
    started->name = te_fresh_name(&cp->text, "total");
    assign(cp, started->name, first, true);
    cp->totals = started;
    cp->lanes = outside;
}

/* A new vector of one part, from the pieces of another. With `swapped`, its lanes are exchanged too. */
static const te_expr *rearranged(c_printer *cp, const char *from, rush_dtype dtype, int first, int flipped,
                                 int swapped) {
    const char *name = te_fresh_name(&cp->text, "v");
    for (int piece = 0; piece < c_piece_count(cp, dtype); piece++) {
        const char *text = c_piece(cp, from, first + (piece ^ flipped));
        c_define_piece(cp, dtype, name, piece,
                       swapped ? te_format(&cp->text, "SWAP_LANES(%s, %d)", text, swapped) : text);
    }
    return current(cp, name, dtype);
}

static const te_expr *parts_combined(c_printer *cp, const c_total *total, int first, int count) {
    rush_dtype dtype = total->store->buffer->dtype;
    if (count == 1) return rearranged(cp, total->name, dtype, first * c_piece_count(cp, dtype), 0, 0);
    const te_expr *low = parts_combined(cp, total, first, count / 2);
    const te_expr *high = parts_combined(cp, total, first + count / 2, count - count / 2);
    return te_combine(cp->text.context, total->store->reducer, low, high);
}

/* Combines by halves, and gives a scalar. */
static const te_expr *lanes_combined(c_printer *cp, const c_total *total) {
    te_printer *p = &cp->text;
    rush_dtype dtype = total->store->buffer->dtype;
    c_lanes outside = cp->lanes;
    cp->lanes = (c_lanes){.loop = total->vector_loop, .parts = 1};
    int pieces = c_piece_count(cp, dtype);
    const te_expr *all = parts_combined(cp, total, 0, total->parts);
    if (pieces == 2)
        all = te_combine(p->context, total->store->reducer, all,
                         rearranged(cp, c_lanes_name(cp, all), dtype, 0, 1, 0));
    for (int distance = cp->width / 2; distance >= pieces; distance /= 2)
        all = te_combine(p->context, total->store->reducer, all,
                         rearranged(cp, c_lanes_name(cp, all), dtype, 0, 0, distance));
    const char *first = c_piece(cp, c_lanes_name(cp, all), 0);
    cp->lanes = outside;
    return current(
        cp, te_format(p, "((%s)%s[0]%s)", te_value_type(dtype), first, dtype == RUSH_BOOL ? " & 1" : ""),
        dtype);
}

void c_finish_totals(c_printer *cp, const c_total *until) {
    while (cp->totals != until) {
        const c_total *total = cp->totals;
        const te_stmt *store = total->store;
        rush_dtype dtype = store->buffer->dtype;
        cp->totals = total->outer;
        if (total->kind == TOTAL_ELEMENT)
            write_element(cp, store, current(cp, total->name, dtype));
        else if (total->kind == TOTAL_LANES)
            accumulate(cp, store, lanes_combined(cp, total));
        else
            accumulate(cp, store, te_cast(cp->text.context, current(cp, total->name, RUSH_FLOAT64), dtype));
    }
}

/* Of the reductions in a vectorised loop, those that all lanes combine into one element. */
static void start_across_lanes(c_printer *cp, const te_stmt *s, c_lanes lanes, c_total_kind kind) {
    for (size_t i = 0; i < s->body.count; i++)
        start_across_lanes(cp, s->body.items[i], lanes, kind);
    if (s->kind != TE_STORE || !s->reducer) return;
    c_lanes outside = cp->lanes;
    cp->lanes = lanes;
    bool varies = c_varies(cp, element_of(cp, s));
    cp->lanes = outside;
    const c_total *total = total_for(cp, s);
    if (varies || (total && total->kind == TOTAL_LANES)) return;
    if (kind == TOTAL_LANES)
        start_total(cp, (c_total){.store = s, lanes.loop, lanes.parts, kind}, s->reducer->identity);
    else if (is_float_sum(s->reducer))
        start_total(cp, (c_total){.store = s, .kind = kind},
                    te_constant(cp->text.context, RUSH_FLOAT64, (te_scalar){.real = -0.0}));
}

void c_start_lane_totals(c_printer *cp, const te_stmt *vector_loop, int parts) {
    start_across_lanes(cp, vector_loop, (c_lanes){.loop = vector_loop, .parts = parts}, TOTAL_LANES);
}

bool c_start_chunk_totals(c_printer *cp, const te_stmt *vector_loop) {
    const c_total *before = cp->totals;
    if (c_most_iterations(cp, vector_loop) > CHUNK_ELEMENTS)
        start_across_lanes(cp, vector_loop, (c_lanes){.loop = vector_loop}, TOTAL_CHUNKS);
    return cp->totals != before;
}

static int stores_to(const te_stmt *s, const te_buffer *target) {
    int count = (s->kind == TE_STORE || s->kind == TE_DECLARE) && s->buffer == target;
    for (size_t i = 0; i < s->body.count; i++)
        count += stores_to(s->body.items[i], target);
    return count;
}

typedef struct read_search {
    const te_buffer *source;
    bool found;
} read_search;

static void find_read(const te_expr *e, void *state) {
    read_search *search = state;
    search->found |= e->kind == TE_LOAD && e->buffer == search->source;
}

bool c_element_is_fixed(c_printer *cp, const te_stmt *loop, const te_stmt *store) {
    te_printer *p = &cp->text;
    const te_expr *element = element_of(cp, store);
    for (const te_stmt *s = store->parent; s != loop->parent; s = s->parent) {
        if (s->kind == TE_LOOP && te_uses(p->context, element, s->variable)) return false;
    }
    for (int d = 0; d < store->buffer->rank; d++) {
        if (store->indices[d]->reads) return false;
    }
    return store->parent == loop || te_proves_in_range(p, store->buffer, store->indices);
}

/* Whether only this store touches its buffer in the loop, and at one element that is sure to be there. */
static bool has_element_to_itself(c_printer *cp, const te_stmt *loop, const te_stmt *store) {
    if (stores_to(loop, store->buffer) != 1 || !c_element_is_fixed(cp, loop, store)) return false;
    read_search search = {store->buffer, false};
    te_visit_stmt(cp->text.context, loop, find_read, &search);
    return !search.found;
}

/* What lies between a serial loop and a statement in it. */
typedef struct way_in {
    const te_stmt *loop, *vector_loop;
    const te_facts *outside;
    int parts;
    double iterations; /* at most */
} way_in;

static void keep_elements(c_printer *cp, const te_stmt *s, way_in way) {
    te_printer *p = &cp->text;
    const te_facts *facts = p->facts;
    if (s->kind == TE_STORE && s->reducer) {
        p->facts = way.outside;
        const c_total *total = total_for(cp, s);
        bool keeps = (!total || (way.vector_loop && total->kind == TOTAL_ELEMENT)) &&
                     has_element_to_itself(cp, way.loop, s);
        bool is_short = !is_float_sum(s->reducer) || way.iterations <= CHUNK_ELEMENTS;
        if (keeps && way.vector_loop && is_short)
            start_total(cp, (c_total){.store = s, way.vector_loop, way.parts, TOTAL_LANES},
                        s->reducer->identity);
        else if (keeps && !total)
            start_total(cp, (c_total){.store = s, .kind = TOTAL_ELEMENT}, element_of(cp, s));
    } else if (s->body.count > 0) {
        int parts = s->kind == TE_LOOP && !cp->lanes.loop ? c_parts_for(cp, s) : 0;
        if (parts) way.vector_loop = s;
        if (parts) way.parts = parts;
        if (s->kind == TE_LOOP) way.iterations *= (double)c_most_iterations(cp, s);
        te_facts inside = c_facts_inside(facts, s);
        p->facts = &inside;
        for (size_t i = 0; i < s->body.count; i++)
            keep_elements(cp, s->body.items[i], way);
    }
    p->facts = facts;
}

void c_keep_elements(c_printer *cp, const te_stmt *loop) {
    if (!cp->in_parallel && c_holds_mode(loop, TE_PARALLEL)) return;
    keep_elements(cp, loop, (way_in){.loop = loop, .outside = cp->text.facts, .iterations = 1});
}
