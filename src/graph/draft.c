/* Tracing a graph into a draft, and dropping the steps that nothing reads. */
#include "graph/draft.h"

#include "graph/input_check.h"
#include "ops/elementwise.h"

static rush_status add_buffer(draft *d, buffer_role role, size_t index, int64_t bytes,
                              storage **placeholder) {
    draft_buffer *b = ARENA_NEW(&d->context.memory, draft_buffer, 1);
    if (!b) return RUSH_OUT_OF_MEMORY;
    *b = (draft_buffer){{.bytes = bytes}, d->buffers, role, index, .slab_offset = -1};
    d->buffers = b;
    *placeholder = &b->placeholder;
    return RUSH_OK;
}

static rush_status add_placeholder(recorder *self, int64_t bytes, storage **placeholder) {
    return add_buffer((draft *)self, BUFFER_TEMPORARY, 0, bytes, placeholder);
}

const pointwise_parameters *pointwise_of(const draft_step *step) {
    bool is_pointwise = step->kernel == &kernels_for(RUSH_FLOAT32)->pointwise ||
                        step->kernel == &kernels_for(RUSH_FLOAT64)->pointwise ||
                        step->kernel == &kernels_for(RUSH_INT64)->pointwise;
    return is_pointwise ? step->parameters : NULL;
}

static rush_status add_launch(recorder *self, const launch *work) {
    draft *d = (draft *)self;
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

static rush_status bind_tensor(draft *d, tensor view, rush_value *bound) {
    *bound = rush_value_tensor(arena_copy(&d->context.memory, &view, sizeof view));
    return bound->tensor ? RUSH_OK : RUSH_OUT_OF_MEMORY;
}

/* An input's buffer starts at its first element, so one plan serves any offset. */
static rush_status bind_inputs(draft *d, const graph *g, const rush_value *inputs, rush_value *environment) {
    for (size_t i = 0; i < g->input_count; i++) {
        const graph_value *v = g->inputs[i].value;
        if (!v) continue;
        environment[v->id] = inputs[i];
        if (inputs[i].kind != RUSH_KIND_TENSOR) continue;
        tensor view = *inputs[i].tensor;
        view.offset = 0;
        view.device = (rush_device){RUSH_DEVICE_CPU, 0};
        TRY(add_buffer(d, BUFFER_INPUT, i, 0, &view.storage));
        TRY(bind_tensor(d, view, &environment[v->id]));
    }
    return RUSH_OK;
}

static rush_status bind_states(draft *d, const graph *g, rush_value *environment) {
    storage **states = ARENA_NEW(&d->context.memory, storage *, g->state_count);
    if (!states) return RUSH_OUT_OF_MEMORY;
    for (size_t i = 0; i < g->state_count; i++)
        TRY(add_buffer(d, BUFFER_STATE, i, g->states[i]->bytes, &states[i]));
    for (size_t i = 0; i < g->value_count && g->state_count > 0; i++) {
        if (g->values[i]->role != VALUE_STATE) continue;
        tensor view = *g->values[i]->constant.tensor;
        view.storage = states[g->values[i]->state_index];
        TRY(bind_tensor(d, view, &environment[i]));
    }
    return RUSH_OK;
}

/* A temporary that is exactly the output becomes it. Anything else is copied. */
static rush_status claim_output(draft *d, size_t index, rush_value *output) {
    tensor t = *output->tensor;
    draft_buffer *b = buffer_of(&t);
    if (!b || b->role != BUFFER_TEMPORARY || !is_contiguous(&t) || tensor_bytes(&t) != b->placeholder.bytes) {
        t = new_temporary(&d->context, &t, t.dtype, ROW_MAJOR);
        emit_copy(&d->context, &t, output->tensor);
        TRY(d->context.status);
        b = buffer_of(&t);
    }
    b->role = BUFFER_OUTPUT;
    b->index = index;
    set_strides(&t, ROW_MAJOR);
    t.offset = 0;
    return bind_tensor(d, t, output);
}

static rush_status trace(draft *d, const graph *g, const rush_value *inputs, int threads) {
    d->recorder = (recorder){add_placeholder, add_launch};
    d->context = (op_context){.threads = threads, .recorder = &d->recorder};
    TRY(check_input_sizes(g, inputs, &d->context.memory, NULL));
    rush_value *environment = ARENA_NEW(&d->context.memory, rush_value, g->value_count);
    d->outputs = ARENA_NEW(&d->context.memory, rush_value, g->output_count);
    if (!environment || !d->outputs) return RUSH_OUT_OF_MEMORY;
    TRY(bind_inputs(d, g, inputs, environment));
    TRY(bind_states(d, g, environment));
    for (const graph_node *node = g->nodes; node < g->nodes + g->node_count; node++) {
        const rush_value *results = NULL;
        d->current_node = node;
        TRY(invoke_node(&d->context, node, environment, &results));
        for (size_t i = 0; i < node->result_count; i++) {
            if (results[i].kind == RUSH_KIND_TENSOR && !results[i].tensor->storage)
                return error_at_node(FAIL(RUSH_UNSUPPORTED, "a model cannot use the meta device"), node);
            environment[node->results[i]->id] = results[i];
        }
    }
    d->current_node = NULL;
    for (size_t i = 0; i < g->output_count; i++) {
        const graph_value *v = g->outputs[i].value;
        d->outputs[i] = v->role == VALUE_CONSTANT ? v->constant : environment[v->id];
        if (d->outputs[i].kind == RUSH_KIND_TENSOR) TRY(claim_output(d, i, &d->outputs[i]));
    }
    return RUSH_OK;
}

rush_status draft_prepare(draft *d, const graph *g, const rush_value *inputs, int threads, bool fuse) {
    TRY(trace(d, g, inputs, threads));
    draft_remove_dead_steps(d);
    TRY(draft_fold(d));
    return fuse ? draft_fuse(d) : RUSH_OK;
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
