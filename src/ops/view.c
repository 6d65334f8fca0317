/* Operators whose result views its argument, and those that copy only when no view will do. */
#include "ops/elementwise.h"
#include "ops/op.h"

static rush_status require_dims(const tensor *t) {
    REQUIRE(t->rank > 0, "needs a tensor with at least one dimension");
    return RUSH_OK;
}

/* Reads a dimension of the first argument, which must have one. */
static rush_status arg_axis(const op_call *call, int index, int *dim) {
    TRY(require_dims(arg_tensor(call, 0)));
    return wrap_dim(arg_int(call, index), arg_tensor(call, 0)->rank, dim);
}

/* Replaces a size of -1, and checks that the sizes multiply to `count`. */
static rush_status infer_sizes(shape *sizes, int64_t count) {
    int64_t known = 1;
    int unknown = -1;
    bool valid = true;
    for (int d = 0; d < sizes->rank && valid; d++) {
        if (sizes->sizes[d] == -1 && unknown < 0)
            unknown = d;
        else
            valid = sizes->sizes[d] >= 0 && checked_mul(known, sizes->sizes[d], &known);
    }
    valid = valid && (unknown < 0 ? known == count : known > 0 && count % known == 0);
    REQUIRE(valid, "shape %s does not fit %" PRId64 " elements", sizes_text(sizes->rank, sizes->sizes).text,
            count);
    if (unknown >= 0) sizes->sizes[unknown] = count / known;
    return RUSH_OK;
}

/* A row with a kernel copies when it must; one without refuses. */
static rush_status declare_reshaped(op_call *call, const shape *sizes) {
    const tensor *self = arg_tensor(call, 0);
    tensor view;
    TRY(tensor_describe(self->dtype, sizes->rank, sizes->sizes, NULL, &view));
    if (view_reshape(self, sizes->rank, sizes->sizes, &view)) return declare_view(call, view);
    REQUIRE(call->row->cpu, "%s with strides %s cannot be viewed as %s; use reshape", tensor_text(self).text,
            sizes_text(self->rank, self->strides).text, sizes_text(sizes->rank, sizes->sizes).text);
    return declare_output(call, self->dtype, sizes, ROW_MAJOR);
}

static void reshape_cpu(op_call *call) {
    const tensor *self = arg_tensor(call, 0);
    tensor out = as_reshaped(call->context, call->outputs, self->rank, self->sizes);
    emit_copy(call->context, &out, self);
}

static rush_status reshape_meta(op_call *call) {
    shape sizes;
    TRY(arg_shape(call, 1, &sizes));
    TRY(infer_sizes(&sizes, tensor_numel(arg_tensor(call, 0))));
    return declare_reshaped(call, &sizes);
}

static rush_status flatten_meta(op_call *call) {
    const tensor *self = arg_tensor(call, 0);
    int first = 0;
    int last = 0;
    TRY(wrap_dim(arg_int(call, 1), self->rank, &first));
    TRY(wrap_dim(arg_int(call, 2), self->rank, &last));
    REQUIRE(first <= last, "start_dim %d comes after end_dim %d", first, last);
    shape sizes = {(int)max64(self->rank - (last - first), 1), {1, 1, 1, 1, 1, 1, 1, 1}};
    for (int d = 0; d < self->rank; d++)
        sizes.sizes[d < first ? d : d <= last ? first : d - (last - first)] *= self->sizes[d];
    return declare_reshaped(call, &sizes);
}

static rush_status unflatten_meta(op_call *call) {
    const tensor *self = arg_tensor(call, 0);
    int dim = 0;
    shape parts;
    TRY(arg_axis(call, 1, &dim));
    TRY(arg_shape(call, 2, &parts));
    REQUIRE(parts.rank > 0, "sizes must not be empty");
    TRY(infer_sizes(&parts, self->sizes[dim]));
    shape sizes = {self->rank - 1 + parts.rank};
    TRY(check_rank(sizes.rank));
    for (int d = 0; d < sizes.rank; d++)
        sizes.sizes[d] = d < dim                ? self->sizes[d]
                         : d < dim + parts.rank ? parts.sizes[d - dim]
                                                : self->sizes[d + 1 - parts.rank];
    return declare_reshaped(call, &sizes);
}

static rush_status declare_expanded(op_call *call, shape sizes) {
    const tensor *self = arg_tensor(call, 0);
    for (int d = sizes.rank - self->rank, own = 0; d >= 0 && own < self->rank; d++, own++) {
        if (sizes.sizes[d] == -1) sizes.sizes[d] = self->sizes[own];
    }
    tensor checked;
    TRY(tensor_describe(self->dtype, sizes.rank, sizes.sizes, NULL, &checked));
    TRY(require_broadcasts_to(self, "self", &sizes));
    return declare_view(call, view_expand(self, sizes.rank, sizes.sizes));
}

static rush_status expand_meta(op_call *call) {
    shape sizes;
    TRY(arg_shape(call, 1, &sizes));
    return declare_expanded(call, sizes);
}

