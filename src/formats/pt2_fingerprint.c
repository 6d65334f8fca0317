/* What ties a kernel file to a graph. Stored files hold this number, so its definition never changes. */
#include "formats/pt2.h"

#include <xxhash.h>

/* What may differ between two exports of one architecture: source lines, the example's dynamic sizes, and
 * where and how the weights were held. */
static bool is_incidental(const char *key) {
    static const char *const keys[] = {"metadata", "as_expr",   "strides",      "storage_offset",
                                       "device",   "as_device", "requires_grad"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (strcmp(key, keys[i]) == 0) return true;
    }
    return false;
}

static uint64_t mix(uint64_t hash, const json_t *value) {
    if (json_is_string(value))
        return XXH3_64bits_withSeed(json_string_value(value), json_string_length(value), hash);
    double number = json_is_number(value) ? json_number_value(value) : json_is_true(value);
    hash = XXH3_64bits_withSeed(&number, sizeof number, hash);
    for (size_t i = 0; i < json_array_size(value); i++)
        hash = mix(hash, json_array_get(value, i));
    for (void *at = json_object_iter((json_t *)value); at; at = json_object_iter_next((json_t *)value, at)) {
        if (!is_incidental(json_object_iter_key(at))) hash = mix(hash, json_object_iter_value(at));
    }
    return hash;
}

uint64_t pt2_fingerprint(const pt2_loader *loader) {
    return mix(mix(0, json_object_get(loader->body, "nodes")),
               json_object_get(loader->body, "tensor_values"));
}
