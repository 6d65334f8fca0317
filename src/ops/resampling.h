/* Constant padding, which convolution also uses. */
#ifndef RUSH_OPS_RESAMPLING_H
#define RUSH_OPS_RESAMPLING_H

#include "ops/context.h"

/* Puts `input` at the position `low` in `out`, cropping what falls outside, and fills the rest. */
void emit_constant_pad(op_context *context, const tensor *out, const tensor *input, const int64_t *low,
                       rush_value value);

#endif
