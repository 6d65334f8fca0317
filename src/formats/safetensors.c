/* The safetensors format: a 64-bit length, a JSON header of that length, and the tensors' bytes. */
#include "base/arithmetic.h"
#include "base/error.h"
#include "base/json.h"
#include "base/shortage.h"
#include "formats/destination.h"
#include "formats/file_kind.h"
#include "tensor/tensor.h"

#include <rushlight/operator.h>
#include <rushlight/tensor_file.h>

#include <errno.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define METADATA_KEY "__metadata__"

enum {
    LENGTH_BYTES = sizeof(uint64_t),
    MAX_HEADER_BYTES = 100000000, /* the format's own limit */
};

static const char *const dtype_codes[DTYPE_COUNT] = {
    [RUSH_BOOL] = "BOOL",   [RUSH_UINT8] = "U8",    [RUSH_INT8] = "I8",     [RUSH_INT16] = "I16",
    [RUSH_INT32] = "I32",   [RUSH_INT64] = "I64",   [RUSH_FLOAT16] = "F16", [RUSH_BFLOAT16] = "BF16",
    [RUSH_FLOAT32] = "F32", [RUSH_FLOAT64] = "F64",
};

/* Reading */

struct rush_safetensors {
    char *path;
    mapping *map;
    const uint8_t *data; /* what the header's offsets count from */
    json_t *header;
    const char **names; /* the header's keys */
    size_t count;
};

/* One tensor's part of the header. */
typedef struct entry {
    const char *dtype;
    json_t *shape;
    json_int_t begin, end;
} entry;

static rush_status parse_header(rush_safetensors *file) {
    const mapping *map = file->map;
    uint64_t length;
    if (map->size <= LENGTH_BYTES)
        return refuse_file_kind(map->data, map->size, "a safetensors file",
                                "make one with safetensors.torch.save_file({\"name\": tensor}, path)");
    memcpy(&length, map->data, LENGTH_BYTES);
    const char *text = (const char *)map->data + LENGTH_BYTES;
    if (length > MAX_HEADER_BYTES && length <= map->size - LENGTH_BYTES && text[0] == '{')
        return FAIL(RUSH_UNSUPPORTED, "its header has %" PRIu64 " bytes; the limit is %d", length,
                    MAX_HEADER_BYTES);
    if (length > MAX_HEADER_BYTES || text[0] != '{')
        return refuse_file_kind(map->data, map->size, "a safetensors file",
                                "make one with safetensors.torch.save_file({\"name\": tensor}, path)");
    if (length > map->size - LENGTH_BYTES)
        return FAIL(RUSH_BAD_FILE, "truncated safetensors file: it ends inside its header");

    json_error_t error;
    file->header = parse_json(text, length, JSON_REJECT_DUPLICATES, &error);
    if (!file->header)
        return FAIL(RUSH_BAD_FILE, "damaged safetensors file: at byte %d of its header, %s", error.position,
                    error.text);
    file->data = map->data + LENGTH_BYTES + length;
    return RUSH_OK;
}

/* Checks only what holds for every dtype and rank, so that a tensor we cannot use spoils no other. */
static rush_status read_entry(const rush_safetensors *file, const char *name, entry *found) {
    json_t *fields = json_object_get(file->header, name);
    if (!fields) return FAIL(RUSH_NOT_FOUND, "no tensor is named \"%s\"", name);
    unsigned shortages = shortage_count();
    if (unpack_json(fields, "{s:s, s:o, s:[II!]}", "dtype", &found->dtype, "shape", &found->shape,
                    "data_offsets", &found->begin, &found->end) != 0 ||
        !json_is_array(found->shape) || found->begin < 0 || found->end < found->begin)
        return unless_short_since(
            shortages,
            FAIL(RUSH_BAD_FILE,
                 "damaged safetensors file: tensor \"%s\" lacks a valid dtype, shape or data_offsets", name));
    size_t present = (size_t)(file->map->data + file->map->size - file->data);
    if ((uint64_t)found->end > present)
        return FAIL(RUSH_BAD_FILE,
                    "truncated safetensors file: tensor \"%s\" ends at byte %" JSON_INTEGER_FORMAT
                    " of the data, which has %zu",
                    name, found->end, present);
    return RUSH_OK;
}

