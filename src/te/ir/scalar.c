#include "te/ir/scalar.h"

/* A value in the type that a kernel set computes in. */
typedef union computed {
    int64_t integer;
    float single;
    double real;
} computed;

static const steps one_element = {0, 1};

static computed to_computed(te_scalar value, rush_dtype dtype) {
    if (dtype_computed_as(dtype) == RUSH_FLOAT32) return (computed){.single = (float)value.real};
    return (computed){value.integer};
}

rush_dtype te_result_dtype(pointwise_function f, rush_dtype operands) {
    bool compares = f == FN_eq || f == FN_ne || f == FN_lt || f == FN_le || f == FN_gt || f == FN_ge;
    return compares || f == FN_logical_not ? RUSH_BOOL : operands;
}

bool te_divides_integers(pointwise_function function, rush_dtype operands) {
    return pointwise_divides(function) && !dtype_is_float(operands);
}

te_scalar te_scalar_read(const void *element, rush_dtype dtype) {
    computed value = {0};
    kernels_for(dtype)->load_block(&value, element, dtype, one_element, 1, 1);
    if (dtype_computed_as(dtype) == RUSH_FLOAT32) return (te_scalar){.real = value.single};
    return (te_scalar){value.integer};
}

void te_scalar_write(void *element, rush_dtype dtype, te_scalar value) {
    computed narrowed = to_computed(value, dtype);
    kernels_for(dtype)->store_block(element, dtype, one_element, &narrowed, 1, 1);
}

/* Rounds or wraps what the kernels for `from` computed, by way of an element of dtype `to`. */
static te_scalar as_stored(computed value, rush_dtype from, rush_dtype to) {
    if (to == dtype_computed_as(from))
        return to == RUSH_FLOAT32 ? (te_scalar){.real = value.single} : (te_scalar){value.integer};
    computed element = {0};
    kernels_for(from)->store_block(&element, to, one_element, &value, 1, 1);
    return te_scalar_read(&element, to);
}

te_scalar te_scalar_cast(te_scalar value, rush_dtype from, rush_dtype to) {
    return as_stored(to_computed(value, from), from, to);
}

te_scalar te_scalar_apply(pointwise_function function, rush_dtype dtype, const te_scalar *operands) {
    computed a = to_computed(operands[0], dtype);
    computed b = to_computed(operands[1], dtype);
    computed c = to_computed(operands[2], dtype);
    computed result = {0};
    kernels_for(dtype)->apply(function, &result, (const void *[]){&a, &b, &c}, 1);
    return as_stored(result, dtype, te_result_dtype(function, dtype));
}
