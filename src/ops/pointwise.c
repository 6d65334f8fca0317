/* Arithmetic, comparisons, activations and selection. Each meta function reduces its call to one
 * pointwise_step. The maths is in kernels/pointwise_functions.h. */
#include "kernels/power.h"
#include "ops/elementwise.h"
#include "ops/op.h"

#include <math.h>
#include <string.h>

/* A row's variant is its function, plus any of these. */
enum {
    FUNCTION_BITS = 0xff,
    TO_FLOAT = 1 << 8, /* integers become float32 */
    TO_BOOL = 1 << 9,
    ONLY_FLOAT = 1 << 10,
    NO_FLOAT = 1 << 11,
    NO_BOOL = 1 << 12,
    EXACT_FACTOR = 1 << 13, /* a single second operand is not rounded to a 16-bit float */
    SWAPPED = 1 << 14,
};

static rush_dtype result_type(const rush_value *operands, int count) {
    promotion state = {{0}};
    for (const rush_value *v = operands; v < operands + count; v++) {
        if (v->kind == RUSH_KIND_TENSOR)
            promotion_add(&state, v->tensor->rank ? PRIORITY_TENSOR : PRIORITY_ZERO_DIM, v->tensor->dtype);
        else if (is_number(v))
            promotion_add(&state, PRIORITY_NUMBER, number_dtype(v));
    }
    return promotion_result(&state);
}

/* Checks the step's dtype against the rules in `variant`, and declares its result. */
static rush_status declare_step(op_call *call, pointwise_step step, int variant) {
    const char *name = rush_dtype_name(step.dtype);
    if ((variant & TO_FLOAT) && !dtype_is_float(step.dtype)) step.dtype = RUSH_FLOAT32;
    REQUIRE(!(variant & ONLY_FLOAT) || dtype_is_float(step.dtype), "needs floating-point operands, not %s",
            name);
    REQUIRE(!(variant & NO_FLOAT) || !dtype_is_float(step.dtype), "needs bool or integer operands, not %s",
            name);
    REQUIRE(!(variant & NO_BOOL) || step.dtype != RUSH_BOOL, "is not defined for bool");
    const rush_value *factor = &step.operands[1];
    if ((variant & EXACT_FACTOR) && dtype_is_float(step.dtype) &&
        (is_number(factor) || tensor_numel(factor->tensor) == 1))
        step.exact_operands |= 2;

    shape sizes = {0};
    for (const rush_value *v = step.operands; v < step.operands + MAX_POINTWISE_INPUTS; v++) {
        if (v->kind == RUSH_KIND_TENSOR) TRY(broadcast_into(&sizes, v->tensor->rank, v->tensor->sizes));
    }
    tensor checked;
    TRY(tensor_describe(step.dtype, sizes.rank, sizes.sizes, NULL, &checked));
    *NOTES(call, pointwise_step) = step;
    return declare_output(call, variant & TO_BOOL ? RUSH_BOOL : step.dtype, &sizes,
                          pointwise_order(&step, sizes.rank, sizes.sizes));
}

static void pointwise_cpu(op_call *call) {
    emit_pointwise(call->context, call->outputs, NOTES(call, pointwise_step));
}

/* The function in `variant`, on the first `count` arguments. */
static pointwise_step step_of(const op_call *call, int variant, int count) {
    pointwise_step step = {variant & FUNCTION_BITS, .dtype = result_type(call->arguments, count)};
    for (int i = 0; i < count; i++)
        step.operands[variant & SWAPPED ? count - 1 - i : i] = call->arguments[i];
    return step;
}

static rush_status declare_plain(op_call *call, int variant, int count) {
    return declare_step(call, step_of(call, variant, count), variant);
}

static rush_status plain_meta(op_call *call) {
    return declare_plain(call, call->row->variant, call->schema->parameter_count);
}

