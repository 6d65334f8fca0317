/* A recursive-descent parser for the part of Python that PyTorch prints for sizes and guards. */
#include "base/arithmetic.h"
#include "graph/expression.h"

#include <ctype.h>
#include <string.h>

/* Both bound the stack that parsing and evaluating take. */
#define MAX_NESTING 64
#define MAX_NODES 2000

#define QUOTED(token) #token
#define TEXT_OF(macro) QUOTED(macro)

/* After a failure every function gives the poison node, so none checks its calls. */
typedef struct parser {
    arena *memory;
    const expression_scope *scope;
    const char *cursor;
    rush_status status;
    int nesting, nodes;
} parser;

static const expression poison;

static const expression *refuse(parser *p, const char *reason) {
    if (p->status == RUSH_OK) p->status = FAIL(RUSH_UNSUPPORTED, "%s at \"%.40s\"", reason, p->cursor);
    p->cursor = "";
    return &poison;
}

static const expression *make(parser *p, expression e) {
    if (p->status != RUSH_OK || ++p->nodes > MAX_NODES)
        return refuse(p, "too many terms (the limit is " TEXT_OF(MAX_NODES) ")");
    const expression *copy = arena_copy(p->memory, &e, sizeof e);
    if (!copy) p->status = RUSH_OUT_OF_MEMORY;
    return copy ? copy : refuse(p, "");
}

static const expression *constant(parser *p, rush_value value) {
    return make(p, (expression){EXPRESSION_CONSTANT, .constant = value});
}

static const expression *apply(parser *p, number_op op, const expression *a, const expression *b) {
    return make(p, (expression){EXPRESSION_APPLY, op, {a, b}});
}

static const expression *choice(parser *p, const expression *test, const expression *yes,
                                const expression *no) {
    return make(p, (expression){EXPRESSION_CHOICE, .operands = {test, yes, no}});
}

static bool is_name_character(char c) {
    return isalnum((unsigned char)c) || c == '_';
}

/* A word must end where the text's does. */
static bool accept(parser *p, const char *token) {
    p->cursor += strspn(p->cursor, " \n");
    size_t length = strlen(token);
    if (strncmp(p->cursor, token, length) != 0) return false;
    if (is_name_character(token[length - 1]) && is_name_character(p->cursor[length])) return false;
    p->cursor += length;
    return true;
}

static void expect(parser *p, const char *token) {
    if (!accept(p, token)) refuse(p, "unexpected text");
}

static const char *take_text(parser *p, size_t length) {
    const char *text = arena_format(p->memory, "%.*s", (int)length, p->cursor);
    p->cursor += length;
    if (text) return text;
    if (p->status == RUSH_OK) p->status = RUSH_OUT_OF_MEMORY;
    return "";
}

/* A quoted string with no escapes, or an int. */
static rush_value parse_key(parser *p) {
    rush_value key = rush_value_int(0);
    const char *quote = accept(p, "'") ? "'" : accept(p, "\"") ? "\"" : NULL;
    if (quote) {
        key = rush_value_string(take_text(p, strcspn(p->cursor, quote)));
        expect(p, quote);
    } else if (!read_number(&p->cursor, &key) || key.kind != RUSH_KIND_INT) {
        refuse(p, "expected a string or an int");
    }
    return key;
}

static const expression *parse_symbol(parser *p) {
    rush_value name = parse_key(p);
    p->cursor += strcspn(p->cursor, ")");
    expect(p, ")");
    int index = name.kind == RUSH_KIND_STRING && p->status == RUSH_OK
                    ? p->scope->find_symbol(p->scope->owner, name.string)
                    : -1;
    return index < 0 ? refuse(p, "unknown symbol")
                     : make(p, (expression){EXPRESSION_SYMBOL, .name = name.string, .index = index});
}

