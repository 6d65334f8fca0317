/* Makes one step of each gathering of lookups, so that the threads share all its bags in one region. */
#include "graph/draft.h"
#include "ops/bag_pooling.h"

enum { MEMBER_BUFFERS = POOL_INPUTS + 1 }; /* the last is the output */
enum { LEAST_PART_BAGS = 32 };

typedef struct joined_parameters {
    size_t count;
    int64_t parts; /* of the batch */
    struct member {
        pooling_parameters pooling;
        const graph_node *node;
    } members[];
} joined_parameters;

/* The steps that follow deal samples among the threads. Listed by parts of the batch, the bags are dealt in
 * the same way, and stay in the cache of the core that reads them. */
static void list_by_parts(const joined_parameters *p, const bag_run *runs, bag_run *listed) {
    for (int64_t part = 0; part < p->parts; part++) {
        for (const bag_run *run = runs; run < runs + p->count; run++, listed++) {
            int64_t first = run->bags * part / p->parts;
            *listed = *run;
            listed->bags = run->bags * (part + 1) / p->parts - first;
            listed->first_bag += first;
            listed->output += first * run->output_steps.row * dtype_size(run->output_dtype);
        }
    }
}

/* The workspace has the buffers' addresses, and then room for the runs and for their parts. */
static rush_status pool_together(const void *parameters, const kernel_io *io) {
    const joined_parameters *p = parameters;
    void **buffers = io->workspace;
    bag_run *runs = (bag_run *)(buffers + p->count * MEMBER_BUFFERS);
    for (size_t i = 0; i < p->count; i++, buffers += MEMBER_BUFFERS)
        runs[i] = start_pooling(&p->members[i].pooling, (const void *const *)buffers, buffers[POOL_INPUTS]);
    int64_t forgiven = 0;
    bag_run *listed = p->parts > 1 ? runs + p->count : runs;
    if (p->parts > 1) list_by_parts(p, runs, listed);
    rush_status status = pool_runs(listed, p->count * (size_t)p->parts, io->threads, &forgiven);
    for (size_t i = 0; i < p->count && status != RUSH_OK; i++)
        TRY(error_at_node(find_bad_indices(&runs[i], &forgiven), p->members[i].node));
    return status;
}

const kernel joined_bags_kernel = {"embedding bags", pool_together};

rush_status joined_bags_on_gpu(const gpu_call *call) {
    const joined_parameters *p = call->parameters;
    void **buffers = call->io->workspace;
    gpu_lookups all = {call->faults};
    for (size_t i = 0; i < p->count; i++, buffers += MEMBER_BUFFERS)
        add_pooling_on_gpu(&all, &p->members[i].pooling, (const void *const *)buffers, buffers[POOL_INPUTS]);
    return finish_gpu_lookups(&all);
}

const graph_node *node_of_bad_bag(const void *parameters, int fault) {
    return ((const joined_parameters *)parameters)->members[fault / FAULT_PART].node;
}

/* For reports: the results side by side, or else their number of elements. */
static tensor describe_results(draft_step *const *members, size_t count) {
    const tensor *first = &members[0]->operands[FIRST_OUTPUT];
    tensor all = {.dtype = first->dtype, .rank = 2, .sizes = {first->sizes[0]}};
    int64_t elements = 0;
    for (size_t i = 0; i < count; i++) {
        const bag_run *run = &((const pooling_parameters *)members[i]->parameters)->run;
        const tensor *out = &members[i]->operands[FIRST_OUTPUT];
        if (run->pooling == RUSH_POOL_NONE && run->feature > 0) continue; /* a call's runs share its rows */
        if (out->sizes[0] != first->sizes[0]) all.rank = 1;
        all.sizes[1] += out->sizes[1];
        elements += tensor_numel(out);
    }
    if (all.rank == 1) all.sizes[0] = elements;
    return all;
}

static rush_status join(draft *d, draft_step **members, size_t count) {
    arena *memory = &d->context.memory;
    size_t size = sizeof(joined_parameters) + count * sizeof(struct member);
    joined_parameters *p = arena_allocate(memory, 1, size);
    draft_step joined = {&joined_bags_kernel,
                         p,
                         size,
                         .operands[FIRST_OUTPUT] = describe_results(members, count),
                         .node = members[0]->node,
                         .label = arena_format(memory, "%zu %s", count, joined_bags_kernel.name),
                         .buffers = ARENA_NEW(memory, tensor, count * MEMBER_BUFFERS),
                         .buffer_count = (int)(count * MEMBER_BUFFERS)};
    if (!p || !joined.label || !joined.buffers) return RUSH_OUT_OF_MEMORY;
    p->count = count;
    p->parts = d->context.threads;
    for (size_t i = 0; i < count; i++) {
        p->members[i] =
            (struct member){*(const pooling_parameters *)members[i]->parameters, members[i]->node};
        const bag_run *run = &p->members[i].pooling.run;
        p->parts = run->pooling == RUSH_POOL_NONE ? 1 : clamp64(run->bags / LEAST_PART_BAGS, 1, p->parts);
        tensor *buffers = joined.buffers + i * MEMBER_BUFFERS;
        memcpy(buffers, members[i]->operands, POOL_INPUTS * sizeof *buffers);
        buffers[POOL_INPUTS] = members[i]->operands[FIRST_OUTPUT];
        joined.bytes += members[i]->bytes;
        members[i]->kernel = NULL;
    }
    int64_t bytes =
        (int64_t)(count * (MEMBER_BUFFERS * sizeof(void *) + (size_t)(1 + p->parts) * sizeof(bag_run)));
    if (!d->is_on_gpu) joined.operands[WORKSPACE] = new_row_major(&d->context, RUSH_UINT8, 1, &bytes);
    *members[0] = joined;
    return d->context.status;
}

rush_status draft_join_bags(draft *d) {
    bool has_joined = false;
    for (size_t first = 0, end = 1; first < d->step_count; first = end++) {
        while (end < d->step_count && d->steps[end]->joins_previous)
            end++;
        if (end - first == 1) continue;
        TRY(join(d, d->steps + first, end - first));
        has_joined = true;
    }
    if (has_joined) draft_compact(d);
    return RUSH_OK;
}
