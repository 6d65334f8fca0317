/* Tensor expressions through the public header. Kernels run in the evaluator, and some also as compiled C. */
#include "work_folder.h"

#include <pthread.h>

#ifdef EMULATED
static const char *const backends[] = {"eval"};
#else
static const char *const backends[] = {"eval", "cpu"};
#endif

typedef const rush_te_expr *expr;
typedef const rush_te_buffer *buffer;

static rush_te_context *c;
static rush_te_kernel *compiled;
static expr n, i, j;

static int start(void **state) {
    if (rush_te_context_create(&c) != RUSH_OK) return -1;
    n = rush_te_size_variable(c, "n");
    i = rush_te_axis(c, "i");
    j = rush_te_axis(c, "j");
    return enter_work_folder(state);
}

static int finish(void **state) {
    rush_te_kernel_destroy(compiled);
    rush_te_context_destroy(c);
    compiled = NULL;
    return leave_work_folder(state);
}

#define K(x) rush_te_number(c, INT(x))
#define REAL(x) rush_te_number(c, rush_value_float(x))
#define LIST(...) ((expr[]){__VA_ARGS__})
#define F(name, ...) rush_te_apply(c, name, COUNTED(expr, __VA_ARGS__))
#define LOAD(b, ...) rush_te_load(c, b, COUNTED(expr, __VA_ARGS__))
#define INPUT(name, dtype, ...) rush_te_placeholder(c, name, dtype, COUNTED(expr, __VA_ARGS__))
#define PARAMETER_LIST(...) COUNTED(rush_te_parameter, __VA_ARGS__)
#define assert_builder_refused(built, words) \
    (assert_null(built), assert_refused(rush_te_take_status(c), words))

static buffer over_i(const char *name, expr size, expr body) {
    return rush_te_compute(c, name, &i, &size, 1, body);
}

static buffer total_over_i(const rush_te_reducer *reducer, expr body) {
    return rush_te_reduce(c, "total", &i, &n, 1, 0, reducer, body);
}

static rush_te_nest *nest_of(buffer output) {
    rush_te_nest *nest = NULL;
    assert_ok(rush_te_nest_create(c, &output, 1, &nest));
    return nest;
}

static rush_status compile(rush_te_nest *nest, const char *backend, const rush_te_parameter *parameters,
                           size_t count) {
    rush_te_kernel_destroy(compiled);
    compiled = NULL;
    return rush_te_compile(nest, parameters, count, backend, &compiled);
}

static rush_value results[2];

static rush_status call(const rush_value *arguments, size_t count) {
    rush_tensor *outputs[COUNT_OF(results)] = {NULL};
    rush_status status =
        rush_te_kernel_call(compiled, arguments, count, outputs, rush_te_kernel_output_count(compiled));
    for (size_t o = 0; o < COUNT_OF(results) && outputs[o]; o++)
        results[o] = keep(rush_value_tensor(outputs[o]));
    return status;
}
#define RUN(...) call(COUNTED(rush_value, __VA_ARGS__))

static void assert_elements(rush_value v, const double *want, size_t count) {
    assert_int_equal(rush_tensor_numel(v.tensor), count);
    for (int64_t k = 0; k < (int64_t)count; k++)
        assert_near(AT(v, k), want[k], 0);
}
#define assert_result(...) assert_elements(results[0], COUNTED(double, __VA_ARGS__))

