/* Placeholders, computed tensors and reducers, and the checks on their definitions. */
#include "base/address_map.h"
#include "base/arithmetic.h"
#include "te/api/api.h"
#include "te/index/index.h"

#include <string.h>

/* What the expressions of one definition may use. */
typedef struct scope {
    te_context *context;
    const char *name;
    const te_definition *definition;
    const te_facts *facts;
    address_map seen;
} scope;

static void check_size_part(const te_expr *e, void *state) {
    const scope *s = state;
    if (e->kind == TE_LOAD || (e->kind == TE_VARIABLE && !e->is_size))
        te_fail(s->context, RUSH_INVALID_ARGUMENT, "a size of %s uses %s, which is not a size variable",
                s->name, e->kind == TE_LOAD ? e->buffer->name : e->name);
}

static bool take_sizes(te_context *c, const char *name, const te_expr *const *given, size_t count,
                       size_t rank, const te_expr **sizes) {
    if (rank > RUSH_MAX_RANK || count > TE_MAX_RANK) {
        te_fail(c, RUSH_UNSUPPORTED, "%s has too many axes: a tensor has up to %d, and a reduction %d in all",
                name, RUSH_MAX_RANK, TE_MAX_RANK);
        return false;
    }
    for (size_t d = 0; d < count; d++) {
        sizes[d] = te_as_index(c, given[d], "a size", name);
        te_visit(c, sizes[d], check_size_part, &(scope){c, name});
        if (te_proves_at_most(c, NULL, sizes[d], te_int(c, -1)))
            te_fail(c, RUSH_INVALID_ARGUMENT, "a size of %s is negative: %s", name,
                    te_expr_text(c, sizes[d]));
        sizes[d] = te_simplified(c, sizes[d], NULL);
    }
    return c->status == RUSH_OK;
}

const rush_te_buffer *rush_te_placeholder(rush_te_context *c, const char *name, rush_dtype dtype,
                                          const rush_te_expr *const *sizes, size_t rank) {
    const te_expr *taken[TE_MAX_RANK];
    if (!te_accepts_dtype(c, dtype) || !take_sizes(c, name, sizes, rank, rank, taken)) return NULL;
    te_buffer *b = te_new_buffer(c, name, dtype, (int)rank, taken, NULL, NULL);
    if (b) b->is_placeholder = true;
    return b;
}

static int position_of(const te_definition *d, const te_expr *axis) {
    int position = 0;
    while (position < d->axis_count && d->axes[position] != axis)
        position++;
    return position;
}

static void check_axis_use(const te_expr *e, void *state) {
    const scope *s = state;
    if (e->is_index && position_of(s->definition, e) == s->definition->axis_count)
        te_fail(s->context, RUSH_INVALID_ARGUMENT, "%s uses %s, which is not one of its axes", s->name,
                e->name);
}

/* Refuses a load that is out of range at every element. One in a select's value may never happen. */
static void refuse_certain_faults(scope *s, const te_expr *e) {
    te_context *c = s->context;
    if (!e->can_fault || c->status != RUSH_OK || address_map_find(&s->seen, e)) return;
    if (!address_map_put(&s->seen, e, (mapped_value){e})) te_fail_for_memory(c);
    for (int i = 0; i < (e->kind == TE_SELECT ? 1 : e->operand_count); i++) {
        const te_expr *operand = e->operands[i];
        refuse_certain_faults(s, operand);
        if (e->checked && (te_proves_at_most(c, s->facts, operand, te_int(c, -1)) ||
                           te_proves_at_most(c, s->facts, e->buffer->sizes[i], operand)))
            te_fail(c, RUSH_INVALID_ARGUMENT,
                    "%s: the index %s is out of range for dimension %d of %s, of size %s", s->name,
                    te_expr_text(c, operand), i, e->buffer->name, te_expr_text(c, e->buffer->sizes[i]));
    }
}

