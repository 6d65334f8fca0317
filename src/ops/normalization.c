/* Softmax, and layer, group and batch norm. */
#include "ops/normalization.h"

#include "ops/elementwise.h"
#include "ops/indexing.h"
#include "ops/op.h"
#include "ops/reduction.h"

affine emit_affine(op_context *context, const statistics *s, rush_dtype dtype) {
    tensor scale = COMPUTE(context, dtype, FN_add, s->variance, rush_value_float(s->epsilon));
    scale = COMPUTE(context, dtype, FN_rsqrt, operand(&scale));
    if (s->weight.kind == RUSH_KIND_TENSOR)
        scale = COMPUTE(context, dtype, FN_mul, operand(&scale), s->weight);
    rush_value bias = s->bias.kind == RUSH_KIND_TENSOR ? s->bias : rush_value_int(0);
    return (affine){scale, COMPUTE(context, dtype, FN_sub_product, bias, s->mean, operand(&scale))};
}

static void emit_normalized(op_context *context, const tensor *out, const tensor *x, const statistics *s) {
    rush_dtype dtype = dtype_computed_as(out->dtype);
    affine a = emit_affine(context, s, dtype);
    emit_pointwise(
        context, out,
        &(pointwise_step){FN_add_product, {operand(&a.shift), operand(x), operand(&a.scale)}, dtype});
}

static void emit_moments(op_context *context, const tensor *x, unsigned dims, tensor *mean,
                         tensor *variance) {
    *mean = emit_reduce(context, x, (reduce_step){REDUCE_SUM, dims, true});
    *variance = emit_reduce(context, x, (reduce_step){REDUCE_SQUARES, dims, true, mean});
}

/* A 16-bit input may have float32 parameters. */
static rush_status check_parameter(const op_call *call, int index, const shape *sizes) {
    const tensor *input = arg_tensor(call, 0);
    const tensor *t = arg_optional_tensor(call, index);
    if (!t) return RUSH_OK;
    const char *name = call->schema->parameters[index].name;
    tensor expected = view_expand(&(tensor){0}, sizes->rank, sizes->sizes);
    REQUIRE(same_sizes(t, &expected), "%s must have the shape %s, but is %s", name,
            sizes_text(sizes->rank, sizes->sizes).text, tensor_text(t).text);
    return t->dtype == dtype_computed_as(input->dtype) ? RUSH_OK
                                                       : require_same_dtype(input, "the input", t, name);
}

static rush_status declare_like_input(op_call *call, dim_order order) {
    const tensor *input = arg_tensor(call, 0);
    shape sizes = shape_of(input);
    TRY(require_float(input, "the input"));
    return declare_output(call, input->dtype, &sizes, order);
}

enum { SOFTMAX, LOG_SOFTMAX };

static rush_status softmax_meta(op_call *call) {
    tensor self = *arg_tensor(call, 0);
    self.dtype = arg_dtype_or(call, self.dtype);
    shape sizes = shape_of(&self);
    TRY(require_float(&self, "the input"));
    TRY(wrap_dim(arg_int(call, 1), self.rank, NOTES(call, int)));
    return declare_output(call, self.dtype, &sizes, ROW_MAJOR);
}

static void softmax_cpu(op_call *call) {
    op_context *context = call->context;
    rush_dtype dtype = dtype_computed_as(call->outputs->dtype);
    tensor x = as_dtype(context, arg_tensor(call, 0), call->outputs->dtype);
    int last = (int)max64(x.rank - 1, 0);
    tensor out = view_move_dim(call->outputs, *NOTES(call, int), last);
    x = view_move_dim(&x, *NOTES(call, int), last);
    x = as_dense(context, &x, dtype, ROW_MAJOR);
    tensor result = result_buffer(context, &out, dtype, ROW_MAJOR);
    row_parameters p = {.length = x.rank ? x.sizes[last] : 1, .logarithm = call->row->variant == LOG_SOFTMAX};
    p.rows = tensor_numel(&x) / max64(p.length, 1);
    emit(context, &(launch){&kernels_for(dtype)->softmax, PARAMETERS(p), {&x}, {&result}});
    emit_copy(context, &out, &result);
}

