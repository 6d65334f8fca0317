/* The IR, the evaluator's checks, and the prover and simplifier, by example and against brute force. */
#include "support.h"

#include "te/index/index.h"
#include "te/ir/evaluate.h"

#include <pthread.h>

static te_context context;
static te_context *const c = &context;
static const te_expr *n, *m, *data;

static int start(void **state __attribute__((unused))) {
    n = te_size_variable(c, "n");
    m = te_size_variable(c, "m");
    data = te_variable(c, "data", RUSH_INT64);
    return 0;
}

static int finish(void **state __attribute__((unused))) {
    rush_status status = te_take_status(c);
    te_context_free(c);
    return status != RUSH_OK;
}

#define K(value) te_int(c, value)
#define ADD(a, b) TE(c, FN_add, a, b)
#define SUB(a, b) TE(c, FN_sub, a, b)
#define MUL(a, b) TE(c, FN_mul, a, b)
#define DIV(a, b) TE(c, FN_div_floor, a, b)
#define MOD(a, b) TE(c, FN_remainder, a, b)
#define LEAST(a, b) TE(c, FN_minimum, a, b)
#define MOST(a, b) TE(c, FN_maximum, a, b)

static const te_facts *loop(const te_facts *outer, const char *name, const te_expr *from, const te_expr *to) {
    te_facts *facts = TE_NEW(c, te_facts, 1);
    *facts = (te_facts){outer, te_variable(c, name, RUSH_INT64), from, to};
    return facts;
}

static bool in_range(const te_facts *facts, const te_expr *index, const te_expr *size) {
    return te_proves_at_most(c, facts, K(0), index) && te_proves_at_most(c, facts, index, SUB(size, K(1)));
}

#define assert_text(e, text) assert_string_equal(te_expr_text(c, e), text)
#define assert_simplifies(facts, e, text) assert_text(te_simplified(c, e, facts), text)

static const te_expr *checked_load(rush_dtype dtype, const te_expr *index) {
    return te_load(c, te_new_buffer(c, "a", dtype, 1, &n, NULL, NULL), &index, true);
}

TEST(only_exact_identities_fold) {
    const te_expr *x = te_variable(c, "x", RUSH_FLOAT32);
    const te_expr *zero = te_constant(c, RUSH_FLOAT32, (te_scalar){.real = 0});
    assert_ptr_equal(ADD(K(2), n), ADD(n, K(2)));
    assert_ptr_equal(MUL(ADD(n, K(0)), K(1)), n);
    assert_ptr_not_equal(zero, te_constant(c, RUSH_FLOAT32, (te_scalar){.real = -0.0}));
    assert_text(SUB(MUL(ADD(x, zero), zero), SUB(x, x)), "(x + 0.0) * 0.0 - (x - x)");
    assert_text(te_cast(c, te_cast(c, x, RUSH_FLOAT16), RUSH_FLOAT32), "float32(float16(x))");
    assert_ptr_equal(te_cast(c, te_cast(c, x, RUSH_FLOAT64), RUSH_FLOAT32), x);
    assert_text(ADD(te_cast(c, K(100), RUSH_INT8), te_cast(c, K(100), RUSH_INT8)), "-56");
    assert_text(te_cast(c, K(2049), RUSH_FLOAT16), "2048.0");
    assert_text(DIV(K(-7), K(2)), "-4");
    assert_text(MUL(DIV(K(1), K(0)), K(0)), "1 // 0 * 0");
    const te_expr *risky = checked_load(RUSH_INT64, data);
    assert_simplifies(NULL, SUB(risky, risky), "a[data] - a[data]");
}

TEST(a_failure_sticks_until_it_is_taken) {
    const te_expr *bad = ADD(n, te_variable(c, "x", RUSH_FLOAT32));
    assert_null(te_loop(c, n, bad, MUL(bad, bad)));
    assert_refused(te_take_status(c), "int64 and float32");
    assert_text(ADD(n, m), "n + m");
}

