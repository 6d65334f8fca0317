/* Scaled dot-product attention. */
#include "ops/elementwise.h"
#include "ops/matmul.h"
#include "ops/op.h"
#include "ops/random.h"

#include <math.h>

enum { QUERY, KEY, VALUE, MASK, DROPOUT, IS_CAUSAL, SCALE, ENABLE_GQA };

static int64_t size_from_end(const tensor *t, int back) {
    return t->sizes[t->rank - back];
}

static bool divides(int64_t part, int64_t whole) {
    return part == whole || (part > 0 && whole % part == 0);
}

/* With grouped queries, a key or value head serves several query heads, and counts as that many. */
static rush_status broadcast_heads(const op_call *call, int index, shape *heads) {
    const tensor *query = arg_tensor(call, QUERY);
    tensor t = *arg_tensor(call, index);
    if (arg_bool(call, ENABLE_GQA)) {
        REQUIRE(query->rank > 2 && t.rank > 2 && divides(size_from_end(&t, 3), size_from_end(query, 3)),
                "the heads of %s do not divide those of the query %s", tensor_text(&t).text,
                tensor_text(query).text);
        TRY(check_rank(max64(t.rank, query->rank) + 1));
        t.sizes[t.rank - 3] = size_from_end(query, 3);
    }
    return broadcast_into(heads, t.rank - 2, t.sizes);
}

static rush_status attention_meta(op_call *call) {
    const tensor *query = arg_tensor(call, QUERY);
    const tensor *key = arg_tensor(call, KEY);
    const tensor *value = arg_tensor(call, VALUE);
    const tensor *mask = arg_optional_tensor(call, MASK);
    TRY(require_float(query, "the query"));
    TRY(require_same_dtype(query, "the query", key, "the key"));
    TRY(require_same_dtype(query, "the query", value, "the value"));
    TRY(require_probability(arg_float(call, DROPOUT)));
    REQUIRE(query->rank >= 2 && key->rank >= 2 && value->rank >= 2 &&
                size_from_end(query, 1) == size_from_end(key, 1) &&
                size_from_end(key, 2) == size_from_end(value, 2),
            "needs [..., L, E], [..., S, E] and [..., S, V], but got %s, %s and %s", tensor_text(query).text,
            tensor_text(key).text, tensor_text(value).text);
    shape sizes = {0};
    for (int index = QUERY; index <= VALUE; index++)
        TRY(broadcast_heads(call, index, &sizes));
    sizes.sizes[sizes.rank++] = size_from_end(query, 2);
    sizes.sizes[sizes.rank++] = size_from_end(key, 2);
    if (mask) {
        REQUIRE(mask->dtype == RUSH_BOOL || mask->dtype == RUSH_FLOAT32 || mask->dtype == query->dtype,
                "attn_mask must be bool, float32 or the query's dtype, but is %s", tensor_text(mask).text);
        TRY(require_broadcasts_to(mask, "attn_mask", &sizes));
    }
    sizes.sizes[sizes.rank - 1] = size_from_end(value, 1);
    /* Following the query's layout puts the heads side by side, so merging them afterwards is a view. */
    dim_order order = query->rank == sizes.rank ? stride_order(query, 1) : ROW_MAJOR;
    return declare_output(call, query->dtype, &sizes,
                          order.dims[sizes.rank - 1] == sizes.rank - 1 ? order : ROW_MAJOR);
}

/* Repeats each of a key's or value's heads to match the query's, in a copy. */
static tensor repeat_heads(op_context *context, const tensor *t, int64_t heads) {
    int dim = t->rank - 3;
    int64_t repeats = heads / t->sizes[dim];
    if (t->sizes[dim] == 1 || repeats == 1) return *t;
    tensor repeated = view_repeated(t, dim + 1, 1, &repeats);
    shape sizes = shape_of(t);
    sizes.sizes[dim] = heads;
    return as_reshaped(context, &repeated, sizes.rank, sizes.sizes);
}

/* Gives a matrix, or several, the leading dimensions of `out`. With `shared_heads`, the heads are split into
 * [shared heads, the query heads that share each], so that keys and values repeat by a stride of 0. */
static tensor spread(const tensor *t, const tensor *out, int64_t rows, int64_t columns,
                     int64_t shared_heads) {
    shape sizes = shape_of(out);
    int head_dim = sizes.rank - 3;
    sizes.sizes[sizes.rank - 2] = rows;
    sizes.sizes[sizes.rank - 1] = columns;
    bool is_shared = shared_heads > 1 && t->rank > 2 && size_from_end(t, 3) == shared_heads;
    if (is_shared) sizes.sizes[head_dim] = shared_heads;
    tensor view = view_expand(t, sizes.rank, sizes.sizes);
    if (is_shared)
        return view_repeated(&view, head_dim + 1, 1, (int64_t[]){out->sizes[head_dim] / shared_heads});
    return shared_heads > 1 ? view_split_dim(&view, head_dim, shared_heads) : view;
}

