/* Recording launches in a draft, and dropping the steps that nothing reads. */
#include "graph/draft.h"

#include "device/memory.h"
#include "gpu/copies.h"
#include "kernels/pointwise.h"
#include "ops/gpu_kernels.h"
#include "ops/transfer.h"

rush_status draft_add_buffer(draft *d, buffer_role role, int64_t bytes, storage **placeholder) {
    draft_buffer *b = ARENA_NEW(&d->context.memory, draft_buffer, 1);
    if (!b) return RUSH_OUT_OF_MEMORY;
    *b = (draft_buffer){{.bytes = bytes}, d->buffers, role, .slab_offset = -1};
    if (role == BUFFER_INPUT) b->index = d->bound_count++;
    d->buffers = b;
    *placeholder = &b->placeholder;
    return RUSH_OK;
}

static rush_status add_placeholder(recorder *self, int64_t bytes, storage **placeholder) {
    return draft_add_buffer((draft *)self, BUFFER_TEMPORARY, bytes, placeholder);
}

const pointwise_parameters *pointwise_of(const draft_step *step) {
    bool is_pointwise = step->kernel == &kernels_for(RUSH_FLOAT32)->pointwise ||
                        step->kernel == &kernels_for(RUSH_FLOAT64)->pointwise ||
                        step->kernel == &kernels_for(RUSH_INT64)->pointwise;
    return is_pointwise ? step->parameters : NULL;
}

static rush_status add_launch(recorder *self, const launch *work) {
    draft *d = (draft *)self;
    if (d->is_on_gpu && d->context.device.type != RUSH_DEVICE_CUDA) return leave_to_request(&d->context);
    arena *memory = &d->context.memory;
    draft_step *step = ARENA_NEW(memory, draft_step, 1);
    void *parameters = arena_copy(memory, work->parameters, work->parameter_size);
    draft_step **list = arena_extend(memory, d->steps, d->step_count, sizeof(draft_step *));
    if (!step || !parameters || !list) return RUSH_OUT_OF_MEMORY;
    *step = (draft_step){work->kernel,
                         parameters,
                         work->parameter_size,
                         .node = d->current_node,
                         .is_random = work->is_random,
                         .flops = work->flops,
                         .bytes = work->bytes};
    step->label = pointwise_of(step) ? pointwise_name(pointwise_of(step)->function) : work->kernel->name;
    for (int i = 0; i < WORKSPACE; i++) {
        const tensor *t = i < FIRST_OUTPUT ? work->inputs[i] : work->outputs[i - FIRST_OUTPUT];
        if (!t) continue;
        step->operands[i] = *t;
        if (d->is_on_gpu && t->storage && !buffer_of(t))
            step->operands[i] = as_on_device(&d->context, t, d->context.device);
        step->operands[i].device = d->context.device;
        if (buffer_of(t)) buffer_of(t)->dtypes |= 1U << t->dtype;
        if (work->bytes == 0) step->bytes += (double)tensor_bytes(t);
        if (i < FIRST_OUTPUT) continue;
        if (!buffer_of(t)) return FAIL(RUSH_BAD_FILE, "the graph writes to a constant");
        buffer_of(t)->is_written = true;
    }
    if (work->workspace_bytes > 0)
        step->operands[WORKSPACE] = new_row_major(&d->context, RUSH_UINT8, 1, &work->workspace_bytes);
    d->steps = list;
    list[d->step_count++] = step;
    return d->context.status;
}

lowering lower_step(const draft_step *step, region *r) {
    launch work = launch_of(step, step->operands);
    *r = (region){.nodes = r->nodes};
    lowering kind = lower_launch(&work, r);
    return r->overflowed ? NOT_LOWERED : kind;
}

gpu_kernel *gpu_kernel_of(const draft_step *step) {
    if (step->kernel == &joined_copies_kernel) return listed_copies_on_gpu;
    return step->kernel == &joined_bags_kernel ? joined_bags_on_gpu : gpu_kernel_for(step->kernel);
}