TEST(splits_stay_in_range) {
    const te_facts *o = loop(NULL, "o", K(0), DIV(ADD(n, K(15)), K(16)));
    const te_facts *i = loop(o, "i", K(0), LEAST(K(16), SUB(n, MUL(o->variable, K(16)))));
    const te_facts *j = loop(i, "j", K(0), m);
    const te_expr *index = ADD(MUL(o->variable, K(16)), i->variable);
    assert_true(in_range(j, index, n));
    assert_false(in_range(j, ADD(index, K(1)), n));
    assert_true(in_range(j, ADD(MUL(index, m), j->variable), MUL(n, m)));
    assert_simplifies(j, DIV(index, K(16)), "o");
    assert_simplifies(j, MOD(index, K(32)), "i + o % 2 * 16");
    assert_simplifies(j, DIV(index, K(2)), "o * 8 + i // 2");

    const te_expr *least = NULL, *greatest = NULL;
    assert_true(te_bounds(c, index, j, NULL, &least, &greatest));
    assert_text(least, "0");
    assert_text(greatest, "n - 1");

    const te_facts *whole = loop(loop(NULL, "o", K(0), DIV(n, K(8))), "i", K(0), K(8));
    assert_true(in_range(whole, ADD(MUL(whole->outer->variable, K(8)), whole->variable), n));
    const te_facts *tail = loop(NULL, "t", MUL(DIV(n, K(8)), K(8)), n);
    assert_true(in_range(tail, tail->variable, n));
    assert_true(te_proves_at_most(c, NULL, SUB(tail->stop, tail->start), K(7)));
}

TEST(flattened_indices_recombine) {
    const te_expr *k = te_size_variable(c, "k");
    const te_expr *extents[][2] = {
        {m, k}, {K(5), K(48)}, {K(8), K(64)}, {m, K(6)}, {ADD(m, K(2)), MUL(k, K(2))}};
    for (size_t e = 0; e < COUNT_OF(extents); e++) {
        const te_expr *rows = extents[e][0], *columns = extents[e][1];
        const te_expr *count = MUL(MUL(n, rows), columns);
        const te_facts *t = loop(NULL, "t", K(0), DIV(ADD(count, K(1023)), K(1024)));
        const te_facts *l = loop(t, "l", K(0), LEAST(K(1024), SUB(count, MUL(t->variable, K(1024)))));
        const te_expr *x = ADD(MUL(t->variable, K(1024)), l->variable);
        const te_expr *digits[] = {DIV(DIV(x, columns), rows), MOD(DIV(x, columns), rows), MOD(x, columns)};
        const te_buffer *b =
            te_new_buffer(c, "b", RUSH_FLOAT32, 3, (const te_expr *[]){n, rows, columns}, NULL, NULL);
        for (int d = 0; d < 3; d++) {
            assert_true(in_range(l, digits[d], b->sizes[d]));
            digits[d] = te_simplified(c, digits[d], l);
            assert_true(in_range(l, digits[d], b->sizes[d]));
            assert_false(te_can_fault(c, l, digits[d]));
        }
        assert_simplifies(l, te_offset(c, b, digits), "t * 1024 + l");
    }
    assert_simplifies(NULL, ADD(MUL(DIV(n, m), m), MOD(n, m)), "n // m * m + n % m");
}

TEST(padding_and_upsampling_stay_in_range) {
    const te_expr *size = ADD(n, K(1));
    const te_facts *i = loop(NULL, "i", K(0), MUL(ADD(size, K(4)), K(2)));
    const te_expr *clamped = LEAST(MOST(SUB(DIV(i->variable, K(2)), K(2)), K(0)), n);
    assert_true(in_range(i, clamped, size));
    assert_false(in_range(i, clamped, n));
    const te_facts *inside = loop(NULL, "i", K(4), MUL(ADD(size, K(2)), K(2)));
    assert_simplifies(inside, te_substitute(c, clamped, &i->variable, &inside->variable, 1), "i // 2 - 2");
    const te_facts *wrapped = loop(NULL, "i", TE(c, FN_neg, n), n);
    const te_expr *w = wrapped->variable;
    assert_true(in_range(wrapped, te_select(c, TE(c, FN_lt, w, K(0)), ADD(w, n), w), n));
    assert_true(in_range(NULL, TE(c, FN_clamp, data, K(0), n), size));
}

