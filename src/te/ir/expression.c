/* Building expressions: checks, exact identities and interning. */
#include "te/ir/ir.h"
#include "te/ir/scalar.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST_TABLE_CAPACITY = 256 };

/* What a builder gives once its context has failed. It is 1 so that a pass may divide by it. */
static const te_expr poison = {.kind = TE_CONSTANT, .dtype = RUSH_INT64, .value = {1}, .depth = 1};

#define REFUSE(c, ...) (te_fail(c, RUSH_INVALID_ARGUMENT, __VA_ARGS__), &poison)

static uint64_t mix(uint64_t hash, uint64_t value) {
    hash = (hash ^ value) * UINT64_C(0x9E3779B97F4A7C15);
    return hash ^ (hash >> 32);
}

static bool is_same(const te_expr *e, const te_expr *head, const te_expr *const *operands) {
    bool same = e->kind == head->kind && e->dtype == head->dtype && e->function == head->function &&
                e->value.integer == head->value.integer && e->buffer == head->buffer &&
                e->checked == head->checked;
    for (int i = 0; same && i < head->operand_count; i++)
        same = e->operands[i] == operands[i];
    return same;
}

static const te_expr **place_of(const te_context *c, const te_expr *head, const te_expr *const *operands) {
    uint64_t hash = mix(head->kind + 8 * (head->dtype + 16 * (uint64_t)head->function),
                        head->buffer ? head->buffer->id : 0);
    hash = mix(hash, (uint64_t)head->value.integer);
    for (int i = 0; i < head->operand_count; i++)
        hash = mix(hash, operands[i]->id);
    size_t mask = c->interned_capacity - 1;
    size_t i = mix(hash, 0) & mask;
    while (c->interned[i] && !is_same(c->interned[i], head, operands))
        i = (i + 1) & mask;
    return &c->interned[i];
}

static bool grow_table(te_context *c) {
    const te_expr **old = c->interned;
    size_t old_capacity = c->interned_capacity;
    size_t capacity = old_capacity ? 2 * old_capacity : FIRST_TABLE_CAPACITY;
    const te_expr **table = calloc(capacity, sizeof(const te_expr *));
    if (!table) return false;
    c->interned = table;
    c->interned_capacity = capacity;
    for (size_t i = 0; i < old_capacity; i++) {
        if (old[i]) *place_of(c, old[i], old[i]->operands) = old[i];
    }
    free(old);
    return true;
}

static te_expr *new_node(te_context *c, const te_expr *head, const te_expr *const *operands) {
    if (c->next_id == UINT32_MAX) te_fail(c, RUSH_UNSUPPORTED, "the context holds too many expressions");
    te_expr *e = te_allocate(c, 1, sizeof *e + (size_t)head->operand_count * sizeof(const te_expr *));
    if (!e) return NULL;
    *e = *head;
    e->id = c->next_id++;
    e->context = c;
    e->depth = 1;
    for (int i = 0; i < head->operand_count; i++) {
        e->operands[i] = operands[i];
        e->reads |= operands[i]->reads;
        e->can_fault |= operands[i]->can_fault;
        if (operands[i]->depth >= e->depth) e->depth = operands[i]->depth + 1;
    }
    if (e->depth <= TE_MAX_DEPTH) return e;
    te_fail(c, RUSH_UNSUPPORTED,
            "an expression is nested more than %d deep; compute a part of it as a tensor", TE_MAX_DEPTH);
    return NULL;
}

static const te_expr *intern(te_context *c, const te_expr *head, const te_expr *const *operands) {
    if (2 * c->interned_count >= c->interned_capacity && !grow_table(c)) te_fail_for_memory(c);
    if (c->status != RUSH_OK) return &poison;
    const te_expr **place = place_of(c, head, operands);
    if (*place) return *place;
    *place = new_node(c, head, operands);
    if (!*place) return &poison;
    c->interned_count++;
    return *place;
}

static const te_expr *new_variable(te_context *c, const char *name, rush_dtype dtype, bool is_size) {
    te_expr head = {.kind = TE_VARIABLE, .dtype = dtype, .name = te_copy_name(c, name), .is_size = is_size};
    const te_expr *variable = new_node(c, &head, NULL);
    return variable ? variable : &poison;
}