static const expression *parse_input(parser *p) {
    expression e = {EXPRESSION_INPUT};
    rush_value path[MAX_PATH_STEPS];
    size_t count = 0;
    bool is_offset = false;
    while (e.kind == EXPRESSION_INPUT && !is_offset && count < MAX_PATH_STEPS) {
        if (accept(p, ".size()[")) {
            e.kind = EXPRESSION_INPUT_SIZE;
        } else if (accept(p, ".stride()[")) {
            e.kind = EXPRESSION_INPUT_STRIDE;
        } else if (accept(p, ".storage_offset()")) {
            is_offset = true;
        } else if (accept(p, "[")) {
            path[count++] = parse_key(p);
            expect(p, "]");
        } else if (accept(p, ".")) {
            path[count++] = rush_value_string(take_text(p, strcspn(p->cursor, ".[ ,)")));
        } else {
            break;
        }
    }
    if (e.kind != EXPRESSION_INPUT) {
        rush_value dim = parse_key(p);
        expect(p, "]");
        if (dim.kind != RUSH_KIND_INT || dim.integer < 0 || dim.integer >= RUSH_MAX_RANK)
            return refuse(p, "bad dimension");
        e.dim = (int)dim.integer;
    }
    e.index = p->status == RUSH_OK && p->scope->find_input
                  ? p->scope->find_input(p->scope->owner, path, count)
                  : -1;
    if (e.index < 0) return refuse(p, "unknown input");
    /* A plan sees every input from its first element. */
    return is_offset ? constant(p, rush_value_int(0)) : make(p, e);
}

typedef struct spelling {
    const char *text;
    number_op op;
} spelling;

static const spelling functions[] = {
    {"Add(", NUMBER_ADD},
    {"Mul(", NUMBER_MUL},
    {"Pow(", NUMBER_POW},
    {"PowByNatural(", NUMBER_POW},
    {"FloatPow(", NUMBER_POW},
    {"FloorDiv(", NUMBER_FLOOR_DIV},
    {"CleanDiv(", NUMBER_FLOOR_DIV},
    {"Mod(", NUMBER_MOD},
    {"PythonMod(", NUMBER_MOD},
    {"Max(", NUMBER_MAX},
    {"Min(", NUMBER_MIN},
    {"Rational(", NUMBER_TRUE_DIV},
    {"IntTrueDiv(", NUMBER_TRUE_DIV},
    {"FloatTrueDiv(", NUMBER_TRUE_DIV},
    {"Integer(", NUMBER_POS},
    {"ToFloat(", NUMBER_FLOAT},
    {"TruncToInt(", NUMBER_TRUNC},
    {"FloorToInt(", NUMBER_FLOOR},
    {"CeilToInt(", NUMBER_CEIL},
    {"max(", NUMBER_MAX},
    {"min(", NUMBER_MIN},
    {"abs(", NUMBER_ABS},
    {"round(", NUMBER_ROUND},
    {"int(", NUMBER_TRUNC},
    {"float(", NUMBER_FLOAT},
    {"math.floor(", NUMBER_FLOOR},
    {"math.ceil(", NUMBER_CEIL},
    {"math.trunc(", NUMBER_TRUNC},
    {"math.sqrt(", NUMBER_SQRT},
    {"math.log2(", NUMBER_LOG2},
    {"torch._sym_sqrt(", NUMBER_SQRT},
    {"torch.sym_float(", NUMBER_FLOAT},
    {"torch.sym_max(", NUMBER_MAX},
    {"torch.sym_min(", NUMBER_MIN},
    {"cast_symbool_to_symint_guardless(", NUMBER_POS},
};

static const expression *parse_conditional(parser *p);

static const expression *parse_call(parser *p, number_op op) {
    const expression *e = parse_conditional(p);
    if (number_op_is_unary(op) && (op != NUMBER_POS || e->kind != EXPRESSION_CONSTANT))
        e = apply(p, op, e, NULL);
    while (!number_op_is_unary(op) && accept(p, ","))
        e = apply(p, op, e, parse_conditional(p));
    expect(p, ")");
    return e;
}

