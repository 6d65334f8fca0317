/* Brings independent launches of the pooling kernel together, and points them at the concatenations that
 * their results are copied into. They stay steps of their own until draft_join_bags. */
#include "gpu/products.h"
#include "graph/draft.h"
#include "kernels/pointwise.h"
#include "ops/bag_pooling.h"

/* All the gatherings together look through the steps for copies at most this many times. */
#define MAX_SEARCHES 32

static bool pools(const draft_step *step) {
    return step->kernel == &pooling_kernel;
}

static tensor *output_of(draft_step *step) {
    return &step->operands[FIRST_OUTPUT];
}

/* A buffer's marks count only in the round that made them. */
static bag_marks *marks_of(const tensor *t, size_t round) {
    draft_buffer *b = buffer_of(t);
    if (b && b->marks.round != round) b->marks = (bag_marks){round};
    return b ? &b->marks : NULL;
}

static void mark_operands(const draft_step *step, size_t round) {
    for (int k = 0; k < WORKSPACE; k++) {
        bag_marks *m = marks_of(&step->operands[k], round);
        if (m) *(k < FIRST_OUTPUT ? &m->is_read : &m->is_written) = true;
    }
}

/* Of the operands before `end`. */
static bool conflicts_with_marks(const draft_step *step, int end, size_t round) {
    for (int k = 0; k < end; k++) {
        const bag_marks *m = marks_of(&step->operands[k], round);
        if (m && (m->is_written || (m->is_read && k >= FIRST_OUTPUT))) return true;
    }
    return false;
}

/* The runs of one call share its checked offsets, and write different parts of its result. */
static bool of_one_call(const draft_step *a, const draft_step *b) {
    return a->operands[POOL_OFFSETS].storage == b->operands[POOL_OFFSETS].storage;
}

/* Random numbers are drawn in order, and a failed lookup must still stop the writes that follow it. */
static bool keeps_its_order(const draft_step *step) {
    bool keeps = step->is_random;
    for (int k = FIRST_OUTPUT; k < WORKSPACE; k++)
        keeps |= buffer_of(&step->operands[k]) && buffer_of(&step->operands[k])->role == BUFFER_INPUT;
    return keeps;
}

/* Finds the lookups from `first` on that need nothing of each other. Gives the position after the last. */
static size_t choose_members(draft *d, size_t first, size_t round) {
    size_t end = first;
    for (size_t i = first; i < d->step_count; i++) {
        draft_step *step = d->steps[i];
        bool is_sibling = i > first && pools(step) && of_one_call(step, d->steps[end - 1]);
        bool conflicts = conflicts_with_marks(step, is_sibling ? FIRST_OUTPUT : WORKSPACE, round);
        if (pools(step) && conflicts) break;
        if (pools(step)) end = i + 1;
        step->waits_for_bags = !pools(step) && (conflicts || keeps_its_order(step));
        if (pools(step) || step->waits_for_bags) mark_operands(step, round);
    }
    return end;
}

typedef struct gathering {
    size_t begin, end; /* of the members, among the steps */
} gathering;

/* Puts first the steps that need not wait, then the members, and then the rest. */
static gathering reorder(draft *d, size_t first, size_t end, draft_step **spare) {
    size_t count = end - first;
    memcpy(spare, d->steps + first, count * sizeof(draft_step *));
    gathering members = {first, first};
    for (size_t i = 0; i < count; i++) {
        if (!pools(spare[i]) && !spare[i]->waits_for_bags) d->steps[members.begin++] = spare[i];
    }
    members.end = members.begin;
    for (size_t i = 0; i < count; i++) {
        if (!pools(spare[i])) continue;
        spare[i]->joins_previous = members.end > members.begin;
        d->steps[members.end++] = spare[i];
    }
    for (size_t i = 0, next = members.end; i < count; i++) {
        if (!pools(spare[i]) && spare[i]->waits_for_bags) d->steps[next++] = spare[i];
    }
    return members;
}

static footprint footprint_of(const tensor *t) {
    int64_t size = dtype_size(t->dtype);
    byte_range range = tensor_range(t);
    int outer = -1;
    for (int dim = 0; dim < t->rank; dim++) {
        if (t->sizes[dim] > 1 && (outer < 0 || t->strides[dim] > t->strides[outer])) outer = dim;
    }
    if (outer < 0) return (footprint){range.begin, range.end, range.end, 0};
    int64_t period = t->strides[outer] * size;
    return (footprint){range.begin, range.end - (t->sizes[outer] - 1) * period, range.end, period};
}

static footprint united(footprint a, footprint b) {
    return (footprint){min64(a.begin, b.begin), max64(a.first_row_end, b.first_row_end), max64(a.end, b.end),
                       a.period == b.period ? a.period : 0};
}

static bool are_apart(footprint a, footprint b) {
    footprint both = united(a, b);
    bool side_by_side = (a.first_row_end <= b.begin || b.first_row_end <= a.begin) &&
                        both.first_row_end - both.begin <= both.period;
    return side_by_side || a.end <= b.begin || b.end <= a.begin;
}

