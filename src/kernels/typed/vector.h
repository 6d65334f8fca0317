/* The vector type that every file in this folder is written over. The build compiles each file once for
 * each KERNEL_ISA and KERNEL_TYPE; all that differs between instruction sets is in this header.
 * Generated C holds this text and vector_math.h's too, over te/prelude/standard.h in place of any include. */
#ifndef RUSH_KERNELS_TYPED_VECTOR_H
#define RUSH_KERNELS_TYPED_VECTOR_H

#include "kernels/kernel.h"

#include <math.h>
#include <string.h>

#define PASTE_TOKENS(a, b, c) a##b##c
#define PASTE(a, b, c) PASTE_TOKENS(a, b, c)
/* A name that is different in each compilation. */
#define VARIANT(name) PASTE(name##_, KERNEL_ISA, PASTE(_, KERNEL_TYPE, ))
#define UNROLL _Pragma("GCC unroll 16")

#if defined(TYPE_F32)
typedef float number;
typedef int32_t lane_int;
#define NUMBER_DTYPE RUSH_FLOAT32
#define BY_WIDTH(single, wide) single
#elif defined(TYPE_F64)
typedef double number;
typedef int64_t lane_int;
#define NUMBER_DTYPE RUSH_FLOAT64
#define BY_WIDTH(single, wide) wide
#elif defined(TYPE_I32) /* only in generated C */
typedef int32_t number;
typedef int32_t lane_int;
#define INTEGER_LANES
#define BY_WIDTH(single, wide) single
#else
typedef int64_t number;
typedef int64_t lane_int;
#define INTEGER_LANES
#define NUMBER_DTYPE RUSH_INT64
#define BY_WIDTH(single, wide) wide
#endif

#ifdef TYPE_I64
#define LOWEST INT64_MIN
#define HIGHEST INT64_MAX
#else
#define LOWEST ((number)-INFINITY)
#define HIGHEST ((number)INFINITY)
#endif

/* A register tile's sums, one row of B and one element of A must all fit in registers. */
#if defined(TARGET_AVX512)
#define VECTOR_BYTES 64
#define TILE_ROWS 8
#define TILE_VECTORS 3
#elif defined(TARGET_AVX2)
#define VECTOR_BYTES 32
#define TILE_ROWS 6
#define TILE_VECTORS 2
#elif defined(TARGET_NEON)
#define VECTOR_BYTES 16
#define TILE_ROWS 6
#define TILE_VECTORS 4
#else
#define VECTOR_BYTES 16
#define TILE_ROWS 4
#define TILE_VECTORS 2
#endif

#define LANES ((int64_t)(VECTOR_BYTES / sizeof(number)))
#define PANEL_COLUMNS (TILE_VECTORS * LANES)

typedef number vec __attribute__((vector_size(VECTOR_BYTES)));
typedef number unaligned_vec __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(number)), may_alias));
/* Integer lanes of the same width. A comparison gives -1 or 0 in each. */
typedef lane_int ivec __attribute__((vector_size(VECTOR_BYTES)));

/* X86(op) is the intrinsic for this width and type; SLEEF(name, ulp) is SLEEF's function. */
#if defined(INTEGER_LANES)
#elif defined(TARGET_AVX512) && defined(__AVX512F__)
#include <immintrin.h>
#define X86(op) PASTE(_mm512_, op, BY_WIDTH(_ps, _pd))
#define SLEEF(name, ulp) PASTE(Sleef_##name, BY_WIDTH(f16_, d8_), ulp##avx512f)
#elif defined(TARGET_AVX2)
#include <immintrin.h>
#define X86(op) PASTE(_mm256_, op, BY_WIDTH(_ps, _pd))
#define SLEEF(name, ulp) PASTE(Sleef_##name, BY_WIDTH(f8_, d4_), ulp##avx2)
#elif defined(TARGET_NEON)
#include <arm_neon.h>
#define NEON(op) PASTE(op, q, BY_WIDTH(_f32, _f64))
#define SLEEF(name, ulp) PASTE(Sleef_##name, BY_WIDTH(f4_, d2_), ulp##advsimd)
#endif

