#include "base/address_map.h"
#include "graph/passes.h"

/* `to` looks at strides only when it is given a format. */
static bool is_layout_sensitive(const graph_node *node) {
    int format = schema_find_parameter(&node->op->schema, "memory_format");
    return (node->op->row->traits & OP_LAYOUT_SENSITIVE) &&
           (format < 0 || constant_argument(node, format).kind != RUSH_KIND_NONE);
}

/* For `to`, `reshape` and `contiguous`, which return a view where they can. The exported strides prove
 * something only of a weight's views, which are the same on every run. */
static bool always_copies(const graph_node *node, const graph_value *from, const graph_value *to) {
    if (!(node->op->row->traits & OP_LAYOUT_SENSITIVE) || !from->exported || !to->exported) return false;
    int copy = schema_find_parameter(&node->op->schema, "copy");
    rush_value forced = copy < 0 ? rush_value_none() : constant_argument(node, copy);
    if (from->exported->dtype != to->exported->dtype || (forced.kind == RUSH_KIND_BOOL && forced.boolean))
        return true;
    tensor view;
    return from->is_fixed_view && !was_exported_sparse(from) &&
           tensor_numel(from->exported) == tensor_numel(to->exported) &&
           !(view_reshape(from->exported, to->exported->rank, to->exported->sizes, &view) &&
             same_layout(&view, to->exported));
}

static graph_value *aliased_argument(const graph_node *node, size_t result) {
    const rush_op *op = node->op;
    int written = rush_op_result_parameter(op, result);
    if (written >= 0) return node->arguments[written];
    if (op->row->traits & OP_WRAPS_PARTS)
        return node->arguments[schema_find_parameter(&op->schema, "values")];
    graph_value *first =
        node->arguments[op->schema.parameters[0].type == TYPE_STRING]; /* einsum's equation */
    if (first && first->role == VALUE_LIST)
        first = first->item_count == node->result_count ? first->items[result] : NULL;
    bool may_alias = op->schema.results[0].aliased || (op->row->traits & OP_MAY_ALIAS);
    return may_alias && first && !always_copies(node, first, node->results[result]) ? first : NULL;
}

static void link_results(const graph_node *node) {
    bool has_fixed_arguments = true;
    for (int i = 1; i < MAX_PARAMETERS; i++)
        has_fixed_arguments &= is_constant(node->arguments[i]);
    for (size_t i = 0; i < node->result_count; i++) {
        graph_value *aliased = aliased_argument(node, i);
        node->results[i]->is_fresh = !aliased;
        node->results[i]->is_fixed_view =
            aliased && aliased->is_fixed_view && has_fixed_arguments && !control_of(node->op->row);
        if (aliased) join_groups(aliased, node->results[i]);
    }
}

bool node_writes(const graph_node *node, int index) {
    rush_value arguments[MAX_PARAMETERS];
    for (int i = 0; i < node->op->schema.parameter_count; i++)
        arguments[i] = constant_argument(node, i);
    return node->arguments[index] && op_writes(node->op, arguments, index);
}

static void mark_written(graph_value *v) {
    group_of(v)->group_is_written = true;
    for (size_t i = 0; i < v->item_count; i++)
        mark_written(v->items[i]);
}

static rush_status make_state(graph *g, graph_value *v, address_map *state_indices) {
    storage *memory = v->constant.tensor->storage;
    const mapped_value *known = address_map_find(state_indices, memory);
    v->role = VALUE_STATE;
    v->state_index = known ? (size_t)known->integer : g->state_count;
    if (known) return RUSH_OK;
    g->states = arena_extend(&g->memory, g->states, g->state_count, sizeof(storage *));
    if (!g->states ||
        !address_map_put(state_indices, memory, (mapped_value){.integer = (int64_t)g->state_count}))
        return out_of_memory();
    g->states[g->state_count++] = memory;
    return RUSH_OK;
}

static rush_status find_external_groups(graph *g) {
    address_map state_indices = {0};
    rush_status status = RUSH_OK;
    for (size_t i = 0; i < g->value_count && status == RUSH_OK; i++) {
        graph_value *v = g->values[i];
        if (v->constant.kind == RUSH_KIND_TENSOR && group_of(v)->group_is_written)
            status = make_state(g, v, &state_indices);
        if (v->role == VALUE_INPUT || v->role == VALUE_STATE) group_of(v)->group_is_external = true;
    }
    address_map_free(&state_indices);
    return status;
}

rush_status analyze_aliases(graph *g) {
    for (size_t i = 0; i < g->value_count; i++)
        g->values[i]->is_fixed_view = g->values[i]->role == VALUE_CONSTANT;
    for (graph_node *node = g->nodes; node < g->nodes + g->node_count; node++)
        link_results(node);
    for (graph_node *node = g->nodes; node < g->nodes + g->node_count; node++) {
        for (int i = 0; i < node->op->schema.parameter_count; i++) {
            if (node_writes(node, i)) mark_written(node->arguments[i]);
        }
        if ((node->op->row->traits & OP_SHOWS_LAYOUT) && node->arguments[0])
            group_of(node->arguments[0])->group_shows_layout = true;
        if (is_layout_sensitive(node) && node->result_count > 0 && !node->results[0]->is_fresh)
            group_of(node->results[0])->group_is_layout_sensitive = true;
    }
    TRY(find_external_groups(g));
    for (graph_input *input = g->inputs; input < g->inputs + g->input_count; input++)
        input->is_written = input->value && group_of(input->value)->group_is_written;
    return RUSH_OK;
}
