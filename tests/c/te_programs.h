/* Random tensor programs, and data to run them on. A seed decides everything. The programs use only functions
 * that round correctly, and their reorderable reductions are exact, so any correct run gives the same
 * numbers.
 */
#ifndef RUSH_TESTS_TE_PROGRAMS_H
#define RUSH_TESTS_TE_PROGRAMS_H

#include "support.h"

#include "base/isa.h"
#include "te/ir/evaluate.h"
#include "te/ir/scalar.h"

enum { MOST_STAGES = 5, MOST_INPUTS = 6, EXTENTS = 5, MOST_ITERATIONS = 1500 };
/* The scalar arguments: two sizes, a float and an integer. */
enum { LONG_SIZE, SHORT_SIZE, SCALE, SHIFT, SCALARS, LONGEST = 37, SHORTEST = 5 };

typedef struct random_program {
    uint64_t seed, state;
    te_context *c;
    const te_expr *scalars[SCALARS], *extents[EXTENTS];
    int64_t longest[EXTENTS];
    const te_buffer *inputs[MOST_INPUTS], *outputs[MOST_STAGES];
    const te_buffer *tensors[MOST_STAGES];
    size_t input_count, output_count, tensor_count;
    te_definition stage; /* the one being made */
    te_nest *nest;
} random_program;

static inline int64_t draw(random_program *p, int64_t limit) {
    p->state = p->state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (int64_t)(p->state >> 33) % limit;
}

static inline bool one_in(random_program *p, int64_t odds) {
    return draw(p, odds) == 0;
}

#define DRAW_FROM(p, array) (array)[draw(p, COUNT_OF(array))]

static inline rush_dtype draw_dtype(random_program *p) {
    return one_in(p, 2) ? RUSH_FLOAT32 : (rush_dtype)draw(p, DTYPE_COUNT);
}

static inline const te_expr *number_as(random_program *p, int64_t value, rush_dtype dtype) {
    return te_cast(p->c, te_int(p->c, value), dtype);
}

/* An input with some of the stage's axes, in any order, and perhaps a margin for a stencil. */
static inline const te_buffer *draw_input(random_program *p) {
    if (p->input_count == MOST_INPUTS || (p->input_count > 1 && one_in(p, 2)))
        return p->inputs[draw(p, (int64_t)p->input_count)];
    const te_expr *sizes[TE_MAX_RANK] = {0};
    int rank = 0, axes = p->stage.axis_count, turn = one_in(p, 4);
    for (int d = 0; d < axes; d++) {
        if (one_in(p, 5)) continue;
        sizes[rank++] =
            TE(p->c, FN_add, p->stage.extents[(d + turn) % axes], te_int(p->c, one_in(p, 6) ? 2 : 0));
    }
    char name[] = {'x', (char)('0' + p->input_count), 0};
    return p->inputs[p->input_count++] = te_new_buffer(p->c, name, draw_dtype(p), rank, sizes, NULL, NULL);
}

static inline const te_expr *draw_load(random_program *p, int depth);

static inline const te_expr *draw_axis(random_program *p) {
    return p->stage.axis_count > 0 ? p->stage.axes[draw(p, p->stage.axis_count)] : te_int(p->c, 0);
}

/* An index that may be out of range. */
static inline const te_expr *draw_loose_index(random_program *p, const te_expr *axis, int depth) {
    te_context *c = p->c;
    const te_expr *small = te_int(c, 2 + draw(p, 2));
    switch (draw(p, 9)) {
    case 0: return TE(c, FN_div_floor, axis, small);
    case 1: return TE(c, FN_remainder, axis, small);
    case 2: return TE(c, FN_mul, axis, small);
    case 3: return TE(c, FN_add, axis, draw_axis(p));
    case 4: return TE(c, FN_add, axis, p->scalars[SHIFT]);
    case 5: return depth > 0 ? te_cast(c, draw_load(p, 0), RUSH_INT64) : axis;
    default: return TE(c, FN_add, axis, te_int(c, draw(p, 4) - 1));
    }
}

