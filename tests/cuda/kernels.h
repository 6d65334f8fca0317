/* Running kernels that are written by hand. */
#ifndef RUSH_TESTS_KERNELS_H
#define RUSH_TESTS_KERNELS_H

#include "device/cuda.h"
#include "gpu_support.h"
#include "te/toolchain/toolchain.h"

static inline cuda_module *load_module(int device, const char *text) {
    cuda_properties properties;
    te_image image;
    cuda_module *module = NULL;
    assert_ok(cuda_describe(device, &properties));
    assert_ok(te_compile_cuda(text, properties.compute_capability, &image));
    rush_status status = cuda_module_load(device, image.data, &module);
    free(image.data);
    assert_ok(status);
    return module;
}

/* For a kernel that takes a pointer and a long long. */
static inline rush_status launch_on(rush_value t, cuda_module *module, const char *name,
                                    cuda_geometry geometry, long long number) {
    int device = t.tensor->device.index;
    cuda_function *function = NULL;
    void *data = data_of(t);
    TRY(cuda_module_function(device, module, name, &function));
    return cuda_launch(device, function, &geometry, (void *[]){&data, &number});
}

static inline cuda_geometry line_of(int64_t blocks, int64_t threads) {
    return (cuda_geometry){{blocks, 1, 1}, {threads, 1, 1}};
}

/* 0, 1, 2, ... as int64. */
static inline rush_value counting(int64_t count, int device) {
    return moved_to(CALL("arange.default", INT(count)), GPU(device));
}

#endif