static bool is_bool(const rush_value *v) {
    return v->kind == RUSH_KIND_TENSOR ? v->tensor->dtype == RUSH_BOOL : v->kind == RUSH_KIND_BOOL;
}

static rush_status add_meta(op_call *call) {
    pointwise_step step = step_of(call, call->row->variant, 2);
    const rush_value *alpha = &call->arguments[2];
    REQUIRE(step.function == FN_add || (!is_bool(&step.operands[0]) && !is_bool(&step.operands[1])),
            "subtraction is not defined for bool; use logical_xor or logical_not");
    REQUIRE(alpha->kind != RUSH_KIND_BOOL || step.dtype == RUSH_BOOL, "a bool alpha needs a bool result");
    REQUIRE(alpha->kind != RUSH_KIND_FLOAT || dtype_is_float(step.dtype),
            "alpha must be an int for %s operands", rush_dtype_name(step.dtype));
    if (number_as_float(alpha) != 1) {
        TRY(require_fits(alpha, step.dtype));
        step.function = step.function == FN_add ? FN_add_product : FN_sub_product;
        step.operands[2] = *alpha;
    }
    return declare_step(call, step, 0);
}

static rush_status div_meta(op_call *call) {
    rush_value mode = arg_named(call, "rounding_mode");
    if (mode.kind == RUSH_KIND_NONE) return declare_plain(call, FN_div | TO_FLOAT | EXACT_FACTOR, 2);
    bool floors = strcmp(mode.string, "floor") == 0;
    REQUIRE(floors || strcmp(mode.string, "trunc") == 0,
            "rounding_mode must be None, 'trunc' or 'floor', not %s", value_text(&mode).text);
    return declare_plain(call, (floors ? FN_div_floor : FN_div_trunc) | NO_BOOL | EXACT_FACTOR, 2);
}

static rush_status pow_scalar_meta(op_call *call) {
    pointwise_step step = step_of(call, FN_pow, 2);
    double exponent = arg_float(call, 1);
    REQUIRE(dtype_is_float(step.dtype) || exponent >= 0,
            "an integer cannot be raised to a negative integer power");
    if (!dtype_is_float(step.dtype)) TRY(require_fits(&call->arguments[1], step.dtype));
    pointwise_function shortcut = pointwise_power(exponent, step.dtype);
    if (shortcut != FN_pow) step = (pointwise_step){shortcut, {call->arguments[0]}, step.dtype};
    return declare_step(call, step, 0);
}

static rush_status gelu_meta(op_call *call) {
    const char *approximate = call->arguments[1].string;
    bool by_tanh = strcmp(approximate, "tanh") == 0;
    REQUIRE(by_tanh || strcmp(approximate, "none") == 0, "approximate must be 'none' or 'tanh', not '%s'",
            approximate);
    return declare_plain(call, (by_tanh ? FN_gelu_tanh : FN_gelu) | ONLY_FLOAT, 1);
}

static rush_status bitwise_not_meta(op_call *call) {
    return declare_plain(call, (is_bool(call->arguments) ? FN_logical_not : FN_bitwise_not) | NO_FLOAT, 1);
}

static rush_status clamp_meta(op_call *call) {
    rush_value low = arg_named(call, "min");
    rush_value high = arg_named(call, "max");
    bool has_low = low.kind != RUSH_KIND_NONE;
    bool has_high = high.kind != RUSH_KIND_NONE;
    REQUIRE(has_low || has_high, "at least one of min and max must be given");
    pointwise_step step = {has_low ? FN_maximum : FN_minimum, {call->arguments[0], has_low ? low : high}};
    if (has_low && has_high) step = (pointwise_step){FN_clamp, {call->arguments[0], low, high}};
    step.dtype = result_type(step.operands, MAX_POINTWISE_INPUTS);
    for (int i = 1; i < MAX_POINTWISE_INPUTS; i++) {
        if (is_number(&step.operands[i])) TRY(require_fits(&step.operands[i], step.dtype));
    }
    return declare_step(call, step, 0);
}

