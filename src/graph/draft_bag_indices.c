/* A model with many features splits one matrix of ids by columns, and flattens each part for its table. The
 * lookups can read those parts where they lie. */
#include "graph/draft.h"
#include "ops/bag_pooling.h"

static void read_through(draft_step *lookup, const draft_step *copy) {
    enum { TO, FROM };
    const loop_nest *nest = &((const copy_parameters *)copy->parameters)->tiles.nest;
    tensor *indices = &lookup->operands[POOL_INDICES];
    int inner = nest->rank == 2 && nest->strides[1][TO] == 1;
    bool has_lines = nest->rank == 2 && nest->strides[inner][FROM] == 1 &&
                     nest->strides[1 - inner][TO] == nest->sizes[inner];
    if ((nest->rank != 1 && !has_lines) || nest->strides[inner][TO] != 1 ||
        nest->count != indices->sizes[0] || copy->operands[FIRST_OUTPUT].offset != indices->offset ||
        copy->operands[0].dtype != indices->dtype)
        return;
    bag_run *run = &((pooling_parameters *)lookup->parameters)->run;
    run->index_line = has_lines ? nest->sizes[inner] : 1;
    run->index_line_step = nest->strides[has_lines ? 1 - inner : 0][FROM];
    *indices = copy->operands[0];
}

void draft_read_indices_in_place(draft *d) {
    bool has_lookups = false;
    for (size_t i = 0; i < d->step_count; i++)
        has_lookups |= d->steps[i]->kernel == &pooling_kernel;
    if (!has_lookups) return;
    draft_note_writes(d);
    for (size_t position = 1; position <= d->step_count; position++) {
        draft_step *step = d->steps[position - 1];
        const draft_buffer *b =
            step->kernel == &pooling_kernel ? buffer_of(&step->operands[POOL_INDICES]) : NULL;
        if (!b || b->role != BUFFER_TEMPORARY || b->write_count != 1) continue;
        const draft_step *copy = d->steps[b->last_write - 1];
        const draft_buffer *source = buffer_of(&copy->operands[0]);
        if (copy->kernel == &copy_kernel && source && source->last_write < b->last_write)
            read_through(step, copy);
    }
    draft_remove_dead_steps(d);
}