static void emit_attention(const op_call *call, const tensor *out, const tensor *inputs,
                           int64_t shared_heads) {
    const tensor *mask = arg_optional_tensor(call, MASK);
    attention_parameters p = {.queries = size_from_end(out, 2),
                              .keys = size_from_end(&inputs[KEY], 2),
                              .depth = size_from_end(&inputs[KEY], 1),
                              .value_depth = size_from_end(out, 1),
                              .mask_dtype = mask ? mask->dtype : RUSH_BOOL,
                              .causal = arg_bool(call, IS_CAUSAL)};
    p.scale = arg_is_none(call, SCALE) ? 1 / sqrt((double)p.depth) : arg_float(call, SCALE);
    tensor views[MAX_NEST_OPERANDS] = {
        spread(out, out, p.queries, p.value_depth, shared_heads),
        spread(&inputs[QUERY], out, p.queries, p.depth, shared_heads),
        spread(&inputs[KEY], out, p.keys, p.depth, shared_heads),
        spread(&inputs[VALUE], out, p.keys, p.value_depth, shared_heads),
        spread(mask ? mask : &(tensor){0}, out, p.queries, p.keys, shared_heads),
    };
    int head_rank = views[0].rank - 2;
    p.heads = nest_over(views, MAX_NEST_OPERANDS, head_rank);
    for (int i = 0; i < MAX_NEST_OPERANDS; i++)
        p.layouts[i] = (steps){views[i].strides[head_rank], views[i].strides[head_rank + 1]};
    const kernel_set *kernels = kernels_for(out->dtype);
    launch work = {
        &kernels->attention, PARAMETERS(p), {&inputs[QUERY], &inputs[KEY], &inputs[VALUE], mask}, {out}};
    if (!checked_mul(attention_workspace(&p, kernels->panel_columns),
                     dtype_size(out->dtype) * call->context->threads, &work.workspace_bytes))
        context_note(call->context, out_of_memory());
    work.flops = 2 * (double)(p.heads.count * p.queries) * (double)p.keys * (double)(p.depth + p.value_depth);
    emit(call->context, &work);
}

/* Dropout acts on the attention weights, which are what attending to an identity matrix gives. */
static void emit_with_dropout(const op_call *call, const tensor *out, tensor *inputs) {
    op_context *context = call->context;
    tensor value = inputs[VALUE];
    int64_t keys = size_from_end(&value, 2);
    tensor identity = new_row_major(context, out->dtype, 2, (int64_t[]){keys, keys});
    tensor diagonal = view_select(&identity, 1, 0);
    diagonal.strides[0]++;
    emit_fill(context, &identity, rush_value_int(0));
    emit_fill(context, &diagonal, rush_value_int(1));
    inputs[VALUE] = identity;
    tensor weights = *out;
    weights.sizes[weights.rank - 1] = keys;
    weights = new_temporary(context, &weights, out->dtype, ROW_MAJOR);
    if (context->status != RUSH_OK) return;
    emit_attention(call, &weights, inputs, 1);
    emit_dropout(context, &weights, &weights, arg_float(call, DROPOUT));
    emit_batched_product(context, out, &weights, &value);
}

static void attention_cpu(op_call *call) {
    op_context *context = call->context;
    const tensor *out = call->outputs;
    if (tensor_numel(out) == 0) return;
    rush_dtype dtype = dtype_computed_as(out->dtype);
    bool drops = arg_float(call, DROPOUT) > 0;
    tensor inputs[VALUE + 1];
    for (int i = QUERY; i <= VALUE; i++)
        inputs[i] = as_dtype(context, arg_tensor(call, i), dtype);
    tensor result = out->dtype == dtype ? *out : new_temporary(context, out, dtype, stride_order(out, 1));
    if (context->status != RUSH_OK) return;

    int64_t shared_heads = arg_bool(call, ENABLE_GQA) ? size_from_end(&inputs[KEY], 3) : 1;
    if (arg_bool(call, ENABLE_GQA) && (drops || size_from_end(&inputs[VALUE], 3) != shared_heads)) {
        shared_heads = 1;
        for (int i = KEY; i <= VALUE; i++)
            inputs[i] = repeat_heads(context, &inputs[i], size_from_end(out, 3));
    }
    if (drops)
        emit_with_dropout(call, &result, inputs);
    else
        emit_attention(call, &result, inputs, shared_heads);
    emit_copy(context, out, &result);
}

const op_row attention_rows[] = {
    {"aten::scaled_dot_product_attention(Tensor query, Tensor key, Tensor value, Tensor? attn_mask=None, "
     "float dropout_p=0., bool is_causal=False, *, float? scale=None, bool enable_gqa=False) -> Tensor",
     attention_meta, attention_cpu, OP_RANDOM},
    {0},
};
