/* Making, describing and destroying a model. */
#include "graph/model.h"

#include "base/isa.h"
#include "base/thread_count.h"
#include "device/memory.h"
#include "graph/passes.h"

#include <stdlib.h>

/* The size of the first release's options. */
#define LEAST_OPTIONS_SIZE (offsetof(rush_load_options, no_fuse) + sizeof(int32_t))

rush_status read_load_options(const rush_load_options *given, plan_options *options) {
    rush_load_options known = RUSH_LOAD_OPTIONS_INIT;
    if (given) {
        REQUIRE(given->struct_size >= LEAST_OPTIONS_SIZE, "start the options from RUSH_LOAD_OPTIONS_INIT");
        memcpy(&known, given, given->struct_size < sizeof known ? given->struct_size : sizeof known);
        for (size_t i = sizeof known; i < given->struct_size; i++) {
            if (((const char *)given)[i] != 0)
                return FAIL(RUSH_UNSUPPORTED, "an option of a later release is set");
        }
    }
    isa unused = ISA_BASELINE;
    TRY(isa_chosen(&unused));
    TRY(device_check_for_model(known.device));
    TRY(check_thread_count(known.threads));
    *options = (plan_options){known.threads ? known.threads : rush_threads(), !known.no_fuse};
    return RUSH_OK;
}

static void advise_on_tables(const graph *g) {
    for (const graph_node *node = g->nodes; node < g->nodes + g->node_count; node++) {
        if (!is_op(node, "aten.embedding_bag.padding_idx")) continue;
        rush_value table = constant_argument(node, 0);
        if (table.kind == RUSH_KIND_TENSOR) storage_expect_lookups(table.tensor->storage);
    }
}

static rush_status prepare(rush_model *model) {
    graph *g = &model->graph;
    model->caches = ARENA_NEW(&g->memory, model_caches, 1);
    if (!model->caches) return RUSH_OUT_OF_MEMORY;
    TRY(analyze_aliases(g));
    TRY(describe_model(model, &model->description));
    remove_dead_code(g);
    TRY(fold_constants(g, model->options.threads));
    TRY(release_layouts(g));
    advise_on_tables(g);
    return pack_weights(g, model->options.threads);
}

rush_status model_create(graph *g, plan_options options, rush_model **model) {
    rush_model *created = malloc(sizeof *created);
    if (!created) return out_of_memory();
    *created = (rush_model){*g, options};
    *g = (graph){0};
    rush_status status = prepare(created);
    if (status == RUSH_OK)
        *model = created;
    else
        rush_model_destroy(created);
    return status;
}

void rush_model_destroy(rush_model *model) {
    if (!model) return;
    if (model->caches) {
        plan_cache_clear(&model->caches->plans);
        slab_pool_clear(&model->caches->slabs);
    }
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