/* Adds to `guard` what keeps the index in range, but for a rare one that is left to fault. */
static inline const te_expr *draw_index(random_program *p, const te_expr *size, int d, int depth,
                                        const te_expr **guard) {
    te_context *c = p->c;
    const te_expr *zero = te_int(c, 0), *last = TE(c, FN_sub, size, te_int(c, 1)), *axis = NULL;
    for (int i = 0; i < p->stage.axis_count && !axis; i++) {
        int a = (d + i) % p->stage.axis_count;
        if (p->stage.extents[a] == size) axis = p->stage.axes[a];
        if (TE(c, FN_add, p->stage.extents[a], te_int(c, 2)) == size)
            return TE(c, FN_add, p->stage.axes[a], te_int(c, draw(p, 3)));
    }
    if (axis && !one_in(p, 5)) return one_in(p, 12) ? TE(c, FN_sub, last, axis) : axis;
    const te_expr *index = draw_loose_index(p, axis ? axis : draw_axis(p), depth);
    if (one_in(p, 40)) return index;
    if (one_in(p, 2)) {
        *guard = TE(c, FN_bitwise_and, *guard,
                    TE(c, FN_bitwise_and, TE(c, FN_ge, index, zero), TE(c, FN_lt, index, size)));
        return index;
    }
    if (!axis) *guard = TE(c, FN_bitwise_and, *guard, TE(c, FN_gt, size, zero));
    return one_in(p, 3) ? TE(c, FN_remainder, index, size)
                        : TE(c, FN_minimum, TE(c, FN_maximum, index, zero), last);
}

static inline const te_expr *draw_load_of(random_program *p, const te_buffer *source, int depth) {
    const te_expr *indices[TE_MAX_RANK] = {0}, *guard = number_as(p, 1, RUSH_BOOL);
    for (int d = 0; d < source->rank; d++)
        indices[d] = draw_index(p, source->sizes[d], d, depth, &guard);
    return te_select(p->c, guard, te_load(p->c, source, indices, true), number_as(p, 1, source->dtype));
}

static inline const te_expr *draw_load(random_program *p, int depth) {
    bool is_stage = p->tensor_count > 0 && one_in(p, 2);
    return draw_load_of(p, is_stage ? p->tensors[draw(p, (int64_t)p->tensor_count)] : draw_input(p), depth);
}

static inline const te_expr *draw_combination(random_program *p, const te_expr *a, const te_expr *b) {
    static const pointwise_function common[] = {FN_add, FN_add, FN_sub, FN_mul, FN_maximum, FN_minimum};
    static const pointwise_function integer[] = {FN_bitwise_xor, FN_bitwise_and, FN_div_floor, FN_div_trunc,
                                                 FN_remainder};
    if (a->dtype == RUSH_BOOL) return TE(p->c, one_in(p, 2) ? FN_bitwise_xor : FN_bitwise_or, a, b);
    if (!one_in(p, 5)) return TE(p->c, DRAW_FROM(p, common), a, b);
    /* Adding zero loses the sign of a zero, which the maximum of two zeros leaves open. */
    if (dtype_is_float(a->dtype)) return TE(p->c, FN_div, a, TE(p->c, FN_add, b, number_as(p, 0, b->dtype)));
    pointwise_function function = DRAW_FROM(p, integer);
    const te_expr *result = TE(p->c, function, a, b);
    if (!pointwise_divides(function) || one_in(p, 20)) return result;
    return te_select(p->c, TE(p->c, FN_ne, b, number_as(p, 0, b->dtype)), result, a);
}

static inline const te_expr *draw_value(random_program *p, rush_dtype dtype, int depth) {
    static const pointwise_function comparisons[] = {FN_lt, FN_le, FN_eq, FN_ne, FN_gt, FN_ge};
    static const pointwise_function unary[] = {FN_neg, FN_abs, FN_relu, FN_square, FN_floor, FN_sqrt};
    te_context *c = p->c;
    int64_t choice = draw(p, depth > 0 ? 20 : 10);
    if (choice < 7) return te_cast(c, draw_load(p, 1), dtype);
    if (choice == 7) return number_as(p, draw(p, 7) - 2, dtype);
    if (choice == 8) return te_cast(c, draw_axis(p), dtype);
    if (choice == 9) return te_cast(c, DRAW_FROM(p, p->scalars), dtype);
    if (choice == 10) return te_cast(c, draw_value(p, draw_dtype(p), depth - 1), dtype);
    const te_expr *a = draw_value(p, dtype, depth - 1);
    if (choice < 13) {
        pointwise_function function = DRAW_FROM(p, unary);
        return dtype != RUSH_BOOL && pointwise_is_defined(function, dtype) ? TE(c, function, a) : a;
    }
    const te_expr *b = draw_value(p, dtype, depth - 1);
    if (choice > 14) return draw_combination(p, a, b);
    const te_expr *left = draw_value(p, draw_dtype(p), 0), *right = draw_value(p, left->dtype, 0);
    return te_select(c, TE(c, DRAW_FROM(p, comparisons), left, right), a, b);
}

