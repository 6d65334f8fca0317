#include "values.h"

#include "failure.h"

bool is_floating(rush_dtype dtype) {
    return dtype == RUSH_FLOAT16 || dtype == RUSH_BFLOAT16 || dtype == RUSH_FLOAT32 || dtype == RUSH_FLOAT64;
}

bool new_tensor(rush_dtype dtype, int rank, const int64_t *sizes, rush_tensor **tensor, void **data) {
    rush_tensor *made;
    if (!succeeded(rush_tensor_empty(dtype, rank, sizes, NULL, (rush_device){0}, &made))) return false;
    if (!succeeded(rush_tensor_mutable_data(made, data))) {
        rush_tensor_destroy(made);
        return false;
    }
    *tensor = made;
    return true;
}

bool convert_tensor(rush_tensor *source, rush_dtype dtype, rush_tensor **converted) {
    const rush_op *to;
    rush_value arguments[] = {rush_value_tensor(source), rush_value_dtype(dtype)}, result;
    if (!succeeded(rush_op_find("aten.to.dtype", &to))) return false;
    if (!succeeded(rush_op_call(to, arguments, 2, &result))) return false;
    *converted = result.tensor;
    return true;
}

bool widen_tensor(rush_tensor *source, rush_tensor **wide) {
    return convert_tensor(source, is_floating(rush_tensor_dtype(source)) ? RUSH_FLOAT64 : RUSH_INT64, wide);
}

rush_value element_at(const rush_tensor *wide, rush_dtype original_dtype, int64_t offset) {
    const void *data = rush_tensor_const_data(wide);
    if (is_floating(original_dtype)) return rush_value_float(((const double *)data)[offset]);
    int64_t integer = ((const int64_t *)data)[offset];
    return original_dtype == RUSH_BOOL ? rush_value_bool(integer != 0) : rush_value_int(integer);
}
