/* Parallel loops. Each becomes a function of a range of items, which the library shares out. */
#include "te/cpu/c_printer.h"

enum {
    MAX_COLLAPSED = 16,
    /* Rough figures, which only size tasks and choose how many vectors to interleave. */
    LONG_INSTRUCTIONS = 20,         /* in a series, a division or a gather */
    INSTRUCTIONS_IN_AN_ELEMENT = 8, /* the vector instructions that take as long as streaming an element */
    SCALAR_SLOWDOWN = 4,
    GUESSED_ITERATIONS = 64,
};

typedef struct instruction_count {
    c_printer *cp;
    int64_t count;
} instruction_count;

static bool is_gather(c_printer *cp, const te_expr *load) {
    if (!cp->lanes.loop) return false;
    return !c_step_of(cp, te_element_offset(&cp->text, load->buffer, load->operands));
}

static bool is_long(c_printer *cp, const te_expr *e) {
    if (e->kind == TE_LOAD) return is_gather(cp, e);
    if (e->kind != TE_APPLY || !te_formula_calls(e->function)) return false;
    return !pointwise_is_defined(e->function, RUSH_INT64) || e->function == FN_pow ||
           (pointwise_divides(e->function) && e->reads);
}

/* Index arithmetic is left out, since most of it is done once for a whole vector or a whole loop. */
static void count_instructions(const te_expr *e, void *state) {
    instruction_count *so_far = state;
    if (e->operand_count == 0 || (e->dtype == RUSH_INT64 && !e->reads)) return;
    int vectors = dtype_size(e->dtype) == sizeof(int64_t) ? 2 : 1;
    so_far->count += is_long(so_far->cp, e) ? LONG_INSTRUCTIONS * vectors : vectors;
}

int64_t c_instructions_in(c_printer *cp, const te_stmt *s) {
    instruction_count so_far = {cp, 0};
    te_visit_stmt(cp->text.context, s, count_instructions, &so_far);
    return so_far.count;
}

static const te_expr *real(te_context *c, double value) {
    return te_constant(c, RUSH_FLOAT64, (te_scalar){.real = value});
}

/* A float64 that can be computed where `outside` holds. */
static const te_expr *cost_of(c_printer *cp, te_body body, const te_facts *facts, const te_facts *outside,
                              bool has_lanes) {
    te_context *c = cp->text.context;
    const te_expr *sum = real(c, 0);
    for (size_t i = 0; i < body.count && sum->depth < TE_MAX_DEPTH / 2; i++) {
        const te_stmt *s = body.items[i];
        if (s->kind == TE_DECLARE) continue;
        const te_expr *cost = NULL;
        if (s->kind == TE_STORE) {
            double elements = 0.5 + (double)c_instructions_in(cp, s) / INSTRUCTIONS_IN_AN_ELEMENT;
            cost = real(c, has_lanes ? elements : elements * SCALAR_SLOWDOWN);
        } else {
            te_facts inside = c_facts_inside(facts, s);
            cost = cost_of(cp, s->body, &inside, outside,
                           has_lanes || (s->kind == TE_LOOP && s->mode == TE_VECTORIZED));
        }
        if (s->kind == TE_LOOP) {
            const te_expr *least = NULL;
            const te_expr *most = NULL;
            if (!te_bounds(c, TE(c, FN_sub, s->stop, s->start), facts, outside, &least, &most) || most->reads)
                most = te_int(c, GUESSED_ITERATIONS);
            cost = TE(c, FN_mul, cost, te_cast(c, TE(c, FN_maximum, most, te_int(c, 0)), RUSH_FLOAT64));
        }
        sum = TE(c, FN_add, sum, cost);
    }
    return sum;
}

/* Parallel loops that hold nothing but one another, and make a box. */
typedef struct collapsed {
    int count;
    const te_stmt *loops[MAX_COLLAPSED];
    te_facts facts[MAX_COLLAPSED];
    const char *starts[MAX_COLLAPSED], *extents[MAX_COLLAPSED];
} collapsed;

static bool joins(te_context *c, const collapsed *box, const te_stmt *s) {
    if (s->kind != TE_LOOP || s->mode != TE_PARALLEL || box->count == MAX_COLLAPSED) return false;
    const te_expr *bounds = TE(c, FN_maximum, s->start, s->stop);
    for (int i = 0; i < box->count; i++) {
        if (bounds->reads || bounds->can_fault || te_uses(c, bounds, box->loops[i]->variable)) return false;
    }
    return true;
}

