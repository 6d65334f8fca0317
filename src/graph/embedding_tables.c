/* Quantises constant embedding tables, and prepares for lookups those that stay in the file. A node that is
 * not plainly valid is left alone, for its meta function to refuse. */
#include "base/address_map.h"
#include "embedding/tables.h"
#include "graph/passes.h"
#include "ops/elementwise.h"
#include "ops/embedding.h"
#include "ops/table_batched.h"

typedef struct conversion {
    tensor values;
    graph_value *rows;                  /* NULL if the table stays as it is */
    const struct conversion *neighbour; /* the last before it whose values start at the same address */
} conversion;

typedef struct quantizer {
    graph *g;
    rush_row_format format;
    int threads;
    arena scratch;
    address_map done; /* conversions, by their values' address; the graph holds those until the pass ends */
} quantizer;

static bool is_table_batched(const graph_node *node) {
    return is_op(node, TABLE_BATCHED_NAME);
}

static size_t length_of(const graph_value *list) {
    if (list && list->role == VALUE_LIST) return list->item_count;
    return list && is_constant(list) && list->constant.kind == RUSH_KIND_LIST ? list->constant.list.count : 0;
}

/* -1 unless it is a constant int. */
static int64_t int_at(const graph_value *list, size_t index) {
    if (list->role == VALUE_LIST && list->items[index]->role != VALUE_CONSTANT) return -1;
    rush_value v = list->role == VALUE_LIST ? list->items[index]->constant : list->constant.list.items[index];
    return v.kind == RUSH_KIND_INT ? v.integer : -1;
}

/* The rows as a matrix of floats, unless their format or their alignment rules that out. */
static bool view_as_floats(const tensor *rows, int64_t format, int64_t width, tensor *values) {
    table_view table;
    if (!rows || !rows->storage || format < RUSH_ROWS_FP32 || format > RUSH_ROWS_BF16 ||
        describe_table(rows, (rush_row_format)format, width, &table) != RUSH_OK)
        return false;
    *values = *rows;
    values->dtype = dtype_of_coding(table.layout.coding);
    int64_t size = dtype_size(values->dtype);
    int64_t start = rows->offset * dtype_size(rows->dtype);
    values->offset = start / size;
    values->sizes[1] = width;
    values->strides[0] = table.row_step / size;
    values->strides[1] = 1;
    return start % size == 0 && table.row_step % size == 0 &&
           (uintptr_t)storage_const_data(rows->storage) % (uintptr_t)size == 0;
}

static rush_status convert(const quantizer *q, conversion *c) {
    const tensor *values = &c->values;
    row_layout layout = layout_of((int)q->format, values->sizes[1]);
    if (layout.bytes >= values->sizes[1] * dtype_size(values->dtype)) return RUSH_OK;
    tensor rows;
    void *data = NULL;
    TRY(tensor_describe(RUSH_UINT8, 2, (int64_t[]){values->sizes[0], layout.bytes}, NULL, &rows));
    rows.device = values->device;
    TRY(tensor_allocate(&rows));
    rush_status status = storage_mutable_data(rows.storage, &data);
    if (status == RUSH_OK)
        status = quantize_rows(values, rush_tensor_const_data(values), layout, q->threads, data);
    if (status == RUSH_OK) status = graph_add_constant(q->g, operand(&rows), &c->rows);
    storage_release(rows.storage);
    storage_evict(values->storage);
    /* A table with a value that the format cannot hold keeps its floats. */
    return status == RUSH_INVALID_ARGUMENT ? RUSH_OK : status;
}

/* Leaves `rows` NULL for a table that is to stay as it is. */
static rush_status quantized(quantizer *q, const graph_value *table, int64_t format, int64_t width,
                             graph_value **rows) {
    conversion c = {0};
    *rows = NULL;
    if (!view_as_floats(constant_tensor(table), format, width, &c.values)) return RUSH_OK;
    const void *address = rush_tensor_const_data(&c.values);
    const mapped_value *found = address_map_find(&q->done, address);
    c.neighbour = found ? found->pointer : NULL;
    for (const conversion *done = c.neighbour; done; done = done->neighbour) {
        if (!same_view(&done->values, &c.values)) continue;
        *rows = done->rows;
        return RUSH_OK;
    }
    TRY(convert(q, &c));
    const conversion *kept = arena_copy(&q->scratch, &c, sizeof c);
    if (!kept || !address_map_put(&q->done, address, (mapped_value){kept})) return out_of_memory();
    *rows = c.rows;
    return RUSH_OK;
}

