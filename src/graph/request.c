/* Running a model: finding the addresses of one request's memory, going from segment to segment, and the
 * state that lasts between requests. */
#include "base/thread_pool.h"
#include "device/memory.h"
#include "graph/input_check.h"
#include "graph/model.h"
#include "graph/replay.h"
#include "graph/staging.h"

#include <stdlib.h>

struct rush_state {
    rush_model *model; /* retained */
    storage *storages[];
};

rush_status rush_state_create(const rush_model *model, rush_state **state) {
    const graph *g = &model->graph;
    rush_state *created = calloc(1, sizeof *created + g->state_count * sizeof(storage *));
    if (!created) return out_of_memory();
    created->model = rush_model_retain((rush_model *)model);
    rush_status status = RUSH_OK;
    for (size_t i = 0; i < g->state_count && status == RUSH_OK; i++)
        status = storage_lazy_clone(g->states[i], &created->storages[i]);
    if (status == RUSH_OK)
        *state = created;
    else
        rush_state_destroy(created);
    return status;
}

void rush_state_destroy(rush_state *state) {
    if (!state) return;
    for (size_t i = 0; i < state->model->graph.state_count; i++)
        storage_release(state->storages[i]);
    rush_model_destroy(state->model);
    free(state);
}

/* What one of a plan's bases points into. */
typedef struct origin {
    storage *storage;
    int64_t offset; /* in bytes */
} origin;

typedef struct request {
    const rush_model *model;
    rush_state *state;
    timings *times;
    segment_start start;
    rush_value *environment; /* owns the values that `start` lists; NULL in the first segment */
    arena scratch;           /* of this segment */
    lane *lane;              /* NULL on the CPU */
} request;

/* Plans are made for inputs that share no memory, which matters only if one is written. */
static rush_status require_unshared(const graph *g, const rush_value *inputs, size_t index) {
    for (size_t other = 0; other < g->input_count; other++) {
        REQUIRE(other == index || inputs[other].kind != RUSH_KIND_TENSOR ||
                    !may_overlap(inputs[index].tensor, inputs[other].tensor),
                "the model writes input '%s', which shares memory with input '%s'; pass a copy",
                g->inputs[index].name, g->inputs[other].name);
    }
    return RUSH_OK;
}

static rush_status locate_inputs(const graph *g, const plan *p, const rush_value *inputs, origin *origins) {
    for (size_t i = 0; i < g->input_count; i++) {
        if (inputs[i].kind != RUSH_KIND_TENSOR) continue;
        tensor *t = inputs[i].tensor;
        origins[i] = (origin){t->storage, t->offset * dtype_size(t->dtype)};
        if (!(p->end.is_last ? p->bound[i].is_written : g->inputs[i].is_written)) continue;
        void *data = NULL;
        TRY(storage_mutable_data(t->storage, &data));
        TRY(require_unshared(g, inputs, i));
    }
    return RUSH_OK;
}

static rush_status locate_state(const rush_model *model, rush_state *state, origin *origins) {
    REQUIRE(state || !rush_model_is_stateful(model),
            "this model writes its buffers; pass a state from rush_state_create, or if it should not, export "
            "it after model.eval()");
    REQUIRE(!state || state->model == model, "the state belongs to another model");
    for (size_t i = 0; state && i < model->graph.state_count; i++)
        origins[i].storage = state->storages[i];
    return RUSH_OK;
}

/* The caller releases the outputs' storages, whatever happens. */
static rush_status locate(const request *r, const plan *p, origin *origins, uintptr_t *bases) {
    const graph *g = &r->model->graph;
    for (size_t i = 0; i < r->start.storage_count; i++)
        origins[i].storage = r->start.storages[i];
    if (!r->environment) {
        TRY(locate_inputs(g, p, r->start.inputs, origins));
        TRY(locate_state(r->model, r->state, origins + g->input_count));
    }
    for (size_t i = p->first_output; i < p->bound_count; i++)
        TRY(storage_allocate_on(g->device, p->bound[i].bytes, &origins[i].storage));
    /* A mutable access may move what two inputs view, so those come before any address is taken. */
    for (size_t i = 0; i < p->first_output; i++) {
        void *data = NULL;
        if (p->bound[i].is_written) TRY(storage_mutable_data(origins[i].storage, &data));
    }
    for (size_t i = 0; i < p->bound_count; i++) {
        if (origins[i].storage)
            bases[i] = (uintptr_t)storage_const_data(origins[i].storage) + (uintptr_t)origins[i].offset;
    }
    return RUSH_OK;
}

/* Later segments see an input as the first does: in a storage that starts at its first element. So their
 * plans too serve any slice of the caller's memory. `windowed` counts the origins whose storage is now owned.
 */
static rush_status window_inputs(const graph *g, const plan *p, origin *origins, size_t *windowed) {
    for (; *windowed < g->input_count; ++*windowed) {
        origin *o = &origins[*windowed];
        if (o->storage) TRY(storage_window(o->storage, o->offset, p->bound[*windowed].bytes, &o->storage));
    }
    return RUSH_OK;
}

