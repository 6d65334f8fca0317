/* Checking tables, and holding them. */
#include "embedding/tables.h"

#include "base/isa.h"
#include "base/sized_struct.h"
#include "base/thread_count.h"
#include "device/memory.h"
#include "tensor/view.h"

#include <stdlib.h>

rush_status check_format(rush_row_format format, int64_t width) {
    REQUIRE((unsigned)format <= RUSH_ROWS_TORCH_INT2, "%d is not a row format", (int)format);
    REQUIRE(width >= 1 && width <= RUSH_MAX_ROW_WIDTH, "a row's width must be from 1 to %d, not %" PRId64,
            RUSH_MAX_ROW_WIDTH, width);
    return RUSH_OK;
}

int64_t rush_row_bytes(rush_row_format format, int64_t width) {
    return check_format(format, width) == RUSH_OK ? layout_of(format, width).bytes : -1;
}

rush_status describe_table(const tensor *rows, rush_row_format format, int64_t width, table_view *table) {
    TRY(require_strided(rows, "the table"));
    TRY(check_format(format, width));
    row_layout layout = layout_of(format, width);
    bool is_typed = layout.coding < CODING_FP8 && rows->dtype == dtype_of_coding(layout.coding);
    REQUIRE(rows->rank == 2, "the rows must be a matrix, but are %s", tensor_text(rows).text);
    REQUIRE(!is_typed || rows->sizes[1] == width, "the rows are %s, but the width is %" PRId64,
            tensor_text(rows).text, width);
    REQUIRE(is_typed || (rows->dtype == RUSH_UINT8 && rows->sizes[1] >= layout.bytes),
            "the rows are %s, but this format and the width %" PRId64 " need uint8[rows, %d]%s%s",
            tensor_text(rows).text, width, layout.bytes, layout.coding < CODING_FP8 ? " or " : "",
            layout.coding < CODING_FP8 ? rush_dtype_name(dtype_of_coding(layout.coding)) : "");
    int64_t row_step = rows->sizes[0] > 1 ? rows->strides[0] * dtype_size(rows->dtype) : layout.bytes;
    REQUIRE(rows->sizes[0] == 0 ||
                ((rows->strides[1] == 1 || rows->sizes[1] == 1) && row_step >= layout.bytes),
            "the rows must lie one after another, each with adjacent elements, but their strides are %s",
            sizes_text(2, rows->strides).text);
    *table = (table_view){.rows = rows->sizes[0],
                          .width = width,
                          .row_step = row_step,
                          .layout = layout,
                          .index_limit = rows->sizes[0]};
    return RUSH_OK;
}

static rush_status hold(const rush_embeddings *e, const tensor *given, const char *name, tensor *held) {
    if (!given) return RUSH_OK;
    REQUIRE(same_device(given->device, e->device), "%s is on %s, but the first table is on %s", name,
            device_text(given->device).text, device_text(e->device).text);
    *held = *given;
    storage_retain(held->storage);
    return RUSH_OK;
}

static rush_status add_table(rush_embeddings *e, const rush_table *given, held_table *held) {
    rush_table t = RUSH_TABLE_INIT;
    TRY(read_sized_struct(given, SIZE_UP_TO(rush_table, first_column), &t, sizeof t, "RUSH_TABLE_INIT"));
    REQUIRE(t.rows, "it has no rows");
    if (held == e->tables) {
        TRY(device_check(t.rows->device));
        e->device = t.rows->device;
    }
    TRY(describe_table(t.rows, t.format, t.width, &held->view));
    held->view.number = (int32_t)(held - e->tables);
    held->view.is_paged = t.paged;
    REQUIRE(t.first_row >= 0 && t.first_row <= MAX_TENSOR_BYTES && t.first_column >= 0 &&
                t.first_column <= RUSH_MAX_ROW_WIDTH,
            "a shard cannot start at row %" PRId64 " and column %" PRId64, t.first_row, t.first_column);
    held->view.first_row = t.first_row;
    held->view.first_column = t.first_column;
    if (t.remap) {
        REQUIRE(t.remap->dtype == RUSH_INT32 && t.remap->rank == 1 && is_contiguous(t.remap),
                "the remap must be a contiguous vector of int32, but is %s", tensor_text(t.remap).text);
        held->view.index_limit = t.remap->sizes[0];
    }
    TRY(hold(e, t.rows, "it", &held->rows));
    TRY(hold(e, t.remap, "the remap", &held->remap));
    TRY(hold(e, t.moments[0], "the first moment", &held->moments[0]));
    return hold(e, t.moments[1], "the second moment", &held->moments[1]);
}

static rush_status add_features(rush_embeddings *e, const int32_t *given) {
    for (size_t f = 0; f < e->feature_count; f++) {
        int32_t table = e->feature_tables[f] = given ? given[f] : (int32_t)f;
        REQUIRE(table >= 0 && (size_t)table < e->table_count, "feature %zu names table %d, but there are %zu",
                f, table, e->table_count);
        int64_t width = e->tables[table].view.width;
        int64_t first_width = e->tables[e->feature_tables[0]].view.width;
        REQUIRE(e->pooling != RUSH_POOL_NONE || width == first_width,
                "with no pooling all features need one width, but feature 0 has %" PRId64
                " and feature %zu has %" PRId64,
                first_width, f, width);
        e->total_width += width;
    }
    return RUSH_OK;
}

