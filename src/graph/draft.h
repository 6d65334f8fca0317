/* A plan in the making. The graph is run once on placeholders, which resolves every size, view and alias
 * and leaves a list of kernel launches over buffers. The passes below rewrite that list, in this order. */
#ifndef RUSH_GRAPH_DRAFT_H
#define RUSH_GRAPH_DRAFT_H

#include "gpu/kernels.h"
#include "graph/generated.h"
#include "graph/segment.h"
#include "ops/lowering.h"

/* A request binds the last two. The model's state is among the inputs, after the caller's. */
typedef enum buffer_role { BUFFER_TEMPORARY, BUFFER_FOLDED, BUFFER_INPUT, BUFFER_OUTPUT } buffer_role;

/* Bytes that lie from `begin` to `end`, and within the first row or its repeats at a period that is not 0. */
typedef struct footprint {
    int64_t begin, first_row_end, end, period;
} footprint;

/* What some steps do to a buffer, as one sweep of draft_gather_bags has seen. */
typedef struct bag_marks {
    size_t round;
    bool is_read, is_written;
    footprint written;
    struct draft_step **writers; /* the lookups whose result it is, until a step reads it */
    size_t writer_count;
} bag_marks;

/* The rows that later steps need, of a buffer that is cut into `rows` equal ones. */
typedef struct row_demand {
    int64_t rows;
    uint32_t reasons; /* a bit for each of those that draft_skip_rows has found */
    bool is_whole;
} row_demand;

typedef struct draft_buffer {
    storage placeholder; /* first, so that a tensor's storage leads here */
    struct draft_buffer *next;
    buffer_role role;
    size_t index; /* among the inputs and then the outputs */
    bool is_written;
    unsigned dtypes;     /* a bit for each that a step takes it as */
    storage *folded;     /* the contents, once computed */
    int64_t slab_offset; /* -1 until placed */

    /* Each pass's own. Steps are counted from 1. */
    size_t last_use, last_write, write_count;
    bool is_needed, varies, read_by_varying_step;
    struct draft_step *fusable_writer;
    size_t mentions;
    bag_marks marks;
    row_demand demand;
    struct occupant *occupant; /* while it is alive in the slab */
} draft_buffer;

enum { FIRST_OUTPUT = MAX_KERNEL_INPUTS, WORKSPACE = FIRST_OUTPUT + MAX_KERNEL_OUTPUTS, STEP_OPERANDS };

/* A group has one region, or one for each piece of a concatenation that it reads. */
#define MAX_GROUP_REGIONS 4

/* A step with no kernel has been removed. An operand with no storage is absent. */
typedef struct draft_step {
    const kernel *kernel;
    void *parameters;
    size_t parameter_size;
    tensor operands[STEP_OPERANDS];
    const graph_node *node;
    const char *label;
    bool is_random;
    bool is_invariant; /* it depends only on shapes and weights */
    double flops, bytes;
    row_demand needed; /* has reasons if it passes over rows */
    bool waits_for_bags;
    bool joins_previous; /* both are lookups, and may run at once */

    /* A group's last step leads it: it has the regions, and starts the list of the others. */
    region *regions[MAX_GROUP_REGIONS];
    int region_count;
    const struct draft_step *leader;
    struct draft_step *next_member;
    int follower_count; /* the length of that list */

    /* A generated kernel's parameters are its scalars. Of the operands it keeps an output and the workspace.
     */
    const te_cpu_kernel *generated;
    te_cuda_program *program; /* its counterpart on a GPU */
    tensor *buffers;
    int buffer_count;
    uint32_t overwritable; /* a bit for each buffer that the output may take the place of */
    const char *fused;     /* the labels of the steps that it replaced */
} draft_step;

static inline int step_tensor_count(const draft_step *step) {
    return STEP_OPERANDS + step->buffer_count;
}

/* The operands, and then the buffers. */
static inline const tensor *step_tensor(const draft_step *step, int index) {
    return index < STEP_OPERANDS ? &step->operands[index] : &step->buffers[index - STEP_OPERANDS];
}

/* As launch_dtype. */
static inline rush_dtype step_dtype(const draft_step *step) {
    return step->operands[step->operands[0].storage ? 0 : FIRST_OUTPUT].dtype;
}

/* A large step of float32 maths. Generated code interleaves the polynomials of several vectors, so it beats
 * the built-in loop even with nothing to fuse, and even where that loop is a matmul's epilogue. */
