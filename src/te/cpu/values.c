/* Expressions in vector code. Compilers take apart a vector that is wider than the machine's, so a value is
 * several native ones, printed side by side. That also gives the CPU independent work to overlap. */
#include "te/cpu/c_printer.h"
#include "te/ir/scalar.h"

#include <inttypes.h>
#include <string.h>

/* The name of a vector whose pieces are all the same, and are so printed only once. */
#define BROADCAST_PREFIX "s"
enum { MAX_NARROWED_NODES = 64, MAX_COMPARED_STEP = 1 << 16 };

static bool is_broadcast(const char *name) {
    return name[0] == BROADCAST_PREFIX[0];
}

bool c_varies(c_printer *cp, const te_expr *e) {
    const te_stmt *loop = cp->lanes.loop;
    if (!loop) return false;
    te_note *note = te_note_of(&cp->text, e);
    if (e->kind == TE_VARIABLE) return e == loop->variable || (note->lanes && !note->name);
    if (note->judged_in == loop) return note->varies;
    bool varies = e->kind == TE_LOAD && c_declares(loop, e->buffer);
    for (int i = 0; !varies && i < e->operand_count; i++)
        varies = c_varies(cp, e->operands[i]);
    note->judged_in = loop;
    note->varies = varies;
    return varies;
}

const te_expr *c_step_of(c_printer *cp, const te_expr *e) {
    te_context *c = cp->text.context;
    te_linear sum = te_linearize(c, e);
    for (int i = 0; i < sum.count; i++) {
        const te_expr *term = sum.terms[i];
        if (c_varies(cp, term) && te_note_of(&cp->text, term)->is_data) return NULL;
    }
    return te_coefficient(c, e, cp->lanes.loop->variable);
}

static bool has_small_step(c_printer *cp, const te_expr *e, int64_t *step) {
    if (e->dtype != RUSH_INT64) return false;
    *step = 0;
    if (!c_varies(cp, e)) return true;
    const te_expr *found = te_note_of(&cp->text, e)->is_data ? NULL : c_step_of(cp, e);
    if (!found || found->kind != TE_CONSTANT) return false;
    *step = found->value.integer;
    return *step >= -MAX_COMPARED_STEP && *step <= MAX_COMPARED_STEP;
}

static bool is_positive_constant(const te_expr *e) {
    return e->kind == TE_CONSTANT && e->value.integer > 0;
}

static bool fits_int32(c_printer *cp, const te_expr *e) {
    const te_expr *least = NULL;
    const te_expr *greatest = NULL;
    return te_bounds(cp->text.context, e, cp->text.facts, NULL, &least, &greatest) &&
           least->kind == TE_CONSTANT && greatest->kind == TE_CONSTANT && least->value.integer >= INT32_MIN &&
           greatest->value.integer <= INT32_MAX;
}

static const te_expr *narrowed(c_printer *cp, const te_expr *e, int *budget) {
    te_context *c = cp->text.context;
    if (e->kind == TE_CAST && e->operands[0]->dtype <= RUSH_INT32)
        return te_cast(c, e->operands[0], RUSH_INT32);
    if (--*budget < 0 || !fits_int32(cp, e)) return NULL;
    int64_t step = 0;
    if (has_small_step(cp, e, &step)) return te_cast(c, e, RUSH_INT32);
    if (e->kind != TE_APPLY && e->kind != TE_SELECT) return NULL;
    if (e->kind == TE_APPLY && pointwise_divides(e->function) && !is_positive_constant(e->operands[1]))
        return NULL;
    const te_expr *operands[MAX_POINTWISE_INPUTS] = {e->operands[0]};
    for (int i = e->kind == TE_SELECT; i < e->operand_count; i++) {
        operands[i] = narrowed(cp, e->operands[i], budget);
        if (!operands[i]) return NULL;
    }
    return te_with_operands(c, e, operands);
}

