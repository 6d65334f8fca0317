/* Tensor expressions: say what to compute, reshape the loops, and get native code for the CPU or the GPU.
 *
 * A context owns every handle made in it but kernels, and one thread uses it at a time. Names are for people,
 * and never reach generated code.
 *
 * A builder, which is a function that gives a handle, gives NULL when it fails. The first failure sticks:
 * from then on all builders give NULL, and they accept it too, so calls may be nested and checked once. The
 * next function that gives a status reports that failure, and clears it. */
#ifndef RUSHLIGHT_TE_H
#define RUSHLIGHT_TE_H

#include <rushlight/value.h>

RUSH_BEGIN_DECLARATIONS

typedef struct rush_te_context rush_te_context;
typedef struct rush_te_expr rush_te_expr;
typedef struct rush_te_reducer rush_te_reducer;
typedef struct rush_te_buffer rush_te_buffer;
typedef struct rush_te_nest rush_te_nest;
typedef struct rush_te_stmt rush_te_loop;
typedef struct rush_te_kernel rush_te_kernel;

RUSH_API RUSH_MUST_USE rush_status rush_te_context_create(rush_te_context **context);
RUSH_API void rush_te_context_destroy(rush_te_context *c);

/* Reports and clears a builder's failure. */
RUSH_API RUSH_MUST_USE rush_status rush_te_take_status(rush_te_context *c);

/* Expressions. Each call makes a new variable, whatever its name. */

/* An int64 that is never negative, found from the inputs' shapes or passed as an argument. */
RUSH_API const rush_te_expr *rush_te_size_variable(rush_te_context *c, const char *name);
/* A scalar argument, or an operand of a reducer. */
RUSH_API const rush_te_expr *rush_te_variable(rush_te_context *c, const char *name, rush_dtype dtype);
/* An index for rush_te_compute or rush_te_reduce to range over. Tensors may share axes. */
RUSH_API const rush_te_expr *rush_te_axis(rush_te_context *c, const char *name);

/* A bool, an int or a float that, like a Python number in PyTorch, takes the dtype of the other operands. On
 * its own it is bool, int64 or float32. Cast it for a constant of a fixed dtype. */
RUSH_API const rush_te_expr *rush_te_number(rush_te_context *c, rush_value number);

/* A pointwise function under PyTorch's name, with its type promotion: "add", "div", "floor_divide", "exp",
 * "lt", "logical_and", "clamp" and so on. An integer division by zero fails the kernel's call. "where" takes
 * a bool and two values, and only the chosen one can fail. */
RUSH_API const rush_te_expr *rush_te_apply(rush_te_context *c, const char *function,
                                           const rush_te_expr *const *operands, size_t count);
/* Lists those functions: the name at `index`, or NULL past the last. `operand_count` may be NULL. */
RUSH_API const char *rush_te_function_at(size_t index, size_t *operand_count);

RUSH_API const rush_te_expr *rush_te_cast(rush_te_context *c, const rush_te_expr *value, rush_dtype dtype);

/* An element, by indices of any integer dtype. One out of range, negative ones too, fails the kernel's call.
 */
RUSH_API const rush_te_expr *rush_te_load(rush_te_context *c, const rush_te_buffer *source,
                                          const rush_te_expr *const *indices, size_t count);

RUSH_API rush_dtype rush_te_expr_dtype(const rush_te_expr *e);

/* Tensors. Sizes and extents are integer expressions of size variables. */

RUSH_API const rush_te_buffer *rush_te_placeholder(rush_te_context *c, const char *name, rush_dtype dtype,
                                                   const rush_te_expr *const *sizes, size_t rank);

/* The tensor whose element at `axes` is `body`. */
RUSH_API const rush_te_buffer *rush_te_compute(rush_te_context *c, const char *name,
                                               const rush_te_expr *const *axes,
                                               const rush_te_expr *const *sizes, size_t rank,
                                               const rush_te_expr *body);

/* The first `rank` axes are the result's, and `body` is reduced over the rest, the last fastest. */
RUSH_API const rush_te_buffer *rush_te_reduce(rush_te_context *c, const char *name,
                                              const rush_te_expr *const *axes,
                                              const rush_te_expr *const *extents, size_t axis_count,
                                              size_t rank, const rush_te_reducer *reducer,
                                              const rush_te_expr *body);

/* "sum", "product", "max" or "min", for any dtype. Sums and products of integers and bools are int64, and
 * those of float16 and bfloat16 are float32. A reduction over nothing gives the identity. */
