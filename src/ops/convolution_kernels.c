/* Which kernels a convolution runs on. Wide groups are a matmul that reads its windows in place from a
 * channels-last image; narrow ones go to the direct kernel. So does a transposed convolution with long lines.
 * Any other is a matmul of each pixel by every tap, and then a sum of the products that land on each output.
 */
#include "ops/convolution.h"
#include "ops/elementwise.h"
#include "ops/matmul.h"
#include "ops/op.h"
#include "ops/resampling.h"

enum {
    MAX_REPEATS = 7, /* up to this depth multiplier, the input's channels are repeated in a copy */
    MAX_DIRECT_DEPTH = 32,
    MAX_STEM_TAPS = 9, /* up to here, copying an image of few channels costs more than the matmul gains */
    SEGMENT_ELEMENTS = 4096,
    BAND_BYTES = 2 << 20,
    LEAST_BAND_PIXELS = 256,
    LEAST_TILED_CELLS = 16, /* in a line of the input, for a tap's weights to repay loading them */
    TILED_CELLS = 96,
};

typedef struct bank_sizes {
    int64_t groups, out, taps, in;
} bank_sizes;

static bank_sizes sizes_of(const filter_bank *filters) {
    const tensor *w = &filters->weight;
    bank_sizes s = {w->sizes[0], w->sizes[1], 1, w->sizes[w->rank - 1]};
    for (int d = 2; d < w->rank - 1; d++)
        s.taps *= w->sizes[d];
    return s;
}

filter_bank as_filter_bank(const tensor *weight, int64_t groups, bool transposed) {
    tensor grouped = view_split_dim(weight, 0, groups);
    return (filter_bank){view_move_dim(&grouped, transposed ? 1 : 2, grouped.rank - 1), transposed};
}

/* Whether the direct kernel applies the weights, and if so how. */
static bool is_direct(const filter_bank *filters, channel_mix *kind) {
    bank_sizes s = sizes_of(filters);
    rush_dtype dtype = dtype_computed_as(filters->weight.dtype);
    int64_t panel = kernels_for(dtype)->panel_columns;
    *kind = MIX_DEPTHWISE;
    if (s.groups > 1 && s.in == 1 && s.out <= MAX_REPEATS) return true;
    *kind = MIX_QUADS;
    if (s.in == QUAD && s.out == QUAD && s.groups >= QUAD && dtype == RUSH_FLOAT32) return true;
    *kind = MIX_DENSE;
    if (filters->transposed || s.taps == 1) return s.groups > 1 && s.in < QUAD;
    if (s.in <= QUAD && s.taps <= MAX_STEM_TAPS) return true;
    return s.out <= panel / 2 || (s.groups > 1 && s.out % panel != 0 && s.in <= MAX_DIRECT_DEPTH);
}

/* [groups, ...window, in, out], or [...window, in, groups, out] for the kinds that count as one group. */
static tensor direct_weights(const filter_bank *filters, channel_mix kind) {
    tensor moved = view_move_dim(&filters->weight, 1, filters->weight.rank - 1);
    return kind == MIX_DENSE ? moved : view_move_dim(&moved, 0, moved.rank - 2);
}

tensor describe_packed_filters(const filter_bank *filters) {
    if (filters->by_winograd) return describe_winograd_filters(filters);
    channel_mix kind = MIX_DENSE;
    bank_sizes s = sizes_of(filters);
    if (!is_direct(filters, &kind)) {
        tensor by_taps = {
            .dtype = filters->weight.dtype, .rank = 3, .sizes = {s.groups, s.taps * s.out, s.in}};
        return describe_packed(filters->transposed ? &by_taps : &filters->weight);
    }
    tensor packed = direct_weights(filters, kind);
    packed.storage = NULL;
    packed.offset = 0;
    packed.dtype = dtype_computed_as(packed.dtype);
    set_strides(&packed, ROW_MAJOR);
    return packed;
}

