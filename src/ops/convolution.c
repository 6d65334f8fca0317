/* The convolution operators. They differ in the order and form of their arguments, which are read by name. */
#include "ops/convolution.h"

#include "ops/gpu_products.h"

#include <string.h>

enum { INPUT, WEIGHT, BIAS };

typedef struct geometry {
    int axis_count;
    bool transposed;
    int64_t groups;
    filter_axis axes[MAX_FILTER_AXES];
} geometry;

/* An option that the schema lacks, or that is a string, has its least value. */
static rush_status read_entry(const op_call *call, const char *name, int axis, int64_t least,
                              int64_t *entry) {
    int64_t entries[MAX_FILTER_AXES] = {least, least, least};
    if (arg_named(call, name).kind == RUSH_KIND_LIST)
        TRY(arg_per_axis(call, name, (per_axis){NOTES(call, geometry)->axis_count, least, INT32_MAX},
                         entries));
    *entry = entries[axis];
    return RUSH_OK;
}

static rush_status check_operands(const op_call *call, const geometry *g, int64_t *out_channels) {
    const tensor *input = arg_tensor(call, INPUT);
    const tensor *weight = arg_tensor(call, WEIGHT);
    const tensor *bias = arg_optional_tensor(call, BIAS);
    int axes = call->row->variant % CONVOLUTION_TRANSPOSED;
    REQUIRE(g->axis_count >= 1 && g->axis_count <= MAX_FILTER_AXES && (!axes || axes == g->axis_count) &&
                tensor_numel(weight) > 0,
            "the weight must have %s dimensions, none empty, but is %s",
            ((const char *[]){"3 to 5", "3", "4", "5"})[axes], tensor_text(weight).text);
    bool may_lack_batch = axes || arg_named(call, "packed").kind == RUSH_KIND_TENSOR;
    REQUIRE(input->rank == weight->rank || (may_lack_batch && input->rank == weight->rank - 1),
            "the input must have as many dimensions as the weight %s%s, but is %s", tensor_text(weight).text,
            may_lack_batch ? ", or one fewer" : "", tensor_text(input).text);
    TRY(require_same_dtype(input, "the input", weight, "the weight"));
    REQUIRE(input->dtype != RUSH_BOOL, "is not defined for bool");
    int64_t channels = input->sizes[input->rank - 1 - g->axis_count];
    REQUIRE(g->groups > 0 && weight->sizes[0] % g->groups == 0 &&
                channels == (g->transposed ? weight->sizes[0] : weight->sizes[1] * g->groups),
            "the input %s does not fit the weight %s in %" PRId64 " groups", tensor_text(input).text,
            tensor_text(weight).text, g->groups);
    *out_channels = g->transposed ? weight->sizes[1] * g->groups : weight->sizes[0];
    if (!bias) return RUSH_OK;
    REQUIRE(bias->rank == 1 && bias->sizes[0] == *out_channels, "the bias %s does not fit the weight %s",
            tensor_text(bias).text, tensor_text(weight).text);
    return require_same_dtype(input, "the input", bias, "the bias");
}

/* `reach` is from the first tap to the last. */
static rush_status size_plain_axis(const op_call *call, filter_axis *a, int64_t reach) {
    rush_value name = arg_named(call, "padding");
    if (name.kind != RUSH_KIND_STRING) name = arg_named(call, "padding_name");
    int64_t padding = 2 * a->padding;
    if (name.kind == RUSH_KIND_STRING && strcmp(name.string, "valid") != 0) {
        REQUIRE(strcmp(name.string, "same") == 0, "padding must be \"valid\" or \"same\", not \"%s\"",
                name.string);
        REQUIRE(a->stride == 1, "padding \"same\" needs a stride of 1, not %" PRId64, a->stride);
        padding = reach;
        a->padding = reach / 2;
    }
    REQUIRE(reach < a->size + padding, "the weight %s reaches past the padded input %s",
            tensor_text(arg_tensor(call, WEIGHT)).text, tensor_text(arg_tensor(call, INPUT)).text);
    a->output_size = (a->size + padding - reach - 1) / a->stride + 1;
    return RUSH_OK;
}