const te_expr *c_narrowed(c_printer *cp, const te_expr *e) {
    return narrowed(cp, e, &(int){MAX_NARROWED_NODES});
}

static bool is_wide(rush_dtype dtype) {
    return dtype_size(dtype) == sizeof(int64_t);
}

const char *c_lane_type(rush_dtype dtype) {
    if (dtype_is_float(dtype)) return is_wide(dtype) ? "f64" : "f32";
    return is_wide(dtype) ? "i64" : "i32";
}

int c_piece_count(const c_printer *cp, rush_dtype dtype) {
    return cp->lanes.parts * (is_wide(dtype) ? 2 : 1);
}

const char *c_piece(c_printer *cp, const char *name, int piece) {
    return is_broadcast(name) ? name : te_format(&cp->text, "%s_%d", name, piece);
}

const char *c_union_of_pieces(c_printer *cp, const char *name) {
    const char *all = c_piece(cp, name, 0);
    for (int piece = 1; piece < cp->lanes.parts; piece++)
        all = te_format(&cp->text, "%s | %s", all, c_piece(cp, name, piece));
    return all;
}

void c_define_piece(c_printer *cp, rush_dtype dtype, const char *name, int piece, const char *text) {
    te_line(&cp->text, "const vec_%s %s = %s;", c_lane_type(dtype), c_piece(cp, name, piece), text);
}

static const te_expr *computed_in(te_context *c, const te_expr *e, rush_dtype dtype) {
    const te_expr *operands[MAX_POINTWISE_INPUTS] = {0};
    for (int i = 0; i < e->operand_count; i++)
        operands[i] = te_cast(c, e->operands[i], dtype);
    return te_cast(c, te_apply(c, e->function, operands), e->dtype);
}

/* Vectors divide by a constant only in 32 bits, and by anything else only in 64. */
static const te_expr *simpler_division(te_context *c, const te_expr *e) {
    const te_expr *a = e->operands[0];
    const te_expr *b = e->operands[1];
    if (!is_positive_constant(b)) return e->dtype == RUSH_INT64 ? NULL : computed_in(c, e, RUSH_INT64);
    uint64_t divisor = (uint64_t)b->value.integer;
    if ((divisor & (divisor - 1)) == 0 && e->function == FN_div_floor)
        return TE(c, FN_shift_right, a, te_constant(c, e->dtype, (te_scalar){__builtin_ctzll(divisor)}));
    if ((divisor & (divisor - 1)) == 0 && e->function == FN_remainder)
        return TE(c, FN_bitwise_and, a, te_constant(c, e->dtype, (te_scalar){b->value.integer - 1}));
    if (e->function != FN_remainder && e->function != FN_fmod) return NULL;
    return TE(c, FN_sub, a,
              TE(c, FN_mul, TE(c, e->function == FN_fmod ? FN_div_trunc : FN_div_floor, a, b), b));
}

static const te_expr *simpler_logic(te_context *c, const te_expr *e) {
    switch (e->function) {
    case FN_logical_not:
    case FN_eq:
    case FN_ne:
    case FN_bitwise_and:
    case FN_bitwise_or:
    case FN_bitwise_xor: return NULL;
    case FN_mul:
    case FN_minimum: return te_apply(c, FN_bitwise_and, e->operands);
    case FN_add:
    case FN_maximum: return te_apply(c, FN_bitwise_or, e->operands);
    default: return computed_in(c, e, RUSH_INT32);
    }
}

