/* Computes, while planning, what depends only on shapes and weights: positions, masks, offsets. */
#include "graph/draft.h"

/* Every cached plan keeps its own copy, so larger results are computed on each run instead. */
#define MAX_FOLDED_BYTES (INT64_C(4) << 20)

/* A chain of in-place writes can take a sweep for each. In a draft that needs more, nothing is folded. */
#define MAX_SWEEPS 16

static bool step_varies(const draft_step *step) {
    bool varies = step->is_random;
    for (int k = 0; k < WORKSPACE; k++) {
        const draft_buffer *b = buffer_of(&step->operands[k]);
        /* Writing ahead of time would show the new contents to an earlier reader. */
        varies |= b && (b->varies || (k >= FIRST_OUTPUT && b->read_by_varying_step));
    }
    return varies;
}

/* One sweep. It must be repeated if a buffer turns out to vary after a step that wrote it was taken not to.
 */
static bool spread_variation(draft *d) {
    bool repeat = false;
    for (draft_buffer *b = d->buffers; b; b = b->next) {
        b->read_by_varying_step = false;
        b->last_write = 0;
    }
    for (size_t i = 0; i < d->step_count; i++) {
        bool varies = step_varies(d->steps[i]);
        for (int k = 0; k < STEP_OPERANDS; k++) {
            draft_buffer *b = buffer_of(&d->steps[i]->operands[k]);
            if (!b) continue;
            if (k < FIRST_OUTPUT) {
                b->read_by_varying_step |= varies;
                continue;
            }
            repeat |= varies && !b->varies && b->last_write > 0;
            b->varies |= varies;
            b->last_write = i + 1;
        }
    }
    return repeat;
}

static rush_status run_now(const draft *d, const draft_step *step) {
    tensor operands[WORKSPACE];
    for (int k = 0; k < WORKSPACE; k++) {
        operands[k] = step->operands[k];
        draft_buffer *b = buffer_of(&operands[k]);
        if (b && !b->folded) TRY(storage_allocate_on(d->context.device, b->placeholder.bytes, &b->folded));
        if (b) {
            b->role = BUFFER_FOLDED;
            operands[k].storage = b->folded;
        }
    }
    launch work = launch_of(step, operands);
    op_context eager = {.threads = d->context.threads, .device = d->context.device, .tf32 = d->context.tf32};
    emit(&eager, &work);
    context_free(&eager);
    return error_at_node(eager.status, step->node);
}

static void find_variation(draft *d, int64_t most_bytes) {
    for (draft_buffer *b = d->buffers; b; b = b->next)
        b->varies = b->role != BUFFER_TEMPORARY || b->placeholder.bytes > most_bytes;
    for (int sweep = 0; sweep < MAX_SWEEPS; sweep++) {
        if (!spread_variation(d)) return;
    }
    for (draft_buffer *b = d->buffers; b; b = b->next)
        b->varies = true;
}

rush_status draft_fold(draft *d) {
    find_variation(d, INT64_MAX);
    for (size_t i = 0; i < d->step_count; i++)
        d->steps[i]->is_invariant = !step_varies(d->steps[i]);
    find_variation(d, MAX_FOLDED_BYTES);
    for (draft_buffer *b = d->buffers; b; b = b->next) {
        b->is_needed = b->read_by_varying_step;
        b->read_by_varying_step = false;
    }
    for (size_t i = 0; i < d->step_count; i++) {
        draft_step *step = d->steps[i];
        if (step_varies(step)) continue;
        if (!d->is_probe) TRY(run_now(d, step));
        step->kernel = NULL;
        d->folded_count++;
        for (int k = 0; k < WORKSPACE; k++) {
            draft_buffer *b = buffer_of(&step->operands[k]);
            if (!b || b->is_needed || b->last_use != i + 1) continue;
            storage_release(b->folded);
            b->folded = NULL;
        }
    }
    draft_remove_dead_steps(d);
    return RUSH_OK;
}
