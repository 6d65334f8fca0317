#include "graph/passes.h"

/* `to` may return its argument, but never when it changes the dtype. */
static bool changes_dtype(const graph_value *from, const graph_value *to) {
    return from->exported && to->exported && from->exported->dtype != to->exported->dtype;
}

static graph_value *aliased_argument(const graph_node *node, size_t result) {
    const rush_op *op = node->op;
    int written = rush_op_result_parameter(op, result);
    if (written >= 0) return node->arguments[written];
    bool may_alias = op->schema.results[0].aliased || (op->row->traits & OP_MAY_ALIAS);
    return may_alias && node->arguments[0] && !changes_dtype(node->arguments[0], node->results[result])
               ? node->arguments[0]
               : NULL;
}

bool node_writes(const graph_node *node, int index) {
    rush_value arguments[MAX_PARAMETERS];
    for (int i = 0; i < node->op->schema.parameter_count; i++)
        arguments[i] = constant_argument(node, i);
    return node->arguments[index] && op_writes(node->op, arguments, index);
}

static rush_status make_state(graph *g, graph_value *v) {
    storage *memory = v->constant.tensor->storage;
    v->role = VALUE_STATE;
    while (v->state_index < g->state_count && g->states[v->state_index] != memory)
        v->state_index++;
    if (v->state_index < g->state_count) return RUSH_OK;
    g->states = arena_extend(&g->memory, g->states, g->state_count, sizeof(storage *));
    if (!g->states) return RUSH_OUT_OF_MEMORY;
    g->states[g->state_count++] = memory;
    return RUSH_OK;
}

rush_status analyze_aliases(graph *g) {
    for (graph_node *node = g->nodes; node < g->nodes + g->node_count; node++) {
        for (size_t i = 0; i < node->result_count; i++) {
            graph_value *aliased = aliased_argument(node, i);
            node->results[i]->is_fresh = !aliased;
            if (aliased) join_groups(aliased, node->results[i]);
        }
    }
    for (graph_node *node = g->nodes; node < g->nodes + g->node_count; node++) {
        for (int i = 0; i < node->op->schema.parameter_count; i++) {
            if (node_writes(node, i)) group_of(node->arguments[i])->group_is_written = true;
        }
        if ((node->op->row->traits & OP_LAYOUT_SENSITIVE) && node->result_count > 0 &&
            !node->results[0]->is_fresh)
            group_of(node->results[0])->group_is_layout_sensitive = true;
    }
    for (size_t i = 0; i < g->value_count; i++) {
        graph_value *v = g->values[i];
        if (v->constant.kind == RUSH_KIND_TENSOR && group_of(v)->group_is_written) TRY(make_state(g, v));
        if (v->role == VALUE_INPUT || v->role == VALUE_STATE) group_of(v)->group_is_external = true;
    }
    return RUSH_OK;
}
