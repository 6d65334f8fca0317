/* Reductions, running sums and differences. */
#include "ops/reduction.h"

#include "ops/elementwise.h"
#include "ops/op.h"

#include <math.h>

typedef struct dim_run {
    int begin, end;
    int64_t length;
} dim_run;

/* The longest stretch of adjacent dimensions still to be reduced; an empty one counts as longest. */
static dim_run longest_run(const tensor *t, unsigned dims) {
    dim_run best = {0, 0, 1};
    for (int begin = 0; begin < t->rank; begin++) {
        dim_run run = {begin, begin, 1};
        while (run.end < t->rank && ((dims >> run.end & 1) || t->sizes[run.end] == 1))
            run.length *= t->sizes[run.end++];
        if (best.length != 0 && (run.length == 0 || run.length > best.length)) best = run;
    }
    return best;
}

static reduce_parameters around(const tensor *t, dim_run run) {
    reduce_parameters p = {.outer = 1, .length = run.length, .inner = 1, .divisor = 1};
    for (int d = 0; d < t->rank; d++) {
        if (d < run.begin) p.outer *= t->sizes[d];
        if (d >= run.end) p.inner *= t->sizes[d];
    }
    return p;
}

/* One launch over the longest run of a row-major tensor. `divisor` applies if it is the last. */
static tensor reduce_once(op_context *context, const tensor *t, const reduce_step *step, int64_t divisor) {
    dim_run run = longest_run(t, step->dims);
    reduce_parameters p = around(t, run);
    p.kind = step->kind;
    tensor result = *t;
    for (int d = run.begin; d < run.end; d++)
        result.sizes[d] = 1;
    tensor center;
    if (step->center) {
        center = view_expand(step->center, result.rank, result.sizes);
        center = as_dense(context, &center, t->dtype, ROW_MAJOR);
    }
    result = new_temporary(context, &result, t->dtype, ROW_MAJOR);
    if (longest_run(&result, step->dims).length == 1) p.divisor = divisor;
    launch work = {
        &kernels_for(t->dtype)->reduce, PARAMETERS(p), {t, step->center ? &center : NULL}, {&result}};
    work.workspace_bytes = reduce_workspace_numbers(p) * dtype_size(t->dtype);
    emit(context, &work);
    return result;
}

tensor emit_reduce(op_context *context, const tensor *x, reduce_step step) {
    dim_order order = stride_order(x, 1);
    dim_order inverse = ROW_MAJOR;
    unsigned dims = 0;
    int64_t count = 1;
    for (int position = 0; position < x->rank; position++) {
        int d = order.dims[position];
        inverse.dims[d] = position;
        dims |= (step.dims >> d & 1) << position;
        if (step.mean && (step.dims >> d & 1)) count *= x->sizes[d];
    }
    tensor t = view_permute(x, order);
    t = as_dense(context, &t, dtype_computed_as(x->dtype), ROW_MAJOR);
    tensor center = step.center ? view_permute(step.center, order) : t;
    step = (reduce_step){step.kind, dims, .center = step.center ? &center : NULL};
    do {
        t = reduce_once(context, &t, &step, count);
        step.center = NULL;
        if (step.kind == REDUCE_SQUARES) step.kind = REDUCE_SUM;
    } while (context->status == RUSH_OK && longest_run(&t, dims).length != 1);
    return view_permute(&t, inverse);
}

/* Reads `dim` and `keepdim`. With no dimensions listed, all are reduced. */
static rush_status declare_reduced(op_call *call, rush_dtype dtype, bool has_identity) {
    const tensor *self = arg_tensor(call, 0);
    unsigned *dims = NOTES(call, unsigned);
    int index = schema_find_parameter(call->schema, "dim");
    if (index >= 0) TRY(arg_dim_mask(call, index, self->rank, dims));
    if (*dims == 0) *dims = ~0U;
    rush_value keepdim = arg_named(call, "keepdim");
    shape sizes = {0};
    for (int d = 0; d < self->rank; d++) {
        bool reduced = *dims >> d & 1;
        REQUIRE(has_identity || !reduced || self->sizes[d] > 0,
                "dimension %d of %s is empty, so it has no extreme", d, tensor_text(self).text);
        if (!reduced || (keepdim.kind == RUSH_KIND_BOOL && keepdim.boolean))
            sizes.sizes[sizes.rank++] = reduced ? 1 : self->sizes[d];
    }
    return declare_output(call, dtype, &sizes, ROW_MAJOR);
}

static void deliver_reduced(op_call *call, const tensor *kept) {
    if (call->context->status != RUSH_OK) return;
    tensor result = as_reshaped(call->context, kept, call->outputs->rank, call->outputs->sizes);
    emit_copy(call->context, call->outputs, &result);
}

