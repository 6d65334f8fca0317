/* Nests and expressions as Python-like text. A large expression that is used more than once gets a name. */
#include "base/address_map.h"
#include "base/text_stream.h"
#include "te/ir/nest.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Up to this depth a shared expression is easier to read written out. */
enum { MAX_REPEATED_DEPTH = 3 };

typedef enum precedence { COMPARISON = 1, OR, XOR, AND, SHIFT, SUM, PRODUCT, UNARY, ATOM } precedence;

static const struct {
    const char *symbol;
    precedence level;
} operators[FN_COUNT] = {
    [FN_eq] = {"==", COMPARISON},
    [FN_ne] = {"!=", COMPARISON},
    [FN_lt] = {"<", COMPARISON},
    [FN_le] = {"<=", COMPARISON},
    [FN_gt] = {">", COMPARISON},
    [FN_ge] = {">=", COMPARISON},
    [FN_bitwise_or] = {"|", OR},
    [FN_bitwise_xor] = {"^", XOR},
    [FN_bitwise_and] = {"&", AND},
    [FN_shift_left] = {"<<", SHIFT},
    [FN_shift_right] = {">>", SHIFT},
    [FN_add] = {"+", SUM},
    [FN_sub] = {"-", SUM},
    [FN_mul] = {"*", PRODUCT},
    [FN_div] = {"/", PRODUCT},
    [FN_div_floor] = {"//", PRODUCT},
    [FN_remainder] = {"%", PRODUCT},
    [FN_neg] = {"-", UNARY},
    [FN_bitwise_not] = {"~", UNARY},
};

typedef struct writer {
    te_context *context;
    FILE *out;
    arena memory;
    address_map names;  /* of variables and buffers */
    const char **taken; /* the names in scope */
    size_t taken_count, taken_capacity;
    address_map uses, shared; /* within one statement: counts, and the names of shared expressions */
    int indent, shared_count;
} writer;

static void put(writer *w, address_map *map, const void *key, mapped_value value) {
    if (!address_map_put(map, key, value)) te_fail_for_memory(w->context);
}

static bool is_taken(const writer *w, const char *name) {
    for (size_t i = 0; i < w->taken_count; i++) {
        if (strcmp(w->taken[i], name) == 0) return true;
    }
    return false;
}

/* A name that is in scope already gets a number. */
static const char *name_of(writer *w, const void *thing, const char *wanted) {
    const mapped_value *known = address_map_find(&w->names, thing);
    if (known) return known->pointer;
    if (!*wanted) wanted = "_";
    const char *name = wanted;
    if (is_taken(w, name)) {
        size_t length = strlen(wanted);
        int number = 1;
        for (size_t i = 0; i < w->taken_count; i++)
            number += strncmp(w->taken[i], wanted, length) == 0 && w->taken[i][length] == '\'';
        name = arena_format(&w->memory, "%s'%d", wanted, number + 1);
    }
    if (w->taken_count == w->taken_capacity) {
        const char **larger = arena_extend(&w->memory, w->taken, w->taken_capacity, sizeof *larger);
        w->taken_capacity += larger != NULL;
        if (larger) w->taken = larger;
    }
    if (!name || w->taken_count == w->taken_capacity) {
        te_fail_for_memory(w->context);
        return wanted;
    }
    w->taken[w->taken_count++] = name;
    put(w, &w->names, thing, (mapped_value){name});
    return name;
}

static void write_constant(writer *w, const te_expr *e) {
    if (e->dtype == RUSH_BOOL) {
        fputs(e->value.integer ? "True" : "False", w->out);
    } else if (!dtype_is_float(e->dtype)) {
        fprintf(w->out, "%" PRId64, e->value.integer);
    } else {
        char digits[32];
        for (int precision = 6; precision <= 17; precision++) {
            snprintf(digits, sizeof digits, "%.*g", precision, e->value.real);
            double parsed = strtod(digits, NULL);
            if ((e->dtype == RUSH_FLOAT64 ? parsed : (float)parsed) == e->value.real) break;
        }
        fprintf(w->out, "%s%s", digits, digits[strspn(digits, "-0123456789")] ? "" : ".0");
    }
}

