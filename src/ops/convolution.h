/* Convolution over one to three axes, plain or transposed, and the packing of its weight. */
#ifndef RUSH_OPS_CONVOLUTION_H
#define RUSH_OPS_CONVOLUTION_H

#include "kernels/direct_convolution.h"
#include "ops/op.h"

/* A convolution's row has its number of axes as its variant, plus this if it is always transposed. The
 * variant is 0 where the arguments decide both. */
#define CONVOLUTION_TRANSPOSED 4

bool is_convolution(const op_row *row);

/* A weight as [groups, out channels of a group, ...window, in channels of a group]. */
typedef struct filter_bank {
    tensor weight;
    bool transposed;
    bool by_winograd; /* only in a model, with a stride and a dilation of 1 */
} filter_bank;

/* `weight` is as ATen has it, and not empty. `groups` is positive, and divides its first size. */
filter_bank as_filter_bank(const tensor *weight, int64_t groups, bool transposed);

/* The packed form depends on the bank's sizes, dtype and method alone. */
tensor describe_packed_filters(const filter_bank *filters);
void emit_pack_filters(op_context *context, const tensor *packed, const filter_bank *filters);

typedef struct convolution {
    filter_bank filters; /* only its sizes are read */
    const tensor *packed, *bias;
    const filter_axis *axes; /* one for each of the window's; their steps are unset */
} convolution;

/* Both tensors are [N, C, ...]. The bias may be NULL. */
void emit_convolution(op_context *context, const tensor *out, const tensor *input, const convolution *c);

/* Whether it would be faster for a result like `out`. The other three serve those above, for such a bank. */
bool gains_by_winograd(const filter_bank *filters, const tensor *out);
tensor describe_winograd_filters(const filter_bank *filters);
void emit_winograd_filters(op_context *context, const tensor *packed, const filter_bank *filters);
void emit_by_winograd(op_context *context, const tensor *out, const tensor *image, const convolution *c);

#endif
