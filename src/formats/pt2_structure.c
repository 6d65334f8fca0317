/* How forward()'s arguments and results nest, from PyTorch's serialised pytrees; and the guards, which name
 * inputs by their place in that nesting. */
#include "base/json.h"
#include "formats/pt2.h"
#include "formats/pt2_limits.h"

typedef struct tree_reader {
    pt2_loader *loader;
    graph_input *inputs; /* to be named; NULL when reading the result */
    size_t leaves, leaf_limit;
} tree_reader;

static json_t *parse_text(const char *text) {
    return parse_json(text, strlen(text), 0, NULL);
}

static const char *container_kind(const char *type) {
    static const char *const kinds[][2] = {
        {"builtins.tuple", "tuple"},
        {"builtins.list", "list"},
        {"collections.deque", "list"},
        {"torch.fx.immutable_collections.immutable_list", "list"},
        {"builtins.dict", "dict"},
        {"collections.OrderedDict", "dict"},
        {"collections.defaultdict", "dict"},
        {"torch.fx.immutable_collections.immutable_dict", "dict"},
        {"collections.namedtuple", "namedtuple"},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (strcmp(type, kinds[i][0]) == 0) return kinds[i][1];
    }
    return "object";
}

/* TorchRec's classes are flattened by attribute, and their context names features instead. NULL for others.
 */
static const char *torchrec_attributes(const char *type) {
    static const char *const classes[][2] = {
        {"torchrec.sparse.jagged_tensor.KeyedJaggedTensor",
         "[\"_values\", \"_weights\", \"_lengths\", \"_offsets\", \"_stride_per_key_per_rank\", "
         "\"_inverse_indices\"]"},
        {"torchrec.sparse.jagged_tensor.JaggedTensor",
         "[\"_values\", \"_weights\", \"_lengths\", \"_offsets\"]"},
        {"KeyedTensor", "[\"_values\"]"},
    };
    for (size_t i = 0; i < COUNT_OF(classes); i++) {
        if (strcmp(type, classes[i][0]) == 0) return classes[i][1];
    }
    return NULL;
}

/* The features of a KeyedJaggedTensor or a KeyedTensor, in order; otherwise NULL. */
static json_t *read_features(const json_t *spec) {
    const char *text = text_at(spec, "context");
    json_t *context = text && torchrec_attributes(text_at(spec, "type")) ? parse_text(text) : NULL;
    json_t *first = json_array_get(context, 0);
    json_t *features = json_incref(json_is_array(first) ? first : context);
    json_decref(context);
    return features;
}

/* Each class keeps its keys in a context of its own shape. Where none are found, positions stand in. */
static json_t *read_keys(const pt2_loader *loader, const json_t *spec, size_t count) {
    const json_t *module = json_object_get(loader->program, "graph_module");
    const char *attributes = torchrec_attributes(text_at(spec, "type"));
    const char *text = attributes ? attributes : text_at(spec, "context");
    json_t *context = text ? parse_text(text) : json_incref(json_object_get(spec, "context"));
    json_t *found =
        text ? json_object_get(json_object_get(json_object_get(module, "treespec_namedtuple_fields"), text),
                               "field_names")
             : NULL;
    if (!found) found = json_is_object(context) ? json_object_get(context, "dict_context") : context;
    if (json_is_array(json_array_get(found, 0))) found = json_array_get(found, 0);
    json_t *keys = json_array();
    for (size_t i = 0; i < count; i++) {
        json_t *key = json_array_size(found) == count ? json_array_get(found, i) : NULL;
        json_array_append_new(keys, json_is_string(key) || json_is_integer(key)
                                        ? json_incref(key)
                                        : json_integer((json_int_t)i));
    }
    json_decref(context);
    if (json_array_size(keys) == count) return keys;
    json_decref(keys);
    return NULL;
}

static const char *child_name(arena *memory, const char *parent, const json_t *key, size_t position) {
    if (json_is_string(key)) return arena_format(memory, "%s.%s", parent, json_string_value(key));
    return arena_format(memory, "%s.%lld", parent,
                        key ? (long long)json_integer_value(key) : (long long)position);
}

