/* NumPy's .npy format: a magic string, a version, a header that is a Python dict literal, and the data. */
#include "base/arithmetic.h"
#include "base/error.h"
#include "formats/file_kind.h"
#include "tensor/tensor.h"

#include <rushlight/tensor_file.h>

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

enum { VERSION_OFFSET = 6, LENGTH_OFFSET = 8, LONGEST_TYPE_SHOWN = 32 };

typedef struct span {
    const char *start, *end;
} span;

typedef struct npy_header {
    span type; /* such as <f4 */
    bool fortran_order;
    int64_t rank; /* may exceed RUSH_MAX_RANK, and then the last sizes are not kept */
    int64_t sizes[RUSH_MAX_RANK];
} npy_header;

static size_t span_length(span text) {
    return (size_t)(text.end - text.start);
}

static bool starts_with(span text, const char *prefix) {
    return span_length(text) >= strlen(prefix) && memcmp(text.start, prefix, strlen(prefix)) == 0;
}

static bool span_equals(span text, const char *other) {
    return span_length(text) == strlen(other) && starts_with(text, other);
}

static void skip_spaces(span *text) {
    while (text->start < text->end && isspace((unsigned char)*text->start))
        text->start++;
}

/* The take functions give true, and move past it, if what they look for comes next. */

static bool take(span *text, const char *token) {
    skip_spaces(text);
    if (!starts_with(*text, token)) return false;
    text->start += strlen(token);
    return true;
}

static bool take_string(span *text, span *contents) {
    if (!take(text, "'") && !take(text, "\"")) return false;
    const char *closing_quote = memchr(text->start, text->start[-1], span_length(*text));
    if (!closing_quote) return false;
    *contents = (span){text->start, closing_quote};
    text->start = closing_quote + 1;
    return true;
}

static bool take_bool(span *text, bool *value) {
    *value = take(text, "True");
    return *value || take(text, "False");
}

static bool take_size(span *text, int64_t *size) {
    skip_spaces(text);
    const char *first = text->start;
    for (*size = 0; text->start < text->end && isdigit((unsigned char)*text->start); text->start++)
        if (!checked_mul(*size, 10, size) || !checked_add(*size, *text->start - '0', size)) return false;
    if (text->start == first) return false;
    take(text, "L"); /* Python 2 wrote its long integers so. */
    return true;
}

static bool take_shape(span *text, npy_header *header) {
    if (!take(text, "(")) return false;
    for (header->rank = 0; !take(text, ")");) {
        int64_t size;
        if (!take_size(text, &size)) return false;
        if (header->rank < RUSH_MAX_RANK) header->sizes[header->rank] = size;
        header->rank++;
        if (!take(text, ",")) return take(text, ")");
    }
    return true;
}

static rush_status parse_header(span text, npy_header *header) {
    bool has_type = false, has_order = false, has_shape = false;
    bool valid = take(&text, "{");
    while (valid && !take(&text, "}")) {
        span key;
        if (!take_string(&text, &key) || !take(&text, ":")) {
            valid = false;
        } else if (span_equals(key, "descr")) {
            if (take(&text, "["))
                return FAIL(RUSH_UNSUPPORTED, "holds a structured array; save one field, as in "
                                              "numpy.save(path, array[\"field\"])");
            valid = has_type = take_string(&text, &header->type);
        } else if (span_equals(key, "fortran_order")) {
            valid = has_order = take_bool(&text, &header->fortran_order);
        } else {
            valid = has_shape = span_equals(key, "shape") && take_shape(&text, header);
        }
        take(&text, ",");
    }
    if (valid && has_type && has_order && has_shape) return RUSH_OK;
    return FAIL(RUSH_BAD_FILE, "damaged .npy file: its header is no dict of descr, fortran_order and shape");
}

static rush_status parse_type(span type, rush_dtype *dtype, bool *big_endian) {
    static const char *const codes[DTYPE_COUNT] = {
        [RUSH_BOOL] = "b1",    [RUSH_UINT8] = "u1",   [RUSH_INT8] = "i1",
        [RUSH_INT16] = "i2",   [RUSH_INT32] = "i4",   [RUSH_INT64] = "i8",
        [RUSH_FLOAT16] = "f2", [RUSH_FLOAT32] = "f4", [RUSH_FLOAT64] = "f8",
    };
    span code = type;
    *big_endian = take(&code, ">");
    if (!*big_endian && !take(&code, "<") && !take(&code, "|")) take(&code, "=");
    for (int d = 0; d < DTYPE_COUNT; d++) {
        if (!codes[d] || !span_equals(code, codes[d])) continue;
        *dtype = (rush_dtype)d;
        return RUSH_OK;
    }
    if (starts_with(code, "O"))
        return FAIL(RUSH_UNSUPPORTED, "holds an object array, which is a pickle; save an array of numbers, "
                                      "as in numpy.save(path, array.astype(numpy.float32))");
    return FAIL(RUSH_UNSUPPORTED,
                "NumPy's dtype '%.*s' is not supported; use astype() to make it bool, uint8, int8 to int64, "
                "or float16 to float64",
                (int)min64((int64_t)span_length(type), LONGEST_TYPE_SHOWN), type.start);
}