/* Fills in the axes and their extents. */
static bool take_axes(te_context *c, const char *name, const te_expr *const *axes,
                      const te_expr *const *extents, size_t count, size_t rank, te_definition *d) {
    if (!take_sizes(c, name, extents, count, rank, d->extents)) return false;
    for (size_t i = 0; i < count && te_accepts_expr(c, axes[i]); i++) {
        if (!axes[i]->is_index)
            te_fail(c, RUSH_INVALID_ARGUMENT, "axis %zu of %s was not made as an axis", i, name);
        else if (position_of(d, axes[i]) < d->axis_count)
            te_fail(c, RUSH_INVALID_ARGUMENT, "%s has the axis %s twice", name, axes[i]->name);
        d->axes[d->axis_count++] = axes[i];
    }
    return c->status == RUSH_OK;
}

static const te_buffer *defined(te_context *c, const char *name, size_t rank, te_definition *d) {
    scope s = {c, name, d};
    te_facts loops[TE_MAX_RANK];
    bool is_empty = false;
    for (int i = 0; i < d->axis_count; i++) {
        loops[i] = (te_facts){s.facts, d->axes[i], te_int(c, 0), d->extents[i]};
        s.facts = &loops[i];
        is_empty |= te_is_int(d->extents[i], 0);
    }
    te_visit(c, d->body, check_axis_use, &s);
    d->must_fit = te_assumed_to_fit(c, d->body, s.facts);
    d->body = te_simplified(c, d->body, s.facts);
    if (!is_empty) refuse_certain_faults(&s, d->body);
    address_map_free(&s.seen);
    return te_new_buffer(c, name, d->body->dtype, (int)rank, d->extents, NULL, d);
}

const rush_te_buffer *rush_te_compute(rush_te_context *c, const char *name, const rush_te_expr *const *axes,
                                      const rush_te_expr *const *sizes, size_t rank,
                                      const rush_te_expr *body) {
    te_definition d = {0};
    if (!te_accepts_expr(c, body) || !take_axes(c, name, axes, sizes, rank, rank, &d)) return NULL;
    d.body = te_converted(c, body, rush_te_expr_dtype(body));
    return defined(c, name, rank, &d);
}

/* A built-in reducer's handle is one of these. It has no dtype until it meets a body. */
static const te_reducer builtin_reducers[] = {{"sum"}, {"product"}, {"max"}, {"min"}};
static const pointwise_function builtin_functions[] = {FN_add, FN_mul, FN_maximum, FN_minimum};

const rush_te_reducer *rush_te_builtin_reducer(rush_te_context *c, const char *name) {
    for (size_t i = 0; i < COUNT_OF(builtin_reducers) && c->status == RUSH_OK; i++) {
        if (strcmp(builtin_reducers[i].name, name) == 0) return &builtin_reducers[i];
    }
    te_fail(c, RUSH_NOT_FOUND, "there is no reducer \"%s\": there are sum, product, max and min", name);
    return NULL;
}

/* Converts as an assignment to a tensor does in PyTorch: never to a lower category. */
static const te_expr *assigned(te_context *c, const te_expr *e, rush_dtype dtype, const char *role) {
    if (!dtype_can_cast(e->dtype, dtype))
        te_fail(c, RUSH_INVALID_ARGUMENT, "%s is %s, but the reducer's operands are %s", role,
                rush_dtype_name(rush_te_expr_dtype(e)), rush_dtype_name(dtype));
    return te_converted(c, e, dtype);
}

static void check_reducer_part(const te_expr *e, void *state) {
    if (e->kind == TE_LOAD || e->is_index)
        te_fail(state, RUSH_INVALID_ARGUMENT, "a reducer may use only its operands and scalars, not %s",
                e->kind == TE_LOAD ? e->buffer->name : e->name);
}

