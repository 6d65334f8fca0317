/* The structs of DLPack 1.x, declared here because Debian 12 ships only 0.6. */
#ifndef RUSH_TENSOR_DLPACK_ABI_H
#define RUSH_TENSOR_DLPACK_ABI_H

#include <stdint.h>

enum { DLPACK_MAJOR = 1, DLPACK_MINOR = 0 };
enum { DLPACK_CPU = 1, DLPACK_CUDA = 2, DLPACK_PINNED_HOST = 3, DLPACK_CUDA_MANAGED = 13 };
enum {
    DLPACK_INT = 0,
    DLPACK_UINT = 1,
    DLPACK_FLOAT = 2,
    DLPACK_BFLOAT = 4,
    DLPACK_COMPLEX = 5,
    DLPACK_BOOL = 6
};
enum { DLPACK_READ_ONLY = 1, DLPACK_IS_COPIED = 2 };

typedef struct dlpack_tensor {
    void *data;
    int32_t device_type, device_id;
    int32_t rank;
    uint8_t type_code, type_bits;
    uint16_t type_lanes;
    int64_t *sizes;
    int64_t *strides; /* NULL means row-major */
    uint64_t byte_offset;
} dlpack_tensor;

typedef struct DLManagedTensorVersioned {
    uint32_t major, minor;
    void *context;
    void (*deleter)(struct DLManagedTensorVersioned *self);
    uint64_t flags;
    dlpack_tensor tensor;
} dlpack_managed;

/* What producers and consumers from before 1.0 exchange. */
typedef struct dlpack_unversioned {
    dlpack_tensor tensor;
    void *context;
    void (*deleter)(struct dlpack_unversioned *self);
} dlpack_unversioned;

#endif