/* An equal expression that vectors compute better, or that they can compute at all; NULL if there is none. */
static const te_expr *simpler(c_printer *cp, const te_expr *e) {
    te_context *c = cp->text.context;
    if (e->kind != TE_APPLY && e->kind != TE_CAST) return NULL;
    const te_expr *a = e->operands[0];
    int64_t step = 0;
    if (e->kind == TE_CAST) {
        if (a->dtype != RUSH_INT64 || (e->dtype == RUSH_INT32 && has_small_step(cp, a, &step))) return NULL;
        const te_expr *narrow = c_narrowed(cp, a);
        return narrow ? te_cast(c, narrow, e->dtype) : NULL;
    }
    if (a->dtype == RUSH_BOOL) return simpler_logic(c, e);
    if (a->dtype == RUSH_INT64 && (te_gives_truth(e->function) || pointwise_divides(e->function)) &&
        e->operand_count == 2) {
        const te_expr *narrow[] = {c_narrowed(cp, a), c_narrowed(cp, e->operands[1])};
        if (narrow[0] && narrow[1] && (e->dtype == RUSH_BOOL || is_positive_constant(narrow[1])))
            return te_cast(c, te_apply(c, e->function, narrow), e->dtype);
    }
    return te_divides_integers(e->function, a->dtype) ? simpler_division(c, e) : NULL;
}

/* A piece, of the lanes' type for `dtype`, rounded or wrapped to it. */
static const char *wrapped(c_printer *cp, rush_dtype dtype, const char *text) {
    if (dtype_size(dtype) >= (int64_t)sizeof(int32_t)) return text;
    return te_format(&cp->text, "wrap_%s(%s)", rush_dtype_name(dtype), text);
}

/* A piece of `name`, which has the lanes' type for `from`, in the lanes' type for `to`. */
static const char *converted_piece(c_printer *cp, const char *name, rush_dtype from, rush_dtype to,
                                   int piece) {
    te_printer *p = &cp->text;
    if (strcmp(c_lane_type(from), c_lane_type(to)) == 0) return c_piece(cp, name, piece);
    const char *convert = te_format(p, "%s_from_%s", c_lane_type(to), c_lane_type(from));
    if (is_wide(from) == is_wide(to)) return te_format(p, "%s(%s)", convert, c_piece(cp, name, piece));
    if (is_wide(to)) return te_format(p, "%s(%s, %d)", convert, c_piece(cp, name, piece / 2), piece % 2);
    return te_format(p, "%s(%s, %s)", convert, c_piece(cp, name, 2 * piece),
                     c_piece(cp, name, 2 * piece + 1));
}

static const char *cast_piece(c_printer *cp, const te_expr *e, const char *operand, int piece) {
    te_printer *p = &cp->text;
    rush_dtype from = e->operands[0]->dtype;
    if (e->dtype == RUSH_BOOL && is_wide(from))
        return te_format(p, "i32_from_i64(%s != 0, %s != 0)", c_piece(cp, operand, 2 * piece),
                         c_piece(cp, operand, 2 * piece + 1));
    if (e->dtype == RUSH_BOOL) return te_format(p, "%s != 0", c_piece(cp, operand, piece));
    if (from == RUSH_BOOL)
        return te_format(
            p, "v_truth_%s(%s)", c_lane_type(e->dtype),
            converted_piece(cp, operand, from, is_wide(e->dtype) ? RUSH_INT64 : RUSH_INT32, piece));
    const char *text = converted_piece(cp, operand, from, e->dtype, piece);
    bool is_exact = category_of(from) == category_of(e->dtype) && dtype_promote(from, e->dtype) == e->dtype;
    return is_exact ? text : wrapped(cp, e->dtype, text);
}

static const char *formula_piece(c_printer *cp, const te_expr *e, const char *const *operands, int piece) {
    te_printer *p = &cp->text;
    const char *type = c_lane_type(e->operands[0]->dtype);
    const char *pieces[MAX_POINTWISE_INPUTS] = {"", "", ""};
    for (int i = 0; i < e->operand_count; i++)
        pieces[i] = c_piece(cp, operands[i], piece);
    if (te_divides_integers(e->function, e->dtype) && !is_wide(e->dtype))
        return te_format(p, "%s_by_constant(%s, %" PRId64 ")", pointwise_name(e->function), pieces[0],
                         e->operands[1]->value.integer);
    return te_formula(p, e->function, pieces,
                      (te_spelling){te_format(p, "splat_%s", type), "", "v_", te_format(p, "_%s", type)});
}