static const expression *parse_atom(parser *p) {
    if (accept(p, "(")) {
        const expression *e = parse_conditional(p);
        expect(p, ")");
        return e;
    }
    if (accept(p, "Symbol(")) return parse_symbol(p);
    if (accept(p, "L")) return parse_input(p);
    if (accept(p, "True")) return constant(p, rush_value_bool(true));
    if (accept(p, "False")) return constant(p, rush_value_bool(false));
    if (accept(p, "math.inf")) return constant(p, rush_value_float(__builtin_inf()));
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        if (accept(p, functions[i].text)) return parse_call(p, functions[i].op);
    }
    rush_value number;
    return isdigit((unsigned char)*p->cursor) && read_number(&p->cursor, &number) ? constant(p, number)
                                                                                  : refuse(p, "unknown term");
}

static const expression *nested(parser *p, const expression *(*parse)(parser *p)) {
    const expression *e = ++p->nesting > MAX_NESTING
                              ? refuse(p, "too deeply nested (the limit is " TEXT_OF(MAX_NESTING) ")")
                              : parse(p);
    p->nesting--;
    return e;
}

static const expression *parse_factor(parser *p) {
    if (accept(p, "-")) {
        const expression *e = nested(p, parse_factor);
        bool is_literal = e->kind == EXPRESSION_CONSTANT && e->constant.kind == RUSH_KIND_INT;
        return is_literal ? constant(p, rush_value_int(-e->constant.integer)) : apply(p, NUMBER_NEG, e, NULL);
    }
    const expression *base = parse_atom(p);
    return accept(p, "**") ? apply(p, NUMBER_POW, base, nested(p, parse_factor)) : base;
}

/* Loosest first. Within a level, a sign comes before any that is its prefix. */
static const spelling levels[][7] = {
    {{"==", NUMBER_EQ},
     {"!=", NUMBER_NE},
     {"<=", NUMBER_LE},
     {">=", NUMBER_GE},
     {"<", NUMBER_LT},
     {">", NUMBER_GT}},
    {{"|", NUMBER_OR}},
    {{"^", NUMBER_XOR}},
    {{"&", NUMBER_AND}},
    {{"<<", NUMBER_SHIFT_LEFT}, {">>", NUMBER_SHIFT_RIGHT}},
    {{"+", NUMBER_ADD}, {"-", NUMBER_SUB}},
    {{"*", NUMBER_MUL}, {"//", NUMBER_FLOOR_DIV}, {"/", NUMBER_TRUE_DIV}, {"%", NUMBER_MOD}},
};

static const expression *parse_level(parser *p, size_t level) {
    if (level == COUNT_OF(levels)) return parse_factor(p);
    const expression *e = parse_level(p, level + 1);
    for (int count = 0;; count++) {
        const spelling *sign = levels[level];
        while (sign->text && !accept(p, sign->text))
            sign++;
        if (!sign->text) return e;
        if (level == 0 && count > 0) return refuse(p, "chained comparison");
        e = apply(p, sign->op, e, parse_level(p, level + 1));
    }
}

static const expression *parse_not(parser *p) {
    return accept(p, "not") ? apply(p, NUMBER_NOT, nested(p, parse_not), NULL) : parse_level(p, 0);
}

static const expression *parse_and(parser *p) {
    const expression *e = parse_not(p);
    while (accept(p, "and"))
        e = choice(p, e, parse_not(p), constant(p, rush_value_bool(false)));
    return e;
}

static const expression *parse_or(parser *p) {
    const expression *e = parse_and(p);
    while (accept(p, "or"))
        e = choice(p, e, constant(p, rush_value_bool(true)), parse_and(p));
    return e;
}

static const expression *parse_if(parser *p) {
    const expression *e = parse_or(p);
    if (!accept(p, "if")) return e;
    const expression *test = parse_or(p);
    expect(p, "else");
    return choice(p, test, e, parse_conditional(p));
}

static const expression *parse_conditional(parser *p) {
    return nested(p, parse_if);
}

rush_status expression_parse(arena *memory, const char *text, const expression_scope *scope,
                             const expression **parsed) {
    parser p = {memory, scope, text};
    const expression *e = parse_conditional(&p);
    if (*p.cursor) refuse(&p, "unexpected text");
    if (p.status != RUSH_OK) return FAIL(p.status, "cannot read \"%.200s\": %s", text, rush_last_error());
    *parsed = e;
    return RUSH_OK;
}
