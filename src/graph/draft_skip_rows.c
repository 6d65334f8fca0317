/* Finds, from the last step back, the rows of each buffer that can reach a result: a slice reads only some,
 * and a mask hides padding. Matmuls and attention then pass over the others. The cheap steps between them
 * still run on every row, so a row that is not needed holds zeros, or what those steps make of zeros. */
#include "graph/row_reasons.h"
#include "kernels/matmul.h"
#include "kernels/movement.h"
#include "kernels/normalize.h"

#include <float.h>

/* A mask hides a row by a factor of 0, which would not hide a NaN that the step made of zeros. */
static bool keeps_rows_finite(const draft_step *step, access_kind kind) {
    static const bool is_safe[FN_COUNT] = {
        [FN_convert] = true, [FN_neg] = true,     [FN_add] = true,         [FN_sub] = true,
        [FN_mul] = true,     [FN_square] = true,  [FN_add_product] = true, [FN_where] = true,
        [FN_relu] = true,    [FN_gelu] = true,    [FN_gelu_tanh] = true,   [FN_silu] = true,
        [FN_tanh] = true,    [FN_sigmoid] = true, [FN_cube] = true,        [FN_leaky_relu] = true,
    };
    if (kind == ACCESS_MATMUL) return is_safe[((const matmul_parameters *)step->parameters)->activation];
    if (pointwise_of(step)) return is_safe[pointwise_of(step)->function];
    if (step->kernel == &kernels_for(step_dtype(step))->layer_norm)
        return (float)((const layer_norm_parameters *)step->parameters)->epsilon >= FLT_MIN;
    return kind == ACCESS_ATTENTION || step->kernel == &copy_kernel;
}

/* The demand on a step's result, or every row if the step cannot go by it. */
static row_demand demand_on(const row_search *s, size_t position, access_kind kind) {
    const draft_step *step = s->d->steps[position - 1];
    row_demand demand = buffer_of(&step->operands[FIRST_OUTPUT])->demand;
    bool can = demand.reasons && dtype_is_float(step->operands[FIRST_OUTPUT].dtype);
    int64_t covered_rows = 0;
    for (uint32_t left = demand.reasons; left; left &= left - 1) {
        const reason *why = &s->reasons[__builtin_ctz(left)];
        const draft_buffer *mask = buffer_of(&why->mask);
        can &= !mask || (mask->last_write < position && keeps_rows_finite(step, kind));
        covered_rows += why->covered_rows;
    }
    return can && covered_rows < demand.rows ? demand : every_row;
}

static row_demand demand_of_load(row_search *s, size_t position, access_kind kind, int node,
                                 row_demand wanted) {
    const region_node *load = &s->access.nodes[node];
    if (!dtype_is_float(load->dtype)) return every_row; /* a wrong integer could be refused as an index */
    bool is_for_keys = kind == ACCESS_ATTENTION && (node == ATTENTION_KEY || node == ATTENTION_VALUE);
    row_demand demand = !wanted.is_whole && reads_row_by_row(&s->access, load, wanted.rows) ? wanted
                        : is_for_keys ? demand_on_keys(s, position, node)
                                      : demand_of_masking(s, position, load);
    return demand.is_whole ? demand_of_view(s, load) : demand;
}

/* Lowering every step would slow planning, and most read all of their inputs for all of their result. */
static bool may_read_some_rows(const draft_step *step) {
    bool may = !buffer_of(&step->operands[FIRST_OUTPUT])->demand.is_whole || may_mask(step) ||
               step->kernel == &kernels_for(step_dtype(step))->attention;
    for (int k = 0; k < FIRST_OUTPUT; k++) {
        const draft_buffer *b = buffer_of(&step->operands[k]);
        may |= b && !b->demand.is_whole && tensor_bytes(&step->operands[k]) < b->placeholder.bytes;
    }
    return may;
}

