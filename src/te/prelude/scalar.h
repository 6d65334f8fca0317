/* Scalar integer maths for generated C and CUDA, with the results of vector_math.h. Nothing here overflows a
 * signed type, or traps on a zero divisor. */

#define i_floor(a) (a)
#define i_ceil(a) (a)
#define i_round(a) (a)
#define i_trunc(a) (a)
#define i_select(condition, a, b) ((condition) ? (a) : (b))
#define i_fma(a, b, c) ((uint64_t)(a) * (uint64_t)(b) + (uint64_t)(c))
#define i_max i_maximum

ALWAYS_INLINE int64_t i_maximum(int64_t a, int64_t b) {
    return a > b ? a : b;
}

ALWAYS_INLINE int64_t i_minimum(int64_t a, int64_t b) {
    return a < b ? a : b;
}

ALWAYS_INLINE int64_t i_abs(int64_t a) {
    return a < 0 ? (int64_t)(0 - (uint64_t)a) : a;
}

ALWAYS_INLINE int64_t i_div_trunc(int64_t a, int64_t b) {
    return b == 0 || b == -1 ? (int64_t)(0 - (uint64_t)a) : a / b;
}

ALWAYS_INLINE int64_t i_fmod(int64_t a, int64_t b) {
    return b == 0 || b == -1 ? 0 : a % b;
}

ALWAYS_INLINE int64_t i_div_floor(int64_t a, int64_t b) {
    int64_t sign = a >> 63;
    if (b > 0) return (int64_t)((uint64_t)(a ^ sign) / (uint64_t)b) ^ sign;
    return i_div_trunc(a, b) - (a > 0 && i_fmod(a, b) != 0);
}

ALWAYS_INLINE int64_t i_remainder(int64_t a, int64_t b) {
    return (int64_t)((uint64_t)a - (uint64_t)i_div_floor(a, b) * (uint64_t)b);
}

ALWAYS_INLINE int64_t i_shift_left(int64_t a, int64_t b) {
    return (uint64_t)b < 64 ? (int64_t)((uint64_t)a << b) : 0;
}

ALWAYS_INLINE int64_t i_shift_right(int64_t a, int64_t b) {
    return a >> ((uint64_t)b < 64 ? b : 63);
}

ALWAYS_INLINE int64_t i_pow(int64_t a, int64_t b) {
    if (b < 0) return a == 1 || a == -1 ? (b & 1 ? a : 1) : 0;
    uint64_t power = 1;
    for (uint64_t square = (uint64_t)a; b != 0; b >>= 1, square *= square)
        power *= b & 1 ? square : 1;
    return (int64_t)power;
}

/* A float that does not fit becomes the lowest integer. */

ALWAYS_INLINE int64_t to_int64(double x) {
    return x > -9223372036854775808.0 && x < 9223372036854775808.0 ? (int64_t)x : -9223372036854775807 - 1;
}

ALWAYS_INLINE int32_t to_int32(double x) {
    return x > -2147483648.0 && x < 2147483648.0 ? (int32_t)x : -2147483647 - 1;
}

/* For the constants that have no literal. */
ALWAYS_INLINE double double_of(uint64_t bits) {
    double x;
    memcpy(&x, &bits, sizeof x);
    return x;
}
