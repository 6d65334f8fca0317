/* Writing nests by hand, and comparing the CUDA back end with the evaluator on them. */
#ifndef RUSH_TESTS_TE_TRIAL_H
#define RUSH_TESTS_TE_TRIAL_H

#include "gpu_support.h"

#include "device/cuda.h"
#include "te/cuda/cuda.h"
#include "te/ir/evaluate.h"
#include "te/ir/scalar.h"
#include "te/print/printer.h"

enum { MAX_TRIAL_BUFFERS = 160, MAX_TRIAL_SCALARS = 16 };

typedef const te_expr *expr;

typedef struct trial_buffer {
    const te_buffer *buffer;
    const te_scalar *contents; /* of an input; NULL for small random integers */
    double tolerance;          /* of an output, relative to 1 or its size, whichever is more */
} trial_buffer;

static struct {
    te_context context;
    te_body body;
    te_stmt *open;
    trial_buffer listed[MAX_TRIAL_BUFFERS]; /* all inputs come first */
    const te_buffer *buffers[MAX_TRIAL_BUFFERS];
    expr scalars[MAX_TRIAL_SCALARS];
    te_function function;
    te_cuda_program *program;
} trial;

#define CONTEXT (&trial.context)
#define NUMBER(x) te_int(CONTEXT, x)
#define APPLY(name, ...) TE(CONTEXT, FN_##name, __VA_ARGS__)
#define LIST(...) ((expr[TE_MAX_RANK + 1]){__VA_ARGS__})
#define LOAD(buffer, ...) te_load(CONTEXT, buffer, LIST(__VA_ARGS__), false)
#define STORE(buffer, value, ...) add(te_store(CONTEXT, buffer, LIST(__VA_ARGS__), value, NULL))
#define REDUCE(reducer, buffer, value, ...) add(te_store(CONTEXT, buffer, LIST(__VA_ARGS__), value, reducer))
#define TRIAL(name) cmocka_unit_test_teardown(name, end_trial)

static inline int end_trial(void **state) {
    te_cuda_destroy(trial.program);
    te_context_free(CONTEXT);
    memset(&trial, 0, sizeof trial);
    return finish_gpu_test(state);
}

static inline te_stmt *add(te_stmt *s) {
    assert_ok(te_take_status(CONTEXT));
    te_body *body = trial.open ? &trial.open->body : &trial.body;
    te_splice(CONTEXT, body, trial.open, body->count, 0, (te_body){&s, 1});
    return s;
}

static inline expr begin_loop(te_loop_mode mode, int axis, expr start, expr stop) {
    trial.open = add(te_loop(CONTEXT, te_variable(CONTEXT, "i", RUSH_INT64), start, stop));
    trial.open->mode = mode;
    trial.open->factor = axis;
    return trial.open->variable;
}

static inline expr blocks(int axis, expr stop) {
    return begin_loop(TE_GPU_BLOCK, axis, NUMBER(0), stop);
}

static inline expr threads(int axis, expr stop) {
    return begin_loop(TE_GPU_THREAD, axis, NUMBER(0), stop);
}

static inline expr serial(expr stop) {
    return begin_loop(TE_SERIAL, 0, NUMBER(0), stop);
}

static inline void begin_if(expr condition) {
    trial.open = add(te_if(CONTEXT, condition));
}

static inline void end(int count) {
    while (count-- > 0)
        trial.open = trial.open->parent;
}

static inline expr argument(expr variable) {
    return trial.scalars[trial.function.scalar_count++] = variable;
}

static inline expr size_argument(void) {
    return argument(te_size_variable(CONTEXT, "n"));
}

/* The sizes end at a NULL. */
static inline const te_buffer *new_buffer(const char *name, rush_dtype dtype, const expr *sizes) {
    int rank = 0;
    while (sizes[rank])
        rank++;
    return te_new_buffer(CONTEXT, name, dtype, rank, sizes, NULL, NULL);
}

static inline const te_buffer *list_buffer(trial_buffer listed) {
    assert_true(trial.function.buffer_count < MAX_TRIAL_BUFFERS);
    trial.listed[trial.function.buffer_count] = listed;
    return trial.buffers[trial.function.buffer_count++] = listed.buffer;
}

static inline const te_buffer *input(rush_dtype dtype, const expr *sizes, const te_scalar *contents) {
    assert_int_equal(trial.function.input_count++, trial.function.buffer_count);
    return list_buffer((trial_buffer){new_buffer("*/ a user's name", dtype, sizes), contents});
}

static inline const te_buffer *named_output(const char *name, rush_dtype dtype, const expr *sizes,
                                            double tolerance) {
    return list_buffer((trial_buffer){new_buffer(name, dtype, sizes), .tolerance = tolerance});
}