static rush_status declare_selection(op_call *call, rush_value mask, rush_value chosen, rush_value otherwise,
                                     rush_dtype dtype) {
    bool is_bytes = mask.kind == RUSH_KIND_TENSOR && mask.tensor->dtype == RUSH_UINT8;
    REQUIRE(is_bool(&mask) || is_bytes, "the mask must be bool or uint8, but is %s", value_text(&mask).text);
    if (is_number(&chosen)) TRY(require_fits(&chosen, dtype));
    if (is_number(&otherwise)) TRY(require_fits(&otherwise, dtype));
    return declare_step(call, (pointwise_step){FN_where, {mask, chosen, otherwise}, dtype, 1}, 0);
}

static rush_status where_meta(op_call *call) {
    const rush_value *a = call->arguments;
    return declare_selection(call, a[0], a[1], a[2], result_type(a + 1, 2));
}

static rush_status masked_fill_meta(op_call *call) {
    const rush_value *a = call->arguments;
    REQUIRE(a[0].kind == RUSH_KIND_TENSOR, "self must be a tensor");
    TRY(declare_selection(call, a[1], a[2], a[0], a[0].tensor->dtype));
    set_strides(call->outputs, ROW_MAJOR);
    return RUSH_OK;
}

#define ROW(schema, meta, variant, out, in_place)                                                       \
    {                                                                                                   \
        "aten::" schema " -> Tensor", meta, pointwise_cpu, OP_ELEMENTWISE | OP_OUT_CASTS, variant, out, \
            in_place                                                                                    \
    }