TEST(data_arithmetic_keeps_its_wrap_around) {
    const te_facts *i = loop(NULL, "i", K(0), n);
    const te_expr *square = MUL(i->variable, i->variable);
    assert_false(te_proves_at_most(c, i, data, ADD(data, K(1))));
    assert_false(te_proves_at_most(c, i, K(0), TE(c, FN_abs, data)));
    assert_false(te_proves_at_most(c, i, K(0), MUL(square, square)));
    assert_false(te_proves_at_most(c, i, K(0), MUL(i->variable, K(INT64_C(6364136223846793005)))));
    assert_simplifies(i, DIV(MUL(data, K(4)), K(4)), "data * 4 // 4");
    assert_true(in_range(i, MOD(MUL(data, data), K(7)), K(7)));
}

TEST(coefficients_are_found) {
    const te_expr *i = te_variable(c, "i", RUSH_INT64);
    assert_text(te_coefficient(c, ADD(MUL(ADD(MUL(i, K(4)), m), n), i), i), "n * 4 + 1");
    assert_text(te_coefficient(c, DIV(n, m), i), "0");
    assert_null(te_coefficient(c, MUL(i, i), i));
    assert_null(te_coefficient(c, DIV(i, K(2)), i));
}

/* y[i] = t[i + shift], after t[i] = i * i for each i from `first`. */
static te_nest *shifted_squares(int64_t first, int64_t shift) {
    const te_expr *i = te_variable(c, "i", RUSH_INT64);
    const te_expr *shifted = ADD(i, K(shift));
    const te_buffer *t =
        te_new_buffer(c, "t", RUSH_INT64, 1, &n, NULL, &(te_definition){1, {i}, {n}, MUL(i, i)});
    const te_buffer *y = te_new_buffer(c, "y", RUSH_INT64, 1, &n, NULL,
                                       &(te_definition){1, {i}, {n}, te_load(c, t, &shifted, false)});
    te_nest *nest = NULL;
    assert_ok(te_nest_create(c, &y, 1, &nest));
    nest->body.items[1]->start = K(first);
    return nest;
}

static rush_status evaluate_three(const te_nest *nest, int64_t *y) {
    te_function function;
    assert_ok(te_function_create(nest, NULL, 0, &n, 1, &function));
    return te_evaluate(&function, (void *[]){y}, &(te_scalar){3});
}

TEST(the_evaluator_catches_a_wrong_nest) {
    int64_t y[3];
    assert_ok(evaluate_three(shifted_squares(0, 0), y));
    assert_memory_equal(y, ((int64_t[]){0, 1, 4}), sizeof y);
    assert_refused(evaluate_three(shifted_squares(1, 0), y), "t is read before it is written");
    assert_refused(evaluate_three(shifted_squares(0, 1), y), "unchecked index out of range: 3");
    assert_refused(evaluate_three(shifted_squares(-1, 0), y), "unchecked index out of range: -1");
}

TEST(simplifying_a_nest_drops_what_is_empty_certain_or_runs_once) {
    te_nest *nest = shifted_squares(0, 0);
    te_stmt *outer = nest->body.items[2];
    te_stmt *once = te_loop(c, te_variable(c, "i", RUSH_INT64), outer->variable, ADD(outer->variable, K(1)));
    te_stmt *certain = te_if(c, TE(c, FN_lt, once->variable, n));
    te_append(c, certain, te_store(c, nest->outputs[0], &once->variable, once->variable, NULL));
    te_append(c, once, certain);
    te_splice(c, &outer->body, outer, 0, 1, (te_body){&once, 1});
    nest->body.items[1]->start = n;
    assert_string_equal(te_nest_text(nest), "t = empty([n], int64)\n"
                                            "for i in range(n, n):\n"
                                            "    t[i] = i * i\n"
                                            "for i in range(n):\n"
                                            "    for i'2 in range(i, i + 1):\n"
                                            "        if i'2 < n:\n"
                                            "            y[i'2] = i'2\n");
    assert_ok(te_simplify(nest));
    assert_string_equal(te_nest_text(nest), "t = empty([n], int64)\nfor i in range(n):\n    y[i] = i\n");
    assert_null(te_locate(nest, certain, NULL));
}

