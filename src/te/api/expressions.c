/* Contexts, and expressions with PyTorch's type promotion. */
#include "base/arithmetic.h"
#include "kernels/power.h"
#include "te/api/api.h"
#include "tensor/value.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

typedef struct counted_context {
    te_context context;
    atomic_size_t references;
} counted_context;

rush_status rush_te_context_create(rush_te_context **context) {
    counted_context *created = calloc(1, sizeof *created);
    if (!created) return out_of_memory();
    atomic_init(&created->references, 1);
    *context = &created->context;
    return RUSH_OK;
}

te_context *te_context_retain(te_context *c) {
    atomic_fetch_add(&((counted_context *)c)->references, 1);
    return c;
}

void rush_te_context_destroy(rush_te_context *c) {
    if (!c || atomic_fetch_sub(&((counted_context *)c)->references, 1) > 1) return;
    te_context_free(c);
    free(c);
}

rush_status rush_te_take_status(rush_te_context *c) {
    return te_take_status(c);
}

static bool accepts(te_context *c, const te_context *owner, const char *what) {
    if (!owner || owner != c)
        te_fail(c, RUSH_INVALID_ARGUMENT, owner ? "%s belongs to another context" : "%s is NULL", what);
    return c->status == RUSH_OK;
}

bool te_accepts_expr(te_context *c, const te_expr *e) {
    return accepts(c, e ? e->context : NULL, "an expression");
}

bool te_accepts_buffer(te_context *c, const te_buffer *b) {
    return accepts(c, b ? b->context : NULL, "a tensor");
}

bool te_accepts_dtype(te_context *c, rush_dtype dtype) {
    if (!rush_dtype_name(dtype)) te_fail(c, RUSH_INVALID_ARGUMENT, "%d is not a dtype", (int)dtype);
    return c->status == RUSH_OK;
}

const rush_te_expr *rush_te_size_variable(rush_te_context *c, const char *name) {
    return te_built(c, te_size_variable(c, name));
}

const rush_te_expr *rush_te_variable(rush_te_context *c, const char *name, rush_dtype dtype) {
    return te_accepts_dtype(c, dtype) ? te_built(c, te_variable(c, name, dtype)) : NULL;
}

const rush_te_expr *rush_te_axis(rush_te_context *c, const char *name) {
    const te_expr *axis = te_variable(c, name, RUSH_INT64);
    te_mark_index(axis);
    return te_built(c, axis);
}

const rush_te_expr *rush_te_number(rush_te_context *c, rush_value number) {
    if (!is_number(&number)) return TE_REFUSE(c, "expected a number, not %s", value_text(&number).text);
    const te_expr *exact = number.kind == RUSH_KIND_FLOAT
                               ? te_constant(c, RUSH_FLOAT64, (te_scalar){.real = number.real})
                               : te_constant(c, number_dtype(&number), (te_scalar){number_as_int(&number)});
    te_expr *weak = TE_NEW(c, te_expr, 1);
    if (!weak) return NULL;
    *weak = *exact;
    weak->is_weak = true;
    return weak;
}

rush_dtype rush_te_expr_dtype(const rush_te_expr *e) {
    return e->is_weak && dtype_is_float(e->dtype) ? RUSH_FLOAT32 : e->dtype;
}

const te_expr *te_converted(te_context *c, const te_expr *e, rush_dtype dtype) {
    return te_cast(c, e->is_weak ? te_constant(c, e->dtype, e->value) : e, dtype);
}

const rush_te_expr *rush_te_cast(rush_te_context *c, const rush_te_expr *value, rush_dtype dtype) {
    if (!te_accepts_expr(c, value) || !te_accepts_dtype(c, dtype)) return NULL;
    return te_built(c, te_converted(c, value, dtype));
}

