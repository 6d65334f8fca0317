/* A pointwise step that alone reads a matmul's result becomes part of that matmul's store. Views are already
 * resolved, so it makes no difference what reshaping lay between the two. */
#include "graph/draft.h"
#include "kernels/matmul.h"

static bool has_epilogue(const draft_step *step) {
    const kernel_set *kernels = kernels_for(step->operands[FIRST_OUTPUT].dtype);
    return step->kernel == &kernels->matmul || step->kernel == &kernels->depthwise;
}

/* Whether it walks tensors of the writer's dtype in step, over exactly what the writer wrote. */
static bool reads_result_plainly(const draft_step *step, int input, const draft_step *writer) {
    const pointwise_parameters *p = pointwise_of(step);
    const loop_nest *nest = &p->tiles.nest;
    const tensor *result = &writer->operands[FIRST_OUTPUT];
    bool plain = step->kernel == &kernels_for(result->dtype)->pointwise && p->output_dtype == result->dtype &&
                 nest->rank <= 1 && nest->count == tensor_numel(result) &&
                 step->operands[input].offset == result->offset;
    for (int k = 0; k < nest->operand_count; k++) {
        plain &= nest->count == 1 || nest->strides[0][k] == 1;
        plain &= k == 0 || (!p->inputs[k - 1].is_number && p->inputs[k - 1].dtype == result->dtype &&
                            p->inputs[k - 1].rounded_to == result->dtype);
    }
    return plain;
}

/* The fused step runs where the pointwise one did, and writes its output while still reading. */
static bool can_move(const draft_step *writer, size_t written_at, const draft_buffer *output) {
    bool can = true;
    for (int k = 0; k < FIRST_OUTPUT; k++) {
        const draft_buffer *b = buffer_of(&writer->operands[k]);
        can &= !b || (b != output && b->last_write < written_at);
    }
    return can;
}

static bool can_fuse(const draft_step *step, size_t position, int input) {
    const pointwise_parameters *p = pointwise_of(step);
    const draft_buffer *result = buffer_of(&step->operands[input]);
    const draft_buffer *output = buffer_of(&step->operands[FIRST_OUTPUT]);
    const draft_step *writer = result ? result->fusable_writer : NULL;
    if (!writer || !reads_result_plainly(step, input, writer) ||
        !can_move(writer, result->last_write, output))
        return false;
    bool in_place = output == result && step->operands[FIRST_OUTPUT].offset == step->operands[input].offset;
    bool last_read = output != result && result->role == BUFFER_TEMPORARY && result->last_use == position;
    if ((!in_place && !last_read) ||
        ((const matmul_parameters *)writer->parameters)->activation != FN_convert)
        return false;
    if (p->tiles.nest.operand_count == 2) return true;
    const draft_buffer *residual = buffer_of(&step->operands[1 - input]);
    return p->function == FN_add && !writer->operands[MATMUL_RESIDUAL].storage && residual != result &&
           residual != output;
}

static rush_status fuse(draft *d, draft_step *step, size_t position, int input) {
    const pointwise_parameters *p = pointwise_of(step);
    draft_step *writer = buffer_of(&step->operands[input])->fusable_writer;
    draft_step fused = *writer;
    bool adds = p->function == FN_add;
    fused.label = arena_format(&d->context.memory, "%s+%s", writer->label, step->label);
    fused.operands[FIRST_OUTPUT] = step->operands[FIRST_OUTPUT];
    if (adds) {
        fused.operands[MATMUL_RESIDUAL] = step->operands[1 - input];
        fused.bytes += (double)tensor_bytes(&step->operands[FIRST_OUTPUT]);
    } else {
        ((matmul_parameters *)fused.parameters)->activation = p->function;
    }
    for (int k = 0; k < FIRST_OUTPUT; k++) {
        draft_buffer *b = buffer_of(&fused.operands[k]);
        if (b && b->last_use < position) b->last_use = position;
    }
    writer->kernel = NULL;
    *step = fused;
    return fused.label ? RUSH_OK : RUSH_OUT_OF_MEMORY;
}

rush_status draft_fuse(draft *d) {
    for (draft_buffer *b = d->buffers; b; b = b->next)
        b->last_write = 0;
    for (size_t position = 1; position <= d->step_count; position++) {
        draft_step *step = d->steps[position - 1];
        for (int input = 0; input < 2 && pointwise_of(step); input++) {
            if (can_fuse(step, position, input)) TRY(fuse(d, step, position, input));
        }
        for (int k = 0; k < STEP_OPERANDS; k++) {
            draft_buffer *b = buffer_of(&step->operands[k]);
            if (!b) continue;
            b->fusable_writer = k == FIRST_OUTPUT && has_epilogue(step) ? step : NULL;
            if (k >= FIRST_OUTPUT) b->last_write = position;
        }
    }
    draft_remove_dead_steps(d);
    return RUSH_OK;
}
