/* The graph's inputs and outputs: which are weights, which are the user's, and the sizes that they may have.
 */
#include "formats/pt2.h"
#include "formats/pt2_limits.h"
#include "graph/builder.h"

static const json_t *specs(const pt2_loader *loader, const char *key) {
    return json_object_get(json_object_get(json_object_get(loader->program, "graph_module"), "signature"),
                           key);
}

static int64_t bound_or(const json_t *bound, int64_t otherwise) {
    return json_is_integer(bound) ? json_integer_value(bound) : otherwise;
}

static int intern_symbol(void *owner, const char *name) {
    const pt2_loader *loader = owner;
    graph *g = loader->graph;
    const json_t *known = json_object_get(loader->symbol_indices, name);
    if (known) return (int)json_integer_value(known);
    size_symbol *symbols = arena_extend(&g->memory, g->symbols, g->symbol_count, sizeof *symbols);
    if (!symbols) return -1;
    if (json_object_set_new_nocheck(loader->symbol_indices, name,
                                    json_integer((json_int_t)g->symbol_count)) != 0) {
        (void)out_of_memory();
        return -1;
    }
    const json_t *range = json_object_get(json_object_get(loader->program, "range_constraints"), name);
    g->symbols = symbols;
    symbols[g->symbol_count] = (size_symbol){name, bound_or(json_object_get(range, "min_val"), INT64_MIN),
                                             bound_or(json_object_get(range, "max_val"), INT64_MAX)};
    return (int)g->symbol_count++;
}

static rush_status read_size_expression(pt2_loader *loader, const json_t *size, const expression **parsed) {
    arena *memory = &loader->graph->memory;
    const char *text = text_at(json_object_get(size, "as_expr"), "expr_str");
    if (text && loader->graph->symbol_count > MAX_SYMBOLS)
        return FAIL(RUSH_UNSUPPORTED, "a model may have %d dynamic sizes", MAX_SYMBOLS);
    if (text) return expression_parse(memory, text, &(expression_scope){loader, intern_symbol}, parsed);
    expression fixed = {EXPRESSION_CONSTANT,
                        .constant = rush_value_int(json_integer_value(json_object_get(size, "as_int")))};
    *parsed = arena_copy(memory, &fixed, sizeof fixed);
    return *parsed ? RUSH_OK : RUSH_OUT_OF_MEMORY;
}

static const json_t *sizes_of(const pt2_loader *loader, const char *name) {
    return json_object_get(pt2_tensor_meta(loader, name), "sizes");
}

/* As in "int64[s0, 16]". A size that cannot be read is shown as "?". */
static rush_status describe_tensor_type(pt2_loader *loader, const char *name, const tensor *t,
                                        const char **type) {
    const json_t *sizes = sizes_of(loader, name);
    char buffer[512] = "";
    FILE *text = fmemopen(buffer, sizeof buffer - 1, "w");
    if (!text) return out_of_memory();
    (void)fprintf(text, "%s%s[", is_sparse(t) ? "sparse " : "", rush_dtype_name(t->dtype));
    for (size_t d = 0; d < json_array_size(sizes); d++) {
        const expression *size = NULL;
        if (d > 0) (void)fputs(", ", text);
        if (read_size_expression(loader, json_array_get(sizes, d), &size) == RUSH_OK)
            expression_print(size, text);
        else
            (void)fputc('?', text);
    }
    (void)fputc(']', text);
    (void)fclose(text);
    *type = arena_format(&loader->graph->memory, "%s", buffer);
    return *type ? RUSH_OK : RUSH_OUT_OF_MEMORY;
}

static rush_status describe_type(pt2_loader *loader, const json_t *argument, const graph_value *v,
                                 const char **type) {
    if (v->exported) return describe_tensor_type(loader, pt2_reference(argument), v->exported, type);
    rush_kind kind = v->constant.kind;
    if (v->role == VALUE_LIST || kind > RUSH_KIND_STRING) return malformed("an input or output");
    *type = kind == RUSH_KIND_NONE                                                 ? "None"
            : kind == RUSH_KIND_STRING                                             ? "str"
            : kind == RUSH_KIND_BOOL || json_object_get(argument, "as_sym_bool")   ? "bool"
            : kind == RUSH_KIND_FLOAT || json_object_get(argument, "as_sym_float") ? "float"
                                                                                   : "int";
    return RUSH_OK;
}

static rush_status read_variable_input(pt2_loader *loader, const json_t *argument, graph_input *input) {
    const char *name = pt2_reference(argument);
    TRY(graph_add_value(loader->graph, VALUE_INPUT, &input->value));
    TRY(pt2_define(loader, name, input->value));
    if (!input->value->exported) {
        const json_t *size = json_object_get(json_object_get(loader->body, "sym_int_values"), name);
        input->example.kind = RUSH_KIND_INT;
        if (!pt2_read_size(size, &input->example.integer)) return malformed("an input");
        return read_size_expression(loader, size, &input->sizes[0]);
    }
    tensor *example = arena_copy(&loader->graph->memory, input->value->exported, sizeof(tensor));
    if (!example) return RUSH_OUT_OF_MEMORY;
    example->device.type = RUSH_DEVICE_META;
    input->example = rush_value_tensor(example);
    for (int d = 0; d < example->rank; d++)
        TRY(read_size_expression(loader, json_array_get(sizes_of(loader, name), (size_t)d),
                                 &input->sizes[d]));
    return RUSH_OK;
}

