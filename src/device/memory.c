#include "device/memory.h"

#include "base/arithmetic.h"
#include "base/error.h"
#include "device/cuda.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>

rush_status device_check(rush_device device) {
    if (device.type == RUSH_DEVICE_CPU) return RUSH_OK;
    if (device.type == RUSH_DEVICE_META) return FAIL(RUSH_INVALID_ARGUMENT, "the meta device holds no data");
    if (device.type == RUSH_DEVICE_CUDA) return cuda_check(device.index);
    return FAIL(RUSH_INVALID_ARGUMENT, "%d is not a device type", (int)device.type);
}

rush_status device_check_for_model(rush_device device) {
    if (device.type != RUSH_DEVICE_CUDA) return device_check(device);
    return FAIL(RUSH_UNSUPPORTED, "this release does not run models on CUDA; use the device \"cpu\"");
}

rush_status host_allocate(int64_t bytes, void **memory) {
    bool huge = bytes >= HUGE_PAGE / 2 * 3;
    int64_t alignment = huge ? HUGE_PAGE : CACHE_LINE;
    size_t size = (size_t)round_up(max64(bytes, 1), alignment);
    if (posix_memalign(memory, (size_t)alignment, size) != 0)
        return FAIL(RUSH_OUT_OF_MEMORY, "out of memory: could not allocate %" PRId64 " bytes", bytes);
    if (huge) madvise(*memory, size, MADV_HUGEPAGE);
    return RUSH_OK;
}