static rush_status list_gpu_gaps(draft *d) {
    region r = {.nodes = ARENA_NEW(&d->context.memory, region_node, MAX_REGION_NODES)};
    if (!r.nodes) return RUSH_OUT_OF_MEMORY;
    for (size_t i = 0; i < d->step_count; i++) {
        const draft_step *step = d->steps[i];
        if (!step->node || gpu_kernel_of(step) || lower_step(step, &r) != NOT_LOWERED) continue;
        error_at_node(no_gpu_path(step->kernel), step->node);
        TRY(note_gpu_gap(d->gpu_gaps, step->node));
    }
    return RUSH_OK;
}

rush_status draft_prepare(draft *d, const graph *g, const segment_start *start, int threads, bool fuse) {
    d->is_on_gpu = is_for_gpu(g);
    d->recorder = (recorder){add_placeholder, add_launch, d->is_on_gpu && !g->is_uploaded};
    d->is_probe |= d->recorder.is_dry;
    d->context =
        (op_context){.threads = threads, .device = g->device, .tf32 = g->tf32, .recorder = &d->recorder};
    TRY(draft_trace(d, g, start));
    draft_remove_dead_steps(d);
    if (d->gpu_gaps) TRY(list_gpu_gaps(d));
    TRY(draft_fold(d));
    if (!fuse) return RUSH_OK;
    TRY(draft_fuse(d));
    if (!d->is_on_gpu) draft_read_indices_in_place(d);
    TRY(draft_gather_bags(d));
    return d->is_on_gpu ? draft_join_copies(d) : draft_skip_rows(d);
}

launch launch_of(const draft_step *step, const tensor *operands) {
    launch work = {step->kernel, step->parameters, .workspace_bytes = step->operands[WORKSPACE].sizes[0]};
    for (int k = 0; k < WORKSPACE; k++) {
        if (operands[k].storage)
            *(k < FIRST_OUTPUT ? &work.inputs[k] : &work.outputs[k - FIRST_OUTPUT]) = &operands[k];
    }
    return work;
}

void draft_free(draft *d) {
    for (draft_buffer *b = d->buffers; b; b = b->next)
        storage_release(b->folded);
    context_free(&d->context);
}

static bool is_needed(const tensor *t) {
    return buffer_of(t) && buffer_of(t)->is_needed;
}

void draft_remove_dead_steps(draft *d) {
    for (draft_buffer *b = d->buffers; b; b = b->next)
        b->is_needed = b->role != BUFFER_TEMPORARY;
    for (size_t i = d->step_count; i-- > 0;) {
        draft_step *step = d->steps[i];
        tensor *second = &step->operands[FIRST_OUTPUT + 1];
        if (!is_needed(second)) second->storage = NULL;
        if (!second->storage && !is_needed(&step->operands[FIRST_OUTPUT])) step->kernel = NULL;
        for (int k = 0; k < FIRST_OUTPUT && step->kernel; k++) {
            if (buffer_of(&step->operands[k])) buffer_of(&step->operands[k])->is_needed = true;
        }
    }
    draft_compact(d);
}

void draft_note_writes(draft *d) {
    for (draft_buffer *b = d->buffers; b; b = b->next)
        b->last_write = b->write_count = 0;
    for (size_t position = 1; position <= d->step_count; position++) {
        for (int k = FIRST_OUTPUT; k < WORKSPACE; k++) {
            draft_buffer *b = buffer_of(&d->steps[position - 1]->operands[k]);
            if (!b) continue;
            b->last_write = position;
            b->write_count++;
        }
    }
}

void draft_compact(draft *d) {
    size_t kept = 0;
    for (size_t i = 0; i < d->step_count; i++) {
        if (!d->steps[i]->kernel) continue;
        d->steps[kept++] = d->steps[i];
        for (int k = 0; k < step_tensor_count(d->steps[i]); k++) {
            draft_buffer *b = buffer_of(step_tensor(d->steps[i], k));
            if (b) b->last_use = kept;
        }
    }
    d->step_count = kept;
}