static rush_status layer_norm_meta(op_call *call) {
    const tensor *input = arg_tensor(call, 0);
    row_parameters *p = NOTES(call, row_parameters);
    shape sizes;
    TRY(arg_shape(call, 1, &sizes));
    bool fits = sizes.rank > 0 && sizes.rank <= input->rank;
    p->length = 1;
    for (int back = 1; fits && back <= sizes.rank; back++) {
        fits = sizes.sizes[sizes.rank - back] == input->sizes[input->rank - back];
        p->length *= input->sizes[input->rank - back];
    }
    REQUIRE(fits, "normalized_shape %s is not the end of the input's, %s",
            sizes_text(sizes.rank, sizes.sizes).text, tensor_text(input).text);
    TRY(check_parameter(call, 2, &sizes));
    TRY(check_parameter(call, 3, &sizes));
    p->rows = tensor_numel(input) / max64(p->length, 1);
    p->epsilon = arg_float(call, 4);
    return declare_like_input(call, ROW_MAJOR);
}

static void layer_norm_cpu(op_call *call) {
    static const int arguments[] = {0, 2, 3};
    op_context *context = call->context;
    rush_dtype dtype = dtype_computed_as(call->outputs->dtype);
    tensor inputs[COUNT_OF(arguments)];
    tensor result = result_buffer(context, call->outputs, dtype, ROW_MAJOR);
    launch work = {&kernels_for(dtype)->layer_norm, call->notes, sizeof(row_parameters),
                   .outputs = {&result}};
    for (size_t i = 0; i < COUNT_OF(arguments); i++) {
        if (arg_is_none(call, arguments[i])) continue;
        inputs[i] = as_dense(context, arg_tensor(call, arguments[i]), dtype, ROW_MAJOR);
        work.inputs[i] = &inputs[i];
    }
    emit(context, &work);
    emit_copy(context, call->outputs, &result);
}

static rush_status require_channels(const tensor *input) {
    REQUIRE(input->rank >= 2, "the input must be [N, C, ...], but is %s", tensor_text(input).text);
    return RUSH_OK;
}

static rush_status group_norm_meta(op_call *call) {
    const tensor *input = arg_tensor(call, 0);
    int64_t groups = arg_int(call, 1);
    TRY(require_channels(input));
    REQUIRE(groups > 0 && input->sizes[1] % groups == 0,
            "the channels of %s do not divide into %" PRId64 " groups", tensor_text(input).text, groups);
    TRY(check_parameter(call, 2, &(shape){1, {input->sizes[1]}}));
    TRY(check_parameter(call, 3, &(shape){1, {input->sizes[1]}}));
    return declare_like_input(call, suggest_order(input));
}

static void group_norm_cpu(op_call *call) {
    op_context *context = call->context;
    const tensor *input = arg_tensor(call, 0);
    if (tensor_numel(input) == 0) return;
    int64_t groups = arg_int(call, 1);
    int64_t sizes[] = {input->sizes[0], groups, input->sizes[1] / groups,
                       tensor_numel(input) / (input->sizes[0] * input->sizes[1])};
    tensor x = as_dense(context, input, dtype_computed_as(input->dtype), suggest_order(input));
    tensor result = result_buffer(context, call->outputs, input->dtype, suggest_order(input));
    if (context->status != RUSH_OK) return;
    x = as_reshaped(context, &x, 4, sizes);
    tensor grouped_result = as_reshaped(context, &result, 4, sizes);

    tensor mean;
    tensor variance;
    tensor parameters[2];
    emit_moments(context, &x, 1U << 2 | 1U << 3, &mean, &variance);
    statistics s = {operand(&mean), operand(&variance), .epsilon = arg_float(call, 4)};
    for (int i = 0; i < 2; i++) {
        if (arg_is_none(call, 2 + i)) continue;
        parameters[i] = as_reshaped(context, arg_tensor(call, 2 + i), 3, (int64_t[]){groups, sizes[2], 1});
        *(i == 0 ? &s.weight : &s.bias) = operand(&parameters[i]);
    }
    emit_normalized(context, &grouped_result, &x, &s);
    emit_copy(context, call->outputs, &result);
}

static bool batch_norm_writes(const rush_value *arguments, int index) {
    const rush_value *training = &arguments[BATCH_NORM_TRAINING];
    return (index == BATCH_NORM_MEAN || index == BATCH_NORM_VARIANCE) &&
           !(training->kind == RUSH_KIND_BOOL && !training->boolean);
}

