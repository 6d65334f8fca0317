/* Tensors' descriptions, operators' arguments, and weights. */
#include "formats/pt2.h"
#include "tensor/coo.h"

#include <math.h>

enum { PT2_UINT64 = 35 };

rush_status pt2_read_dtype(const json_t *code, rush_dtype *dtype) {
    static const json_int_t codes[DTYPE_COUNT] = {12, 1, 2, 3, 4, 5, 6, 13, 7, 8};
    static const char *const others[] = {
        [9] = "complex32",       [10] = "complex64",   [11] = "complex128",      [28] = "uint16",
        [29] = "float8_e4m3fn",  [30] = "float8_e5m2", [31] = "float8_e4m3fnuz", [32] = "float8_e5m2fnuz",
        [33] = "float8_e8m0fnu", [34] = "uint32",      [PT2_UINT64] = "uint64",
    };
    json_int_t number = json_integer_value(code);
    for (*dtype = 0; *dtype < DTYPE_COUNT; ++*dtype) {
        if (codes[*dtype] == number) return RUSH_OK;
    }
    if ((size_t)number >= COUNT_OF(others) || !others[number]) return malformed("a dtype");
    return FAIL(RUSH_UNSUPPORTED, "the dtype %s is not supported", others[number]);
}

static rush_status read_layout(const json_t *code, rush_layout *layout) {
    enum { FILE_SPARSE_COO = 1, FILE_STRIDED = 7 };
    json_int_t number = json_integer_value(code);
    if (number != FILE_SPARSE_COO && number != FILE_STRIDED)
        return FAIL(RUSH_UNSUPPORTED, "only the layouts strided and sparse_coo are supported");
    *layout = number == FILE_STRIDED ? RUSH_STRIDED : RUSH_SPARSE_COO;
    return RUSH_OK;
}

bool pt2_read_size(const json_t *size, int64_t *example) {
    const json_t *symbolic = json_object_get(size, "as_expr");
    const json_t *number = json_object_get(symbolic ? json_object_get(symbolic, "hint") : size, "as_int");
    *example = json_integer_value(number);
    return json_is_integer(number);
}

static int any_symbol(void *owner, const char *name) {
    (void)owner, (void)name;
    return 0;
}

/* A size that depends on data has no example. Giving every symbol one value keeps the order of the strides,
 * which is all that the passes need. */
static int64_t stand_in_size(arena *memory, const json_t *size) {
    const char *text = text_at(json_object_get(size, "as_expr"), "expr_str");
    if (!text) return json_integer_value(json_object_get(size, "as_int"));
    const expression *parsed = NULL;
    rush_value symbol = rush_value_int(3);
    rush_value value;
    bool is_known =
        expression_parse(memory, text, &(expression_scope){NULL, any_symbol}, &parsed) == RUSH_OK &&
        expression_evaluate(parsed, &symbol, NULL, &value) == RUSH_OK;
    return is_known ? max64(number_as_int(&value), 1) : symbol.integer;
}

/* Describes a TensorMeta, with the example's value for each symbolic size. If `scratch` is NULL, each must
 * have one. */
static rush_status read_tensor(const json_t *meta, arena *scratch, tensor *described) {
    const json_t *sizes = json_object_get(meta, "sizes");
    const json_t *strides = json_object_get(meta, "strides");
    size_t rank = json_array_size(sizes);
    if (!json_is_array(sizes) || json_array_size(strides) != rank) return malformed("a tensor's shape");
    rush_dtype dtype = RUSH_BOOL;
    TRY(pt2_read_dtype(json_object_get(meta, "dtype"), &dtype));
    TRY(check_rank((int64_t)rank));
    rush_layout layout = RUSH_STRIDED;
    TRY(read_layout(json_object_get(meta, "layout"), &layout));
    int64_t numbers[2][RUSH_MAX_RANK];
    bool has_example = true;
    for (size_t d = 0; d < rank; d++) {
        has_example &= pt2_read_size(json_array_get(sizes, d), &numbers[0][d]);
        has_example &= pt2_read_size(json_array_get(strides, d), &numbers[1][d]);
    }
    if (!has_example && !scratch) return malformed("a tensor's shape");
    for (size_t d = 0; d < rank && !has_example; d++) {
        numbers[0][d] = stand_in_size(scratch, json_array_get(sizes, d));
        numbers[1][d] = stand_in_size(scratch, json_array_get(strides, d));
    }
    /* The file does not say how many dimensions are sparse. */
    return layout == RUSH_STRIDED ? tensor_describe(dtype, (int64_t)rank, numbers[0], numbers[1], described)
                                  : coo_describe(dtype, (int64_t)rank, numbers[0], (int64_t)rank, described);
}

