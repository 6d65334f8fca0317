/* The maths of each pointwise function, written once: X(name, operands, expression). The operands are the
 * vectors a, b and c, and typed/vector_math.h has the functions that the expressions call. */
#ifndef RUSH_KERNELS_POINTWISE_FUNCTIONS_H
#define RUSH_KERNELS_POINTWISE_FUNCTIONS_H

/* clang-format off */
#define COMMON_FUNCTIONS(X)                                \
    X(convert, 1, a)                                       \
    X(neg, 1, -a)                                          \
    X(abs, 1, v_abs(a))                                    \
    X(relu, 1, v_max(splat(0), a))                         \
    X(square, 1, a * a)                                    \
    X(cube, 1, a * a * a)                                  \
    X(logical_not, 1, v_truth(a == 0))                     \
    X(add, 2, a + b)                                       \
    X(sub, 2, a - b)                                       \
    X(mul, 2, a * b)                                       \
    X(div_trunc, 2, v_div_trunc(a, b))                     \
    X(div_floor, 2, v_div_floor(a, b))                     \
    X(pow, 2, v_pow(a, b))                                 \
    X(maximum, 2, v_maximum(a, b))                         \
    X(minimum, 2, v_minimum(a, b))                         \
    X(eq, 2, v_truth(a == b))                              \
    X(ne, 2, v_truth(a != b))                              \
    X(lt, 2, v_truth(a < b))                               \
    X(le, 2, v_truth(a <= b))                              \
    X(gt, 2, v_truth(a > b))                               \
    X(ge, 2, v_truth(a >= b))                              \
    X(add_product, 3, v_fma(b, c, a))                      \
    X(sub_product, 3, v_fma(-b, c, a))                     \
    X(clamp, 3, v_minimum(v_maximum(a, b), c))             \
    X(where, 3, v_select(a != 0, b, c))

#define FLOAT_FUNCTIONS(X)                                 \
    X(exp, 1, v_exp(a))                                    \
    X(log, 1, v_log(a))                                    \
    X(log1p, 1, v_log1p(a))                                \
    X(sqrt, 1, v_sqrt(a))                                  \
    X(rsqrt, 1, 1 / v_sqrt(a))                             \
    X(reciprocal, 1, 1 / a)                                \
    X(sin, 1, v_sin(a))                                    \
    X(cos, 1, v_cos(a))                                    \
    X(tanh, 1, v_tanh(a))                                  \
    X(erf, 1, v_erf(a))                                    \
    X(sigmoid, 1, 1 / (1 + v_exp(-a)))                     \
    X(silu, 1, a / (1 + v_exp(-a)))                        \
    X(gelu, 1, a * v_normal_cdf(a))                        \
    X(gelu_tanh, 1, a * v_normal_cdf_by_tanh(a))           \
    X(div, 2, a / b)

#define INTEGER_FUNCTIONS(X)                               \
    X(bitwise_not, 1, ~a)                                  \
    X(bitwise_and, 2, a & b)                               \
    X(bitwise_or, 2, a | b)                                \
    X(bitwise_xor, 2, a ^ b)
/* clang-format on */

#define POINTWISE_FUNCTIONS(X) COMMON_FUNCTIONS(X) FLOAT_FUNCTIONS(X) INTEGER_FUNCTIONS(X)

#endif