/* Appends the structure to `siblings`. */
static rush_status read_tree(tree_reader *reader, const json_t *spec, const char *name, int depth,
                             json_t *siblings) {
    const char *type = text_at(spec, "type");
    const json_t *children = json_object_get(spec, "children_spec");
    if (!name) return RUSH_OUT_OF_MEMORY;
    if (depth > MAX_STRUCTURE_NESTING)
        return FAIL(RUSH_UNSUPPORTED, "arguments and results may nest %d deep", MAX_STRUCTURE_NESTING);
    if (strlen(name) > MAX_NAME_BYTES)
        return FAIL(RUSH_UNSUPPORTED, "the path of an argument or result may have %d bytes", MAX_NAME_BYTES);
    if (!type) {
        if (!json_is_object(spec) || reader->leaves == reader->leaf_limit)
            return malformed("forward()'s signature");
        if (reader->inputs) reader->inputs[reader->leaves].name = name;
        return json_array_append_new(siblings, json_integer((json_int_t)reader->leaves++)) == 0
                   ? RUSH_OK
                   : out_of_memory();
    }
    const char *kind = container_kind(type);
    bool has_keys = strcmp(kind, "tuple") != 0 && strcmp(kind, "list") != 0;
    const char *class = strcmp(kind, "object") == 0       ? type
                        : strcmp(kind, "namedtuple") == 0 ? text_at(spec, "context")
                                                          : NULL;
    json_t *keys = has_keys ? read_keys(reader->loader, spec, json_array_size(children)) : NULL;
    if (has_keys && !keys) return out_of_memory();
    json_t *tree = json_pack("{ss s[] so* ss* so*}", "kind", kind, "items", "keys", keys, "class", class,
                             "features", read_features(spec));
    if (json_array_append_new(siblings, tree) != 0) return out_of_memory();
    for (size_t i = 0; i < json_array_size(children); i++) {
        const char *path = child_name(&reader->loader->graph->memory, name, json_array_get(keys, i), i);
        TRY(read_tree(reader, json_array_get(children, i), path, depth + 1, json_object_get(tree, "items")));
    }
    return RUSH_OK;
}

/* The inputs' tree is ((positional arguments), {keyword arguments}). */
static rush_status read_parameters(pt2_loader *loader, const json_t *spec, const json_t *names,
                                   json_t *trees) {
    graph *g = loader->graph;
    tree_reader reader = {loader, g->inputs, 0, g->input_count};
    json_t *parameters = json_array();
    if (json_object_set_new(g->description, "parameters", parameters) != 0) return out_of_memory();
    for (size_t keyword = 0; keyword < 2; keyword++) {
        const json_t *group =
            json_object_get(json_array_get(json_object_get(spec, "children_spec"), keyword), "children_spec");
        for (size_t i = 0; i < json_array_size(group); i++) {
            size_t position = json_array_size(parameters);
            const char *given = json_string_value(json_array_get(names, position));
            const char *name =
                given ? arena_format(&g->memory, "%s", given) : arena_format(&g->memory, "arg%zu", position);
            TRY(read_tree(&reader, json_array_get(group, i), name, 0, trees));
            json_t *entry = json_pack("{ss sb sO}", "name", name, "keyword", (int)keyword, "structure",
                                      json_array_get(trees, position));
            if (json_array_append_new(parameters, entry) != 0) return out_of_memory();
        }
    }
    return reader.leaves == g->input_count ? RUSH_OK : malformed("forward()'s signature");
}

static rush_status read_result(pt2_loader *loader, const json_t *spec, json_t *trees) {
    tree_reader reader = {loader, NULL, 0, loader->graph->output_count};
    size_t position = json_array_size(trees);
    TRY(read_tree(&reader, spec, "", 0, trees));
    if (reader.leaves != reader.leaf_limit) return malformed("forward()'s result");
    return json_object_set(loader->graph->description, "result", json_array_get(trees, position)) == 0
               ? RUSH_OK
               : out_of_memory();
}

static json_t *parse_spec(const json_t *signature, const char *key) {
    return text_at(signature, key) ? parse_text(text_at(signature, key)) : NULL;
}

