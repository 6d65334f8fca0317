/* Memory for tensors' elements. */
#ifndef RUSH_DEVICE_MEMORY_H
#define RUSH_DEVICE_MEMORY_H

#include <rushlight/tensor.h>

/* Refuses a device on which this build cannot hold data or compute. */
RUSH_MUST_USE rush_status device_check(rush_device device);

/* Aligned to a cache line, and on huge pages when large. Never NULL, even for 0 bytes. Free with free(). */
RUSH_MUST_USE rush_status host_allocate(int64_t bytes, void **memory);

#endif