bool gains_alone(const draft_step *step);

typedef struct draft {
    recorder recorder; /* first, so that the recorder leads here */
    op_context context;
    const graph_node *current_node;
    draft_buffer *buffers;
    draft_step **steps;
    size_t step_count, folded_count;
    size_t first_output, bound_count; /* among the buffers that a request binds */
    segment_end end;
    int64_t slab_bytes;
    bool has_generated_kernels;
    bool is_probe; /* it will never run, so folding computes nothing */
    bool is_on_gpu;
    json_t *gpu_gaps; /* if set, steps with no GPU path are listed here, by operator */
} draft;

/* On a GPU, even one step is a generated kernel. */
static inline bool leads_group(const draft *d, const draft_step *step) {
    return step->region_count > 0 && (d->is_on_gpu || step->next_member || gains_alone(step));
}

/* NULL for a constant or an absent operand. */
static inline draft_buffer *buffer_of(const tensor *t) {
    return t->storage && !t->storage->buffer ? (draft_buffer *)t->storage : NULL;
}

/* Traces, and runs the passes up to draft_join_copies, from draft_fuse on only if asked. It starts from a
 * zeroed draft, which needs draft_free whatever happens. */
RUSH_MUST_USE rush_status draft_prepare(draft *d, const graph *g, const segment_start *start, int threads,
                                        bool fuse);
void draft_free(draft *d);

RUSH_MUST_USE rush_status draft_add_buffer(draft *d, buffer_role role, int64_t bytes, storage **placeholder);

/* The step as a launch on `operands`, which stand for its own. */
launch launch_of(const draft_step *step, const tensor *operands);

/* `r` has room for its nodes. A region that overflows is not lowered. */
lowering lower_step(const draft_step *step, region *r);

/* NULL if the step runs on a GPU as its lowering, or not at all. */
gpu_kernel *gpu_kernel_of(const draft_step *step);

RUSH_MUST_USE rush_status draft_trace(draft *d, const graph *g, const segment_start *start);

/* Closes the gaps that removed steps leave, and sets each buffer's last_use. */
void draft_compact(draft *d);

/* Sets each buffer's last_write and write_count. */
void draft_note_writes(draft *d);

/* Compacts too. */
void draft_remove_dead_steps(draft *d);

/* Runs now the steps that depend only on shapes and weights. */
RUSH_MUST_USE rush_status draft_fold(draft *d);

/* Moves residuals, activations and copies into the store of the kernel before them. */
RUSH_MUST_USE rush_status draft_fuse(draft *d);

/* On the CPU, has a lookup whose indices are a strided copy read the original. */
void draft_read_indices_in_place(draft *d);

/* Moves independent lookups next to each other, and has them write where their results are copied to. */
RUSH_MUST_USE rush_status draft_gather_bags(draft *d);

/* On the CPU, has matmuls and attention pass over the rows that a later slice or mask drops. */
RUSH_MUST_USE rush_status draft_skip_rows(draft *d);

/* On a GPU, makes one step of adjacent copies from the inputs. It has their operands as its buffers. */
RUSH_MUST_USE rush_status draft_join_copies(draft *d);
extern const kernel joined_copies_kernel;

/* Gathers into groups the steps that could be one generated kernel. It changes nothing that runs. */
RUSH_MUST_USE rush_status draft_group(draft *d);

/* Replaces each group that matches one of the kernels. */
RUSH_MUST_USE rush_status draft_substitute(draft *d, const generated_kernels *kernels);

/* Gives each step that is left on a GPU, unless its kernel is written by hand, the general program for its
 * lowering. */
RUSH_MUST_USE rush_status draft_lower(draft *d);

/* Makes one step of the lookups that were gathered. It has their operands as its buffers. */
RUSH_MUST_USE rush_status draft_join_bags(draft *d);

/* It finds its buffers' addresses at the start of its workspace, and names the node of a failure itself. */
extern const kernel joined_bags_kernel;

/* Its workspace is an array on the host, of those addresses. */
gpu_kernel joined_bags_on_gpu;

/* Given the step's parameters, and the value of its fault flag. */
const graph_node *node_of_bad_bag(const void *parameters, int fault);

/* Gives each temporary its place in the slab. */
RUSH_MUST_USE rush_status draft_place(draft *d);

/* The step's parameters if it is a pointwise one; otherwise NULL. */
const struct pointwise_parameters *pointwise_of(const draft_step *step);

#endif
