/* Convolution, as a matmul that reads its windows in place from a channels-last image. */
#include "ops/convolution.h"

#include "ops/elementwise.h"
#include "ops/matmul.h"
#include "ops/op.h"
#include "ops/resampling.h"

enum { INPUT, WEIGHT, BIAS, STRIDE, PADDING, DILATION, GROUPS, PACKED };

typedef struct geometry {
    int64_t stride[2], padding[2], dilation[2], groups;
} geometry;

static bool is_depthwise(const tensor *weight, int64_t groups) {
    return groups > 1 && weight->sizes[0] == groups && weight->sizes[1] == 1;
}

/* [groups, out channels of a group, height, width, in channels of a group] */
static tensor grouped_filters(const tensor *weight, int64_t groups) {
    tensor filters = view_move_dim(weight, 1, 3);
    return view_split_dim(&filters, 0, groups);
}

/* [1, height, width, channels] */
static tensor depthwise_filters(const tensor *weight) {
    return view_move_dim(weight, 0, 3);
}

tensor describe_packed_filters(const tensor *weight, int64_t groups) {
    if (!is_depthwise(weight, groups)) {
        tensor filters = grouped_filters(weight, groups);
        return describe_packed(&filters);
    }
    tensor packed = depthwise_filters(weight);
    packed.storage = NULL;
    packed.offset = 0;
    packed.dtype = dtype_computed_as(weight->dtype);
    set_strides(&packed, ROW_MAJOR);
    return packed;
}

void emit_pack_filters(op_context *context, const tensor *packed, const tensor *weight, int64_t groups) {
    bool depthwise = is_depthwise(weight, groups);
    tensor filters = depthwise ? depthwise_filters(weight) : grouped_filters(weight, groups);
    (depthwise ? emit_copy : emit_pack)(context, packed, &filters);
}

static rush_status check_operands(const tensor *input, const tensor *weight, const tensor *bias,
                                  int64_t groups) {
    REQUIRE(input->rank == 3 || input->rank == 4, "the input must be [N, C, H, W] or [C, H, W], but is %s",
            tensor_text(input).text);
    REQUIRE(weight->rank == 4 && tensor_numel(weight) > 0,
            "the weight must have 4 dimensions, none empty, but is %s", tensor_text(weight).text);
    TRY(require_same_dtype(input, "the input", weight, "the weight"));
    REQUIRE(input->dtype != RUSH_BOOL, "is not defined for bool");
    int64_t channels = input->sizes[input->rank - 3];
    REQUIRE(groups > 0 && weight->sizes[0] % groups == 0 && channels == weight->sizes[1] * groups,
            "the input %s does not fit the weight %s in %" PRId64 " groups", tensor_text(input).text,
            tensor_text(weight).text, groups);
    if (!bias) return RUSH_OK;
    REQUIRE(bias->rank == 1 && bias->sizes[0] == weight->sizes[0], "the bias %s does not fit the weight %s",
            tensor_text(bias).text, tensor_text(weight).text);
    return require_same_dtype(input, "the input", bias, "the bias");
}

static rush_status conv2d_meta(op_call *call) {
    const tensor *input = arg_tensor(call, INPUT);
    const tensor *weight = arg_tensor(call, WEIGHT);
    geometry *g = NOTES(call, geometry);
    g->groups = arg_int(call, GROUPS);
    TRY(check_operands(input, weight, arg_optional_tensor(call, BIAS), g->groups));
    TRY(arg_pair(call, STRIDE, 1, g->stride));
    TRY(arg_pair(call, PADDING, 0, g->padding));
    TRY(arg_pair(call, DILATION, 1, g->dilation));
    shape sizes = shape_of(input);
    sizes.sizes[sizes.rank - 3] = weight->sizes[0];
    for (int axis = 0; axis < 2; axis++) {
        int64_t *size = &sizes.sizes[sizes.rank - 2 + axis];
        int64_t padded = *size + 2 * g->padding[axis];
        int64_t reach = 0;
        REQUIRE(checked_mul(weight->sizes[2 + axis] - 1, g->dilation[axis], &reach) && reach < padded,
                "the weight %s reaches past the padded input %s", tensor_text(weight).text,
                tensor_text(input).text);
        *size = (padded - reach - 1) / g->stride[axis] + 1;
    }
    tensor batch = with_batch(input);
    /* Inside a model the result stays as the kernel writes it, since the next convolution wants it so. */
    bool channels_last = call->schema->parameter_count > PACKED ||
                         suggest_format(&batch) == RUSH_CHANNELS_LAST ||
                         suggest_format(weight) == RUSH_CHANNELS_LAST;
    dim_order order = sizes.rank == 4 ? CHANNELS_LAST_2D : (dim_order){{1, 2, 0}};
    return declare_output(call, input->dtype, &sizes, channels_last ? order : ROW_MAJOR);
}

