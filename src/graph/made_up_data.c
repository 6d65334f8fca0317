#include "graph/made_up_data.h"

#include "base/text.h"
#include "ops/elementwise.h"
#include "tensor/coo.h"

#define MAX_MADE_UP_BYTES (INT64_C(16) << 20)
/* An argument may ask for a result of any size. */
#define MAX_MADE_UP_WORK (64.0 * MAX_MADE_UP_BYTES)

typedef struct split_size {
    const graph_value *whole;
    int64_t index, count;
    struct split_size *next;
} split_size;

rush_status data_maker_init(data_maker *maker, const graph *g, arena *memory) {
    *maker = (data_maker){ARENA_NEW(memory, rush_value, g->value_count),
                          ARENA_NEW(memory, split_size *, g->value_count)};
    if (!maker->with_data || !maker->splits) return RUSH_OUT_OF_MEMORY;
    for (size_t position = g->node_count; position-- > 0;) {
        const graph_node *node = &g->nodes[position];
        const graph_value *sizes = node->arguments[1];
        if (!is_op(node, "aten.split_with_sizes.default") || !node->arguments[0] || !sizes) continue;
        rush_value dim = constant_argument(node, 2);
        if (dim.kind != RUSH_KIND_INT || dim.integer != 0) continue;
        for (size_t i = sizes->item_count; i-- > 0;) {
            split_size **first = &maker->splits[sizes->items[i]->id];
            split_size size = {node->arguments[0], (int64_t)i, (int64_t)sizes->item_count, *first};
            *first = arena_copy(memory, &size, sizeof size);
            if (!*first) return RUSH_OUT_OF_MEMORY;
        }
    }
    return RUSH_OK;
}

static rush_status make_up_strided(op_context *context, const tensor *like, made_up_data data, tensor *made) {
    if (tensor_bytes(like) > MAX_MADE_UP_BYTES) return FAIL(RUSH_UNSUPPORTED, "too much data to make up");
    *made = new_temporary(context, like, like->dtype, ROW_MAJOR);
    tensor set = {made->storage,
                  0,
                  made->dtype,
                  .rank = 1,
                  .sizes = {(int64_t)(data.share * (double)tensor_numel(like))},
                  .strides = {1}};
    emit_fill(context, made, rush_value_int(0));
    emit_fill(context, &set, rush_value_int(data.number));
    return context->status;
}

/* Only the number of entries differs from round to round. */
static rush_status make_up_sparse(op_context *context, const tensor *like, made_up_data data, tensor *made) {
    enum { ENTRIES_A_UNIT = 16 };
    coo parts;
    TRY(coo_describe_parts(like, tensor_numel(like) > 0 ? data.number * ENTRIES_A_UNIT : 0, &parts));
    TRY(make_up_strided(context, &parts.indices, (made_up_data){0}, &parts.indices));
    TRY(make_up_strided(context, &parts.values, (made_up_data){0}, &parts.values));
    *made = *like;
    TRY(coo_attach(made, &parts));
    return context_own(context, made->storage);
}

static rush_status make_up(op_context *context, const graph_value *v, made_up_data data,
                           const rush_value *environment, rush_value *with_data) {
    if (!v) return RUSH_OK;
    for (size_t i = 0; i < v->item_count; i++)
        TRY(make_up(context, v->items[i], data, environment, with_data));
    with_data[v->id] = environment[v->id];
    if (environment[v->id].kind != RUSH_KIND_TENSOR) return RUSH_OK;
    const tensor *like = environment[v->id].tensor;
    tensor *made = with_data[v->id].tensor = ARENA_NEW(&context->memory, tensor, 1);
    return made ? (is_sparse(like) ? make_up_sparse : make_up_strided)(context, like, data, made)
                : RUSH_OUT_OF_MEMORY;
}

/* The next draft takes nothing from a storage but its identity and its size. */
static rush_status give_placeholders(op_context *context, const rush_value *results, size_t count) {
    for (const rush_value *v = results; v < results + count; v++) {
        if (v->kind != RUSH_KIND_TENSOR) continue;
        v->tensor->device = context->device;
        v->tensor->storage = ARENA_NEW(&context->memory, storage, 1);
        if (!v->tensor->storage) return RUSH_OUT_OF_MEMORY;
        v->tensor->storage->bytes = tensor_range(v->tensor).end;
    }
    return RUSH_OK;
}

static void fit_to_split(const data_maker *maker, size_t id, rush_value *environment) {
    for (const split_size *size = maker->splits[id]; size; size = size->next) {
        rush_value whole = value_in(environment, size->whole);
        if (whole.kind != RUSH_KIND_TENSOR || whole.tensor->rank == 0) continue;
        int64_t total = whole.tensor->sizes[0];
        environment[id] = rush_value_int(total / size->count + (size->index < total % size->count));
        return;
    }
}

rush_status make_up_results(const data_maker *maker, op_context *context, const graph_node *node,
                            made_up_data data, rush_value *environment) {
    const rush_value *results = NULL;
    context->shapes_only = true;
    rush_status status = invoke_node(context, node, environment, &results);
    context->shapes_only = false;
    context->status = RUSH_OK;
    if (status == RUSH_OK) {
        TRY(give_placeholders(context, results, node->result_count));
    } else {
        if (!has_prefix(rush_op_name(node->op), "aten.")) return status;
        for (int i = 0; i < MAX_PARAMETERS; i++)
            TRY(make_up(context, node->arguments[i], data, environment, maker->with_data));
        double allowance = MAX_MADE_UP_WORK;
        context->allowance = &allowance;
        status = invoke_node(context, node, maker->with_data, &results);
        context->allowance = NULL;
        TRY(status);
    }
    for (size_t i = 0; i < node->result_count; i++)
        environment[node->results[i]->id] = results[i];
    if (is_item(node)) fit_to_split(maker, node->results[0]->id, environment);
    return RUSH_OK;
}