static rush_status size_transposed_axis(const op_call *call, filter_axis *a, int64_t reach, int64_t extra) {
    const tensor *input = arg_tensor(call, INPUT);
    REQUIRE(extra < max64(a->stride, a->dilation),
            "output_padding must be smaller than the stride or the dilation, but is %" PRId64, extra);
    REQUIRE(a->size > 0, "the input %s has an empty axis", tensor_text(input).text);
    int64_t span = 0;
    REQUIRE(checked_mul(a->size - 1, a->stride, &span) && span <= MAX_TENSOR_BYTES,
            "a stride of %" PRId64 " makes the result of %s too large", a->stride, tensor_text(input).text);
    a->output_size = span + reach + 1 + extra - 2 * a->padding;
    REQUIRE(a->output_size >= 0, "a padding of %" PRId64 " is more than the result of %s has", a->padding,
            tensor_text(input).text);
    return RUSH_OK;
}

static rush_status read_axis(const op_call *call, geometry *g, int axis) {
    const tensor *input = arg_tensor(call, INPUT);
    const tensor *weight = arg_tensor(call, WEIGHT);
    filter_axis *a = &g->axes[axis];
    int64_t extra = 0;
    int64_t reach = 0;
    a->size = input->sizes[input->rank - g->axis_count + axis];
    a->taps = weight->sizes[2 + axis];
    TRY(read_entry(call, "stride", axis, 1, &a->stride));
    TRY(read_entry(call, "padding", axis, 0, &a->padding));
    TRY(read_entry(call, "dilation", axis, 1, &a->dilation));
    TRY(read_entry(call, "output_padding", axis, 0, &extra));
    REQUIRE(checked_mul(a->taps - 1, a->dilation, &reach) && reach <= MAX_TENSOR_BYTES,
            "a dilation of %" PRId64 " makes the weight %s too large", a->dilation, tensor_text(weight).text);
    return g->transposed ? size_transposed_axis(call, a, reach, extra) : size_plain_axis(call, a, reach);
}

static tensor batched(const tensor *t, const geometry *g) {
    return t->rank == g->axis_count + 2 ? *t : view_unsqueeze(t, 0);
}

/* Inside a model the result stays as the kernel writes it, since the next convolution wants it so. */
static dim_order result_order(const op_call *call, const geometry *g) {
    const tensor *input = arg_tensor(call, INPUT);
    tensor batch = batched(input, g);
    const op_context *context = call->context;
    bool kernel_chooses = is_on_gpu(context)
                              ? context->recorder && convolves_on_tensor_cores(context, input->dtype)
                              : arg_named(call, "packed").kind == RUSH_KIND_TENSOR;
    bool channels_last = kernel_chooses || suggest_format(&batch) != RUSH_CONTIGUOUS_FORMAT ||
                         suggest_format(arg_tensor(call, WEIGHT)) != RUSH_CONTIGUOUS_FORMAT;
    dim_order order = channels_last ? format_order(RUSH_CHANNELS_LAST, batch.rank) : ROW_MAJOR;
    for (int d = 0; d < input->rank && input->rank < batch.rank; d++)
        order.dims[d] = order.dims[d + 1] - 1;
    return order;
}

static rush_status convolution_meta(op_call *call) {
    geometry *g = NOTES(call, geometry);
    rush_value transposed = arg_named(call, "transposed");
    g->axis_count = arg_tensor(call, WEIGHT)->rank - 2;
    g->groups = arg_named(call, "groups").integer;
    g->transposed =
        transposed.kind == RUSH_KIND_BOOL ? transposed.boolean : call->row->variant > CONVOLUTION_TRANSPOSED;
    int64_t out_channels = 0;
    TRY(check_operands(call, g, &out_channels));
    shape sizes = shape_of(arg_tensor(call, INPUT));
    int first_axis = sizes.rank - g->axis_count;
    sizes.sizes[first_axis - 1] = out_channels;
    for (int axis = 0; axis < g->axis_count; axis++) {
        TRY(read_axis(call, g, axis));
        sizes.sizes[first_axis + axis] = g->axes[axis].output_size;
    }
    return declare_output(call, arg_tensor(call, INPUT)->dtype, &sizes, result_order(call, g));
}

