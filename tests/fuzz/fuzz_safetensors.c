#include "fuzzing.h"

#include <rushlight/tensor_file.h>

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    rush_safetensors *file = NULL;
    if (rush_safetensors_open(as_file(data, size), &file) != RUSH_OK) return 0;
    const char *name = NULL;
    for (size_t i = 0; (name = rush_safetensors_name(file, i)); i++) {
        rush_tensor *t = NULL;
        if (rush_safetensors_get(file, name, &t) == RUSH_OK) check_inside_storage(t);
        rush_tensor_destroy(t);
    }
    rush_safetensors_destroy(file);
    return 0;
}

/* An edit that lengthens or shortens the header would fail at its length, so that mostly follows the edit. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed) {
    uint64_t length = 0;
    size_t edited = LLVMFuzzerMutate(data, size, room);
    if (seed % 4 == 0 || edited < sizeof length) return edited;
    memcpy(&length, data, sizeof length);
    length += edited - size;
    memcpy(data, &length, sizeof length);
    return edited;
}