static rush_status read_user_input(pt2_loader *loader, const json_t *argument) {
    graph_input *input = &loader->graph->inputs[loader->graph->input_count++];
    if (pt2_reference(argument)) {
        TRY(read_variable_input(loader, argument, input));
        return describe_type(loader, argument, input->value, &input->type);
    }
    graph_value *fixed = NULL;
    TRY(pt2_read_argument(loader, argument, &fixed));
    input->example = fixed->constant;
    return describe_type(loader, argument, fixed, &input->type);
}

static rush_status read_input(pt2_loader *loader, const json_t *spec) {
    static const char *const weight_kinds[][2] = {{"parameter", "parameter_name"},
                                                  {"buffer", "buffer_name"},
                                                  {"tensor_constant", "tensor_constant_name"}};
    for (size_t i = 0; i < COUNT_OF(weight_kinds); i++) {
        const json_t *weight = json_object_get(spec, weight_kinds[i][0]);
        if (!text_at(weight, weight_kinds[i][1])) continue;
        graph_value *value = NULL;
        TRY(pt2_read_weight(loader, text_at(weight, weight_kinds[i][1]), &value));
        return pt2_define(loader, pt2_reference(json_object_get(weight, "arg")), value);
    }
    const json_t *argument = json_object_get(json_object_get(spec, "user_input"), "arg");
    if (!argument) argument = json_object_get(json_object_get(spec, "constant_input"), "value");
    if (argument) return read_user_input(loader, argument);
    const char *token = pt2_reference(json_object_get(json_object_get(spec, "token"), "arg"));
    return token ? pt2_define_token(loader, token)
                 : FAIL(RUSH_UNSUPPORTED, "the model takes a custom object, which is not supported");
}

rush_status pt2_read_inputs(pt2_loader *loader) {
    const json_t *list = specs(loader, "input_specs");
    loader->graph->inputs = ARENA_NEW(&loader->graph->memory, graph_input, json_array_size(list));
    if (!loader->graph->inputs) return RUSH_OUT_OF_MEMORY;
    for (size_t i = 0; i < json_array_size(list); i++)
        TRY(read_input(loader, json_array_get(list, i)));
    return RUSH_OK;
}

/* What a functionalised graph returns in place of writing it. */
static graph_value *mutated_value(const pt2_loader *loader, const json_t *spec) {
    const char *weight = text_at(json_object_get(spec, "buffer_mutation"), "buffer_name");
    if (!weight) weight = text_at(json_object_get(spec, "parameter_mutation"), "parameter_name");
    if (weight) return pt2_find(loader, loader->weight_ids, weight);
    return pt2_find(loader, loader->value_ids,
                    text_at(json_object_get(spec, "user_input_mutation"), "user_input_name"));
}

/* Any output may view what is about to be overwritten, so where there are writes, all are cloned first. */
static rush_status write_back(pt2_loader *loader, const json_t *list, graph_output *all) {
    graph *g = loader->graph;
    builder b = {g, {.name = "write_back"}};
    size_t count = json_array_size(list);
    bool writes = false;
    for (size_t i = 0; i < count; i++)
        writes |= mutated_value(loader, json_array_get(list, i)) != NULL;
    for (size_t i = 0; i < count && writes; i++) {
        if (all[i].value->exported) all[i].value = CALL(&b, "aten.clone.default", all[i].value);
    }
    for (size_t i = 0; i < count; i++) {
        const json_t *spec = json_array_get(list, i);
        graph_value *target = mutated_value(loader, spec);
        if (json_object_get(spec, "user_output"))
            g->outputs[g->output_count++] = all[i];
        else if (target)
            (void)CALL(&b, "aten.copy_.default", target, all[i].value);
        else if (!json_object_get(spec, "token"))
            return FAIL(RUSH_UNSUPPORTED, "the model returns gradients, which are not supported");
    }
    return b.status;
}

rush_status pt2_read_outputs(pt2_loader *loader) {
    const json_t *list = specs(loader, "output_specs");
    const json_t *arguments = json_object_get(loader->body, "outputs");
    size_t count = json_array_size(arguments);
    if (!json_is_array(arguments) || json_array_size(list) != count) return malformed("the list of outputs");
    graph_output *all = loader->graph->outputs = ARENA_NEW(&loader->graph->memory, graph_output, count);
    if (!all) return RUSH_OUT_OF_MEMORY;
    for (size_t i = 0; i < count; i++) {
        TRY(pt2_read_argument(loader, json_array_get(arguments, i), &all[i].value));
        TRY(describe_type(loader, json_array_get(arguments, i), all[i].value, &all[i].type));
    }
    return write_back(loader, list, all);
}