TEST(a_scheduled_reduction_takes_any_size_and_strides) {
    expr sizes[] = {n, K(67)};
    buffer a = rush_te_placeholder(c, "a", RUSH_FLOAT32, sizes, 2);
    buffer b = rush_te_compute(c, "b", LIST(i, j), sizes, 2, F("add", F("exp", LOAD(a, i, j)), K(1)));
    buffer sums =
        rush_te_reduce(c, "c", LIST(i, j), sizes, 2, 1, rush_te_builtin_reducer(c, "sum"), LOAD(b, i, j));
    rush_te_nest *nest = nest_of(sums);
    rush_te_loops loops;
    rush_te_loop *inner = NULL;
    assert_ok(rush_te_compute_inline(nest, b));
    assert_ok(rush_te_loops_for(nest, sums, &loops));
    assert_int_equal(loops.count, 2);
    assert_ok(rush_te_vectorize(nest, loops.items[1], 8));
    assert_string_equal(rush_te_nest_text(nest), "for i in range(n):\n"
                                                 "    c[i] = 0.0\n"
                                                 "    for j in range(67):  # vectorized by 8\n"
                                                 "        c[i] += exp(a[i, j]) + 1.0\n");
    assert_ok(rush_te_split_with_mask(nest, loops.items[0], 128, &inner));
    for (size_t backend = 0; backend < COUNT_OF(backends); backend++) {
        assert_ok(compile(nest, backends[backend], PARAMETER_LIST({a})));
        for (int64_t rows = 0; rows < 140; rows += 65) {
            rush_value x = CALL("transpose.int", RANDOM(RUSH_FLOAT32, 67, rows), INT(0), INT(1));
            assert_ok(RUN(x));
            assert_int_equal(rush_tensor_numel(results[0].tensor), rows);
            for (int64_t row = 0; row < rows; row++) {
                double want = 0;
                for (int64_t column = 0; column < 67; column++)
                    want += exp(AT(x, row, column)) + 1;
                assert_near(AT(results[0], row), want, want * 1e-6);
            }
        }
    }
    assert_ok(rush_te_set_gpu_block_index(nest, loops.items[0], 0));
    assert_ok(rush_te_set_gpu_thread_index(nest, inner, 0));
    assert_ok(compile(nest, "cuda", PARAMETER_LIST({a})));
    assert_non_null(strstr(rush_te_kernel_source(compiled), "__global__"));
    assert_refused(RUN(RANDOM(RUSH_FLOAT32, 1, 67)), rush_cuda_device_count() ? "a must be on cuda" : "CUDA");
}

TEST(dtypes_promote_as_in_pytorch) {
    expr byte = rush_te_variable(c, "byte", RUSH_UINT8), small = rush_te_variable(c, "small", RUSH_INT8);
    expr half = rush_te_variable(c, "half", RUSH_FLOAT16), flag = rush_te_variable(c, "flag", RUSH_BOOL);
    const struct {
        expr e;
        rush_dtype dtype;
    } cases[] = {
        {F("add", byte, small), RUSH_INT16},
        {F("add", byte, K(1)), RUSH_UINT8},
        {F("add", byte, REAL(1)), RUSH_FLOAT32},
        {F("mul", half, REAL(0.1)), RUSH_FLOAT16},
        {F("mul", half, n), RUSH_FLOAT16},
        {F("div", n, K(2)), RUSH_FLOAT32},
        {F("floor_divide", n, K(2)), RUSH_INT64},
        {F("exp", flag), RUSH_FLOAT32},
        {F("add", flag, K(1)), RUSH_INT64},
        {F("lt", half, n), RUSH_BOOL},
        {F("logical_and", half, byte), RUSH_BOOL},
        {F("where", flag, K(1), REAL(2)), RUSH_FLOAT32},
        {F("where", flag, half, K(0)), RUSH_FLOAT16},
        {REAL(1), RUSH_FLOAT32},
    };
    assert_ok(rush_te_take_status(c));
    for (size_t k = 0; k < COUNT_OF(cases); k++)
        assert_int_equal(rush_te_expr_dtype(cases[k].e), cases[k].dtype);
    assert_string_equal(rush_te_expr_text(c, cases[3].e), "float16(float32(half) * 0.1)");
    assert_string_equal(rush_te_expr_text(c, F("add", rush_te_variable(c, "x", RUSH_FLOAT64), REAL(0.1))),
                        "x + 0.1");
    assert_builder_refused(F("sub", flag, flag), "sub is not defined for bool");
    assert_builder_refused(F("bitwise_and", half, half), "not defined for float16");
    assert_builder_refused(F("pow", n, K(-1)), "negative integer power");

    size_t count = 0;
    for (size_t k = 0; rush_te_function_at(k, &count); k++) {
        const char *name = rush_te_function_at(k, NULL);
        assert_non_null(rush_te_apply(c, name, LIST(strcmp(name, "where") == 0 ? flag : n, n, n), count));
    }
}

