/* Padding and nearest upsampling: operators that map each axis of the result to an axis of the input. */
#include "ops/resampling.h"

#include "ops/elementwise.h"
#include "ops/indexing.h"
#include "ops/op.h"

#include <math.h>
#include <string.h>

void emit_constant_pad(op_context *context, const tensor *out, const tensor *input, const int64_t *low,
                       rush_value value) {
    tensor inside = *out;
    tensor kept = *input;
    for (int d = 0; d < out->rank; d++) {
        int64_t begin = clamp64(low[d], 0, out->sizes[d]);
        int64_t end = clamp64(low[d] + input->sizes[d], begin, out->sizes[d]);
        tensor before = view_narrow(&inside, d, 0, begin);
        tensor after = view_narrow(&inside, d, end, out->sizes[d] - end);
        if (begin > 0) emit_fill(context, &before, value);
        if (end < out->sizes[d]) emit_fill(context, &after, value);
        inside = view_narrow(&inside, d, begin, end - begin);
        kept = view_narrow(&kept, d, clamp64(begin - low[d], 0, input->sizes[d]), end - begin);
    }
    emit_copy(context, &inside, &kept);
}

typedef struct resampling {
    bool constant;
    int first_axis;
    axis_parameters axes[RUSH_MAX_RANK]; /* by dimension */
} resampling;

static rush_status declare_resampled(op_call *call) {
    const tensor *self = arg_tensor(call, 0);
    const resampling *r = NOTES(call, resampling);
    shape sizes = shape_of(self);
    for (int d = r->first_axis; d < self->rank; d++)
        sizes.sizes[d] = r->axes[d].output_size;
    bool circular = !r->constant && r->axes[r->first_axis].rule == AXIS_CIRCULAR;
    return declare_output(call, self->dtype, &sizes, circular ? ROW_MAJOR : suggest_order(self));
}

static void resample_cpu(op_call *call) {
    op_context *context = call->context;
    const tensor *self = arg_tensor(call, 0);
    const resampling *r = NOTES(call, resampling);
    if (r->constant) {
        int64_t low[RUSH_MAX_RANK];
        for (int d = 0; d < RUSH_MAX_RANK; d++)
            low[d] = r->axes[d].low;
        rush_value value = arg_named(call, "value");
        emit_constant_pad(context, call->outputs, self, low, is_number(&value) ? value : rush_value_int(0));
        return;
    }
    tensor walk = *self;
    take_index indices[RUSH_MAX_RANK];
    for (int d = r->first_axis; d < self->rank; d++) {
        axis_parameters axis = r->axes[d];
        tensor cells = new_row_major(context, RUSH_INT64, 1, &axis.output_size);
        emit(context, &(launch){&axis_kernel, PARAMETERS(axis), .outputs = {&cells}});
        indices[d - r->first_axis] =
            (take_index){view_placed_at(&cells, d, self->rank), {axis.size, self->strides[d]}};
        walk.sizes[d] = axis.output_size;
        walk.strides[d] = 0;
    }
    emit_take(context, call->outputs, self, &walk, indices, self->rank - r->first_axis);
}

static bool padding_fits(const resampling *r, const axis_parameters *a) {
    int64_t kept = a->size + min64(a->low, 0) + min64(a->high, 0);
    if (r->constant) return kept >= 0;
    if (a->rule == AXIS_REPLICATE) return a->output_size > 0;
    if (a->rule == AXIS_REFLECT) return a->output_size > 0 && max64(a->low, a->high) < a->size;
    return a->output_size >= 0 && max64(a->low, a->high) <= kept;
}

