/* When a convolution goes by Winograd's method, and how its work is cut up. */
#include "kernels/winograd.h"

#include "ops/convolution.h"
#include "ops/matmul.h"

enum {
    LEAST_PATCHES = 12, /* with fewer, the time goes in reading filters that are four times as large */
    LEAST_BLOCK_PATCHES = 24,
    CACHED_BLOCK_BYTES = 384 << 10,
    MOST_BLOCK_COLUMNS = 256,
    TASKS_PER_THREAD = 6,
};

static int64_t patches_in(int64_t images, int64_t height, int64_t width) {
    return images * ceil_div(height, WINOGRAD_SIDE) * ceil_div(width, WINOGRAD_SIDE);
}

bool gains_by_winograd(const filter_bank *filters, const tensor *out) {
    const tensor *w = &filters->weight;
    if (filters->transposed || w->dtype != RUSH_FLOAT32 || w->rank != 5 || out->rank != 4) return false;
    int64_t patches = patches_in(out->sizes[0], out->sizes[2], out->sizes[3]);
    int64_t pixels = out->sizes[0] * out->sizes[2] * out->sizes[3];
    return w->sizes[0] == 1 && w->sizes[2] == WINOGRAD_TAPS && w->sizes[3] == WINOGRAD_TAPS &&
           min64(w->sizes[1], w->sizes[4]) >= WINOGRAD_LEAST_CHANNELS && patches >= LEAST_PATCHES &&
           2 * pixels > patches * WINOGRAD_SIDE * WINOGRAD_SIDE;
}

tensor describe_winograd_filters(const filter_bank *filters) {
    const tensor *w = &filters->weight;
    return describe_packed(
        &(tensor){.dtype = w->dtype, .rank = 3, .sizes = {WINOGRAD_POINTS, w->sizes[1], w->sizes[4]}});
}

void emit_winograd_filters(op_context *context, const tensor *packed, const filter_bank *filters) {
    tensor by_taps = as_packed(context, &filters->weight);
    winograd_filter_parameters p = {packed->sizes[1], packed->sizes[2]};
    emit(context,
         &(launch){&winograd_for(RUSH_FLOAT32)->transform_filters, PARAMETERS(p), {&by_taps}, {packed}});
}

/* An odd number of cache lines, so that a patch's points spread over the cache's sets. */
static int64_t spread_out(int64_t floats) {
    int64_t line = CACHE_LINE / sizeof(float);
    return (ceil_div(floats, line) | 1) * line;
}

/* Each block of patches reads all of its columns' filters, and each block of columns transforms the inputs
 * again. So small filters go with blocks that stay in L2, and large ones with tall blocks. */
static void plan_blocks(winograd_parameters *p, int threads) {
    matmul_parameters *product = &p->product;
    const kernel_set *kernels = kernels_for(RUSH_FLOAT32);
    int64_t panels = max64(product->n / kernels->panel_columns, 1);
    int64_t patch_bytes = WINOGRAD_POINTS * (p->channels + product->n) * (int64_t)sizeof(float);
    int64_t cached = CACHED_BLOCK_BYTES / patch_bytes / kernels->tile_rows * kernels->tile_rows;
    int64_t most = cached < 2L * kernels->tile_rows
                       ? WINOGRAD_MOST_PATCHES
                       : clamp64(cached, LEAST_BLOCK_PATCHES, WINOGRAD_MOST_PATCHES);
    product->row_blocks = ceil_div(p->patches, most);
    product->column_blocks = ceil_div(product->n, MOST_BLOCK_COLUMNS);
    for (;;) {
        int64_t blocks = product->row_blocks * product->column_blocks;
        if (blocks % threads == 0 || blocks >= (int64_t)threads * TASKS_PER_THREAD) break;
        if (p->patches / (product->row_blocks + 1) >= 2L * kernels->tile_rows)
            product->row_blocks++;
        else if (product->column_blocks < panels)
            product->column_blocks++;
        else
            break;
    }
    int64_t patches = ceil_div(p->patches, product->row_blocks);
    int64_t columns = ceil_div(panels, product->column_blocks) * kernels->panel_columns +
                      product->n % kernels->panel_columns;
    p->inputs_size = spread_out(patches * p->channels);
    p->sums_size = spread_out(patches * round_up(columns, WINOGRAD_LEAST_CHANNELS));
}

void emit_by_winograd(op_context *context, const tensor *out, const tensor *image, const convolution *c) {
    if (context->status != RUSH_OK) return;
    winograd_parameters p = {{.batches.count = 1, .n = out->sizes[1], .c_row_step = out->sizes[1]},
                             .channels = image->sizes[1],
                             .image_step = image->strides[0],
                             .patches = patches_in(out->sizes[0], out->sizes[2], out->sizes[3])};
    for (int a = 0; a < 2; a++)
        p.axes[a] = (winograd_axis){c->axes[a].size, c->axes[a].output_size, c->axes[a].padding,
                                    image->strides[2 + a]};
    plan_blocks(&p, context->threads);
    int64_t threads = min64(context->threads, p.product.row_blocks * p.product.column_blocks);
    emit(context, &(launch){&winograd_for(RUSH_FLOAT32)->convolve,
                            PARAMETERS(p),
                            {image, c->packed, c->bias},
                            {out},
                            threads * winograd_thread_floats(&p) * (int64_t)sizeof(float),
                            .flops = 2.0 * WINOGRAD_TAPS * WINOGRAD_TAPS * (double)tensor_numel(out) *
                                     (double)p.channels});
}
