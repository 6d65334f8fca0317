#include "ops/context.h"

#include "device/cuda.h"
#include "device/memory.h"
#include "ops/gpu_kernels.h"
#include "ops/lowering.h"

#include <stdlib.h>

void context_free(op_context *context) {
    for (size_t i = 0; i < context->owned_count; i++)
        storage_release(context->owned[i]);
    arena_free(&context->memory);
}

void context_note(op_context *context, rush_status status) {
    if (context->status == RUSH_OK) context->status = status;
}

bool context_allows_tf32(const op_context *context) {
    return context->tf32 == TF32_AS_PROCESS ? rush_cuda_allows_tf32() : context->tf32 == TF32_ALLOWED;
}

rush_status context_own(op_context *context, storage *memory) {
    storage **owned = arena_extend(&context->memory, context->owned, context->owned_count, sizeof(storage *));
    if (!owned) {
        storage_release(memory);
        return RUSH_OUT_OF_MEMORY;
    }
    context->owned = owned;
    owned[context->owned_count++] = memory;
    return RUSH_OK;
}

static rush_status spend(op_context *context, double bytes) {
    if (!context->allowance) return RUSH_OK;
    *context->allowance -= bytes;
    return *context->allowance >= 0 ? RUSH_OK : FAIL(RUSH_UNSUPPORTED, "it takes too much memory or time");
}

/* By their elements, since a view that repeats one takes as long as any other. */
static double cost_of(const launch *work) {
    double bytes = (double)work->workspace_bytes + work->flops / FLOPS_PER_BYTE;
    for (int i = 0; i < MAX_KERNEL_INPUTS; i++)
        bytes += work->inputs[i] ? (double)tensor_bytes(work->inputs[i]) : 0;
    for (int i = 0; i < MAX_KERNEL_OUTPUTS; i++)
        bytes += work->outputs[i] ? (double)tensor_bytes(work->outputs[i]) : 0;
    return bytes;
}

static rush_status allocate(op_context *context, tensor *t) {
    t->device = context->device;
    if (context->recorder)
        return context->recorder->add_placeholder(context->recorder, tensor_range(t).end, &t->storage);
    TRY(spend(context, (double)tensor_range(t).end));
    TRY(tensor_allocate(t));
    return context_own(context, t->storage);
}

void context_allocate(op_context *context, tensor *t) {
    if (context->status == RUSH_OK) context->status = allocate(context, t);
    if (context->status != RUSH_OK) t->storage = NULL;
}

static tensor new_dense(op_context *context, rush_dtype dtype, int rank, const int64_t *sizes,
                        dim_order order) {
    /* Should the sizes be refused, an empty tensor of that rank keeps the caller's views harmless. */
    tensor t = {.dtype = dtype, .rank = (int)min64(rank, RUSH_MAX_RANK)};
    if (context->status == RUSH_OK) context->status = tensor_describe(dtype, rank, sizes, NULL, &t);
    set_strides(&t, order);
    context_allocate(context, &t);
    return t;
}

tensor new_temporary(op_context *context, const tensor *like, rush_dtype dtype, dim_order order) {
    return new_dense(context, dtype, like->rank, like->sizes, order);
}

tensor new_row_major(op_context *context, rush_dtype dtype, int rank, const int64_t *sizes) {
    return new_dense(context, dtype, rank, sizes, ROW_MAJOR);
}

static rush_status run_by_hand(const op_context *context, gpu_kernel *run, const launch *work,
                               kernel_io *io) {
    int device = context->device.index;
    if (work->workspace_bytes > 0) TRY(cuda_allocate(device, work->workspace_bytes, &io->workspace));
    gpu_faults faults = {device};
    rush_status status = run(
        &(gpu_call){device, launch_dtype(work), work->parameters, io, &faults, context_allows_tf32(context)});
    cuda_free(device, io->workspace);
    return gpu_faults_finish(&faults, status);
}

static rush_status run_now(op_context *context, const launch *work) {
    if (context->allowance) TRY(spend(context, cost_of(work)));
    bool is_on_gpu = context->device.type == RUSH_DEVICE_CUDA;
    gpu_kernel *by_hand = is_on_gpu ? gpu_kernel_for(work->kernel) : NULL;
    if (is_on_gpu && !by_hand) return run_lowered(context, work);
    kernel_io io = {.threads = context->threads};
    /* Outputs go first: a mutable access may move storage that an input also views. */
    for (int i = 0; i < MAX_KERNEL_OUTPUTS && work->outputs[i]; i++) {
        tensor output = *work->outputs[i];
        TRY(rush_tensor_mutable_data(&output, &io.outputs[i]));
    }
    for (int i = 0; i < MAX_KERNEL_INPUTS; i++)
        io.inputs[i] = work->inputs[i] ? rush_tensor_const_data(work->inputs[i]) : NULL;
    if (by_hand) return run_by_hand(context, by_hand, work, &io);
    if (work->workspace_bytes > 0) TRY(host_allocate(work->workspace_bytes, &io.workspace));
    rush_status status = work->kernel->run(work->parameters, &io);
    host_free(io.workspace);
    return status;
}

void emit(op_context *context, const launch *work) {
    if (context->status != RUSH_OK || tensor_numel(work->outputs[0]) == 0) return;
    if (context->recorder)
        context->status = context->recorder->add_launch(context->recorder, work);
    else
        context->status = run_now(context, work);
}
