/* What the C tests share. */
#ifndef RUSH_TESTS_SUPPORT_H
#define RUSH_TESTS_SUPPORT_H

#include "base/arithmetic.h"
#include "tensor/view.h"

#include <rushlight/rushlight.h>

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static inline void assert_ok(rush_status status) {
    if (status == RUSH_OK) return;
    fail_msg("status %d: %s", status, rush_last_error());
    abort(); /* not reached; it tells the static analyser so */
}

static inline void assert_refused(rush_status status, const char *words) {
    assert_int_not_equal(status, RUSH_OK);
    if (!strstr(rush_last_error(), words)) fail_msg("\"%s\" lacks \"%s\"", rush_last_error(), words);
}

/* ctest takes the message for a skip. */
static inline bool cpu_has_chosen_isa(void) {
    const char *name = NULL;
    if (rush_isa(&name) == RUSH_OK) return true;
    puts(rush_last_error());
    return false;
}

#define RUN_TESTS(...)                                                               \
    int main(void) {                                                                 \
        const struct CMUnitTest tests[] = {__VA_ARGS__};                             \
        return cpu_has_chosen_isa() ? cmocka_run_group_tests(tests, NULL, NULL) : 1; \
    }
#define TEST(name) static void name(void **state __attribute__((unused)))
#define CASE(name) cmocka_unit_test_teardown(name, release_kept)

/* Tensors and lists that a test makes are freed when it ends. */
static rush_value kept[8192];
static size_t kept_count;

static inline rush_value keep(rush_value owned) {
    assert_true(kept_count < COUNT_OF(kept));
    return kept[kept_count++] = owned;
}

static inline int release_kept(void **state __attribute__((unused))) {
    while (kept_count > 0)
        rush_value_clear(&kept[--kept_count]);
    return 0;
}

/* A seeded stream, the same on every run. */
static inline int64_t random_below(int64_t limit) {
    static uint64_t seed = 1;
    seed = seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (int64_t)(seed >> 33) % limit;
}

static inline int64_t random_from(int64_t low, int64_t high) {
    return low + random_below(high - low + 1);
}

#define INT(x) rush_value_int(x)
#define NONE rush_value_none()
#define COUNTED(type, ...) (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}) / sizeof(type)

static inline rush_value ints(const int64_t *numbers, size_t count) {
    rush_value *items = calloc(count, sizeof *items);
    for (size_t i = 0; items && i < count; i++)
        items[i] = INT(numbers[i]);
    return keep(rush_value_list(items, count));
}
#define INTS(...) ints(COUNTED(int64_t, __VA_ARGS__))

static inline rush_status try_op(const char *name, const rush_value *arguments, size_t count,
                                 rush_value *result) {
    const rush_op *op = NULL;
    assert_ok(rush_op_find(name, &op));
    return rush_op_call(op, arguments, count, result);
}

static inline rush_value call_op(const char *name, const rush_value *arguments, size_t count) {
    rush_value result = NONE;
    assert_ok(try_op(name, arguments, count, &result));
    return keep(result);
}
#define CALL(name, ...) call_op("aten." name, COUNTED(rush_value, __VA_ARGS__))
#define REFUSED(words, name, ...) \
    assert_refused(try_op("aten." name, COUNTED(rush_value, __VA_ARGS__), &(rush_value){0}), words)

/* The tensor on a device: a copy, unless it is there already. */
static inline rush_value moved_to(rush_value t, rush_device device) {
    return CALL("to.device", t, (rush_value){RUSH_KIND_DEVICE, .device = device},
                rush_value_dtype(t.tensor->dtype));
}

/* Uninitialised, in a block of exactly its size, so that ASan sees any access past either end. */
static inline rush_value new_tensor(rush_dtype dtype, const int64_t *sizes, size_t rank) {
    size_t bytes = rush_dtype_size(dtype);
    for (size_t d = 0; d < rank; d++)
        bytes *= (size_t)sizes[d];
    void *data = malloc(bytes ? bytes : 1);
    rush_tensor *t = NULL;
    assert_ok(rush_tensor_wrap(dtype, (int)rank, sizes, NULL,
                               &(rush_memory){data, .release = free, .owner = data}, &t));
    return keep(rush_value_tensor(t));
}
#define NEW(dtype, ...) new_tensor(dtype, COUNTED(int64_t, __VA_ARGS__))

static inline void *data_of(rush_value v) {
    void *data = NULL;
    assert_ok(rush_tensor_mutable_data(v.tensor, &data));
    return data;
}

/* For contiguous float32, float64 and int64 tensors. */
static inline void set_flat(rush_value v, int64_t index, double x) {
    if (v.tensor->dtype == RUSH_FLOAT32) ((float *)data_of(v))[index] = (float)x;
    if (v.tensor->dtype == RUSH_FLOAT64) ((double *)data_of(v))[index] = x;
    if (v.tensor->dtype == RUSH_INT64) ((int64_t *)data_of(v))[index] = (int64_t)x;
}

/* Floats from -1 to 1, or small integers. */
static inline rush_value randomize(rush_value v) {
    for (int64_t i = 0, count = tensor_numel(v.tensor); i < count; i++) {
        double x = (double)random_from(-1000000, 1000000) / 1e6;
        set_flat(v, i, v.tensor->dtype == RUSH_INT64 ? 9 * x : x);
    }
    return v;
}
#define RANDOM(dtype, ...) randomize(NEW(dtype, __VA_ARGS__))

static inline rush_value vector_of(rush_dtype dtype, const double *numbers, size_t count) {
    rush_value v = NEW(dtype, (int64_t)count);
    for (size_t i = 0; i < count; i++)
        set_flat(v, (int64_t)i, numbers[i]);
    return v;
}
#define VECTOR(dtype, ...) vector_of(dtype, COUNTED(double, __VA_ARGS__))

/* An element of a bool, int64, float32 or float64 tensor of any strides. */
static inline double element_at(rush_value v, const int64_t *place, size_t rank) {
    const tensor *t = v.tensor;
    int64_t offset = 0;
    for (size_t d = 0; d < rank; d++)
        offset += place[d] * t->strides[d];
    const void *data = rush_tensor_const_data(t);
    if (t->dtype == RUSH_FLOAT32) return ((const float *)data)[offset];
    if (t->dtype == RUSH_FLOAT64) return ((const double *)data)[offset];
    return t->dtype == RUSH_BOOL ? ((const uint8_t *)data)[offset] : (double)((const int64_t *)data)[offset];
}
#define AT(v, ...) element_at(v, COUNTED(int64_t, __VA_ARGS__))

static inline void assert_near(double got, double want, double tolerance) {
    if (!(got == want || fabs(got - want) <= tolerance || (isnan(got) && isnan(want))))
        fail_msg("got %.17g, want %.17g within %g", got, want, tolerance);
}

/* The rounding to allow in a sum of `terms` numbers of size at most 1. */
static inline double rounding_in(rush_dtype dtype, int64_t terms) {
    double unit = dtype == RUSH_FLOAT32 ? 0x1p-23 : dtype == RUSH_FLOAT64 ? 0x1p-52 : 0;
    return unit * (double)(terms + 16);
}

static const rush_dtype computed_dtypes[] = {RUSH_FLOAT32, RUSH_FLOAT64, RUSH_INT64};

#endif
