#include "graph/passes.h"
#include "ops/sparse_rows.h"

#include <rushlight/sparse.h>

#include <stdlib.h>

static bool is_repeatable(const graph_node *node) {
    return !(node->op->row->traits & OP_RANDOM) && !control_of(node->op->row) && !node->is_too_large_to_fold;
}

/* A result that a request writes must be made afresh on each run. */
static bool can_fold(const graph_node *node) {
    bool can = is_repeatable(node);
    for (int i = 0; i < MAX_PARAMETERS; i++)
        can &= is_constant(node->arguments[i]);
    for (size_t i = 0; i < node->result_count; i++)
        can &= !group_of(node->results[i])->group_is_written;
    return can;
}

/* What a trial of folding has found about a value, or about the group that it leads. */
typedef struct trial {
    bool is_known;
    bool group_is_read; /* by a node that stays */
    bool group_stays;   /* it is written in each request */
} trial;

static bool is_known(const trial *trials, const graph_value *v) {
    bool known = !v || v->role == VALUE_CONSTANT || v->role == VALUE_LIST || trials[v->id].is_known;
    for (size_t i = 0; v && i < v->item_count; i++)
        known &= is_known(trials, v->items[i]);
    return known;
}

/* Gives whether that made a group stay. */
static bool note_use(trial *trials, graph_value *v, bool folds, bool writes) {
    if (!v) return false;
    trial *group = &trials[group_of(v)->id];
    bool changed = writes && !group->group_stays && (!folds || group->group_is_read);
    group->group_stays |= changed;
    group->group_is_read |= !folds;
    for (size_t i = 0; i < v->item_count; i++)
        changed |= note_use(trials, v->items[i], folds, writes);
    return changed;
}

static bool try_folding(const graph *g, trial *trials) {
    bool changed = false;
    for (size_t i = 0; i < g->value_count; i++)
        trials[i].is_known = trials[i].group_is_read = false;
    for (const graph_node *node = g->nodes; node < g->nodes + g->node_count; node++) {
        int count = node->op->schema.parameter_count;
        bool folds = is_repeatable(node);
        for (int i = 0; i < count && folds; i++)
            folds = is_known(trials, node->arguments[i]);
        for (size_t i = 0; i < node->result_count; i++)
            folds &= !trials[group_of(node->results[i])->id].group_stays;
        for (int i = 0; i < count; i++)
            changed |= note_use(trials, node->arguments[i], folds, node_writes(node, i));
        for (size_t i = 0; i < node->result_count; i++)
            trials[node->results[i]->id].is_known = folds;
    }
    return !changed;
}

/* In-place operators build constants too, as in `zeros(n).scatter_add_(...)`. A group stops counting as
 * written if all its writes can be folded, and come before any read that cannot. One that stays may make an
 * earlier one stay, so there are several trials; a graph that needs more is left as it is. */
static rush_status settle_writes(graph *g) {
    enum { MOST_TRIALS = 8 };
    trial *trials = calloc(g->value_count + 1, sizeof *trials);
    if (!trials) return out_of_memory();
    for (size_t i = 0; i < g->value_count; i++) {
        const graph_value *v = g->values[i];
        trials[i].group_stays =
            v->group_is_written &&
            (v->group_is_external || v->group_is_layout_sensitive || v->group_shows_layout);
    }
    bool is_settled = false;
    for (int round = 0; round < MOST_TRIALS && !is_settled; round++)
        is_settled = try_folding(g, trials);
    for (size_t i = 0; i < g->value_count && is_settled; i++)
        g->values[i]->group_is_written &= trials[i].group_stays;
    free(trials);
    return RUSH_OK;
}

static double exported_bytes(const graph_value *v) {
    const tensor *t = !v ? NULL : v->exported ? v->exported : constant_tensor(v);
    double bytes = t && !is_sparse(t) ? (double)tensor_bytes(t) : 0;
    for (size_t i = 0; v && i < v->item_count; i++)
        bytes += exported_bytes(v->items[i]);
    return bytes;
}

/* Leaves to the requests what would use up the allowance, by the sizes that PyTorch saw. That must be known
 * before writes are settled. A file that understates its sizes still runs out, and is refused. */
static rush_status limit_folding(graph *g) {
    enum { PASSES_OVER_OPERANDS = 4 };
    trial *trials = calloc(g->value_count + 1, sizeof *trials);
    if (!trials) return out_of_memory();
    double room = g->allowance / PASSES_OVER_OPERANDS;
    for (graph_node *node = g->nodes; node < g->nodes + g->node_count; node++) {
        bool folds = is_repeatable(node);
        for (int i = 0; i < MAX_PARAMETERS && folds; i++)
            folds = is_known(trials, node->arguments[i]);
        if (!folds) continue;
        double bytes = 0;
        for (int i = 0; i < MAX_PARAMETERS; i++)
            bytes += exported_bytes(node->arguments[i]);
        for (size_t i = 0; i < node->result_count; i++)
            bytes += exported_bytes(node->results[i]);
        node->is_too_large_to_fold = bytes > room;
        if (node->is_too_large_to_fold) continue;
        room -= bytes;
        for (size_t i = 0; i < node->result_count; i++)
            trials[node->results[i]->id].is_known = true;
    }
    free(trials);
    return RUSH_OK;
}

static rush_status fold(op_context *context, graph_node *node) {
    const rush_value *results = NULL;
    TRY(invoke_node(context, node, NULL, &results));
    for (size_t i = 0; i < node->result_count; i++) {
        TRY(value_export(&results[i], &node->results[i]->constant));
        node->results[i]->role = VALUE_CONSTANT;
    }
    for (int i = 0; i < MAX_PARAMETERS; i++)
        drop_use(node->arguments[i]);
    node->op = NULL;
    return RUSH_OK;
}

/* A product is fastest with its entries in order. Other users still see them as they were. */
static rush_status coalesce_factors(graph *g, graph_node *node) {
    for (graph_value **factor = node->arguments; factor < node->arguments + MAX_PARAMETERS; factor++) {
        const graph_value *v = *factor;
        if (!v || v->role != VALUE_CONSTANT || v->constant.kind != RUSH_KIND_TENSOR ||
            !is_sparse(v->constant.tensor))
            continue;
        rush_value coalesced = {RUSH_KIND_TENSOR};
        TRY(rush_sparse_coalesce(v->constant.tensor, &coalesced.tensor));
        rush_status status = graph_add_constant(g, coalesced, factor);
        rush_value_clear(&coalesced);
        TRY(status);
        (*factor)->exported = v->exported;
    }
    return RUSH_OK;
}

rush_status fold_constants(graph *g, int threads) {
    TRY(limit_folding(g));
    if (!g->has_jumps) TRY(settle_writes(g));
    for (graph_node *node = g->nodes; node < g->nodes + g->node_count; node++) {
        if (node->op->row->sparse == sparse_product) TRY(coalesce_factors(g, node));
        if (!can_fold(node)) continue;
        op_context context = {.threads = threads, .allowance = &g->allowance};
        rush_status status = fold(&context, node);
        context_free(&context);
        if (g->allowance < 0) return past_allowance();
        /* A node that may never run fails only the requests that reach it. */
        if (!g->has_jumps || status == RUSH_OUT_OF_MEMORY) TRY(status);
    }
    remove_dead_code(g);
    return RUSH_OK;
}
