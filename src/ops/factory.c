/* Tensors made from sizes and numbers. */
#include "ops/elementwise.h"
#include "ops/op.h"

#include <math.h>

/* The argument `fill_value`, or else the row's variant. */
static rush_value fill_value(const op_call *call) {
    rush_value given = arg_named(call, "fill_value");
    return is_number(&given) ? given : rush_value_int(call->row->variant);
}

/* Sizes come from `size`, or else from `self`; the dtype from `dtype`, or `self`, or `fill_value`. */
static rush_status filled_meta(op_call *call) {
    rush_value self = arg_named(call, "self");
    REQUIRE(!is_number(&self), "self must be a tensor");
    rush_value given = arg_named(call, "fill_value");
    rush_value value = fill_value(call);
    rush_dtype dtype = arg_dtype_or(call, self.kind == RUSH_KIND_TENSOR ? self.tensor->dtype
                                          : is_number(&given)           ? number_dtype(&given)
                                                                        : RUSH_FLOAT32);
    TRY(require_fits(&value, dtype));
    int size_index = schema_find_parameter(call->schema, "size");
    shape sizes;
    dim_order order = ROW_MAJOR;
    if (size_index >= 0) {
        TRY(arg_shape(call, size_index, &sizes));
    } else {
        sizes = shape_of(arg_tensor(call, 0));
        TRY(arg_format_order(call, arg_tensor(call, 0), &order));
    }
    return declare_output(call, dtype, &sizes, order);
}

static void filled_cpu(op_call *call) {
    emit_fill(call->context, call->outputs, fill_value(call));
}

static rush_value arg_number_or(const op_call *call, const char *name, int64_t otherwise) {
    rush_value given = arg_named(call, name);
    return is_number(&given) ? given : rush_value_int(otherwise);
}

/* Truncates towards zero. The value is known to fit. */
static int64_t truncated(const rush_value *number) {
    return number->kind == RUSH_KIND_FLOAT ? (int64_t)fmin(number->real, nextafter(0x1p63, 0))
                                           : number_as_int(number);
}

static rush_status count_range(const rush_value *bounds, bool in_integers, int64_t *count) {
    double start = number_as_float(&bounds[0]);
    double end = number_as_float(&bounds[1]);
    double step = number_as_float(&bounds[2]);
    REQUIRE(isfinite(start) && isfinite(end) && (step > 0 ? end >= start : step < 0 && end <= start),
            "cannot count from %s to %s in steps of %s", value_text(&bounds[0]).text,
            value_text(&bounds[1]).text, value_text(&bounds[2]).text);
    double length = ceil((end - start) / step);
    REQUIRE(length <= (double)MAX_TENSOR_BYTES, "the range is too long");
    *count = (int64_t)length;
    int64_t distance = 0;
    /* A double cannot tell large integers apart. */
    if (in_integers && checked_sub(truncated(&bounds[0]), truncated(&bounds[1]), &distance) &&
        distance != INT64_MIN)
        *count = max64(-floor_div(distance, truncated(&bounds[2])), 0);
    return RUSH_OK;
}

static rush_status arange_meta(op_call *call) {
    rush_value bounds[] = {arg_number_or(call, "start", 0), arg_named(call, "end"),
                           arg_number_or(call, "step", 1)};
    bool all_integers = true;
    for (size_t i = 0; i < COUNT_OF(bounds); i++)
        all_integers &= bounds[i].kind != RUSH_KIND_FLOAT;
    arange_parameters *p = NOTES(call, arange_parameters);
    p->dtype = arg_dtype_or(call, all_integers ? RUSH_INT64 : RUSH_FLOAT32);
    REQUIRE(p->dtype != RUSH_BOOL, "is not defined for bool");
    p->real_start = number_as_float(&bounds[0]);
    p->real_step = number_as_float(&bounds[2]);
    if (!dtype_is_float(p->dtype)) {
        for (size_t i = 0; i < COUNT_OF(bounds); i++)
            TRY(require_fits(&bounds[i], RUSH_INT64));
        p->integer_start = truncated(&bounds[0]);
        p->integer_step = truncated(&bounds[2]);
    }
    TRY(count_range(bounds, all_integers && p->dtype == RUSH_INT64, &p->count));
    return declare_output(call, p->dtype, &(shape){1, {p->count}}, ROW_MAJOR);
}

static void arange_cpu(op_call *call) {
    const arange_parameters *p = NOTES(call, arange_parameters);
    tensor out = result_buffer(call->context, call->outputs, p->dtype, ROW_MAJOR);
    const kernel *arange = &kernels_for(dtype_is_float(p->dtype) ? RUSH_FLOAT64 : RUSH_INT64)->arange;
    emit(call->context, &(launch){arange, PARAMETERS(*p), .outputs = {&out}});
    emit_copy(call->context, call->outputs, &out);
}

#define OPTIONS ", *, " TENSOR_OPTIONS ") -> Tensor"
#define LIKE_OPTIONS ", *, " TENSOR_OPTIONS ", MemoryFormat? memory_format=None) -> Tensor"
#define FILLED(schema, value, out) \
    { "aten::" schema, filled_meta, filled_cpu, 0, value, out }

const op_row factory_rows[] = {
    {"aten::arange(Scalar end" OPTIONS, arange_meta, arange_cpu, .out = "arange.out"},
    {"aten::arange.start(Scalar start, Scalar end" OPTIONS, arange_meta, arange_cpu},
    {"aten::arange.start_step(Scalar start, Scalar end, Scalar step=1" OPTIONS, arange_meta, arange_cpu,
     .out = "arange.start_out"},
    FILLED("zeros(SymInt[] size" OPTIONS, 0, "zeros.out"),
    FILLED("ones(SymInt[] size" OPTIONS, 1, "ones.out"),
    FILLED("full(SymInt[] size, Scalar fill_value" OPTIONS, 0, "full.out"),
    FILLED("zeros_like(Tensor self" LIKE_OPTIONS, 0, "zeros_like.out"),
    FILLED("ones_like(Tensor self" LIKE_OPTIONS, 1, "ones_like.out"),
    FILLED("full_like(Tensor self, Scalar fill_value" LIKE_OPTIONS, 0, "full_like.out"),
    FILLED("new_zeros(Tensor self, SymInt[] size" OPTIONS, 0, "new_zeros.out"),
    FILLED("new_ones(Tensor self, SymInt[] size" OPTIONS, 1, "new_ones.out"),
    FILLED("new_full(Tensor self, SymInt[] size, Scalar fill_value" OPTIONS, 0, "new_full.out"),
    {"aten::zero(Tensor self) -> Tensor", filled_meta, filled_cpu, OP_ELEMENTWISE, 0, "zero.out", "zero_"},
    {0},
};