#define UNARY(name, variant) ROW(#name "(Tensor self)", plain_meta, variant, #name ".out", #name "_")
#define BOTH_OVERLOADS(name, variant)                                                             \
    ROW(#name ".Tensor(Tensor self, Tensor other)", plain_meta, variant, #name ".Tensor_out",     \
        #name "_.Tensor"),                                                                        \
        ROW(#name ".Scalar(Tensor self, Scalar other)", plain_meta, variant, #name ".Scalar_out", \
            #name "_.Scalar")
#define PYTHON_OPERATOR(name, variant)                                                    \
    ROW("__" #name "__.Tensor(Tensor self, Tensor other)", plain_meta, variant, NULL,     \
        "__i" #name "__.Tensor"),                                                         \
        ROW("__" #name "__.Scalar(Tensor self, Scalar other)", plain_meta, variant, NULL, \
            "__i" #name "__.Scalar")

const op_row pointwise_rows[] = {
    UNARY(abs, FN_abs | NO_BOOL),
    UNARY(cos, FN_cos | TO_FLOAT),
    UNARY(erf, FN_erf | TO_FLOAT),
    UNARY(exp, FN_exp | TO_FLOAT),
    UNARY(log, FN_log | TO_FLOAT),
    UNARY(log1p, FN_log1p | TO_FLOAT),
    UNARY(logical_not, FN_logical_not | TO_BOOL),
    UNARY(neg, FN_neg | NO_BOOL),
    UNARY(reciprocal, FN_reciprocal | TO_FLOAT),
    UNARY(relu, FN_relu | NO_BOOL),
    UNARY(rsqrt, FN_rsqrt | TO_FLOAT),
    UNARY(sigmoid, FN_sigmoid | TO_FLOAT),
    UNARY(silu, FN_silu | ONLY_FLOAT),
    UNARY(sin, FN_sin | TO_FLOAT),
    UNARY(sqrt, FN_sqrt | TO_FLOAT),
    UNARY(tanh, FN_tanh | TO_FLOAT),
    ROW("bitwise_not(Tensor self)", bitwise_not_meta, 0, "bitwise_not.out", "bitwise_not_"),
    ROW("gelu(Tensor self, *, str approximate=\"none\")", gelu_meta, 0, "gelu.out", "gelu_"),

    ROW("add.Tensor(Tensor self, Tensor other, *, Scalar alpha=1)", add_meta, FN_add, "add.out",
        "add_.Tensor"),
    ROW("sub.Tensor(Tensor self, Tensor other, *, Scalar alpha=1)", add_meta, FN_sub, "sub.out",
        "sub_.Tensor"),
    ROW("rsub.Scalar(Tensor self, Scalar other, Scalar alpha=1)", add_meta, FN_sub | SWAPPED,
        "rsub.Scalar_out", NULL),
    ROW("mul.Tensor(Tensor self, Tensor other)", plain_meta, FN_mul | EXACT_FACTOR, "mul.out", "mul_.Tensor"),
    ROW("div.Tensor(Tensor self, Tensor other)", div_meta, 0, "div.out", "div_.Tensor"),
    ROW("div.Tensor_mode(Tensor self, Tensor other, *, str? rounding_mode)", div_meta, 0, "div.out_mode",
        "div_.Tensor_mode"),
    ROW("pow.Tensor_Scalar(Tensor self, Scalar exponent)", pow_scalar_meta, 0, "pow.Tensor_Scalar_out",
        "pow_.Scalar"),
    ROW("pow.Tensor_Tensor(Tensor self, Tensor exponent)", plain_meta, FN_pow | NO_BOOL,
        "pow.Tensor_Tensor_out", "pow_.Tensor"),
    ROW("maximum(Tensor self, Tensor other)", plain_meta, FN_maximum, "maximum.out", NULL),
    ROW("minimum(Tensor self, Tensor other)", plain_meta, FN_minimum, "minimum.out", NULL),

    BOTH_OVERLOADS(eq, FN_eq | TO_BOOL),
    BOTH_OVERLOADS(ne, FN_ne | TO_BOOL),
    BOTH_OVERLOADS(lt, FN_lt | TO_BOOL),
    BOTH_OVERLOADS(le, FN_le | TO_BOOL),
    BOTH_OVERLOADS(gt, FN_gt | TO_BOOL),
    BOTH_OVERLOADS(ge, FN_ge | TO_BOOL),
    BOTH_OVERLOADS(bitwise_and, FN_bitwise_and | NO_FLOAT),
    BOTH_OVERLOADS(bitwise_or, FN_bitwise_or | NO_FLOAT),
    BOTH_OVERLOADS(bitwise_xor, FN_bitwise_xor | NO_FLOAT),
    PYTHON_OPERATOR(and, FN_bitwise_and | NO_FLOAT),
    PYTHON_OPERATOR(or, FN_bitwise_or | NO_FLOAT),
    PYTHON_OPERATOR(xor, FN_bitwise_xor | NO_FLOAT),

    ROW("clamp(Tensor self, Scalar? min=None, Scalar? max=None)", clamp_meta, 0, "clamp.out", "clamp_"),
    ROW("clamp_min(Tensor self, Scalar min)", clamp_meta, 0, "clamp_min.out", "clamp_min_"),
    ROW("clamp_max(Tensor self, Scalar max)", clamp_meta, 0, "clamp_max.out", "clamp_max_"),
    ROW("where.self(Tensor condition, Tensor self, Tensor other)", where_meta, 0, "where.self_out", NULL),
    ROW("where.ScalarSelf(Tensor condition, Scalar self, Tensor other)", where_meta, 0, NULL, NULL),
    ROW("where.ScalarOther(Tensor condition, Tensor self, Scalar other)", where_meta, 0, NULL, NULL),
    ROW("where.Scalar(Tensor condition, Scalar self, Scalar other)", where_meta, 0, NULL, NULL),
    ROW("masked_fill.Scalar(Tensor self, Tensor mask, Scalar value)", masked_fill_meta, 0,
        "masked_fill.Scalar_out", "masked_fill_.Scalar"),
    {0},
};