static rush_status read_file(rush_safetensors *file, const char *path) {
    file->path = strdup(path);
    if (!file->path) return out_of_memory();
    TRY(mapping_open(path, &file->map));
    unsigned shortages = shortage_count();
    TRY(unless_short_since(shortages, parse_header(file)));
    json_object_del(file->header, METADATA_KEY);

    file->names = calloc(json_object_size(file->header) + 1, sizeof *file->names);
    if (!file->names) return out_of_memory();
    for (void *at = json_object_iter(file->header); at; at = json_object_iter_next(file->header, at)) {
        entry checked;
        TRY(read_entry(file, json_object_iter_key(at), &checked));
        file->names[file->count++] = json_object_iter_key(at);
    }
    return RUSH_OK;
}

rush_status rush_safetensors_open(const char *path, rush_safetensors **file) {
    rush_safetensors *opened = calloc(1, sizeof *opened);
    if (!opened) return out_of_memory();
    rush_status status = read_file(opened, path);
    if (status == RUSH_OK)
        *file = opened;
    else
        rush_safetensors_destroy(opened);
    return error_in(status, path);
}

void rush_safetensors_destroy(rush_safetensors *file) {
    if (!file) return;
    free(file->names);
    json_decref(file->header);
    mapping_release(file->map);
    free(file->path);
    free(file);
}

const char *rush_safetensors_name(const rush_safetensors *file, size_t index) {
    return index < file->count ? file->names[index] : NULL;
}

static rush_status describe_entry(const entry *found, tensor *described) {
    int dtype = 0;
    while (dtype < DTYPE_COUNT && strcmp(found->dtype, dtype_codes[dtype]) != 0)
        dtype++;
    if (dtype == DTYPE_COUNT) return FAIL(RUSH_UNSUPPORTED, "the dtype %s is not supported", found->dtype);

    size_t rank = json_array_size(found->shape);
    if (rank > RUSH_MAX_RANK)
        return FAIL(RUSH_UNSUPPORTED, "has %zu dimensions; the limit is %d", rank, RUSH_MAX_RANK);
    int64_t sizes[RUSH_MAX_RANK] = {0};
    for (size_t d = 0; d < rank; d++) {
        json_t *size = json_array_get(found->shape, d);
        if (!json_is_integer(size) || json_integer_value(size) < 0)
            return FAIL(RUSH_BAD_FILE, "its shape is not a list of sizes");
        sizes[d] = json_integer_value(size);
    }
    TRY(tensor_describe((rush_dtype)dtype, (int64_t)rank, sizes, NULL, described));

    int64_t present = found->end - found->begin;
    if (tensor_bytes(described) == present) return RUSH_OK;
    return FAIL(RUSH_BAD_FILE, "%s needs %" PRId64 " bytes, but has %" PRId64, tensor_text(described).text,
                tensor_bytes(described), present);
}

static rush_status error_in_tensor(rush_status status, const char *name) {
    return status == RUSH_OK ? RUSH_OK : FAIL(status, "tensor \"%s\": %s", name, rush_last_error());
}

static rush_status map_entry(const rush_safetensors *file, const char *name, rush_tensor **mapped) {
    entry found;
    tensor described;
    TRY(read_entry(file, name, &found));
    TRY(error_in_tensor(describe_entry(&found, &described), name));
    return tensor_map(&described, file->map, file->data + found.begin, (size_t)(found.end - found.begin),
                      mapped);
}

rush_status rush_safetensors_get(const rush_safetensors *file, const char *name, rush_tensor **mapped) {
    return error_in(map_entry(file, name, mapped), file->path);
}

/* Writing. The format allows no gaps, so the data is laid out widest dtype first, which aligns all of it. */

enum { WIDEST_DTYPE = 8 };

