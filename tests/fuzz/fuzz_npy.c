#include "fuzzing.h"

#include <rushlight/tensor_file.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    rush_tensor *array = NULL;
    if (rush_npy_load(as_file(data, size), &array) == RUSH_OK) check_inside_storage(array);
    rush_tensor_destroy(array);
    return 0;
}