void emit_pack_filters(op_context *context, const tensor *packed, const filter_bank *filters) {
    channel_mix kind = MIX_DENSE;
    tensor weight = filters->weight;
    if (filters->by_winograd) {
        emit_winograd_filters(context, packed, filters);
        return;
    }
    if (is_direct(filters, &kind)) {
        weight = direct_weights(filters, kind);
        emit_copy(context, packed, &weight);
        return;
    }
    if (filters->transposed) {
        bank_sizes s = sizes_of(filters);
        weight = view_move_dim(&weight, 1, weight.rank - 2);
        weight = as_reshaped(context, &weight, 3, (int64_t[]){s.groups, s.taps * s.out, s.in});
    }
    if (context->status == RUSH_OK) emit_pack(context, packed, &weight);
}

static dim_order channels_last(const tensor *t) {
    return format_order(RUSH_CHANNELS_LAST, t->rank);
}

static tensor with_adjacent_channels(op_context *context, const tensor *input) {
    rush_dtype dtype = dtype_computed_as(input->dtype);
    if (input->dtype == dtype && input->strides[1] == 1) return *input;
    return as_dense(context, input, dtype, channels_last(input));
}

static tensor repeat_channels(op_context *context, const tensor *input, int64_t repeats) {
    tensor source = with_adjacent_channels(context, input);
    tensor image = source;
    image.sizes[1] *= repeats;
    image = new_temporary(context, &image, image.dtype, channels_last(input));
    if (context->status != RUSH_OK) return image;
    tensor by_repeat = view_split_dim(&image, 1, input->sizes[1]);
    source = view_unsqueeze(&source, 2);
    emit_copy(context, &by_repeat, &source);
    return image;
}

/* `p` has its kind, groups, depth and the steps between channels. */
static void launch_direct(op_context *context, const tensor *out, const tensor *image, const convolution *c,
                          direct_parameters *p) {
    if (context->status != RUSH_OK) return;
    int missing = MAX_FILTER_AXES - (out->rank - 2);
    for (int a = 0; a < MAX_FILTER_AXES; a++) {
        p->axes[a] = a < missing ? (filter_axis){1, 1, 1, 1, 0, 1} : c->axes[a - missing];
        p->axes[a].step = a < missing ? 0 : image->strides[2 + a - missing];
    }
    const filter_axis *last = &p->axes[MAX_FILTER_AXES - 1];
    int64_t n = out->sizes[1];
    int64_t strip_pixels = DIRECT_PIXELS * (c->filters.transposed ? last->stride : 1);
    double work = (double)sizes_of(&c->filters).taps * (double)p->depth;
    for (int a = 0; a < MAX_FILTER_AXES && c->filters.transposed; a++)
        work /= (double)p->axes[a].stride;
    p->transposed = c->filters.transposed;
    p->image_step = image->strides[0];
    int64_t most_pixels = p->kind == MIX_TILES ? TILED_CELLS * last->stride : ceil_div(SEGMENT_ELEMENTS, n);
    int64_t segments = ceil_div(last->output_size, most_pixels);
    p->segment_pixels =
        min64(round_up(ceil_div(last->output_size, segments), strip_pixels), last->output_size);
    p->product = (matmul_parameters){.batches.count = 1, .n = n, .c_row_step = n};
    p->product.blocks = split_into_tasks(
        tensor_numel(out) / n / last->output_size * ceil_div(last->output_size, p->segment_pixels),
        (int64_t)__builtin_fmin((double)(p->segment_pixels * n) * (1 + work / 8), 1e9));
    launch step = {direct_convolution_for(out->dtype),
                   PARAMETERS(*p),
                   {image, p->kind == MIX_OVERLAP ? NULL : c->packed, c->bias},
                   {out},
                   .flops = 2 * (double)tensor_numel(out) * work};
    if (!checked_mul(direct_workspace(p), context->threads, &step.workspace_bytes))
        context_note(context, out_of_memory());
    emit(context, &step);
}

