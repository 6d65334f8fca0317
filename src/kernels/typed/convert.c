/* Between stored dtypes and the type that kernels compute in. The compiler vectorises the unit-stride loops.
 */
#include "kernels/half.h"
#include "kernels/typed/typed.h"

/* C leaves a float that does not fit undefined; here it becomes the lowest integer, as on x86. */

ALWAYS_INLINE int64_t to_int64(double x) {
    return fabs(x) < 0x1p63 ? (int64_t)x : INT64_MIN;
}

#ifdef TYPE_I64
#define FROM_REAL(x) to_int64(x)
#define TO_INT32(x) (x)
#define TO_INT64(x) (x)
#else
ALWAYS_INLINE int32_t to_int32(number x) {
    return (int32_t)(BY_WIDTH(fabsf, fabs)(x) < 0x1p31F ? x : -0x1p31F);
}
#define FROM_REAL(x) (x)
#define TO_INT32(x) to_int32(x)
#define TO_INT64(x) to_int64(x)
#endif

/* X(dtype, stored type, the number that a stored x is, how a number x is stored) */
#define CONVERSIONS(X)                                                             \
    X(RUSH_BOOL, uint8_t, x != 0, x != 0)                                          \
    X(RUSH_UINT8, uint8_t, x, TO_INT32(x))                                         \
    X(RUSH_INT8, int8_t, x, TO_INT32(x))                                           \
    X(RUSH_INT16, int16_t, x, TO_INT32(x))                                         \
    X(RUSH_INT32, int32_t, x, TO_INT32(x))                                         \
    X(RUSH_INT64, int64_t, x, TO_INT64(x))                                         \
    X(RUSH_FLOAT16, uint16_t, FROM_REAL(from_float16(x)), to_float16((float)x))    \
    X(RUSH_BFLOAT16, uint16_t, FROM_REAL(from_bfloat16(x)), to_bfloat16((float)x)) \
    X(RUSH_FLOAT32, float, FROM_REAL(x), x)                                        \
    X(RUSH_FLOAT64, double, FROM_REAL(x), x)

#define LOAD_CASE(dtype, stored, widened, narrowed)      \
    case dtype:                                          \
        for (int64_t i = 0; i < count; i++) {            \
            stored x = ((const stored *)from)[i * step]; \
            to[i] = (number)(widened);                   \
        }                                                \
        break;

#define STORE_CASE(dtype, stored, widened, narrowed)       \
    case dtype:                                            \
        for (int64_t i = 0; i < count; i++) {              \
            number x = from[i];                            \
            ((stored *)to)[i * step] = (stored)(narrowed); \
        }                                                  \
        break;

ALWAYS_INLINE void load_row(number *restrict to, const void *restrict from, rush_dtype type, int64_t step,
                            int64_t count) {
    switch (type) { CONVERSIONS(LOAD_CASE) }
}

ALWAYS_INLINE void store_row(void *restrict to, rush_dtype type, int64_t step, const number *restrict from,
                             int64_t count) {
    switch (type) { CONVERSIONS(STORE_CASE) }
}

void VARIANT(load_block)(void *numbers, const void *from, rush_dtype dtype, steps layout, int64_t rows,
                         int64_t columns) {
    number *to = numbers;
    if (dtype == NUMBER_DTYPE && layout.column != 0) {
        copy_block(sizeof(number), to, (steps){columns, 1}, from, layout, rows, columns);
        return;
    }
    for (int64_t r = 0; r < rows; r++, to += columns) {
        const char *row = (const char *)from + r * layout.row * dtype_size(dtype);
        if (layout.column == 1) {
            load_row(to, row, dtype, 1, columns);
            continue;
        }
        load_row(to, row, dtype, layout.column, layout.column == 0 ? min64(columns, 1) : columns);
        if (layout.column != 0 || columns == 0) continue;
        number repeated = to[0];
        for (int64_t i = 0; i < columns; i++)
            to[i] = repeated;
    }
}

void VARIANT(store_block)(void *to, rush_dtype dtype, steps layout, const void *numbers, int64_t rows,
                          int64_t columns) {
    const number *from = numbers;
    for (int64_t r = 0; r < rows; r++, from += columns) {
        char *row = (char *)to + r * layout.row * dtype_size(dtype);
        if (layout.column == 1)
            store_row(row, dtype, 1, from, columns);
        else
            store_row(row, dtype, layout.column, from, columns);
    }
}
