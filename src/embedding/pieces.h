/* What the CPU's passes over a batch share: finding rows, and cutting runs into tasks. */
#ifndef RUSH_EMBEDDING_PIECES_H
#define RUSH_EMBEDDING_PIECES_H

#include "embedding/runs.h"

/* Goes through a run's indices from some position on. */
typedef struct index_reader {
    int64_t place, left_in_line;
} index_reader;

static inline index_reader read_from(const bag_run *run, int64_t position) {
    int64_t line = run->index_line;
    if (line == 0) return (index_reader){position, INT64_MAX};
    return (index_reader){position / line * run->index_line_step + position % line, line - position % line};
}

/* With no indices, a run reads every row in turn. */
static inline int64_t next_index(const bag_run *run, index_reader *reader) {
    int64_t place = reader->place++;
    if (--reader->left_in_line == 0)
        *reader = (index_reader){reader->place - run->index_line + run->index_line_step, run->index_line};
    return run->indices ? read_index(run->indices, run->index_dtype, place) : place;
}

static inline int64_t index_at(const bag_run *run, int64_t position) {
    index_reader reader = read_from(run, position);
    return next_index(run, &reader);
}

/* A run's units are its bags, or with no pooling its indices. Each has one row of output. */
static inline int64_t first_unit(const bag_run *run) {
    return run->pooling == RUSH_POOL_NONE ? run->offsets[run->first_bag] : 0;
}

static inline int64_t end_unit(const bag_run *run) {
    return run->pooling == RUSH_POOL_NONE ? run->offsets[run->first_bag + run->bags] : run->bags;
}

/* Among the indices. */
static inline int64_t unit_start(const bag_run *run, int64_t unit) {
    return run->pooling == RUSH_POOL_NONE ? unit : run->offsets[run->first_bag + unit];
}

static inline int64_t run_index_count(const bag_run *run) {
    return run->offsets[run->first_bag + run->bags] - run->offsets[run->first_bag];
}

/* Some of one run's units. */
typedef struct piece {
    const bag_run *run;
    int64_t begin, end;
} piece;

typedef struct pieces {
    const bag_run *runs;
    size_t run_count;
    int64_t count;
    int threads; /* 1 if the batch is too small to share */
} pieces;

/* Sets each run's `first_task`. */
pieces cut_into_pieces(bag_run *runs, size_t count, int threads);

piece piece_at(const pieces *all, int64_t task);

/* The rows of one table that one task updates. */
typedef struct row_updates {
    const table_view *table;
    const step_rule *rule;
    /* Sorted. Each has a row above `position_bits`, and below them the place of an index that names it. */
    const uint64_t *keys;
    int64_t count;
    int position_bits;
    /* By an index's place: where its gradient starts in `gradients`, its weight, and that weight's gradient.
     * The last two may be NULL. */
    const int64_t *sources;
    const float *gradients, *weights;
    float *weights_gradient;
    float *two_rows; /* scratch */
} row_updates;

/* What is compiled for each instruction set. */
typedef struct row_kernels {
    /* False if it met a bad index. */
    bool (*pool)(piece p);
    /* Copies the piece's gradient to dense rows, clamped to `limit` unless that is 0, and divided for a mean.
     */
    void (*pack_gradient)(piece p, float limit, float *rows);
    void (*update)(const row_updates *u);
    /* For 8 bits and fewer. False if the format cannot hold the values. */
    bool (*encode)(row_layout layout, const float *values, int64_t width, char *row);
} row_kernels;

/* The caller has seen isa_chosen succeed. */
const row_kernels *chosen_row_kernels(void);

#endif
