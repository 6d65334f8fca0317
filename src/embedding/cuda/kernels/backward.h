/* The backward pass. Once the indices are sorted by row, a warp sums one row's gradient in the indices'
 * order, and updates the row. */

enum { GRADIENTS_IN_FLIGHT = 4 };

ALWAYS_INLINE float gradient_at(const gpu_batch &batch, const char *from) {
    if (batch.has_doubles) return (float)*(const double *)from;
    if (batch.output_coding == CODING_FP32) return *(const float *)from;
    uint16_t half = *(const uint16_t *)from;
    return batch.output_coding == CODING_FP16 ? from_float16(half) : from_bfloat16(half);
}

/* Each task writes one vector: clamped unless `limit` is 0, divided for a mean, and padded with zeros. */
extern "C" __global__ void __launch_bounds__(256) pack_gradient(gpu_batch batch, float limit, float *packed) {
    task t;
    if (!find_task(batch, &t)) return;
    vec x;
    EACH_LANE(l) if (l < t.left) x.at[l] = gradient_at(batch, t.output + l * batch.column_step);
    if (limit != 0) x = v_min(limit, v_max(-limit, x));
    store_floats(packed + thread_number() * VEC_COLUMNS, divided(batch, t, x), VEC_COLUMNS);
}

/* A thread has an index. */
extern "C" __global__ void __launch_bounds__(256)
    list_keys(gpu_batch batch, uint64_t key_of_no_row, uint64_t *keys, uint32_t *positions,
              contribution *contributions) {
    int64_t position = thread_number();
    if (position >= batch.index_count) return;
    uint64_t key = key_of_no_row;
    if (is_in_a_bag(batch, position)) {
        const gpu_run *run = run_of_position(batch, position);
        const int64_t *starts = batch.offsets + run->first_bag;
        int64_t unit = batch.is_pooled
                           ? last_at_most(position, run->bags, [&](int64_t b) { return starts[b]; })
                           : position;
        bool is_bad = false;
        int64_t row = row_of_index(&run->table, index_at(batch, position), &is_bad);
        if (is_bad && batch.bad) atomicAdd(batch.bad, 1ULL);
        if (row >= 0) key = run->first_key + row;
        contributions[position] = {run->first_task + unit * run->tasks_per_unit,
                                   batch.weights ? batch.weights[position] : 1, (int32_t)(run - batch.runs)};
    }
    keys[position] = key;
    positions[position] = (uint32_t)position;
}

/* The sorted keys that name one row. */
struct segment {
    int64_t begin, end;
};

ALWAYS_INLINE segment segment_from(const gpu_updates &u, int64_t begin, int64_t count) {
    for (int64_t end = begin;; end += WARP_THREADS) {
        int64_t own = end + lane_number();
        uint32_t past = __ballot_sync(ALL_LANES, own >= count || u.keys[own] != u.keys[begin]);
        if (past) return {begin, end + __ffs(past) - 1};
    }
}

ALWAYS_INLINE const float *gradient_of(const gpu_updates &u, const contribution &c) {
    return u.gradients + c.first_task * VEC_COLUMNS;
}

ALWAYS_INLINE void sum_gradients(const gpu_updates &u, segment s, int64_t width, float *to) {
    EACH_COLUMN(i, width) {
        vec sum;
        for (int64_t first = s.begin; first < s.end; first += GRADIENTS_IN_FLIGHT) {
            vec gradients[GRADIENTS_IN_FLIGHT];
            float weights[GRADIENTS_IN_FLIGHT];
            UNROLL
            for (int k = 0; k < GRADIENTS_IN_FLIGHT; k++) {
                contribution c = u.contributions[u.positions[min(first + k, s.end - 1)]];
                gradients[k] = load_aligned(gradient_of(u, c) + i);
                weights[k] = c.weight;
            }
            UNROLL
            for (int k = 0; k < GRADIENTS_IN_FLIGHT; k++)
                if (first + k < s.end) sum = v_fma(gradients[k], weights[k], sum);
        }
        put(to, i, width, sum);
    }
}

ALWAYS_INLINE void widen_row(row_coding coding, const uint16_t *from, int64_t width, float *to) {
    EACH_COLUMN(i, width) {
        uvec codes = codes_in(load_part((const char *)(from + i), 8, 2 * ((int)width - i)), 16, 0);
        put(to, i, width, coding == CODING_FP16 ? decode(CODING_FP16, codes) : decode(CODING_BF16, codes));
    }
}

ALWAYS_INLINE void narrow_row(const step_rule &rule, const table_view &table, int64_t row,
                              const float *from) {
    uint16_t *to = (uint16_t *)(table.data + row * table.row_step);
    uint64_t key = rounding_key(rule.step_key, table.number, table.first_row + row);
    EACH_COLUMN(i, table.width) {
        vec x = get(from, i, table.width);
        if (rule.rounds_at_random)
            x = rounded_at_random(table.layout.coding, x, uniforms(key, table.first_column + i));
        store_halves(table.layout.coding, to + i, x, table.width - i);
    }
}

ALWAYS_INLINE void update_row(const gpu_batch &batch, const gpu_updates &u, segment s, float *two_rows) {
    const gpu_run &run = batch.runs[u.contributions[u.positions[s.begin]].run];
    const table_view &table = run.table;
    int64_t row = (int64_t)(u.keys[s.begin] - run.first_key);
    char *stored = table.data + row * table.row_step;
    bool is_narrow = table.layout.coding != CODING_FP32;
    row_state r = {table.width, two_rows, is_narrow ? two_rows + u.scratch_width : (float *)stored};
    UNROLL
    for (int m = 0; m < 2; m++) {
        int rank = moment_rank(u.rule.kind, m);
        if (rank) r.moments[m] = table.moments[m] + row * (rank == 2 ? r.width : 1);
    }
    if (is_narrow) widen_row(table.layout.coding, (const uint16_t *)stored, r.width, r.weights);
    for (int64_t k = s.begin; u.weights_gradient && k < s.end; k++) {
        uint32_t position = u.positions[k];
        float dot = row_dot(gradient_of(u, u.contributions[position]), r.weights, r.width);
        if (lane_number() == 0) u.weights_gradient[position] = dot;
    }
    sum_gradients(u, s, r.width, two_rows);
    step_row(u.rule.kind, &u.rule, r);
    if (is_narrow && u.rule.kind != STEP_ADD_GRADIENT) narrow_row(u.rule, table, row, r.weights);
}

/* The warps take the keys in turn, and the one that meets a row's first key updates the row. */
extern "C" __global__ void __launch_bounds__(128) update_rows(gpu_batch batch, gpu_updates u) {
    extern __shared__ float4 shared_rows[];
    int64_t first = thread_number() / WARP_THREADS, warps = (int64_t)gridDim.x * blockDim.x / WARP_THREADS;
    float *two_rows = u.scratch ? u.scratch + first * 2 * u.scratch_width
                                : (float *)shared_rows + warp_number() * 2 * u.scratch_width;
    for (int64_t k = first; k < batch.index_count && u.keys[k] != u.key_of_no_row; k += warps) {
        if (k == 0 || u.keys[k] != u.keys[k - 1])
            update_row(batch, u, segment_from(u, k, batch.index_count), two_rows);
    }
}
