#include "te/toolchain/toolchain.h"

#include "base/arithmetic.h"
#include "base/setting.h"
#include "te/toolchain/nvrtc_abi.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

enum { SHOWN_OUTPUT = 1000 };

typedef struct nvrtc_library {
#define AS_FIELD(result, name, parameters)                          \
    result(*name) parameters; /* NOLINT(bugprone-macro-parentheses) \
                               */
    NVRTC_FUNCTIONS(AS_FIELD)
#undef AS_FIELD
    int major, minor;
} nvrtc_library;

typedef struct cuda_job {
    const nvrtc_library *nvrtc;
    const char *source;
    const char *options[8];
    int option_count;
    bool as_ptx;
} cuda_job;

static void *open_in(const char *root, const char *folder, const char *name) {
    char path[PATH_MAX];
    if (!root || snprintf(path, sizeof path, "%s/%s/%s", root, folder, name) >= PATH_MAX) return NULL;
    return dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

static void *search_for_nvrtc(void) {
    const char *const names[] = {"libnvrtc.so.13", "libnvrtc.so.12"};
    const char *const toolkits[] = {text_setting("CUDA_HOME"), text_setting("CUDA_PATH"), "/usr/local/cuda"};
    void *handle = NULL;
    for (size_t n = 0; n < COUNT_OF(names) && !handle; n++)
        handle = dlopen(names[n], RTLD_NOW | RTLD_LOCAL);
    for (size_t t = 0; t < COUNT_OF(toolkits) && !handle; t++) {
        for (size_t n = 0; n < COUNT_OF(names) && !handle; n++) {
            handle = open_in(toolkits[t], "lib64", names[n]);
            if (!handle) handle = open_in(toolkits[t], "lib", names[n]);
        }
    }
    return handle;
}

/* NVRTC opens this library by its bare name, which finds nothing off the loader's path unless it is loaded
 * already. */
static void load_builtins_beside(void *handle, const nvrtc_library *nvrtc) {
    const struct link_map *loaded = NULL;
    if (dlinfo(handle, RTLD_DI_LINKMAP, (void *)&loaded) != 0) return;
    const char *slash = strrchr(loaded->l_name, '/');
    if (!slash) return;
    char path[PATH_MAX];
    int length = snprintf(path, sizeof path, "%.*s/libnvrtc-builtins.so.%d.%d", (int)(slash - loaded->l_name),
                          loaded->l_name, nvrtc->major, nvrtc->minor);
    if (length < PATH_MAX) dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

static rush_status load_nvrtc(nvrtc_library *nvrtc) {
    const char *chosen = text_setting("RUSHLIGHT_NVRTC");
    void *handle = chosen ? dlopen(chosen, RTLD_NOW | RTLD_LOCAL) : search_for_nvrtc();
    if (!handle && chosen)
        return FAIL(RUSH_NOT_FOUND, "no NVRTC: RUSHLIGHT_NVRTC cannot be opened: %s", dlerror());
    if (!handle) {
        return FAIL(RUSH_NOT_FOUND,
                    "no NVRTC: libnvrtc.so.13 and .12 were not found; install the CUDA toolkit or "
                    "the nvidia-cuda-nvrtc wheel, or set RUSHLIGHT_NVRTC to the library's path");
    }
    static const struct {
        const char *name;
        size_t offset;
    } symbols[] = {
#define AS_SYMBOL(result, name, parameters) {"nvrtc" #name, offsetof(nvrtc_library, name)},
        NVRTC_FUNCTIONS(AS_SYMBOL)
#undef AS_SYMBOL
    };
    for (size_t i = 0; i < COUNT_OF(symbols); i++) {
        void *address = dlsym(handle, symbols[i].name);
        if (!address) {
            dlclose(handle);
            return FAIL(RUSH_NOT_FOUND, "no NVRTC: %s lacks %s", chosen ? chosen : "libnvrtc",
                        symbols[i].name);
        }
        memcpy((char *)nvrtc + symbols[i].offset, (const void *)&address, sizeof address);
    }
    nvrtc->Version(&nvrtc->major, &nvrtc->minor);
    load_builtins_beside(handle, nvrtc);
    return RUSH_OK;
}

/* The first success lasts for the life of the process. A failure is tried again. */
static rush_status open_nvrtc(const nvrtc_library **opened) {
    static _Atomic(nvrtc_library *) shared;
    if (!atomic_load(&shared)) {
        nvrtc_library loaded = {0};
        TRY(load_nvrtc(&loaded));
        nvrtc_library *copy = malloc(sizeof *copy), *none = NULL;
        if (!copy) return out_of_memory();
        *copy = loaded;
        if (!atomic_compare_exchange_strong(&shared, &none, copy)) free(copy);
    }
    *opened = atomic_load(&shared);
    return RUSH_OK;
}

/* The newest capability that NVRTC knows, up to the one wanted. */
static rush_status nearest_known(const nvrtc_library *nvrtc, int wanted, int *nearest) {
    int count = 0, best = 0;
    nvrtc->GetNumSupportedArchs(&count);
    int *known = calloc((size_t)count + 1, sizeof *known);
    if (!known) return out_of_memory();
    nvrtc->GetSupportedArchs(known);
    for (int i = 0; i < count; i++)
        if (known[i] <= wanted && known[i] > best) best = known[i];
    int oldest = known[0];
    free(known);
    if (best == 0) {
        return FAIL(RUSH_UNSUPPORTED, "NVRTC %d.%d compiles for sm_%d and later, not for sm_%d", nvrtc->major,
                    nvrtc->minor, oldest, wanted);
    }
    *nearest = best;
    return RUSH_OK;
}

static rush_status nvrtc_failure(const nvrtc_library *nvrtc, nvrtc_program *program, nvrtc_result result) {
    size_t size = 0;
    char *log = program && nvrtc->GetProgramLogSize(program, &size) == 0 ? calloc(size + 1, 1) : NULL;
    if (log) nvrtc->GetProgramLog(program, log);
    error_set("NVRTC failed with %s:\n%.*s", nvrtc->GetErrorString(result), SHOWN_OUTPUT, log ? log : "");
    free(log);
    return RUSH_IO_ERROR;
}

static rush_status compile_program(const cuda_job *job, nvrtc_program *program, te_image *image) {
    const nvrtc_library *nvrtc = job->nvrtc;
    size_t size = 0;
    nvrtc_result result = nvrtc->CompileProgram(program, job->option_count, job->options);
    if (result == 0) result = (job->as_ptx ? nvrtc->GetPTXSize : nvrtc->GetCUBINSize)(program, &size);
    if (result != 0) return nvrtc_failure(nvrtc, program, result);
    char *data = malloc(size + 1);
    if (!data) return out_of_memory();
    result = (job->as_ptx ? nvrtc->GetPTX : nvrtc->GetCUBIN)(program, data);
    if (result != 0) {
        free(data);
        return nvrtc_failure(nvrtc, program, result);
    }
    *image = (te_image){data, size};
    return RUSH_OK;
}

static rush_status compile(const void *recipe, te_image *image) {
    const cuda_job *job = recipe;
    nvrtc_program *program = NULL;
    nvrtc_result result = job->nvrtc->CreateProgram(&program, job->source, "kernels.cu", 0, NULL, NULL);
    if (result != 0) return nvrtc_failure(job->nvrtc, NULL, result);
    rush_status status = compile_program(job, program, image);
    job->nvrtc->DestroyProgram(&program);
    return status;
}

rush_status te_compile_cuda(const char *source, int capability, te_image *image) {
    const nvrtc_library *nvrtc = NULL;
    int known = 0;
    TRY(open_nvrtc(&nvrtc));
    TRY(nearest_known(nvrtc, capability, &known));
    bool as_ptx = known != capability;
    char architecture[48], version[48];
    snprintf(architecture, sizeof architecture, "--gpu-architecture=%s_%d", as_ptx ? "compute" : "sm", known);
    snprintf(version, sizeof version, "NVRTC %d.%d", nvrtc->major, nvrtc->minor);
    /* As on the CPU, every operation is rounded, and only v_fma is fused. */
    cuda_job job = {
        nvrtc,
        source,
        {architecture, "--std=c++17", "--fmad=false", "--ftz=false", "--prec-div=true", "--prec-sqrt=true"},
        .as_ptx = as_ptx};
    while (job.options[job.option_count])
        job.option_count++;
    /* For its own cache NVRTC would start the driver, which a process that forks later could not use. */
    if (nvrtc->major >= 13) job.options[job.option_count++] = "--no-cache";

    te_cache_key key = {0};
    te_cache_key_add(&key, version);
    for (int i = 0; i < job.option_count; i++)
        te_cache_key_add(&key, job.options[i]);
    te_cache_key_add(&key, source);
    return te_cached(key, compile, &job, image);
}
