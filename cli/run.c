#include "commands.h"
#include "failure.h"
#include "inputs.h"
#include "print.h"
#include "values.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef char output_name[sizeof "18446744073709551615"];

static bool print_outputs(const request *call) {
    for (size_t i = 0; i < call->output_count; i++) {
        printf("output %zu: ", i);
        if (!print_value(&call->outputs[i])) return false;
    }
    return true;
}

static bool replace_with_tensor(rush_value *value, rush_dtype dtype, const void *element) {
    rush_tensor *tensor;
    void *data;
    if (!new_tensor(dtype, 0, NULL, &tensor, &data)) return false;
    memcpy(data, element, rush_dtype_size(dtype));
    *value = rush_value_tensor(tensor);
    return true;
}

/* Turns a number into a 0-d tensor, and leaves any other value alone. */
static bool box_number(rush_value *value) {
    switch (value->kind) {
    case RUSH_KIND_BOOL: return replace_with_tensor(value, RUSH_BOOL, &value->boolean);
    case RUSH_KIND_INT: return replace_with_tensor(value, RUSH_INT64, &value->integer);
    case RUSH_KIND_FLOAT: return replace_with_tensor(value, RUSH_FLOAT64, &value->real);
    default: return true;
    }
}

static bool save_outputs(request *call, const char *path) {
    size_t capacity = call->output_count + 1, count = 0;
    output_name *texts = calloc(capacity, sizeof *texts);
    const char **names = calloc(capacity, sizeof *names);
    const rush_tensor **tensors = calloc(capacity, sizeof(const rush_tensor *));
    bool saved = allocated(texts) && allocated(names) && allocated(tensors);
    for (size_t i = 0; saved && i < call->output_count; i++) {
        saved = box_number(&call->outputs[i]);
        if (call->outputs[i].kind != RUSH_KIND_TENSOR) continue;
        snprintf(texts[count], sizeof texts[count], "%zu", i);
        names[count] = texts[count];
        tensors[count++] = call->outputs[i].tensor;
    }
    saved = saved && succeeded(rush_safetensors_save(path, names, tensors, count));
    free(tensors);
    free(names);
    free(texts);
    return saved;
}

bool run_command(const options *given, request *call) {
    if (!read_inputs(given, call) || !request_run(call)) return false;
    return given->output ? save_outputs(call, given->output) : print_outputs(call);
}