const te_expr *te_variable(te_context *c, const char *name, rush_dtype dtype) {
    return new_variable(c, name, dtype, false);
}

const te_expr *te_size_variable(te_context *c, const char *name) {
    return new_variable(c, name, RUSH_INT64, true);
}

const te_expr *te_constant(te_context *c, rush_dtype dtype, te_scalar value) {
    te_scalar rounded = te_scalar_cast(value, dtype_is_float(dtype) ? RUSH_FLOAT64 : RUSH_INT64, dtype);
    return intern(c, &(te_expr){.kind = TE_CONSTANT, .dtype = dtype, .value = rounded}, NULL);
}

const te_expr *te_int(te_context *c, int64_t value) {
    return te_constant(c, RUSH_INT64, (te_scalar){value});
}

/* NULL if there is none. `b` is the constant, if either operand of a commutative function is. */
static const te_expr *integer_identity(te_context *c, pointwise_function function, const te_expr *a,
                                       const te_expr *b) {
    bool is_bool = a->dtype == RUSH_BOOL;
    switch (function) {
    case FN_add:
    case FN_bitwise_xor: return te_is_int(b, 0) ? a : NULL;
    case FN_sub:
        if (a == b && !a->can_fault) return te_constant(c, a->dtype, (te_scalar){0});
        return te_is_int(b, 0) ? a : NULL;
    case FN_mul: return te_is_int(b, 1) ? a : te_is_int(b, 0) && !a->can_fault ? b : NULL;
    case FN_div_floor:
    case FN_div_trunc: return te_is_int(b, 1) ? a : NULL;
    case FN_remainder:
    case FN_fmod: return te_is_int(b, 1) && !a->can_fault ? te_constant(c, a->dtype, (te_scalar){0}) : NULL;
    case FN_maximum:
    case FN_minimum: return a == b ? a : NULL;
    case FN_bitwise_and:
        if (a == b || (is_bool && te_is_int(b, 1))) return a;
        return te_is_int(b, 0) && !a->can_fault ? b : NULL;
    case FN_bitwise_or:
        if (a == b || te_is_int(b, 0)) return a;
        return is_bool && te_is_int(b, 1) && !a->can_fault ? b : NULL;
    case FN_logical_not:
        return te_is_call(a, FN_logical_not) && a->operands[0]->dtype == RUSH_BOOL ? a->operands[0] : NULL;
    default: return NULL;
    }
}

static bool commutes_for_integers(pointwise_function f) {
    return f == FN_add || f == FN_mul || f == FN_maximum || f == FN_minimum || f == FN_bitwise_and ||
           f == FN_bitwise_or || f == FN_bitwise_xor;
}

/* NULL unless all operands are constants, and for a division by zero, which must stay to be a fault. */
static const te_expr *folded(te_context *c, const te_expr *head, const te_expr *const *operands) {
    te_scalar values[MAX_POINTWISE_INPUTS] = {{0}};
    for (int i = 0; i < head->operand_count; i++) {
        if (operands[i]->kind != TE_CONSTANT) return NULL;
        values[i] = operands[i]->value;
    }
    if (head->can_fault) return NULL;
    return te_constant(c, head->dtype, te_scalar_apply(head->function, operands[0]->dtype, values));
}