RUSH_API const rush_te_reducer *rush_te_builtin_reducer(rush_te_context *c, const char *name);

/* Starts from `identity`, and replaces the variable `total` by `combined` for each `next`. Both variables
 * have the result's dtype. The order is kept unless the reducer is `reorderable`, which promises that it is
 * associative and commutative, and that combining a value with the identity leaves it unchanged. */
RUSH_API const rush_te_reducer *rush_te_custom_reducer(rush_te_context *c, const rush_te_expr *identity,
                                                       const rush_te_expr *total, const rush_te_expr *next,
                                                       const rush_te_expr *combined, bool reorderable);

RUSH_API const char *rush_te_buffer_name(const rush_te_buffer *b);
RUSH_API rush_dtype rush_te_buffer_dtype(const rush_te_buffer *b);
RUSH_API size_t rush_te_buffer_rank(const rush_te_buffer *b);
RUSH_API const rush_te_expr *const *rush_te_buffer_sizes(const rush_te_buffer *b);

/* Loop nests. */

/* Plain loops for the outputs, and for each tensor that they need. */
RUSH_API RUSH_MUST_USE rush_status rush_te_nest_create(rush_te_context *c,
                                                       const rush_te_buffer *const *outputs, size_t count,
                                                       rush_te_nest **nest);

/* The items belong to the context. */
typedef struct rush_te_loops {
    rush_te_loop *const *items;
    size_t count;
} rush_te_loops;

/* The loops round the statement that computes `b`, outermost first. */
RUSH_API RUSH_MUST_USE rush_status rush_te_loops_for(rush_te_nest *nest, const rush_te_buffer *b,
                                                     rush_te_loops *loops);

/* The outermost loops inside `loop`, or of the nest for NULL, in order. They lead to every loop, such as
 * those that start a reduction or write a cache back. */
RUSH_API RUSH_MUST_USE rush_status rush_te_loops_in(rush_te_nest *nest, rush_te_loop *loop,
                                                    rush_te_loops *loops);

/* Builders of text for people, in no fixed format. A loop's text starts with its `for` line. */
RUSH_API const char *rush_te_expr_text(rush_te_context *c, const rush_te_expr *e);
RUSH_API const char *rush_te_loop_text(rush_te_nest *nest, const rush_te_loop *loop);
RUSH_API const char *rush_te_nest_text(rush_te_nest *nest);

/* Transformations. Each keeps the result, up to the order of a reorderable reduction, or else refuses with
 * the reason and leaves the nest as it was. A loop that is passed in stays, as the outer or main one; a loop
 * that is no longer in the nest is refused. */

/* `*tail` is NULL if the factor is known to divide the extent. */
RUSH_API RUSH_MUST_USE rush_status rush_te_split_with_tail(rush_te_nest *nest, rush_te_loop *loop,
                                                           int64_t factor, rush_te_loop **inner,
                                                           rush_te_loop **tail);
RUSH_API RUSH_MUST_USE rush_status rush_te_split_with_mask(rush_te_nest *nest, rush_te_loop *loop,
                                                           int64_t factor, rush_te_loop **inner);
/* The new loop has the first, or the last, `count` iterations. */
RUSH_API RUSH_MUST_USE rush_status rush_te_slice_head(rush_te_nest *nest, rush_te_loop *loop, int64_t count,
                                                      rush_te_loop **head);
RUSH_API RUSH_MUST_USE rush_status rush_te_slice_tail(rush_te_nest *nest, rush_te_loop *loop, int64_t count,
                                                      rush_te_loop **tail);
/* Leaves the loops x, y, x_inner, y_inner, in that order. */
RUSH_API RUSH_MUST_USE rush_status rush_te_tile(rush_te_nest *nest, rush_te_loop *x, rush_te_loop *y,
                                                int64_t x_factor, int64_t y_factor, rush_te_loop **x_inner,
                                                rush_te_loop **y_inner);
/* Nests these loops, which enclose one another, in the order given. */
RUSH_API RUSH_MUST_USE rush_status rush_te_reorder(rush_te_nest *nest, rush_te_loop *const *loops,
                                                   size_t count);
/* These merge nested loops, and adjacent loops of equal bounds, into the first. */
RUSH_API RUSH_MUST_USE rush_status rush_te_flatten(rush_te_nest *nest, rush_te_loop *const *loops,
                                                   size_t count);
RUSH_API RUSH_MUST_USE rush_status rush_te_fuse_loops(rush_te_nest *nest, rush_te_loop *const *loops,
                                                      size_t count);
