/* Making, describing and destroying a model. */
#include "graph/model.h"

#include "base/isa.h"
#include "base/sized_struct.h"
#include "base/thread_count.h"
#include "device/memory.h"
#include "graph/passes.h"

#include <stdlib.h>

rush_status read_load_options(const rush_load_options *given, rush_load_options *options) {
    rush_load_options known = RUSH_LOAD_OPTIONS_INIT;
    if (given)
        TRY(read_sized_struct(given, SIZE_UP_TO(rush_load_options, embedding_bits), &known, sizeof known,
                              "RUSH_LOAD_OPTIONS_INIT"));
    isa unused = ISA_BASELINE;
    TRY(isa_chosen(&unused));
    bool is_gpu = known.device.type == RUSH_DEVICE_CUDA;
    if (!is_gpu || !known.plan_only) TRY(device_check(known.device));
    REQUIRE(!is_gpu || !known.kernels,
            "a kernel file holds code for CPUs; a GPU's comes from NVRTC or the kernel cache");
    TRY(check_thread_count(known.threads));
    REQUIRE(!known.kernels || !known.no_fuse, "a kernel file is of no use with fusion turned off");
    REQUIRE(known.embedding_bits == 0 || known.embedding_bits == 8 || known.embedding_bits == 4,
            "embedding tables can be quantised to 8 or 4 bits, not %" PRId64, known.embedding_bits);
    REQUIRE(known.scratch_limit >= 0, "the scratch limit must not be negative, but is %" PRId64,
            known.scratch_limit);
    if (known.threads == 0) known.threads = rush_threads();
    *options = known;
    return RUSH_OK;
}

static rush_status prepare_for_cpu(rush_model *model, const rush_load_options *options) {
    graph *g = &model->graph;
    advise_on_tables(g);
    TRY(pack_weights(g, model->options.threads));
    analyze_lifetimes(g);
    if (!model->options.fuse) return RUSH_OK;
    return (options->kernels ? generated_check_fit : generated_make)(&model->generated, g);
}

/* A model that cannot run there is refused before any weight is uploaded. */
static rush_status prepare_for_gpu(rush_model *model, const rush_load_options *options) {
    graph *g = &model->graph;
    g->device = options->device;
    g->tf32 = options->allow_tf32 ? TF32_ALLOWED : TF32_FORBIDDEN;
    TRY(pack_weights(g, model->options.threads));
    analyze_lifetimes(g);
    TRY(generated_make_for_gpu(&model->generated, g, model->options.fuse));
    return g->is_plan_only ? RUSH_OK : upload_constants(g);
}

static rush_status prepare(rush_model *model, const rush_load_options *options) {
    graph *g = &model->graph;
    model->caches = ARENA_NEW(&g->memory, model_caches, 1);
    if (!model->caches) return RUSH_OUT_OF_MEMORY;
    g->is_plan_only = options->plan_only;
    TRY(analyze_aliases(g));
    TRY(describe_graph(g));
    remove_dead_code(g);
    TRY(fold_constants(g, model->options.threads));
    TRY(release_layouts(g));
    if (options->embedding_bits)
        TRY(quantize_tables(g, (int)options->embedding_bits, model->options.threads));
    TRY((options->device.type == RUSH_DEVICE_CUDA ? prepare_for_gpu : prepare_for_cpu)(model, options));
    return describe_model(model, &model->description);
}

rush_status model_create(graph *g, generated_kernels *from_file, const rush_load_options *options,
                         rush_model **model) {
    rush_model *created = malloc(sizeof *created);
    if (!created) return out_of_memory();
    *created = (rush_model){*g,
                            *from_file,
                            {options->threads, !options->no_fuse, &created->generated},
                            .scratch_limit = options->scratch_limit,
                            .references = 1};
    *g = (graph){0};
    *from_file = (generated_kernels){0};
    rush_status status = prepare(created, options);
    if (status == RUSH_OK)
        *model = created;
    else
        rush_model_destroy(created);
    return status;
}

rush_status model_find_plan(const rush_model *model, const segment_start *start, arena *scratch,
                            plan **found) {
    plan_cache *cache = start->environment ? &model->caches->later_plans : &model->caches->first_plans;
    return plan_cache_get(cache, &model->graph, model->options, start, scratch, found);
}

void rush_model_release_scratch(const rush_model *model) {
    plan_cache_clear(&model->caches->first_plans);
    plan_cache_clear(&model->caches->later_plans);
    slab_pool_clear(&model->caches->slabs);
    lane_pool_shrink(&model->caches->lanes);
    host_trim();
}

rush_model *rush_model_retain(rush_model *model) {
    atomic_fetch_add(&model->references, 1);
    return model;
}

void rush_model_destroy(rush_model *model) {
    if (!model || atomic_fetch_sub(&model->references, 1) != 1) return;
    /* Weights do not know which streams have read them. A device that fails here runs nothing more. */
    rush_status unreported =
        model->graph.is_uploaded ? rush_cuda_synchronize(model->graph.device.index) : RUSH_OK;
    (void)unreported;
    if (model->caches) {
        plan_cache_clear(&model->caches->first_plans);
        plan_cache_clear(&model->caches->later_plans);
        slab_pool_clear(&model->caches->slabs);
        lane_pool_clear(&model->caches->lanes);
    }
    if (model->graph.uploaded_bytes)
        cuda_note_resident(model->graph.device.index, -model->graph.uploaded_bytes);
    generated_free(&model->generated);
    graph_free(&model->graph);
    free(model->description);
    free(model);
}

size_t rush_model_input_count(const rush_model *model) {
    return model->graph.input_count;
}

size_t rush_model_output_count(const rush_model *model) {
    return model->graph.output_count;
}

const char *rush_model_input_name(const rush_model *model, size_t index) {
    return index < model->graph.input_count ? model->graph.inputs[index].name : NULL;
}

const rush_value *rush_model_input_example(const rush_model *model, size_t index) {
    return index < model->graph.input_count ? &model->graph.inputs[index].example : NULL;
}

bool rush_model_is_stateful(const rush_model *model) {
    return model->graph.state_count > 0;
}

const char *rush_model_description(const rush_model *model) {
    return model->description;
}

rush_status rush_model_generated_source(const rush_model *model, rush_value *source) {
    char *text = NULL;
    TRY(generated_source(&model->generated, &text));
    *source = rush_value_string(text);
    return RUSH_OK;
}
