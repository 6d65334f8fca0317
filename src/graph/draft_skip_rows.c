/* Finds, from the last step back, the rows of each buffer that can reach a result: a slice reads only some,
 * and a mask hides padding. Matmuls and attention then pass over the others. The cheap steps between them
 * still run on every row, so a row that is not needed holds zeros, or what those steps make of zeros. */
#include "graph/row_access.h"
#include "kernels/matmul.h"
#include "kernels/movement.h"
#include "kernels/normalize.h"

#include <float.h>

enum { MAX_REASONS = 32, MAX_MASK_CONVERSIONS = 4 };

/* Why some rows are needed: a view covers them, or a mask keeps them. */
typedef struct reason {
    marking_parameters marking;
    tensor mask;
} reason;

typedef struct marked_set {
    uint32_t reasons;
    tensor ranks;
} marked_set;

typedef struct skipper {
    draft *d;
    region access, mask_access;
    reason *reasons;
    int reason_count;
    marked_set *sets;
    size_t set_count;
} skipper;

static const row_demand every_row = {.is_whole = true};

static draft_buffer *buffer_under(const region_node *node) {
    return buffer_of(&(tensor){node->place.memory});
}

static void add_demand(draft_buffer *b, row_demand more) {
    if (!b) return;
    b->demand.is_whole |= more.is_whole || (b->demand.reasons && b->demand.rows != more.rows);
    b->demand.rows = more.rows;
    b->demand.reasons |= more.reasons;
}

static bool are_equal(const reason *a, const reason *b) {
    const marking_parameters *p = &a->marking;
    const marking_parameters *q = &b->marking;
    return a->mask.storage == b->mask.storage && a->mask.offset == b->mask.offset &&
           a->mask.dtype == b->mask.dtype && p->rows == q->rows && p->first_row == q->first_row &&
           p->is_inverted == q->is_inverted &&
           memcmp(p->nest.sizes, q->nest.sizes, sizeof p->nest.sizes) == 0 &&
           memcmp(p->nest.strides, q->nest.strides, sizeof p->nest.strides) == 0;
}

/* `mask` may be NULL. */
static row_demand demand_for(skipper *s, const row_walk *walk, int64_t rows, const region_node *mask,
                             bool is_inverted) {
    reason given = {{walk->nest, rows, walk->first_row, .is_inverted = is_inverted}};
    if (mask) {
        given.mask = (tensor){mask->place.memory, mask->place.offset, mask->dtype};
        given.marking.mask_size = dtype_size(mask->dtype);
        add_demand(buffer_under(mask), every_row);
    }
    int index = 0;
    while (index < s->reason_count && !are_equal(&s->reasons[index], &given))
        index++;
    if (index == MAX_REASONS) return every_row;
    if (index == s->reason_count) s->reasons[s->reason_count++] = given;
    return (row_demand){rows, UINT32_C(1) << index};
}

/* Its rows are as long as the dimension that is contiguous. */
static int64_t rows_in_result(const draft_step *step) {
    const tensor *out = &step->operands[FIRST_OUTPUT];
    int64_t width = 1;
    for (int d = 0; d < out->rank; d++)
        width = out->strides[d] == 1 ? max64(width, out->sizes[d]) : width;
    return out->storage->bytes / dtype_size(out->dtype) / width;
}

static const draft_step *last_writer(const skipper *s, const draft_buffer *b) {
    return b && b->last_write > 0 ? s->d->steps[b->last_write - 1] : NULL;
}

static row_demand demand_of_view(skipper *s, const region_node *load) {
    const draft_step *writer = last_writer(s, buffer_under(load));
    int64_t rows = writer ? rows_in_result(writer) : 0;
    row_walk walk;
    bool is_part = walk_rows(&s->access, load, rows, NULL, &walk) && walk.visits < rows;
    return is_part ? demand_for(s, &walk, rows, NULL, false) : every_row;
}

/* Whether it is integers that come with the request, and keep their values from this position on. */
static bool is_mask_at(const region_node *load, size_t position) {
    const draft_buffer *b = buffer_under(load);
    return b && b->role != BUFFER_FOLDED && b->last_write < position && !dtype_is_float(load->dtype);
}

/* NULL if the operand is a number. */
static const region_node *load_of_input(const region *r, const draft_step *step, int input) {
    const region_node *found = NULL;
    for (const region_node *node = r->nodes; node < store_of(r); node++) {
        if (node->kind != REGION_LOAD || node->place.memory != step->operands[input].storage) continue;
        if (found) return NULL;
        found = node;
    }
    return found;
}