/* A union is an object with one key. */
static const char *tag_of(const json_t *choice, json_t **content) {
    void *only = json_object_size(choice) == 1 ? json_object_iter((json_t *)choice) : NULL;
    *content = only ? json_object_iter_value(only) : NULL;
    return only ? json_object_iter_key(only) : "";
}

const char *pt2_reference(const json_t *argument) {
    json_t *content = NULL;
    const char *tag = tag_of(argument, &content);
    if (strcmp(tag, "name") == 0 || strcmp(tag, "as_name") == 0) return json_string_value(content);
    return json_is_object(content) ? pt2_reference(content) : NULL;
}

const json_t *pt2_tensor_meta(const pt2_loader *loader, const char *name) {
    return name ? json_object_get(json_object_get(loader->body, "tensor_values"), name) : NULL;
}

rush_status pt2_define(pt2_loader *loader, const char *name, graph_value *value) {
    if (!name || json_object_get(loader->value_ids, name)) return malformed("a value's name");
    if (json_object_set_new(loader->value_ids, name, json_integer((json_int_t)value->id)) != 0)
        return out_of_memory();
    const json_t *meta = pt2_tensor_meta(loader, name);
    if (!meta || value->exported) return RUSH_OK;
    tensor exported;
    rush_status status = read_tensor(meta, &loader->archive.memory, &exported);
    /* Flash attention's random state, which only training reads. Anything else that makes uint64 is refused.
     */
    if (value->role == VALUE_RESULT && json_integer_value(json_object_get(meta, "dtype")) == PT2_UINT64)
        return RUSH_OK;
    TRY(error_in(status, name));
    value->exported = arena_copy(&loader->graph->memory, &exported, sizeof exported);
    return value->exported ? RUSH_OK : RUSH_OUT_OF_MEMORY;
}

rush_status pt2_define_token(pt2_loader *loader, const char *name) {
    graph_value *none = NULL;
    TRY(graph_add_constant(loader->graph, rush_value_none(), &none));
    TRY(pt2_define(loader, name, none));
    none->exported = NULL;
    return RUSH_OK;
}

graph_value *pt2_find(const pt2_loader *loader, const json_t *ids, const char *name) {
    const json_t *id = name ? json_object_get(ids, name) : NULL;
    return id ? loader->graph->values[json_integer_value(id)] : NULL;
}

/* JSON has no spelling for a float that is not finite, so the file uses a string. */
static bool read_float(const json_t *content, rush_value *literal) {
    const char *text = json_is_string(content) ? json_string_value(content) : "";
    double special = strcmp(text, "Infinity") == 0    ? INFINITY
                     : strcmp(text, "-Infinity") == 0 ? -INFINITY
                                                      : NAN;
    *literal = rush_value_float(json_is_number(content) ? json_number_value(content) : special);
    return json_is_number(content) || isinf(special) || strcmp(text, "NaN") == 0;
}

/* `tag` may be a list's, as in "as_ints". Whatever device the file names, the model runs on its own. */
static rush_status read_literal(arena *memory, const char *tag, const json_t *content, rush_value *literal) {
    static const rush_memory_format formats[] = {RUSH_CONTIGUOUS_FORMAT, RUSH_CHANNELS_LAST,
                                                 RUSH_CHANNELS_LAST_3D, RUSH_PRESERVE_FORMAT};
    json_int_t number = json_integer_value(content);
    if (has_prefix(tag, "as_float") && read_float(content, literal)) return RUSH_OK;
    if (has_prefix(tag, "as_none")) {
        *literal = rush_value_none();
    } else if (json_is_boolean(content)) {
        *literal = rush_value_bool(json_is_true(content));
    } else if (has_prefix(tag, "as_int") && json_is_number(content)) {
        /* One past 64 bits was parsed as a float. */
        *literal =
            json_is_real(content) ? rush_value_float(json_real_value(content)) : rush_value_int(number);
    } else if (has_prefix(tag, "as_string") && json_is_string(content)) {
        *literal = rush_value_string(arena_format(memory, "%s", json_string_value(content)));
        if (!literal->string) return RUSH_OUT_OF_MEMORY;
    } else if (has_prefix(tag, "as_scalar_type")) {
        literal->kind = RUSH_KIND_DTYPE;
        return pt2_read_dtype(content, &literal->dtype);
    } else if (has_prefix(tag, "as_device")) {
        *literal = (rush_value){RUSH_KIND_DEVICE, .device = {RUSH_DEVICE_CPU, 0}};
    } else if (has_prefix(tag, "as_layout")) {
        literal->kind = RUSH_KIND_LAYOUT;
        return read_layout(content, &literal->layout);
    } else if (has_prefix(tag, "as_memory_format") && number >= 1 &&
               number <= (json_int_t)COUNT_OF(formats)) {
        *literal = (rush_value){RUSH_KIND_MEMORY_FORMAT, .memory_format = formats[number - 1]};
    } else {
        return FAIL(RUSH_UNSUPPORTED, "an argument of the kind '%s' is malformed or not supported", tag);
    }
    return RUSH_OK;
}