static rush_status find_header(span file, span *header) {
    if (!starts_with(file, NPY_MAGIC))
        return refuse_file_kind(file.start, span_length(file), "a .npy file",
                                "save each array with numpy.save");
    if (span_length(file) >= LENGTH_OFFSET + sizeof(uint32_t)) {
        int version = (unsigned char)file.start[VERSION_OFFSET];
        if (version < 1 || version > 3)
            return FAIL(RUSH_UNSUPPORTED, "is of .npy version %d; versions 1 to 3 are supported", version);
        size_t length_size = version == 1 ? sizeof(uint16_t) : sizeof(uint32_t);
        uint32_t length = 0;
        memcpy(&length, file.start + LENGTH_OFFSET, length_size);
        file.start += LENGTH_OFFSET + length_size;
        if (length <= span_length(file)) {
            *header = (span){file.start, file.start + length};
            return RUSH_OK;
        }
    }
    return FAIL(RUSH_BAD_FILE, "truncated .npy file: it ends inside its header");
}

static void reverse(int64_t *values, int count) {
    for (int low = 0, high = count - 1; low < high; low++, high--) {
        int64_t value = values[low];
        values[low] = values[high];
        values[high] = value;
    }
}

static rush_status describe_array(npy_header header, rush_dtype dtype, tensor *array) {
    if (header.rank > RUSH_MAX_RANK)
        return FAIL(RUSH_UNSUPPORTED, "holds an array of %" PRId64 " dimensions; the limit is %d",
                    header.rank, RUSH_MAX_RANK);
    if (!header.fortran_order) return tensor_describe(dtype, header.rank, header.sizes, NULL, array);

    /* An array in Fortran order is the transpose of a row-major one. */
    reverse(header.sizes, (int)header.rank);
    TRY(tensor_describe(dtype, header.rank, header.sizes, NULL, array));
    reverse(array->sizes, array->rank);
    reverse(array->strides, array->rank);
    return RUSH_OK;
}

static rush_status swap_bytes(rush_tensor *array) {
    void *data;
    TRY(rush_tensor_mutable_data(array, &data));
    uint8_t *bytes = data;
    int64_t size = dtype_size(array->dtype), total = tensor_bytes(array);
    for (int64_t element = 0; element < total; element += size) {
        for (int64_t low = element, high = element + size - 1; low < high; low++, high--) {
            uint8_t byte = bytes[low];
            bytes[low] = bytes[high];
            bytes[high] = byte;
        }
    }
    return RUSH_OK;
}

static rush_status read_array(mapping *file, rush_tensor **loaded) {
    span whole = {(const char *)file->data, (const char *)file->data + file->size}, header_text = {0};
    npy_header header = {0};
    rush_dtype dtype;
    bool big_endian;
    tensor described;
    TRY(find_header(whole, &header_text));
    TRY(parse_header(header_text, &header));
    TRY(parse_type(header.type, &dtype, &big_endian));
    TRY(describe_array(header, dtype, &described));

    size_t needed = (size_t)tensor_bytes(&described), present = (size_t)(whole.end - header_text.end);
    if (present < needed)
        return FAIL(RUSH_BAD_FILE, "truncated .npy file: %s needs %zu bytes of data, but has %zu",
                    tensor_text(&described).text, needed, present);

    rush_tensor *array;
    TRY(tensor_map(&described, file, header_text.end, needed, &array));
    rush_status status = big_endian ? swap_bytes(array) : RUSH_OK;
    if (status == RUSH_OK)
        *loaded = array;
    else
        rush_tensor_destroy(array);
    return status;
}

rush_status rush_npy_load(const char *path, rush_tensor **loaded) {
    mapping *file;
    TRY(error_in(mapping_open(path, &file), path));
    rush_status status = read_array(file, loaded);
    mapping_release(file);
    return error_in(status, path);
}
