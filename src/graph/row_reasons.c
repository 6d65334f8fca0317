#include "graph/row_reasons.h"

#include "kernels/matmul.h"

enum { MAX_MASK_CONVERSIONS = 4 };

void add_demand(draft_buffer *b, row_demand more) {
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
static row_demand demand_for(row_search *s, const row_walk *walk, int64_t rows, const region_node *mask,
                             bool is_inverted) {
    reason given = {{walk->nest, rows, walk->first_row, .is_inverted = is_inverted},
                    .covered_rows = mask ? 0 : walk->visits};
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

static const draft_step *last_writer(const row_search *s, const draft_buffer *b) {
    return b && b->last_write > 0 ? s->d->steps[b->last_write - 1] : NULL;
}

row_demand demand_of_view(row_search *s, const region_node *load) {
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

/* NULL if the operand is a number, or if the step reads its buffer in two ways. */
static const region_node *load_of_input(const region *r, const draft_step *step, int input) {
    const region_node *found = NULL;
    for (const region_node *node = r->nodes; node < store_of(r); node++) {
        if (node->kind != REGION_LOAD || node->place.memory != step->operands[input].storage) continue;
        if (found) return NULL;
        found = node;
    }
    return found;
}

static bool compares_with_zero(const pointwise_parameters *p, pointwise_function function) {
    const pointwise_operand *other = &p->inputs[1];
    return p->function == function && other->is_number &&
           (other->dtype == RUSH_INT64 ? other->integer == 0 : other->real == 0);
}

static bool inverts_truth(const pointwise_parameters *p) {
    return p->function == FN_logical_not || compares_with_zero(p, FN_eq);
}

/* The step that filled this buffer with another's truth values, or with their opposites. */
static const draft_step *conversion_into(const row_search *s, const draft_buffer *b, size_t position) {
    const draft_step *writer = b && b->last_write < position ? last_writer(s, b) : NULL;
    const pointwise_parameters *p = writer ? pointwise_of(writer) : NULL;
    if (!p || p->inputs[0].is_number || b->write_count != 1) return NULL;
    if (p->function != FN_convert && !compares_with_zero(p, FN_ne) && !inverts_truth(p)) return NULL;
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
static bool undo_conversion(row_search *s, mask_use *use) {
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
    use->is_inverted ^= inverts_truth(pointwise_of(conversion));
    return true;
}

/* A mask that varies within a row hides none, unless it is attention's. */
static row_demand demand_of_mask(row_search *s, mask_use use, bool is_for_keys) {
    for (int turn = 0; turn < MAX_MASK_CONVERSIONS && undo_conversion(s, &use);)
        turn++;
    row_walk walk;
    bool hides_rows = is_mask_at(&use.mask, use.position) &&
                      walk_rows(use.r, use.rows_of, use.rows, &use.mask, &walk) &&
                      (is_for_keys || walk.reach == 0);
    return hides_rows ? demand_for(s, &walk, use.rows, &use.mask, use.is_inverted) : every_row;
}

row_demand demand_on_keys(row_search *s, size_t position, int input) {
    const attention_parameters *p = s->d->steps[position - 1]->parameters;
    const region_node *nodes = s->access.nodes;
    int64_t rows = elements_under(&nodes[input]) / max64(p->layouts[1 + input].row, 1);
    mask_use use = {&s->access, &nodes[input], rows, nodes[ATTENTION_MASK], position};
    return p->mask_dtype == RUSH_BOOL ? demand_of_mask(s, use, true) : every_row;
}

bool may_mask(const draft_step *step) {
    const pointwise_parameters *p = pointwise_of(step);
    return p && (p->function == FN_mul || p->function == FN_where) && dtype_is_float(p->output_dtype);
}

/* For x * mask, where(mask, x, y) and where(mask, y, x), with x as `load`. */
row_demand demand_of_masking(row_search *s, size_t position, const region_node *load) {
    const draft_step *step = s->d->steps[position - 1];
    if (!may_mask(step)) return every_row;
    const region_node *inputs[MAX_POINTWISE_INPUTS] = {NULL};
    for (int i = 0; i < pointwise_operand_count(pointwise_of(step)->function); i++)
        inputs[i] = load_of_input(&s->access, step, i);
    const region_node *mask = NULL;
    if (pointwise_of(step)->function == FN_mul)
        mask = load == inputs[0] ? inputs[1] : load == inputs[1] ? inputs[0] : NULL;
    else if ((load == inputs[1]) != (load == inputs[2]))
        mask = inputs[0];
    int64_t rows = rows_in_result(step);
    if (!mask || mask == load || !reads_row_by_row(&s->access, load, rows)) return every_row;
    mask_use use = {
        &s->access, store_of(&s->access), rows, *mask, position, .is_inverted = load == inputs[2]};
    return demand_of_mask(s, use, false);
}

tensor ranks_for(row_search *s, uint32_t reasons) {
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