/* The input with contiguous channels and its zero padding in place. */
static tensor padded_image(op_context *context, const tensor *input, const geometry *g) {
    rush_dtype dtype = dtype_computed_as(input->dtype);
    if (g->padding[0] == 0 && g->padding[1] == 0)
        return input->dtype == dtype && input->strides[1] == 1
                   ? *input
                   : as_dense(context, input, dtype, CHANNELS_LAST_2D);
    int64_t low[RUSH_MAX_RANK] = {0, 0, g->padding[0], g->padding[1]};
    tensor image = *input;
    image.sizes[2] += 2 * low[2];
    image.sizes[3] += 2 * low[3];
    image = new_temporary(context, &image, dtype, CHANNELS_LAST_2D);
    emit_constant_pad(context, &image, input, low, rush_value_int(0));
    return image;
}

static void emit_convolution(op_context *context, const tensor *out, const tensor *image,
                             const tensor *weight, const tensor *packed, const tensor *bias,
                             const geometry *g) {
    /* A stride or dilation that no window ever uses must not overflow. */
    tensor corners = {
        .rank = 3, .sizes = {out->sizes[0], out->sizes[2], out->sizes[3]}, .strides = {image->strides[0]}};
    tensor window = {
        .rank = 3, .sizes = {weight->sizes[2], weight->sizes[3], weight->sizes[1]}, .strides = {0, 0, 1}};
    for (int axis = 0; axis < 2; axis++) {
        corners.strides[1 + axis] = image->strides[2 + axis] * min64(g->stride[axis], image->sizes[2 + axis]);
        window.strides[axis] = image->strides[2 + axis] * min64(g->dilation[axis], image->sizes[2 + axis]);
    }
    matmul_parameters p = {
        .rows = nest_over(&corners, 1, 3), .n = out->sizes[1], .c_row_step = out->sizes[1]};
    if (is_depthwise(weight, g->groups)) {
        p.taps = nest_over(&window, 1, 2);
        p.blocks = split_into_tasks(p.rows.count, p.n * p.taps.count / 2);
        emit(context, &(launch){&kernels_for(out->dtype)->depthwise,
                                PARAMETERS(p),
                                {image, packed, bias},
                                {out},
                                .flops = 2 * (double)tensor_numel(out) * (double)p.taps.count});
        return;
    }
    p.n /= g->groups;
    p.b_is_packed = true;
    p.batches = (loop_nest){1, BATCH_OPERANDS, g->groups, {g->groups, 1}};
    p.batches.strides[0][BATCH_C] = p.batches.strides[0][BATCH_BIAS] = p.n;
    p.batches.strides[0][BATCH_A] = weight->sizes[1];
    p.batches.strides[0][BATCH_B] = packed->strides[0];
    set_depth(&p, &window);
    emit_matmul(context, &p, out, (const tensor *[MAX_KERNEL_INPUTS]){image, packed, bias});
}

static void conv2d_cpu(op_call *call) {
    op_context *context = call->context;
    const geometry *g = NOTES(call, geometry);
    const tensor *weight = arg_tensor(call, WEIGHT);
    rush_dtype dtype = dtype_computed_as(weight->dtype);
    tensor input = with_batch(arg_tensor(call, INPUT));
    tensor out = with_batch(call->outputs);
    tensor packed = describe_packed_filters(weight, g->groups);
    if (call->schema->parameter_count > PACKED) {
        packed = *arg_tensor(call, PACKED);
    } else {
        context_allocate(context, &packed);
        emit_pack_filters(context, &packed, weight, g->groups);
    }
    tensor bias =
        arg_is_none(call, BIAS) ? (tensor){0} : as_dense(context, arg_tensor(call, BIAS), dtype, ROW_MAJOR);
    tensor image = padded_image(context, &input, g);
    tensor result = result_buffer(context, &out, dtype, CHANNELS_LAST_2D);
    emit_convolution(context, &result, &image, weight, &packed, arg_is_none(call, BIAS) ? NULL : &bias, g);
    emit_copy(context, &out, &result);
}

#define CONV2D_PARAMETERS                                                                                 \
    "Tensor input, Tensor weight, Tensor? bias=None, SymInt[2] stride=[1, 1], SymInt[2] padding=[0, 0], " \
    "SymInt[2] dilation=[1, 1], SymInt groups=1"

const op_row convolution_rows[] = {
    {"aten::conv2d(" CONV2D_PARAMETERS ") -> Tensor", conv2d_meta, conv2d_cpu},
    {"rush::packed_conv2d(" CONV2D_PARAMETERS ", Tensor packed) -> Tensor", conv2d_meta, conv2d_cpu},
    {0},
};
