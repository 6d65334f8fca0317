#include "te/ir/nest.h"

#include "base/address_map.h"
#include "te/index/index.h"

#include <stdlib.h>

/* Tensors in the order that a walk from the outputs meets them. */
typedef struct tensor_list {
    te_context *context;
    address_map listed;
    const te_buffer **items;
    size_t count;
} tensor_list;

static void list_tensor(tensor_list *list, const te_buffer *b) {
    if (!b->definition || address_map_find(&list->listed, b)) return;
    const te_buffer **items =
        arena_extend(&list->context->memory, list->items, list->count, sizeof(const te_buffer *));
    if (!items || !address_map_put(&list->listed, b, (mapped_value){b})) {
        te_fail_for_memory(list->context);
        return;
    }
    list->items = items;
    list->items[list->count++] = b;
}

static void list_source(const te_expr *e, void *state) {
    if (e->kind == TE_LOAD) list_tensor(state, e->buffer);
}

/* A tensor is made after those that it reads. */
static int by_age(const void *a, const void *b) {
    uint32_t first = (*(const te_buffer *const *)a)->id;
    uint32_t second = (*(const te_buffer *const *)b)->id;
    return (first > second) - (first < second);
}

/* Wraps the statements in the loops for the axes from `first` up to `last`. */
static te_body in_loops(te_context *c, const te_definition *d, const te_expr *const *variables, int first,
                        int last, te_body body) {
    for (int axis = last - 1; axis >= first; axis--) {
        const te_expr *extent = te_substitute(c, d->extents[axis], d->axes, variables, (size_t)axis);
        te_stmt *loop = te_loop(c, variables[axis], te_int(c, 0), extent);
        if (loop) te_splice(c, &loop->body, loop, 0, 0, body);
        body.items[0] = loop;
        body.count = 1;
    }
    return body;
}

static void append_loops(te_nest *nest, const te_buffer *b, bool is_output) {
    te_context *c = nest->context;
    const te_definition *d = b->definition;
    const te_expr *variables[TE_MAX_RANK];
    for (int axis = 0; axis < d->axis_count; axis++)
        variables[axis] = te_variable(c, d->axes[axis]->name, RUSH_INT64);
    const te_expr *value = te_substitute(c, d->body, d->axes, variables, (size_t)d->axis_count);
    te_stmt *items[3] = {is_output ? NULL : te_declare(c, b), te_store(c, b, variables, value, d->reducer)};
    te_body body = {&items[1], 1};
    if (d->reducer) {
        items[2] = in_loops(c, d, variables, b->rank, d->axis_count, body).items[0];
        items[1] = te_store(c, b, variables, d->reducer->identity, NULL);
        body.count = 2;
    }
    body = in_loops(c, d, variables, 0, b->rank, body);
    if (!is_output) body = (te_body){items, body.count + 1};
    te_splice(c, &nest->body, NULL, nest->body.count, 0, body);
}

static bool is_among(const te_buffer *b, const te_buffer *const *buffers, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (buffers[i] == b) return true;
    }
    return false;
}

rush_status te_nest_create(te_context *c, const te_buffer *const *outputs, size_t count, te_nest **created) {
    te_nest *nest = TE_NEW(c, te_nest, 1);
    const te_buffer **copies = TE_NEW(c, const te_buffer *, count);
    if (!nest || !copies) return te_take_status(c);
    if (count == 0) return FAIL(RUSH_INVALID_ARGUMENT, "a nest needs an output");
    for (size_t i = 0; i < count; i++) {
        copies[i] = outputs[i];
        if (!outputs[i]->definition)
            return FAIL(RUSH_INVALID_ARGUMENT, "%s is not computed, so it cannot be an output",
                        outputs[i]->name);
        if (is_among(outputs[i], outputs, i))
            return FAIL(RUSH_INVALID_ARGUMENT, "%s is an output twice", outputs[i]->name);
    }
    *nest = (te_nest){c, .outputs = copies, .output_count = count};
    tensor_list list = {c};
    for (size_t i = 0; i < count; i++)
        list_tensor(&list, outputs[i]);
    for (size_t i = 0; i < list.count && i <= TE_MAX_TENSORS; i++)
        te_visit(c, list.items[i]->definition->body, list_source, &list);
    address_map_free(&list.listed);
    if (list.count > TE_MAX_TENSORS)
        te_fail(c, RUSH_UNSUPPORTED, "a nest computes at most %d tensors", TE_MAX_TENSORS);
    if (!list.items) return te_take_status(c);
    qsort(list.items, list.count, sizeof(const te_buffer *), by_age);
    nest->tensors = list.items;
    nest->tensor_count = list.count;
    for (size_t i = 0; i < list.count && c->status == RUSH_OK; i++)
        append_loops(nest, list.items[i], is_among(list.items[i], outputs, count));
    TRY(te_take_status(c));
    *created = nest;
    return RUSH_OK;
}

