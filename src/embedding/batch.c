#include "embedding/batch.h"

#include "base/sized_struct.h"
#include "device/memory.h"
#include "tensor/view.h"

#include <rushlight/runtime.h>

#include <stdlib.h>

static rush_status check_vector(const rush_embeddings *e, const tensor *t, const char *name,
                                bool of_integers) {
    REQUIRE(t, "%s is missing", name);
    TRY(require_strided(t, name));
    bool suits = of_integers ? t->dtype == RUSH_INT32 || t->dtype == RUSH_INT64 : t->dtype == RUSH_FLOAT32;
    REQUIRE(suits && t->rank == 1, "%s must be a vector of %s, but is %s", name,
            of_integers ? "int32 or int64" : "float32", tensor_text(t).text);
    REQUIRE(is_contiguous(t), "%s must be contiguous", name);
    REQUIRE(same_device(t->device, e->device), "%s is on %s, but the tables are on %s", name,
            device_text(t->device).text, device_text(e->device).text);
    return RUSH_OK;
}

static const table_view *table_of_feature(const rush_embeddings *e, size_t feature) {
    return &e->tables[e->feature_tables[feature]].view;
}

static rush_status size_varied_output(const rush_embeddings *e, const rush_bags *bags, int64_t *size) {
    int64_t left = bags->offsets->sizes[0] - 1;
    REQUIRE(e->pooling != RUSH_POOL_NONE, "a batch size for each feature needs pooling");
    REQUIRE(bags->ranks > 0 && bags->ranks <= INT32_MAX,
            "the batch sizes must be for at least one rank, and under 2^31");
    for (size_t f = 0; f < e->feature_count; f++) {
        for (size_t r = 0; r < bags->ranks; r++) {
            int64_t count = bags->batch_sizes[f * bags->ranks + r];
            int64_t elements = 0;
            REQUIRE(count >= 0 && count <= left,
                    "the batch size of feature %zu on rank %zu is %" PRId64 ", but offsets has %" PRId64
                    " bags left for it",
                    f, r, count, left);
            REQUIRE(checked_mul(count, table_of_feature(e, f)->width, &elements) &&
                        checked_add(*size, elements, size),
                    "the output is too large");
            left -= count;
        }
    }
    REQUIRE(left == 0, "offsets has %" PRId64 " more bags than the batch sizes add up to", left);
    return RUSH_OK;
}

rush_status check_bags(const rush_embeddings *e, const rush_bags *bags, checked_bags *checked) {
    rush_bags *b = &checked->given;
    *b = (rush_bags)RUSH_BAGS_INIT;
    TRY(read_sized_struct(bags, SIZE_UP_TO(rush_bags, ranks), b, sizeof *b, "RUSH_BAGS_INIT"));
    TRY(check_vector(e, b->indices, "indices", true));
    TRY(check_vector(e, b->offsets, "offsets", true));
    if (b->weights) TRY(check_vector(e, b->weights, "per_sample_weights", false));
    int64_t index_count = b->indices->sizes[0];
    REQUIRE(!b->weights || b->weights->sizes[0] == index_count,
            "per_sample_weights is %s, but there are %" PRId64 " indices", tensor_text(b->weights).text,
            index_count);
    int64_t bag_count = b->offsets->sizes[0] - 1;
    REQUIRE(bag_count >= 0, "offsets must have at least one entry");
    int64_t sizes[2] = {0};
    checked->batch_size = 0;
    if (b->batch_sizes) {
        TRY(size_varied_output(e, b, sizes));
    } else {
        REQUIRE(bag_count % (int64_t)e->feature_count == 0,
                "offsets has %" PRId64 " entries, but needs the batch size times %zu features, plus one",
                bag_count + 1, e->feature_count);
        checked->batch_size = bag_count / (int64_t)e->feature_count;
        sizes[0] = e->pooling == RUSH_POOL_NONE ? index_count : checked->batch_size;
        sizes[1] = e->pooling == RUSH_POOL_NONE ? table_of_feature(e, 0)->width : e->total_width;
    }
    return tensor_describe(e->output_dtype, b->batch_sizes ? 1 : 2, sizes, NULL, &checked->output);
}

static void *data_of(const tensor *t) {
    return t && t->storage ? (void *)rush_tensor_const_data(t) : NULL;
}

static table_view with_pointers(const held_table *held) {
    table_view view = held->view;
    view.data = data_of(&held->rows);
    view.remap = data_of(&held->remap);
    view.moments[0] = data_of(&held->moments[0]);
    view.moments[1] = data_of(&held->moments[1]);
    return view;
}

/* The runs lie feature by feature, and a varied output rank by rank. */
static void place_outputs(const bag_batch *batch, size_t ranks, const tensor *output, char *data) {
    int64_t column_step = output->strides[output->rank - 1];
    for (size_t rank = 0; rank < ranks; rank++) {
        for (bag_run *run = batch->runs + rank; run < batch->runs + batch->run_count; run += ranks) {
            int64_t width = run->table.width;
            run->output = data;
            run->output_steps =
                (steps){output->rank == 2 ? output->strides[0] : width * column_step, column_step};
            int64_t columns = run->pooling == RUSH_POOL_NONE ? 0
                              : output->rank == 2            ? width
                                                             : run->bags * width;
            if (data && tensor_numel(output) > 0) data += columns * column_step * dtype_size(output->dtype);
        }
    }
}

rush_status make_batch(const rush_embeddings *e, const checked_bags *bags, const tensor *output,
                       const void *data, bag_batch *batch) {
    const rush_bags *b = &bags->given;
    size_t ranks = b->batch_sizes ? b->ranks : 1;
    *batch = (bag_batch){e->device,
                         e->threads ? e->threads : rush_threads(),
                         {data_of(b->offsets), b->offsets->dtype, b->offsets->sizes[0], b->indices->sizes[0]},
                         reallocarray(NULL, e->feature_count * ranks, sizeof(bag_run)),
                         e->feature_count * ranks,
                         e->table_count};
    if (!batch->runs) return out_of_memory();
    batch->offsets.runs = batch->runs;
    bag_run run = {.pooling = e->pooling,
                   .bounds = e->bounds,
                   .index_dtype = b->indices->dtype,
                   .output_dtype = output->dtype,
                   .indices = data_of(b->indices),
                   .weights = data_of(b->weights)};
    for (size_t f = 0; f < e->feature_count; f++) {
        run.table = with_pointers(&e->tables[e->feature_tables[f]]);
        run.feature = (int32_t)f;
        run.first_sample = 0;
        for (size_t i = f * ranks; i < (f + 1) * ranks; i++) {
            run.bags = b->batch_sizes ? b->batch_sizes[i] : bags->batch_size;
            batch->runs[i] = run;
            run.first_bag += run.bags;
            run.first_sample += run.bags;
        }
    }
    place_outputs(batch, ranks, output, (char *)data);
    return RUSH_OK;
}
