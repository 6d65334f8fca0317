/* What the C tests that need a GPU share. They run alike on the stand-in and on a real one. */
#ifndef RUSH_TESTS_GPU_SUPPORT_H
#define RUSH_TESTS_GPU_SUPPORT_H

#include "stand_in/controls.h"
#include "support.h"

#include <dlfcn.h>

#define CPU ((rush_device){RUSH_DEVICE_CPU, 0})
#define GPU(index) ((rush_device){RUSH_DEVICE_CUDA, index})

/* A function of the driver that is in use, or NULL. */
static inline void *driver_symbol(const char *name) {
    void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    return driver ? dlsym(driver, name) : NULL;
}
#define DRIVER(name) ((__typeof__(&(name)))driver_symbol(#name))

static inline bool on_stand_in(void) {
    return DRIVER(stand_in_recover) != NULL;
}

/* Fails a test that broke the driver's rules, or left work queued that faults. */
static inline int finish_gpu_test(void **state) {
    static long misuses;
    release_kept(state);
    if (!on_stand_in()) return rush_cuda_synchronize(0) == RUSH_OK ? 0 : -1;
    long before = misuses;
    bool healthy = DRIVER(stand_in_recover)();
    misuses = DRIVER(stand_in_read_totals)().misuses;
    return healthy && misuses == before ? 0 : -1;
}
#define GPU_CASE(name) cmocka_unit_test_teardown(name, finish_gpu_test)

#endif