te_body *te_locate(te_nest *nest, const te_stmt *s, size_t *position) {
    if (!s || (s->parent && !te_locate(nest, s->parent, &(size_t){0}))) return NULL;
    te_body *body = s->parent ? &s->parent->body : &nest->body;
    for (size_t i = 0; i < body->count; i++) {
        if (body->items[i] != s) continue;
        if (position) *position = i;
        return body;
    }
    return NULL;
}

static te_stmt *first_store(te_body body, const te_buffer *origin, bool must_combine) {
    for (size_t i = 0; i < body.count; i++) {
        te_stmt *s = body.items[i];
        if (s->kind == TE_STORE && s->buffer->origin == origin && (s->reducer || !must_combine)) return s;
        te_stmt *inner = first_store(s->body, origin, must_combine);
        if (inner) return inner;
    }
    return NULL;
}

rush_status te_loops_for(te_nest *nest, const te_buffer *origin, te_body *loops) {
    te_stmt *store = first_store(nest->body, origin->origin, true);
    if (!store) store = first_store(nest->body, origin->origin, false);
    if (!store) return FAIL(RUSH_INVALID_ARGUMENT, "the nest does not compute %s", origin->name);
    size_t count = 0;
    for (const te_stmt *s = store; s; s = s->parent)
        count += s->kind == TE_LOOP;
    te_body found = {TE_NEW(nest->context, te_stmt *, count), count};
    if (!found.items) return te_take_status(nest->context);
    for (te_stmt *s = store; s; s = s->parent) {
        if (s->kind == TE_LOOP) found.items[--count] = s;
    }
    *loops = found;
    return RUSH_OK;
}

/* Only counts them while there are no items. */
static void list_outermost_loops(te_body body, te_body *found) {
    for (size_t i = 0; i < body.count; i++) {
        te_stmt *s = body.items[i];
        if (s->kind == TE_IF) list_outermost_loops(s->body, found);
        if (s->kind == TE_LOOP && found->items) found->items[found->count] = s;
        found->count += s->kind == TE_LOOP;
    }
}

rush_status te_loops_in(te_nest *nest, const te_stmt *loop, te_body *loops) {
    te_body inside = loop ? loop->body : nest->body, found = {0};
    list_outermost_loops(inside, &found);
    found = (te_body){TE_NEW(nest->context, te_stmt *, found.count), 0};
    if (!found.items) return te_take_status(nest->context);
    list_outermost_loops(inside, &found);
    *loops = found;
    return RUSH_OK;
}

static const te_expr *replace_variable(te_context *c, const te_expr *e, void *state) {
    (void)c;
    const te_stmt *loop = state;
    return e == loop->variable ? loop->start : e;
}

static bool does_nothing(te_body body) {
    for (size_t i = 0; i < body.count; i++) {
        if (body.items[i]->kind != TE_DECLARE) return false;
    }
    return true;
}

static void simplify_body(te_context *c, te_body *body, te_stmt *parent, const te_facts *facts);

/* Gives the statements that take its place. */
static te_body simplify_stmt(te_context *c, te_stmt **place, const te_facts *facts) {
    te_stmt *s = *place;
    const te_expr **parts[TE_MAX_RANK + 1];
    for (int i = 0, count = te_stmt_expressions(s, parts); i < count; i++)
        *parts[i] = te_simplified(c, *parts[i], facts);
    if (s->kind != TE_LOOP && s->kind != TE_IF) return (te_body){place, 1};

    bool is_loop = s->kind == TE_LOOP;
    if (is_loop ? te_proves_at_most(c, facts, s->stop, s->start) : te_is_int(s->condition, 0))
        return (te_body){0};
    bool runs_once = is_loop ? te_is_int(te_simplified(c, TE(c, FN_sub, s->stop, s->start), facts), 1)
                             : te_is_int(s->condition, 1);
    /* A GPU's loop says where its body runs, and where the temporaries that it declares live. */
    bool is_bound = is_loop && (s->mode == TE_GPU_BLOCK || s->mode == TE_GPU_THREAD);
    if (runs_once && !is_bound) {
        for (size_t i = 0; is_loop && i < s->body.count; i++)
            te_rewrite_stmt(c, s->body.items[i], replace_variable, s);
        simplify_body(c, &s->body, s, facts);
        return s->body;
    }
    te_facts inside = is_loop ? (te_facts){facts, s->variable, s->start, s->stop}
                              : (te_facts){facts, .condition = s->condition};
    simplify_body(c, &s->body, s, &inside);
    return (te_body){place, !does_nothing(s->body)};
}