static rush_status expand_as_meta(op_call *call) {
    return declare_expanded(call, shape_of(arg_tensor(call, 1)));
}

static rush_status alias_meta(op_call *call) {
    return declare_view(call, *arg_tensor(call, 0));
}

static rush_status transpose_meta(op_call *call) {
    const tensor *self = arg_tensor(call, 0);
    int a = 0;
    int b = 0;
    TRY(wrap_dim(arg_int(call, 1), self->rank, &a));
    TRY(wrap_dim(arg_int(call, 2), self->rank, &b));
    return declare_view(call, view_transpose(self, a, b));
}

static rush_status t_meta(op_call *call) {
    const tensor *self = arg_tensor(call, 0);
    REQUIRE(self->rank <= 2, "needs at most 2 dimensions, but self is %s", tensor_text(self).text);
    return declare_view(call, view_transpose(self, 0, self->rank == 2));
}

static rush_status permute_meta(op_call *call) {
    const tensor *self = arg_tensor(call, 0);
    rush_list dims = arg_list(call, 1);
    REQUIRE(dims.count == (size_t)self->rank, "%zu dimensions are listed, but self is %s", dims.count,
            tensor_text(self).text);
    unsigned distinct = 0;
    TRY(arg_dim_mask(call, 1, self->rank, &distinct));
    dim_order order = ROW_MAJOR;
    for (int d = 0; d < self->rank; d++)
        TRY(wrap_dim(dims.items[d].integer, self->rank, &order.dims[d]));
    return declare_view(call, view_permute(self, order));
}

static rush_status select_meta(op_call *call) {
    const tensor *self = arg_tensor(call, 0);
    int dim = 0;
    TRY(arg_axis(call, 1, &dim));
    int64_t index = arg_int(call, 2);
    int64_t size = self->sizes[dim];
    REQUIRE(index >= -size && index < size, "index %" PRId64 " is out of range for dimension %d of %s", index,
            dim, tensor_text(self).text);
    return declare_view(call, view_select(self, dim, index < 0 ? index + size : index));
}

static int64_t slice_bound(const op_call *call, int index, int64_t otherwise, int64_t size) {
    int64_t bound = arg_is_none(call, index) ? otherwise : arg_int(call, index);
    return clamp64(bound < 0 ? bound + size : bound, 0, size);
}

static rush_status slice_meta(op_call *call) {
    const tensor *self = arg_tensor(call, 0);
    int dim = 0;
    TRY(arg_axis(call, 1, &dim));
    int64_t size = self->sizes[dim];
    int64_t step = arg_int(call, 4);
    REQUIRE(step > 0, "the step must be positive, but is %" PRId64, step);
    int64_t start = slice_bound(call, 2, 0, size);
    int64_t end = max64(slice_bound(call, 3, size, size), start);
    tensor view = view_narrow(self, dim, start, ceil_div(end - start, step));
    /* A step past the end leaves one element, whose stride must not overflow. */
    view.strides[dim] *= min64(step, max64(size, 1));
    return declare_view(call, view);
}

static rush_status unsqueeze_meta(op_call *call) {
    const tensor *self = arg_tensor(call, 0);
    int dim = 0;
    TRY(check_rank(self->rank + 1));
    TRY(wrap_dim(arg_int(call, 1), self->rank + 1, &dim));
    return declare_view(call, view_unsqueeze(self, dim));
}

static rush_status squeeze_meta(op_call *call) {
    tensor view = *arg_tensor(call, 0);
    unsigned mask = ~0U;
    if (call->schema->parameter_count > 1 && call->arguments[1].kind == RUSH_KIND_LIST) {
        TRY(arg_dim_mask(call, 1, view.rank, &mask));
    } else if (call->schema->parameter_count > 1) {
        int dim = 0;
        TRY(wrap_dim(arg_int(call, 1), view.rank, &dim));
        mask = 1U << dim;
    }
    for (int d = view.rank - 1; d >= 0; d--) {
        if ((mask >> d & 1) && view.sizes[d] == 1) view = view_select(&view, d, 0);
    }
    return declare_view(call, view);
}

/* Far above any real split, and far below what would exhaust memory. */
#define MAX_PIECES (1 << 20)

static rush_status declare_pieces(op_call *call, int dim, int64_t length, int64_t count) {
    const tensor *self = arg_tensor(call, 0);
    if (count > MAX_PIECES)
        return FAIL(RUSH_UNSUPPORTED, "a tensor splits into at most %d pieces, not %" PRId64, MAX_PIECES,
                    count);
    for (int64_t i = 0; i < count; i++)
        TRY(declare_view(call,
                         view_narrow(self, dim, i * length, min64(length, self->sizes[dim] - i * length))));
    return RUSH_OK;
}

