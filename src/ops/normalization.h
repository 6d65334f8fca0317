/* Normalisation as one multiply-add, which the batch-norm fold also uses. */
#ifndef RUSH_OPS_NORMALIZATION_H
#define RUSH_OPS_NORMALIZATION_H

#include "ops/context.h"

enum batch_norm_argument {
    BATCH_NORM_INPUT,
    BATCH_NORM_WEIGHT,
    BATCH_NORM_BIAS,
    BATCH_NORM_MEAN,
    BATCH_NORM_VARIANCE,
    BATCH_NORM_TRAINING,
    BATCH_NORM_MOMENTUM,
    BATCH_NORM_EPSILON,
};

/* Operands are tensors that broadcast together; the weight and the bias may be None. */
typedef struct statistics {
    rush_value mean, variance, weight, bias;
    double epsilon;
} statistics;

/* (x - mean) / sqrt(variance + epsilon) * weight + bias is x * scale + shift. */
typedef struct affine {
    tensor scale, shift;
} affine;

affine emit_affine(op_context *context, const statistics *s, rush_dtype dtype);

#endif
