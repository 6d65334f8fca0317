/* A step that alone reads a kernel's result can become part of that kernel's store: an addition or an
 * activation after a matmul, or the copy of its rows into a concatenation. Views are already resolved, so it
 * makes no difference what reshaping lay between the two. */
#include "gpu/products.h"
#include "graph/draft.h"
#include "kernels/direct_convolution.h"
#include "kernels/reduction.h"
#include "kernels/winograd.h"

/* Each gives the step's parameters if it runs that kernel, and otherwise NULL. */

static matmul_parameters *product_of(const draft_step *step) {
    rush_dtype dtype = step->operands[FIRST_OUTPUT].dtype;
    bool is = step->kernel == &kernels_for(dtype)->matmul || step->kernel == direct_convolution_for(dtype) ||
              step->kernel == &winograd_for(dtype)->convolve;
    return is ? step->parameters : NULL;
}

static gpu_epilogue *epilogue_of(const draft_step *step) {
    return gpu_epilogue_of(step->kernel, step->parameters);
}

static bag_parameters *bags_of(const draft_step *step) {
    return step->kernel == &kernels_for(step->operands[FIRST_OUTPUT].dtype)->embedding_bag ? step->parameters
                                                                                           : NULL;
}

/* The step that wrote exactly what `nest` reads of this input, if nothing else reads it, and if it can run
 * in this step's place and write this step's output. */
static draft_step *sole_writer(const draft_step *step, size_t position, int input, const loop_nest *nest) {
    const tensor *read = &step->operands[input];
    const tensor *out = &step->operands[FIRST_OUTPUT];
    const draft_buffer *result = buffer_of(read);
    draft_step *writer = result ? result->fusable_writer : NULL;
    if (!writer) return NULL;
    const tensor *written = &writer->operands[FIRST_OUTPUT];
    bool suits = read->offset == written->offset && nest->count == tensor_numel(written) &&
                 out->dtype == written->dtype;
    if (buffer_of(out) == result)
        suits &= out->offset == read->offset;
    else
        suits &= result->role == BUFFER_TEMPORARY && result->last_use == position;
    for (int k = 0; k < FIRST_OUTPUT; k++) {
        const draft_buffer *b = buffer_of(&writer->operands[k]);
        suits &= !b || (b != buffer_of(out) && b->last_write < result->last_write);
    }
    return suits ? writer : NULL;
}

static void take_place(draft_step *writer, draft_step *step, size_t position) {
    writer->operands[FIRST_OUTPUT] = step->operands[FIRST_OUTPUT];
    *step = *writer;
    writer->kernel = NULL;
    for (int k = 0; k < FIRST_OUTPUT; k++) {
        draft_buffer *b = buffer_of(&step->operands[k]);
        if (b && b->last_use < position) b->last_use = position;
    }
}

/* Whether it walks, in step and without gaps, tensors that all have the dtype that it computes in. */
static bool is_flat(const draft_step *step) {
    const pointwise_parameters *p = pointwise_of(step);
    const loop_nest *nest = &p->tiles.nest;
    bool flat = step->kernel == &kernels_for(p->output_dtype)->pointwise && nest->rank <= 1;
    for (int k = 0; k < nest->operand_count; k++) {
        flat &= nest->count == 1 || nest->strides[0][k] == 1;
        flat &= k == 0 || (!p->inputs[k - 1].is_number && p->inputs[k - 1].dtype == p->output_dtype &&
                           p->inputs[k - 1].rounded_to == p->output_dtype);
    }
    return flat;
}

bool gains_alone(const draft_step *step) {
    enum { LEAST_ELEMENTS = 65536 };
    const pointwise_parameters *p = step->parameters;
    return step->kernel == &kernels_for(RUSH_FLOAT32)->pointwise && p->tiles.nest.operand_count == 2 &&
           p->tiles.nest.count >= LEAST_ELEMENTS && pointwise_is_costly(p->function);
}

/* Whether a product's or a convolution's store has no activation yet, and so can take more. */
static bool has_open_store(const draft_step *step) {
    if (epilogue_of(step)) return epilogue_of(step)->activation == ACTIVATION_NONE;
    return product_of(step) && product_of(step)->activation == FN_convert;
}

