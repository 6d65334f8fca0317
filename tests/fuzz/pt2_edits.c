#include "pt2_edits.h"

#include "fuzzing.h"
#include "ops/table.h"

#include <rushlight/operator.h>

#include <stdlib.h>
#include <string.h>

size_t below(size_t count) {
    return count ? (size_t)random() % count : 0;
}

int64_t awkward_number(int64_t old) {
    static const int powers[] = {8, 16, 31, 32, 40, 47, 61, 62, 63};
    uint64_t edge = (UINT64_C(1) << powers[below(COUNT_OF(powers))]) - below(2);
    switch (below(8)) {
    case 0: return (int64_t)edge;
    case 1: return (int64_t)(below(2) ? -edge : INT64_MAX - below(2));
    case 2: return (int64_t)((uint64_t)old + 1);
    case 3: return (int64_t)((uint64_t)old - 1);
    case 4: return (int64_t)below(70);
    default: return (int64_t)below(8) - 2;
    }
}

/* Where a value is: under a key of an object, or at an index of the array that is under that key. */
typedef struct place {
    json_t *parent, *value;
    const char *key;
    size_t index;
} place;

typedef struct search {
    const char *key; /* NULL for any */
    int type;        /* a json_type, or ANY_TYPE */
    size_t seen;
    place found;
} search;

enum { ANY_TYPE = -1 };

static void visit(search *s, place at) {
    bool matches = at.parent && (!s->key || strcmp(s->key, at.key) == 0) &&
                   (s->type == ANY_TYPE || s->type == (int)json_typeof(at.value));
    if (matches && below(++s->seen) == 0) s->found = at;
    for (size_t i = 0; i < json_array_size(at.value); i++)
        visit(s, (place){at.value, json_array_get(at.value, i), at.key, i});
    for (void *item = json_object_iter(at.value); item; item = json_object_iter_next(at.value, item))
        visit(s, (place){at.value, json_object_iter_value(item), json_object_iter_key(item)});
}

/* Any such place below `root`, with equal chances. Its value is NULL if there is none, which jansson accepts.
 */
static place pick(json_t *root, const char *key, int type) {
    search s = {key, type, .found = {.key = ""}};
    if (root) visit(&s, (place){NULL, root, ""});
    return s.found;
}

static void replace(place at, json_t *value) {
    if (json_is_array(at.parent))
        json_array_set_new(at.parent, at.index, value);
    else
        json_object_set_new(at.parent, at.key, value);
}

static void edit_text(json_t *string) {
    char text[1024];
    if (!string || json_string_length(string) >= sizeof text) return;
    memcpy(text, json_string_value(string), json_string_length(string));
    json_string_setn(string, text,
                     LLVMFuzzerMutate((uint8_t *)text, json_string_length(string), sizeof text));
}

static void edit_array(json_t *array) {
    size_t from = below(json_array_size(array)), how = below(3);
    json_t *item = json_deep_copy(json_array_get(array, from));
    if (how != 0) json_array_remove(array, from);
    if (how != 1) json_array_insert(array, below(json_array_size(array) + 1), item);
    json_decref(item);
}

/* Edits below `part`, with material from anywhere in `whole`. */
static void edit_any(json_t *part, json_t *whole) {
    place at = pick(part, NULL, ANY_TYPE);
    json_t *number = pick(part, NULL, JSON_INTEGER).value;
    switch (below(12)) {
    case 0: json_object_del(at.parent, at.key); break;
    case 1: replace(at, json_deep_copy(pick(whole, NULL, ANY_TYPE).value)); break;
    case 2:
    case 3:
        replace(at,
                json_deep_copy(pick(whole, at.key, at.value ? (int)json_typeof(at.value) : ANY_TYPE).value));
        break;
    case 4: edit_text(pick(part, below(2) ? "expr_str" : NULL, JSON_STRING).value); break;
    case 5:
    case 6: edit_array(pick(part, NULL, JSON_ARRAY).value); break;
    default: json_integer_set(number, awkward_number(json_integer_value(number)));
    }
}

/* Changes a tensor's rank or a size, and gives it strides that may well fit its storage. */
static void edit_shape(json_t *root) {
    json_t *meta = pick(root, "sizes", JSON_ARRAY).parent;
    json_t *sizes = json_object_get(meta, "sizes"), *strides = json_array();
    json_t *size = pick(sizes, "as_int", JSON_INTEGER).value;
    if (size && below(3))
        json_integer_set(size, awkward_number(json_integer_value(size)));
    else if (below(2))
        json_array_insert_new(sizes, below(json_array_size(sizes) + 1), json_pack("{si}", "as_int", 1));
    else
        edit_array(sizes);
    uint64_t stride = below(3) > 0;
    for (size_t d = json_array_size(sizes); d-- > 0;) {
        json_array_insert_new(strides, 0, json_pack("{sI}", "as_int", (json_int_t)stride));
        stride *= (uint64_t)json_integer_value(json_object_get(json_array_get(sizes, d), "as_int"));
    }
    json_object_set_new(meta, "strides", strides);
}