static const char *computed_piece(c_printer *cp, const te_expr *e, const char *const *operands, int piece) {
    te_printer *p = &cp->text;
    if (e->kind == TE_CAST) return cast_piece(cp, e, operands[0], piece);
    if (e->kind == TE_SELECT)
        return te_format(
            p, "v_select_%s(%s, %s, %s)", c_lane_type(e->dtype),
            converted_piece(cp, operands[0], RUSH_BOOL, is_wide(e->dtype) ? RUSH_INT64 : RUSH_BOOL, piece),
            c_piece(cp, operands[1], piece), c_piece(cp, operands[2], piece));
    if (e->dtype != RUSH_BOOL) return wrapped(cp, e->dtype, formula_piece(cp, e, operands, piece));
    if (!is_wide(e->operands[0]->dtype)) return formula_piece(cp, e, operands, piece);
    return te_format(p, "i32_from_i64(%s, %s)", formula_piece(cp, e, operands, 2 * piece),
                     formula_piece(cp, e, operands, 2 * piece + 1));
}

/* One call for all the pieces. */
static void call_import(c_printer *cp, const te_expr *e, const char *import, const char *const *operands,
                        const char *name) {
    te_printer *p = &cp->text;
    const char *type = c_lane_type(e->dtype);
    int count = c_piece_count(cp, e->dtype);
    const char *arrays[2] = {"0", "0"};
    for (int i = 0; i < e->operand_count && i < 2; i++) {
        const char *list = c_piece(cp, operands[i], 0);
        for (int piece = 1; piece < count; piece++)
            list = te_format(p, "%s, %s", list, c_piece(cp, operands[i], piece));
        arrays[i] = te_format(p, "(vec_%s[]){%s}", type, list);
    }
    te_line(p, "vec_%s %s[%d];", type, name, count);
    te_line(p, "%s.apply(&%s, %s, %s, %s, %d);", import, import, name, arrays[0], arrays[1],
            cp->lanes.parts * cp->width);
    for (int piece = 0; piece < count; piece++)
        c_define_piece(cp, e->dtype, name, piece, wrapped(cp, e->dtype, te_format(p, "%s[%d]", name, piece)));
}

static const char *computed(c_printer *cp, const te_expr *e) {
    const char *operands[MAX_POINTWISE_INPUTS] = {"", "", ""};
    for (int i = 0; i < e->operand_count; i++)
        operands[i] = c_lanes_name(cp, e->operands[i]);
    const char *name = te_fresh_name(&cp->text, "v");
    const char *import = e->kind == TE_APPLY ? c_import_for(cp, e->function, e->dtype) : NULL;
    if (import) call_import(cp, e, import, operands, name);
    for (int piece = 0; !import && piece < c_piece_count(cp, e->dtype); piece++)
        c_define_piece(cp, e->dtype, name, piece, computed_piece(cp, e, operands, piece));
    return name;
}

/* The loop's variable, or the int32 of an index that rises evenly. Its scalar is its first lane. */
static const char *ramp(c_printer *cp, const te_expr *index, int64_t step, rush_dtype dtype) {
    te_printer *p = &cp->text;
    const char *first = te_scalar_name(p, index);
    const char *name = te_fresh_name(p, "v");
    const char *type = c_lane_type(dtype);
    int lanes = is_wide(dtype) ? cp->width / 2 : cp->width;
    for (int piece = 0; piece < c_piece_count(cp, dtype); piece++)
        c_define_piece(cp, dtype, name, piece,
                       te_format(p, "splat_%s(%s) + (POSITIONS_%s + %d) * %" PRId64, type, first, type,
                                 piece * lanes, step));
    return name;
}

