/* Places temporaries in one slab, in step order, each in the tightest gap among those then alive. */
#include "device/cuda_queue.h"
#include "graph/draft.h"
#include "kernels/pointwise.h"

#include <sys/queue.h>

/* Only this many gaps are compared, the newest, which keeps planning linear. */
#define MAX_COMPARED_GAPS 64

typedef struct occupant {
    int64_t begin, end;
    struct occupant *below, *above;
    LIST_ENTRY(occupant) gap_link; /* if there is a gap below it */
} occupant;

typedef struct occupancy {
    occupant floor, ceiling;    /* empty, and around all the others */
    LIST_HEAD(, occupant) gaps; /* but for the one below the ceiling */
} occupancy;

static int64_t gap_below(const occupant *o) {
    return o->above ? o->begin - o->below->end : 0;
}

static void vacate(occupancy *s, occupant *o) {
    occupant *above = o->above;
    if (gap_below(o) > 0) LIST_REMOVE(o, gap_link);
    if (gap_below(above) > 0) LIST_REMOVE(above, gap_link);
    o->below->above = above;
    above->below = o->below;
    if (gap_below(above) > 0) LIST_INSERT_HEAD(&s->gaps, above, gap_link);
}

/* Gives the occupant above it. Of equal gaps, it is the lowest. */
static occupant *find_tightest_gap(occupancy *s, int64_t bytes) {
    occupant *best = &s->ceiling;
    int64_t best_gap = INT64_MAX;
    occupant *o = LIST_FIRST(&s->gaps);
    for (int i = 0; o && i < MAX_COMPARED_GAPS; i++, o = LIST_NEXT(o, gap_link)) {
        int64_t gap = gap_below(o);
        if (gap < bytes || gap > best_gap || (gap == best_gap && o->begin > best->begin)) continue;
        best = o;
        best_gap = gap;
    }
    return best;
}

static void occupy(occupancy *s, occupant *o, int64_t bytes) {
    occupant *above = find_tightest_gap(s, bytes);
    if (gap_below(above) == bytes) LIST_REMOVE(above, gap_link);
    *o = (occupant){above->below->end, above->below->end + bytes, above->below, above};
    o->below->above = above->below = o;
}

static bool walks_as_output(const draft_step *step, int input) {
    const loop_nest *nest = &pointwise_of(step)->tiles.nest;
    const tensor *output = &step->operands[FIRST_OUTPUT];
    bool same =
        step->operands[input].dtype == output->dtype && step->operands[input].offset == output->offset;
    for (int d = 0; d < nest->rank; d++)
        same &= nest->strides[d][1 + input] == nest->strides[d][0];
    return same;
}

static bool can_overwrite(const draft_step *step, int input) {
    if (input >= STEP_OPERANDS) return step->generated && step->overwritable >> (input - STEP_OPERANDS) & 1;
    bool can = input < MAX_POINTWISE_INPUTS && pointwise_of(step);
    for (int k = 0; k < MAX_POINTWISE_INPUTS && can; k++)
        can = step->operands[k].storage != step->operands[input].storage || walks_as_output(step, k);
    return can;
}

/* An elementwise step writes over an input that it is the last to read, which is already in cache. */
static occupant *take_over_input(const draft_step *step, size_t position, const draft_buffer *output) {
    for (int input = 0; input < step_tensor_count(step); input++) {
        draft_buffer *b = buffer_of(step_tensor(step, input));
        if (!b || !b->occupant || b->last_use != position ||
            b->placeholder.bytes != output->placeholder.bytes || !can_overwrite(step, input))
            continue;
        occupant *taken = b->occupant;
        b->occupant = NULL;
        return taken;
    }
    return NULL;
}

static rush_status place_operands(draft *d, occupancy *s, const draft_step *step, size_t position) {
    int64_t alignment = d->is_on_gpu ? CUDA_ALIGNMENT : CACHE_LINE;
    for (int k = 0; k < step_tensor_count(step); k++) {
        draft_buffer *b = buffer_of(step_tensor(step, k));
        if (!b || b->role != BUFFER_TEMPORARY || b->slab_offset >= 0) continue;
        if (k == FIRST_OUTPUT && !d->is_on_gpu) b->occupant = take_over_input(step, position, b);
        if (!b->occupant) {
            b->occupant = ARENA_NEW(&d->context.memory, occupant, 1);
            if (!b->occupant) return RUSH_OUT_OF_MEMORY;
            occupy(s, b->occupant, round_up(max64(b->placeholder.bytes, 1), alignment));
        }
        b->slab_offset = b->occupant->begin;
        d->slab_bytes = max64(d->slab_bytes, b->occupant->end);
        if (d->slab_bytes > MAX_TENSOR_BYTES) return out_of_memory();
    }
    return RUSH_OK;
}

rush_status draft_place(draft *d) {
    occupancy s = {.floor.above = &s.ceiling, .ceiling.below = &s.floor};
    for (size_t position = 1; position <= d->step_count; position++) {
        const draft_step *step = d->steps[position - 1];
        TRY(place_operands(d, &s, step, position));
        for (int k = 0; k < step_tensor_count(step); k++) {
            draft_buffer *b = buffer_of(step_tensor(step, k));
            if (!b || !b->occupant || b->last_use != position) continue;
            vacate(&s, b->occupant);
            b->occupant = NULL;
        }
    }
    return RUSH_OK;
}