static rush_dtype sum_dtype(const op_call *call) {
    rush_dtype own = arg_tensor(call, 0)->dtype;
    return arg_dtype_or(call, dtype_is_float(own) ? own : RUSH_INT64);
}

/* A row's variant is its reduction, or this. */
enum { MEAN = -1 };

static rush_status reduce_meta(op_call *call) {
    int variant = call->row->variant;
    rush_dtype dtype =
        variant == REDUCE_SUM ? sum_dtype(call) : arg_dtype_or(call, arg_tensor(call, 0)->dtype);
    REQUIRE(variant != MEAN || dtype_is_float(dtype), "a mean must be floating-point, not %s; pass a dtype",
            rush_dtype_name(dtype));
    return declare_reduced(call, dtype, variant == REDUCE_SUM || variant == MEAN);
}

static void reduce_cpu(op_call *call) {
    bool mean = call->row->variant == MEAN;
    tensor x = as_dtype(call->context, arg_tensor(call, 0), call->outputs->dtype);
    reduce_step step = {mean ? REDUCE_SUM : (reduction)call->row->variant, *NOTES(call, unsigned), mean};
    tensor result = emit_reduce(call->context, &x, step);
    deliver_reduced(call, &result);
}

static rush_status norm_meta(op_call *call) {
    const tensor *self = arg_tensor(call, 0);
    rush_dtype dtype = arg_dtype_or(call, self->dtype);
    double order = arg_float(call, 1);
    TRY(require_float(self, "the input"));
    REQUIRE(dtype_promote(self->dtype, dtype) == dtype, "the dtype %s is narrower than the input %s",
            rush_dtype_name(dtype), tensor_text(self).text);
    return declare_reduced(call, dtype, order >= 0 && !isinf(order));
}

static void norm_cpu(op_call *call) {
    op_context *context = call->context;
    rush_dtype dtype = dtype_computed_as(call->outputs->dtype);
    double order = arg_float(call, 1);
    /* The norm of one element is its size, which its power might overflow. */
    if (order != 0 && tensor_numel(call->outputs) == tensor_numel(arg_tensor(call, 0))) order = 1;
    bool takes_root = order != 0 && order != 1 && !isinf(order);
    tensor x = as_dtype(context, arg_tensor(call, 0), dtype);
    reduce_step step = {order == 2 ? REDUCE_SQUARES : REDUCE_SUM, *NOTES(call, unsigned)};
    if (isinf(order)) step.kind = order > 0 ? REDUCE_MAX : REDUCE_MIN;
    if (order == 0) x = COMPUTE(context, dtype, FN_ne, operand(&x), rush_value_int(0));
    if (order != 0 && order != 2) x = COMPUTE(context, dtype, FN_abs, operand(&x));
    if (order != 2 && takes_root) x = COMPUTE(context, dtype, FN_pow, operand(&x), rush_value_float(order));
    x = emit_reduce(context, &x, step);
    if (order == 2) x = COMPUTE(context, dtype, FN_sqrt, operand(&x));
    if (order != 2 && takes_root)
        x = COMPUTE(context, dtype, FN_pow, operand(&x), rush_value_float(1 / order));
    deliver_reduced(call, &x);
}

static rush_status cumsum_meta(op_call *call) {
    shape sizes = shape_of(arg_tensor(call, 0));
    TRY(wrap_dim(arg_int(call, 1), sizes.rank, NOTES(call, int)));
    return declare_output(call, sum_dtype(call), &sizes, ROW_MAJOR);
}

/* As in PyTorch, float32 accumulates in float64. */
static void cumsum_cpu(op_call *call) {
    op_context *context = call->context;
    const tensor *out = call->outputs;
    rush_dtype dtype = out->dtype == RUSH_FLOAT32 ? RUSH_FLOAT64 : dtype_computed_as(out->dtype);
    int dim = *NOTES(call, int);
    tensor x = as_dtype(context, arg_tensor(call, 0), out->dtype);
    x = as_dense(context, &x, dtype, ROW_MAJOR);
    tensor result = result_buffer(context, out, dtype, ROW_MAJOR);
    reduce_parameters p = around(&x, (dim_run){dim, dim + 1, x.rank ? x.sizes[dim] : 1});
    emit(context, &(launch){&kernels_for(dtype)->cumsum, PARAMETERS(p), {&x}, {&result}});
    emit_copy(context, out, &result);
}

/* diff's arguments in the order that they are joined: prepend, self, append. */
static const int diff_parts[] = {3, 0, 4};

typedef struct diff_notes {
    int dim;
    tensor joined;
} diff_notes;

