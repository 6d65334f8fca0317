/* The process that plays the GPU. It is apart from the tests so that kernels run under ASan even when Python
 * calls them, and so that the host has no way to touch device memory. */
#include "gpu_threads.h"

#include <dlfcn.h>
#include <sanitizer/asan_interface.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Filled with this byte, memory that nobody has written shows in any dtype. */
enum { GARBAGE = 0x7b, MOST_GARBAGE = 16 << 20, BLOCKS_WITH_GARBAGE = 64, ALIGNMENT = 256 };

dim3 threadIdx, blockIdx, blockDim, gridDim;
static kernel_name current;

const char *__asan_default_options(void) {
    return "detect_leaks=0:detect_stack_use_after_return=0:detect_odr_violation=0:print_legend=0:redzone=512:"
           "quarantine_size_mb=16:malloc_context_size=0:handle_sigfpe=1";
}

static void report_place(void) {
    fprintf(stderr,
            "CUDA stand-in: in block (%u, %u, %u), thread (%u, %u, %u) of %s; its text is beside %s\n",
            blockIdx.x, blockIdx.y, blockIdx.z, threadIdx.x, threadIdx.y, threadIdx.z, current.name,
            current.library);
}

void stand_in_fault(const char *format, ...) {
    char message[PATH_MAX + 256];
    va_list values;
    va_start(values, format);
    vsnprintf(message, sizeof message, format, values);
    va_end(values);
    fprintf(stderr, "CUDA stand-in: %s\n", message);
    report_place();
    _exit(1);
}

static void receive(void *data, size_t bytes) {
    if (!receive_all(GPU_SOCKET, data, bytes)) _exit(0);
}

static void reply(const void *data, size_t bytes) {
    if (!send_all(GPU_SOCKET, data, bytes)) _exit(0);
}

static const kernel_entry *receive_kernel(void) {
    receive(&current, sizeof current);
    void *library = dlopen(current.library, RTLD_NOW | RTLD_LOCAL);
    if (!library) stand_in_fault("%s", dlerror());
    char symbol[sizeof current.name + 32];
    snprintf(symbol, sizeof symbol, "stand_in_kernel_%s", current.name);
    return dlsym(library, symbol);
}

static void describe(void) {
    const kernel_entry *entry = receive_kernel();
    kernel_facts facts = {entry != NULL, entry ? entry->max_threads : 0};
    if (entry) snprintf(facts.parameters, sizeof facts.parameters, "%s", entry->parameters);
    reply(&facts, sizeof facts);
}

/* Writes over the redzones between variables too, so it must not become a call to memset. */
static void scribble(volatile char *start, const char *end) {
    while (start < end)
        *start++ = GARBAGE;
}

static word common_divisor(word a, word b) {
    return b ? common_divisor(b, a % b) : a;
}

static void run(size_t argument_bytes) {
    const kernel_entry *entry = receive_kernel();
    launch_shape shape;
    word arguments[MAX_KERNEL_PARAMETERS];
    receive(&shape, sizeof shape);
    receive(arguments, argument_bytes);
    gridDim = shape.grid;
    blockDim = shape.block;
    __asan_poison_memory_region(entry->dynamic_shared, DYNAMIC_SHARED_BYTES);
    __asan_unpoison_memory_region(entry->dynamic_shared, shape.shared_bytes);

    /* A step with no factor in common with the count visits every block, out of order. */
    word count = (word)gridDim.x * gridDim.y * gridDim.z;
    word step = 1 + random_below(UINT_MAX) % count;
    while (common_divisor(step, count) != 1)
        step++;
    for (word done = 0, id = random_below(UINT_MAX) % count; done < count; done++, id = (id + step) % count) {
        blockIdx = (dim3){(unsigned)(id % gridDim.x), (unsigned)(id / gridDim.x % gridDim.y),
                          (unsigned)(id / gridDim.x / gridDim.y)};
        if (done < BLOCKS_WITH_GARBAGE) {
            scribble(entry->static_shared, entry->static_shared_end);
            memset(entry->dynamic_shared, GARBAGE, shape.shared_bytes);
        }
        run_block(entry, arguments);
    }
}

static word allocate(size_t bytes) {
    void *memory = NULL;
    if (posix_memalign(&memory, ALIGNMENT, bytes) != 0) stand_in_fault("the host is out of memory");
    memset(memory, GARBAGE, bytes < MOST_GARBAGE ? bytes : MOST_GARBAGE);
    return (uintptr_t)memory;
}

static void *pointer_to(word address) {
    return (void *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr) */
}

int main(void) {
    __sanitizer_set_death_callback(report_place);
    for (;;) {
        request r;
        word result = 0;
        receive(&r, sizeof r);
        switch ((request_kind)r.kind) {
        case REQUEST_ALLOCATE: result = allocate(r.bytes); break;
        case REQUEST_FREE: free(pointer_to(r.to)); break;
        case REQUEST_WRITE: receive(pointer_to(r.to), r.bytes); break;
        case REQUEST_READ: reply(pointer_to(r.from), r.bytes); break;
        case REQUEST_COPY: memcpy(pointer_to(r.to), pointer_to(r.from), r.bytes); break;
        case REQUEST_FILL: memset(pointer_to(r.to), (int)r.from, r.bytes); break;
        case REQUEST_DESCRIBE: describe(); break;
        case REQUEST_RUN: run(r.bytes); break;
        }
        reply(&result, sizeof result);
    }
}