static rush_status batch_norm_meta(op_call *call) {
    const tensor *input = arg_tensor(call, 0);
    if (input->rank == 1 && input->sizes[0] == 0) return declare_like_input(call, ROW_MAJOR);
    TRY(require_channels(input));
    for (int i = BATCH_NORM_WEIGHT; i <= BATCH_NORM_VARIANCE; i++) {
        TRY(check_parameter(call, i, &(shape){1, {input->sizes[1]}}));
        if (!arg_is_none(call, i) && batch_norm_writes(call->arguments, i))
            TRY(require_distinct_elements(arg_tensor(call, i), call->schema->parameters[i].name));
    }
    REQUIRE(arg_bool(call, BATCH_NORM_TRAINING) ||
                (!arg_is_none(call, BATCH_NORM_MEAN) && !arg_is_none(call, BATCH_NORM_VARIANCE)),
            "running_mean and running_var are needed unless training");
    return declare_like_input(call, suggest_order(input));
}

/* running = (1 - momentum) * running + momentum * factor * measured */
static void update_running(op_context *context, rush_value running, const tensor *measured, double factor,
                           double momentum) {
    if (running.kind != RUSH_KIND_TENSOR) return;
    tensor decayed = COMPUTE(context, measured->dtype, FN_mul, running, rush_value_float(1 - momentum));
    pointwise_step step = {FN_add_product,
                           {operand(&decayed), operand(measured), rush_value_float(factor * momentum)},
                           measured->dtype};
    emit_pointwise(context, running.tensor, &step);
}

static void batch_norm_cpu(op_call *call) {
    op_context *context = call->context;
    const tensor *input = arg_tensor(call, 0);
    if (tensor_numel(input) == 0) return;
    tensor placed[BATCH_NORM_VARIANCE + 1];
    rush_value given[BATCH_NORM_VARIANCE + 1] = {{0}};
    for (int i = BATCH_NORM_WEIGHT; i <= BATCH_NORM_VARIANCE; i++) {
        if (arg_is_none(call, i)) continue;
        placed[i] = view_placed_at(arg_tensor(call, i), 1, input->rank);
        given[i] = operand(&placed[i]);
    }
    statistics s = {given[BATCH_NORM_MEAN], given[BATCH_NORM_VARIANCE], given[BATCH_NORM_WEIGHT],
                    given[BATCH_NORM_BIAS], arg_float(call, BATCH_NORM_EPSILON)};
    tensor mean;
    tensor variance;
    if (arg_bool(call, BATCH_NORM_TRAINING)) {
        double count = (double)tensor_numel(input) / (double)input->sizes[1];
        double momentum = arg_float(call, BATCH_NORM_MOMENTUM);
        emit_moments(context, input, ~(1U << 1), &mean, &variance);
        update_running(context, s.mean, &mean, 1, momentum);
        update_running(context, s.variance, &variance, count / (count - 1), momentum);
        s.mean = operand(&mean);
        s.variance = operand(&variance);
    }
    emit_normalized(context, call->outputs, input, &s);
}

#define WEIGHT_BIAS_EPS "Tensor? weight=None, Tensor? bias=None, float eps=1.0000000000000001e-05"

const op_row normalization_rows[] = {
    {"aten::softmax.int(Tensor self, int dim, ScalarType? dtype=None) -> Tensor", softmax_meta, softmax_cpu,
     0, SOFTMAX, "softmax.int_out"},
    {"aten::log_softmax.int(Tensor self, int dim, ScalarType? dtype=None) -> Tensor", softmax_meta,
     softmax_cpu, 0, LOG_SOFTMAX, "log_softmax.int_out"},
    {"aten::layer_norm(Tensor input, SymInt[] normalized_shape, " WEIGHT_BIAS_EPS
     ", bool cudnn_enable=True) -> Tensor",
     layer_norm_meta, layer_norm_cpu},
    {"aten::group_norm(Tensor input, int num_groups, " WEIGHT_BIAS_EPS ", bool cudnn_enabled=True) -> Tensor",
     group_norm_meta, group_norm_cpu},
    {"aten::batch_norm(Tensor input, Tensor? weight, Tensor? bias, Tensor? running_mean, Tensor? "
     "running_var, bool training, float momentum, float eps, bool cudnn_enabled) -> Tensor",
     batch_norm_meta, batch_norm_cpu, .writes = batch_norm_writes},
    {0},
};