static rush_status split_meta(op_call *call) {
    int dim = 0;
    TRY(arg_axis(call, 2, &dim));
    int64_t size = arg_tensor(call, 0)->sizes[dim];
    int64_t length = arg_int(call, 1);
    REQUIRE(length > 0 || (length == 0 && size == 0), "split_size must be positive, but is %" PRId64, length);
    return declare_pieces(call, dim, length, size == 0 ? 1 : ceil_div(size, length));
}

static rush_status chunk_meta(op_call *call) {
    int dim = 0;
    TRY(arg_axis(call, 2, &dim));
    int64_t size = arg_tensor(call, 0)->sizes[dim];
    int64_t chunks = arg_int(call, 1);
    REQUIRE(chunks > 0, "chunks must be positive, but is %" PRId64, chunks);
    int64_t length = ceil_div(size, chunks);
    return declare_pieces(call, dim, length, size == 0 ? chunks : ceil_div(size, length));
}

static rush_status unbind_meta(op_call *call) {
    int dim = 0;
    TRY(arg_axis(call, 1, &dim));
    TRY(declare_pieces(call, dim, 1, arg_tensor(call, 0)->sizes[dim]));
    for (size_t i = 0; i < call->output_count; i++)
        call->outputs[i] = view_select(&call->outputs[i], dim, 0);
    return RUSH_OK;
}

static rush_status split_with_sizes_meta(op_call *call) {
    const tensor *self = arg_tensor(call, 0);
    rush_list lengths = arg_list(call, 1);
    int dim = 0;
    TRY(arg_axis(call, 2, &dim));
    int64_t start = 0;
    size_t i = 0;
    for (; i < lengths.count; start += lengths.items[i++].integer) {
        if (lengths.items[i].integer < 0 || lengths.items[i].integer > self->sizes[dim] - start) break;
        TRY(declare_view(call, view_narrow(self, dim, start, lengths.items[i].integer)));
    }
    REQUIRE(i == lengths.count && start == self->sizes[dim],
            "split_sizes must not be negative, and must add up to dimension %d of %s", dim,
            tensor_text(self).text);
    return RUSH_OK;
}

const op_row view_rows[] = {
    {"aten::view(Tensor(a) self, SymInt[] size) -> Tensor(a)", reshape_meta, NULL, OP_LAYOUT_SENSITIVE},
    {"aten::reshape(Tensor(a) self, SymInt[] shape) -> Tensor(a)", reshape_meta, reshape_cpu,
     OP_LAYOUT_SENSITIVE},
    {"aten::flatten.using_ints(Tensor(a) self, int start_dim=0, int end_dim=-1) -> Tensor(a)", flatten_meta,
     reshape_cpu, OP_LAYOUT_SENSITIVE},
    {"aten::unflatten.int(Tensor(a) self, int dim, SymInt[] sizes) -> Tensor(a)", unflatten_meta},
    {"aten::expand(Tensor(a) self, SymInt[] size, *, bool implicit=False) -> Tensor(a)", expand_meta},
    {"aten::expand_as(Tensor(a) self, Tensor other) -> Tensor(a)", expand_as_meta},
    {"aten::alias(Tensor(a) self) -> Tensor(a)", alias_meta},
    {"aten::detach(Tensor(a) self) -> Tensor(a)", alias_meta},
    {"aten::detach_(Tensor(a!) self) -> Tensor(a!)", alias_meta},
    {"aten::transpose.int(Tensor(a) self, int dim0, int dim1) -> Tensor(a)", transpose_meta},
    {"aten::t(Tensor(a) self) -> Tensor(a)", t_meta},
    {"aten::permute(Tensor(a) self, int[] dims) -> Tensor(a)", permute_meta},
    {"aten::select.int(Tensor(a) self, int dim, SymInt index) -> Tensor(a)", select_meta},
    {"aten::slice.Tensor(Tensor(a) self, int dim=0, SymInt? start=None, SymInt? end=None, SymInt step=1) -> "
     "Tensor(a)",
     slice_meta},
    {"aten::unsqueeze(Tensor(a) self, int dim) -> Tensor(a)", unsqueeze_meta},
    {"aten::squeeze(Tensor(a) self) -> Tensor(a)", squeeze_meta},
    {"aten::squeeze.dim(Tensor(a) self, int dim) -> Tensor(a)", squeeze_meta},
    {"aten::squeeze.dims(Tensor(a) self, int[] dim) -> Tensor(a)", squeeze_meta},
    {"aten::split.Tensor(Tensor(a -> *) self, SymInt split_size, int dim=0) -> Tensor(a)[]", split_meta},
    {"aten::split_with_sizes(Tensor(a -> *) self, SymInt[] split_sizes, int dim=0) -> Tensor(a)[]",
     split_with_sizes_meta},
    {"aten::chunk(Tensor(a -> *) self, int chunks, int dim=0) -> Tensor(a)[]", chunk_meta},
    {"aten::unbind.int(Tensor(a -> *) self, int dim=0) -> Tensor(a)[]", unbind_meta},
    {0},
};