static rush_status take_value(const plan *p, const origin *origins, size_t index, rush_value *owned) {
    const rush_value *planned = &p->end.values[index];
    if (planned->kind != RUSH_KIND_TENSOR) return value_export(planned, owned);
    tensor view = *planned->tensor;
    if (!view.storage) {
        view.storage = origins[p->value_buffers[index]].storage;
        REQUIRE((uintptr_t)storage_const_data(view.storage) % (uintptr_t)dtype_size(view.dtype) == 0,
                "an input is not aligned for a view of it as %s", rush_dtype_name(view.dtype));
    }
    rush_tensor *handle = NULL;
    TRY((p->end.is_last && is_sparse(&view) ? rush_tensor_lazy_clone : rush_tensor_alias)(&view, &handle));
    *owned = rush_value_tensor(handle);
    return RUSH_OK;
}

static void clear_values(rush_value *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        rush_value_clear(&values[i]);
}

static rush_status run_on_cpu(const request *r, const plan *p, uintptr_t *bases, double *seconds) {
    slab *memory = NULL;
    TRY(slab_borrow(&r->model->caches->slabs, p->slab_bytes, &memory));
    bases[BASE_SLAB] = (uintptr_t)memory->data;
    rush_status status = plan_run(p, bases, seconds);
    slab_return(&r->model->caches->slabs, memory);
    return status;
}

static rush_status check_scratch(const request *r, const plan *p) {
    int64_t limit = r->model->scratch_limit;
    if (limit == 0 || p->slab_bytes <= limit) return RUSH_OK;
    return FAIL(RUSH_INVALID_ARGUMENT,
                "these inputs need %" PRId64
                " bytes of scratch memory, but the model's scratch limit is %" PRId64,
                p->slab_bytes, limit);
}

/* Gives the values that the plan ends with, owned. */
static rush_status run_plan(request *r, plan *p, double *seconds, rush_value **values) {
    origin *origins = ARENA_NEW(&r->scratch, origin, p->bound_count);
    uintptr_t *bases = ARENA_NEW(&r->scratch, uintptr_t, FIRST_BOUND_BASE + p->bound_count);
    *values = ARENA_NEW(&r->scratch, rush_value, p->end.count);
    if (!origins || !bases || !*values) return RUSH_OUT_OF_MEMORY;
    rush_status status = locate(r, p, origins, bases + FIRST_BOUND_BASE);
    if (status == RUSH_OK)
        status = r->lane ? plan_run_on_gpu(p, r->lane, bases, seconds) : run_on_cpu(r, p, bases, seconds);
    size_t windowed = 0;
    if (status == RUSH_OK && !r->environment && !p->end.is_last)
        status = window_inputs(&r->model->graph, p, origins, &windowed);
    for (size_t i = 0; i < p->end.count && status == RUSH_OK; i++)
        status = take_value(p, origins, i, &(*values)[i]);
    for (size_t i = 0; i < windowed; i++)
        storage_release(origins[i].storage);
    for (size_t i = p->first_output; i < p->bound_count; i++)
        storage_release(origins[i].storage);
    if (status != RUSH_OK) clear_values(*values, p->end.count);
    return status;
}

static rush_status call_eagerly(const request *r, const graph_node *node, double *seconds) {
    int64_t began = seconds ? monotonic_nanoseconds() : 0;
    const graph *g = &r->model->graph;
    op_context context = {.threads = r->model->options.threads, .device = g->device, .tf32 = g->tf32};
    const rush_value *results = NULL;
    rush_status status = invoke_node(&context, node, r->environment, &results);
    for (size_t i = 0; i < node->result_count && status == RUSH_OK; i++)
        status = value_export(&results[i], &r->environment[node->results[i]->id]);
    context_free(&context);
    if (seconds && r->lane && status == RUSH_OK) status = cuda_finish(g->device.index);
    if (seconds) *seconds += (double)(monotonic_nanoseconds() - began) * 1e-9;
    return status;
}

/* Takes the values, and starts the next segment from them. */
static rush_status advance(request *r, const plan *p, rush_value *values, double *seconds) {
    if (!r->environment) r->environment = calloc(r->model->graph.value_count, sizeof(rush_value));
    if (!r->environment) {
        clear_values(values, p->end.count);
        return out_of_memory();
    }
    for (size_t i = 0; i < r->start.id_count; i++)
        rush_value_clear(&r->environment[r->start.ids[i]]);
    for (size_t i = 0; i < p->end.count; i++)
        r->environment[p->end.ids[i]] = values[i];
    arena_free(&r->scratch);
    for (size_t n = 0; n < p->end.eager_count; n++)
        TRY(call_eagerly(r, &p->end.eager[n], seconds ? &seconds[p->step_count] : NULL));
    return segment_after(&p->end, r->environment, &r->scratch, &r->start);
}

