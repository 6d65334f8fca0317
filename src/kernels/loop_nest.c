#include "kernels/loop_nest.h"

#include "tensor/view.h"

/* A few microseconds of work. */
#define TASK_COST 16384

loop_nest nest_over(const tensor *operands, int count, int rank) {
    loop_nest nest = {.operand_count = count, .count = 1, .sizes = {1, 1, 1, 1, 1, 1, 1, 1}};
    for (int d = rank - 1; d >= 0; d--) {
        int64_t size = operands[0].sizes[d];
        nest.count *= size;
        if (size == 1) continue;
        int last = nest.rank - 1;
        bool merges = last >= 0;
        for (int i = 0; i < count && merges; i++)
            merges = operands[i].strides[d] == nest.strides[last][i] * nest.sizes[last];
        if (merges) {
            nest.sizes[last] *= size;
            continue;
        }
        for (int i = 0; i < count; i++)
            nest.strides[nest.rank][i] = operands[i].strides[d];
        nest.sizes[nest.rank++] = size;
    }
    return nest;
}

loop_nest nest_in_memory_order(const tensor *operands, int count) {
    dim_order order = stride_order(operands, 1);
    tensor permuted[MAX_NEST_OPERANDS];
    for (int i = 0; i < count; i++)
        permuted[i] = view_permute(&operands[i], order);
    return nest_over(permuted, count, operands[0].rank);
}

void nest_drop_innermost(loop_nest *nest) {
    nest->count /= max64(nest->sizes[0], 1);
    nest->rank -= nest->rank > 0;
    for (int d = 0; d < RUSH_MAX_RANK; d++) {
        nest->sizes[d] = d < nest->rank ? nest->sizes[d + 1] : 1;
        for (int i = 0; i < nest->operand_count; i++)
            nest->strides[d][i] = d < nest->rank ? nest->strides[d + 1][i] : 0;
    }
}

void nest_list_offsets(const loop_nest *nest, int64_t first, int64_t count, int64_t *offsets) {
    for (int64_t done = 0; done < count;) {
        int64_t start[MAX_NEST_OPERANDS] = {0};
        nest_locate(nest, 0, first + done, start);
        int64_t run = min64(count - done, nest->sizes[0] - (first + done) % nest->sizes[0]);
        for (int64_t i = 0; i < run; i++)
            offsets[done++] = start[0] + i * nest->strides[0][0];
    }
}

task_split split_into_tasks(int64_t items, int64_t cost) {
    int64_t items_per_task = ceil_div(TASK_COST, max64(cost, 1));
    int64_t tasks = max64(items / items_per_task, 1);
    items_per_task = max64(ceil_div(items, tasks), 1);
    return (task_split){items, items_per_task, ceil_div(items, items_per_task)};
}

tiling tile_nest(const loop_nest *nest, int64_t max_columns, int64_t max_elements, int64_t cost) {
    tiling t = {.nest = *nest};
    if (nest->count == 0) return t;
    t.columns = min64(nest->sizes[0], max_columns);
    t.rows = clamp64(max_elements / t.columns, 1, nest->sizes[1]);
    t.column_blocks = ceil_div(nest->sizes[0], t.columns);
    t.row_blocks = ceil_div(nest->sizes[1], t.rows);
    int64_t planes = nest->count / (nest->sizes[0] * nest->sizes[1]);
    t.blocks = split_into_tasks(planes * t.row_blocks * t.column_blocks, t.rows * t.columns * cost);
    return t;
}