static void emit_direct(op_context *context, const tensor *out, const tensor *input, const convolution *c,
                        channel_mix kind) {
    bank_sizes s = sizes_of(&c->filters);
    direct_parameters p = {.kind = kind, .groups = 1, .depth = s.in};
    tensor image = kind == MIX_DEPTHWISE && s.out > 1  ? repeat_channels(context, input, s.out)
                   : kind == MIX_DENSE && s.in <= QUAD ? as_dtype(context, input, out->dtype)
                                                       : with_adjacent_channels(context, input);
    if (kind == MIX_DENSE || kind == MIX_TILES) {
        p.groups = s.groups;
        p.depth_step = image.strides[1];
        p.group_step = s.in * image.strides[1];
    }
    launch_direct(context, out, &image, c, &p);
}

/* The input with adjacent channels, and with as much of its zero padding in place as windows reach. */
static tensor padded_image(op_context *context, const tensor *input, const filter_axis *axes) {
    int64_t low[RUSH_MAX_RANK] = {0};
    tensor image = *input;
    for (int d = 2; d < input->rank; d++) {
        const filter_axis *a = &axes[d - 2];
        low[d] = a->padding;
        image.sizes[d] =
            max64(a->size + a->padding, (a->output_size - 1) * a->stride + (a->taps - 1) * a->dilation + 1);
    }
    if (same_sizes(&image, input)) return with_adjacent_channels(context, input);
    image = new_temporary(context, &image, dtype_computed_as(input->dtype), channels_last(input));
    if (context->status == RUSH_OK) emit_constant_pad(context, &image, input, low, rush_value_int(0));
    return image;
}

static void emit_by_windows(op_context *context, const tensor *out, const tensor *input,
                            const convolution *c) {
    tensor image = padded_image(context, input, c->axes);
    tensor corners = view_select(out, 1, 0);
    tensor window = {.rank = corners.rank};
    corners.strides[0] = image.strides[0];
    for (int a = 0; a < window.rank - 1; a++) {
        /* A stride or dilation that no window ever uses must not overflow. */
        corners.strides[1 + a] = image.strides[2 + a] * min64(c->axes[a].stride, image.sizes[2 + a]);
        window.strides[a] = image.strides[2 + a] * min64(c->axes[a].dilation, image.sizes[2 + a]);
        window.sizes[a] = c->axes[a].taps;
    }
    bank_sizes s = sizes_of(&c->filters);
    window.sizes[window.rank - 1] = s.in;
    window.strides[window.rank - 1] = 1;
    emit_side_by_side(context, out,
                      &(side_by_side){&image, &corners, &window, s.in, c->packed, c->bias, s.out});
}

/* `room` is a vector with space for every pixel's products. */
static void emit_band(op_context *context, const tensor *out, const tensor *image, const convolution *c,
                      const tensor *room) {
    bank_sizes s = sizes_of(&c->filters);
    tensor products = *room;
    products.rank = image->rank;
    for (int d = 0; d < image->rank; d++)
        products.sizes[d] = d == 1 ? s.groups * s.taps * s.out : image->sizes[d];
    set_strides(&products, channels_last(image));
    tensor pixels = view_select(image, 1, 0);
    tensor channels = {.rank = 1, .sizes = {s.in}, .strides = {1}};
    emit_side_by_side(context, &products,
                      &(side_by_side){image, &pixels, &channels, s.in, c->packed, NULL, s.taps * s.out});
    direct_parameters p = {.kind = MIX_OVERLAP, .groups = s.groups, .depth = 1};
    p.group_step = s.taps * s.out;
    p.tap_step = s.out;
    launch_direct(context, out, &products, c, &p);
}

