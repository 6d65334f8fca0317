#include "tensor/dtype.h"

const char *rush_dtype_name(rush_dtype dtype) {
    static const char *const names[DTYPE_COUNT] = {"bool",  "uint8",   "int8",     "int16",   "int32",
                                                   "int64", "float16", "bfloat16", "float32", "float64"};
    return (unsigned)dtype < DTYPE_COUNT ? names[dtype] : NULL;
}

size_t rush_dtype_size(rush_dtype dtype) {
    return (unsigned)dtype < DTYPE_COUNT ? (size_t)dtype_size(dtype) : 0;
}

rush_dtype dtype_promote(rush_dtype a, rush_dtype b) {
    rush_dtype low = a < b ? a : b;
    rush_dtype high = a < b ? b : a;
    if (low == RUSH_UINT8 && high == RUSH_INT8) return RUSH_INT16;
    if (low == RUSH_FLOAT16 && high == RUSH_BFLOAT16) return RUSH_FLOAT32;
    return high;
}

/* bool, where every priority starts, is the identity of promotion. */
void promotion_add(promotion *state, operand_priority priority, rush_dtype dtype) {
    state->by_priority[priority] = dtype_promote(state->by_priority[priority], dtype);
}

rush_dtype promotion_result(const promotion *state) {
    rush_dtype result = state->by_priority[PRIORITY_TENSOR];
    for (int priority = PRIORITY_ZERO_DIM; priority >= PRIORITY_NUMBER; priority--) {
        if (category_of(state->by_priority[priority]) > category_of(result))
            result = state->by_priority[priority];
    }
    return result;
}
