/* Loads a model, plans it, and runs it on made-up inputs. An input is a real .pt2 file, so the command
 * reads one that fails here. */
#include "fuzzing.h"

#include "graph/plan.h"

#include <rushlight/model.h>
#include <rushlight/runtime.h>

#include <stdlib.h>

/* A model is a program, which may rightly take long or never end. Past these, its work fails. */
enum { MOST_ELEMENTS = 1 << 15, MOST_FLOPS = 1 << 22, MOST_CALLS = 3000, MOST_SEGMENTS = 40 };

static int calls, segments;

WRAP(emit);
WRAP(invoke_node);
WRAP(plan_run);

static bool is_small(const tensor *t) {
    return !t || tensor_numel(t) <= MOST_ELEMENTS;
}

/* A plan's temporaries lie side by side in one slab, where ASan cannot tell them apart. */
void wrapped_emit(op_context *context, const launch *work) {
    bool fits = work->flops <= MOST_FLOPS && ++calls <= MOST_CALLS;
    bool runs = context->status == RUSH_OK && tensor_numel(work->outputs[0]) > 0;
    for (int i = 0; i < MAX_KERNEL_INPUTS + MAX_KERNEL_OUTPUTS && runs; i++) {
        const tensor *t = i < MAX_KERNEL_INPUTS ? work->inputs[i] : work->outputs[i - MAX_KERNEL_INPUTS];
        if (t) check_inside_storage(t);
        fits &= is_small(t);
    }
    if (!fits) context_note(context, RUSH_OUT_OF_MEMORY);
    real_emit(context, work);
}

rush_status wrapped_invoke_node(op_context *context, const graph_node *node, const rush_value *environment,
                                const rush_value **results) {
    return ++calls > MOST_CALLS ? RUSH_OUT_OF_MEMORY : real_invoke_node(context, node, environment, results);
}

rush_status wrapped_plan_run(const plan *p, const uintptr_t *bases, double *seconds) {
    return ++segments > MOST_SEGMENTS ? RUSH_OUT_OF_MEMORY : real_plan_run(p, bases, seconds);
}

__attribute__((constructor)) static void set_environment(void) {
    setenv("RUSHLIGHT_CC", "", 1);
    setenv("RUSHLIGHT_ISA", "baseline", 1);
}

/* Integers are 0 and then 1s, which is valid as indices, offsets and masks. Floats have both signs. */
static bool make_up_tensor(const tensor *example, bool is_shorter, rush_value *made) {
    tensor t = *example;
    void *data = NULL;
    /* A plan's buffer for an input starts at its first element, so one that ran backwards would seem outside.
     */
    for (int d = 0; d < t.rank; d++)
        t.strides[d] = llabs(t.strides[d]);
    if (is_shorter && t.rank > 0) t.sizes[0] /= 2;
    if (t.layout != RUSH_STRIDED || !is_small(&t) || tensor_range(&t).end > MOST_ELEMENTS ||
        rush_tensor_empty(t.dtype, t.rank, t.sizes, t.strides, (rush_device){RUSH_DEVICE_CPU, 0},
                          &made->tensor) != RUSH_OK)
        return false;
    made->kind = RUSH_KIND_TENSOR;
    if (storage_mutable_data(made->tensor->storage, &data) != RUSH_OK) return false;
    int64_t size = dtype_size(t.dtype);
    for (int64_t i = 0; i < made->tensor->storage->bytes; i++) {
        ((uint8_t *)data)[i] =
            dtype_is_float(t.dtype) ? (i / size % 3 == 2 ? 0xbe : 0x3f) : i >= size && i % size == 0;
    }
    return true;
}

static void run(const rush_model *model, rush_state *state, bool is_shorter) {
    size_t input_count = rush_model_input_count(model), output_count = rush_model_output_count(model);
    rush_value *inputs = calloc(input_count + output_count + 1, sizeof *inputs);
    if (!inputs) return;
    rush_value *outputs = inputs + input_count, *report = outputs + output_count;
    bool has_inputs = true;
    for (size_t i = 0; i < input_count && has_inputs; i++) {
        const rush_value *example = rush_model_input_example(model, i);
        if (example->kind == RUSH_KIND_INT) inputs[i] = *example;
        if (example->kind == RUSH_KIND_TENSOR)
            has_inputs = make_up_tensor(example->tensor, is_shorter, &inputs[i]);
    }
    calls = segments = 0;
    if (has_inputs && rush_model_plan(model, inputs, input_count, report) == RUSH_OK &&
        rush_model_run(model, state, inputs, input_count, outputs, output_count) == RUSH_OK) {
        for (size_t i = 0; i < output_count; i++) {
            if (outputs[i].kind == RUSH_KIND_TENSOR) check_inside_storage(outputs[i].tensor);
            rush_value_clear(&outputs[i]);
        }
    }
    for (size_t i = 0; i < input_count; i++)
        rush_value_clear(&inputs[i]);
    rush_value_clear(report);
    free(inputs);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    rush_load_options options = RUSH_LOAD_OPTIONS_INIT;
    options.threads = 1;
    options.no_fuse = size % 2 == 0;
    options.embedding_bits = (int64_t)(size % 3) * 4;
    rush_model *model = NULL;
    rush_state *state = NULL;
    calls = 0;
    rush_set_seed(0);
    if (rush_model_load(as_file(data, size), &options, &model) != RUSH_OK) return 0;
    if (rush_state_create(model, &state) == RUSH_OK) {
        run(model, state, false);
        run(model, state, true);
    }
    rush_state_destroy(state);
    rush_model_destroy(model);
    return 0;
}