static const char *any_key(json_t *object) {
    void *item = json_object_iter(object);
    for (size_t left = below(json_object_size(object)); left > 0; left--)
        item = json_object_iter_next(object, item);
    return item ? json_object_iter_key(item) : "";
}

static json_t *make_item(json_t *graph, base_type type) {
    static const double reals[] = {0, 0.5, 1, 2, -1, 1e-30, 1e10, 1e300, -1e300};
    static const char *const words[] = {"sum", "mean", "amax", "none", "same", "reflect", "floor", "ij,jk"};
    switch (type) {
    case TYPE_TENSOR: return json_pack("{ss}", "name", any_key(json_object_get(graph, "tensor_values")));
    case TYPE_FLOAT:
        return below(8) ? json_real(reals[below(COUNT_OF(reals))])
                        : json_string(below(2) ? "NaN" : "Infinity");
    case TYPE_BOOL: return json_boolean(below(2));
    case TYPE_STRING: return json_string(words[below(COUNT_OF(words))]);
    case TYPE_INT: return json_integer(below(2) ? awkward_number(1) : (json_int_t)below(3));
    default: return json_integer((json_int_t)below(14));
    }
}

static json_t *make_argument(json_t *graph, const parameter *p) {
    static const char *const tags[] = {
        [TYPE_TENSOR] = "as_tensor", [TYPE_INT] = "as_int",       [TYPE_FLOAT] = "as_float",
        [TYPE_BOOL] = "as_bool",     [TYPE_STRING] = "as_string", [TYPE_DTYPE] = "as_scalar_type",
        [TYPE_LAYOUT] = "as_layout", [TYPE_DEVICE] = "as_device", [TYPE_MEMORY_FORMAT] = "as_memory_format",
        [TYPE_GENERATOR] = "as_none"};
    base_type type = p->type != TYPE_SCALAR ? p->type : below(2) ? TYPE_INT : TYPE_FLOAT;
    json_t *value = p->is_list ? json_array() : make_item(graph, type);
    for (size_t left = p->is_list ? below(4) : 0; left > 0; left--)
        json_array_append_new(value, make_item(graph, type));
    return json_pack("{ss s{so}}", "name", p->name, "arg", p->optional && !below(4) ? "as_none" : tags[type],
                     value);
}

/* A later argument of the same name takes an earlier one's place. */
static void set_argument(json_t *graph, json_t *node) {
    static const char prefix[] = "torch.ops.";
    const char *target = json_string_value(json_object_get(node, "target"));
    const rush_op *op = NULL;
    if (!target || strlen(target) < sizeof prefix || op_lookup(target + strlen(prefix), &op) != RUSH_OK ||
        !op || op->schema.parameter_count == 0)
        return;
    json_array_append_new(
        json_object_get(node, "inputs"),
        make_argument(graph, &op->schema.parameters[below((size_t)op->schema.parameter_count)]));
}

/* Adds a call of any operator, and has a later argument or an output read its result. */
static void add_node(json_t *graph) {
    static size_t count;
    while (rush_op_at(count))
        count++;
    const schema *s = &rush_op_at(below(count))->schema;
    json_t *inputs = json_array(), *nodes = json_object_get(graph, "nodes");
    for (const parameter *p = s->parameters; p < s->parameters + s->parameter_count; p++) {
        if (p->default_value.kind == RUSH_KIND_DEFAULT || !below(4))
            json_array_append_new(inputs, make_argument(graph, p));
    }
    size_t position = below(json_array_size(nodes) + 1);
    json_t *result = json_pack("{so}", "name", json_sprintf("added%zu", below(1000)));
    place use = pick(json_array_get(nodes, position), "arg", JSON_OBJECT);
    replace(pick(use.value ? use.value : json_object_get(graph, "outputs"), "as_tensor", JSON_OBJECT),
            json_deep_copy(result));
    json_t *output = json_pack(s->result_count == 1 && s->results[0].is_list ? "[{s[o]}]" : "[{so}]",
                               "as_tensors", result);
    json_array_insert_new(nodes, position,
                          json_pack("{so so so}", "target", json_sprintf("torch.ops.%s", s->name), "inputs",
                                    inputs, "outputs", output));
}

void edit_program(json_t *program) {
    json_t *graph = pick(program, "nodes", JSON_ARRAY).parent;
    json_t *nodes = json_object_get(graph, "nodes");
    json_t *node = json_array_get(nodes, below(json_array_size(nodes)));
    json_t *number = pick(node, NULL, JSON_INTEGER).value;
    switch (below(number ? 14 : 10)) {
    case 0: edit_any(program, program); break;
    case 1: edit_any(graph, program); break;
    case 2: edit_shape(graph); break;
    case 3: json_integer_set(pick(graph, "dtype", JSON_INTEGER).value, (json_int_t)below(14)); break;
    case 4:
    case 5: add_node(graph); break;
    case 6:
    case 7: set_argument(graph, node); break;
    case 8:
    case 9: edit_any(node, graph); break;
    default: json_integer_set(number, awkward_number(json_integer_value(number)));
    }
}

void edit_weights(json_t *config) {
    if (below(2))
        edit_shape(config);
    else
        edit_any(config, config);
}
