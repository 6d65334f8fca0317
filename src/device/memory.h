/* Memory for tensors' elements. */
#ifndef RUSH_DEVICE_MEMORY_H
#define RUSH_DEVICE_MEMORY_H

#include <rushlight/tensor.h>

/* Refuses a device that cannot hold data: the meta device, or a GPU that is not there. */
RUSH_MUST_USE rush_status device_check(rush_device device);

/* Only GPUs are told apart by their index. */
static inline bool same_device(rush_device a, rush_device b) {
    return a.type == b.type && (a.type != RUSH_DEVICE_CUDA || a.index == b.index);
}

/* "cpu" or "cuda:0", returned by value: use `.text` within the same expression. */
typedef struct device_name {
    char text[24];
} device_name;

device_name device_text(rush_device device);

/* Aligned to a cache line, and on huge pages when large. Never NULL, even for 0 bytes. */
RUSH_MUST_USE rush_status host_allocate(int64_t bytes, void **memory);
void host_free(void *memory);

/* Gives freed memory back to the system. */
void host_trim(void);

#endif