static void simplify_body(te_context *c, te_body *body, te_stmt *parent, const te_facts *facts) {
    for (size_t i = body->count; i-- > 0 && c->status == RUSH_OK;) {
        te_body replacement = simplify_stmt(c, &body->items[i], facts);
        if (replacement.items != &body->items[i] || replacement.count != 1)
            te_splice(c, body, parent, i, 1, replacement);
    }
}

rush_status te_simplify(te_nest *nest) {
    simplify_body(nest->context, &nest->body, NULL, NULL);
    return te_take_status(nest->context);
}

/* Checks that a function has all that it uses. */
typedef struct audit {
    te_context *context;
    address_map available;
    const te_expr *reducer_operands[2];
} audit;

static void provide(audit *a, const void *thing, const char *name, bool must_be_new) {
    if (must_be_new && address_map_find(&a->available, thing))
        te_fail(a->context, RUSH_INVALID_ARGUMENT, "%s is listed twice among the arguments", name);
    if (!address_map_put(&a->available, thing, (mapped_value){thing})) te_fail_for_memory(a->context);
}

static void audit_node(const te_expr *e, void *state);

static void audit_buffer(audit *a, const te_buffer *b) {
    for (int d = 0; d < b->rank; d++) {
        te_visit(a->context, b->sizes[d], audit_node, a);
        te_visit(a->context, b->strides[d], audit_node, a);
    }
}

static void audit_node(const te_expr *e, void *state) {
    audit *a = state;
    bool is_missing = e->kind == TE_LOAD ? !address_map_find(&a->available, e->buffer)
                                         : e->kind == TE_VARIABLE && !address_map_find(&a->available, e) &&
                                               e != a->reducer_operands[0] && e != a->reducer_operands[1];
    if (is_missing)
        te_fail(a->context, RUSH_INVALID_ARGUMENT, "the nest uses %s, which is not among the arguments",
                e->kind == TE_LOAD ? e->buffer->name : e->name);
}

static void audit_body(audit *a, te_body body) {
    for (size_t i = 0; i < body.count; i++) {
        te_stmt *s = body.items[i];
        const te_expr **parts[TE_MAX_RANK + 1];
        for (int k = 0, count = te_stmt_expressions(s, parts); k < count; k++)
            te_visit(a->context, *parts[k], audit_node, a);
        if (s->kind == TE_LOOP) provide(a, s->variable, s->variable->name, false);
        if (s->kind == TE_DECLARE) {
            provide(a, s->buffer, s->buffer->name, false);
            audit_buffer(a, s->buffer);
        }
        if (s->kind == TE_STORE && s->reducer) {
            a->reducer_operands[0] = s->reducer->total;
            a->reducer_operands[1] = s->reducer->next;
            te_visit(a->context, s->reducer->combined, audit_node, a);
            a->reducer_operands[0] = a->reducer_operands[1] = NULL;
        }
        audit_body(a, s->body);
    }
}

static void audit_function(const te_function *f) {
    audit a = {f->context};
    for (size_t i = 0; i < f->scalar_count; i++)
        provide(&a, f->scalars[i], f->scalars[i]->name, true);
    for (size_t i = 0; i < f->buffer_count; i++) {
        provide(&a, f->buffers[i], f->buffers[i]->name, true);
        audit_buffer(&a, f->buffers[i]);
    }
    audit_body(&a, f->body);
    address_map_free(&a.available);
}

rush_status te_function_create(const te_nest *nest, const te_buffer *const *inputs, size_t input_count,
                               const te_expr *const *scalars, size_t scalar_count, te_function *created) {
    te_context *c = nest->context;
    size_t buffer_count = input_count + nest->output_count;
    const te_buffer **buffers = TE_NEW(c, const te_buffer *, buffer_count);
    const te_expr **variables = TE_NEW(c, const te_expr *, scalar_count);
    te_body body = {TE_NEW(c, te_stmt *, nest->body.count), nest->body.count};
    if (!buffers || !variables || !body.items) return te_take_status(c);
    for (size_t i = 0; i < buffer_count; i++)
        buffers[i] = i < input_count ? inputs[i] : nest->outputs[i - input_count];
    for (size_t i = 0; i < scalar_count; i++)
        variables[i] = scalars[i];
    for (size_t i = 0; i < body.count; i++)
        body.items[i] = te_clone(c, nest->body.items[i]);
    simplify_body(c, &body, NULL, NULL);
    te_function function = {c, body, buffers, variables, input_count, buffer_count, scalar_count};
    if (c->status == RUSH_OK) audit_function(&function);
    TRY(te_take_status(c));
    *created = function;
    return RUSH_OK;
}