rush_status pt2_read_structure(pt2_loader *loader) {
    const json_t *calls =
        json_object_get(json_object_get(loader->program, "graph_module"), "module_call_graph");
    const json_t *signature = json_object_get(json_array_get(calls, 0), "signature");
    /* Each spec is [protocol version, tree]. */
    json_t *inputs = parse_spec(signature, "in_spec");
    json_t *outputs = parse_spec(signature, "out_spec");
    json_t *trees = json_array();
    rush_status status = read_parameters(loader, json_array_get(inputs, 1),
                                         json_object_get(signature, "forward_arg_names"), trees);
    if (status == RUSH_OK) status = read_result(loader, json_array_get(outputs, 1), trees);
    json_decref(inputs);
    json_decref(outputs);
    json_decref(trees);
    return status;
}

static bool key_is(const json_t *key, const rush_value *step) {
    if (step->kind == RUSH_KIND_STRING)
        return json_is_string(key) && strcmp(json_string_value(key), step->string) == 0;
    return json_is_integer(key) && json_integer_value(key) == step->integer;
}

static int find_leaf(const json_t *tree, const rush_value *path, size_t count) {
    if (count == 0) return json_is_integer(tree) ? (int)json_integer_value(tree) : -1;
    const json_t *keys = json_object_get(tree, "keys");
    size_t position = 0;
    while (position < json_array_size(keys) && !key_is(json_array_get(keys, position), path))
        position++;
    if (position == json_array_size(keys) && path->kind == RUSH_KIND_INT) position = (size_t)path->integer;
    return find_leaf(json_array_get(json_object_get(tree, "items"), position), path + 1, count - 1);
}

static int find_in_parameter(const graph *g, const char *name, const rush_value *path, size_t count) {
    const json_t *parameters = json_object_get(g->description, "parameters");
    for (size_t i = 0; i < json_array_size(parameters); i++) {
        const json_t *entry = json_array_get(parameters, i);
        if (strcmp(text_at(entry, "name"), name) == 0)
            return find_leaf(json_object_get(entry, "structure"), path, count);
    }
    return -1;
}

/* An argument that *rest took is the parameter rest_0, and one that **options took has its own name. A strict
 * export names no parameters, and numbers the inputs in flat_args. */
static int find_input(void *owner, const rush_value *path, size_t count) {
    graph *g = owner;
    if (count == 0 || path[0].kind != RUSH_KIND_STRING) return -1;
    int found = find_in_parameter(g, path[0].string, path + 1, count - 1);
    if (found >= 0 || count == 1) return found;
    if (count == 2 && strcmp(path[0].string, "flat_args") == 0 && path[1].kind == RUSH_KIND_INT)
        return (uint64_t)path[1].integer < g->input_count ? (int)path[1].integer : -1;
    const char *name = path[1].kind == RUSH_KIND_STRING
                           ? path[1].string
                           : arena_format(&g->memory, "%s_%" PRId64, path[0].string, path[1].integer);
    return name ? find_in_parameter(g, name, path + 2, count - 2) : -1;
}

static int no_symbol(void *owner, const char *name) {
    (void)owner, (void)name;
    return -1;
}

rush_status pt2_read_guards(pt2_loader *loader) {
    graph *g = loader->graph;
    const json_t *texts = json_object_get(loader->program, "guards_code");
    g->guards = ARENA_NEW(&g->memory, guard, json_array_size(texts));
    if (!g->guards) return RUSH_OUT_OF_MEMORY;
    for (; g->guard_count < json_array_size(texts); g->guard_count++) {
        const char *text = json_string_value(json_array_get(texts, g->guard_count));
        if (!text) return malformed("a guard");
        guard *added = &g->guards[g->guard_count];
        added->text = arena_format(&g->memory, "%s", text);
        if (!added->text) return RUSH_OUT_OF_MEMORY;
        rush_status status = expression_parse(&g->memory, text, &(expression_scope){g, no_symbol, find_input},
                                              &added->condition);
        if (status != RUSH_OK) {
            return FAIL(status,
                        "the model holds only under a condition on its inputs that cannot be checked: %s%s",
                        rush_last_error(), guard_advice(text));
        }
    }
    return RUSH_OK;
}
