/* Loads and stores in vector code. prelude/access.h has the functions that they call. */
#include "te/c_printer.h"

/* Where the lanes of a load or a store are. */
typedef struct places {
    const char *base; /* the buffer */
    const char *at;   /* the first lane's offset, or else the part of the offset that all lanes share */
    const char *step; /* from one lane to the next, or NULL if `offsets` has the rest */
    const char *offsets;
    bool are_narrow; /* the offsets are int32 */
    bool is_contiguous, is_private;
    int bits, lanes; /* of an element, and of a piece */
} places;

static void split_offset(c_printer *cp, const te_expr *offset, const te_expr **shared, const te_expr **rest) {
    te_context *c = cp->text.context;
    te_linear sum = te_linearize(c, offset);
    te_linear parts[2] = {{.constant = sum.constant}, {0}};
    for (int i = 0; i < sum.count; i++) {
        te_linear *part = &parts[c_varies(cp, sum.terms[i])];
        part->coefficients[part->count] = sum.coefficients[i];
        part->terms[part->count++] = sum.terms[i];
    }
    *shared = te_from_linear(c, &parts[0]);
    *rest = te_from_linear(c, &parts[1]);
}

/* A temporary that is declared in the loop has a run of lanes in place of each element. */
static places places_of(c_printer *cp, const te_buffer *source, const te_expr *const *indices, bool is_load) {
    te_printer *p = &cp->text;
    te_context *c = p->context;
    int bits = 8 * (int)dtype_size(source->dtype);
    places found = {te_buffer_name(p, source), .bits = bits, .lanes = bits == 64 ? cp->width / 2 : cp->width,
                    .is_private = c_declares(cp->lanes.loop, source)};
    const te_expr *offset = te_element_offset(p, source, indices);
    const te_expr *step = found.is_private ? te_int(c, 1) : c_step_of(cp, offset);
    if (found.is_private) offset = TE(c, FN_mul, offset, te_int(c, (int64_t)cp->lanes.parts * cp->width));
    if (step) {
        found.at = te_scalar_name(p, offset);
        found.step = te_scalar_name(p, step);
        found.is_contiguous = te_is_int(step, 1);
        return found;
    }
    const te_expr *shared = NULL;
    const te_expr *rest = NULL;
    split_offset(cp, offset, &shared, &rest);
    const te_expr *narrow = is_load && bits < 64 ? c_narrowed(cp, rest) : NULL;
    found.at = te_scalar_name(p, shared);
    found.offsets = c_lanes_name(cp, narrow ? narrow : rest);
    found.are_narrow = narrow != NULL;
    return found;
}

static const char *piece_offset(c_printer *cp, const places *where, int piece) {
    te_printer *p = &cp->text;
    if (piece == 0 || !where->step) return where->at;
    if (where->is_contiguous) return te_format(p, "%s + %d", where->at, piece * where->lanes);
    return te_format(p, "%s + %d * %s", where->at, piece * where->lanes, where->step);
}

static const char *lanes_left(c_printer *cp, const places *where, int piece) {
    if (!cp->lanes.left || where->is_private) return "ALL";
    return piece == 0 ? cp->lanes.left : te_format(&cp->text, "%s - %d", cp->lanes.left, piece * where->lanes);
}

/* The one or two vectors that hold a piece's offsets. */
static const char *offsets_of(c_printer *cp, const places *where, int piece) {
    te_printer *p = &cp->text;
    if (where->offsets && (where->are_narrow || where->bits == 64)) return c_piece(cp, where->offsets, piece);
    if (where->offsets)
        return te_format(p, "%s, %s", c_piece(cp, where->offsets, 2 * piece),
                         c_piece(cp, where->offsets, 2 * piece + 1));
    const char *low = te_format(p, "POSITIONS_i64 * %s", where->step);
    return where->bits == 64 ? low : te_format(p, "%s, (POSITIONS_i64 + HALF_WIDTH) * %s", low, where->step);
}

