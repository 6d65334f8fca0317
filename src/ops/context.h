/* Where operators send their work. An operator never touches data itself: it asks for temporaries and
 * launches kernels on views. Called eagerly, each launch runs at once; under the planner, it is recorded. */
#ifndef RUSH_OPS_CONTEXT_H
#define RUSH_OPS_CONTEXT_H

#include "base/arena.h"
#include "kernels/kernel.h"
#include "tensor/view.h"

typedef struct launch {
    const kernel *kernel;
    const void *parameters;
    size_t parameter_size;
    const tensor *inputs[MAX_KERNEL_INPUTS]; /* every element that the kernel reads is in one of these */
    const tensor *outputs[MAX_KERNEL_OUTPUTS];
    int64_t workspace_bytes;
    bool is_random; /* so it may not be computed ahead of time */
    double flops;   /* for the profile */
    double bytes;   /* for the profile; 0 means the sum of the operands */
} launch;

#define PARAMETERS(p) .parameters = &(p), .parameter_size = sizeof(p)

typedef struct recorder {
    rush_status (*add_placeholder)(struct recorder *self, int64_t bytes, storage **placeholder);
    rush_status (*add_launch)(struct recorder *self, const launch *work);
    bool is_dry; /* nothing will run, so constants that are said to be on a GPU are still on the CPU */
} recorder;

/* Whether a GPU may round the factors of a float32 product to TF32. */
typedef enum tf32_rule { TF32_AS_PROCESS, TF32_FORBIDDEN, TF32_ALLOWED } tf32_rule;

/* The first failure sticks, and turns later launches into no-ops, so a sequence is checked once. */
typedef struct op_context {
    rush_status status;
    int threads;
    bool shapes_only;
    rush_device device; /* where launches run, and temporaries are */
    tf32_rule tf32;
    recorder *recorder; /* NULL when eager */
    bool wants_data;    /* read_now met a placeholder */
    double *allowance;  /* the bytes that eager launches may still move; NULL for no limit */
    arena memory;
    storage **owned;
    size_t owned_count;
} op_context;

/* A launch that would overdraw the allowance fails, and leaves it below 0. Arithmetic counts at this rate. */
#define FLOPS_PER_BYTE 64

/* Frees the temporaries that nobody has retained. */
void context_free(op_context *context);

/* Keeps the first failure. */
void context_note(op_context *context, rush_status status);

bool context_allows_tf32(const op_context *context);

/* The dtype of a launch's gpu_call. */
static inline rush_dtype launch_dtype(const launch *work) {
    return (work->inputs[0] ? work->inputs[0] : work->outputs[0])->dtype;
}

/* Takes over a reference, even on failure. */
RUSH_MUST_USE rush_status context_own(op_context *context, storage *memory);

/* Gives a described tensor storage on the context's device, which lives as long as the context. */
void context_allocate(op_context *context, tensor *t);

/* A dense tensor with the sizes of `like`. */
tensor new_temporary(op_context *context, const tensor *like, rush_dtype dtype, dim_order order);
tensor new_row_major(op_context *context, rush_dtype dtype, int rank, const int64_t *sizes);

/* Does nothing if the first output is empty. */
void emit(op_context *context, const launch *work);

#endif