static void *use_deepest_expression(void *unused) {
    const te_facts *i = loop(NULL, "i", K(0), n);
    const te_expr *e = i->variable;
    while (e->depth < TE_MAX_DEPTH - 2)
        e = e->depth % 4 == 1 ? ADD(DIV(e, K(3)), e) : LEAST(e, SUB(m, e));
    bool worked = strlen(te_expr_text(c, e)) < 100000 && !te_proves_at_most(c, i, e, K(-1000)) &&
                  te_simplified(c, e, i) && te_uses(c, e, m) && c->status == RUSH_OK;
    for (int more = 0; more < 4; more++)
        e = TE(c, FN_abs, e);
    return worked ? c : unused;
}

TEST(deep_shared_expressions_are_quick_on_a_small_stack_and_then_refused) {
    pthread_attr_t attributes;
    pthread_t thread;
    void *worked = NULL;
    pthread_attr_init(&attributes);
#if defined(__OPTIMIZE__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
    pthread_attr_setstacksize(&attributes, (size_t)256 << 10);
#endif
    assert_int_equal(pthread_create(&thread, &attributes, use_deepest_expression, NULL), 0);
    pthread_join(thread, &worked);
    pthread_attr_destroy(&attributes);
    assert_non_null(worked);
    assert_refused(te_take_status(c), "nested more than");
}

/* Fuzzing. The oracle is a walk of the tree in plain C. */

enum { LOOPS = 3, VARIABLES = 3 + LOOPS };
static const te_expr *variables[VARIABLES];
static int64_t values[VARIABLES];
static bool faulted;

static int64_t oracle_call(pointwise_function function, int64_t a, int64_t b) {
    if (pointwise_divides(function) && b == 0) return faulted = true;
    switch (function) {
    case FN_add: return (int64_t)((uint64_t)a + (uint64_t)b);
    case FN_sub: return (int64_t)((uint64_t)a - (uint64_t)b);
    case FN_mul: return (int64_t)((uint64_t)a * (uint64_t)b);
    case FN_neg: return oracle_call(FN_sub, 0, a);
    case FN_abs: return a < 0 ? oracle_call(FN_sub, 0, a) : a;
    case FN_div_floor: return floor_div(a, b);
    case FN_remainder: return oracle_call(FN_sub, a, oracle_call(FN_mul, floor_div(a, b), b));
    case FN_div_trunc: return b == -1 ? floor_div(a, b) : a / b;
    case FN_fmod: return b == -1 ? 0 : a % b;
    case FN_minimum: return min64(a, b);
    case FN_maximum: return max64(a, b);
    case FN_eq: return a == b;
    case FN_ne: return a != b;
    case FN_lt: return a < b;
    case FN_le: return a <= b;
    case FN_gt: return a > b;
    case FN_ge: return a >= b;
    case FN_logical_not: return !a;
    case FN_bitwise_and: return a & b;
    default: assert_int_equal(function, FN_bitwise_or); return a | b;
    }
}

static int64_t oracle(const te_expr *e) {
    for (int v = 0; v < VARIABLES; v++) {
        if (e == variables[v]) return values[v];
    }
    if (e->kind == TE_CONSTANT) return e->value.integer;
    int64_t a = oracle(e->operands[0]);
    if (e->kind == TE_SELECT) return oracle(e->operands[a ? 1 : 2]);
    return oracle_call(e->function, a, e->operand_count > 1 ? oracle(e->operands[1]) : 0);
}

