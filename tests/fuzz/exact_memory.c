/* ASan cannot see a read that leaves one weight but stays in the mapped file, or in an allocation's padding.
 * The linker's --wrap puts these in place of the library's functions, so every storage ends at a red zone. */
#include "fuzzing.h"

#include "base/arithmetic.h"
#include "base/error.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* By their symbols, which are names that C reserves. */
void poison(const volatile void *start, size_t size) __asm__("__asan_poison_memory_region");
const char *asan_options(void) __asm__("__asan_default_options") __attribute__((visibility("default")));

WRAP(mapping_open);
WRAP(mapping_evict);
WRAP(storage_map);
WRAP(storage_allocate);
WRAP(storage_allocate_on);

/* A file may ask for any amount of memory, and must then get an error. */
const char *asan_options(void) {
    return "allocator_may_return_null=1:max_allocation_size_mb=32:quarantine_size_mb=32:malloc_context_size="
           "6";
}

static mapping input;

const char *as_file(const uint8_t *data, size_t size) {
    input = (mapping){.references = 1, .data = data, .size = size};
    return "input";
}

rush_status wrapped_mapping_open(const char *path, mapping **file) {
    (void)path;
    if (input.size == 0) return RUSH_BAD_FILE;
    *file = mapping_retain(&input);
    return RUSH_OK;
}

void wrapped_mapping_evict(const mapping *file, const void *start, size_t size) {
    (void)file, (void)start, (void)size;
}

rush_status wrapped_storage_map(mapping *file, const void *start, int64_t bytes, int64_t alignment,
                                storage **created) {
    (void)file, (void)alignment;
    void *copy = malloc((size_t)bytes);
    if (!copy) return RUSH_OUT_OF_MEMORY;
    memcpy(copy, start, (size_t)bytes);
    return storage_wrap(&(rush_memory){.data = copy, .read_only = true, .release = free, .owner = copy},
                        bytes, created);
}

rush_status wrapped_storage_allocate_on(rush_device device, int64_t bytes, storage **created) {
    TRY(real_storage_allocate_on(device, bytes, created));
    /* Huge blocks are used again without being freed, and would stay poisoned. */
    if (bytes < HUGE_PAGE) {
        poison((const char *)storage_const_data(*created) + bytes,
               (size_t)(round_up(max64(bytes, 1), CACHE_LINE) - bytes));
    }
    return RUSH_OK;
}

rush_status wrapped_storage_allocate(int64_t bytes, storage **created) {
    return wrapped_storage_allocate_on((rush_device){RUSH_DEVICE_CPU, 0}, bytes, created);
}

void check_inside_storage(const tensor *t) {
    byte_range range = tensor_range(t);
    if (!t->storage || t->layout != RUSH_STRIDED || (range.begin >= 0 && range.end <= t->storage->bytes))
        return;
    (void)fprintf(stderr, "%s reaches outside its storage\n", tensor_text(t).text);
    abort();
}
