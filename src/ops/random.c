/* Operators that draw random numbers. */
#include "ops/random.h"

#include "kernels/random.h"
#include "ops/elementwise.h"
#include "ops/op.h"

rush_status require_probability(double probability) {
    REQUIRE(probability >= 0 && probability <= 1, "the dropout probability must be from 0 to 1, not %g",
            probability);
    return RUSH_OK;
}

void emit_dropout(op_context *context, const tensor *out, const tensor *x, double probability) {
    tensor kept = new_temporary(context, x, RUSH_BOOL, ROW_MAJOR);
    bernoulli_parameters p = {tensor_numel(x), 1 - probability};
    emit(context, &(launch){&bernoulli_kernel, PARAMETERS(p), .outputs = {&kept}, .is_random = true});
    rush_value scale = rush_value_float(probability < 1 ? 1 / (1 - probability) : 0);
    tensor factors = COMPUTE(context, x->dtype, FN_mul, operand(&kept), scale);
    emit_pointwise(context, out, &(pointwise_step){FN_mul, {operand(x), operand(&factors)}, x->dtype});
}

static rush_status dropout_meta(op_call *call) {
    const tensor *input = arg_tensor(call, 0);
    TRY(require_probability(arg_float(call, 1)));
    if (!arg_bool(call, 2) || arg_float(call, 1) == 0) return declare_view(call, *input);
    TRY(require_float(input, "the input"));
    shape sizes = shape_of(input);
    return declare_output(call, input->dtype, &sizes, stride_order(input, 1));
}

static void dropout_cpu(op_call *call) {
    emit_dropout(call->context, call->outputs, arg_tensor(call, 0), arg_float(call, 1));
}

const op_row random_rows[] = {
    {"aten::dropout(Tensor input, float p, bool train) -> Tensor", dropout_meta, dropout_cpu,
     OP_MAY_ALIAS | OP_RANDOM, .in_place = "dropout_"},
    {0},
};
