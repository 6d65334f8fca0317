/* Winograd's F(4x4, 3x3), for float32: each 4 x 4 patch of a 3 x 3 convolution's outputs takes 36 products
 * for each pair of channels, in place of 144. */
#ifndef RUSH_KERNELS_WINOGRAD_H
#define RUSH_KERNELS_WINOGRAD_H

#include "kernels/matmul.h"

enum {
    WINOGRAD_TAPS = 3,
    WINOGRAD_SIDE = 4,
    WINOGRAD_REACH = WINOGRAD_SIDE + WINOGRAD_TAPS - 1,
    WINOGRAD_POINTS = WINOGRAD_REACH * WINOGRAD_REACH,
    WINOGRAD_LEAST_CHANNELS = 16, /* in and out: the widest vector */
    WINOGRAD_MOST_PATCHES = 48,   /* in a block */
};

typedef struct winograd_axis {
    int64_t size, output_size, padding;
    int64_t step; /* between the input's cells, in elements */
} winograd_axis;

/* The inputs are the matmul's, and B is packed as [WINOGRAD_POINTS] matrices. The image has adjacent
 * channels, the output is channels-last, and the padding is never stored. */
typedef struct winograd_parameters {
    /* First, so that the planner fuses into this kernel as it does into a matmul. Only n, c_row_step,
     * activation and the numbers of blocks count. Its rows are the patches. */
    matmul_parameters product;
    winograd_axis axes[2];
    int64_t channels, image_step, patches;
    /* A thread's workspace has `channels` zeros, and then for each point these two blocks of floats. */
    int64_t inputs_size, sums_size;
} winograd_parameters;

static inline int64_t winograd_thread_floats(const winograd_parameters *p) {
    return round_up(p->channels, CACHE_LINE) + WINOGRAD_POINTS * (p->inputs_size + p->sums_size);
}

/* From a packed matrix whose depth is [3][3][channels] to those of the points. */
typedef struct winograd_filter_parameters {
    int64_t panels, channels;
} winograd_filter_parameters;

typedef struct winograd_kernels {
    kernel transform_filters, convolve;
} winograd_kernels;

const winograd_kernels *winograd_for(rush_dtype dtype);

#endif
