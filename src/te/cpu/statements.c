/* Statements of C: serial loops, ifs and temporaries. */
#include "te/cpu/c_printer.h"

#include <inttypes.h>

enum { MAX_STACK_ARRAY = 32 << 10, MAX_STACK_BYTES = 96 << 10, MAX_UNROLLING = 64, MAX_TILE_RANK = 4 };

bool c_holds_mode(const te_stmt *s, te_loop_mode mode) {
    bool found = s->kind == TE_LOOP && s->mode == mode;
    for (size_t i = 0; !found && i < s->body.count; i++)
        found = c_holds_mode(s->body.items[i], mode);
    return found;
}

bool c_declares(const te_stmt *s, const te_buffer *temporary) {
    bool found = s->kind == TE_DECLARE && s->buffer == temporary;
    for (size_t i = 0; !found && i < s->body.count; i++)
        found = c_declares(s->body.items[i], temporary);
    return found;
}

/* A constant that `e` plainly cannot exceed. An integer minimum keeps its constant on the right. */
static int64_t constant_limit(const te_expr *e) {
    if (e->kind == TE_CONSTANT) return e->value.integer;
    if (!te_is_call(e, FN_minimum)) return INT64_MAX;
    const te_expr *right = e->operands[1];
    return min64(constant_limit(e->operands[0]),
                 right->kind == TE_CONSTANT ? right->value.integer : INT64_MAX);
}

int64_t c_most_iterations(c_printer *cp, const te_stmt *loop) {
    te_context *c = cp->text.context;
    const te_expr *extent = te_simplified(c, TE(c, FN_sub, loop->stop, loop->start), cp->text.facts);
    const te_expr *least = NULL;
    const te_expr *greatest = NULL;
    if (!te_bounds(c, extent, cp->text.facts, NULL, &least, &greatest)) greatest = extent;
    return max64(min64(constant_limit(extent), constant_limit(greatest)), 0);
}

typedef struct bound_walk {
    te_context *context;
    const te_expr *largest;
} bound_walk;

/* The first step that wraps round has true operands, so it shows as a huge float. */
static void bound_step(const te_expr *e, void *state) {
    bound_walk *walk = state;
    te_context *c = walk->context;
    if (e->dtype != RUSH_INT64 || !(te_is_call(e, FN_add) || te_is_call(e, FN_sub) || te_is_call(e, FN_mul)))
        return;
    const te_expr *unwrapped = TE(c, e->function, te_cast(c, e->operands[0], RUSH_FLOAT64),
                                  te_cast(c, e->operands[1], RUSH_FLOAT64));
    walk->largest = TE(c, FN_maximum, walk->largest, TE(c, FN_abs, unwrapped));
}

static void reserve(c_printer *cp, const te_expr *elements, int64_t element_bytes) {
    te_printer *p = &cp->text;
    te_context *c = p->context;
    const te_expr *padded =
        TE(c, FN_add, TE(c, FN_mul, elements, te_int(c, element_bytes)), te_int(c, CACHE_LINE - 1));
    const te_expr *bytes = TE(c, FN_bitwise_and, padded, te_int(c, -CACHE_LINE));
    bound_walk walk = {c, TE(c, FN_abs, te_cast(c, bytes, RUSH_FLOAT64))};
    te_visit(c, bytes, bound_step, &walk);
    c_reservation *reservation = TE_NEW(c, c_reservation, 1);
    if (!reservation) return;
    *reservation = (c_reservation){cp->reservations, bytes, walk.largest, cp->in_parallel};
    cp->reservations = reservation;
}

void c_declare(c_printer *cp, const te_buffer *temporary, int copies) {
    te_printer *p = &cp->text;
    const char *type = te_stored_type(temporary->dtype);
    const char *name = te_fresh_name(p, "b");
    const te_expr *elements = te_span(p->context, temporary);
    int64_t element_bytes = dtype_size(temporary->dtype) * copies;
    int64_t room = min64(MAX_STACK_ARRAY, MAX_STACK_BYTES - cp->stack_bytes);
    int64_t count = elements->kind == TE_CONSTANT ? max64(elements->value.integer, 1) : INT64_MAX;
    bool is_small = count <= room / element_bytes;
    for (int d = 0; is_small && d < temporary->rank; d++)
        is_small = temporary->sizes[d]->kind == TE_CONSTANT && temporary->sizes[d]->value.integer <= room;
    bool is_padded = is_small && copies == 1 && count > 1;
    if (is_small) {
        bool has_vectors = count * copies >= cp->width;
        te_line(p, "%s%s %s[%" PRId64 "];", has_vectors ? "_Alignas(vec_f32) " : "", type, name,
                count * copies + (is_padded ? cp->width : 0));
        cp->stack_bytes += count * element_bytes;
    } else {
        reserve(cp, elements, element_bytes);
        te_line(p, "%s *const %s = (%s *)(workspace + layout[%d]);", type, name, type,
                cp->reservation_count++);
    }
    te_bind_buffer(p, temporary, name);
    te_forget_reads(p, te_bit_of(p, temporary));
    c_add_local(cp, name, temporary);
    if (cp->locals) cp->locals->is_padded = is_padded;
}

void c_add_local(c_printer *cp, const char *name, const te_buffer *temporary) {
    c_local *local = TE_NEW(cp->text.context, c_local, 1);
    if (!local) return;
    *local = (c_local){cp->locals, name, temporary};
    cp->locals = local;
}

