/* Runs generated C against the evaluator. A test puts all its kernels in one unit. */
#ifndef RUSH_TESTS_TE_CPU_SAMPLES_H
#define RUSH_TESTS_TE_CPU_SAMPLES_H

#include "support.h"

#include "te/cpu/cpu.h"
#include "te/ir/evaluate.h"
#include "te/ir/scalar.h"
#include "te/toolchain/toolchain.h"

#include <float.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MAX_KERNELS = 256, MAX_BUFFERS = 96, GUARD = 64, GUARD_BYTE = 0xa5, TABLE = 9 };

/* A kernel of the size n, which is being put together statement by statement. */
typedef struct sample {
    te_nest nest;
    te_function function;
    const te_buffer *inputs[MAX_BUFFERS], *outputs[MAX_BUFFERS];
    size_t input_count;
    double tolerance, relative_tolerance; /* 0 for the evaluator's very bits */
} sample;

static te_context context;
static te_context *const c = &context;
static const te_expr *n;
static sample samples[MAX_KERNELS];
static size_t sample_count;
static sample *current;
static te_cpu_library *library;

static int start_test(void **state __attribute__((unused))) {
    n = te_size_variable(c, "n");
    return 0;
}

static int end_test(void **state __attribute__((unused))) {
    te_cpu_unload(library);
    te_context_free(c);
    context = (te_context){0};
    library = NULL;
    sample_count = 0;
    return 0;
}

#define CPU_CASE(name) cmocka_unit_test_setup_teardown(name, start_test, end_test)
#define I(x) te_int(c, x)
#define LIST(...) COUNTED(const te_expr *, __VA_ARGS__)
#define F(function, ...) TE(c, FN_##function, __VA_ARGS__)
#define INPUT(dtype, ...) input(dtype, LIST(__VA_ARGS__))
#define OUTPUT(dtype, ...) output(dtype, LIST(__VA_ARGS__))
#define AT_INDEX(...) ((const te_expr *[TE_MAX_RANK]){__VA_ARGS__})
#define LOAD(source, ...) te_load(c, source, AT_INDEX(__VA_ARGS__), false)
#define CHECKED(source, ...) te_load(c, source, AT_INDEX(__VA_ARGS__), true)
#define STORE(parent, target, value, ...) add(parent, te_store(c, target, AT_INDEX(__VA_ARGS__), value, NULL))
#define REDUCE(parent, target, reducer, value, ...) \
    add(parent, te_store(c, target, AT_INDEX(__VA_ARGS__), value, reducer))

static void new_sample(double tolerance) {
    assert_true(sample_count < MAX_KERNELS);
    current = &samples[sample_count++];
    *current = (sample){.nest = {c, .outputs = current->outputs}, .tolerance = tolerance};
}

static te_buffer *new_buffer(rush_dtype dtype, const te_expr *const *sizes, size_t rank) {
    return te_new_buffer(c, "buffer", dtype, (int)rank, sizes, NULL, NULL);
}

static const te_buffer *input(rush_dtype dtype, const te_expr *const *sizes, size_t rank) {
    return current->inputs[current->input_count++] = new_buffer(dtype, sizes, rank);
}

static const te_buffer *output(rush_dtype dtype, const te_expr *const *sizes, size_t rank) {
    assert_true(current->nest.output_count + current->input_count < MAX_BUFFERS);
    return current->outputs[current->nest.output_count++] = new_buffer(dtype, sizes, rank);
}

static te_stmt *add(te_stmt *parent, te_stmt *s) {
    assert_ok(te_take_status(c));
    te_body *body = parent ? &parent->body : &current->nest.body;
    te_splice(c, body, parent, body->count, 0, (te_body){&s, 1});
    return s;
}

static te_stmt *loop(te_stmt *parent, te_loop_mode mode, const te_expr *stop) {
    te_stmt *s = add(parent, te_loop(c, te_variable(c, "i", RUSH_INT64), I(0), stop));
    s->mode = mode;
    s->factor = mode == TE_UNROLLED ? 2 : 0;
    return s;
}

/* The host's compiler does not make code for the emulated CPU. */
static void skip_if_emulated(void) {
#ifdef EMULATED
    skip();
#endif
}

