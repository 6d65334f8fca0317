/* Loading compiled units, and calling them. */
#include "te/cpu/cpu.h"

#include "base/file.h"
#include "base/shortage.h"
#include "base/thread_pool.h"
#include "te/prelude/interface.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* Far past any memory, and far enough from overflow that a rough bound will do. */
#define MAX_WORKSPACE_BYTES 0x1p60

struct te_cpu_library {
    void *handle;
    const te_contents *contents;
};

static void apply_import(const te_import *import, void *out, const void *a, const void *b, int64_t count) {
    kernels_for(import->bits == 32 ? RUSH_FLOAT32 : RUSH_FLOAT64)
        ->apply((pointwise_function)import->code, out, (const void *[]){a, b, b}, count);
}

static rush_status resolve(te_import *import) {
    for (int function = 0; function < FN_COUNT; function++) {
        if (strcmp(import->name, pointwise_name(function)) != 0 ||
            !pointwise_is_defined(function, RUSH_FLOAT32))
            continue;
        import->code = function;
        import->apply = apply_import;
        return RUSH_OK;
    }
    return FAIL(RUSH_UNSUPPORTED, "the compiled kernels call %s, which this release lacks", import->name);
}

/* The loader gives back an object that it already has under the same path, even if that descriptor has since
 * been closed and reused, perhaps by another copy of this library. So the path spells the file's inode, which
 * no loaded object shares, in binary: "/" or "./" a digit. */
static void unique_path(int descriptor, ino_t inode, char *path, size_t size) {
    size_t length = (size_t)snprintf(path, size, "/proc/self/fd/");
    for (uint64_t rest = inode; rest > 0; rest /= 2)
        length += (size_t)snprintf(path + length, size - length, "%s", rest % 2 ? "./" : "/");
    snprintf(path + length, size - length, "%d", descriptor);
}

static rush_status open_image(const void *image, size_t size, void **handle) {
    int descriptor = memfd_create("rushlight-kernels", MFD_CLOEXEC);
    if (descriptor < 0) return system_error(errno, "cannot load compiled kernels");
    rush_status status = RUSH_OK;
    struct stat about;
    if (write_fully(descriptor, image, size) && fstat(descriptor, &about) == 0) {
        char path[192];
        unique_path(descriptor, about.st_ino, path, sizeof path);
        errno = 0;
        *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
        if (!*handle && errno == ENOMEM)
            status = out_of_memory();
        else if (!*handle)
            status = FAIL(RUSH_IO_ERROR, "cannot load compiled kernels: %s", dlerror());
    } else {
        status = system_error(errno, "cannot load compiled kernels");
    }
    close(descriptor);
    return status;
}

static rush_status link_contents(const te_contents *contents) {
    if (!contents) return FAIL(RUSH_INVALID_ARGUMENT, "the shared object holds no Rushlight kernels");
    if (contents->version != TE_CPU_ABI_VERSION)
        return FAIL(RUSH_UNSUPPORTED,
                    "the compiled kernels are of version %d, and this release calls version %d",
                    contents->version, TE_CPU_ABI_VERSION);
    for (int i = 0; i < contents->import_count; i++)
        TRY(resolve(&contents->imports[i]));
    return RUSH_OK;
}

rush_status te_cpu_load(const void *image, size_t size, te_cpu_library **library) {
    te_cpu_library *loaded = calloc(1, sizeof *loaded);
    if (!loaded) return out_of_memory();
    rush_status status = open_image(image, size, &loaded->handle);
    if (status == RUSH_OK) {
        loaded->contents = dlsym(loaded->handle, "te_unit");
        status = link_contents(loaded->contents);
    }
    if (status == RUSH_OK)
        *library = loaded;
    else
        te_cpu_unload(loaded);
    return status;
}

void te_cpu_unload(te_cpu_library *library) {
    if (library && library->handle) dlclose(library->handle);
    free(library);
}

const te_cpu_kernel *te_cpu_kernel_at(const te_cpu_library *library, size_t index) {
    return index < (size_t)library->contents->kernel_count ? &library->contents->kernels[index] : NULL;
}

rush_status te_cpu_workspace_bytes(const te_cpu_kernel *compiled, const te_scalar *scalars, int threads,
                                   int64_t *bytes) {
    int64_t parts[2] = {0, 0};
    double bound = compiled->measure ? compiled->measure(scalars, parts) : 0;
    if (!(bound * (threads + 1) < MAX_WORKSPACE_BYTES) || parts[0] < 0 || parts[1] < 0)
        return FAIL(RUSH_INVALID_ARGUMENT, "the size of a temporary overflows");
    *bytes = parts[0] + parts[1] * threads;
    return RUSH_OK;
}

typedef struct running_call {
    te_call call;
    int threads;
    int64_t bytes[2];
} running_call;

typedef struct parallel_job {
    const running_call *running;
    task_split split;
    te_range_function *function;
    const void *frame;
    atomic_int *fault;
} parallel_job;

static char *thread_workspace(const running_call *running, int thread) {
    if (running->bytes[1] == 0) return NULL;
    return running->call.workspace + running->bytes[0] + running->bytes[1] * thread;
}

static void run_task(const void *context, int64_t task, int thread) {
    const parallel_job *job = context;
    int fault = job->function(job->frame, task_begin(&job->split, task), task_end(&job->split, task),
                              thread_workspace(job->running, thread));
    if (fault) atomic_fetch_or(job->fault, fault);
}

/* No item depends on another, so how they are shared out cannot change the result. */
static int run_parallel(const te_call *call, int64_t items, double cost, te_range_function *function,
                        const void *frame) {
    const running_call *running = (const running_call *)call;
    if (items <= 0) return TE_NO_FAULT;
    if (running->threads == 1) return function(frame, 0, items, thread_workspace(running, 0));
    atomic_int fault = TE_NO_FAULT;
    parallel_job job = {running, split_into_tasks(items, (int64_t)fmax(fmin(cost, INT32_MAX), 1)), function,
                        frame, &fault};
    parallel_for(running->threads, job.split.tasks, run_task, &job);
    return fault;
}

rush_status te_cpu_run(const te_cpu_kernel *compiled, void *const *buffers, const te_scalar *scalars,
                       void *workspace, int threads) {
    running_call running = {{buffers, scalars, workspace, run_parallel}, threads, {0, 0}};
    if (compiled->measure) compiled->measure(scalars, running.bytes);
    int fault = compiled->run(&running.call);
    return fault ? te_fault_status(fault & TE_FAULT_INDEX ? TE_FAULT_INDEX : TE_FAULT_DIVISION) : RUSH_OK;
}
