#include "graph/segment.h"

size_t segment_storage_index(const segment_start *start, const storage *memory) {
    return (size_t)address_map_find(&start->storage_indices, memory)->integer;
}

static bool launches_nothing(const graph_node *node) {
    const op_row *row = node->op->row;
    return !row->cpu && !(row->traits & OP_COMPOSITE) && !control_of(row) &&
           node->op->form == FORM_FUNCTIONAL;
}

size_t count_eager_nodes(const graph *g, size_t position) {
    size_t last = position;
    for (size_t i = position + 1; i < g->node_count && launches_nothing(&g->nodes[i]); i++) {
        if (is_item(&g->nodes[i])) last = i;
    }
    return last - position + 1;
}

static void start_with(segment_start *next, size_t id) {
    const rush_value *v = &next->environment[id];
    next->ids[next->id_count++] = id;
    if (v->kind != RUSH_KIND_TENSOR || address_map_find(&next->storage_indices, v->tensor->storage)) return;
    address_map_put(&next->storage_indices, v->tensor->storage,
                    (mapped_value){.integer = (int64_t)next->storage_count});
    next->storages[next->storage_count++] = v->tensor->storage;
}

rush_status segment_after(const segment_end *end, rush_value *environment, arena *memory,
                          segment_start *next) {
    size_t count = end->count;
    for (size_t n = 0; n < end->eager_count; n++)
        count += end->eager[n].result_count;
    *next = (segment_start){NULL, end->next_position, environment, ARENA_NEW(memory, size_t, count),
                            .storages = ARENA_NEW(memory, storage *, count)};
    if (!next->ids || !next->storages) return RUSH_OUT_OF_MEMORY;
    TRY(address_map_in_arena(memory, count, &next->storage_indices));
    for (size_t i = 0; i < end->count; i++)
        start_with(next, end->ids[i]);
    for (size_t n = 0; n < end->eager_count; n++) {
        for (size_t i = 0; i < end->eager[n].result_count; i++)
            start_with(next, end->eager[n].results[i]->id);
    }
    return RUSH_OK;
}