static inline const te_buffer *output(rush_dtype dtype, const expr *sizes) {
    return named_output("an output", dtype, sizes, 0);
}

static inline const te_buffer *temporary(rush_dtype dtype, const expr *sizes) {
    return add(te_declare(CONTEXT, new_buffer("temporary", dtype, sizes)))->buffer;
}

static inline rush_status try_create(void) {
    trial.function.context = CONTEXT;
    trial.function.body = trial.body;
    trial.function.buffers = trial.buffers;
    trial.function.scalars = trial.scalars;
    return trial.program ? RUSH_OK : te_cuda_create(&trial.function, &trial.program);
}

/* How often the source has this text. */
static inline int count_in_source(const char *text) {
    assert_ok(try_create());
    int count = 0;
    for (const char *at = strstr(te_cuda_source(trial.program), text); at; at = strstr(at + 1, text))
        count++;
    return count;
}

/* Zeros must have the same sign. */
static inline bool reals_agree(double got, double want, double tolerance) {
    if (isnan(got) || isnan(want)) return isnan(got) && isnan(want);
    if (got == want) return !signbit(got) == !signbit(want);
    return isfinite(want) && fabs(got - want) <= tolerance * fmax(fabs(want), 1);
}

static inline void assert_elements_agree(const trial_buffer *listed, const char *got, const char *want,
                                         int64_t bytes) {
    rush_dtype dtype = listed->buffer->dtype;
    for (int64_t at = 0; at < bytes; at += dtype_size(dtype)) {
        te_scalar g = te_scalar_read(got + at, dtype), w = te_scalar_read(want + at, dtype);
        long long place = at / dtype_size(dtype);
        if (dtype_is_float(dtype) && !reals_agree(g.real, w.real, listed->tolerance))
            fail_msg("%s of %s at %lld: got %a, want %a", listed->buffer->name, rush_dtype_name(dtype), place,
                     g.real, w.real);
        if (!dtype_is_float(dtype) && g.integer != w.integer) {
            fail_msg("%s of %s at %lld: got %lld, want %lld", listed->buffer->name, rush_dtype_name(dtype),
                     place, (long long)g.integer, (long long)w.integer);
        }
    }
}

static inline void *host_memory_for(size_t index, const te_scalar *scalars, int64_t *bytes) {
    const trial_buffer *listed = &trial.listed[index];
    rush_dtype dtype = listed->buffer->dtype;
    int64_t count = 0;
    assert_ok(te_evaluate_size(&trial.function, te_span(CONTEXT, listed->buffer), scalars, &count));
    *bytes = count * dtype_size(dtype);
    char *memory = memset(te_allocate(CONTEXT, (size_t)*bytes + 1, 1), 1, (size_t)*bytes);
    for (int64_t i = 0; index < trial.function.input_count && i < count; i++) {
        te_scalar value = listed->contents
                              ? listed->contents[i]
                              : te_scalar_cast((te_scalar){random_from(-4, 4)}, RUSH_INT64, dtype);
        te_scalar_write(memory + i * dtype_size(dtype), dtype, value);
    }
    return memory;
}

/* The GPU's outputs from the last comparison. */
static void *results[MAX_TRIAL_BUFFERS];

/* Both must give the same status, which is passed on, and if they succeed the same outputs. */
static inline rush_status compare(const te_scalar *scalars) {
    assert_ok(try_create());
    size_t count = trial.function.buffer_count;
    void *host[MAX_TRIAL_BUFFERS], *device[MAX_TRIAL_BUFFERS];
    int64_t bytes[MAX_TRIAL_BUFFERS];
    for (size_t i = 0; i < count; i++) {
        host[i] = host_memory_for(i, scalars, &bytes[i]);
        assert_ok(cuda_allocate(0, bytes[i], &device[i]));
        assert_ok(cuda_copy(GPU(0), device[i], CPU, host[i], bytes[i]));
    }
    rush_status wanted = te_evaluate(&trial.function, host, scalars);
    rush_status status = te_cuda_run(trial.program, GPU(0), device, scalars);
    if (status != wanted) fail_msg("got status %d, want %d: %s", status, wanted, rush_last_error());
    for (size_t i = 0; i < count; i++) {
        if (status == RUSH_OK && i >= trial.function.input_count) {
            results[i] = te_allocate(CONTEXT, (size_t)bytes[i] + 1, 1);
            assert_ok(cuda_copy(CPU, results[i], GPU(0), device[i], bytes[i]));
            assert_elements_agree(&trial.listed[i], results[i], host[i], bytes[i]);
        }
        cuda_free(0, device[i]);
    }
    return status;
}

#define COMPARE(...) compare((te_scalar[]){__VA_ARGS__})
#define AGREE(...) assert_ok(COMPARE(__VA_ARGS__))

#endif