static void write_expr(writer *w, const te_expr *e, precedence outside);

static void write_list(writer *w, const char *head, const char *brackets, const te_expr *const *items,
                       int count) {
    fprintf(w->out, "%s%c", head, brackets[0]);
    for (int i = 0; i < count; i++) {
        if (i > 0) fputs(", ", w->out);
        write_expr(w, items[i], COMPARISON);
    }
    fputc(brackets[1], w->out);
}

static void write_operator(writer *w, const te_expr *e, precedence outside) {
    precedence level = operators[e->function].level;
    if (level < outside) fputc('(', w->out);
    if (level != UNARY) write_expr(w, e->operands[0], level == COMPARISON ? OR : level);
    fprintf(w->out, level == UNARY ? "%s" : " %s ", operators[e->function].symbol);
    write_expr(w, e->operands[e->operand_count - 1], level + 1);
    if (level < outside) fputc(')', w->out);
}

static void write_expr(writer *w, const te_expr *e, precedence outside) {
    if (w->context->status != RUSH_OK) return;
    const mapped_value *shared = address_map_find(&w->shared, e);
    if (shared) {
        fprintf(w->out, "$%" PRId64, shared->integer);
    } else if (e->kind == TE_CONSTANT) {
        write_constant(w, e);
    } else if (e->kind == TE_VARIABLE) {
        fputs(name_of(w, e, e->name), w->out);
    } else if (e->kind == TE_LOAD) {
        write_list(w, name_of(w, e->buffer, e->buffer->name), "[]", e->operands, e->operand_count);
    } else if (e->kind == TE_APPLY && operators[e->function].symbol) {
        write_operator(w, e, outside);
    } else {
        const char *name = e->kind == TE_CAST     ? rush_dtype_name(e->dtype)
                           : e->kind == TE_SELECT ? "where"
                                                  : pointwise_name(e->function);
        write_list(w, name, "()", e->operands, e->operand_count);
    }
}

static void count_use(writer *w, const te_expr *e) {
    if (e->depth <= MAX_REPEATED_DEPTH || w->context->status != RUSH_OK) return;
    mapped_value *uses = address_map_find(&w->uses, e);
    if (uses) {
        uses->integer++;
        return;
    }
    put(w, &w->uses, e, (mapped_value){.integer = 1});
    for (int i = 0; i < e->operand_count; i++)
        count_use(w, e->operands[i]);
}

static void start_line(writer *w) {
    fprintf(w->out, "%*s", 4 * w->indent, "");
}

static void write_if_shared(const te_expr *e, void *state) {
    writer *w = state;
    const mapped_value *uses = address_map_find(&w->uses, e);
    if (!uses || uses->integer < 2 || address_map_find(&w->shared, e)) return;
    start_line(w);
    fprintf(w->out, "$%d = ", ++w->shared_count);
    write_expr(w, e, COMPARISON);
    fputc('\n', w->out);
    put(w, &w->shared, e, (mapped_value){.integer = w->shared_count});
}

/* Writes the lines that name what these expressions share, and starts the line that uses them. */
static void start_statement(writer *w, const te_expr *const *parts, int count) {
    address_map_free(&w->uses);
    address_map_free(&w->shared);
    for (int i = 0; i < count; i++)
        count_use(w, parts[i]);
    for (int i = 0; i < count; i++)
        te_visit(w->context, parts[i], write_if_shared, w);
    start_line(w);
}