/* The step that filled this buffer with another's truth values, or with their opposites. */
static const draft_step *conversion_into(const skipper *s, const draft_buffer *b, size_t position) {
    const draft_step *writer = b && b->last_write < position ? last_writer(s, b) : NULL;
    const pointwise_parameters *p = writer ? pointwise_of(writer) : NULL;
    if (!p || p->inputs[0].is_number || (p->function != FN_convert && p->function != FN_logical_not) ||
        b->write_count != 1)
        return NULL;
    bool keeps_truth = p->output_dtype == RUSH_BOOL || dtype_is_float(p->output_dtype);
    return keeps_truth && b->role == BUFFER_TEMPORARY && p->inputs[0].rounded_to == p->inputs[0].dtype &&
                   p->tiles.nest.count * dtype_size(p->output_dtype) == b->placeholder.bytes
               ? writer
               : NULL;
}

/* A mask as a region reads it, beside the place that has the rows. */
typedef struct mask_use {
    const region *r;
    const region_node *rows_of;
    int64_t rows;
    region_node mask;
    size_t position;
    bool is_inverted;
} mask_use;

/* A model converts its mask only where it applies it, but the earlier steps need it too. */
static bool undo_conversion(skipper *s, mask_use *use) {
    const draft_buffer *b = buffer_under(&use->mask);
    const draft_step *conversion = conversion_into(s, b, use->position);
    if (!conversion || conversion->operands[FIRST_OUTPUT].dtype != use->mask.dtype) return false;
    const tensor *source = &conversion->operands[0];
    const loop_nest *nest = &pointwise_of(conversion)->tiles.nest;
    if (nest->rank == 1 && nest->strides[0][1] == 1) {
        use->mask.place.memory = source->storage;
        use->mask.place.offset += source->offset;
        use->mask.dtype = source->dtype;
    } else if (use->r == &s->access && use->rows_of == store_of(use->r) &&
               reads_row_by_row(use->r, &use->mask, use->rows) &&
               describe_access(conversion, &s->mask_access)) {
        use->r = &s->mask_access;
        use->rows_of = store_of(use->r);
        use->mask = *load_of_input(use->r, conversion, 0);
    } else {
        return false;
    }
    use->position = b->last_write;
    use->is_inverted ^= pointwise_of(conversion)->function == FN_logical_not;
    return true;
}

/* A mask that varies within a row hides none, unless it is attention's. */
static row_demand demand_of_mask(skipper *s, mask_use use, bool may_vary) {
    for (int turn = 0; turn < MAX_MASK_CONVERSIONS && undo_conversion(s, &use);)
        turn++;
    row_walk walk;
    bool hides_rows = is_mask_at(&use.mask, use.position) &&
                      walk_rows(use.r, use.rows_of, use.rows, &use.mask, &walk) &&
                      (may_vary || walk.reach == 0);
    return hides_rows ? demand_for(s, &walk, use.rows, &use.mask, use.is_inverted) : every_row;
}

static row_demand demand_on_keys(skipper *s, size_t position, int input) {
    const attention_parameters *p = s->d->steps[position - 1]->parameters;
    const region_node *nodes = s->access.nodes;
    int64_t rows = elements_under(&nodes[input]) / max64(p->layouts[1 + input].row, 1);
    mask_use use = {&s->access, &nodes[input], rows, nodes[ATTENTION_MASK], position};
    return p->mask_dtype == RUSH_BOOL ? demand_of_mask(s, use, true) : every_row;
}

static bool may_mask(const draft_step *step) {
    const pointwise_parameters *p = pointwise_of(step);
    return p && (p->function == FN_mul || p->function == FN_where) && dtype_is_float(p->output_dtype);
}

/* For x * mask, where(mask, x, y) and where(mask, y, x), with x as `load`. */
static row_demand demand_of_masking(skipper *s, size_t position, const region_node *load) {
    const draft_step *step = s->d->steps[position - 1];
    if (!may_mask(step)) return every_row;
    bool is_product = pointwise_of(step)->function == FN_mul;
    int64_t rows = rows_in_result(step);
    for (int input = !is_product; input < 2 + !is_product; input++) {
        const region_node *mask = load_of_input(&s->access, step, is_product ? 1 - input : 0);
        if (mask && load_of_input(&s->access, step, input) == load &&
            reads_row_by_row(&s->access, load, rows))
            return demand_of_mask(
                s, (mask_use){&s->access, store_of(&s->access), rows, *mask, position, input == 2}, false);
    }
    return every_row;
}

