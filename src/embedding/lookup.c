/* Lookups on the CPU. */
#include "base/thread_pool.h"
#include "embedding/pieces.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct lookup_job {
    pieces all;
    bool (*pool)(piece p);
    atomic_bool *met_bad_index;
} lookup_job;

/* The advice only queues a read, so the device has the whole batch's pages in flight at once. */
static void request_pages_task(const void *context, int64_t task, int thread) {
    (void)thread;
    enum { REMEMBERED = 256 };
    piece p = piece_at(&((const lookup_job *)context)->all, task);
    const table_view *table = &p.run->table;
    if (!table->is_paged) return;
    uintptr_t page_size = (uintptr_t)sysconf(_SC_PAGESIZE);
    int64_t requested[REMEMBERED];
    memset(requested, -1, sizeof requested);
    for (int64_t position = unit_start(p.run, p.begin); position < unit_start(p.run, p.end); position++) {
        int64_t row = row_of_index(table, index_at(p.run, position), &(bool){false});
        if (row < 0 || requested[row % REMEMBERED] == row) continue;
        requested[row % REMEMBERED] = row;
        char *start = table->data + row * table->row_step;
        size_t into_page = (uintptr_t)start % page_size;
        madvise(start - into_page, into_page + (size_t)table->layout.bytes, MADV_WILLNEED);
    }
}

static void pool_task(const void *context, int64_t task, int thread) {
    (void)thread;
    const lookup_job *job = context;
    if (!job->pool(piece_at(&job->all, task))) atomic_store(job->met_bad_index, true);
}

rush_status pool_runs(bag_run *runs, size_t count, int threads, int64_t *bad) {
    atomic_bool met_bad_index = false;
    lookup_job job = {cut_into_pieces(runs, count, threads), chosen_row_kernels()->pool, &met_bad_index};
    bool any_paged = false;
    for (size_t i = 0; i < count; i++)
        any_paged |= runs[i].table.is_paged;
    if (any_paged) parallel_for(job.all.threads, job.all.count, request_pages_task, &job);
    parallel_for(job.all.threads, job.all.count, pool_task, &job);
    for (size_t i = 0; i < count && met_bad_index; i++)
        TRY(find_bad_indices(&runs[i], bad));
    return RUSH_OK;
}

void zero_rows_of_no_bag(const bag_batch *batch, const int64_t *offsets) {
    const bag_run *run = batch->runs;
    int64_t row_bytes = run->output_steps.row * dtype_size(run->output_dtype);
    int64_t end = offsets[batch->offsets.count - 1];
    memset(run->output, 0, (size_t)(offsets[0] * row_bytes));
    memset(run->output + end * row_bytes, 0, (size_t)((batch->offsets.index_count - end) * row_bytes));
}

rush_status lookup_on_cpu(const bag_batch *batch, batch_memory *memory) {
    int64_t *offsets = malloc((size_t)batch->offsets.count * sizeof *offsets);
    if (!offsets) return out_of_memory();
    int64_t bad = 0;
    rush_status status = check_offsets(&batch->offsets, batch->runs->bounds, offsets, &bad);
    for (size_t i = 0; i < batch->run_count; i++)
        batch->runs[i].offsets = offsets;
    if (status == RUSH_OK && batch->runs->pooling == RUSH_POOL_NONE) zero_rows_of_no_bag(batch, offsets);
    if (status == RUSH_OK) status = pool_runs(batch->runs, batch->run_count, batch->threads, &bad);
    if (bad > 0) atomic_fetch_add(&memory->warnings, bad);
    free(offsets);
    return status;
}
