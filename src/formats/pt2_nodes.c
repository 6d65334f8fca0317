/* The graph's operator calls. */
#include "base/text_stream.h"
#include "formats/pt2.h"
#include "formats/pt2_limits.h"

#include <stdlib.h>

#define OPERATOR_PREFIX "torch.ops."

/* A frame of a Python traceback: File "path", line number, in function; then the code on the next line. */
typedef struct frame {
    const char *path, *code;
    int path_length, code_length;
    long line;
    bool is_users;
} frame;

static const json_t *subgraph_nodes(const json_t *node, size_t index) {
    return json_object_get(pt2_subgraph(node, index), "nodes");
}

/* A node that only wraps a subgraph has no trace of its own, and takes that of the first node inside. */
static const char *stack_trace(const json_t *node) {
    const char *trace = text_at(json_object_get(node, "metadata"), "stack_trace");
    for (size_t k = 0; !trace && k < json_array_size(json_object_get(node, "inputs")); k++)
        trace = stack_trace(json_array_get(subgraph_nodes(node, k), 0));
    return trace;
}

/* The innermost frame outside PyTorch and the code that it generates, or failing that the innermost of all.
 */
static frame user_frame(const json_t *node) {
    static const char opening[] = "File \"";
    static const char closing[] = "\", line ";
    frame best = {0};
    const char *cursor = stack_trace(node);
    while (cursor && (cursor = strstr(cursor, opening))) {
        frame f = {.path = cursor + strlen(opening)};
        cursor = strstr(f.path, closing);
        if (!cursor) break;
        f.path_length = (int)(cursor - f.path);
        f.line = strtol(cursor + strlen(closing), NULL, 10);
        f.code = cursor + strcspn(cursor, "\n");
        f.code += strspn(f.code, "\n ");
        f.code_length = has_prefix(f.code, opening) ? 0 : (int)strcspn(f.code, "\n");
        f.is_users = *f.path != '<' && !memmem(f.path, (size_t)f.path_length, "/torch/", strlen("/torch/"));
        if (f.is_users || !best.is_users) best = f;
    }
    return best;
}

/* A stock layer in an nn.Sequential has no line of the user's, so its place in the model is named too. The
 * module stack is "key,path,class" for each level, joined by semicolons. */
static const char *source_text(arena *memory, const json_t *node, const frame *f) {
    const char *stack = text_at(json_object_get(node, "metadata"), "nn_module_stack");
    const char *level = stack && !f->is_users ? strrchr(stack, ';') : NULL;
    const char *module = level ? strchr(level, ',') : NULL;
    if (!module) return arena_format(memory, "%.*s:%ld", f->path_length, f->path, f->line);
    return arena_format(memory, "%.*s:%ld in module '%.*s'", f->path_length, f->path, f->line,
                        (int)strcspn(module + 1, ","), module + 1);
}

/* with_effects(token, operator, arguments...) gives a token and then the operator's results. */
enum { EFFECT_OPERATOR = 1, EFFECT_ARGUMENTS };

static const char *effect_name(const json_t *node) {
    const char *target = text_at(node, "target");
    if (!target || strcmp(target, OPERATOR_PREFIX "higher_order.with_effects") != 0) return NULL;
    const json_t *input = json_array_get(json_object_get(node, "inputs"), EFFECT_OPERATOR);
    return text_at(json_object_get(input, "arg"), "as_operator");
}

static bool is_torch_operator(const char *target) {
    return target && has_prefix(target, OPERATOR_PREFIX);
}

static const char *operator_name(const json_t *node) {
    const char *target = effect_name(node) ? effect_name(node) : text_at(node, "target");
    return !target ? "" : is_torch_operator(target) ? target + strlen(OPERATOR_PREFIX) : target;
}

/* The passes' own operators trust their arguments, so a file may not name them. */
static rush_status find_operator(const json_t *node, const rush_op **op) {
    const char *name = operator_name(node);
    /* Export puts this after each torch.tensor(). Taken for a write, it would keep that from folding. */
    if (strcmp(name, "aten.detach_.default") == 0) name = "aten.detach.default";
    char full[160];
    (void)snprintf(full, sizeof full, "%s%s", name,
                   strchr(name, '.') == strrchr(name, '.') ? ".default" : "");
    return op_lookup(has_prefix(full, "rush.") ? "" : full, op);
}

static const char *remedy(const char *name) {
    if (strstr(name, "auto_functionalized")) return " (export without run_decompositions())";
    if (strstr(name, "higher_order.") == name) return "";
    if (strstr(name, "aten.") == name || strstr(name, "torch.") == name)
        return " (try run_decompositions() before saving, or else wrap it in a torch.library operator)";
    return " (register it first, with rush_op_register or rushlight.ops.register)";
}

/* `problems` is an object used as an ordered set of lines. Subgraphs are searched too. */
static rush_status collect_problems(pt2_loader *loader, const json_t *nodes, json_t *problems) {
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        const json_t *node = json_array_get(nodes, i);
        const rush_op *op = NULL;
        TRY(find_operator(node, &op));
        for (size_t k = 0; k < json_array_size(json_object_get(node, "inputs")); k++)
            TRY(collect_problems(loader, subgraph_nodes(node, k), problems));
        if (op || pt2_is_higher_order(operator_name(node))) continue;
        frame f = user_frame(node);
        const char *reason = remedy(operator_name(node));
        arena *memory = &loader->archive.memory;
        const char *source = f.path ? source_text(memory, node, &f) : "";
        if (!source) return RUSH_OUT_OF_MEMORY;
        const char *line = f.path ? arena_format(memory, "%s%s at %s: %.*s", operator_name(node), reason,
                                                 source, f.code_length, f.code)
                                  : arena_format(memory, "%s%s", operator_name(node), reason);
        if (!line || json_object_set_new_nocheck(problems, line, json_null()) != 0) return out_of_memory();
    }
    return RUSH_OK;
}