/* Gives each name its place in the header, so that the header keeps the caller's order. */
static rush_status add_name(json_t *header, const char *name, const tensor *t) {
    TRY(require_strided(t, "it"));
    if (t->device.type != RUSH_DEVICE_CPU)
        return FAIL(RUSH_INVALID_ARGUMENT, "is not on the CPU; copy it there with aten.to");
    if (strcmp(name, METADATA_KEY) == 0) return FAIL(RUSH_INVALID_ARGUMENT, "the format reserves this name");
    if (json_object_get(header, name)) return FAIL(RUSH_INVALID_ARGUMENT, "the name is given twice");
    errno = 0;
    if (json_object_set_new(header, name, json_null()) == 0) return RUSH_OK;
    return errno == ENOMEM ? out_of_memory() : FAIL(RUSH_INVALID_ARGUMENT, "the name is not UTF-8");
}

static rush_status set_entry(json_t *header, const char *name, const tensor *t, int64_t *offset) {
    json_int_t begin = *offset;
    if (!checked_add(begin, tensor_bytes(t), offset)) return write_error(EFBIG);
    json_t *fields = json_pack("{s:s, s:[], s:[II]}", "dtype", dtype_codes[t->dtype], "shape", "data_offsets",
                               begin, (json_int_t)*offset);
    if (json_object_set_new(header, name, fields) != 0) return out_of_memory();
    for (int d = 0; d < t->rank; d++)
        if (json_array_append_new(json_object_get(fields, "shape"), json_integer(t->sizes[d])) != 0)
            return out_of_memory();
    return RUSH_OK;
}

static rush_status fill_header(json_t *header, const char *const *names, const tensor *const *tensors,
                               size_t count) {
    for (size_t i = 0; i < count; i++)
        TRY(error_in_tensor(add_name(header, names[i], tensors[i]), names[i]));
    int64_t offset = 0;
    for (int width = WIDEST_DTYPE; width > 0; width /= 2)
        for (size_t i = 0; i < count; i++)
            if (dtype_size(tensors[i]->dtype) == width) TRY(set_entry(header, names[i], tensors[i], &offset));
    return RUSH_OK;
}

static rush_status write_tensor(FILE *stream, const tensor *t) {
    const rush_op *contiguous;
    tensor view = *t; /* an argument's pointer is not const */
    rush_value argument = rush_value_tensor(&view), dense;
    TRY(rush_op_find("aten.contiguous.default", &contiguous));
    TRY(rush_op_call(contiguous, &argument, 1, &dense));
    rush_status status = write_bytes(stream, rush_tensor_const_data(dense.tensor), (size_t)tensor_bytes(t));
    rush_value_clear(&dense);
    return status;
}

static rush_status write_contents(FILE *stream, const json_t *header, const tensor *const *tensors,
                                  size_t count) {
    size_t text_length = json_dumpb(header, NULL, 0, JSON_COMPACT);
    if (text_length == 0) return out_of_memory();
    uint64_t length = (uint64_t)round_up((int64_t)text_length, WIDEST_DTYPE);
    TRY(write_bytes(stream, &length, LENGTH_BYTES));
    if (json_dumpf(header, stream, JSON_COMPACT) != 0) return write_error(errno);
    TRY(write_bytes(stream, "        ", length - text_length));
    for (int width = WIDEST_DTYPE; width > 0; width /= 2)
        for (size_t i = 0; i < count; i++)
            if (dtype_size(tensors[i]->dtype) == width) TRY(write_tensor(stream, tensors[i]));
    return RUSH_OK;
}

rush_status rush_safetensors_save(const char *path, const char *const *names,
                                  const rush_tensor *const *tensors, size_t count) {
    json_t *header = json_object();
    if (!header) return out_of_memory();
    destination out;
    rush_status status = fill_header(header, names, tensors, count);
    if (status == RUSH_OK) status = destination_open(&out, path);
    if (status == RUSH_OK)
        status = destination_close(&out, write_contents(out.stream, header, tensors, count));
    json_decref(header);
    return error_in(status, path);
}
