/* Pooling table rows. The time goes in waiting for memory, so rows are prefetched well ahead, across bags. */
#include "base/error.h"
#include "kernels/typed/typed.h"

enum { PREFETCH_DISTANCE = 16, PAGE_BURST = 32, MAX_PREFETCH_BYTES = 1024, MAX_VECTORS = 8 };

/* Copied out of the parameters, so that the loops keep it in registers. */
typedef struct bag_work {
    const bag_parameters *p;
    const char *table;
    const void *indices;
    const number *weights;
    rush_dtype index_dtype;
    int64_t rows, row_bytes, padding_row;
    int64_t begin, end, task_end; /* positions among the indices */
    number *out;
} bag_work;

ALWAYS_INLINE int64_t row_at(const bag_work *w, int64_t position) {
    return read_index(w->indices, w->index_dtype, position);
}

ALWAYS_INLINE bool in_table(const bag_work *w, int64_t row) {
    return (uint64_t)row < (uint64_t)w->rows;
}

ALWAYS_INLINE void prefetch_part(const bag_work *w, int64_t position, int64_t offset, int64_t bytes) {
    int64_t row = row_at(w, position);
    if (!in_table(w, row)) return;
    const char *start = w->table + row * w->row_bytes + offset;
    for (int64_t line = 0; line < bytes; line += CACHE_LINE)
        __builtin_prefetch(start + line);
    __builtin_prefetch(start + bytes - 1);
}

ALWAYS_INLINE void prefetch_row(const bag_work *w, int64_t position) {
    prefetch_part(w, position, 0, min64(w->p->width * dtype_size(w->p->table_dtype), MAX_PREFETCH_BYTES));
}

/* A prefetch that misses the TLB holds its place in the pipeline. Touching many rows in a tight loop lets
 * their page walks overlap, which the longer loop that sums them does not. */
ALWAYS_INLINE void touch_pages(const bag_work *w, int64_t begin, int64_t end) {
    for (int64_t i = begin; i < min64(end, w->task_end); i++) {
        int64_t row = row_at(w, i);
        if (in_table(w, row)) __builtin_prefetch(w->table + row * w->row_bytes, 0, 2);
    }
}

/* Points at up to MAX_VECTORS vectors of a row, converting them if the table does not hold plain numbers. */
ALWAYS_INLINE const number *row_part(const bag_work *w, bool plain, int64_t row, int64_t column,
                                     int64_t count, number *buffer) {
    const bag_parameters *p = w->p;
    const char *start = w->table + row * w->row_bytes;
    if (plain) return (const number *)start + column;
    VARIANT(load_block)
    (buffer, start + column * p->column_step * dtype_size(p->table_dtype), p->table_dtype,
     (steps){0, p->column_step}, 1, count);
    return buffer;
}

/* Sums `vectors` vectors of the bag's rows in registers; with one vector, `left` may make it short. */
ALWAYS_INLINE bool sum_columns(const bag_work *w, bool plain, int64_t column, int vectors, int64_t left) {
    number buffer[MAX_VECTORS * LANES];
    vec sums[MAX_VECTORS];
    UNROLL
    for (int v = 0; v < vectors; v++)
        sums[v] = splat(0);
    int64_t size = plain ? (int64_t)sizeof(number) : dtype_size(w->p->table_dtype);
    int64_t count = w->end - w->begin;
    for (int64_t i = w->begin; i < w->end; i++) {
        if (column == 0 && i % PAGE_BURST == 0) touch_pages(w, i + PAGE_BURST, i + 2L * PAGE_BURST);
        if (i + PREFETCH_DISTANCE < w->task_end)
            prefetch_part(w, i + PREFETCH_DISTANCE, column * size, vectors * LANES * size);
        int64_t row = row_at(w, i);
        if (!in_table(w, row)) return false;
        if (row == w->padding_row) {
            count--;
            continue;
        }
        const number *x = row_part(w, plain, row, column, vectors * min64(left, LANES), buffer);
        vec weight = splat(w->weights ? w->weights[i] : 1);
        UNROLL
        for (int v = 0; v < vectors; v++)
            sums[v] = v_fma(v_load_upto(x + v * LANES, left), weight, sums[v]);
    }
    bool divides = w->p->mode == BAG_MEAN && count > 1;
    UNROLL
    for (int v = 0; v < vectors; v++) {
        if (divides) sums[v] /= (number)count;
        v_store_upto(w->out + column + v * LANES, sums[v], left);
    }
    return true;
}