/* Makes the loop start at 0. */
RUSH_API RUSH_MUST_USE rush_status rush_te_normalize(rush_te_nest *nest, rush_te_loop *loop);
/* One loop for each statement of the body. */
RUSH_API RUSH_MUST_USE rush_status rush_te_distribute_loop(rush_te_nest *nest, rush_te_loop *loop,
                                                           rush_te_loops *loops);
/* A factor of 0 unrolls wholly. */
RUSH_API RUSH_MUST_USE rush_status rush_te_unroll(rush_te_nest *nest, rush_te_loop *loop, int64_t factor);
/* `lanes` is a power of two, or 0 for the back end's choice. */
RUSH_API RUSH_MUST_USE rush_status rush_te_vectorize(rush_te_nest *nest, rush_te_loop *loop, int64_t lanes);
RUSH_API RUSH_MUST_USE rush_status rush_te_parallel(rush_te_nest *nest, rush_te_loop *loop);
/* `axis` is 0, 1 or 2. */
RUSH_API RUSH_MUST_USE rush_status rush_te_set_gpu_block_index(rush_te_nest *nest, rush_te_loop *loop,
                                                               int64_t axis);
RUSH_API RUSH_MUST_USE rush_status rush_te_set_gpu_thread_index(rush_te_nest *nest, rush_te_loop *loop,
                                                                int64_t axis);
RUSH_API RUSH_MUST_USE rush_status rush_te_compute_inline(rush_te_nest *nest, const rush_te_buffer *producer);
/* Computes, in each iteration of `loop`, just the part that the iteration reads. */
RUSH_API RUSH_MUST_USE rush_status rush_te_compute_at(rush_te_nest *nest, const rush_te_buffer *producer,
                                                      rush_te_loop *loop);
/* Within each iteration of `loop`, reads and writes of `source` go through `*cache`. */
RUSH_API RUSH_MUST_USE rush_status rush_te_cache_accesses(rush_te_nest *nest, const rush_te_buffer *source,
                                                          const char *name, rush_te_loop *loop,
                                                          const rush_te_buffer **cache);
/* Shrinks a temporary to the part that is live. */
RUSH_API RUSH_MUST_USE rush_status rush_te_compress_buffer(rush_te_nest *nest,
                                                           const rush_te_buffer *temporary);
/* `loop`, one of the reduction's own, becomes an ordinary axis of `*partial`. */
RUSH_API RUSH_MUST_USE rush_status rush_te_rfactor(rush_te_nest *nest, const rush_te_buffer *reduced,
                                                   rush_te_loop *loop, const rush_te_buffer **partial);
RUSH_API RUSH_MUST_USE rush_status rush_te_simplify(rush_te_nest *nest);
RUSH_API RUSH_MUST_USE rush_status rush_te_eliminate_dead_stores(rush_te_nest *nest);
/* Schedules an untransformed nest for a back end, as models are scheduled. */
RUSH_API RUSH_MUST_USE rush_status rush_te_auto_schedule(rush_te_nest *nest, const char *backend);

/* Kernels. One outlives its context, and any number of threads may call it at once. */

/* One of the two is set. */
typedef struct rush_te_parameter {
    const rush_te_buffer *placeholder;
    const rush_te_expr *variable;
} rush_te_parameter;

/* The back end is "eval", an interpreter; "cpu", which needs a C compiler; or "cuda", which needs no GPU
 * until the first call. A size variable that is not a parameter must follow from a size such as n, 2*n or n +
 * m. */
RUSH_API RUSH_MUST_USE rush_status rush_te_compile(rush_te_nest *nest, const rush_te_parameter *parameters,
                                                   size_t count, const char *backend,
                                                   rush_te_kernel **compiled);
RUSH_API void rush_te_kernel_destroy(rush_te_kernel *k);

/* Complete C or CUDA, or for "eval" the loops. It belongs to the kernel. */
RUSH_API const char *rush_te_kernel_source(const rush_te_kernel *k);
RUSH_API size_t rush_te_kernel_output_count(const rush_te_kernel *k);

/* Takes a tensor, of any strides, for each placeholder and a number for each variable. Fills `outputs` with
 * rush_te_kernel_output_count new contiguous tensors. A "cuda" kernel is queued as <rushlight/cuda.h> says.
 */
RUSH_API RUSH_MUST_USE rush_status rush_te_kernel_call(const rush_te_kernel *k, const rush_value *arguments,
                                                       size_t count, rush_tensor **outputs,
                                                       size_t output_count);

RUSH_END_DECLARATIONS

#endif
