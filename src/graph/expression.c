#include "graph/expression.h"

rush_status expression_evaluate(const expression *e, const rush_value *symbols, const rush_value *inputs,
                                rush_value *result) {
    rush_value a = rush_value_none();
    rush_value b = rush_value_none();
    switch (e->kind) {
    case EXPRESSION_CONSTANT: *result = e->constant; break;
    case EXPRESSION_SYMBOL: *result = symbols[e->index]; break;
    case EXPRESSION_INPUT: *result = inputs[e->index]; break;
    case EXPRESSION_INPUT_SIZE:
    case EXPRESSION_INPUT_STRIDE: {
        const tensor *t = inputs[e->index].tensor;
        if (inputs[e->index].kind != RUSH_KIND_TENSOR || e->dim >= t->rank)
            return FAIL(RUSH_BAD_FILE, "an expression reads a dimension that its input lacks");
        *result = rush_value_int((e->kind == EXPRESSION_INPUT_SIZE ? t->sizes : t->strides)[e->dim]);
        break;
    }
    case EXPRESSION_APPLY:
        TRY(expression_evaluate(e->operands[0], symbols, inputs, &a));
        if (e->operands[1]) TRY(expression_evaluate(e->operands[1], symbols, inputs, &b));
        return number_apply(e->op, a, b, result);
    case EXPRESSION_CHOICE:
        TRY(expression_evaluate(e->operands[0], symbols, inputs, &a));
        return expression_evaluate(e->operands[number_as_float(&a) != 0 ? 1 : 2], symbols, inputs, result);
    }
    return is_number(result) ? RUSH_OK
                             : FAIL(RUSH_BAD_FILE, "an expression reads a value that is not a number");
}

int expression_unknown_symbol(const expression *e, const rush_value *symbols) {
    if (e->kind == EXPRESSION_SYMBOL && symbols[e->index].kind == RUSH_KIND_DEFAULT) return e->index;
    for (int i = 0; i < 3 && e->operands[i]; i++) {
        int found = expression_unknown_symbol(e->operands[i], symbols);
        if (found >= 0) return found;
    }
    return -1;
}

static void print_operand(const expression *e, bool bare, FILE *out) {
    bool wraps = !bare && e->kind == EXPRESSION_APPLY;
    if (wraps) (void)fputc('(', out);
    expression_print(e, out);
    if (wraps) (void)fputc(')', out);
}

void expression_print(const expression *e, FILE *out) {
    static const char *const signs[] = {[NUMBER_ADD] = " + ",      [NUMBER_SUB] = " - ", [NUMBER_MUL] = "*",
                                        [NUMBER_FLOOR_DIV] = "//", [NUMBER_MOD] = "%",   [NUMBER_POW] = "**"};
    if (e->kind == EXPRESSION_APPLY && e->op <= NUMBER_POW) {
        print_operand(e->operands[0], e->op <= NUMBER_SUB, out);
        (void)fputs(signs[e->op], out);
        print_operand(e->operands[1], e->op == NUMBER_ADD, out);
    } else {
        (void)fputs(e->kind == EXPRESSION_CONSTANT ? value_text(&e->constant).text
                    : e->name                      ? e->name
                                                   : "?",
                    out);
    }
}