static void convolution_cpu(op_call *call) {
    const geometry *g = NOTES(call, geometry);
    tensor input = batched(arg_tensor(call, INPUT), g);
    tensor out = batched(call->outputs, g);
    rush_value given = arg_named(call, "packed");
    if (is_on_gpu(call->context)) {
        const tensor *weight = given.kind == RUSH_KIND_TENSOR ? given.tensor : arg_tensor(call, WEIGHT);
        emit_gpu_convolution(call->context, &out,
                             &(convolution_operands){&input, weight, arg_optional_tensor(call, BIAS), g->axes,
                                                     g->groups, g->transposed});
        return;
    }
    filter_bank filters = as_filter_bank(arg_tensor(call, WEIGHT), g->groups, g->transposed);
    rush_value by_winograd = arg_named(call, "by_winograd");
    filters.by_winograd = by_winograd.kind == RUSH_KIND_BOOL && by_winograd.boolean;
    tensor packed = describe_packed_filters(&filters);
    if (given.kind == RUSH_KIND_TENSOR) {
        packed = *given.tensor;
    } else {
        context_allocate(call->context, &packed);
        emit_pack_filters(call->context, &packed, &filters);
    }
    emit_convolution(call->context, &out, &input,
                     &(convolution){filters, &packed, arg_optional_tensor(call, BIAS), g->axes});
}

#define OPERANDS "(Tensor input, Tensor weight, Tensor? bias=None, "
#define GENERAL_PARAMETERS                                                                               \
    "(Tensor input, Tensor weight, Tensor? bias, SymInt[] stride, SymInt[] padding, SymInt[] dilation, " \
    "bool transposed, SymInt[] output_padding, SymInt groups"

#define PLAIN_ROW(axes, overload, ones, padding)                                               \
    {                                                                                          \
        "aten::conv" #axes "d" overload OPERANDS "SymInt[" #axes "] stride=" ones ", " padding \
        ", SymInt[" #axes "] dilation=" ones ", SymInt groups=1) -> Tensor",                   \
            convolution_meta, convolution_cpu, .variant = (axes)                               \
    }

#define TRANSPOSED_ROW(axes, overload, ones, zeros)                                         \
    {                                                                                       \
        "aten::conv_transpose" #axes "d" overload OPERANDS "SymInt[" #axes "] stride=" ones \
        ", SymInt[" #axes "] padding=" zeros ", SymInt[" #axes "] output_padding=" zeros    \
        ", SymInt groups=1, SymInt[" #axes "] dilation=" ones ") -> Tensor",                \
            convolution_meta, convolution_cpu, .variant = CONVOLUTION_TRANSPOSED + (axes)   \
    }

const op_row convolution_rows[] = {
    {"aten::convolution" GENERAL_PARAMETERS ") -> Tensor", convolution_meta, convolution_cpu,
     .out = "convolution.out"},
    {"aten::_convolution" GENERAL_PARAMETERS
     ", bool benchmark, bool deterministic, bool cudnn_enabled, bool allow_tf32) -> Tensor",
     convolution_meta, convolution_cpu, .out = "_convolution.out"},
    PLAIN_ROW(1, "", "[1]", "SymInt[1] padding=[0]"),
    PLAIN_ROW(2, "", "[1, 1]", "SymInt[2] padding=[0, 0]"),
    PLAIN_ROW(3, "", "[1, 1, 1]", "SymInt[3] padding=[0, 0, 0]"),
    PLAIN_ROW(1, ".padding", "[1]", "str padding=\"valid\""),
    PLAIN_ROW(2, ".padding", "[1, 1]", "str padding=\"valid\""),
    PLAIN_ROW(3, ".padding", "[1, 1, 1]", "str padding=\"valid\""),
    TRANSPOSED_ROW(1, "", "[1]", "[0]"),
    TRANSPOSED_ROW(2, ".input", "[1, 1]", "[0, 0]"),
    TRANSPOSED_ROW(3, ".input", "[1, 1, 1]", "[0, 0, 0]"),
    {"rush::packed_convolution" OPERANDS
     "SymInt[1] stride=[1], SymInt[1] padding=[0], SymInt[1] dilation=[1], "
     "bool transposed=False, SymInt[1] output_padding=[0], SymInt groups=1, str? padding_name=None, "
     "Tensor packed, bool by_winograd=False) -> Tensor",
     convolution_meta, convolution_cpu},
    {0},
};

bool is_convolution(const op_row *row) {
    return row->meta == convolution_meta;
}