/* Whether the kernel numbers its rows as the demand does, and has enough of them to gain. */
static bool can_skip(const row_search *s, const draft_step *step, access_kind kind, int64_t rows) {
    const region_node *store = store_of(&s->access);
    row_walk walk;
    if (kind == ACCESS_LOWERED || rows <= kernels_for(store->dtype)->tile_rows ||
        !walk_rows(&s->access, store, rows, NULL, &walk) || walk.first_row != 0)
        return false;
    int64_t width = elements_under(store) / rows;
    if (kind == ACCESS_ATTENTION)
        return width % ((const attention_parameters *)step->parameters)->value_depth == 0;
    const matmul_parameters *p = step->parameters;
    return p->rows.count == rows && p->c_row_step == width;
}

static void spread_demand(row_search *s, size_t position) {
    draft_step *step = s->d->steps[position - 1];
    access_kind kind = may_read_some_rows(step) ? describe_access(step, &s->access) : ACCESS_UNKNOWN;
    if (kind == ACCESS_UNKNOWN) {
        for (int k = 0; k < WORKSPACE; k++)
            add_demand(buffer_of(&step->operands[k]), every_row);
        return;
    }
    row_demand wanted = demand_on(s, position, kind);
    if (!wanted.is_whole && can_skip(s, step, kind, wanted.rows)) step->needed = wanted;
    for (int k = MATMUL_B; k <= MATMUL_BIAS && kind == ACCESS_MATMUL; k++)
        add_demand(buffer_of(&step->operands[k]), every_row);
    for (int node = 0; node < s->access.node_count; node++) {
        draft_buffer *b =
            s->access.nodes[node].kind == REGION_LOAD ? buffer_under(&s->access.nodes[node]) : NULL;
        if (b && !b->demand.is_whole) add_demand(b, demand_of_load(s, position, kind, node, wanted));
    }
}

static rush_status hand_out_ranks(row_search *s) {
    draft *d = s->d;
    draft_step **old = d->steps;
    size_t count = d->step_count;
    d->steps = NULL;
    d->step_count = 0;
    for (draft_step **step = old; step < old + count; step++) {
        const tensor *out = &(*step)->operands[FIRST_OUTPUT];
        if ((*step)->needed.reasons) {
            d->current_node = (*step)->node;
            (*step)->operands[NEEDED_ROWS] = ranks_for(s, (*step)->needed.reasons);
            (*step)->label = arena_format(&d->context.memory, "%s, some rows", (*step)->label);
            if ((*step)->kernel == &kernels_for(out->dtype)->attention)
                ((attention_parameters *)(*step)->parameters)->needed_row_width =
                    out->storage->bytes / dtype_size(out->dtype) / (*step)->needed.rows;
        }
        TRY(d->context.status);
        d->steps = arena_extend(&d->context.memory, d->steps, d->step_count, sizeof(draft_step *));
        if (!d->steps || !(*step)->label) return RUSH_OUT_OF_MEMORY;
        d->steps[d->step_count++] = *step;
    }
    draft_compact(d);
    return RUSH_OK;
}

rush_status draft_skip_rows(draft *d) {
    bool has_products = false;
    for (size_t i = 0; i < d->step_count; i++)
        has_products |= d->steps[i]->flops > 0;
    if (!has_products) return RUSH_OK;
    draft_note_writes(d);
    for (draft_buffer *b = d->buffers; b; b = b->next)
        b->demand = (row_demand){.is_whole = b->role != BUFFER_TEMPORARY || b->placeholder.bytes == 0};
    arena *memory = &d->context.memory;
    region_node *room = ARENA_NEW(memory, region_node, (size_t)2 * MAX_REGION_NODES);
    row_search *s = ARENA_NEW(memory, row_search, 1);
    if (!room || !s) return RUSH_OUT_OF_MEMORY;
    s->d = d;
    s->access.nodes = room;
    s->mask_access.nodes = room + MAX_REGION_NODES;
    for (size_t position = d->step_count; position > 0; position--)
        spread_demand(s, position);
    return s->reason_count > 0 ? hand_out_ranks(s) : RUSH_OK;
}
