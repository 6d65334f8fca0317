/* Running a model: finding the addresses of one request's memory, and the state that lasts between requests.
 */
#include "device/memory.h"
#include "graph/model.h"

#include <stdlib.h>

struct rush_state {
    const rush_model *model;
    storage *storages[];
};

rush_status rush_state_create(const rush_model *model, rush_state **state) {
    const graph *g = &model->graph;
    rush_state *created = calloc(1, sizeof *created + g->state_count * sizeof(storage *));
    if (!created) return out_of_memory();
    created->model = model;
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
    for (size_t i = 0; state && i < state->model->graph.state_count; i++)
        storage_release(state->storages[i]);
    free(state);
}

/* The plan was made for inputs that share no memory, which matters only if it writes one. */
static rush_status prepare_written_input(const graph *g, const rush_value *inputs, size_t index) {
    void *data = NULL;
    TRY(rush_tensor_mutable_data(inputs[index].tensor, &data));
    for (size_t other = 0; other < g->input_count; other++) {
        REQUIRE(other == index || inputs[other].kind != RUSH_KIND_TENSOR ||
                    !may_overlap(inputs[index].tensor, inputs[other].tensor),
                "the model writes input '%s', which shares memory with input '%s'; pass a copy",
                g->inputs[index].name, g->inputs[other].name);
    }
    return RUSH_OK;
}

static rush_status locate_inputs(const graph *g, const plan *p, const rush_value *inputs, uintptr_t *bases) {
    for (size_t i = 0; i < g->input_count; i++) {
        if (inputs[i].kind != RUSH_KIND_TENSOR) continue;
        rush_status status = device_check_for_model(inputs[i].tensor->device);
        if (status != RUSH_OK) return FAIL(status, "input '%s': %s", g->inputs[i].name, rush_last_error());
        if (p->writes_input[i]) TRY(prepare_written_input(g, inputs, i));
    }
    for (size_t i = 0; i < g->input_count; i++) {
        if (inputs[i].kind == RUSH_KIND_TENSOR)
            bases[i] = (uintptr_t)rush_tensor_const_data(inputs[i].tensor);
    }
    return RUSH_OK;
}

static rush_status locate_state(const rush_model *model, rush_state *state, uintptr_t *bases) {
    REQUIRE(state || !rush_model_is_stateful(model),
            "this model writes its buffers; pass a state from rush_state_create, or if it should not, export "
            "it after model.eval()");
    REQUIRE(!state || state->model == model, "the state belongs to another model");
    for (size_t i = 0; state && i < model->graph.state_count; i++) {
        void *data = NULL;
        TRY(storage_mutable_data(state->storages[i], &data));
        bases[i] = (uintptr_t)data;
    }
    return RUSH_OK;
}

static rush_status make_outputs(const plan *p, size_t count, rush_value *outputs, uintptr_t *bases) {
    for (size_t i = 0; i < count; i++) {
        TRY(value_export(&p->outputs[i], &outputs[i]));
        if (outputs[i].kind != RUSH_KIND_TENSOR) continue;
        void *data = NULL;
        TRY(tensor_allocate(outputs[i].tensor));
        TRY(rush_tensor_mutable_data(outputs[i].tensor, &data));
        bases[i] = (uintptr_t)data;
    }
    return RUSH_OK;
}

rush_status model_run_plan(const rush_model *model, const plan *p, rush_state *state,
                           const rush_value *inputs, rush_value *outputs, double *seconds, arena *scratch) {
    const graph *g = &model->graph;
    size_t first_state = FIRST_INPUT_BASE + g->input_count;
    size_t first_output = first_state + g->state_count;
    uintptr_t *bases = ARENA_NEW(scratch, uintptr_t, first_output + g->output_count);
    rush_value *results = ARENA_NEW(scratch, rush_value, g->output_count);
    if (!bases || !results) return RUSH_OUT_OF_MEMORY;
    TRY(locate_inputs(g, p, inputs, bases + FIRST_INPUT_BASE));
    TRY(locate_state(model, state, bases + first_state));

    slab *memory = NULL;
    rush_status status = make_outputs(p, g->output_count, results, bases + first_output);
    if (status == RUSH_OK) status = slab_borrow(&model->caches->slabs, p->slab_bytes, &memory);
    if (status == RUSH_OK) {
        bases[BASE_SLAB] = (uintptr_t)memory->data;
        status = plan_run(p, bases, seconds);
    }
    slab_return(&model->caches->slabs, memory);
    for (size_t i = 0; i < g->output_count; i++) {
        if (status == RUSH_OK && outputs)
            outputs[i] = results[i];
        else
            rush_value_clear(&results[i]);
    }
    return status;
}

rush_status rush_model_run(const rush_model *model, rush_state *state, const rush_value *inputs,
                           size_t input_count, rush_value *outputs, size_t output_count) {
    const graph *g = &model->graph;
    REQUIRE(output_count == g->output_count, "the model gives %zu output%s, but there is room for %zu",
            g->output_count, g->output_count == 1 ? "" : "s", output_count);
    arena scratch = {0};
    plan *p = NULL;
    rush_status status =
        plan_cache_get(&model->caches->plans, g, model->options, inputs, input_count, &scratch, &p);
    if (status == RUSH_OK) status = model_run_plan(model, p, state, inputs, outputs, NULL, &scratch);
    plan_release(p);
    arena_free(&scratch);
    return status;
}
