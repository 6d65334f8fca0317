#include "graph/generated.h"

#include "base/text_stream.h"
#include "gpu/products.h"
#include "te/toolchain/toolchain.h"

#include <stdlib.h>

/* A kernel for rows of any length has its vectors along them. On many short rows the built-in kernels, which
 * choose their loops for the sizes at hand, are faster. */
enum { SHORT_ROW = 12, FEW_POINTS = 8192 };

void generated_free(generated_kernels *kernels) {
    te_cpu_unload(kernels->library);
    for (size_t i = kernels->programs ? kernels->count : 0; i-- > 0;)
        te_cuda_destroy(kernels->programs[i]);
    te_context_free(&kernels->context);
    arena_free(&kernels->memory);
    *kernels = (generated_kernels){0};
}

static rush_status make_functions(const generated_kernels *kernels, te_context *c, te_function **functions) {
    *functions = ARENA_NEW(&c->memory, te_function, kernels->count);
    if (!*functions) return RUSH_OUT_OF_MEMORY;
    for (size_t i = 0; i < kernels->count; i++)
        TRY(region_function(c, kernels->regions[i], &kernels->patterns[i], RUSH_DEVICE_CPU,
                            &(*functions)[i]));
    return RUSH_OK;
}

rush_status generated_compile(const generated_kernels *kernels, isa target, te_image *image) {
    te_context c = {0};
    te_function *functions = NULL;
    char *source = NULL;
    rush_status status = make_functions(kernels, &c, &functions);
    if (status == RUSH_OK) status = te_print_c(functions, kernels->count, target, &source);
    te_context_free(&c);
    if (status == RUSH_OK) status = te_compile_c(source, target, image);
    free(source);
    return status;
}

static rush_status compile_and_load(generated_kernels *kernels) {
    isa target = ISA_BASELINE;
    te_image image;
    TRY(isa_chosen(&target));
    TRY(generated_compile(kernels, target, &image));
    rush_status status = te_cpu_load(image.data, image.size, &kernels->library);
    free(image.data);
    TRY(status);
    kernels->origin = image.was_cached ? "cache" : "compiler";
    if (image.lacks_folder)
        kernels->problem =
            "every load compiles, as there is no folder for the kernel cache that only this user "
            "can write; set RUSHLIGHT_CACHE_DIR, or use a kernel file";
    return RUSH_OK;
}

rush_status generated_make(generated_kernels *kernels, const graph *g) {
    TRY(generated_find(kernels, g));
    rush_status status = kernels->count > 0 ? compile_and_load(kernels) : RUSH_OK;
    if (status == RUSH_OK || status == RUSH_OUT_OF_MEMORY) return status;
    kernels->count = 0;
    kernels->problem = arena_format(
        &kernels->memory, "running on the built-in kernels, which may be slower: %s", rush_last_error());
    return kernels->problem ? RUSH_OK : RUSH_OUT_OF_MEMORY;
}

rush_status generated_make_for_gpu(generated_kernels *kernels, const graph *g, bool fuse) {
    TRY(generated_find(kernels, g));
    if (!g->is_plan_only) TRY(te_require_nvrtc());
    if (!g->is_plan_only) TRY(require_gpu_libraries(g->device.index, kernels->gpu_libraries));
    if (!fuse) kernels->count = 0;
    if (kernels->count == 0) return RUSH_OK;
    te_cuda_program **programs = kernels->programs =
        ARENA_NEW(&kernels->memory, te_cuda_program *, kernels->count);
    if (!programs) return RUSH_OUT_OF_MEMORY;
    for (size_t i = 0; i < kernels->count; i++) {
        te_function function;
        TRY(region_function(&kernels->context, kernels->regions[i], &kernels->patterns[i], RUSH_DEVICE_CUDA,
                            &function));
        TRY(te_cuda_create_beside(programs[0], &function, &programs[i]));
    }
    if (g->is_plan_only) return RUSH_OK;
    kernels->origin = "NVRTC";
    return te_cuda_load(programs[0], g->device.index);
}

rush_status generated_check_fit(generated_kernels *kernels, const graph *g) {
    generated_kernels wanted = {0};
    rush_status status = generated_find(&wanted, g);
    bool fits = wanted.count == 0;
    for (size_t i = 0; i < wanted.count && status == RUSH_OK && !fits; i++) {
        region_pattern exact;
        te_scalar arguments[MAX_PATTERN_ARGUMENTS];
        status = pattern_of(&wanted.memory, wanted.regions[i], &exact);
        fits = status == RUSH_OK && generated_match(kernels, &exact, 0, arguments) >= 0;
    }
    generated_free(&wanted);
    if (!fits)
        kernels->problem = "running on the built-in kernels: the kernel file was made for inputs with other "
                           "strides, or by another release; compile it again";
    return status;
}

int generated_match(const generated_kernels *kernels, const region_pattern *exact, int64_t points,
                    te_scalar *arguments) {
    int best = -1;
    for (int i = 0; i < (int)kernels->count; i++) {
        const region_pattern *p = &kernels->patterns[i];
        te_scalar found[MAX_PATTERN_ARGUMENTS];
        if ((best >= 0 && p->argument_count >= kernels->patterns[best].argument_count) ||
            !pattern_matches(p, exact, found) ||
            (points > FEW_POINTS && pattern_inner_extent(p, found) < SHORT_ROW))
            continue;
        memcpy(arguments, found, (size_t)p->argument_count * sizeof *found);
        best = i;
    }
    return best;
}

static rush_status print_functions(const generated_kernels *kernels, te_context *c, FILE *out) {
    isa target = ISA_BASELINE;
    te_function *functions = NULL;
    TRY(isa_chosen(&target));
    TRY(make_functions(kernels, c, &functions));
    for (size_t i = 0; i < kernels->count; i++) {
        char *source = NULL;
        TRY(te_print_c_function(&functions[i], target, &source));
        fprintf(out, "%s/* generated %zu */\n%s", i > 0 ? "\n" : "", i, source);
        free(source);
    }
    return RUSH_OK;
}

rush_status generated_source(const generated_kernels *kernels, char **text) {
    if (kernels->count > 0 && !kernels->regions)
        return FAIL(RUSH_NOT_FOUND, "a kernel file holds no source; load the model without it");
    if (kernels->programs)
        return (*text = strdup(te_cuda_source(kernels->programs[0]))) ? RUSH_OK : out_of_memory();
    text_stream out;
    TRY(text_stream_open(&out));
    te_context c = {0};
    rush_status status = print_functions(kernels, &c, out.file);
    te_context_free(&c);
    char *printed = text_stream_close(&out);
    if (!printed) status = RUSH_OUT_OF_MEMORY;
    if (status == RUSH_OK)
        *text = printed;
    else
        free(printed);
    return status;
}