/* The node keeps only its table's sizes and dtype. */
static rush_status quantize_bag(quantizer *q, graph_node *node) {
    const tensor *table = constant_tensor(node->arguments[0]);
    rush_row_format format = RUSH_ROWS_FP32;
    graph_value *rows = NULL;
    if (node->op->form != FORM_FUNCTIONAL || !table || !format_of_dtype(table->dtype, &format) ||
        !pools_every_row(node->op->row, constant_named(node, "mode"), constant_named(node, "padding_idx")))
        return RUSH_OK;
    TRY(quantized(q, node->arguments[0], format, table->sizes[1], &rows));
    if (!rows) return RUSH_OK;
    tensor sizes_only = *table;
    sizes_only.storage = NULL;
    TRY(op_lookup("rush.quantized_embedding_bag.default", &node->op));
    *argument_named(node, "rows") = rows;
    TRY(graph_add_constant(q->g, rush_value_int(q->format), argument_named(node, "format")));
    return graph_add_constant(q->g, operand(&sizes_only), &node->arguments[0]);
}

static rush_status quantize_batched(quantizer *q, graph_node *node) {
    graph_value **a = node->arguments;
    const graph_value *tables = a[BATCHED_TABLES];
    const graph_value *formats = a[BATCHED_FORMATS];
    size_t count = tables ? tables->item_count : 0;
    bool is_plain = count > 0 && length_of(formats) == count && length_of(a[BATCHED_WIDTHS]) == count;
    for (size_t i = 0; i < count && is_plain; i++)
        is_plain = int_at(formats, i) >= 0;
    if (!is_plain) return RUSH_OK;
    TRY(graph_add_list(q->g, count, &a[BATCHED_TABLES]));
    TRY(graph_add_list(q->g, count, &a[BATCHED_FORMATS]));
    for (size_t i = 0; i < count; i++) {
        graph_value *rows = NULL;
        TRY(quantized(q, tables->items[i], int_at(formats, i), int_at(a[BATCHED_WIDTHS], i), &rows));
        a[BATCHED_TABLES]->items[i] = rows ? rows : tables->items[i];
        TRY(graph_add_constant(q->g, rush_value_int(rows ? (int64_t)q->format : int_at(formats, i)),
                               &a[BATCHED_FORMATS]->items[i]));
    }
    return RUSH_OK;
}

rush_status quantize_tables(graph *g, int bits, int threads) {
    quantizer q = {g, bits == 8 ? RUSH_ROWS_TORCH_INT8 : RUSH_ROWS_TORCH_INT4, threads};
    rush_status status = RUSH_OK;
    for (graph_node *node = g->nodes; node < g->nodes + g->node_count && status == RUSH_OK; node++) {
        if (is_table_batched(node))
            status = quantize_batched(&q, node);
        else if (is_embedding_bag(node->op->row))
            status = quantize_bag(&q, node);
    }
    address_map_free(&q.done);
    arena_free(&q.scratch);
    if (status == RUSH_OK) remove_dead_code(g);
    return status;
}

static void expect_lookups(const graph_value *v) {
    const tensor *table = constant_tensor(v);
    if (table && table->storage) storage_expect_lookups(table->storage);
    for (size_t i = 0; v && i < v->item_count; i++)
        expect_lookups(v->items[i]);
}

void advise_on_tables(const graph *g) {
    for (const graph_node *node = g->nodes; node < g->nodes + g->node_count; node++) {
        if (is_embedding_bag(node->op->row) || is_quantized_bag(node->op->row) || is_table_batched(node))
            expect_lookups(node->arguments[0]);
    }
}