/* Each lane or thread of a reordered reduction starts from the identity. */
static void require_neutral(te_context *c, const te_reducer *reducer) {
    const te_expr *identity = reducer->identity;
    const te_expr *twice = te_combine(c, reducer, identity, identity);
    const te_expr *differs = TE(c, FN_ne, twice, identity);
    bool is_nan = te_is_int(TE(c, FN_ne, identity, identity), 1);
    if (te_is_int(differs, 1) && !is_nan)
        te_fail(c, RUSH_INVALID_ARGUMENT,
                "a reorderable reducer needs a neutral identity, but %s combined with itself gives %s",
                te_expr_text(c, identity), te_expr_text(c, twice));
}

static bool is_plain_variable(const te_expr *e) {
    return e->kind == TE_VARIABLE && !e->is_size && !e->is_index;
}

const rush_te_reducer *rush_te_custom_reducer(rush_te_context *c, const rush_te_expr *identity,
                                              const rush_te_expr *total, const rush_te_expr *next,
                                              const rush_te_expr *combined, bool reorderable) {
    if (!te_accepts_expr(c, identity) || !te_accepts_expr(c, total) || !te_accepts_expr(c, next) ||
        !te_accepts_expr(c, combined))
        return NULL;
    if (!is_plain_variable(total) || !is_plain_variable(next) || total == next || total->dtype != next->dtype)
        return TE_REFUSE(c, "a reducer's operands must be two variables of one dtype");
    if (te_uses(c, identity, total) || te_uses(c, identity, next))
        return TE_REFUSE(c, "a reducer's identity may not use its operands");
    te_visit(c, identity, check_reducer_part, c);
    te_visit(c, combined, check_reducer_part, c);
    rush_dtype dtype = total->dtype;
    /* Operands of its own cannot also be a kernel's parameters. */
    const te_expr *own[] = {te_variable(c, total->name, dtype), te_variable(c, next->name, dtype)};
    identity = assigned(c, identity, dtype, "the identity");
    combined = assigned(c, combined, dtype, "the combined value");
    combined = te_substitute(c, combined, (const te_expr *[]){total, next}, own, 2);
    te_reducer *reducer = TE_NEW(c, te_reducer, 1);
    if (!reducer) return NULL;
    *reducer = (te_reducer){"custom", identity, own[0], own[1], combined, reorderable};
    if (reorderable) require_neutral(c, reducer);
    return c->status == RUSH_OK ? reducer : NULL;
}

const rush_te_buffer *rush_te_reduce(rush_te_context *c, const char *name, const rush_te_expr *const *axes,
                                     const rush_te_expr *const *extents, size_t axis_count, size_t rank,
                                     const rush_te_reducer *reducer, const rush_te_expr *body) {
    if (!reducer) return TE_REFUSE(c, "a reducer is NULL");
    if (rank > axis_count)
        return TE_REFUSE(c, "%s has %zu axes, and so not rank %zu", name, axis_count, rank);
    te_definition d = {.reducer = reducer};
    if (!te_accepts_expr(c, body) || !take_axes(c, name, axes, extents, axis_count, rank, &d)) return NULL;
    if (!reducer->combined) {
        pointwise_function function = builtin_functions[reducer - builtin_reducers];
        rush_dtype dtype = rush_te_expr_dtype(body);
        bool accumulates = function == FN_add || function == FN_mul;
        d.reducer = te_reducer_of(c, function, accumulates ? dtype_computed_as(dtype) : dtype);
    }
    if (!d.reducer || !te_accepts_expr(c, d.reducer->total)) return NULL;
    d.body = assigned(c, body, d.reducer->total->dtype, "the body");
    return defined(c, name, rank, &d);
}

const char *rush_te_buffer_name(const rush_te_buffer *b) {
    return b->name;
}

rush_dtype rush_te_buffer_dtype(const rush_te_buffer *b) {
    return b->dtype;
}

size_t rush_te_buffer_rank(const rush_te_buffer *b) {
    return (size_t)b->rank;
}

const rush_te_expr *const *rush_te_buffer_sizes(const rush_te_buffer *b) {
    return b->sizes;
}