static void compile_samples(void) {
    skip_if_emulated();
    static te_function functions[MAX_KERNELS];
    for (size_t i = 0; i < sample_count; i++) {
        sample *s = &samples[i];
        assert_ok(te_function_create(&s->nest, s->inputs, s->input_count, &n, 1, &s->function));
        functions[i] = s->function;
    }
    isa target = ISA_BASELINE;
    char *source = NULL;
    te_image image = {0};
    assert_ok(isa_chosen(&target));
    assert_ok(te_print_c(functions, sample_count, target, &source));
    assert_null(strstr(source, "#include"));
    assert_ok(te_compile_c(source, target, &image));
    assert_ok(te_cpu_load(image.data, image.size, &library));
    assert_null(te_cpu_kernel_at(library, sample_count));
    free(source);
    free(image.data);
}

/* Generated code is not sanitised, so a block ends where a page that cannot be touched begins. */
typedef struct fenced {
    char *mapping, *data;
    size_t mapped;
    int64_t count, bytes;
} fenced;

static fenced new_fenced(int64_t count, int64_t element_bytes) {
    int64_t page = sysconf(_SC_PAGESIZE);
    fenced block_of = {.count = count, .bytes = count * element_bytes};
    int64_t usable = round_up(block_of.bytes + GUARD, page);
    block_of.mapped = (size_t)(usable + page);
    block_of.mapping =
        mmap(NULL, block_of.mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_true(block_of.mapping != MAP_FAILED);
    memset(block_of.mapping, GUARD_BYTE, (size_t)usable);
    assert_int_equal(mprotect(block_of.mapping + usable, (size_t)page, PROT_NONE), 0);
    block_of.data = block_of.mapping + usable - block_of.bytes;
    return block_of;
}

static void free_fenced(fenced block_of) {
    for (int i = 1; i <= GUARD; i++)
        assert_int_equal((uint8_t)block_of.data[-i], GUARD_BYTE);
    munmap(block_of.mapping, block_of.mapped);
}

static fenced fenced_for(const sample *s, const te_buffer *source, int64_t size) {
    int64_t span = 1;
    for (int d = 0; d < source->rank && span > 0; d++) {
        int64_t extent = 0;
        int64_t stride = 0;
        assert_ok(te_evaluate_size(&s->function, source->sizes[d], &(te_scalar){size}, &extent));
        assert_ok(te_evaluate_size(&s->function, source->strides[d], &(te_scalar){size}, &stride));
        span = extent > 0 ? span + (extent - 1) * stride : 0;
    }
    return new_fenced(span, dtype_size(source->dtype));
}

typedef te_scalar filler(rush_dtype dtype);

static te_scalar special_value(rush_dtype dtype) {
    static const double reals[] = {0,       -0.0,    1,        -1,        0.5,    -0.5,    1.5,     2.5,
                                   3,       -3,      0.1,      41,        -47,    88.6,    -104,    127.9,
                                   255.5,   596,     5000,     65504,     65520,  0x1p-24, 0x1p-20, 0x1p-140,
                                   0x1p23,  0x1p31,  -0x1p31,  3e9,       0x1p63, -0x1p63, 0x1p120, FLT_MAX,
                                   DBL_MAX, DBL_MIN, INFINITY, -INFINITY, NAN,    710};
    static const int64_t integers[] = {
        0,      1,     -1,        2,         3,         -3,         7,           8,         9,
        -9,     31,    32,        63,        64,        127,        -128,        255,       32767,
        -32768, 65520, 0x1000001, INT32_MAX, INT32_MIN, 0x80000000, 0x100000000, INT64_MAX, INT64_MIN};
    if (dtype_is_float(dtype)) return (te_scalar){.real = reals[random_below(COUNT_OF(reals))]};
    return (te_scalar){integers[random_below(COUNT_OF(integers))]};
}

/* Integers are indices into a TABLE. */
static te_scalar plain_value(rush_dtype dtype) {
    if (dtype_is_float(dtype)) return (te_scalar){.real = (double)random_from(-1000, 1000) / 997};
    return (te_scalar){random_below(dtype == RUSH_BOOL ? 2 : TABLE)};
}

static void assert_same(const sample *s, size_t index, fenced got, fenced want) {
    rush_dtype dtype = s->function.buffers[index]->dtype;
    if (!got.data || !want.data) abort(); /* for the static analyser */
    if (memcmp(got.data, want.data, (size_t)got.bytes) == 0) return;
    for (int64_t i = 0; i < got.count; i++) {
        te_scalar a = te_scalar_read(got.data + i * dtype_size(dtype), dtype);
        te_scalar b = te_scalar_read(want.data + i * dtype_size(dtype), dtype);
        if (a.integer == b.integer && dtype != RUSH_BOOL) continue;
        if (dtype == RUSH_BOOL && got.data[i] == want.data[i]) continue;
        if (dtype_is_float(dtype) &&
            ((isnan(a.real) && isnan(b.real)) ||
             fabs(a.real - b.real) < s->tolerance + s->relative_tolerance * fabs(b.real)))
            continue;
        fail_msg("output %zu, element %ld of %ld: got %a (%ld), want %a (%ld), from\n%s",
                 index - s->input_count, (long)i, (long)got.count, a.real, (long)a.integer, b.real,
                 (long)b.integer, te_nest_text(&s->nest));
    }
}

static rush_status run_compiled(size_t index, void *const *buffers, int64_t size, int threads) {
    const te_cpu_kernel *compiled = te_cpu_kernel_at(library, index);
    int64_t bytes = 0;
    assert_ok(te_cpu_workspace_bytes(compiled, &(te_scalar){size}, threads, &bytes));
    fenced workspace = new_fenced(bytes, 1);
    rush_status status = te_cpu_run(compiled, buffers, &(te_scalar){size}, workspace.data, threads);
    free_fenced(workspace);
    return status;
}

/* Gives whether it faulted, which it must do just when the evaluator does. */
static bool check_sample(size_t index, int64_t size, filler *fill) {
    const sample *s = &samples[index];
    enum { WANTED, ALONE, THREADED, RUNS };
    fenced blocks[RUNS][MAX_BUFFERS] = {{{0}}};
    void *pointers[RUNS][MAX_BUFFERS] = {{0}};
    for (size_t i = 0; i < s->function.buffer_count; i++) {
        rush_dtype dtype = s->function.buffers[i]->dtype;
        for (int run = 0; run < RUNS; run++) {
            bool is_shared = run > 0 && i < s->input_count;
            blocks[run][i] = is_shared ? blocks[0][i] : fenced_for(s, s->function.buffers[i], size);
            pointers[run][i] = blocks[run][i].data;
        }
        for (int64_t j = 0; i < s->input_count && j < blocks[0][i].count; j++)
            te_scalar_write(blocks[0][i].data + j * dtype_size(dtype), dtype, fill(dtype));
    }
    rush_status wanted = te_evaluate(&s->function, pointers[WANTED], &(te_scalar){size});
    if (wanted != RUSH_OK && !strstr(rush_last_error(), "by zero")) assert_refused(wanted, "index");
    assert_int_equal(run_compiled(index, pointers[ALONE], size, 1), wanted);
    assert_int_equal(run_compiled(index, pointers[THREADED], size, 3), wanted);
    for (size_t i = 0; i < s->function.buffer_count; i++) {
        if (i >= s->input_count && wanted == RUSH_OK) {
            assert_same(s, i, blocks[ALONE][i], blocks[WANTED][i]);
            assert_true(memcmp(pointers[ALONE][i], pointers[THREADED][i], (size_t)blocks[ALONE][i].bytes) ==
                        0);
        }
        for (int run = 0; run < (i < s->input_count ? 1 : RUNS); run++)
            free_fenced(blocks[run][i]);
    }
    return wanted != RUSH_OK;
}

static void check_samples(filler *fill, const int64_t *sizes, size_t count) {
    if (!library) compile_samples();
    for (size_t i = 0; i < sample_count; i++) {
        for (size_t j = 0; j < count; j++)
            assert_false(check_sample(i, sizes[j], fill));
    }
}
#define CHECK_SAMPLES(fill, ...) check_samples(fill, COUNTED(int64_t, __VA_ARGS__))

#endif