static rush_status hold_tables(rush_embeddings *e, const rush_table *tables) {
    for (size_t i = 0; i < e->table_count; i++) {
        /* The caller's struct may be of another release. */
        const rush_table *given = (const rush_table *)((const char *)tables + i * tables->struct_size);
        rush_status status = add_table(e, given, &e->tables[i]);
        if (status != RUSH_OK) return FAIL(status, "table %zu: %s", i, rush_last_error());
    }
    bool counts_on_gpu = e->device.type == RUSH_DEVICE_CUDA && e->bounds == RUSH_BOUNDS_WARNING;
    return counts_on_gpu ? start_gpu_warnings(e->device, e->memory) : RUSH_OK;
}

static rush_status take_sizes(rush_embeddings *e, const table_view *views) {
    for (size_t i = 0; i < e->table_count; i++) {
        int64_t rows = views[i].rows;
        int64_t width = views[i].width;
        TRY(check_format(RUSH_ROWS_FP32, width));
        e->tables[i].view =
            (table_view){.rows = rows, .width = width, .number = (int32_t)i, .index_limit = rows};
    }
    return device_check(e->device);
}

/* From `tables`, or if that is NULL from `views` and the device. */
static rush_status create(const rush_table *tables, const table_view *views, size_t table_count,
                          const rush_embeddings_options *options, rush_device device,
                          rush_embeddings **embeddings) {
    rush_embeddings_options o = RUSH_EMBEDDINGS_OPTIONS_INIT;
    if (options)
        TRY(read_sized_struct(options, SIZE_UP_TO(rush_embeddings_options, threads), &o, sizeof o,
                              "RUSH_EMBEDDINGS_OPTIONS_INIT"));
    TRY(isa_chosen(&(isa){ISA_BASELINE}));
    TRY(check_thread_count(o.threads));
    size_t feature_count = o.feature_tables ? o.feature_count : table_count;
    REQUIRE(table_count > 0 && table_count <= INT32_MAX && feature_count > 0 && feature_count <= INT32_MAX,
            "there must be a table and a feature, and under 2^31 of each, but there are %zu and %zu",
            table_count, feature_count);
    REQUIRE((unsigned)o.pooling <= RUSH_POOL_NONE, "%d is not a kind of pooling", (int)o.pooling);
    REQUIRE((unsigned)o.bounds <= RUSH_BOUNDS_IGNORE, "%d is not a bounds mode", (int)o.bounds);
    REQUIRE((unsigned)o.output_format <= RUSH_ROWS_BF16, "the output's format must be FP32, FP16 or BF16");
    rush_embeddings *e = malloc(sizeof *e);
    if (!e) return out_of_memory();
    *e = (rush_embeddings){.device = device,
                           .pooling = o.pooling,
                           .bounds = o.bounds,
                           .output_dtype = dtype_of_coding((row_coding)o.output_format),
                           .threads = o.threads,
                           .table_count = table_count,
                           .feature_count = feature_count,
                           .tables = calloc(table_count, sizeof *e->tables),
                           .feature_tables = calloc(feature_count, sizeof *e->feature_tables),
                           .memory = calloc(1, sizeof *e->memory)};
    rush_status status = !e->tables || !e->feature_tables || !e->memory ? out_of_memory()
                         : tables                                       ? hold_tables(e, tables)
                                                                        : take_sizes(e, views);
    if (status == RUSH_OK) status = add_features(e, o.feature_tables);
    if (status == RUSH_OK)
        *embeddings = e;
    else
        rush_embeddings_destroy(e);
    return status;
}

rush_status rush_embeddings_create(const rush_table *tables, size_t table_count,
                                   const rush_embeddings_options *options, rush_embeddings **embeddings) {
    REQUIRE(tables, "there must be a table");
    return create(tables, NULL, table_count, options, (rush_device){RUSH_DEVICE_CPU}, embeddings);
}

rush_status describe_embeddings(const table_view *views, size_t count, const rush_embeddings_options *options,
                                rush_device device, rush_embeddings **embeddings) {
    REQUIRE(views, "there must be a table");
    return create(NULL, views, count, options, device, embeddings);
}

void rush_embeddings_destroy(rush_embeddings *embeddings) {
    if (!embeddings) return;
    for (size_t i = 0; embeddings->tables && i < embeddings->table_count; i++) {
        const held_table *t = &embeddings->tables[i];
        storage_release(t->rows.storage);
        storage_release(t->remap.storage);
        storage_release(t->moments[0].storage);
        storage_release(t->moments[1].storage);
    }
    if (embeddings->memory) {
        host_free(embeddings->memory->scratch);
        rush_tensor_destroy(embeddings->memory->gpu_warnings);
    }
    free(embeddings->memory);
    free(embeddings->tables);
    free(embeddings->feature_tables);
    free(embeddings);
}

rush_status rush_embeddings_warnings(const rush_embeddings *embeddings, int64_t *count) {
    if (embeddings->memory->gpu_warnings) return read_gpu_warnings(embeddings->memory, count);
    *count = atomic_load(&embeddings->memory->warnings);
    return RUSH_OK;
}
