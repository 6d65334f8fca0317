/* Where each value is needed, which is what one segment must hand to the next. */
#include "graph/passes.h"

static void note_use(graph_value *v, size_t position) {
    if (!v) return;
    v->needed_until = position + 1;
    for (size_t i = 0; i < v->item_count; i++)
        note_use(v->items[i], position);
}

/* What comes into a loop from outside is needed again on its next pass. */
static void extend_over_loop(graph_value *v, size_t top, size_t bottom) {
    if (!v) return;
    if (v->defined_from <= top) v->needed_until = bottom + 1;
    for (size_t i = 0; i < v->item_count; i++)
        extend_over_loop(v->items[i], top, bottom);
}

static void note_loop(const graph *g, size_t top, size_t bottom) {
    for (size_t position = top; position <= bottom; position++) {
        for (int i = 0; i < MAX_PARAMETERS; i++)
            extend_over_loop(g->nodes[position].arguments[i], top, bottom);
    }
}

void analyze_lifetimes(graph *g) {
    for (size_t position = g->node_count; position-- > 0;) {
        const graph_node *node = &g->nodes[position];
        for (size_t i = 0; i < node->result_count; i++)
            node->results[i]->defined_from = position + 1;
        if (control_of(node->op->row) == CONTROL_LABEL)
            node->arguments[CONTROL_PLACE]->defined_from = position + 1;
    }
    for (size_t position = 0; position < g->node_count; position++) {
        const graph_node *node = &g->nodes[position];
        for (int i = 0; i < MAX_PARAMETERS; i++)
            note_use(node->arguments[i], position);
        if (control_of(node->op->row) == CONTROL_JUMP && jump_target(node) <= position)
            note_loop(g, jump_target(node), position);
    }
    for (size_t i = 0; i < g->output_count; i++)
        note_use(g->outputs[i].value, g->node_count);
}