/* Computes `count` outputs along the first axis, from the part of the image that reaches them. */
static void emit_band_at(op_context *context, const tensor *out, const tensor *image, const convolution *c,
                         const tensor *room, int64_t first, int64_t count) {
    filter_axis axes[MAX_FILTER_AXES] = {0};
    axes[0] = c->axes[0];
    for (int a = 1; a < out->rank - 2; a++)
        axes[a] = c->axes[a];
    filter_axis *a = axes;
    int64_t earliest = first + a->padding - (a->taps - 1) * a->dilation;
    int64_t begin = min64(ceil_div(max64(earliest, 0), a->stride), a->size - 1);
    int64_t end = clamp64((first + count - 1 + a->padding) / a->stride + 1, begin + 1, a->size);
    a->size = end - begin;
    a->output_size = count;
    a->padding += first - begin * a->stride;
    tensor band = view_narrow(out, 2, first, count);
    tensor source = view_narrow(image, 2, begin, a->size);
    emit_band(context, &band, &source, &(convolution){c->filters, c->packed, c->bias, axes}, room);
}

/* The products are several times the output's size, so a large input goes in bands that stay in cache: whole
 * images if they are small, and otherwise parts of one, which overlap by a small share. */
static void emit_by_overlaps(op_context *context, const tensor *out, const tensor *input,
                             const convolution *c) {
    bank_sizes s = sizes_of(&c->filters);
    const filter_axis *a = c->axes;
    tensor image = with_adjacent_channels(context, input);
    int64_t columns = s.groups * s.taps * s.out;
    int64_t slice_pixels = tensor_numel(input) / input->sizes[0] / input->sizes[1] / a->size;
    int64_t pixels =
        max64(BAND_BYTES / dtype_size(out->dtype) / columns, LEAST_BAND_PIXELS) * context->threads;
    int64_t overlap = (a->taps - 1) * a->dilation / a->stride;
    int64_t slices = min64(max64(ceil_div(pixels, slice_pixels), 16 * overlap), a->size);
    int64_t images = clamp64(pixels / (slice_pixels * a->size), 1, input->sizes[0]);
    int64_t outputs = slices == a->size ? a->output_size : slices * a->stride;
    tensor room =
        new_row_major(context, out->dtype, 2,
                      (int64_t[]){images * min64(slices + overlap + 1, a->size) * slice_pixels, columns});
    for (int64_t i = 0; i < input->sizes[0] && context->status == RUSH_OK; i += images) {
        tensor to = view_narrow(out, 0, i, min64(images, input->sizes[0] - i));
        tensor from = view_narrow(&image, 0, i, to.sizes[0]);
        for (int64_t first = 0; first < a->output_size; first += outputs)
            emit_band_at(context, &to, &from, c, &room, first, min64(outputs, a->output_size - first));
    }
}

void emit_convolution(op_context *context, const tensor *out, const tensor *input, const convolution *c) {
    if (tensor_numel(out) == 0) return;
    rush_dtype dtype = dtype_computed_as(out->dtype);
    convolution widened = *c;
    tensor bias = c->bias ? as_dense(context, c->bias, dtype, ROW_MAJOR) : (tensor){0};
    if (c->bias) widened.bias = &bias;
    tensor result = result_buffer(context, out, dtype, channels_last(out));
    if (context->status != RUSH_OK) return;
    channel_mix kind = MIX_DENSE;
    tensor image = c->filters.by_winograd ? with_adjacent_channels(context, input) : *input;
    if (c->filters.by_winograd)
        emit_by_winograd(context, &result, &image, &widened);
    else if (is_direct(&c->filters, &kind))
        emit_direct(context, &result, input, &widened, kind);
    else if (!c->filters.transposed)
        emit_by_windows(context, &result, input, &widened);
    else if (sizes_of(&c->filters).out % TILED_CHANNELS == 0 &&
             input->sizes[input->rank - 1] >= LEAST_TILED_CELLS)
        emit_direct(context, &result, input, &widened, MIX_TILES);
    else
        emit_by_overlaps(context, &result, input, &widened);
    emit_copy(context, out, &result);
}