static void collapse(c_printer *cp, const te_stmt *loop, collapsed *box) {
    te_printer *p = &cp->text;
    te_context *c = p->context;
    const te_stmt *s = loop;
    do {
        int i = box->count++;
        box->loops[i] = s;
        box->facts[i] = c_facts_inside(i == 0 ? p->facts : &box->facts[i - 1], s);
        box->starts[i] = te_fresh_name(p, "start");
        box->extents[i] = te_fresh_name(p, "extent");
        const char *start = te_print_scalar(p, s->start);
        const char *stop = te_print_scalar(p, s->stop);
        te_line(p, "const int64_t %s = %s, %s = i_maximum(%s - %s, 0);", box->starts[i], start,
                box->extents[i], stop, start);
        c_add_local(cp, box->starts[i], NULL);
        c_add_local(cp, box->extents[i], NULL);
        s = s->body.count == 1 ? s->body.items[0] : NULL;
    } while (s && joins(c, box, s));
}

/* Divides once, and then counts as an odometer does. */
static void print_range(c_printer *cp, const collapsed *box) {
    te_printer *p = &cp->text;
    const char *names[MAX_COLLAPSED];
    te_line(p, "uint64_t rest = begin;");
    for (int i = box->count - 1; i >= 0; i--) {
        names[i] = te_fresh_name(p, "i");
        te_line(p, "int64_t %s = %s + rest%s%s;", names[i], box->starts[i], i > 0 ? " % " : "",
                i > 0 ? box->extents[i] : "");
        if (i > 0) te_line(p, "rest /= %s;", box->extents[i]);
    }
    te_open(p, "for (int64_t item = begin; item < end; item++)");
    for (int i = 0; i < box->count; i++)
        te_bind(p, box->loops[i]->variable, names[i]);
    const te_facts *outside = p->facts;
    p->facts = &box->facts[box->count - 1];
    c_print_body(cp, box->loops[box->count - 1]->body);
    p->facts = outside;
    for (int i = box->count - 1; i > 0; i--) {
        te_line(p, "if (++%s < %s + %s) continue;", names[i], box->starts[i], box->extents[i]);
        te_line(p, "%s = %s;", names[i], box->starts[i]);
    }
    te_line(p, "%s++;", names[0]);
    te_close(p);
}

static void print_outlined(c_printer *cp, const collapsed *box, const char *name) {
    te_printer *p = &cp->text;
    te_text *caller = p->out;
    p->out = cp->outlined;
    p->margin = p->depth;
    cp->in_parallel = true;
    te_forget_values(p);
    te_open(p, "static int %s(const void *context, int64_t begin, int64_t end, char *workspace)", name);
    te_line(p, "const word *const frame = context;");
    te_line(p, "const te_call *const call = frame[0].pointer;");
    te_line(p, "const int64_t *const layout = frame[1].pointer;");
    c_print_arguments(cp);
    int place = 2;
    for (const c_local *local = cp->locals; local; local = local->outer, place++) {
        if (local->temporary)
            te_line(p, "%s *const %s = frame[%d].pointer;", te_stored_type(local->temporary->dtype),
                    local->name, place);
        else
            te_line(p, "const int64_t %s = frame[%d].integer;", local->name, place);
    }
    print_range(cp, box);
    c_print_return(cp);
    te_line(p, "%s", "");
    cp->in_parallel = false;
    p->margin = 0;
    p->out = caller;
}

void c_print_parallel_loop(c_printer *cp, const te_stmt *loop) {
    te_printer *p = &cp->text;
    c_local *locals = cp->locals;
    collapsed box = {0};
    collapse(cp, loop, &box);
    const char *name = te_fresh_name(p, te_format(p, "%s_range", cp->name));
    const char *cost = te_scalar_name(
        p, cost_of(cp, box.loops[box.count - 1]->body, &box.facts[box.count - 1], p->facts, false));
    const char *items = box.extents[0];
    for (int i = 1; i < box.count; i++)
        items = te_format(p, "%s * %s", items, box.extents[i]);
    const char *frame = "{.pointer = (void *)call}, {.pointer = layout}";
    for (const c_local *local = cp->locals; local; local = local->outer)
        frame = te_format(p, "%s, {%s%s}", frame, local->temporary ? ".pointer = " : "", local->name);
    te_line(p, "fault |= call->parallel(call, %s, %s, %s, (const word[]){%s});", items, cost, name, frame);
    print_outlined(cp, &box, name);
    cp->locals = locals;
}