/* Subtracting zero keeps the sign of -0.0, and compiles to a plain broadcast. */
ALWAYS_INLINE vec splat(number x) {
    return x - (vec){0};
}

ALWAYS_INLINE vec v_load(const number *from) {
    return *(const unaligned_vec *)from;
}

ALWAYS_INLINE void v_store(number *to, vec v) {
    *(unaligned_vec *)to = v;
}

/* The mask of the first `count` lanes. */
ALWAYS_INLINE ivec first_lanes(int64_t count) {
    ivec positions;
    UNROLL
    for (int i = 0; i < LANES; i++)
        positions[i] = i;
    return positions < (lane_int)count;
}

ALWAYS_INLINE vec v_select(ivec mask, vec chosen, vec otherwise) {
#if defined(X86) && defined(TARGET_AVX2)
    return X86(blendv)(otherwise, chosen, (vec)mask);
#else
    return (vec)((mask & (ivec)chosen) | (~mask & (ivec)otherwise));
#endif
}

/* These touch only the first `count` elements, from 0 to LANES. The other lanes load as 0. */

ALWAYS_INLINE vec v_load_first(const number *from, int64_t count) {
#if defined(X86) && defined(TARGET_AVX512)
    return X86(maskz_loadu)((1U << count) - 1, from);
#elif defined(X86)
    return X86(maskload)(from, (__m256i)first_lanes(count));
#else
    vec v = {0};
    memcpy(&v, from, (size_t)count * sizeof(number));
    return v;
#endif
}

ALWAYS_INLINE void v_store_first(number *to, vec v, int64_t count) {
#if defined(X86) && defined(TARGET_AVX512)
    X86(mask_storeu)(to, (1U << count) - 1, v);
#elif defined(X86)
    X86(maskstore)(to, (__m256i)first_lanes(count), v);
#else
    memcpy(to, &v, (size_t)count * sizeof(number));
#endif
}

/* A whole vector if `left` elements allow it, and otherwise the tail. */

ALWAYS_INLINE vec v_load_upto(const number *from, int64_t left) {
    return left >= LANES ? v_load(from) : v_load_first(from, left);
}

ALWAYS_INLINE void v_store_upto(number *to, vec v, int64_t left) {
    if (left >= LANES)
        v_store(to, v);
    else
        v_store_first(to, v, left);
}

/* a * b + c. The compiler is told never to contract on its own. */
ALWAYS_INLINE vec v_fma(vec a, vec b, vec c) {
#if defined(X86)
    return X86(fmadd)(a, b, c);
#elif defined(NEON)
    return NEON(vfma)(c, a, b);
#else
    return a * b + c;
#endif
}

/* These two give b when either is NaN. */

ALWAYS_INLINE vec v_max(vec a, vec b) {
#ifdef X86
    return X86(max)(a, b);
#elif defined(TYPE_I32) && defined(INT32_INSTRUCTION)
    return INT32_INSTRUCTION(max, a, b);
#else
    return v_select(a > b, a, b);
#endif
}

ALWAYS_INLINE vec v_min(vec a, vec b) {
#ifdef X86
    return X86(min)(a, b);
#elif defined(TYPE_I32) && defined(INT32_INSTRUCTION)
    return INT32_INSTRUCTION(min, a, b);
#else
    return v_select(a < b, a, b);
#endif
}

#ifndef INTEGER_LANES
ALWAYS_INLINE vec v_sqrt(vec a) {
#if defined(X86)
    return X86(sqrt)(a);
#elif defined(NEON)
    return NEON(vsqrt)(a);
#else
    for (int i = 0; i < LANES; i++)
        a[i] = BY_WIDTH(sqrtf, sqrt)(a[i]);
    return a;
#endif
}
#endif

#endif