/* Indices that rise evenly are compared in 32 bits, by how far apart their first lanes are. */
static const char *compared_ramps(c_printer *cp, const te_expr *e) {
    te_printer *p = &cp->text;
    int64_t step[2];
    if (e->kind != TE_APPLY || !te_gives_truth(e->function) || e->operand_count != 2 ||
        !has_small_step(cp, e->operands[0], &step[0]) || !has_small_step(cp, e->operands[1], &step[1]))
        return NULL;
    const char *a = te_scalar_name(p, e->operands[0]);
    const char *b = te_scalar_name(p, e->operands[1]);
    const char *gap = te_fresh_name(p, BROADCAST_PREFIX);
    c_define_piece(cp, RUSH_INT32, gap, 0, te_format(p, "splat_i32(clamped_difference(%s, %s))", b, a));
    const char *name = te_fresh_name(p, "v");
    for (int piece = 0; piece < cp->lanes.parts; piece++) {
        const char *gain =
            te_format(p, "(POSITIONS_i32 + %d) * %" PRId64, piece * cp->width, step[0] - step[1]);
        c_define_piece(
            cp, RUSH_BOOL, name, piece,
            te_formula(p, e->function, (const char *[]){gain, gap, ""}, (te_spelling){"", "", "", ""}));
    }
    return name;
}

static const char *broadcast(c_printer *cp, const te_expr *e) {
    te_printer *p = &cp->text;
    const char *scalar = te_scalar_name(p, e);
    const char *name = te_fresh_name(p, BROADCAST_PREFIX);
    c_define_piece(
        cp, e->dtype, name, 0,
        te_format(p, "splat_%s(%s%s)", c_lane_type(e->dtype), e->dtype == RUSH_BOOL ? "-" : "", scalar));
    return name;
}

static const char *define_lanes(c_printer *cp, const te_expr *e) {
    if (!c_varies(cp, e)) return broadcast(cp, e);
    if (e->kind == TE_VARIABLE) return ramp(cp, e, 1, RUSH_INT64);
    if (e->kind == TE_LOAD) return c_load_lanes(cp, e);
    int64_t step = 0;
    if (e->kind == TE_CAST && e->dtype == RUSH_INT32 && has_small_step(cp, e->operands[0], &step))
        return ramp(cp, e->operands[0], step, RUSH_INT32);
    const char *name = compared_ramps(cp, e);
    if (name) return name;
    const te_expr *other = simpler(cp, e);
    return other && other != e ? c_lanes_name(cp, other) : computed(cp, e);
}

const char *c_lanes_name(c_printer *cp, const te_expr *e) {
    if (cp->text.context->status != RUSH_OK) return "";
    const te_note *note = te_note_of(&cp->text, e);
    if (!note->lanes) te_bind_lanes(&cp->text, e, define_lanes(cp, e));
    return note->lanes;
}

/* Some lane is always active, so a fault that all lanes share needs no mask. */
static void print_fault(c_printer *cp, const te_expr *fault) {
    te_printer *p = &cp->text;
    if (!c_varies(cp, fault)) {
        te_line(p, "fault |= (int)%s;", te_scalar_name(p, fault));
        return;
    }
    if (cp->lanes.active)
        fault = te_select(p->context, cp->lanes.active, fault,
                          te_constant(p->context, RUSH_INT32, (te_scalar){TE_NO_FAULT}));
    te_line(p, "fault |= faults_in(%s);", c_union_of_pieces(cp, c_lanes_name(cp, fault)));
}

const char *c_print_lanes(c_printer *cp, const te_expr *e) {
    te_printer *p = &cp->text;
    p->statement++;
    te_mark_needed(p, e);
    const char *name = c_lanes_name(cp, e);
    const te_expr *fault = te_fault_of(p, e);
    if (fault && te_can_fault(p->context, p->facts, e))
        print_fault(cp, te_simplified(p->context, fault, p->facts));
    p->statement++;
    return name;
}
