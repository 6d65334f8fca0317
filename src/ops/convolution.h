/* Packing a convolution's weight, [out channels, in channels / groups, height, width]. */
#ifndef RUSH_OPS_CONVOLUTION_H
#define RUSH_OPS_CONVOLUTION_H

#include "ops/context.h"

/* `groups` is positive, and divides the out channels. */
tensor describe_packed_filters(const tensor *weight, int64_t groups);
void emit_pack_filters(op_context *context, const tensor *packed, const tensor *weight, int64_t groups);

#endif