static inline const te_reducer *own_reducer(random_program *p, rush_dtype dtype, bool is_reorderable) {
    te_context *c = p->c;
    te_reducer *r = TE_NEW(c, te_reducer, 1);
    assert_non_null(r);
    *r = (te_reducer){"custom",
                      number_as(p, !is_reorderable, dtype),
                      te_variable(c, "total", dtype),
                      te_variable(c, "next", dtype),
                      NULL,
                      is_reorderable};
    if (is_reorderable)
        r->combined = TE(c, FN_bitwise_xor, r->total, r->next);
    else if (dtype_is_float(dtype))
        r->combined = TE(c, FN_sub, r->next, TE(c, FN_mul, r->total, te_cast(c, p->scalars[SCALE], dtype)));
    else
        r->combined = TE(c, FN_add, TE(c, FN_mul, r->total, number_as(p, 3, dtype)), r->next);
    return r;
}

/* Sums and products of floats are of small whole numbers, so that their order makes no difference. */
static inline void make_reduction(random_program *p) {
    static const pointwise_function functions[] = {FN_add, FN_add, FN_add, FN_mul, FN_maximum, FN_minimum};
    te_context *c = p->c;
    const te_expr **body = &p->stage.body;
    rush_dtype dtype = (*body)->dtype;
    bool is_float = dtype_is_float(dtype);
    if (one_in(p, 4)) {
        p->stage.reducer = own_reducer(p, dtype, !is_float && one_in(p, 2));
        return;
    }
    pointwise_function function = DRAW_FROM(p, functions);
    if (is_float && dtype_size(dtype) == 2 && function == FN_add) function = FN_maximum;
    p->stage.reducer = te_reducer_of(c, function, dtype);
    if (!is_float) return;
    const te_expr *zero = number_as(p, 0, dtype), *limit = number_as(p, 100, dtype);
    if (function == FN_add) *body = TE(c, FN_floor, TE(c, FN_clamp, *body, TE(c, FN_neg, limit), limit));
    if (function == FN_mul)
        *body = te_select(c, TE(c, FN_lt, *body, zero), number_as(p, -1, dtype), number_as(p, 1, dtype));
    *body = TE(c, FN_add, *body, zero);
}

/* Stages mostly share their outer axes, so that their loops can be fused. */
static inline void add_stage(random_program *p) {
    static const int ranks[] = {0, 1, 1, 1, 2, 2, 2, 2, 2, 3}, reduced[] = {0, 0, 0, 0, 1, 1, 1, 2};
    int rank = DRAW_FROM(p, ranks), axes = rank + DRAW_FROM(p, reduced);
    p->stage = (te_definition){0};
    for (int64_t d = 0, iterations = 1; d < axes; d++) {
        int64_t which = one_in(p, 6) ? draw(p, EXTENTS) : d;
        iterations *= p->longest[which];
        if (iterations > MOST_ITERATIONS) break;
        char name[] = {(char)('i' + d), (char)('0' + p->tensor_count), 0};
        p->stage.axes[d] = te_variable(p->c, name, RUSH_INT64);
        te_mark_index(p->stage.axes[d]);
        p->stage.extents[p->stage.axis_count++] = p->extents[which];
    }
    rank = (int)min64(rank, p->stage.axis_count);
    rush_dtype dtype = draw_dtype(p);
    const te_buffer *previous = p->tensor_count > 0 ? p->tensors[p->tensor_count - 1] : draw_input(p);
    const te_expr *operand = te_cast(p->c, draw_load_of(p, previous, 1), dtype);
    p->stage.body = draw_combination(p, operand, draw_value(p, dtype, (int)draw(p, 3)));
    if (p->stage.axis_count > rank) make_reduction(p);
    char name[] = {'t', (char)('0' + p->tensor_count), 0};
    p->tensors[p->tensor_count++] = te_new_buffer(p->c, name, dtype, rank, p->stage.extents, NULL, &p->stage);
    assert_ok(te_take_status(p->c));
}