static const te_expr *random_index(int depth, int first, int last);

static const te_expr *random_condition(int depth, int first, int last) {
    static const pointwise_function comparisons[] = {FN_eq, FN_ne, FN_lt, FN_le, FN_gt, FN_ge};
    const te_expr *a = random_index(depth, first, last);
    const te_expr *b = random_index(depth, first, last);
    const te_expr *e = TE(c, comparisons[random_below(6)], a, b);
    int64_t form = random_below(8);
    if (form > 2) return e;
    if (form == 2) return TE(c, FN_logical_not, e);
    return TE(c, form ? FN_bitwise_and : FN_bitwise_or, e, random_condition(0, first, last));
}

static const te_expr *random_index(int depth, int first, int last) {
    if (depth <= 0 || random_below(8) == 0) {
        if (first == 0 && random_below(30) == 0) return K(INT64_MAX / random_from(1, 3) * random_from(-1, 1));
        return random_below(4) ? variables[random_from(first, last)] : K(random_from(-3, 6));
    }
    const te_expr *a = random_index(depth - 1, first, last);
    const te_expr *b = random_index(depth - 1 - (int)random_below(2), first, last);
    const te_expr *step = random_below(4) ? K(INT64_C(1) << random_from(1, 3)) : K(random_from(-2, 6));
    if (random_below(4) == 0) step = random_below(3) ? variables[random_from(1, 2)] : b;
    switch (random_below(16)) {
    case 0:
    case 1: return SUB(a, b);
    case 2: return MUL(a, step);
    case 3: return ADD(MUL(a, step), b);
    case 4:
    case 5: return DIV(a, step);
    case 6: return MOD(a, step);
    case 7: return ADD(MUL(DIV(a, step), step), MOD(random_below(3) ? a : b, step));
    case 8: return LEAST(a, b);
    case 9: return MOST(a, b);
    case 10: return TE(c, random_below(2) ? FN_abs : FN_neg, a);
    case 11: return TE(c, random_below(2) ? FN_div_trunc : FN_fmod, a, step);
    case 12: return te_select(c, random_condition(depth - 2, first, last), a, b);
    default: return ADD(a, b);
    }
}

typedef struct trial {
    const te_facts *loops[LOOPS];
    const te_expr *condition, *e, *simplified, *other, *least, *greatest;
    bool is_at_most, can_fault;
} trial;

static void expect(const trial *t, bool right, const char *what) {
    if (right) return;
    for (int d = 0; d < LOOPS; d++)
        printf("%s in [%s, %s)\n", t->loops[d]->variable->name, te_expr_text(c, t->loops[d]->start),
               te_expr_text(c, t->loops[d]->stop));
    for (int v = 0; v < VARIABLES; v++)
        printf("%s = %lld\n", variables[v]->name, (long long)values[v]);
    fail_msg("%s: if %s: %s, simplified to %s, compared with %s", what, te_expr_text(c, t->condition),
             te_expr_text(c, t->e), te_expr_text(c, t->simplified), te_expr_text(c, t->other));
}

static void check_point(const trial *t) {
    faulted = false;
    if (!oracle(t->condition) || faulted) return;
    int64_t value = oracle(t->e);
    bool faults = faulted;
    faulted = false;
    int64_t simplified = oracle(t->simplified);
    expect(t, faults == faulted && (faults || simplified == value), "simplified");
    expect(t, t->can_fault || !faults, "fault");
    if (faults) return;
    if (t->least) expect(t, oracle(t->least) <= value && value <= oracle(t->greatest) && !faulted, "bounds");
    expect(t, !t->is_at_most || value <= oracle(t->other) || faulted, "proof");
}