TEST(a_bad_index_or_divisor_is_an_error_unless_a_select_avoids_it) {
    expr m = rush_te_size_variable(c, "m");
    buffer a = INPUT("a", RUSH_INT64, n);
    buffer places = INPUT("places", RUSH_INT64, m);
    expr place = LOAD(places, i);
    expr previous = F("where", F("gt", i, K(0)), LOAD(places, F("sub", i, K(1))), K(100));
    rush_te_nest *nest = nest_of(over_i("b", m, F("floor_divide", previous, LOAD(a, place))));
    rush_value table = VECTOR(RUSH_INT64, 1, 0, -7);
    for (size_t backend = 0; backend < COUNT_OF(backends); backend++) {
        assert_ok(compile(nest, backends[backend], PARAMETER_LIST({a}, {places})));
        assert_ok(RUN(table, VECTOR(RUSH_INT64, 2, 0, 2)));
        assert_result(-15, 2, 0);
        assert_refused(RUN(table, VECTOR(RUSH_INT64, 0, 3)), "index out of range");
        assert_refused(RUN(table, VECTOR(RUSH_INT64, -1)), "index out of range");
        assert_refused(RUN(table, VECTOR(RUSH_INT64, 1e18)), "index out of range");
        assert_refused(RUN(NEW(RUSH_INT64, 0), VECTOR(RUSH_INT64, 0)), "index out of range");
        assert_refused(RUN(table, VECTOR(RUSH_INT64, 1)), "division by zero");
    }
    assert_builder_refused(over_i("b", n, LOAD(a, F("add", i, n))), "out of range for dimension 0 of a");
    assert_builder_refused(over_i("b", n, LOAD(a, K(-1))), "out of range");
    assert_non_null(over_i("b", n, F("where", F("gt", m, K(0)), K(0), LOAD(a, n))));
}

TEST(reducers_keep_their_order_and_widen_their_sums) {
    buffer a = INPUT("a", RUSH_INT64, n);
    expr base = rush_te_variable(c, "base", RUSH_INT32);
    expr total = rush_te_variable(c, "total", RUSH_INT64), next = rush_te_variable(c, "next", RUSH_INT64);
    const rush_te_reducer *digits =
        rush_te_custom_reducer(c, K(0), total, next, F("add", F("mul", total, base), next), false);
    buffer outputs[] = {total_over_i(digits, LOAD(a, i)),
                        total_over_i(rush_te_builtin_reducer(c, "sum"), F("gt", LOAD(a, i), K(1)))};
    rush_te_nest *nest = NULL;
    rush_te_loops loops;
    assert_ok(rush_te_nest_create(c, outputs, 2, &nest));
    assert_non_null(strstr(rush_te_nest_text(nest), "total'2[] += int64(a[i] > 1)"));
    assert_ok(rush_te_loops_for(nest, outputs[0], &loops));
    assert_int_not_equal(rush_te_vectorize(nest, loops.items[0], 0), RUSH_OK);
    for (size_t backend = 0; backend < COUNT_OF(backends); backend++) {
        assert_ok(compile(nest, backends[backend], PARAMETER_LIST({.variable = base}, {a})));
        assert_int_equal(rush_te_kernel_output_count(compiled), 2);
        assert_ok(RUN(INT(10), VECTOR(RUSH_INT64, 1, 9, 8, 4)));
        assert_near(element_at(results[0], NULL, 0), 1984, 0);
        assert_near(element_at(results[1], NULL, 0), 3, 0);
    }
    assert_refused(RUN(rush_value_float(0.5), NEW(RUSH_INT64, 0)), "base must be a number that suits int32");
    assert_refused(RUN(INT(INT64_MAX), NEW(RUSH_INT64, 0)), "base: 9223372036854775807 does not fit");

    buffer greatest = total_over_i(rush_te_builtin_reducer(c, "max"), F("div", LOAD(a, i), K(2)));
    assert_ok(compile(nest_of(greatest), "eval", PARAMETER_LIST({a})));
    assert_ok(RUN(NEW(RUSH_INT64, 0)));
    assert_near(element_at(results[0], NULL, 0), -INFINITY, 0);
    assert_builder_refused(total_over_i(digits, REAL(1)), "the body is float32");
    assert_builder_refused(rush_te_custom_reducer(c, K(0), total, next, i, true), "only its operands");
    assert_builder_refused(rush_te_custom_reducer(c, K(5), total, next, F("add", total, next), true),
                           "neutral identity");
    assert_non_null(rush_te_custom_reducer(c, K(5), total, next, F("add", total, next), false));
    assert_non_null(rush_te_custom_reducer(c, K(-1), total, next, F("bitwise_and", total, next), true));
}

