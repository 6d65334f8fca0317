#include "request.h"

#include "failure.h"
#include "report.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>

double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static bool is_same_file(const char *a, const char *b) {
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

static bool prepare_caller(request *call) {
    if (rush_model_is_stateful(call->model) && !succeeded(rush_state_create(call->model, &call->state)))
        return false;

    /* One array holds both, and is never empty, so that NULL can only mean failure. */
    size_t input_count = rush_model_input_count(call->model);
    size_t output_count = rush_model_output_count(call->model);
    call->inputs = calloc(input_count + output_count + 1, sizeof *call->inputs);
    if (!allocated(call->inputs)) return false;
    call->outputs = call->inputs + input_count;
    call->input_count = input_count;
    call->output_count = output_count;
    return true;
}

bool request_open(const options *given, request *call) {
    *call = (request){0};
    if (given->output && is_same_file(given->output, given->model))
        return FAIL("--output %s would replace the model", given->output);
    rush_load_options load = RUSH_LOAD_OPTIONS_INIT;
    load.device = given->device;
    /* Saving compiles for the sets that were asked for, which need not include this CPU's. */
    load.no_fuse = given->no_fuse || given->command == COMMAND_COMPILE;
    load.embedding_bits = given->embedding_bits;
    load.allow_tf32 = given->allow_tf32;
    load.plan_only = given->command == COMMAND_INSPECT;
    load.kernels = given->kernels;
    load.scratch_limit = given->scratch_limit;
    if (!succeeded(rush_set_threads(given->threads))) return false;

    double start = seconds_now();
    if (!succeeded(rush_model_load(given->model, &load, &call->model))) return false;
    call->load_seconds = seconds_now() - start;

    if (!parse_report(rush_model_description(call->model), &call->description)) return false;
    if (json_is_true(json_object_get(call->description, "training")))
        say("warning: the model has dropout or batch norm in training mode; call model.eval() before "
            "exporting");
    const char *problem = text_at(json_object_get(call->description, "generated"), "problem");
    if (*problem) say("note: %s", problem);
    return prepare_caller(call);
}

bool request_copy(const request *original, request *copy) {
    *copy = (request){rush_model_retain(original->model)};
    if (!prepare_caller(copy)) return false;
    for (size_t i = 0; i < copy->input_count; i++) {
        rush_value input = original->inputs[i];
        if (input.kind == RUSH_KIND_TENSOR &&
            !succeeded(rush_tensor_lazy_clone(original->inputs[i].tensor, &input.tensor)))
            return false;
        copy->inputs[i] = input;
    }
    return true;
}

static void clear_outputs(request *call) {
    for (size_t i = 0; i < call->output_count; i++)
        rush_value_clear(&call->outputs[i]);
}

void request_close(request *call) {
    clear_outputs(call);
    for (size_t i = 0; i < call->input_count; i++)
        if (call->inputs[i].kind == RUSH_KIND_TENSOR) rush_tensor_destroy(call->inputs[i].tensor);
    free(call->inputs);
    rush_state_destroy(call->state);
    json_decref(call->description);
    rush_model_destroy(call->model);
}

bool request_run(request *call) {
    clear_outputs(call);
    return succeeded(rush_model_run(call->model, call->state, call->inputs, call->input_count, call->outputs,
                                    call->output_count));
}
