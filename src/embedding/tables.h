/* The handle on a set of tables. */
#ifndef RUSH_EMBEDDING_TABLES_H
#define RUSH_EMBEDDING_TABLES_H

#include "embedding/runs.h"

/* Each tensor holds a reference to its storage, or has none if it is absent. */
typedef struct held_table {
    table_view view; /* with no pointers, since a mutable access may move the data */
    tensor rows, remap, moments[2];
} held_table;

struct rush_embeddings {
    rush_device device;
    rush_pooling pooling;
    rush_bounds bounds;
    rush_dtype output_dtype;
    int threads;
    size_t table_count, feature_count;
    held_table *tables;
    int32_t *feature_tables;
    int64_t total_width; /* over the features */
    batch_memory *memory;
};

/* A handle on tables that have only the views' rows and widths, to check batches against. */
RUSH_MUST_USE rush_status describe_embeddings(const table_view *views, size_t count,
                                              const rush_embeddings_options *options, rush_device device,
                                              rush_embeddings **embeddings);

RUSH_MUST_USE rush_status check_format(rush_row_format format, int64_t width);

/* From the matrix of floats that `values` describes, which starts at `from`, to dense rows. */
RUSH_MUST_USE rush_status quantize_rows(const tensor *values, const void *from, row_layout layout,
                                        int threads, void *to);

/* For the codings of 16 and 32 bits. */
static inline rush_dtype dtype_of_coding(row_coding coding) {
    return coding == CODING_FP32 ? RUSH_FLOAT32 : coding == CODING_FP16 ? RUSH_FLOAT16 : RUSH_BFLOAT16;
}

/* False for a dtype that no format has. */
static inline bool format_of_dtype(rush_dtype dtype, rush_row_format *format) {
    *format = dtype == RUSH_FLOAT16    ? RUSH_ROWS_FP16
              : dtype == RUSH_BFLOAT16 ? RUSH_ROWS_BF16
                                       : RUSH_ROWS_FP32;
    return dtype == dtype_of_coding((row_coding)*format);
}

/* Gives the caller `made` on success, and otherwise destroys it. `result` may be NULL if `made` is. */
static inline rush_status hand_over(rush_status status, rush_tensor *made, rush_tensor **result) {
    if (status == RUSH_OK && result)
        *result = made;
    else
        rush_tensor_destroy(made);
    return status;
}

#endif