/* A mask hides a row by a factor of 0, which would not hide a NaN that the step made of zeros. */
static bool keeps_rows_finite(const draft_step *step, access_kind kind) {
    static const bool is_total[FN_COUNT] = {
        [FN_convert] = true, [FN_neg] = true,     [FN_add] = true,         [FN_sub] = true,
        [FN_mul] = true,     [FN_square] = true,  [FN_add_product] = true, [FN_where] = true,
        [FN_relu] = true,    [FN_gelu] = true,    [FN_gelu_tanh] = true,   [FN_silu] = true,
        [FN_tanh] = true,    [FN_sigmoid] = true,
    };
    if (kind == ACCESS_MATMUL) return is_total[((const matmul_parameters *)step->parameters)->activation];
    if (pointwise_of(step)) return is_total[pointwise_of(step)->function];
    if (step->kernel == &kernels_for(step_dtype(step))->layer_norm)
        return (float)((const layer_norm_parameters *)step->parameters)->epsilon >= FLT_MIN;
    return kind == ACCESS_ATTENTION || step->kernel == &copy_kernel;
}

/* The demand on a step's result, or every row if the step cannot go by it. */
static row_demand demand_on(const skipper *s, size_t position, access_kind kind) {
    const draft_step *step = s->d->steps[position - 1];
    row_demand demand = buffer_of(&step->operands[FIRST_OUTPUT])->demand;
    bool can = demand.reasons && dtype_is_float(step->operands[FIRST_OUTPUT].dtype);
    for (int i = 0; i < s->reason_count; i++) {
        const draft_buffer *mask = demand.reasons >> i & 1 ? buffer_of(&s->reasons[i].mask) : NULL;
        can &= !mask || (mask->last_write < position && keeps_rows_finite(step, kind));
    }
    return can ? demand : every_row;
}

static row_demand demand_of_load(skipper *s, size_t position, access_kind kind, int node, row_demand wanted) {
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
static bool can_skip(const skipper *s, const draft_step *step, access_kind kind, int64_t rows) {
    const region_node *store = store_of(&s->access);
    row_walk walk;
    if (kind < ACCESS_MATMUL || rows <= kernels_for(store->dtype)->tile_rows ||
        !walk_rows(&s->access, store, rows, NULL, &walk) || walk.first_row != 0)
        return false;
    const matmul_parameters *p = step->parameters;
    return kind == ACCESS_ATTENTION ||
           (p->rows.count == rows && p->c_row_step * rows == elements_under(store));
}

static void spread_demand(skipper *s, size_t position) {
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

/* Adds the steps that mark these rows, unless earlier ones have. */
static tensor ranks_for(skipper *s, uint32_t reasons) {
    op_context *context = &s->d->context;
    for (const marked_set *set = s->sets; set < s->sets + s->set_count; set++) {
        if (set->reasons == reasons) return set->ranks;
    }
    const reason *first = &s->reasons[__builtin_ctz(reasons)];
    uint32_t rest = reasons & (reasons - 1);
    tensor others = rest ? ranks_for(s, rest) : (tensor){0};
    tensor ranks = new_row_major(context, RUSH_INT64, 1, (int64_t[]){first->marking.rows + 1});
    emit(context, &(launch){&marking_kernel,
                            PARAMETERS(first->marking),
                            {first->mask.storage ? &first->mask : NULL, rest ? &others : NULL},
                            {&ranks},
                            first->marking.rows});
    if (s->set_count < MAX_REASONS) s->sets[s->set_count++] = (marked_set){reasons, ranks};
    return ranks;
}

static rush_status hand_out_ranks(skipper *s) {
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
    skipper s = {d, .reasons = ARENA_NEW(memory, reason, MAX_REASONS),
                 .sets = ARENA_NEW(memory, marked_set, MAX_REASONS)};
    if (!room || !s.reasons || !s.sets) return RUSH_OUT_OF_MEMORY;
    s.access.nodes = room;
    s.mask_access.nodes = room + MAX_REGION_NODES;
    for (size_t position = d->step_count; position > 0; position--)
        spread_demand(&s, position);
    return s.reason_count > 0 ? hand_out_ranks(&s) : RUSH_OK;
}