/* Other kernels may read their outputs too. */
static bool only_overwrites(const draft_step *step) {
    return step->kernel == &copy_kernel || pointwise_of(step) || pools(step) ||
           step->kernel == &gpu_product_kernel ||
           step->kernel == &kernels_for(step->operands[FIRST_OUTPUT].dtype)->matmul;
}

/* Notes what a lookup would pass if it took over a later copy. */
static void mark_passed(const draft_step *step, size_t round) {
    for (int k = 0; k < WORKSPACE; k++) {
        bag_marks *m = marks_of(&step->operands[k], round);
        if (!m) continue;
        if (k < FIRST_OUTPUT || !only_overwrites(step)) {
            m->is_read = true;
            continue;
        }
        footprint written = footprint_of(&step->operands[k]);
        m->written = m->is_written ? united(m->written, written) : written;
        m->is_written = true;
    }
}

/* If the copy alone reads all that these lookups write, and keeps its rows whole, they write there instead.
 */
static bool take_over(const draft_step *copy, draft_step **writers, size_t count, size_t round) {
    enum { TO, FROM };
    const loop_nest *nest = &((const copy_parameters *)copy->parameters)->tiles.nest;
    const tensor *to = &copy->operands[FIRST_OUTPUT];
    const draft_buffer *source = buffer_of(&copy->operands[0]);
    const bag_marks *passed = marks_of(to, round);
    int64_t width = nest->sizes[0];
    int64_t row_step = nest->strides[1][TO];
    bool by_rows = nest->rank == 2 && nest->strides[1][FROM] == width && row_step >= width;
    bool can = source->role == BUFFER_TEMPORARY && source->mentions == count + 1 &&
               nest->count * dtype_size(to->dtype) == source->placeholder.bytes &&
               nest->strides[0][TO] == 1 && nest->strides[0][FROM] == 1 && (by_rows || nest->rank == 1) &&
               buffer_of(to)->role != BUFFER_INPUT && !passed->is_read &&
               (!passed->is_written || are_apart(passed->written, footprint_of(to)));
    for (size_t i = 0; i < count && can; i++) {
        const bag_run *run = &((const pooling_parameters *)writers[i]->parameters)->run;
        const tensor *out = output_of(writers[i]);
        can = out->storage == &source->placeholder && out->dtype == to->dtype &&
              (!by_rows || (run->pooling != RUSH_POOL_NONE && run->output_steps.row == width &&
                            out->offset + run->table.width <= width));
    }
    for (size_t i = 0; i < count && can; i++) {
        tensor *out = output_of(writers[i]);
        out->storage = to->storage;
        out->offset += to->offset;
        if (by_rows) ((pooling_parameters *)writers[i]->parameters)->run.output_steps.row = row_step;
        if (by_rows) out->strides[0] = row_step;
    }
    return can;
}

static void take_over_copies(draft *d, gathering members, size_t round, size_t *effort) {
    size_t unread = 0; /* results */
    for (size_t i = members.begin; i < members.end; i++) {
        mark_passed(d->steps[i], round);
        bag_marks *m = marks_of(output_of(d->steps[i]), round);
        if (m->writer_count++ > 0) continue;
        m->writers = &d->steps[i];
        unread++;
    }
    for (size_t i = members.end; i < d->step_count && unread > 0 && *effort > 0; i++, --*effort) {
        draft_step *step = d->steps[i];
        bool is_taken = false;
        for (int k = 0; k < FIRST_OUTPUT && step->kernel; k++) {
            bag_marks *m = marks_of(&step->operands[k], round);
            if (!m || !m->writers) continue;
            is_taken = step->kernel == &copy_kernel && take_over(step, m->writers, m->writer_count, round);
            m->writers = NULL;
            unread--;
        }
        if (step->kernel) mark_passed(step, round);
        /* Later rounds pass over it as a step that touches nothing. */
        if (is_taken) *step = (draft_step){0};
    }
}

rush_status draft_gather_bags(draft *d) {
    size_t first = 0;
    while (first < d->step_count && !pools(d->steps[first]))
        first++;
    if (first == d->step_count) return RUSH_OK;
    draft_step **spare = ARENA_NEW(&d->context.memory, draft_step *, d->step_count);
    if (!spare) return RUSH_OUT_OF_MEMORY;
    for (size_t i = 0; i < d->step_count; i++) {
        for (int k = 0; k < WORKSPACE; k++) {
            if (buffer_of(&d->steps[i]->operands[k])) buffer_of(&d->steps[i]->operands[k])->mentions++;
        }
    }
    size_t effort = MAX_SEARCHES * d->step_count;
    for (size_t round = 0; first < d->step_count; first++) {
        if (!pools(d->steps[first])) continue;
        gathering members = reorder(d, first, choose_members(d, first, ++round), spare);
        take_over_copies(d, members, ++round, &effort);
        first = members.end - 1;
    }
    draft_compact(d);
    return RUSH_OK;
}