static rush_status read_single(pt2_loader *loader, const char *tag, json_t *content, graph_value **value) {
    const char *name = pt2_reference(content);
    if (name) {
        *value = pt2_find(loader, loader->value_ids, name);
        return *value ? RUSH_OK
                      : FAIL(RUSH_BAD_FILE, "the model is damaged: '%s' is used before it is defined", name);
    }
    /* Literals in lists of sizes or of optional tensors are wrapped in a union of their own. */
    if (has_prefix(tag, "as_sym_") || has_prefix(tag, "as_optional_")) tag = tag_of(content, &content);
    rush_value literal;
    TRY(read_literal(&loader->graph->memory, tag, content, &literal));
    return graph_add_constant(loader->graph, literal, value);
}

rush_status pt2_read_argument(pt2_loader *loader, const json_t *argument, graph_value **value) {
    json_t *content = NULL;
    const char *tag = tag_of(argument, &content);
    if (!json_is_array(content)) return read_single(loader, tag, content, value);
    TRY(graph_add_list(loader->graph, json_array_size(content), value));
    for (size_t i = 0; i < json_array_size(content); i++)
        TRY(read_single(loader, tag, json_array_get(content, i), &(*value)->items[i]));
    return RUSH_OK;
}

static rush_status map_weight(pt2_loader *loader, const char *folder, const json_t *payload,
                              graph_value **value) {
    if (json_is_true(json_object_get(payload, "use_pickle")))
        return FAIL(RUSH_UNSUPPORTED, "it is pickled, as tensor subclasses are; export plain tensors");
    const char *name = text_at(payload, "path_name");
    const zip_entry *entry = name ? pt2_entry(loader, folder, name) : NULL;
    const json_t *meta = json_object_get(payload, "tensor_meta");
    int64_t offset = 0;
    if (!entry || !pt2_read_size(json_object_get(meta, "storage_offset"), &offset))
        return malformed("its data");
    tensor t;
    TRY(read_tensor(meta, NULL, &t));
    if (is_sparse(&t))
        return FAIL(RUSH_UNSUPPORTED, "it is sparse; keep its indices and values as dense buffers");
    TRY(tensor_place(&t, entry->contents, offset));
    TRY(graph_add_constant(loader->graph, rush_value_tensor(&t), value));

    graph_value *tied = pt2_find(loader, loader->storage_owners, entry->path);
    if (tied) join_groups(tied, *value);
    if (!tied) loader->weight_bytes += entry->contents->bytes;
    json_t *id = json_integer((json_int_t)(*value)->id);
    return json_object_set_new_nocheck(loader->storage_owners, entry->path, id) == 0 ? RUSH_OK
                                                                                     : out_of_memory();
}

rush_status pt2_read_weight(pt2_loader *loader, const char *name, graph_value **value) {
    const json_t *weight = json_object_get(json_object_get(loader->weights, "config"), name);
    const json_t *constant = json_object_get(json_object_get(loader->constants, "config"), name);
    rush_status status =
        map_weight(loader, weight ? "data/weights/" : "data/constants/", weight ? weight : constant, value);
    if (status != RUSH_OK) return FAIL(status, "weight '%s': %s", name, rush_last_error());
    (*value)->name = arena_format(&loader->graph->memory, "%s", name);
    json_t *id = json_integer((json_int_t)(*value)->id);
    return json_object_set_new(loader->weight_ids, name, id) == 0 && (*value)->name ? RUSH_OK
                                                                                    : out_of_memory();
}