static rush_status diff_meta(op_call *call) {
    const tensor *self = arg_tensor(call, 0);
    int64_t times = arg_int(call, 1);
    diff_notes *notes = NOTES(call, diff_notes);
    REQUIRE(self->rank > 0, "needs a tensor with at least one dimension");
    REQUIRE(times >= 0, "n must not be negative, but is %" PRId64, times);
    TRY(wrap_dim(arg_int(call, 2), self->rank, &notes->dim));
    notes->joined = *self;
    bool joins = false;
    rush_memory_format format = suggest_format(self);
    for (int index = 3; index <= 4; index++) {
        if (arg_is_none(call, index)) continue;
        tensor part = *arg_tensor(call, index);
        int64_t length = part.sizes[notes->dim];
        part.sizes[notes->dim] = self->sizes[notes->dim];
        REQUIRE(same_sizes(&part, self), "%s is %s, which does not fit %s along dimension %d",
                call->schema->parameters[index].name, tensor_text(arg_tensor(call, index)).text,
                tensor_text(self).text, notes->dim);
        if (times == 0) continue;
        joins = true;
        if (suggest_format(arg_tensor(call, index)) != format) format = RUSH_CONTIGUOUS_FORMAT;
        notes->joined.sizes[notes->dim] += length;
        notes->joined.dtype = dtype_promote(notes->joined.dtype, part.dtype);
    }
    shape sizes = shape_of(&notes->joined);
    sizes.sizes[notes->dim] = max64(sizes.sizes[notes->dim] - times, 0);
    return declare_output(call, notes->joined.dtype, &sizes,
                          joins ? format_order(format, self->rank) : stride_order(self, 1));
}

static void diff_cpu(op_call *call) {
    op_context *context = call->context;
    const diff_notes *notes = NOTES(call, diff_notes);
    int dim = notes->dim;
    tensor x = *arg_tensor(call, 0);
    if (tensor_numel(call->outputs) == 0) return;
    if (notes->joined.sizes[dim] != x.sizes[dim] || notes->joined.dtype != x.dtype) {
        x = new_temporary(context, &notes->joined, notes->joined.dtype, ROW_MAJOR);
        int64_t start = 0;
        for (size_t i = 0; i < COUNT_OF(diff_parts); i++) {
            const tensor *part = arg_optional_tensor(call, diff_parts[i]);
            if (!part) continue;
            tensor place = view_narrow(&x, dim, start, part->sizes[dim]);
            emit_copy(context, &place, part);
            start += part->sizes[dim];
        }
    }
    for (int64_t left = arg_int(call, 1); left > 0 && context->status == RUSH_OK; left--) {
        tensor later = view_narrow(&x, dim, 1, x.sizes[dim] - 1);
        tensor earlier = view_narrow(&x, dim, 0, x.sizes[dim] - 1);
        x = COMPUTE(context, x.dtype, x.dtype == RUSH_BOOL ? FN_ne : FN_sub, operand(&later),
                    operand(&earlier));
    }
    emit_copy(context, call->outputs, &x);
}

#define OVER_DIMS "int[1]? dim, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor"
#define ACCUMULATES (OP_OUT_CASTS | OP_OUT_SETS_DTYPE)

const op_row reduction_rows[] = {
    {"aten::sum(Tensor self, *, ScalarType? dtype=None) -> Tensor", reduce_meta, reduce_cpu, ACCUMULATES,
     REDUCE_SUM, "sum.out"},
    {"aten::sum.dim_IntList(Tensor self, " OVER_DIMS, reduce_meta, reduce_cpu, ACCUMULATES, REDUCE_SUM,
     "sum.IntList_out"},
    {"aten::mean(Tensor self, *, ScalarType? dtype=None) -> Tensor", reduce_meta, reduce_cpu, ACCUMULATES,
     MEAN, "mean.dtype_out"},
    {"aten::mean.dim(Tensor self, " OVER_DIMS, reduce_meta, reduce_cpu, ACCUMULATES, MEAN, "mean.out"},
    {"aten::amax(Tensor self, int[1] dim=[], bool keepdim=False) -> Tensor", reduce_meta, reduce_cpu, 0,
     REDUCE_MAX, "amax.out"},
    {"aten::amin(Tensor self, int[1] dim=[], bool keepdim=False) -> Tensor", reduce_meta, reduce_cpu, 0,
     REDUCE_MIN, "amin.out"},
    {"aten::linalg_vector_norm(Tensor self, Scalar ord=2, int[1]? dim=None, bool keepdim=False, *, "
     "ScalarType? dtype=None) -> Tensor",
     norm_meta, norm_cpu, .out = "linalg_vector_norm.out"},
    {"aten::cumsum(Tensor self, int dim, *, ScalarType? dtype=None) -> Tensor", cumsum_meta, cumsum_cpu,
     ACCUMULATES, .out = "cumsum.out", .in_place = "cumsum_"},
    {"aten::diff(Tensor self, int n=1, int dim=-1, Tensor? prepend=None, Tensor? append=None) -> Tensor",
     diff_meta, diff_cpu, OP_OUT_CASTS, .out = "diff.out"},
    {0},
};
