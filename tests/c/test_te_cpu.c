/* Generated C against the evaluator. Each test puts all its kernels in one unit. */
#include "support.h"

#include "te/cpu.h"
#include "te/evaluate.h"
#include "te/scalar.h"
#include "te/toolchain.h"

#include <float.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MAX_KERNELS = 256, MAX_BUFFERS = 96, GUARD = 64, GUARD_BYTE = 0xa5, TABLE = 9 };
/* Enough for most pairs of the special values, in whole vectors. */
enum { FUNCTION_LENGTH = 2048 };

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
    return s;
}

static void compile_samples(void) {
#ifdef EMULATED
    skip();
#endif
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
    block_of.mapping = mmap(NULL, block_of.mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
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
    static const double reals[] = {0,       -0.0,     1,       -1,      0.5,     -0.5,    1.5,     2.5,     3,
                                   -3,      0.1,      41,      -47,     88.6,    -104,    127.9,   255.5,   596,
                                   5000,    65504,    65520,   0x1p-24, 0x1p-20, 0x1p-140, 0x1p23, 0x1p31,  -0x1p31,
                                   3e9,     0x1p63,   -0x1p63, 0x1p120, FLT_MAX, DBL_MAX, DBL_MIN, INFINITY, -INFINITY,
                                   NAN,     710};
    static const int64_t integers[] = {0,  1,    -1,  2,    3,      -3,    7,         8,         9,         -9,
                                       31, 32,   63,  64,   127,    -128,  255,       32767,     -32768,    65520,
                                       0x1000001, INT32_MAX, INT32_MIN, 0x80000000, 0x100000000, INT64_MAX, INT64_MIN};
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
    if (memcmp(got.data, want.data, (size_t)got.bytes) == 0) return;
    for (int64_t i = 0; i < got.count; i++) {
        te_scalar a = te_scalar_read(got.data + i * dtype_size(dtype), dtype);
        te_scalar b = te_scalar_read(want.data + i * dtype_size(dtype), dtype);
        if (a.integer == b.integer && dtype != RUSH_BOOL) continue;
        if (dtype == RUSH_BOOL && got.data[i] == want.data[i]) continue;
        if (dtype_is_float(dtype) && ((isnan(a.real) && isnan(b.real)) || fabs(a.real - b.real) < s->tolerance + s->relative_tolerance * fabs(b.real)))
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
            assert_true(memcmp(pointers[ALONE][i], pointers[THREADED][i], (size_t)blocks[ALONE][i].bytes) == 0);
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

static const te_expr *constant(rush_dtype dtype, int64_t value) {
    return te_cast(c, I(value), dtype);
}

/* Each value is a row of the output, widened to show that it was rounded or wrapped before any store. */
static void add_functions(rush_dtype dtype, te_loop_mode mode, bool are_trigonometric) {
    /* SLEEF chooses one way to reduce the angles of a whole vector, so the last bit depends on other lanes. */
    new_sample(0);
    current->relative_tolerance = !are_trigonometric ? 0 : dtype == RUSH_FLOAT64 ? 2 * DBL_EPSILON : 2 * FLT_EPSILON;
    te_stmt *each = loop(NULL, mode, I(FUNCTION_LENGTH));
    each->factor = 1;
    const te_expr *i = each->variable;
    const te_buffer *inputs = INPUT(dtype, I(3), I(FUNCTION_LENGTH));
    const te_expr *x[] = {LOAD(inputs, I(0), i), LOAD(inputs, I(1), i), LOAD(inputs, I(2), i)};
    const te_expr *zero = constant(dtype, 0);
    const te_expr *values[FN_COUNT + 16] = {te_select(c, F(lt, x[0], x[1]), x[2], x[1])};
    int count = 1;
    for (pointwise_function f = 0; f < FN_COUNT; f++) {
        if (!pointwise_is_defined(f, dtype) || (f == FN_sin || f == FN_cos || f == FN_tan) != are_trigonometric)
            continue;
        values[count++] = te_apply(c, f, x);
        if (!te_divides_integers(f, dtype)) continue;
        values[count - 1] = te_select(c, F(eq, x[1], zero), zero, values[count - 1]);
        values[count++] = TE(c, f, x[0], constant(dtype, 7));
        values[count++] = TE(c, f, x[0], constant(dtype, 8));
    }
    const te_buffer *rows = OUTPUT(dtype_computed_as(dtype) == RUSH_INT64 && dtype != RUSH_INT64 ? RUSH_INT32 : dtype_computed_as(dtype), I(count), I(FUNCTION_LENGTH));
    for (int row = 0; row < count; row++)
        STORE(each, rows, te_cast(c, values[row], rows->dtype), I(row), i);
}

TEST(every_function_has_the_evaluators_bits) {
    for (rush_dtype dtype = 0; dtype < DTYPE_COUNT; dtype++) {
        add_functions(dtype, TE_VECTORIZED, false);
        add_functions(dtype, TE_SERIAL, false);
        if (dtype != RUSH_FLOAT32 && dtype != RUSH_FLOAT64) continue;
        add_functions(dtype, TE_VECTORIZED, true);
        add_functions(dtype, TE_SERIAL, true);
    }
    CHECK_SAMPLES(special_value, 0);
}

TEST(every_cast_has_the_evaluators_bits) {
    for (int k = 0; k < 2 * DTYPE_COUNT; k++) {
        new_sample(0);
        te_stmt *each = loop(NULL, k % 2 ? TE_VECTORIZED : TE_SERIAL, n);
        each->factor = 1;
        each->stop = F(minimum, n, I(FUNCTION_LENGTH));
        const te_expr *x = LOAD(INPUT(k / 2, each->stop), each->variable);
        for (rush_dtype to = 0; to < DTYPE_COUNT; to++)
            STORE(each, OUTPUT(to, each->stop), te_cast(c, x, to), each->variable);
    }
    CHECK_SAMPLES(special_value, 0, 1, 35, 67, FUNCTION_LENGTH);
    CHECK_SAMPLES(plain_value, 67);
}

/* Gives the first element, once all are seen to be the same at each length. */
static double value_at_every_length(size_t index, double a, double b) {
    static const int64_t lengths[] = {1, 35, 67};
    rush_dtype dtype = samples[index].inputs[0]->dtype;
    int64_t size = dtype_size(dtype);
    char elements[3][67 * sizeof(double)] __attribute__((aligned(8)));
    char first[sizeof(double)] __attribute__((aligned(8)));
    for (size_t l = 0; l < COUNT_OF(lengths); l++) {
        for (int64_t i = 0; i < 2 * lengths[l]; i++)
            te_scalar_write(elements[i % 2] + i / 2 * size, dtype,
                            te_scalar_cast((te_scalar){.real = i % 2 ? b : a}, RUSH_FLOAT64, dtype));
        assert_ok(run_compiled(index, (void *[]){elements[0], elements[1], elements[2]}, lengths[l], 1));
        if (l == 0) memcpy(first, elements[2], (size_t)size);
        for (int64_t i = 0; i < lengths[l]; i++)
            assert_memory_equal(elements[2] + i * size, first, (size_t)size);
    }
    return te_scalar_cast(te_scalar_read(first, dtype), dtype, RUSH_FLOAT64).real;
}

TEST(values_that_have_broken_other_compilers) {
    static const struct {
        rush_dtype dtype;
        pointwise_function function;
        double a, b, want;
    } cases[] = {
        {RUSH_INT64, FN_div_floor, -0x1p63, -1, -0x1p63}, {RUSH_INT64, FN_div_trunc, -0x1p63, -1, -0x1p63},
        {RUSH_INT64, FN_remainder, -0x1p63, -1, 0},       {RUSH_INT64, FN_fmod, -0x1p63, -1, 0},
        {RUSH_BFLOAT16, FN_div_floor, 596, 3, 198},       {RUSH_FLOAT32, FN_div_trunc, 123, 41, 3},
        {RUSH_FLOAT16, FN_div_trunc, 5000, 3, 1666},      {RUSH_FLOAT32, FN_fmod, 0x1p120, 0x1p-20, 0},
        {RUSH_FLOAT32, FN_remainder, -7, 4, 1},           {RUSH_FLOAT32, FN_maximum, 2, NAN, NAN},
        {RUSH_FLOAT32, FN_minimum, NAN, 1, NAN},          {RUSH_INT8, FN_shift_right, -5, 100, -1}};
    for (size_t k = 0; k < COUNT_OF(cases); k++) {
        new_sample(0);
        te_stmt *each = loop(NULL, TE_VECTORIZED, n);
        each->factor = 1;
        const te_expr *a = LOAD(INPUT(cases[k].dtype, n), each->variable);
        const te_expr *b = LOAD(INPUT(cases[k].dtype, n), each->variable);
        STORE(each, OUTPUT(cases[k].dtype, n), TE(c, cases[k].function, a, b), each->variable);
    }
    compile_samples();
    for (size_t k = 0; k < COUNT_OF(cases); k++)
        assert_near(value_at_every_length(k, cases[k].a, cases[k].b), cases[k].want, 0);
}

TEST(an_output_larger_than_the_cache_is_whole) {
    new_sample(0);
    te_stmt *row = loop(NULL, TE_PARALLEL, n);
    te_stmt *each = loop(row, TE_VECTORIZED, I(1000));
    const te_buffer *y = OUTPUT(RUSH_INT32, n, I(1000));
    STORE(each, y, te_cast(c, te_offset(c, y, AT_INDEX(row->variable, each->variable)), RUSH_INT32), row->variable,
          each->variable);
    compile_samples();
    fenced large = new_fenced(9000000, sizeof(int32_t));
    assert_ok(run_compiled(0, (void *[]){large.data}, large.count / 1000, 2));
    int64_t right = 0;
    for (int64_t i = 0; i < large.count; i++)
        right += ((const int32_t *)large.data)[i] == i;
    assert_int_equal(right, large.count);
    free_fenced(large);
}

TEST(constants_are_exact) {
    new_sample(0);
    te_stmt *each = loop(NULL, TE_VECTORIZED, I(5));
    for (int i = 0; i < 80; i++) {
        rush_dtype dtype = i % 4 == 0 ? RUSH_INT64 : i % 4 == 1 ? RUSH_FLOAT32 : RUSH_FLOAT64;
        STORE(each, OUTPUT(dtype, I(5)), te_constant(c, dtype, special_value(dtype)), each->variable);
    }
    CHECK_SAMPLES(special_value, 0);
}

static const te_expr *clamped(const te_expr *index, const te_expr *size) {
    return F(minimum, F(maximum, index, I(0)), F(sub, size, I(1)));
}

/* From a buffer that ends with the last element that is read. */
static const te_expr *every(int64_t step, rush_dtype dtype, const te_expr *size, const te_expr *i) {
    return LOAD(INPUT(dtype, F(sub, F(mul, size, I(step)), I(step - 1))), F(mul, i, I(step)));
}

static void add_index_patterns(rush_dtype dtype, const te_expr *size) {
    new_sample(0);
    te_stmt *each = loop(NULL, TE_VECTORIZED, size);
    each->factor = dtype == RUSH_FLOAT32 ? 0 : 1;
    const te_expr *i = each->variable;
    const te_buffer *x = INPUT(dtype, size);
    const te_buffer *table = INPUT(dtype, I(TABLE));
    const te_expr *before = F(sub, i, I(3));
    const te_expr *values[] = {
        LOAD(x, F(sub, F(sub, size, I(1)), i)),
        every(2, dtype, size, i),
        every(3, dtype, size, i),
        every(4, dtype, size, i),
        LOAD(x, F(div_floor, F(minimum, F(add, i, I(1)), size), I(3))),
        LOAD(INPUT(dtype, size, size), i, F(sub, size, I(1))),
        LOAD(x, clamped(F(div_floor, before, I(2)), size)),
        LOAD(x, F(remainder, F(mul, i, I(5)), size)),
        CHECKED(table, LOAD(INPUT(RUSH_INT64, size), i)),
        CHECKED(table, te_cast(c, LOAD(INPUT(RUSH_INT32, size), i), RUSH_INT64)),
        te_select(c, F(ge, before, I(0)), LOAD(x, before), constant(dtype, 1)),
        te_select(c, F(lt, F(add, i, I(20)), size), CHECKED(x, F(add, i, I(20))), te_cast(c, i, dtype)),
    };
    for (size_t v = 0; v < COUNT_OF(values); v++)
        STORE(each, OUTPUT(dtype, size), values[v], i);
    STORE(each, OUTPUT(dtype, size, I(3)), LOAD(x, i), i, I(2));
    STORE(each, OUTPUT(dtype, size, I(3)), LOAD(x, i), i, F(remainder, i, I(3)));
    STORE(add(each, te_if(c, F(gt, LOAD(x, i), constant(dtype, 0)))), OUTPUT(dtype, size), LOAD(x, i), i);
    STORE(add(each, te_if(c, F(ge, i, I(3)))), OUTPUT(dtype, size), LOAD(x, before), before);
}

static const rush_dtype each_size[] = {RUSH_UINT8, RUSH_BFLOAT16, RUSH_FLOAT32, RUSH_INT64};

TEST(any_index_can_be_vectorised) {
    for (size_t i = 0; i < COUNT_OF(each_size); i++)
        add_index_patterns(each_size[i], n);
    add_index_patterns(RUSH_FLOAT32, I(67));
    CHECK_SAMPLES(plain_value, 1, 35, 64, 67);
}

TEST(faults_come_only_from_what_is_chosen) {
    for (te_loop_mode mode = TE_SERIAL; mode <= TE_PARALLEL; mode++) {
        for (int kind = 0; kind < 3; kind++) {
            new_sample(0);
            te_stmt *each = loop(NULL, mode, n);
            const te_expr *i = each->variable;
            const te_buffer *x = INPUT(RUSH_INT64, I(40));
            const te_expr *value = kind == 0   ? CHECKED(x, i)
                                   : kind == 1 ? CHECKED(x, F(mul, F(div_floor, i, I(40)), I(INT64_MIN / 8)))
                                               : F(remainder, LOAD(x, I(0)), F(sub, i, I(40)));
            STORE(each, OUTPUT(RUSH_INT64, n), te_select(c, F(ne, n, I(67)), value, i), i);
        }
    }
    compile_samples();
    for (size_t i = 0; i < sample_count; i++) {
        assert_false(check_sample(i, 35, plain_value) || check_sample(i, 40, plain_value));
        assert_false(check_sample(i, 67, plain_value));
        assert_true(check_sample(i, 41, plain_value) && check_sample(i, 128, plain_value));
    }
}

static const te_reducer *start_reduction(te_stmt *parent, const te_buffer *target, pointwise_function function,
                                         const te_expr *index) {
    const te_reducer *reducer = te_reducer_of(c, function, target->dtype);
    STORE(parent, target, reducer->identity, index);
    return reducer;
}

static void add_row_reductions(rush_dtype dtype) {
    static const pointwise_function functions[] = {FN_maximum, FN_minimum, FN_add, FN_mul};
    new_sample(0);
    const te_buffer *x = INPUT(dtype, I(3), n);
    te_stmt *rows = loop(NULL, TE_SERIAL, I(3));
    te_stmt *columns = te_loop(c, te_variable(c, "k", RUSH_INT64), I(0), n);
    columns->mode = TE_VECTORIZED;
    for (size_t f = 0; f < (dtype_is_float(dtype) ? 2 : COUNT_OF(functions)); f++) {
        const te_buffer *y = OUTPUT(dtype, I(3));
        const te_reducer *reducer = start_reduction(rows, y, functions[f], rows->variable);
        const te_expr *value = LOAD(x, rows->variable, columns->variable);
        /* Which of two zeros is the extreme depends on the order. */
        REDUCE(columns, y, reducer, F(add, value, constant(dtype, 0)), rows->variable);
    }
    add(rows, columns);
}

TEST(exact_reductions_of_every_dtype) {
    for (rush_dtype dtype = 0; dtype < DTYPE_COUNT; dtype++)
        add_row_reductions(dtype);
    CHECK_SAMPLES(special_value, 0, 1, 5, 35, 67, 200);
    CHECK_SAMPLES(plain_value, 67);
}

/* y[i] = the sum over j and k of x[i, j, k] squared, by way of a temporary that is declared in loop `j`. */
static void add_nested_sum(rush_dtype dtype, const te_loop_mode *modes, const te_expr *inner) {
    new_sample(dtype == RUSH_FLOAT32 ? 2e-2 : 1e-10);
    const te_buffer *x = INPUT(dtype, n, I(19), inner);
    const te_buffer *y = OUTPUT(dtype, n);
    te_stmt *i = loop(NULL, modes[0], n);
    const te_reducer *sum = start_reduction(i, y, FN_add, i->variable);
    te_stmt *j = loop(i, modes[1], I(19));
    const te_buffer *row = new_buffer(dtype, &inner, 1);
    add(j, te_declare(c, row));
    te_stmt *k = loop(j, modes[2], inner);
    STORE(k, row, LOAD(x, i->variable, j->variable, k->variable), k->variable);
    k = loop(j, modes[2] == TE_PARALLEL ? TE_SERIAL : modes[2], inner);
    REDUCE(k, y, sum, F(square, LOAD(row, F(sub, F(sub, inner, I(1)), k->variable))), i->variable);
}

TEST(reductions_and_temporaries_under_any_loops) {
    static const te_loop_mode modes[][3] = {{TE_VECTORIZED, TE_SERIAL, TE_UNROLLED},
                                            {TE_PARALLEL, TE_VECTORIZED, TE_SERIAL},
                                            {TE_PARALLEL, TE_SERIAL, TE_VECTORIZED},
                                            {TE_SERIAL, TE_SERIAL, TE_PARALLEL},
                                            {TE_VECTORIZED, TE_SERIAL, TE_VECTORIZED}};
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        add_nested_sum(RUSH_FLOAT32, modes[i], I(11));
        add_nested_sum(RUSH_FLOAT64, modes[i], n);
    }
    CHECK_SAMPLES(plain_value, 0, 1, 35, 67);
}

TEST(a_long_sum_keeps_its_error_small) {
    new_sample(0);
    const te_buffer *y = OUTPUT(RUSH_FLOAT32, I(1));
    const te_reducer *sum = start_reduction(NULL, y, FN_add, I(0));
    const te_expr *tenth = te_constant(c, RUSH_FLOAT32, (te_scalar){.real = 0.1});
    REDUCE(loop(NULL, TE_VECTORIZED, n), y, sum, tenth, I(0));
    compile_samples();
    float total = 0;
    assert_ok(run_compiled(0, (void *[]){&total}, 100000003, 1));
    assert_near(total / 10000000.3, 1, 1e-5);
}

TEST(tiles_transpose) {
    for (size_t d = 0; d < COUNT_OF(each_size); d++) {
        new_sample(0);
        const te_buffer *x = INPUT(each_size[d], n, n);
        te_stmt *tile = loop(NULL, TE_PARALLEL, F(div_floor, F(add, n, I(47)), I(48)));
        te_stmt *i = loop(tile, TE_SERIAL, n);
        const te_expr *first = F(mul, tile->variable, I(48));
        te_stmt *inner = loop(i, TE_VECTORIZED, F(minimum, F(sub, n, first), I(48)));
        const te_expr *j = F(add, first, inner->variable);
        STORE(inner, OUTPUT(each_size[d], n, n), F(sub, LOAD(x, j, i->variable), LOAD(x, i->variable, j)),
              i->variable, j);
    }
    CHECK_SAMPLES(plain_value, 0, 1, 35, 64, 67, 150);
    char *source = NULL;
    assert_ok(te_print_c_function(&samples[0].function, ISA_AVX2, &source));
    assert_non_null(strstr(source, "transpose8("));
    free(source);
}

TEST(nested_parallel_loops_cover_their_box) {
    new_sample(0);
    te_stmt *i = loop(NULL, TE_PARALLEL, I(3));
    te_stmt *j = loop(i, TE_PARALLEL, n);
    te_stmt *k = loop(j, TE_PARALLEL, n);
    k->start = I(2);
    const te_expr *place[] = {i->variable, j->variable, k->variable};
    const te_buffer *y = OUTPUT(RUSH_INT64, I(3), n, n);
    STORE(k, y, te_offset(c, y, place), place[0], place[1], place[2]);
    CHECK_SAMPLES(plain_value, 0, 2, 3, 131);
}

TEST(a_workspace_that_overflows_is_refused) {
    add_nested_sum(RUSH_FLOAT32, (te_loop_mode[]){TE_SERIAL, TE_SERIAL, TE_SERIAL}, F(mul, n, n));
    compile_samples();
    int64_t bytes = 0;
    assert_refused(te_cpu_workspace_bytes(te_cpu_kernel_at(library, 0), &(te_scalar){INT64_C(1) << 32}, 1, &bytes),
                   "overflows");
}

TEST(libraries_are_told_apart) {
    assert_refused(te_cpu_load("not a shared object", 19, &library), "cannot load");
    te_cpu_library *loaded[2];
    for (int i = 0; i < 2; i++) {
        new_sample(0);
        STORE(NULL, OUTPUT(RUSH_INT64, I(1)), I(i), I(0));
        compile_samples();
        loaded[i] = library;
    }
    assert_null(te_cpu_kernel_at(loaded[0], 1));
    assert_false(check_sample(1, 0, plain_value));
    te_cpu_unload(loaded[0]);
}

RUN_TESTS(CPU_CASE(libraries_are_told_apart), CPU_CASE(constants_are_exact),
          CPU_CASE(faults_come_only_from_what_is_chosen), CPU_CASE(exact_reductions_of_every_dtype),
          CPU_CASE(reductions_and_temporaries_under_any_loops), CPU_CASE(a_long_sum_keeps_its_error_small),
          CPU_CASE(tiles_transpose), CPU_CASE(nested_parallel_loops_cover_their_box),
          CPU_CASE(a_workspace_that_overflows_is_refused), CPU_CASE(any_index_can_be_vectorised),
          CPU_CASE(every_function_has_the_evaluators_bits), CPU_CASE(every_cast_has_the_evaluators_bits), CPU_CASE(values_that_have_broken_other_compilers), CPU_CASE(an_output_larger_than_the_cache_is_whole))
