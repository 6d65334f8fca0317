#include "commands.h"
#include "failure.h"
#include "inputs.h"
#include "print.h"
#include "report.h"

#include <stdio.h>
#include <stdlib.h>

/* The way from forward()'s result down to one part of it. */
typedef struct path {
    const struct path *parent;
    const json_t *container;
    size_t index;
} path;

static bool print_inputs(const request *call) {
    const json_t *inputs = json_object_get(call->description, "inputs");
    int width = column_width(inputs, "name");
    if (call->input_count > 0) puts("\nInputs");
    for (size_t i = 0; i < call->input_count; i++) {
        const json_t *input = json_array_get(inputs, i);
        printf("  %-*s  %s", width, text_at(input, "name"), text_at(input, "type"));
        if (!json_is_true(json_object_get(input, "fixed"))) {
            putchar('\n');
            continue;
        }
        fputs(", fixed to ", stdout);
        if (!print_value(rush_model_input_example(call->model, i))) return false;
    }
    return true;
}

static void print_path(const path *way) {
    if (way->parent) print_path(way->parent);
    const json_t *key = json_array_get(json_object_get(way->container, "keys"), way->index);
    if (way->parent) putchar('.');
    if (json_is_string(key))
        fputs(json_string_value(key), stdout);
    else
        printf("%" JSON_INTEGER_FORMAT, key ? json_integer_value(key) : (json_int_t)way->index);
}

/* Prints the outputs that lie in `structure`, each with its place in forward()'s result. */
static void print_outputs(const json_t *outputs, const json_t *structure, const path *way) {
    if (!json_is_integer(structure)) {
        const json_t *items = json_object_get(structure, "items");
        for (size_t i = 0; i < json_array_size(items); i++)
            print_outputs(outputs, json_array_get(items, i), &(path){way, structure, i});
        return;
    }
    const json_t *output = json_array_get(outputs, (size_t)json_integer_value(structure));
    printf("  %-*s  %s", column_width(outputs, "name"), text_at(output, "name"), text_at(output, "type"));
    if (way) {
        fputs(", at result.", stdout);
        print_path(way);
    }
    putchar('\n');
}

static void print_symbols(const json_t *symbols) {
    int width = column_width(symbols, "name");
    if (json_array_size(symbols) > 0) puts("\nDynamic sizes");
    for (size_t i = 0; i < json_array_size(symbols); i++) {
        const json_t *symbol = json_array_get(symbols, i);
        const json_t *min = json_object_get(symbol, "min"), *max = json_object_get(symbol, "max");
        printf("  %-*s  from %" JSON_INTEGER_FORMAT, width, text_at(symbol, "name"), json_integer_value(min));
        if (json_is_integer(max)) printf(" to %" JSON_INTEGER_FORMAT, json_integer_value(max));
        putchar('\n');
    }
}

static void print_lines(const char *heading, const json_t *lines) {
    if (json_array_size(lines) > 0) printf("\n%s\n", heading);
    for (size_t i = 0; i < json_array_size(lines); i++)
        printf("  %s\n", json_string_value(json_array_get(lines, i)));
}

static void print_operators(json_t *operators) {
    if (json_object_size(operators) > 0) puts("\nOperators");
    for (void *at = json_object_iter(operators); at; at = json_object_iter_next(operators, at))
        printf("  %5" JSON_INTEGER_FORMAT "  %s\n", json_integer_value(json_object_iter_value(at)),
               json_object_iter_key(at));
}

static bool print_description(const options *given, const request *call) {
    const json_t *description = call->description;
    printf("%s: saved by PyTorch %s, with %s of weights\n", given->model,
           text_at(description, "torch_version"), format_bytes(number_at(description, "weight_bytes")).text);
    if (!print_inputs(call)) return false;
    if (call->output_count > 0) puts("\nOutputs");
    print_outputs(json_object_get(description, "outputs"), json_object_get(description, "result"), NULL);
    print_symbols(json_object_get(description, "symbols"));
    print_lines("Conditions on the inputs", json_object_get(description, "guards"));
    print_lines("Buffers that the model writes", json_object_get(description, "state"));
    print_operators(json_object_get(description, "operators"));
    if (given->plan) print_plan(json_object_get(description, "plan"));
    if (*text_at(description, "source")) printf("\n%s", text_at(description, "source"));
    return true;
}

static bool add_plan_for(const request *call, const rush_value *inputs) {
    rush_value report;
    return succeeded(rush_model_plan(call->model, inputs, call->input_count, &report)) &&
           attach_report(call->description, "plan", &report);
}

static bool add_plan(const options *given, request *call) {
    if (given->input_count > 0) return read_inputs(given, call) && add_plan_for(call, call->inputs);
    rush_value *examples = calloc(call->input_count + 1, sizeof *examples);
    if (!allocated(examples)) return false;
    for (size_t i = 0; i < call->input_count; i++)
        examples[i] = *rush_model_input_example(call->model, i);
    bool added = add_plan_for(call, examples);
    free(examples);
    return added;
}

static bool add_source(request *call) {
    rush_value source;
    if (!succeeded(rush_model_generated_source(call->model, &source))) return false;
    bool added = json_object_set_new(call->description, "source", json_string(source.string)) == 0;
    rush_value_clear(&source);
    return added || FAIL("out of memory");
}

bool inspect_command(const options *given, request *call) {
    if (given->source && !add_source(call)) return false;
    if (given->plan && !add_plan(given, call)) return false;
    if (!given->json) return print_description(given, call);
    print_json(call->description);
    return true;
}