const te_expr *te_apply(te_context *c, pointwise_function function, const te_expr *const *operands) {
    if (c->status != RUSH_OK) return &poison;
    int count = pointwise_operand_count(function);
    const te_expr *a = operands[0];
    const te_expr *ordered[MAX_POINTWISE_INPUTS] = {a, a, a};
    for (int i = 1; i < count; i++) {
        ordered[i] = operands[i];
        if (!operands[i]) return REFUSE(c, "%s takes %d operands", pointwise_name(function), count);
        if (operands[i]->dtype != a->dtype)
            return REFUSE(c, "%s: the operands are %s and %s", pointwise_name(function),
                          rush_dtype_name(a->dtype), rush_dtype_name(operands[i]->dtype));
    }
    if (!pointwise_is_defined(function, a->dtype))
        return REFUSE(c, "%s is not defined for %s", pointwise_name(function), rush_dtype_name(a->dtype));
    if (function == FN_convert) return a;

    const te_expr *b = ordered[1];
    /* Reasoning about indices knows only the plain extremes. */
    if (function == FN_clamp && a->dtype == RUSH_INT64)
        return TE(c, FN_minimum, TE(c, FN_maximum, a, b), ordered[2]);
    te_expr head = {.kind = TE_APPLY, .function = function, .operand_count = count};
    head.dtype = te_result_dtype(function, a->dtype);
    head.can_fault = te_divides_integers(function, a->dtype) && (b->kind != TE_CONSTANT || te_is_int(b, 0));
    const te_expr *simpler = folded(c, &head, ordered);
    if (!simpler && !dtype_is_float(a->dtype)) {
        if (a->kind == TE_CONSTANT && commutes_for_integers(function)) {
            ordered[0] = b;
            ordered[1] = a;
        }
        simpler = integer_identity(c, function, ordered[0], ordered[1]);
    }
    return simpler ? simpler : intern(c, &head, ordered);
}

const te_expr *te_cast(te_context *c, const te_expr *value, rush_dtype dtype) {
    if (c->status != RUSH_OK) return &poison;
    if (value->dtype == dtype) return value;
    if (value->kind == TE_CONSTANT)
        return te_constant(c, dtype, te_scalar_cast(value->value, value->dtype, dtype));
    /* Widening and narrowing back changes nothing. */
    if (value->kind == TE_CAST && value->operands[0]->dtype == dtype &&
        category_of(dtype) == category_of(value->dtype) && dtype_promote(dtype, value->dtype) == value->dtype)
        return value->operands[0];
    return intern(c, &(te_expr){.kind = TE_CAST, .dtype = dtype, .operand_count = 1}, &value);
}

const te_expr *te_select(te_context *c, const te_expr *condition, const te_expr *chosen,
                         const te_expr *otherwise) {
    if (c->status != RUSH_OK) return &poison;
    if (condition->dtype != RUSH_BOOL)
        return REFUSE(c, "select: the condition is %s, not bool", rush_dtype_name(condition->dtype));
    if (chosen->dtype != otherwise->dtype)
        return REFUSE(c, "select: the values are %s and %s", rush_dtype_name(chosen->dtype),
                      rush_dtype_name(otherwise->dtype));
    if (condition->kind == TE_CONSTANT) return condition->value.integer ? chosen : otherwise;
    if (chosen == otherwise && !condition->can_fault) return chosen;
    return intern(c, &(te_expr){.kind = TE_SELECT, .dtype = chosen->dtype, .operand_count = 3},
                  (const te_expr *[]){condition, chosen, otherwise});
}

const te_expr *te_load(te_context *c, const te_buffer *source, const te_expr *const *indices, bool checked) {
    if (c->status != RUSH_OK) return &poison;
    for (int d = 0; d < source->rank; d++) {
        if (indices[d]->dtype != RUSH_INT64)
            return REFUSE(c, "index %d of %s is %s, not int64", d, source->name,
                          rush_dtype_name(indices[d]->dtype));
    }
    te_expr head = {.kind = TE_LOAD, .dtype = source->dtype, .buffer = source, .reads = true};
    head.operand_count = source->rank;
    head.checked = head.can_fault = checked && source->rank > 0;
    return intern(c, &head, indices);
}

const te_expr *te_with_operands(te_context *c, const te_expr *e, const te_expr *const *operands) {
    if (e->operand_count == 0) return e;
    if (memcmp(e->operands, operands, (size_t)e->operand_count * sizeof(const te_expr *)) == 0) return e;
    switch (e->kind) {
    case TE_APPLY: return te_apply(c, e->function, operands);
    case TE_CAST: return te_cast(c, operands[0], e->dtype);
    case TE_SELECT: return te_select(c, operands[0], operands[1], operands[2]);
    default: return te_load(c, e->buffer, operands, e->checked);
    }
}