static void write_loop(writer *w, const te_stmt *s) {
    const te_expr *bounds[] = {s->start, s->stop};
    bool from_zero = te_is_int(s->start, 0);
    start_statement(w, bounds, 2);
    fprintf(w->out, "for %s in ", name_of(w, s->variable, s->variable->name));
    write_list(w, "range", "()", bounds + from_zero, 2 - from_zero);
    fputc(':', w->out);
    if (s->mode == TE_GPU_BLOCK || s->mode == TE_GPU_THREAD) {
        fprintf(w->out, "  # %s.%c", s->mode == TE_GPU_BLOCK ? "blockIdx" : "threadIdx", 'x' + s->factor);
    } else if (s->mode != TE_SERIAL) {
        fprintf(w->out, "  # %s",
                s->mode == TE_PARALLEL   ? "parallel"
                : s->mode == TE_UNROLLED ? "unrolled"
                                         : "vectorized");
        if (s->factor > 0 && s->mode != TE_PARALLEL) fprintf(w->out, " by %d", s->factor);
    }
}

static void write_store(writer *w, const te_stmt *s) {
    te_context *c = w->context;
    const te_reducer *reducer = s->reducer;
    const te_expr *combined = reducer ? reducer->combined : NULL;
    bool is_compound = combined && (te_is_call(combined, FN_add) || te_is_call(combined, FN_mul)) &&
                       combined->operands[0] == reducer->total && combined->operands[1] == reducer->next;
    const te_expr *parts[] = {te_load(c, s->buffer, s->indices, false), s->value};
    if (reducer && !is_compound) parts[1] = te_combine(c, reducer, parts[0], s->value);
    start_statement(w, parts, 2);
    if (c->status != RUSH_OK) return;
    write_list(w, name_of(w, s->buffer, s->buffer->name), "[]", s->indices, s->buffer->rank);
    fprintf(w->out, " %s= ", is_compound ? operators[combined->function].symbol : "");
    write_expr(w, parts[1], COMPARISON);
}

static void write_body(writer *w, te_body body);

static void write_stmt(writer *w, const te_stmt *s) {
    size_t own_name = w->taken_count;
    if (s->kind == TE_LOOP) {
        name_of(w, s->variable, s->variable->name);
        write_loop(w, s);
    } else if (s->kind == TE_STORE) {
        write_store(w, s);
    } else if (s->kind == TE_IF) {
        start_statement(w, &s->condition, 1);
        fputs("if ", w->out);
        write_expr(w, s->condition, COMPARISON);
        fputc(':', w->out);
    } else {
        start_statement(w, s->buffer->sizes, s->buffer->rank);
        fprintf(w->out, "%s = ", name_of(w, s->buffer, s->buffer->name));
        write_list(w, "empty(", "[]", s->buffer->sizes, s->buffer->rank);
        fprintf(w->out, ", %s)", rush_dtype_name(s->buffer->dtype));
    }
    fputc('\n', w->out);
    w->indent++;
    write_body(w, s->body);
    w->indent--;
    if (s->kind == TE_LOOP && own_name < w->taken_count) w->taken[own_name] = w->taken[--w->taken_count];
}

static void write_body(writer *w, te_body body) {
    for (size_t i = 0; i < body.count && w->context->status == RUSH_OK; i++)
        write_stmt(w, body.items[i]);
}

/* Of the expression, or else of the statements. */
static const char *text_of(te_context *c, const te_expr *e, te_body body) {
    text_stream stream;
    if (text_stream_open(&stream) != RUSH_OK) {
        te_fail_for_memory(c);
        return NULL;
    }
    writer w = {c, stream.file};
    if (e) {
        start_statement(&w, &e, 1);
        write_expr(&w, e, COMPARISON);
    }
    write_body(&w, body);
    const char *text = text_stream_close_into(&stream, &c->memory);
    if (!text) te_fail_for_memory(c);
    address_map_free(&w.names);
    address_map_free(&w.uses);
    address_map_free(&w.shared);
    arena_free(&w.memory);
    return c->status == RUSH_OK ? text : NULL;
}

const char *te_expr_text(te_context *c, const te_expr *e) {
    return text_of(c, e, (te_body){0});
}

const char *te_body_text(te_context *c, te_body body) {
    return text_of(c, NULL, body);
}

const char *te_nest_text(const te_nest *nest) {
    return te_body_text(nest->context, nest->body);
}
