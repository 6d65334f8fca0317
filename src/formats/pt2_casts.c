/* Conversions that PyTorch makes and a file does not list. They show in the dtypes and devices that it
 * records.
 */
#include "formats/pt2.h"
#include "graph/builder.h"

static bool is_float(const graph_value *v) {
    return v && v->exported && dtype_is_float(v->exported->dtype);
}

static void cast_argument(builder *b, graph_value **v, rush_dtype dtype) {
    if (!*v) return;
    for (size_t i = 0; i < (*v)->item_count; i++)
        cast_argument(b, &(*v)->items[i], dtype);
    if (!(*v)->exported || !dtype_is_float((*v)->exported->dtype) || (*v)->exported->dtype == dtype) return;
    tensor *exported = arena_copy(&b->graph->memory, (*v)->exported, sizeof(tensor));
    if (!exported) build_note(b, RUSH_OUT_OF_MEMORY);
    *v = CALL(b, "aten.to.dtype", *v, build_constant(b, rush_value_dtype(dtype)));
    if (!*v || !exported) return;
    exported->dtype = dtype;
    (*v)->exported = exported;
}

/* Whichever of autocast's lists an operator is on, it casts the arguments to the dtype of the result. An
 * operator on no list promotes to that dtype anyway, except that a norm may have wider parameters than its
 * input, and that a tensor of no dimensions does not widen a pointwise result. */
rush_status pt2_add_autocasts(pt2_loader *loader, graph_node *node) {
    if (node->result_count == 0 || !is_float(node->results[0]) || node->op->schema.results[0].aliased)
        return RUSH_OK;
    rush_dtype dtype = node->results[0]->exported->dtype;
    const graph_value *first = node->arguments[0];
    bool keeps_dtype = is_float(first) && first->exported->dtype == dtype;
    if (keeps_dtype && strstr(rush_op_name(node->op), "_norm")) return RUSH_OK;
    builder b = {loader->graph, *node};
    for (int i = 0; i < node->op->schema.parameter_count; i++) {
        const graph_value *v = node->arguments[i];
        bool is_scalar = is_float(v) && v->exported->rank == 0 && (node->op->row->traits & OP_ELEMENTWISE);
        if (!(is_scalar && keeps_dtype) && !node->op->schema.parameters[i].written)
            cast_argument(&b, &node->arguments[i], dtype);
    }
    return b.status;
}

static const json_t *device_of(const pt2_loader *loader, const json_t *argument) {
    return json_object_get(pt2_tensor_meta(loader, pt2_reference(argument)), "device");
}

/* Here all tensors are on one device, yet a write to the result of a transfer must not reach its source. */
rush_status pt2_keep_transfer_a_copy(pt2_loader *loader, const json_t *entry, graph_node *node) {
    int copy = schema_find_parameter(&node->op->schema, "copy");
    if (copy < 0 || !has_prefix(rush_op_name(node->op), "aten.to.")) return RUSH_OK;
    const json_t *source = json_object_get(json_array_get(json_object_get(entry, "inputs"), 0), "arg");
    const json_t *result = json_array_get(json_object_get(entry, "outputs"), 0);
    if (json_equal(device_of(loader, source), device_of(loader, result))) return RUSH_OK;
    return graph_add_constant(loader->graph, rush_value_bool(true), &node->arguments[copy]);
}
