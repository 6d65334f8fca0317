/* Building reducers, buffers and statements. */
#include "te/ir/ir.h"

#include <math.h>

static te_scalar lowest_or_highest(rush_dtype dtype, bool highest) {
    if (dtype_is_float(dtype)) return (te_scalar){.real = highest ? INFINITY : -INFINITY};
    if (dtype == RUSH_BOOL || dtype == RUSH_UINT8) return (te_scalar){highest ? UINT8_MAX : 0};
    int64_t greatest = INT64_MAX >> (64 - 8 * dtype_size(dtype));
    return (te_scalar){highest ? greatest : -greatest - 1};
}

const te_reducer *te_reducer_of(te_context *c, pointwise_function function, rush_dtype dtype) {
    const char *name = function == FN_add       ? "sum"
                       : function == FN_mul     ? "product"
                       : function == FN_maximum ? "max"
                       : function == FN_minimum ? "min"
                                                : NULL;
    if (!name) te_fail(c, RUSH_INVALID_ARGUMENT, "%s is not a reduction", pointwise_name(function));
    te_reducer *reducer = TE_NEW(c, te_reducer, 1);
    if (!reducer) return NULL;
    reducer->name = name;
    reducer->identity = function == FN_add || function == FN_mul
                            ? te_cast(c, te_int(c, function == FN_mul), dtype)
                            : te_constant(c, dtype, lowest_or_highest(dtype, function == FN_minimum));
    reducer->total = te_variable(c, "total", dtype);
    reducer->next = te_variable(c, "next", dtype);
    reducer->combined = TE(c, function, reducer->total, reducer->next);
    reducer->reorderable = true;
    return reducer;
}

const te_expr *te_combine(te_context *c, const te_reducer *reducer, const te_expr *total,
                          const te_expr *next) {
    if (!reducer) return next;
    return te_substitute(c, reducer->combined, (const te_expr *[]){reducer->total, reducer->next},
                         (const te_expr *[]){total, next}, 2);
}

void te_mark_index(const te_expr *variable) {
    if (variable->kind == TE_VARIABLE && !variable->is_index) ((te_expr *)variable)->is_index = true;
}

static void expect_dtype(te_context *c, const te_expr *e, rush_dtype dtype, const char *role) {
    if (e->dtype != dtype)
        te_fail(c, RUSH_INVALID_ARGUMENT, "%s is %s, not %s", role, rush_dtype_name(e->dtype),
                rush_dtype_name(dtype));
}

te_buffer *te_new_buffer(te_context *c, const char *name, rush_dtype dtype, int rank,
                         const te_expr *const *sizes, const te_expr *const *strides,
                         const te_definition *definition) {
    if (rank < 0 || rank > TE_MAX_RANK)
        te_fail(c, RUSH_UNSUPPORTED, "%s would have %d dimensions, and the limit is %d", name, rank,
                TE_MAX_RANK);
    te_buffer *b = TE_NEW(c, te_buffer, 1);
    if (!b) return NULL;
    *b = (te_buffer){c->next_id++, c, te_copy_name(c, name), dtype, rank, .origin = b};
    for (int d = rank - 1; d >= 0; d--) {
        expect_dtype(c, sizes[d], RUSH_INT64, "a size");
        b->sizes[d] = sizes[d];
        b->strides[d] = strides         ? strides[d]
                        : d == rank - 1 ? te_int(c, 1)
                                        : TE(c, FN_mul, sizes[d + 1], b->strides[d + 1]);
    }
    te_definition *copy = definition ? TE_NEW(c, te_definition, 1) : NULL;
    if (copy) {
        *copy = *definition;
        b->definition = copy;
        expect_dtype(c, copy->body, dtype, "a tensor's body");
        for (int d = 0; d < copy->axis_count; d++)
            te_mark_index(copy->axes[d]);
    }
    return c->status == RUSH_OK ? b : NULL;
}

const te_expr *te_offset(te_context *c, const te_buffer *source, const te_expr *const *indices) {
    const te_expr *offset = te_int(c, 0);
    for (int d = 0; source && d < source->rank; d++)
        offset = TE(c, FN_add, offset, TE(c, FN_mul, indices[d], source->strides[d]));
    return offset;
}

static te_stmt *new_stmt(te_context *c, te_stmt contents) {
    te_stmt *s = TE_NEW(c, te_stmt, 1);
    if (s) *s = contents;
    return s;
}

te_stmt *te_loop(te_context *c, const te_expr *variable, const te_expr *start, const te_expr *stop) {
    expect_dtype(c, start, RUSH_INT64, "a loop's start");
    expect_dtype(c, stop, RUSH_INT64, "a loop's stop");
    te_mark_index(variable);
    return new_stmt(c, (te_stmt){TE_LOOP, .variable = variable, .start = start, .stop = stop});
}

te_stmt *te_if(te_context *c, const te_expr *condition) {
    expect_dtype(c, condition, RUSH_BOOL, "a condition");
    return new_stmt(c, (te_stmt){TE_IF, .condition = condition});
}

te_stmt *te_store(te_context *c, const te_buffer *target, const te_expr *const *indices, const te_expr *value,
                  const te_reducer *reducer) {
    if (c->status != RUSH_OK) return NULL;
    expect_dtype(c, value, target->dtype, "a stored value");
    te_stmt store = {TE_STORE, .buffer = target, .value = value, .reducer = reducer};
    for (int d = 0; d < target->rank; d++) {
        expect_dtype(c, indices[d], RUSH_INT64, "an index");
        store.indices[d] = indices[d];
    }
    return new_stmt(c, store);
}

te_stmt *te_declare(te_context *c, const te_buffer *temporary) {
    return new_stmt(c, (te_stmt){TE_DECLARE, .buffer = temporary});
}

void te_splice(te_context *c, te_body *body, te_stmt *parent, size_t position, size_t removed,
               te_body added) {
    if (c->status != RUSH_OK) return;
    te_body spliced = {TE_NEW(c, te_stmt *, body->count - removed + added.count), 0};
    if (!spliced.items) return;
    for (size_t i = 0; i < position; i++)
        spliced.items[spliced.count++] = body->items[i];
    for (size_t i = 0; i < added.count; i++) {
        added.items[i]->parent = parent;
        spliced.items[spliced.count++] = added.items[i];
    }
    for (size_t i = position + removed; i < body->count; i++)
        spliced.items[spliced.count++] = body->items[i];
    *body = spliced;
}

void te_append(te_context *c, te_stmt *parent, te_stmt *child) {
    if (parent && child) te_splice(c, &parent->body, parent, parent->body.count, 0, (te_body){&child, 1});
}
