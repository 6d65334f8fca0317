/* The steps of sharding/routing.h. A thread has one bag, one route, or one number on the wire. */

extern "C" __global__ void __launch_bounds__(256) measure_bags(split_job job, uint64_t *bad) {
    int64_t own = thread_number();
    if (own >= job.feature_count * job.batch) return;
    int64_t feature = quotient(own, job.batch);
    uint64_t found = measure_bag(&job, feature, own - feature * job.batch);
    if (found && bad) atomicAdd(bad, found);
}

extern "C" __global__ void __launch_bounds__(256) count_routes(split_job job, int64_t *counts) {
    int64_t own = thread_number();
    if (own < job.route_count)
        counts[own] = sum_of_first(job.ends, (own + 1) * job.batch) - sum_of_first(job.ends, own * job.batch);
}

extern "C" __global__ void __launch_bounds__(256, 4) deal_bags(split_job job) {
    int64_t own = thread_number();
    if (own >= job.feature_count * job.batch) return;
    int64_t feature = quotient(own, job.batch);
    deal_bag(&job, feature, own - feature * job.batch);
}

/* Moves the blocks from `first` to `end`. */
extern "C" __global__ void __launch_bounds__(256)
    move_numbers(move_job job, int64_t first, int64_t end, bool spreads) {
    const wire_block *b = job.blocks + first;
    int64_t own = b->start + thread_number();
    if (own >= job.blocks[end].start) return;
    b += last_at_most(own, end - first, [&](int64_t i) { return b[i].start; });
    int64_t unit = quotient(own - b->start, b->columns);
    int64_t column = own - b->start - unit * b->columns;
    if (spreads)
        spread_unit(&job, b, unit, column, column + 1);
    else
        combine_unit(&job, b, unit, column, column + 1);
}
