/* Loading a model from a .pt2 file. */
#include "formats/pt2.h"

#include "base/shortage.h"
#include "formats/kernel_file.h"
#include "graph/model.h"

static rush_status read_graph(pt2_loader *loader, mapping *file) {
    TRY(pt2_open(loader, file));
    loader->value_ids = json_object();
    loader->weight_ids = json_object();
    loader->storage_owners = json_object();
    loader->symbol_indices = json_object();
    json_t *description = loader->graph->description =
        json_pack("{ss?}", "torch_version", text_at(loader->program, "torch_version"));
    if (!loader->value_ids || !loader->weight_ids || !loader->storage_owners || !loader->symbol_indices ||
        !description)
        return out_of_memory();
    TRY(pt2_check_support(loader));
    TRY(pt2_read_inputs(loader));
    TRY(pt2_read_nodes(loader));
    TRY(pt2_read_outputs(loader));
    TRY(pt2_read_structure(loader));
    TRY(pt2_read_guards(loader));
    loader->graph->fingerprint = pt2_fingerprint(loader);
    return json_object_set_new(description, "weight_bytes", json_integer(loader->weight_bytes)) == 0
               ? RUSH_OK
               : out_of_memory();
}

static void loader_free(pt2_loader *loader) {
    json_t *owned[] = {loader->program,    loader->weights,        loader->constants,     loader->value_ids,
                       loader->weight_ids, loader->storage_owners, loader->symbol_indices};
    for (size_t i = 0; i < COUNT_OF(owned); i++)
        json_decref(owned[i]);
    zip_free(&loader->archive);
}

static rush_status load(mapping *file, const rush_load_options *options, rush_model **model) {
    graph g = {0};
    pt2_loader loader = {&g};
    unsigned shortages = shortage_count();
    rush_status status = read_graph(&loader, file);
    loader_free(&loader);
    generated_kernels kernels = {0};
    if (status == RUSH_OK && options->kernels) status = kernel_file_read(options->kernels, &g, &kernels);
    status = unless_short_since(shortages, status);
    if (status == RUSH_OK) status = model_create(&g, &kernels, options, model);
    generated_free(&kernels);
    graph_free(&g);
    return status;
}

rush_status rush_model_load(const char *path, const rush_load_options *options, rush_model **model) {
    rush_load_options chosen;
    mapping *file = NULL;
    TRY(read_load_options(options, &chosen));
    TRY(error_in(mapping_open(path, &file), path));
    rush_status status = load(file, &chosen, model);
    /* Whatever the passes read and requests never will, such as folded weights, leaves resident memory. */
    mapping_evict(file, file->data, file->size);
    mapping_release(file);
    return error_in(status, path);
}

rush_status rush_model_load_buffer(const void *data, size_t size, const rush_load_options *options,
                                   rush_model **model) {
    rush_load_options chosen;
    TRY(read_load_options(options, &chosen));
    if (size == 0) return FAIL(RUSH_BAD_FILE, "the model's buffer is empty");
    mapping file = {.data = data, .size = size, .is_borrowed = true};
    return error_in(load(&file, &chosen, model), "the model's buffer");
}
