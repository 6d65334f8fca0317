/* Parses a size or a guard, prints it, and evaluates it at ordinary and extreme values. */
#include "fuzzing.h"

#include "base/arithmetic.h"
#include "graph/expression.h"

#include <stdlib.h>
#include <string.h>

enum { NAMES = 2 };

static int find_symbol(void *owner, const char *name) {
    (void)owner;
    return *name ? (int)(strlen(name) % NAMES) : -1;
}

static int find_input(void *owner, const rush_value *path, size_t count) {
    return count > 0 && path[count - 1].kind == RUSH_KIND_STRING ? find_symbol(owner, path[count - 1].string)
                                                                 : -1;
}

static void use(const expression *e) {
    static const int64_t numbers[] = {0, 1, -1, 7, INT64_MAX, INT64_MIN};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        tensor t = {.rank = 2, .sizes = {numbers[i], 3}, .strides = {3, 1}};
        rush_value symbols[NAMES] = {rush_value_int(numbers[i]), {RUSH_KIND_DEFAULT}};
        rush_value inputs[NAMES] = {rush_value_int(numbers[i]), rush_value_tensor(&t)};
        int unknown = expression_unknown_symbol(e, symbols);
        if (unknown >= 0 && i > 0) symbols[unknown] = rush_value_int(numbers[i - 1]);
        rush_value result;
        if (expression_evaluate(e, symbols, inputs, &result) == RUSH_OK && !is_number(&result)) abort();
    }
    char text[256];
    FILE *out = fmemopen(text, sizeof text, "w");
    if (!out) return;
    expression_print(e, out);
    (void)fclose(out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    arena memory = {0};
    const expression *e = NULL;
    char *text = strndup((const char *)data, size);
    if (text &&
        expression_parse(&memory, text, &(expression_scope){NULL, find_symbol, find_input}, &e) == RUSH_OK)
        use(e);
    free(text);
    arena_free(&memory);
    return 0;
}