const te_expr *te_as_index(te_context *c, const te_expr *e, const char *role, const char *tensor_name) {
    if (!te_accepts_expr(c, e)) return te_int(c, 0);
    if (category_of(e->dtype) != CATEGORY_INTEGER)
        te_fail(c, RUSH_INVALID_ARGUMENT, "%s of %s must be an integer, not %s", role, tensor_name,
                rush_dtype_name(rush_te_expr_dtype(e)));
    return te_converted(c, e, RUSH_INT64);
}

const rush_te_expr *rush_te_load(rush_te_context *c, const rush_te_buffer *source,
                                 const rush_te_expr *const *indices, size_t count) {
    if (!te_accepts_buffer(c, source)) return NULL;
    if (count != (size_t)source->rank)
        return TE_REFUSE(c, "%s takes %d indices, not %zu", source->name, source->rank, count);
    const te_expr *converted[TE_MAX_RANK];
    for (size_t d = 0; d < count; d++)
        converted[d] = te_as_index(c, indices[d], "an index", source->name);
    return te_built(c, te_load(c, source, converted, true));
}

enum {
    TO_FLOAT = 1 << 0, /* integers become float32 */
    ON_TRUTHS = 1 << 1,
    NO_BOOL = 1 << 2,
    EXACT_NUMBER = 1 << 3, /* a number is not rounded to a 16-bit float */
};

typedef struct public_function {
    const char *name;
    pointwise_function function;
    unsigned rules;
} public_function;