/* On a GPU, the libraries have only a few. */
static bool take_activation(const draft *d, const draft_step *writer, const draft_step *step) {
    pointwise_function function = pointwise_of(step)->function;
    gpu_epilogue *epilogue = epilogue_of(writer);
    if (epilogue) {
        epilogue->activation = gpu_activation_for(writer->kernel, epilogue, function);
        return epilogue->activation != ACTIVATION_NONE;
    }
    if (d->has_generated_kernels && gains_alone(step)) return false;
    product_of(writer)->activation = function;
    return true;
}

static rush_status fuse_pointwise(draft *d, draft_step *step, size_t position, int input) {
    const pointwise_parameters *p = pointwise_of(step);
    draft_step *writer = sole_writer(step, position, input, &p->tiles.nest);
    if (!writer || !has_open_store(writer) || !is_flat(step)) return RUSH_OK;
    if (p->tiles.nest.operand_count == 2) {
        if (!take_activation(d, writer, step)) return RUSH_OK;
    } else {
        /* The kernel stores partial sums in its output before it reads the residual. */
        const tensor *residual = &step->operands[1 - input];
        if (p->function != FN_add || writer->operands[MATMUL_RESIDUAL].storage ||
            residual->storage == step->operands[input].storage ||
            residual->storage == step->operands[FIRST_OUTPUT].storage)
            return RUSH_OK;
        writer->operands[MATMUL_RESIDUAL] = *residual;
        writer->bytes += (double)tensor_bytes(residual);
    }
    writer->label = arena_format(&d->context.memory, "%s+%s", writer->label, step->label);
    take_place(writer, step, position);
    return step->label ? RUSH_OK : RUSH_OUT_OF_MEMORY;
}

/* How far apart the kernel puts the rows of its output, if that is free to change; at first, their width. */
static int64_t *row_step_of(const draft_step *step) {
    matmul_parameters *product = product_of(step);
    if (product && product->batches.count == 1 && !step->operands[MATMUL_RESIDUAL].storage)
        return &product->c_row_step;
    return bags_of(step) && !step->operands[FIRST_OUTPUT + 1].storage ? &bags_of(step)->output_step : NULL;
}

static void fuse_copy(draft_step *step, size_t position) {
    enum { TO, FROM };
    const loop_nest *nest = &((const copy_parameters *)step->parameters)->tiles.nest;
    draft_step *writer = sole_writer(step, position, 0, nest);
    int64_t *row_step = writer ? row_step_of(writer) : NULL;
    if (!row_step || step->operands[0].storage == step->operands[FIRST_OUTPUT].storage ||
        nest->strides[0][TO] != 1 || nest->strides[0][FROM] != 1)
        return;
    bool by_rows = nest->rank == 2 && nest->sizes[0] == *row_step && nest->strides[1][FROM] == *row_step &&
                   nest->strides[1][TO] >= *row_step;
    if (by_rows) *row_step = nest->strides[1][TO];
    if (by_rows || nest->rank == 1) take_place(writer, step, position);
}

rush_status draft_fuse(draft *d) {
    for (draft_buffer *b = d->buffers; b; b = b->next)
        b->last_write = 0;
    for (size_t position = 1; position <= d->step_count; position++) {
        draft_step *step = d->steps[position - 1];
        for (int input = 0; input < 2 && pointwise_of(step); input++)
            TRY(fuse_pointwise(d, step, position, input));
        if (step->kernel == &copy_kernel) fuse_copy(step, position);
        bool can_absorb = (product_of(step) || epilogue_of(step) || bags_of(step)) &&
                          is_dense(&step->operands[FIRST_OUTPUT]);
        for (int k = 0; k < STEP_OPERANDS; k++) {
            draft_buffer *b = buffer_of(&step->operands[k]);
            if (!b) continue;
            b->fusable_writer = k == FIRST_OUTPUT && can_absorb ? step : NULL;
            if (k >= FIRST_OUTPUT) b->last_write = position;
        }
    }
    draft_remove_dead_steps(d);
    return RUSH_OK;
}