static rush_status read_pad_mode(const op_call *call, resampling *r, axis_rule *rule) {
    static const char *const modes[] = {
        [AXIS_REPLICATE] = "replicate", [AXIS_REFLECT] = "reflect", [AXIS_CIRCULAR] = "circular"};
    const tensor *self = arg_tensor(call, 0);
    const char *mode = call->arguments[2].string;
    rush_value value = call->arguments[3];
    r->constant = strcmp(mode, "constant") == 0;
    if (r->constant) return is_number(&value) ? require_fits(&value, self->dtype) : RUSH_OK;
    while (*rule < COUNT_OF(modes) && strcmp(mode, modes[*rule]) != 0)
        ++*rule;
    REQUIRE(*rule < COUNT_OF(modes),
            "mode must be 'constant', 'reflect', 'replicate' or 'circular', not '%s'", mode);
    REQUIRE(!is_number(&value) || value.real == 0, "the mode '%s' takes no value", mode);
    int axes = self->rank - r->first_axis;
    REQUIRE(axes >= 1 && axes <= 3 && (r->first_axis == 1 || r->first_axis == 2),
            "the mode '%s' pads 1 to 3 dimensions and leaves 1 or 2, so it cannot pad %d of %s", mode, axes,
            tensor_text(self).text);
    for (int d = r->first_axis - 1; d < self->rank && *rule != AXIS_CIRCULAR; d++)
        REQUIRE(self->sizes[d] > 0, "only the batch of the input %s may be empty", tensor_text(self).text);
    return RUSH_OK;
}

static rush_status pad_meta(op_call *call) {
    const tensor *self = arg_tensor(call, 0);
    rush_list pads = call->arguments[1].list;
    resampling *r = NOTES(call, resampling);
    REQUIRE(pads.count % 2 == 0 && pads.count / 2 <= (size_t)self->rank,
            "pad must have two entries for each padded dimension of %s, but has %zu", tensor_text(self).text,
            pads.count);
    r->first_axis = self->rank - (int)pads.count / 2;
    axis_rule rule = 0;
    TRY(read_pad_mode(call, r, &rule));
    for (int d = r->first_axis; d < self->rank; d++) {
        const rush_value *pair = &pads.items[2 * (size_t)(self->rank - 1 - d)];
        axis_parameters *a = &r->axes[d];
        *a = (axis_parameters){rule, self->sizes[d], .low = pair[0].integer, .high = pair[1].integer};
        bool in_range =
            min64(a->low, a->high) >= -MAX_TENSOR_BYTES && max64(a->low, a->high) <= MAX_TENSOR_BYTES;
        if (in_range) a->output_size = a->size + a->low + a->high;
        REQUIRE(in_range && padding_fits(r, a),
                "the padding (%" PRId64 ", %" PRId64 ") does not fit dimension %d of %s", a->low, a->high, d,
                tensor_text(self).text);
    }
    return declare_resampled(call);
}

static rush_status upsample_meta(op_call *call) {
    const tensor *self = arg_tensor(call, 0);
    REQUIRE(self->rank == 4, "the input must be [N, C, H, W], but is %s", tensor_text(self).text);
    TRY(require_images(self));
    REQUIRE(arg_is_none(call, 1) != arg_is_none(call, 2),
            "give exactly one of output_size and scale_factors");
    bool by_factor = arg_is_none(call, 1);
    rush_list given = arg_list(call, by_factor ? 2 : 1);
    REQUIRE(given.count == 2, "needs a size or factor for each of 2 dimensions, but got %zu", given.count);
    resampling *r = NOTES(call, resampling);
    r->first_axis = 2;
    for (int d = 2; d < 4; d++) {
        const rush_value *entry = &given.items[d - 2];
        double size =
            by_factor ? floor((double)self->sizes[d] * number_as_float(entry)) : number_as_float(entry);
        REQUIRE(size >= 1 && size <= (double)MAX_TENSOR_BYTES,
                "dimension %d of the result would have size %g", d, size);
        r->axes[d] = (axis_parameters){call->row->variant, self->sizes[d], .output_size = (int64_t)size};
        r->axes[d].scale =
            by_factor ? (float)(1 / number_as_float(entry)) : (float)self->sizes[d] / (float)size;
    }
    return declare_resampled(call);
}

#define UPSAMPLE_PARAMETERS "(Tensor input, SymInt[]? output_size, float[]? scale_factors) -> Tensor"

const op_row resampling_rows[] = {
    {"aten::pad(Tensor self, SymInt[] pad, str mode=\"constant\", float? value=None) -> Tensor", pad_meta,
     resample_cpu},
    {"aten::upsample_nearest2d.vec" UPSAMPLE_PARAMETERS, upsample_meta, resample_cpu, 0, AXIS_NEAREST,
     "upsample_nearest2d.vec_out"},
    {"aten::_upsample_nearest_exact2d.vec" UPSAMPLE_PARAMETERS, upsample_meta, resample_cpu, 0,
     AXIS_NEAREST_EXACT},
    {0},
};