static rush_status find_timing(timings *times, plan *p, double **seconds) {
    size_t index = 0;
    while (index < times->count && times->plans[index].plan != p)
        index++;
    if (index == times->count) {
        timed_plan *plans = arena_extend(&times->memory, times->plans, times->count, sizeof *plans);
        double *zeros = ARENA_NEW(&times->memory, double, p->step_count + 1);
        if (!plans || !zeros) return RUSH_OUT_OF_MEMORY;
        times->plans = plans;
        plans[times->count++] = (timed_plan){plan_retain(p), zeros};
    }
    *seconds = times->plans[index].seconds;
    return RUSH_OK;
}

static rush_status run_segment(request *r, plan *p, rush_value *outputs) {
    double *seconds = NULL;
    rush_value *values = NULL;
    TRY(check_scratch(r, p));
    if (r->times) TRY(find_timing(r->times, p, &seconds));
    TRY(run_plan(r, p, seconds, &values));
    if (!p->end.is_last) return advance(r, p, values, seconds);
    if (outputs)
        memcpy(outputs, values, p->end.count * sizeof *values);
    else
        clear_values(values, p->end.count);
    return RUSH_OK;
}

static rush_status run_segments(request *r, rush_value *outputs) {
    rush_status status = RUSH_OK;
    for (bool is_done = false; status == RUSH_OK && !is_done;) {
        plan *p = NULL;
        status = model_find_plan(r->model, &r->start, &r->scratch, &p);
        if (status != RUSH_OK) break;
        is_done = p->end.is_last;
        status = run_segment(r, p, outputs);
        plan_release(p);
    }
    if (r->environment) clear_values(r->environment, r->model->graph.value_count);
    free(r->environment);
    arena_free(&r->scratch);
    return status;
}

static rush_status run_staged(request *r, rush_value *staged, rush_value *outputs, bool to_host) {
    const graph *g = &r->model->graph;
    const rush_value *inputs = r->start.inputs;
    for (size_t i = 0; i < g->input_count; i++) {
        if (g->inputs[i].is_written && inputs[i].kind == RUSH_KIND_TENSOR)
            TRY(require_unshared(g, inputs, i));
    }
    /* An earlier request may have left writes to the state on the caller's stream. */
    if (r->state)
        TRY(rush_cuda_stream_wait(g->device.index, rush_cuda_current_stream(g->device.index),
                                  r->lane->callers));
    TRY(stage_inputs(g, r->lane, staged));
    r->start.inputs = staged;
    TRY(run_segments(r, outputs));
    size_t count = outputs ? g->output_count : 0;
    rush_status status = unstage_inputs(g, inputs, staged);
    if (status == RUSH_OK && to_host) status = fetch_outputs(r->lane, outputs, count);
    if (status != RUSH_OK) clear_values(outputs, count);
    return status;
}

/* A request from the host returns only when it is done, so it need not share the default stream. */
static rush_status run_on_gpu(request *r, rush_value *outputs, bool is_from_host) {
    const graph *g = &r->model->graph;
    const rush_value *inputs = r->start.inputs;
    lane_pool *lanes = &r->model->caches->lanes;
    rush_value *staged = calloc(g->input_count + 1, sizeof *staged);
    if (!staged) return out_of_memory();
    for (size_t i = 0; i < g->input_count; i++)
        staged[i] = inputs[i];
    bool on_own_stream = is_from_host && !rush_cuda_current_stream(g->device.index);
    rush_status status = lane_borrow(lanes, g->device.index, on_own_stream, &r->lane);
    if (status == RUSH_OK) status = run_staged(r, staged, outputs, is_from_host);
    /* A failed request too must be done with the state. */
    if (status != RUSH_OK && r->lane && on_own_stream && cuda_finish(g->device.index) != RUSH_OK)
        status = RUSH_DEVICE_ERROR;
    for (size_t i = 0; i < g->input_count; i++) {
        if (inputs[i].kind == RUSH_KIND_TENSOR && staged[i].tensor != inputs[i].tensor)
            rush_tensor_destroy(staged[i].tensor);
    }
    free(staged);
    lane_return(lanes, r->lane, !is_from_host || status != RUSH_OK);
    return status;
}

rush_status model_run(const rush_model *model, rush_state *state, const rush_value *inputs,
                      size_t input_count, rush_value *outputs, timings *times) {
    const graph *g = &model->graph;
    request r = {model, state, times, {inputs}};
    bool any_on_gpu = false;
    REQUIRE(!g->is_plan_only, "the model was loaded with plan_only, so it cannot run");
    TRY(check_input_types(g, inputs, input_count));
    TRY(check_input_devices(g, inputs, &any_on_gpu));
    if (is_for_gpu(g)) return run_on_gpu(&r, outputs, !any_on_gpu);
    caller_starts();
    rush_status status = run_segments(&r, outputs);
    caller_ends();
    return status;
}

rush_status rush_model_run(const rush_model *model, rush_state *state, const rush_value *inputs,
                           size_t input_count, rush_value *outputs, size_t output_count) {
    const graph *g = &model->graph;
    REQUIRE(output_count == g->output_count, "the model gives %zu output%s, but there is room for %zu",
            g->output_count, g->output_count == 1 ? "" : "s", output_count);
    return model_run(model, state, inputs, input_count, outputs, NULL);
}