#define AS(name, function, rules) \
    { #name, FN_##function, rules }
#define OWN(name, rules) AS(name, name, rules)
#define MATHS(name) AS(name, name, TO_FLOAT)

/* clang-format off */
static const public_function functions[] = {
    OWN(add, 0), OWN(sub, NO_BOOL), OWN(mul, EXACT_NUMBER), OWN(div, TO_FLOAT | EXACT_NUMBER),
    AS(floor_divide, div_floor, NO_BOOL | EXACT_NUMBER), AS(trunc_divide, div_trunc, NO_BOOL | EXACT_NUMBER),
    OWN(remainder, NO_BOOL), OWN(fmod, NO_BOOL), OWN(pow, NO_BOOL), OWN(neg, NO_BOOL), OWN(abs, NO_BOOL),
    OWN(square, 0), OWN(relu, NO_BOOL), OWN(maximum, 0), OWN(minimum, 0), OWN(clamp, 0), OWN(where, 0),
    OWN(floor, NO_BOOL), OWN(ceil, NO_BOOL), OWN(round, NO_BOOL), OWN(trunc, NO_BOOL),
    OWN(eq, 0), OWN(ne, 0), OWN(lt, 0), OWN(le, 0), OWN(gt, 0), OWN(ge, 0),
    OWN(logical_not, ON_TRUTHS), AS(logical_and, bitwise_and, ON_TRUTHS),
    AS(logical_or, bitwise_or, ON_TRUTHS), AS(logical_xor, bitwise_xor, ON_TRUTHS),
    OWN(bitwise_not, 0), OWN(bitwise_and, 0), OWN(bitwise_or, 0), OWN(bitwise_xor, 0),
    AS(bitwise_left_shift, shift_left, NO_BOOL), AS(bitwise_right_shift, shift_right, NO_BOOL),
    MATHS(exp), MATHS(exp2), MATHS(expm1), MATHS(log), MATHS(log2), MATHS(log10), MATHS(log1p),
    MATHS(sqrt), MATHS(rsqrt), MATHS(reciprocal), MATHS(sin), MATHS(cos), MATHS(tan), MATHS(asin),
    MATHS(acos), MATHS(atan), MATHS(atan2), MATHS(sinh), MATHS(cosh), MATHS(tanh), MATHS(erf), MATHS(erfc),
    MATHS(sigmoid), MATHS(silu), MATHS(gelu), MATHS(gelu_tanh),
};
/* clang-format on */

const char *rush_te_function_at(size_t index, size_t *operand_count) {
    if (index >= COUNT_OF(functions)) return NULL;
    if (operand_count) *operand_count = (size_t)pointwise_operand_count(functions[index].function);
    return functions[index].name;
}

static rush_dtype promoted(const te_expr *const *operands, size_t count) {
    promotion state = {{0}};
    for (size_t i = 0; i < count; i++)
        promotion_add(&state, operands[i]->is_weak ? PRIORITY_NUMBER : PRIORITY_TENSOR,
                      rush_te_expr_dtype(operands[i]));
    return promotion_result(&state);
}

static const te_expr *selection(te_context *c, const te_expr *const *operands) {
    rush_dtype dtype = promoted(operands + 1, 2);
    rush_dtype condition = rush_te_expr_dtype(operands[0]);
    if (condition != RUSH_BOOL)
        return TE_REFUSE(c, "where: the condition must be bool, not %s", rush_dtype_name(condition));
    const te_expr *chosen = te_converted(c, operands[1], dtype);
    const te_expr *otherwise = te_converted(c, operands[2], dtype);
    return te_select(c, te_converted(c, operands[0], RUSH_BOOL), chosen, otherwise);
}

static pointwise_function power_by_number(te_context *c, const te_expr *exponent, rush_dtype dtype) {
    double value = te_converted(c, exponent, RUSH_FLOAT64)->value.real;
    if (value < 0 && !dtype_is_float(dtype))
        te_fail(c, RUSH_INVALID_ARGUMENT, "pow: an integer cannot be raised to a negative integer power");
    return pointwise_power(value, dtype);
}

static const te_expr *applied(te_context *c, const public_function *f, const te_expr *const *operands,
                              size_t count) {
    rush_dtype dtype = f->rules & ON_TRUTHS ? RUSH_BOOL : promoted(operands, count);
    if ((f->rules & TO_FLOAT) && !dtype_is_float(dtype)) dtype = RUSH_FLOAT32;
    if (f->function == FN_square && dtype == RUSH_BOOL) dtype = RUSH_INT64;
    if (((f->rules & NO_BOOL) && dtype == RUSH_BOOL) || !pointwise_is_defined(f->function, dtype))
        return TE_REFUSE(c, "%s is not defined for %s", f->name, rush_dtype_name(dtype));
    pointwise_function function = f->function;
    if (function == FN_bitwise_not && dtype == RUSH_BOOL) function = FN_logical_not;
    if (function == FN_pow && operands[1]->is_weak) function = power_by_number(c, operands[1], dtype);

    bool widens =
        (f->rules & EXACT_NUMBER) && dtype_is_float(dtype) &&
        (operands[1]->is_weak || ((function == FN_mul || function == FN_div) && operands[0]->is_weak));
    rush_dtype wide = widens ? dtype_computed_as(dtype) : dtype;
    const te_expr *converted[MAX_POINTWISE_INPUTS];
    for (size_t i = 0; i < count; i++)
        converted[i] = te_cast(c, te_converted(c, operands[i], operands[i]->is_weak ? wide : dtype), wide);
    const te_expr *result = te_apply(c, function, converted);
    return widens ? te_cast(c, result, dtype) : result;
}

const rush_te_expr *rush_te_apply(rush_te_context *c, const char *function,
                                  const rush_te_expr *const *operands, size_t count) {
    const public_function *f = functions;
    while (f < functions + COUNT_OF(functions) && strcmp(f->name, function) != 0)
        f++;
    if (f == functions + COUNT_OF(functions)) {
        te_fail(c, RUSH_NOT_FOUND, "there is no function \"%s\"", function);
        return NULL;
    }
    int expected = pointwise_operand_count(f->function);
    if (count != (size_t)expected)
        return TE_REFUSE(c, "%s takes %d operand%s, not %zu", f->name, expected, expected == 1 ? "" : "s",
                         count);
    for (size_t i = 0; i < count; i++) {
        if (!te_accepts_expr(c, operands[i])) return NULL;
    }
    return te_built(c, f->function == FN_where ? selection(c, operands) : applied(c, f, operands, count));
}

const char *rush_te_expr_text(rush_te_context *c, const rush_te_expr *e) {
    return te_accepts_expr(c, e) ? te_expr_text(c, e) : NULL;
}
