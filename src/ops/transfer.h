/* Moving elements to, from and within a GPU. These always run eagerly. */
#ifndef RUSH_OPS_TRANSFER_H
#define RUSH_OPS_TRANSFER_H

#include "ops/context.h"

/* Whether copying `from` into `to` is one move of consecutive bytes. */
bool is_plain_copy(const tensor *to, const tensor *from);

/* As emit_copy, for tensors on different devices, or for a plain copy. */
void emit_transfer(op_context *context, const tensor *to, const tensor *from);

/* `t` itself if it is there already, and otherwise a temporary with its elements. */
tensor as_on_device(op_context *context, const tensor *t, rush_device device);

/* Sets all the bytes of a dense tensor on a GPU to 0. */
void emit_gpu_zeros(op_context *context, const tensor *to);

#endif
