/* Size expressions and guards, against the values that Python gives them. */
#include "support.h"

#include "graph/expression.h"

static int find_symbol(void *owner, const char *name) {
    (void)owner;
    return strcmp(name, "s0") == 0 ? 0 : -1;
}

/* L['x'] is the tensor, and L['d'][0].n the number. */
static int find_input(void *owner, const rush_value *path, size_t count) {
    (void)owner;
    if (count == 3 && path[1].integer == 0 && strcmp(path[2].string, "n") == 0) return 1;
    return count == 1 && strcmp(path[0].string, "x") == 0 ? 0 : -1;
}

/* With s0 = 10, x of shape [8, 3] and n = -7. */
static rush_status evaluate(const char *text, rush_value *result) {
    arena memory = {0};
    const expression *e = NULL;
    rush_value inputs[] = {NEW(RUSH_FLOAT32, 8, 3), INT(-7)};
    rush_status status =
        expression_parse(&memory, text, &(expression_scope){NULL, find_symbol, find_input}, &e);
    if (status == RUSH_OK) status = expression_evaluate(e, (rush_value[]){INT(10)}, inputs, result);
    arena_free(&memory);
    return status;
}

TEST(expressions_mean_what_they_do_in_python) {
    static const char *const cases[][2] = {
        {"Add(Mul(Integer(2), Symbol('s0', positive=True, integer=True)), Integer(-1))", "19"},
        {"Max(Integer(1), FloorDiv(Symbol('s0', integer=True), Integer(4)), Integer(0))", "2"},
        {"(L['x'].size()[0] % 4) == 0", "True"},
        {"L['x'].stride()[0] != 3 or not L['x'].size()[1] >= 3", "False"},
        {"L['d'][0].n // 2", "-4"},
        {"L['d'][0].n % 3", "2"},
        {"-2 ** 2 + 2 ** 3 ** 2 - 10 - 1", "497"},
        {"7 / 2", "3.5"},
        {"math.ceil(torch.sym_float(L['x'].size()[1]) / 2.0) + math.trunc(-1.5) + round(2.5)", "3"},
        {"max(1, 5, 3) << 2 | 1 < 22", "True"},
        {"0 != 0 and 1 // 0 == 1", "False"},
        {"4 if False else 5 if True else 6", "5"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        rush_value result = NONE;
        assert_ok(evaluate(cases[i][0], &result));
        assert_string_equal(value_text(&result).text, cases[i][1]);
    }
}

TEST(what_cannot_be_checked_is_refused) {
    static const char *const cases[][2] = {
        {"open('file')", "unknown term"},   {"L['y'].size()[0] == 1", "unknown input"},
        {"L['x'].size()[2] == 1", "lacks"}, {"L['x'] == 1", "not a number"},
        {"1 < 2 < 3", "chained"},           {"(1 + 2", "unexpected text"},
        {"Symbol('s1')", "unknown symbol"}, {"L['x", "unexpected text"},
        {"1 % 0", "divided by zero"},       {"2 ** 63", "past 64 bits"},
        {"int(1e300)", "past 64 bits"},     {"", "unknown term"},
    };
    rush_value result = NONE;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refused(evaluate(cases[i][0], &result), cases[i][1]);
    char text[20001] = "";
    memset(text, '(', sizeof text - 1);
    assert_refused(evaluate(text, &result), "too deeply nested");
    for (size_t i = 0; i < sizeof text - 1; i++)
        text[i] = i % 2 ? '+' : '1';
    assert_refused(evaluate(text, &result), "too many terms");
}

RUN_TESTS(CASE(expressions_mean_what_they_do_in_python), CASE(what_cannot_be_checked_is_refused))