const char *c_open_loop(c_printer *cp, const te_stmt *loop, const char **stop) {
    te_printer *p = &cp->text;
    const char *start = te_print_scalar(p, loop->start);
    const te_expr *simplest = te_simplified(p->context, loop->stop, p->facts);
    *stop = te_print_scalar(p, simplest->kind == TE_CONSTANT ? simplest : loop->stop);
    te_forget_reads(p, te_written_by(p, loop));
    bool is_certain = loop->start->kind == TE_CONSTANT && loop->stop->kind == TE_CONSTANT &&
                      loop->start->value.integer < loop->stop->value.integer;
    te_open(p, "%s", is_certain ? "" : te_format(p, "if (%s < %s)", start, *stop));
    return start;
}

static const te_stmt *only_loop_in(const te_stmt *s) {
    return s->body.count == 1 && s->body.items[0]->kind == TE_LOOP ? s->body.items[0] : NULL;
}

static void print_serial_loop(c_printer *cp, const te_stmt *loop) {
    te_printer *p = &cp->text;
    const char *stop = NULL;
    const char *start = c_open_loop(cp, loop, &stop);
    const c_total *outside = cp->totals;
    c_local *locals = cp->locals;
    c_keep_elements(cp, loop);
    const char *index = te_fresh_name(p, "i");
    if (loop->mode == TE_UNROLLED)
        te_line(p, "_Pragma(\"GCC unroll %d\")",
                loop->factor > 0 && loop->factor < MAX_UNROLLING ? loop->factor : MAX_UNROLLING);
    te_open(p, "for (int64_t %s = %s; %s < %s; %s++)", index, start, index, stop, index);
    te_bind(p, loop->variable, index);
    c_add_local(cp, index, NULL);
    c_print_inside(cp, loop);
    te_close(p);
    cp->locals = locals;
    c_finish_totals(cp, outside);
    te_close(p);
}

/* A register tile is an unrolled loop, and the loops in it, whose bounds are min(rest, constant). Within
 * `loop`, this prints the whole tiles apart from the others, so that their bounds are constants. */
static void print_whole_tiles_apart(c_printer *cp, const te_stmt *loop, const te_stmt *inner) {
    te_printer *p = &cp->text;
    te_context *c = p->context;
    const te_facts *outside = p->facts;
    te_facts whole[MAX_TILE_RANK];
    const te_expr *is_whole = te_constant(c, RUSH_BOOL, (te_scalar){1});
    int count = 0;
    for (const te_stmt *s = inner; s && count < MAX_TILE_RANK; s = only_loop_in(s)) {
        const te_expr *stop = s->stop;
        bool is_masked = te_is_call(stop, FN_minimum) && stop->operands[1]->kind == TE_CONSTANT &&
                         !stop->reads && !stop->can_fault;
        for (const te_stmt *round = s->parent; is_masked && round != loop->parent; round = round->parent)
            is_masked = !te_uses(c, stop, round->variable);
        if (!is_masked) continue;
        whole[count] = (te_facts){.outer = count > 0 ? &whole[count - 1] : outside,
                                  .condition = TE(c, FN_ge, stop->operands[0], stop->operands[1])};
        is_whole = TE(c, FN_bitwise_and, is_whole, whole[count++].condition);
    }
    bool is_open = count > 0 && te_simplified(c, is_whole, outside)->kind != TE_CONSTANT;
    if (is_open) {
        te_open(p, "if (%s)", te_print_scalar(p, is_whole));
        p->facts = &whole[count - 1];
        print_serial_loop(cp, loop);
        p->facts = outside;
        te_close(p);
        te_open(p, "else");
    }
    print_serial_loop(cp, loop);
    if (is_open) te_close(p);
}

static void print_loop(c_printer *cp, const te_stmt *loop) {
    const te_stmt *inner = only_loop_in(loop);
    int parts = cp->lanes.loop ? 0 : c_parts_for(cp, loop);
    if (parts > 0)
        c_print_vector_loop(cp, loop, parts);
    else if (loop->mode == TE_PARALLEL && !cp->in_parallel && !cp->lanes.loop)
        c_print_parallel_loop(cp, loop);
    else if (loop->mode == TE_SERIAL && inner && inner->mode == TE_UNROLLED)
        print_whole_tiles_apart(cp, loop, inner);
    else if (!c_print_transposing_tile(cp, loop))
        print_serial_loop(cp, loop);
}

static void print_if(c_printer *cp, const te_stmt *s) {
    if (c_varies(cp, s->condition)) {
        c_print_masked_if(cp, s);
        return;
    }
    te_open(&cp->text, "if (%s)", te_print_scalar(&cp->text, s->condition));
    c_print_inside(cp, s);
    te_close(&cp->text);
}

void c_print_body(c_printer *cp, te_body body) {
    c_local *locals = cp->locals;
    for (size_t i = 0; i < body.count && cp->text.context->status == RUSH_OK; i++) {
        const te_stmt *s = body.items[i];
        switch (s->kind) {
        case TE_LOOP: print_loop(cp, s); break;
        case TE_IF: print_if(cp, s); break;
        case TE_STORE: c_print_store(cp, s); break;
        case TE_DECLARE: c_declare(cp, s->buffer, cp->lanes.loop ? cp->lanes.parts * cp->width : 1); break;
        }
    }
    cp->locals = locals;
}

void c_print_inside(c_printer *cp, const te_stmt *s) {
    const te_facts *outside = cp->text.facts;
    te_facts inside = c_facts_inside(outside, s);
    cp->text.facts = &inside;
    c_print_body(cp, s->body);
    cp->text.facts = outside;
}