static inline random_program make_program(uint64_t seed) {
    static const int64_t constants[] = {1, 2, 3, 4, 5, 7, 8, 9, 12, 16, 17, 33};
    random_program p = {seed, seed * UINT64_C(0x9E3779B97F4A7C15), calloc(1, sizeof(te_context))};
    assert_non_null(p.c);
    p.scalars[LONG_SIZE] = te_size_variable(p.c, "n");
    p.scalars[SHORT_SIZE] = te_size_variable(p.c, "m");
    p.scalars[SCALE] = te_variable(p.c, "scale", RUSH_FLOAT32);
    p.scalars[SHIFT] = te_variable(p.c, "shift", RUSH_INT64);
    for (int i = 0; i < EXTENTS; i++) {
        int64_t choice = draw(&p, 5);
        p.longest[i] = choice == LONG_SIZE    ? LONGEST
                       : choice == SHORT_SIZE ? SHORTEST
                                              : DRAW_FROM(&p, constants);
        p.extents[i] = choice <= SHORT_SIZE ? p.scalars[choice] : te_int(p.c, p.longest[i]);
        if (one_in(&p, 6)) p.extents[i] = TE(p.c, FN_add, p.extents[i], te_int(p.c, 2));
    }
    for (int64_t stages = 1 + draw(&p, MOST_STAGES); stages > 0; stages--) {
        add_stage(&p);
        if (stages == 1 || one_in(&p, 6)) p.outputs[p.output_count++] = p.tensors[p.tensor_count - 1];
    }
    assert_ok(te_nest_create(p.c, p.outputs, p.output_count, &p.nest));
    return p;
}

static inline void free_program(random_program *p) {
    te_context_free(p->c);
    free(p->c);
}

static inline te_function function_of(const random_program *p) {
    te_function f;
    assert_ok(te_function_create(p->nest, p->inputs, p->input_count, p->scalars, SCALARS, &f));
    return f;
}

enum { GUARD_BYTES = 256, GUARD_VALUE = 0xA5, TRIALS = 3 };

/* The arguments of one run, each between guard bytes. */
typedef struct trial_data {
    te_scalar scalars[SCALARS];
    void *buffers[MOST_INPUTS + MOST_STAGES];
    size_t bytes[MOST_INPUTS + MOST_STAGES], count;
    rush_status status;
} trial_data;

static inline void *guarded_memory(size_t bytes) {
    void *memory = NULL;
    assert_int_equal(posix_memalign(&memory, CACHE_LINE, bytes + 2 * (size_t)GUARD_BYTES), 0);
    memset(memory, GUARD_VALUE, bytes + 2 * (size_t)GUARD_BYTES);
    return (char *)memory + GUARD_BYTES;
}

static inline void free_guarded(void *memory) {
    free((char *)memory - GUARD_BYTES);
}

static inline bool guards_are_intact(const void *memory, size_t bytes) {
    const unsigned char *start = memory;
    for (size_t i = 0; i < GUARD_BYTES; i++) {
        if (*(start - 1 - i) != GUARD_VALUE || start[bytes + i] != GUARD_VALUE) return false;
    }
    return true;
}

static inline void fill_input(random_program *stream, char *memory, rush_dtype dtype, int64_t count) {
    static const double rare[] = {NAN, INFINITY, -INFINITY, -0.0, 1e30, 70000, 1e-40};
    for (int64_t i = 0; i < count; i++) {
        double value =
            one_in(stream, 300) ? DRAW_FROM(stream, rare) : (double)(draw(stream, 2000) - 700) / 97;
        te_scalar_write(memory + i * dtype_size(dtype), dtype,
                        te_scalar_cast((te_scalar){.real = value}, RUSH_FLOAT64, dtype));
    }
}