static rush_status refuse_problems(json_t *problems) {
    text_stream text;
    TRY(text_stream_open(&text));
    for (void *at = json_object_iter(problems); at; at = json_object_iter_next(problems, at))
        (void)fprintf(text.file, "\n  %s", json_object_iter_key(at));
    char *list = text_stream_close(&text);
    rush_status status =
        list ? FAIL(RUSH_UNSUPPORTED, "the model uses operators that are not supported:%s", list)
             : out_of_memory();
    free(list);
    return status;
}

static rush_status check_extent(const json_t *nodes, int depth, size_t *count) {
    if (nodes && depth > MAX_SUBGRAPH_NESTING)
        return FAIL(RUSH_UNSUPPORTED, "subgraphs may nest %d deep", MAX_SUBGRAPH_NESTING);
    *count += json_array_size(nodes);
    if (*count > MAX_GRAPH_NODES) return too_many_nodes();
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        const json_t *node = json_array_get(nodes, i);
        for (size_t k = 0; k < json_array_size(json_object_get(node, "inputs")); k++)
            TRY(check_extent(subgraph_nodes(node, k), depth + 1, count));
    }
    return RUSH_OK;
}

rush_status pt2_check_support(pt2_loader *loader) {
    size_t count = 0;
    TRY(check_extent(json_object_get(loader->body, "nodes"), 0, &count));
    json_t *problems = json_object();
    if (!problems) return out_of_memory();
    rush_status status = collect_problems(loader, json_object_get(loader->body, "nodes"), problems);
    if (status == RUSH_OK && json_object_size(problems) > 0) status = refuse_problems(problems);
    json_decref(problems);
    return status;
}

/* An operator's arguments go by name, if they have one. Python's functions have theirs in order, under names
 * that vary. */
static rush_status read_arguments(pt2_loader *loader, const json_t *entry, graph_node *node) {
    const schema *s = &node->op->schema;
    const json_t *inputs = json_object_get(entry, "inputs");
    size_t first = effect_name(entry) ? EFFECT_ARGUMENTS : 0;
    for (size_t i = first; i < json_array_size(inputs); i++) {
        const json_t *input = json_array_get(inputs, i);
        const char *name = text_at(input, "name");
        int index = name && *name && is_torch_operator(text_at(entry, "target"))
                        ? schema_find_parameter(s, name)
                        : (int)min64((int64_t)(i - first), MAX_PARAMETERS);
        if (index < 0 || index >= s->parameter_count)
            return FAIL(RUSH_UNSUPPORTED, "the argument '%s' is not supported", name ? name : "");
        TRY(pt2_read_argument(loader, json_object_get(input, "arg"), &node->arguments[index]));
    }
    return RUSH_OK;
}

/* A list of tensors is one output in the file, and one result for each tensor here. An unused one is None. */
static rush_status read_results(pt2_loader *loader, const json_t *entry, graph_node *node) {
    const schema *s = &node->op->schema;
    const json_t *outputs = json_object_get(entry, "outputs");
    size_t first = effect_name(entry) != NULL;
    if (first) TRY(pt2_define_token(loader, pt2_reference(json_array_get(outputs, 0))));
    bool is_list = s->result_count == 1 && s->results[0].is_list;
    if (is_list) outputs = json_object_get(json_array_get(outputs, first), "as_tensors");
    node->result_count = is_list ? json_array_size(outputs) : (size_t)s->result_count;
    node->results = ARENA_NEW(&loader->graph->memory, graph_value *, node->result_count);
    if (!node->results) return RUSH_OUT_OF_MEMORY;
    for (size_t i = 0; i < node->result_count; i++) {
        const char *name = pt2_reference(json_array_get(outputs, is_list ? i : first + i));
        TRY(graph_add_value(loader->graph, VALUE_RESULT, &node->results[i]));
        if (name) TRY(pt2_define(loader, name, node->results[i]));
    }
    return RUSH_OK;
}

static rush_status read_node(pt2_loader *loader, const json_t *entry) {
    arena *memory = &loader->graph->memory;
    const json_t *outputs = json_object_get(entry, "outputs");
    const char *name =
        text_at(entry, "name") ? text_at(entry, "name") : pt2_reference(json_array_get(outputs, 0));
    frame f = user_frame(entry);
    graph_node node = {.name = arena_format(memory, "%s", name ? name : "unnamed"),
                       .loop_depth = loader->loop_depth};
    if (f.path) node.source = source_text(memory, entry, &f);
    if (!node.name || (f.path && !node.source)) return RUSH_OUT_OF_MEMORY;
    if (pt2_is_higher_order(operator_name(entry)))
        return pt2_read_higher_order(loader, operator_name(entry), entry, &node);
    TRY(find_operator(entry, &node.op));
    node.exported_op = node.op;
    TRY(error_at_node(read_arguments(loader, entry, &node), &node));
    TRY(error_at_node(read_results(loader, entry, &node), &node));
    TRY(pt2_keep_transfer_a_copy(loader, entry, &node));
    if (loader->autocasts) TRY(pt2_add_autocasts(loader, &node));
    return graph_add_node(loader->graph, &node);
}

rush_status pt2_read_nodes(pt2_loader *loader) {
    const json_t *nodes = json_object_get(loader->body, "nodes");
    for (size_t i = 0; i < json_array_size(nodes); i++)
        TRY(read_node(loader, json_array_get(nodes, i)));
    return RUSH_OK;
}
