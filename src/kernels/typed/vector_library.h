/* The vector maths that rests on SLEEF, or on libm in the portable build. */
#ifndef RUSH_KERNELS_TYPED_VECTOR_LIBRARY_H
#define RUSH_KERNELS_TYPED_VECTOR_LIBRARY_H

#include "kernels/typed/vector_math.h"

#ifndef INTEGER_LANES

#define LIBM(name) BY_WIDTH(name##f, name)

#ifdef SLEEF
#include <sleef.h>
#define LIBRARY_UNARY(wrapper, name, ulp) \
    static inline vec wrapper(vec a) {    \
        return SLEEF(name, ulp)(a);       \
    }
#define LIBRARY_BINARY(wrapper, name, ulp)    \
    static inline vec wrapper(vec a, vec b) { \
        return SLEEF(name, ulp)(a, b);        \
    }
#else
#define LIBRARY_UNARY(wrapper, name, ulp) \
    static inline vec wrapper(vec a) {    \
        for (int i = 0; i < LANES; i++)   \
            a[i] = LIBM(name)(a[i]);      \
        return a;                         \
    }
#define LIBRARY_BINARY(wrapper, name, ulp)    \
    static inline vec wrapper(vec a, vec b) { \
        for (int i = 0; i < LANES; i++)       \
            a[i] = LIBM(name)(a[i], b[i]);    \
        return a;                             \
    }
#endif

LIBRARY_UNARY(v_sin, sin, u10)
LIBRARY_UNARY(v_cos, cos, u10)
LIBRARY_UNARY(v_tan, tan, u10)
LIBRARY_UNARY(v_asin, asin, u10)
LIBRARY_UNARY(v_acos, acos, u10)
LIBRARY_UNARY(v_atan, atan, u10)
LIBRARY_UNARY(v_exp2, exp2, u10)
LIBRARY_UNARY(v_expm1, expm1, u10)
LIBRARY_UNARY(v_log2, log2, u10)
LIBRARY_UNARY(v_log10, log10, u10)
LIBRARY_UNARY(v_erfc, erfc, u15)
LIBRARY_UNARY(library_sinh, sinh, u10)
LIBRARY_UNARY(library_cosh, cosh, u10)
LIBRARY_BINARY(v_atan2, atan2, u10)
LIBRARY_BINARY(library_pow, pow, u10)

/* SLEEF rounds the largest double, to the power 1, up to infinity. */
static inline vec v_pow(vec a, vec b) {
    return v_select(b == 1, a, library_pow(a, b));
}

/* For the functions that SLEEF overflows too early. */
static inline vec mended_above(number limit, number (*exact)(number), vec a, vec results) {
    for (int i = 0; i < LANES; i++) {
        if (LIBM(fabs)(a[i]) > limit) results[i] = exact(a[i]);
    }
    return results;
}

static inline vec v_sinh(vec a) {
    return mended_above(BY_WIDTH(88, 709), LIBM(sinh), a, library_sinh(a));
}

static inline vec v_cosh(vec a) {
    return mended_above(BY_WIDTH(88, 709), LIBM(cosh), a, library_cosh(a));
}

/* Python's //, which starts from the exact remainder: 1.0 // 0.1 is 9, though 1.0 / 0.1 rounds to 10. */
static inline number exact_div_floor(number a, number b) {
    if (b == 0) return a / b;
    number remainder = LIBM(fmod)(a, b);
    number quotient = (a - remainder) / b - (number)(remainder != 0 && (b < 0) != (remainder < 0));
    if (quotient == 0) return LIBM(copysign)(0, a / b);
    number floored = LIBM(floor)(quotient);
    return floored + (number)(quotient - floored > (number)0.5);
}

/* Rounding a quotient can cross an integer only by landing on it, so any other floors to the right answer. */
ALWAYS_INLINE vec v_div_floor(vec a, vec b) {
    vec quotient = a / b;
    vec floored = v_floor(quotient);
    ivec certain = (floored < quotient) & (v_abs(quotient) < NO_FRACTION / 8);
    for (int i = 0; i < LANES; i++) {
        if (!certain[i]) floored[i] = exact_div_floor(a[i], b[i]);
    }
    return floored;
}

/* Where the quotient is certain, as above, a fused multiply-add gives the exact remainder. */
ALWAYS_INLINE vec v_fmod(vec a, vec b) {
    vec quotient = a / b;
    vec whole = v_trunc(quotient);
    vec rest = v_fma(-whole, b, a);
#if defined(X86) || defined(NEON)
    ivec certain = (whole != quotient) & (v_abs(quotient) < NO_FRACTION / 8);
#else
    ivec certain = {0};
#endif
    for (int i = 0; i < LANES; i++) {
        if (!certain[i]) rest[i] = LIBM(fmod)(a[i], b[i]);
    }
    return rest;
}

/* Python's %, which has the divisor's sign. */
ALWAYS_INLINE vec v_remainder(vec a, vec b) {
    vec rest = v_fmod(a, b);
    return v_select((rest != 0) & ((b < 0) ^ (rest < 0)), rest + b, rest);
}

#ifdef TYPE_F64

LIBRARY_UNARY(v_exp, exp, u10)
LIBRARY_UNARY(v_exp_nonpositive, exp, u10)
LIBRARY_UNARY(v_log, log, u10)
LIBRARY_UNARY(library_log1p, log1p, u10)
LIBRARY_UNARY(v_tanh, tanh, u10)
LIBRARY_UNARY(v_erf, erf, u10)

static inline vec v_log1p(vec a) {
    return mended_above(1e307, log1p, a, library_log1p(a));
}

static inline vec v_normal_cdf(vec a) {
    return 0.5 * (1 + v_erf(a * M_SQRT1_2));
}

#endif

#endif

#endif
