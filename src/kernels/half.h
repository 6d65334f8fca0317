/* float16 and bfloat16, stored as uint16. Nothing branches, so loops over these vectorise. Narrowing rounds
 * to nearest even. */
#ifndef RUSH_KERNELS_HALF_H
#define RUSH_KERNELS_HALF_H

#include <stdint.h>
#include <string.h>

static inline uint32_t bits_of(float x) {
    uint32_t bits = 0;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

static inline float float_of(uint32_t bits) {
    float x = 0;
    memcpy(&x, &bits, sizeof x);
    return x;
}

static inline float from_bfloat16(uint16_t half) {
    return float_of((uint32_t)half << 16);
}

static inline uint16_t to_bfloat16(float x) {
    uint32_t bits = bits_of(x);
    uint32_t rounded = (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
    return (uint16_t)((bits & 0x7fffffff) > 0x7f800000 ? 0x7fc0 : rounded);
}

/* The difference between the two exponent biases, in place in a float32. */
#define REBIAS ((uint32_t)(127 - 15) << 23)

static inline float from_float16(uint16_t half) {
    int32_t size = half & 0x7fff;
    uint32_t normal = ((uint32_t)size << 13) + (size >= 0x7c00 ? 2 * REBIAS : REBIAS);
    uint32_t subnormal = bits_of((float)size * 0x1p-24F);
    return float_of((size < 0x400 ? subnormal : normal) | (uint32_t)(half & 0x8000) << 16);
}

static inline uint16_t to_float16(float x) {
    uint32_t size = bits_of(x) & 0x7fffffff;
    uint32_t normal = (size - REBIAS + 0xfff + (size >> 13 & 1)) >> 13;
    /* Beside 0.5, a float32's last place is a float16's smallest step, so the addition does the rounding. */
    uint32_t subnormal = bits_of(float_of(size) + 0.5F) - bits_of(0.5F);
    uint32_t finite = size < bits_of(0x1p-14F) ? subnormal : normal;
    uint32_t beyond = size > 0x7f800000 ? 0x7e00 : 0x7c00;
    return (uint16_t)((size < bits_of(0x1p16F) ? finite : beyond) | (bits_of(x) >> 16 & 0x8000));
}

#endif