static void check_loops(const trial *t, int d) {
    if (d == LOOPS) {
        check_point(t);
        return;
    }
    faulted = false;
    int64_t from = oracle(t->loops[d]->start);
    int64_t to = oracle(t->loops[d]->stop);
    if (faulted) return;
    for (int64_t i = from; i < to; i = i == from + 2 ? max64(i + 1, to - 2) : i + 1) {
        values[3 + d] = i;
        check_loops(t, d + 1);
    }
}

static const te_expr *random_stop(const te_facts *outer, int last) {
    switch (random_below(7)) {
    case 0: return K(INT64_C(1) << random_from(0, 3));
    case 1: return MUL(n, m);
    case 2: return DIV(ADD(variables[random_from(1, 2)], K(3)), K(4));
    case 3: return outer ? LEAST(K(4), SUB(n, MUL(outer->variable, K(4)))) : n;
    case 4: return variables[random_from(1, 2)];
    default: return random_index(2, 1, last);
    }
}

TEST(random_indices_agree_with_brute_force) {
    static const int64_t extremes[] = {INT64_MIN, INT64_MAX, INT64_MAX / 2 + 1, -1, 0, 3};
    const char *scale = getenv("RUSHLIGHT_FUZZ_SCALE");
    int64_t trials = 6000 * (scale ? strtol(scale, NULL, 10) : 1);
    int64_t proofs = 0, bounds = 0, shortened = 0;
    for (int64_t round = 0; round < trials; round++) {
        assert_int_equal(finish(NULL) + start(NULL), 0);
        memcpy(variables, (const te_expr *[VARIABLES]){data, n, m}, sizeof variables);
        trial t = {0};
        const te_facts *facts = NULL;
        for (int d = 0; d < LOOPS; d++) {
            const te_expr *from = random_below(4) ? K(0) : random_index(1, 1, 2 + d);
            facts = t.loops[d] =
                loop(facts, (const char *[]){"i", "j", "k"}[d], from, random_stop(facts, 2 + d));
            variables[3 + d] = facts->variable;
        }
        int first = random_below(4) != 0;
        t.condition = random_below(3) ? TE(c, FN_eq, K(0), K(0)) : random_condition(1, first, VARIABLES - 1);
        facts = &(te_facts){facts, .condition = t.condition};
        t.e = random_index((int)random_from(1, 4), first, VARIABLES - 1);
        t.other = random_below(2) ? random_index(2, first, VARIABLES - 1) : K(random_from(-1, 8));
        t.simplified = te_simplified(c, t.e, facts);
        t.can_fault = te_can_fault(c, facts, t.e);
        t.is_at_most = te_proves_at_most(c, facts, t.e, t.other);
        bounds += te_bounds(c, t.e, facts, random_below(2) ? t.loops[0] : NULL, &t.least, &t.greatest);
        proofs += t.is_at_most;
        shortened += t.simplified->depth < t.e->depth;
        for (int sample = 0; sample < 12; sample++) {
            values[0] = extremes[sample % 6];
            values[1] = random_below(sample + 1);
            values[2] = random_below(6);
            check_loops(&t, 0);
        }
    }
    assert_true(proofs > trials / 10 && bounds > trials / 3 && shortened > trials / 10);
}

#define IN_CONTEXT(name) cmocka_unit_test_setup_teardown(name, start, finish)

RUN_TESTS(IN_CONTEXT(only_exact_identities_fold), IN_CONTEXT(a_failure_sticks_until_it_is_taken),
          IN_CONTEXT(splits_stay_in_range), IN_CONTEXT(flattened_indices_recombine),
          IN_CONTEXT(padding_and_upsampling_stay_in_range), IN_CONTEXT(data_arithmetic_keeps_its_wrap_around),
          IN_CONTEXT(coefficients_are_found), IN_CONTEXT(the_evaluator_catches_a_wrong_nest),
          IN_CONTEXT(simplifying_a_nest_drops_what_is_empty_certain_or_runs_once),
          IN_CONTEXT(deep_shared_expressions_are_quick_on_a_small_stack_and_then_refused),
          IN_CONTEXT(random_indices_agree_with_brute_force))