/* `span` is NULL if no lane needs a test. */
static const char *raw_piece(c_printer *cp, const places *where, const char *span, int piece) {
    te_printer *p = &cp->text;
    const char *at = piece_offset(cp, where, piece);
    const char *left = lanes_left(cp, where, piece);
    if (!where->step)
        return te_format(p, "gather%s%d(%s, %s, %s, %s, %s)", where->are_narrow ? "_near" : "", where->bits,
                         where->base, at, offsets_of(cp, where, piece), span ? span : "INT64_MAX", left);
    if (span) return te_format(p, "load_within%d(%s, %s, %s, %s)", where->bits, where->base, at, where->step, span);
    if (where->is_contiguous) return te_format(p, "load%d(%s + %s, %s)", where->bits, where->base, at, left);
    return te_format(p, "load_strided%d(%s + %s, %s, %s)", where->bits, where->base, at, where->step, left);
}

const char *c_load_lanes(c_printer *cp, const te_expr *load) {
    te_printer *p = &cp->text;
    te_context *c = p->context;
    for (int i = 0; i < cp->staged_count; i++) {
        if (cp->staged[i].load != load) continue;
        te_mark_needed(p, cp->staged[i].copy);
        return c_lanes_name(cp, cp->staged[i].copy);
    }
    places where = places_of(cp, load->buffer, load->operands, true);
    const char *span = NULL;
    if (te_load_needs_test(p, load) || (cp->lanes.guard && !where.is_private)) {
        int64_t copies = where.is_private ? cp->lanes.parts * cp->width : 1;
        span = te_scalar_name(p, TE(c, FN_mul, te_span(c, load->buffer), te_int(c, copies)));
    }
    const char *name = te_fresh_name(p, "v");
    for (int piece = 0; piece < c_piece_count(cp, load->dtype); piece++)
        c_define_piece(cp, load->dtype, name, piece,
                       te_format(p, "decode_%s(%s)", rush_dtype_name(load->dtype), raw_piece(cp, &where, span, piece)));
    return name;
}

static void scatter_piece(c_printer *cp, const places *where, const char *raw, const char *mask, int piece) {
    te_printer *p = &cp->text;
    const char *lanes = where->bits == 64
                            ? te_format(p, "i64_from_i32(%s, %d)", c_piece(cp, mask, piece / 2), piece % 2)
                            : c_piece(cp, mask, piece);
    const char *to = te_format(p, "%s + %s", where->base, piece_offset(cp, where, piece));
    if (where->is_contiguous) {
        te_line(p, "if (is_zero(~(vec_i32)%s)) store%d(%s, %s, ALL);", lanes, where->bits, to, raw);
        te_line(p, "else");
    }
    te_line(p, "scatter%d(%s, %s, %s, %s);", where->bits, to, offsets_of(cp, where, piece), raw, lanes);
}

void c_store_lanes(c_printer *cp, const te_buffer *target, const te_expr *const *indices, const char *value) {
    te_printer *p = &cp->text;
    for (int d = 0; d < target->rank; d++)
        te_mark_needed(p, indices[d]);
    places where = places_of(cp, target, indices, false);
    const te_expr *active = cp->lanes.active ? cp->lanes.active : te_constant(p->context, RUSH_BOOL, (te_scalar){1});
    const char *mask = cp->lanes.guard || !where.step ? c_lanes_name(cp, active) : NULL;
    for (int piece = 0; piece < c_piece_count(cp, target->dtype); piece++) {
        const char *raw = te_format(p, "encode_%s(%s)", rush_dtype_name(target->dtype), c_piece(cp, value, piece));
        const char *at = piece_offset(cp, &where, piece);
        const char *left = lanes_left(cp, &where, piece);
        if (mask)
            scatter_piece(cp, &where, raw, mask, piece);
        else if (where.is_contiguous)
            te_line(p, "store%d(%s + %s, %s, %s);", where.bits, where.base, at, raw, left);
        else
            te_line(p, "store_strided%d(%s + %s, %s, %s, %s);", where.bits, where.base, at, where.step, raw, left);
    }
    p->statement++;
    te_forget_reads(p, te_bit_of(p, target));
}
