#include "device/memory.h"

#include "base/arithmetic.h"
#include "base/error.h"
#include "device/cuda.h"

#include <inttypes.h>
#include <malloc.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

rush_status device_check(rush_device device) {
    if (device.type == RUSH_DEVICE_CPU) return RUSH_OK;
    if (device.type == RUSH_DEVICE_META) return FAIL(RUSH_INVALID_ARGUMENT, "the meta device holds no data");
    if (device.type == RUSH_DEVICE_CUDA) return cuda_check(device.index);
    return FAIL(RUSH_INVALID_ARGUMENT, "%d is not a device type", (int)device.type);
}

#define LEAST_HUGE_BYTES (HUGE_PAGE / 2 * 3)
#define MOST_KEPT_BYTES (16 * HUGE_PAGE)

/* The last huge blocks to be freed. malloc would map each afresh, for its alignment, and
 * zeroing pages costs as much as a simple operator. A request that none fits frees them, so they do not add
 * to the peak. */
static _Atomic(void *) kept_blocks[2];

static void *take_kept_block(size_t size) {
    for (size_t i = 0; i < COUNT_OF(kept_blocks); i++) {
        void *memory = atomic_exchange(&kept_blocks[i], NULL);
        size_t room = malloc_usable_size(memory);
        if (room >= size && room <= size + HUGE_PAGE) return memory;
        free(memory);
    }
    return NULL;
}

rush_status host_allocate(int64_t bytes, void **memory) {
    bool huge = bytes >= LEAST_HUGE_BYTES;
    int64_t alignment = huge ? HUGE_PAGE : CACHE_LINE;
    size_t size = (size_t)round_up(max64(bytes, 1), alignment);
    if (huge && (*memory = take_kept_block(size))) return RUSH_OK;
    if (posix_memalign(memory, (size_t)alignment, size) != 0)
        return FAIL(RUSH_OUT_OF_MEMORY, "out of memory: could not allocate %" PRId64 " bytes", bytes);
    /* A last page that is partly empty stays small, or many tables would each waste most of one. */
    if (huge) madvise(*memory, (size_t)((bytes + HUGE_PAGE / 16) / HUGE_PAGE * HUGE_PAGE), MADV_HUGEPAGE);
    return RUSH_OK;
}

void host_free(void *memory) {
    int64_t room = (int64_t)malloc_usable_size(memory);
    bool keeps = (uintptr_t)memory % HUGE_PAGE == 0 && room >= LEAST_HUGE_BYTES && room <= MOST_KEPT_BYTES;
    for (size_t i = 0; keeps && memory && i < COUNT_OF(kept_blocks); i++)
        memory = atomic_exchange(&kept_blocks[i], memory);
    free(memory);
}

void host_trim(void) {
    for (size_t i = 0; i < COUNT_OF(kept_blocks); i++)
        free(atomic_exchange(&kept_blocks[i], NULL));
    malloc_trim(0);
}