TEST(sizes_follow_from_shapes_or_are_passed) {
    expr m = rush_te_size_variable(c, "m");
    buffer a = INPUT("a", RUSH_FLOAT32, F("add", F("mul", n, K(2)), K(1)));
    buffer b = INPUT("b", RUSH_FLOAT32, F("add", n, m));
    rush_te_nest *nest = nest_of(over_i("y", F("sub", m, K(1)), F("add", i, n)));
    assert_ok(compile(nest, "eval", PARAMETER_LIST({b}, {a})));
    assert_ok(RUN(NEW(RUSH_FLOAT32, 6), NEW(RUSH_FLOAT32, 7)));
    assert_result(3, 4);
    assert_refused(RUN(NEW(RUSH_FLOAT32, 6), NEW(RUSH_FLOAT32, 8)), "a is float32[8], and no n");
    assert_refused(RUN(NEW(RUSH_FLOAT32, 2), NEW(RUSH_FLOAT32, 7)), "b is float32[2], and no m");
    assert_refused(RUN(NEW(RUSH_FLOAT32, 3), NEW(RUSH_FLOAT32, 7)), "of y would have the size -1");
    assert_refused(RUN(NEW(RUSH_INT64, 6), NEW(RUSH_FLOAT32, 7)), "b must have dtype float32");
    assert_refused(RUN(NEW(RUSH_FLOAT32, 6), NEW(RUSH_FLOAT32, 7, 1)), "a must have rank 1");
    assert_refused(RUN(NEW(RUSH_FLOAT32, 6), INT(7)), "a must be a tensor");
    assert_refused(RUN(NEW(RUSH_FLOAT32, 6)), "takes 2 arguments");

    assert_refused(compile(nest, "eval", PARAMETER_LIST({a})), "m, which y needs, does not follow");
    assert_ok(compile(nest, "eval", PARAMETER_LIST({a}, {.variable = m}, {.variable = n})));
    assert_refused(RUN(NEW(RUSH_FLOAT32, 7), INT(2), INT(2)), "a must have shape [5]");
    assert_refused(RUN(NEW(RUSH_FLOAT32, 7), INT(-1), INT(3)), "the size m must be from 0");

    assert_ok(compile(nest_of(over_i("y", F("mul", n, n), i)), "eval", PARAMETER_LIST({.variable = n})));
    assert_refused(RUN(INT(INT64_C(1) << 33)), "y: a size overflows");

    /* This index is in range, and so unchecked, only while the product does not wrap round. */
    expr clamped = F("minimum", F("mul", n, m), K(2));
    buffer table = INPUT("table", RUSH_FLOAT32, K(3));
    assert_ok(compile(nest_of(over_i("y", K(1), LOAD(table, clamped))), "eval",
                      PARAMETER_LIST({table}, {.variable = n}, {.variable = m})));
    assert_ok(RUN(VECTOR(RUSH_FLOAT32, 5, 6, 7), INT(INT64_C(1) << 31), INT(INT64_C(1) << 31)));
    assert_result(7);
    assert_refused(RUN(NEW(RUSH_FLOAT32, 3), INT(INT64_C(1) << 32), INT(INT64_C(1) << 31)), "in y overflows");
}

