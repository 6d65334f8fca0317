#include "embedding/pieces.h"

#include "base/isa.h"

/* Costs are in bytes. A row that misses the cache costs about as much as streaming this many more. */
enum { ROW_MISS_BYTES = 128, PIECE_BYTES = 512 << 10, LEAST_PIECE_BYTES = 32 << 10, PIECES_PER_THREAD = 4 };

static double cost_of(const bag_run *run) {
    return (double)run_index_count(run) * (run->table.layout.bytes + ROW_MISS_BYTES) +
           (double)(end_unit(run) - first_unit(run)) * (double)run->table.width * sizeof(float);
}

pieces cut_into_pieces(bag_run *runs, size_t count, int threads) {
    double total = 0;
    for (size_t i = 0; i < count; i++)
        total += cost_of(&runs[i]);
    pieces all = {runs, count, 0, (int)__builtin_fmin(threads, 1 + total / (2 * LEAST_PIECE_BYTES))};
    double even_share = __builtin_fmin(total / (all.threads * PIECES_PER_THREAD), PIECE_BYTES);
    double piece_bytes = __builtin_fmax(even_share, LEAST_PIECE_BYTES);
    for (bag_run *run = runs; run < runs + count; run++) {
        run->first_task = all.count;
        double wanted = all.threads > 1 ? 1 + cost_of(run) / piece_bytes : 1;
        all.count += (int64_t)__builtin_fmin(wanted, (double)(end_unit(run) - first_unit(run)));
    }
    return all;
}

piece piece_at(const pieces *all, int64_t task) {
    /* The last run that starts no later, since an empty one has no task. */
    const bag_run *run = all->runs;
    for (size_t left = all->run_count; left > 1; left -= left / 2)
        run += run[left / 2].first_task <= task ? left / 2 : 0;
    int64_t tasks = (run + 1 < all->runs + all->run_count ? run[1].first_task : all->count) - run->first_task;
    int64_t first = first_unit(run);
    int64_t units = end_unit(run) - first;
    if (tasks == 1) return (piece){run, first, first + units};
    int64_t own = task - run->first_task;
    int64_t begin = first + own * (units / tasks) + min64(own, units % tasks);
    return (piece){run, begin, begin + units / tasks + (own < units % tasks)};
}

#define DECLARE(unused, index, isa) extern const row_kernels row_kernels_##isa##_f32;
#define ENTRY(unused, index, isa) [index] = &row_kernels_##isa##_f32,
EACH_ISA(DECLARE, )

const row_kernels *chosen_row_kernels(void) {
    static const row_kernels *const sets[ISA_COUNT] = {EACH_ISA(ENTRY, )};
    return sets[isa_in_use()];
}
