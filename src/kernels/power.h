/* Raising to a power that is a fixed number. */
#ifndef RUSH_KERNELS_POWER_H
#define RUSH_KERNELS_POWER_H

#include "kernels/pointwise.h"

/* A function of the base alone, or else FN_pow. PyTorch takes these shortcuts too, bar the roots in float16,
 * and they show: sqrt(-inf) is NaN, where pow(-inf, 0.5) is inf. */
static inline pointwise_function pointwise_power(double exponent, rush_dtype dtype) {
    if (exponent == 0.5 && dtype != RUSH_FLOAT16) return FN_sqrt;
    if (exponent == -0.5 && dtype != RUSH_FLOAT16) return FN_rsqrt;
    if (exponent == -1) return FN_reciprocal;
    return exponent == 1 ? FN_convert : exponent == 2 ? FN_square : exponent == 3 ? FN_cube : FN_pow;
}

#endif