TEST(misused_handles_are_refused) {
    buffer a = INPUT("a", RUSH_FLOAT32, n);
    assert_builder_refused(over_i("b", n, LOAD(a, j)), "b uses j, which is not one of its axes");
    assert_builder_refused(over_i("b", i, K(0)), "not a size variable");
    assert_builder_refused(over_i("b", K(-1), K(0)), "negative");
    assert_builder_refused(rush_te_compute(c, "b", LIST(i, i), LIST(n, n), 2, K(0)), "axis i twice");
    assert_builder_refused(rush_te_compute(c, "b", &n, &n, 1, K(0)), "not made as an axis");
    assert_builder_refused(F("exp", F("neg", LOAD(a, i, j))), "a takes 1 indices, not 2");
    assert_builder_refused(LOAD(a, REAL(0)), "must be an integer");
    assert_builder_refused(F("no_such", n), "no function \"no_such\"");
    assert_builder_refused(F("neg", NULL), "NULL");
    assert_builder_refused(rush_te_cast(c, n, (rush_dtype)99), "not a dtype");

    rush_te_context *other = NULL;
    assert_ok(rush_te_context_create(&other));
    assert_builder_refused(F("neg", rush_te_size_variable(other, "n")), "another context");
    assert_builder_refused(rush_te_load(c, rush_te_placeholder(other, "a", RUSH_BOOL, NULL, 0), NULL, 0),
                           "another context");
    rush_te_context_destroy(other);

    buffer b = over_i("b", n, F("mul", LOAD(a, i), rush_te_variable(c, "scale", RUSH_FLOAT32)));
    rush_te_nest *nest = nest_of(b);
    rush_te_loops loops;
    assert_refused(rush_te_nest_create(c, &a, 1, &nest), "a is not computed");
    assert_refused(compile(nest, "eval", NULL, 0), "reads a, which is not among the arguments");
    assert_refused(compile(nest, "eval", PARAMETER_LIST({a})),
                   "uses scale, which is not among the arguments");
    assert_refused(compile(nest, "eval", PARAMETER_LIST({a}, {a})), "twice");
    assert_refused(compile(nest, "eval", PARAMETER_LIST({a}, {b})), "b is not a placeholder");
    assert_refused(compile(nest, "llvm", PARAMETER_LIST({a})), "not \"llvm\"");
    assert_refused(rush_te_loops_for(nest, a, &loops), "does not compute a");
    assert_ok(rush_te_loops_for(nest_of(b), b, &loops));
    assert_refused(rush_te_parallel(nest, loops.items[0]), "not in this nest");
}

static void *call_often(void *argument) {
    int64_t length = *(int64_t *)argument;
    bool right = true;
    for (int round = 0; round < 50 && right; round++) {
        rush_tensor *squares = NULL;
        right = rush_te_kernel_call(compiled, (rush_value[]){INT(length)}, 1, &squares, 1) == RUSH_OK &&
                ((const int64_t *)rush_tensor_const_data(squares))[length - 1] == (length - 1) * (length - 1);
        rush_tensor_destroy(squares);
    }
    return right ? argument : NULL;
}

TEST(threads_call_a_kernel_while_its_context_changes_and_goes) {
    buffer steps_taken = over_i("t", n, i);
    rush_te_nest *nest = nest_of(over_i("y", n, F("square", LOAD(steps_taken, i))));
    assert_ok(compile(nest, "eval", PARAMETER_LIST({.variable = n})));
    int64_t lengths[] = {5, 40, 77};
    pthread_t threads[COUNT_OF(lengths)];
    for (size_t t = 0; t < COUNT_OF(lengths); t++)
        assert_int_equal(pthread_create(&threads[t], NULL, call_often, &lengths[t]), 0);
    assert_ok(rush_te_auto_schedule(nest, "cpu"));
    rush_te_context_destroy(c);
    c = NULL;
    for (size_t t = 0; t < COUNT_OF(lengths); t++) {
        void *right = NULL;
        pthread_join(threads[t], &right);
        assert_non_null(right);
    }
    assert_non_null(call_often(lengths));
}

#define IN_CONTEXT(name) cmocka_unit_test_setup_teardown(name, start, finish)

RUN_TESTS(IN_CONTEXT(a_scheduled_reduction_takes_any_size_and_strides),
          IN_CONTEXT(dtypes_promote_as_in_pytorch),
          IN_CONTEXT(a_bad_index_or_divisor_is_an_error_unless_a_select_avoids_it),
          IN_CONTEXT(reducers_keep_their_order_and_widen_their_sums),
          IN_CONTEXT(sizes_follow_from_shapes_or_are_passed), IN_CONTEXT(misused_handles_are_refused),
          IN_CONTEXT(threads_call_a_kernel_while_its_context_changes_and_goes))