/* The first trial has long sizes, the second middling ones, and the third mostly 0 and 1. */
static inline trial_data make_trial(const random_program *p, const te_function *f, int number) {
    random_program stream = {.state = p->seed * TRIALS + (uint64_t)number};
    trial_data t = {.count = f->buffer_count};
    t.scalars[LONG_SIZE].integer =
        number == 0 ? LONGEST - draw(&stream, 6) : draw(&stream, number == 1 ? 20 : 2);
    t.scalars[SHORT_SIZE].integer =
        number == 0 ? SHORTEST - draw(&stream, 2) : draw(&stream, number == 1 ? 5 : 2);
    t.scalars[SCALE].real = 0.5;
    t.scalars[SHIFT].integer = one_in(&stream, 10) ? INT64_MAX - 2 : draw(&stream, 5) - 2;
    for (size_t b = 0; b < t.count; b++) {
        int64_t count = 1, size = 0;
        for (int d = 0; d < f->buffers[b]->rank; d++) {
            assert_ok(te_evaluate_size(f, f->buffers[b]->sizes[d], t.scalars, &size));
            count *= size;
        }
        t.bytes[b] = (size_t)(count * dtype_size(f->buffers[b]->dtype));
        t.buffers[b] = guarded_memory(t.bytes[b]);
        if (b < f->input_count) fill_input(&stream, t.buffers[b], f->buffers[b]->dtype, count);
    }
    return t;
}

static inline trial_data evaluate_trial(const random_program *p, const te_function *f, int number) {
    trial_data t = make_trial(p, f, number);
    t.status = te_evaluate(f, t.buffers, t.scalars);
    const char *message = rush_last_error();
    bool is_fault = strstr(message, "index out of range") == message || strstr(message, "division by zero");
    if (t.status != RUSH_OK && !is_fault)
        fail_msg("seed %llu: %s\n%s", (unsigned long long)p->seed, message, te_nest_text(p->nest));
    return t;
}

static inline void free_trial(trial_data *t) {
    for (size_t b = 0; b < t->count; b++)
        free_guarded(t->buffers[b]);
}

/* NULL if the runs agree; or else the difference, until the next call. */
static inline const char *difference_between(const te_function *f, const trial_data *got,
                                             const trial_data *want) {
    static char text[800];
    if (got->status != want->status) return got->status == RUSH_OK ? "a fault was missed" : rush_last_error();
    for (size_t b = 0; b < got->count && b < want->count; b++) {
        rush_dtype dtype = f->buffers[b]->dtype;
        size_t size = (size_t)dtype_size(dtype);
        if (!guards_are_intact(got->buffers[b], got->bytes[b])) return "memory round a buffer was written";
        for (size_t at = 0; at < got->bytes[b] && (b < f->input_count || want->status == RUSH_OK);
             at += size) {
            const char *own = (char *)got->buffers[b] + at, *right = (char *)want->buffers[b] + at;
            if (memcmp(own, right, size) == 0) continue;
            double x = te_scalar_cast(te_scalar_read(own, dtype), dtype, RUSH_FLOAT64).real;
            double y = te_scalar_cast(te_scalar_read(right, dtype), dtype, RUSH_FLOAT64).real;
            if (dtype_is_float(dtype) && (x == y || (isnan(x) && isnan(y)))) continue;
            snprintf(text, sizeof text, "element %zu of %s is %.17g, not %.17g", at / size,
                     f->buffers[b]->name, x, y);
            return text;
        }
    }
    return NULL;
}

static inline void assert_agrees(const random_program *p, const te_function *f, const trial_data *got,
                                 const trial_data *want) {
    const char *difference = difference_between(f, got, want);
    if (!difference) return;
    printf("%s\n%s\n", difference, te_nest_text(p->nest));
    fail_msg("seed %llu, with n = %lld, m = %lld, shift = %lld", (unsigned long long)p->seed,
             (long long)got->scalars[LONG_SIZE].integer, (long long)got->scalars[SHORT_SIZE].integer,
             (long long)got->scalars[SHIFT].integer);
}

/* Each instruction set gets seeds of its own. TE_FIRST_SEED and TE_SEEDS choose others, or more. */
typedef struct seed_range {
    uint64_t first, count;
} seed_range;

static inline seed_range seeds_for(uint64_t usual_count) {
    const char *first = getenv("TE_FIRST_SEED"), *count = getenv("TE_SEEDS");
    isa chosen = ISA_BASELINE;
    assert_ok(isa_chosen(&chosen));
    return (seed_range){first ? strtoull(first, NULL, 10) : usual_count * chosen,
                        count ? strtoull(count, NULL, 10) : usual_count};
}

#endif