ALWAYS_INLINE bool sum_bag(const bag_work *w, bool plain) {
    bool valid = true;
    for (int64_t column = 0, left = w->p->width; valid && left > 0; left = w->p->width - column) {
        int64_t vectors = left >= 8 * LANES ? 8 : left >= 4 * LANES ? 4 : left >= 2 * LANES ? 2 : 1;
        switch (vectors) {
        case 8: valid = sum_columns(w, plain, column, 8, LANES); break;
        case 4: valid = sum_columns(w, plain, column, 4, LANES); break;
        case 2: valid = sum_columns(w, plain, column, 2, LANES); break;
        default: valid = sum_columns(w, plain, column, 1, left); break;
        }
        column += vectors * LANES;
    }
    return valid;
}

ALWAYS_INLINE bool max_bag(const bag_work *w, bool plain, int64_t *winners) {
    const bag_parameters *p = w->p;
    number buffer[LANES];
    memset(w->out, 0, (size_t)p->width * sizeof(number));
    if (winners) memset(winners, 0, (size_t)p->width * sizeof *winners);
    ivec first = first_lanes(LANES);
    for (int64_t i = w->begin; i < w->end; i++) {
        if (i + PREFETCH_DISTANCE < w->task_end) prefetch_row(w, i + PREFETCH_DISTANCE);
        int64_t row = row_at(w, i);
        if (!in_table(w, row)) return false;
        if (row == w->padding_row) continue;
        for (int64_t column = 0; column < p->width; column += LANES) {
            int64_t left = min64(p->width - column, LANES);
            vec x = v_load_upto(row_part(w, plain, row, column, left, buffer), left);
            vec best = v_load_upto(w->out + column, left);
            ivec wins = first | (x > best);
            v_store_upto(w->out + column, v_select(wins, x, best), left);
            for (int64_t lane = 0; winners && lane < left; lane++)
                winners[column + lane] = wins[lane] ? row : winners[column + lane];
        }
        first = first_lanes(0);
    }
    return true;
}

static void bag_task(const void *context, int64_t task, int thread) {
    (void)thread;
    const kernel_job *job = context;
    const bag_parameters *p = job->parameters;
    const void *offsets = job->io->inputs[BAG_OFFSETS];
    int64_t *winners = job->io->outputs[1];
    bool plain = p->table_dtype == NUMBER_DTYPE && p->column_step == 1;
    bag_work w = {p,
                  job->io->inputs[BAG_TABLE],
                  job->io->inputs[BAG_INDICES],
                  job->io->inputs[BAG_WEIGHTS],
                  p->rows.indices.dtype,
                  p->rows.size,
                  p->rows.stride * dtype_size(p->table_dtype),
                  p->padding_row,
                  .end = bag_start(p, offsets, task_begin(&p->split, task)),
                  .task_end = bag_start(p, offsets, task_end(&p->split, task))};
    touch_pages(&w, w.end, round_up(w.end, PAGE_BURST) + PAGE_BURST);
    for (int64_t i = w.end; i < min64(w.end + PREFETCH_DISTANCE, w.task_end); i++)
        prefetch_row(&w, i);
    for (int64_t bag = task_begin(&p->split, task); bag < task_end(&p->split, task); bag++) {
        w.begin = w.end;
        w.end = bag_start(p, offsets, bag + 1);
        w.out = (number *)job->io->outputs[0] + bag * p->output_step;
        bool valid = p->mode == BAG_MAX ? max_bag(&w, plain, winners ? winners + bag * p->width : NULL)
                     : plain            ? sum_bag(&w, true)
                                        : sum_bag(&w, false);
        if (!valid) atomic_store(job->failed, true);
    }
}

rush_status VARIANT(embedding_bag)(const void *parameters, const kernel_io *io) {
    const bag_parameters *p = parameters;
    TRY(check_bag_offsets(p, io->inputs[BAG_OFFSETS]));
    atomic_bool failed = false;
    parallel_for(io->threads, p->split.tasks, bag_task, &(kernel_job){p, io, &failed});
    return failed ? refuse_first_bad_row(p, io) : RUSH_OK;
}
