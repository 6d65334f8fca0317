/* The matmul kernel, for the operators and passes that are built on it. */
#ifndef RUSH_OPS_MATMUL_H
#define RUSH_OPS_MATMUL_H

#include "kernels/matmul.h"
#include "ops/context.h"

/* The sizes of [batches, n, ...depth] once packed. */
tensor describe_packed(const tensor *weight);

/* Packs `weight`, which is [batches, n, ...depth], into a tensor that describe_packed described. */
void emit_pack(op_context *context, const tensor *packed, const tensor *weight);

/* Fills in how a row of A is read, from a view whose dimensions are the depth. */
void set_depth(matmul_parameters *p, const tensor *depth);

/* Launches the kernel. `inputs` are indexed by MATMUL_A and its siblings. */
void emit_matmul(op_context *context, matmul_parameters *p, const tensor *c, const tensor *const *inputs);

/* out = a b, for [..., m, k] and [..., k, n] whose leading dimensions broadcast to those of `out`. */
void emit_batched_product(op_context *context, const tensor *out, const tensor *a, const tensor *b);

#endif
