/* A table as the kernels take it, and the row that an index reads. The CUDA kernels hold this text too. */
#ifndef RUSH_EMBEDDING_TABLE_VIEW_H
#define RUSH_EMBEDDING_TABLE_VIEW_H

#include "embedding/row_layout.h"

#include <stdbool.h>

typedef struct table_view {
    char *data;
    int64_t rows, width;
    int64_t row_step; /* in bytes, and positive */
    row_layout layout;
    int32_t number;       /* among the batch's tables */
    const int32_t *remap; /* or NULL. An entry that is neither a row nor -1 makes its index a bad one. */
    int64_t index_limit;  /* the remap's length, or else the number of rows */
    bool is_paged;
    float *moments[2];
    int64_t first_row, first_column; /* of a shard, for stochastic rounding */
} table_view;

/* The row that an index reads, or -1 for none. A bad index sets `*is_bad`, and counts as 0. */
static inline int64_t row_of_index(const table_view *table, int64_t index, bool *is_bad) {
    if (__builtin_expect((uint64_t)index >= (uint64_t)table->index_limit, 0)) {
        *is_bad = true;
        if (table->index_limit == 0) return -1;
        index = 0;
    }
    if (!table->remap) return index;
    int64_t row = table->remap[index];
    if (row >= -1 && row < table->rows) return row;
    *is_bad = true;
    return -1;
}

#endif
