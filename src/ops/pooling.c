/* Max and average pooling of images. */
#include "kernels/reduction.h"
#include "ops/elementwise.h"
#include "ops/op.h"

enum { MAXIMUM, AVERAGE };

static rush_status declare_pooled(op_call *call) {
    const tensor *self = arg_tensor(call, 0);
    const pool_parameters *p = NOTES(call, pool_parameters);
    shape sizes = shape_of(self);
    sizes.sizes[sizes.rank - 2] = p->height.output_size;
    sizes.sizes[sizes.rank - 1] = p->width.output_size;
    TRY(declare_output(call, self->dtype, &sizes, suggest_order(self)));
    return call->schema->result_count == 2 ? declare_output(call, RUSH_INT64, &sizes, suggest_order(self))
                                           : RUSH_OK;
}

/* In ceil mode a last, partial window counts if it starts inside the input or its left padding. */
static int64_t pooled_size(const pool_axis *a, bool ceil_mode) {
    int64_t room = a->size + 2 * a->padding - (a->window - 1) * a->dilation - 1;
    int64_t count = floor_div(room + (ceil_mode ? a->stride - 1 : 0), a->stride) + 1;
    return count - (ceil_mode && (count - 1) * a->stride >= a->size + a->padding);
}

static rush_status max_pool_meta(op_call *call) {
    const tensor *self = arg_tensor(call, 0);
    int64_t window[2];
    int64_t stride[2];
    int64_t padding[2];
    int64_t dilation[2];
    TRY(require_images(self));
    REQUIRE(self->dtype != RUSH_BOOL, "is not defined for bool");
    TRY(arg_pair(call, 1, 1, window));
    TRY(arg_pair(call, arg_list(call, 2).count ? 2 : 1, 1, stride));
    TRY(arg_pair(call, 3, 0, padding));
    TRY(arg_pair(call, 4, 1, dilation));
    pool_parameters *p = NOTES(call, pool_parameters);
    for (int i = 0; i < 2; i++) {
        pool_axis *axis = i == 0 ? &p->height : &p->width;
        *axis =
            (pool_axis){self->sizes[self->rank - 2 + i], 0, 0, window[i], stride[i], padding[i], dilation[i]};
        REQUIRE(padding[i] <= window[i] / 2, "the padding %s is more than half of the window %s",
                sizes_text(2, padding).text, sizes_text(2, window).text);
        axis->output_size = pooled_size(axis, arg_bool(call, 5));
        REQUIRE(axis->output_size > 0, "the window %s reaches past the padded input %s",
                sizes_text(2, window).text, tensor_text(self).text);
    }
    return declare_pooled(call);
}

static rush_status adaptive_pool_meta(op_call *call) {
    const tensor *self = arg_tensor(call, 0);
    int64_t sizes[2];
    REQUIRE((self->rank == 3 || self->rank == 4) &&
                min64(self->sizes[self->rank - 2], self->sizes[self->rank - 1]) > 0,
            "the input must be [N, C, H, W] or [C, H, W] with H and W not empty, but is %s",
            tensor_text(self).text);
    TRY(require_float(self, "the input"));
    REQUIRE(arg_list(call, 1).count == 2, "output_size must have 2 entries");
    TRY(arg_pair(call, 1, 0, sizes));
    pool_parameters *p = NOTES(call, pool_parameters);
    p->average = call->row->variant == AVERAGE;
    p->height = (pool_axis){.size = self->sizes[self->rank - 2], .output_size = sizes[0]};
    p->width = (pool_axis){.size = self->sizes[self->rank - 1], .output_size = sizes[1]};
    if (max64(p->height.size, p->width.size) > INT32_MAX)
        return FAIL(RUSH_UNSUPPORTED, "a side of the input %s is longer than %d", tensor_text(self).text,
                    INT32_MAX);
    return declare_pooled(call);
}

static void pool_cpu(op_call *call) {
    op_context *context = call->context;
    rush_dtype dtype = dtype_computed_as(call->outputs->dtype);
    tensor image = with_batch(arg_tensor(call, 0));
    if (image.dtype != dtype || image.strides[1] != 1)
        image = as_dense(context, &image, dtype, CHANNELS_LAST_2D);
    pool_parameters p = *NOTES(call, pool_parameters);
    p.batch = image.sizes[0];
    p.channels = image.sizes[1];
    p.batch_step = image.strides[0];
    p.height.step = image.strides[2];
    p.width.step = image.strides[3];

    launch work = {&kernels_for(dtype)->pool, PARAMETERS(p), {&image}};
    tensor outs[MAX_KERNEL_OUTPUTS];
    tensor results[MAX_KERNEL_OUTPUTS];
    for (size_t i = 0; i < call->output_count; i++) {
        outs[i] = with_batch(&call->outputs[i]);
        results[i] = result_buffer(context, &outs[i], i == 0 ? dtype : RUSH_INT64, CHANNELS_LAST_2D);
        work.outputs[i] = &results[i];
    }
    emit(context, &work);
    for (size_t i = 0; i < call->output_count; i++)
        emit_copy(context, &outs[i], &results[i]);
}

#define MAX_POOL_PARAMETERS                                                                          \
    "(Tensor self, int[2] kernel_size, int[2] stride=[], int[2] padding=0, int[2] dilation=1, bool " \
    "ceil_mode=False)"

const op_row pooling_rows[] = {
    {"aten::max_pool2d" MAX_POOL_PARAMETERS " -> Tensor", max_pool_meta, pool_cpu},
    {"aten::max_pool2d_with_indices" MAX_POOL_PARAMETERS " -> (Tensor, Tensor)", max_pool_meta, pool_cpu,
     .out = "max_pool2d_with_indices.out", .out_names = "out indices"},
    {"aten::adaptive_max_pool2d(Tensor self, int[2] output_size) -> (Tensor, Tensor)", adaptive_pool_meta,
     pool_cpu, 0, MAXIMUM, "adaptive_max_pool2d.out", .out_names = "out indices"},
    {"aten::adaptive_avg_pool2d(Tensor self, SymInt[2] output_size) -> Tensor", adaptive_pool_meta, pool_cpu,
     0, AVERAGE, "adaptive_avg_pool2d.out"},
    {0},
};
