/* Loads and stores in vector code. prelude/access.h has the functions that they call. */
#include "te/cpu/c_printer.h"

/* Where the lanes of a load or a store are. */
typedef struct places {
    const char *base; /* the buffer */
    const char *at;   /* the first lane's offset, or else the part of the offset that all lanes share */
    const char *step; /* from one lane to the next, or NULL if `offsets` has the rest */
    const char *offsets;
    bool are_narrow; /* the offsets are int32 */
    bool are_rising; /* by 0 or 1 from each lane to the next */
    bool is_contiguous, is_private;
    bool is_padded;      /* a whole vector may be loaded from any element */
    bool has_short_step; /* one that load_every takes */
    int bits, lanes;     /* of an element, and of a piece */
} places;

static bool is_padded(const c_printer *cp, const te_buffer *source) {
    const c_local *local = cp->locals;
    while (local && local->temporary != source)
        local = local->outer;
    return local && local->is_padded;
}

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

static const te_expr *at_most(te_context *c, const te_expr *distance, int64_t limit) {
    return te_cast(c, TE(c, FN_minimum, distance, te_int(c, limit)), RUSH_INT32);
}

/* Clamps and quotients of the loop's variable, as in padding and upsampling, rise by 0 or 1 from each lane to
 * the next. For such an index, this gives as an int32 how far each lane is past the first, and sets the
 * first. */
static const te_expr *rise_of(c_printer *cp, const te_expr *e, const te_expr **first) {
    te_context *c = cp->text.context;
    if (e == cp->lanes.loop->variable) {
        *first = te_variable(c, "first", RUSH_INT64);
        te_mark_index(*first);
        te_bind(&cp->text, *first, te_variable_name(&cp->text, e));
        return te_cast(c, TE(c, FN_sub, e, *first), RUSH_INT32);
    }
    if (e->kind != TE_APPLY || e->operand_count != 2 || te_note_of(&cp->text, e)->is_data) return NULL;
    bool commutes = e->function == FN_add || e->function == FN_maximum || e->function == FN_minimum;
    int moving = commutes && c_varies(cp, e->operands[1]);
    const te_expr *other = e->operands[!moving];
    bool divides = e->function == FN_div_floor && other->kind == TE_CONSTANT && other->value.integer > 0 &&
                   other->value.integer < INT32_MAX / 2;
    if (c_varies(cp, other) || !(commutes || divides || e->function == FN_sub)) return NULL;
    const te_expr *before = NULL;
    const te_expr *rise = rise_of(cp, e->operands[moving], &before);
    if (!rise) return NULL;
    *first = TE(c, e->function, before, other);
    int64_t lanes = (int64_t)cp->lanes.parts * cp->width;
    if (e->function == FN_minimum)
        return TE(c, FN_minimum, rise, at_most(c, TE(c, FN_sub, other, *first), lanes));
    if (e->function == FN_maximum)
        return TE(c, FN_relu, TE(c, FN_sub, rise, at_most(c, TE(c, FN_sub, *first, before), lanes)));
    if (!divides) return rise;
    const te_expr *rest = te_cast(c, TE(c, FN_remainder, before, other), RUSH_INT32);
    return TE(c, FN_div_floor, TE(c, FN_add, rise, rest), te_cast(c, other, RUSH_INT32));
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
        found.is_padded = found.is_contiguous && is_padded(cp, source);
        found.has_short_step = bits < 64 && (te_is_int(step, -1) || te_is_int(step, 2) ||
                                             te_is_int(step, 3) || te_is_int(step, 4));
        return found;
    }
    const te_expr *shared = NULL;
    const te_expr *rest = NULL;
    split_offset(cp, offset, &shared, &rest);
    const te_expr *narrow = is_load && bits < 64 ? c_narrowed(cp, rest) : NULL;
    const te_expr *first = NULL;
    const te_expr *rise = is_load && bits < 64 ? rise_of(cp, rest, &first) : NULL;
    if (rise && !narrow) {
        shared = TE(c, FN_add, shared, first);
        narrow = rise;
    }
    found.are_rising = rise != NULL;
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

static bool is_partial(const c_printer *cp, const places *where) {
    return cp->lanes.left && !where->is_private;
}

static const char *lanes_left(c_printer *cp, const places *where, int piece) {
    if (!is_partial(cp, where)) return "ALL";
    return piece == 0 ? cp->lanes.left
                      : te_format(&cp->text, "%s - %d", cp->lanes.left, piece * where->lanes);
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
    if (where->are_rising && !span && !is_partial(cp, where))
        return te_format(p, "load_rising%d(%s + %s, %s)", where->bits, where->base, at,
                         offsets_of(cp, where, piece));
    if (!where->step)
        return te_format(p, "gather%s%d(%s, %s, %s, %s, %s)", where->are_narrow ? "_near" : "", where->bits,
                         where->base, at, offsets_of(cp, where, piece), span ? span : "INT64_MAX", left);
    if (span)
        return te_format(p, "load_within%d(%s, %s, %s, %s)", where->bits, where->base, at, where->step, span);
    const char *from = te_format(p, "%d(%s + %s", where->bits, where->base, at);
    if (is_partial(cp, where) && !where->is_padded)
        return where->is_contiguous ? te_format(p, "load_first%s, %s)", from, left)
                                    : te_format(p, "load_first_strided%s, %s, %s)", from, where->step, left);
    if (where->is_contiguous) return te_format(p, "load%s)", from);
    return te_format(p, "load_%s%s, %s)", where->has_short_step ? "every" : "strided", from, where->step);
}

/* A transposing tile's runs are too short for the processor to foresee, so ask for the next tile's. */
static void prefetch_next_tile(c_printer *cp, const places *where) {
    if (cp->staged_count == 0 || !where->is_contiguous || where->is_padded || where->is_private) return;
    int columns = (int)cp->staged[0].copy->buffer->sizes[1]->value.integer;
    for (int lane = 0; lane < cp->lanes.parts * cp->width; lane += 8 * CACHE_LINE / where->bits)
        te_line(&cp->text, "PREFETCH(%s, %s + %d);", where->base, where->at, columns + lane);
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
    prefetch_next_tile(cp, &where);
    const char *span = NULL;
    if (te_load_needs_test(p, load) || (cp->lanes.guard && !where.is_private)) {
        int64_t copies = where.is_private ? cp->lanes.parts * cp->width : 1;
        span = te_scalar_name(p, TE(c, FN_mul, te_span(c, load->buffer), te_int(c, copies)));
    }
    const char *name = te_fresh_name(p, "v");
    for (int piece = 0; piece < c_piece_count(cp, load->dtype); piece++) {
        const char *raw = raw_piece(cp, &where, span, piece);
        if (te_is_half(load->dtype)) {
            te_line(p, "const raw16 %s_bits = %s;", c_piece(cp, name, piece), raw);
            raw = te_format(p, "%s_bits", c_piece(cp, name, piece));
        }
        c_define_piece(cp, load->dtype, name, piece,
                       te_format(p, "decode_%s(%s)", rush_dtype_name(load->dtype), raw));
    }
    return name;
}

static void scatter_piece(c_printer *cp, const places *where, const char *raw, const char *mask, int piece) {
    te_printer *p = &cp->text;
    const char *lanes = where->bits == 64
                            ? te_format(p, "i64_from_i32(%s, %d)", c_piece(cp, mask, piece / 2), piece % 2)
                            : c_piece(cp, mask, piece);
    const char *to = te_format(p, "%s + %s", where->base, piece_offset(cp, where, piece));
    if (where->is_contiguous) {
        te_line(p, "if (is_zero(~(vec_i32)%s)) store%d(%s, %s);", lanes, where->bits, to, raw);
        te_line(p, "else");
    }
    te_line(p, "scatter%d(%s, %s, %s, %s);", where->bits, to, offsets_of(cp, where, piece), raw, lanes);
}

/* A value that is about to be stored. */
typedef struct stored {
    const char *name;
    rush_dtype dtype;
    bool has_bits; /* it is halves straight from memory, which need no converting */
} stored;

static stored print_stored(c_printer *cp, const te_expr *value) {
    /* Storing a half rounds it. */
    bool rounds =
        te_is_half(value->dtype) && value->kind == TE_CAST && value->operands[0]->dtype == RUSH_FLOAT32;
    return (stored){c_print_lanes(cp, rounds ? value->operands[0] : value), value->dtype,
                    te_is_half(value->dtype) && value->kind == TE_LOAD && c_varies(cp, value)};
}

static const char *encoded(c_printer *cp, stored value, int piece) {
    const char *name = c_piece(cp, value.name, piece);
    if (value.has_bits) return te_format(&cp->text, "%s_bits", name);
    return te_format(&cp->text, "encode_%s(%s)", rush_dtype_name(value.dtype), name);
}

static void store_whole(c_printer *cp, const places *where, const char *verb, stored value) {
    for (int piece = 0; piece < c_piece_count(cp, value.dtype); piece++)
        te_line(&cp->text, "%s%d(%s + %s, %s);", verb, where->bits, where->base,
                piece_offset(cp, where, piece), encoded(cp, value, piece));
}

static void store_contiguous(c_printer *cp, const places *where, const te_buffer *target, stored value) {
    te_printer *p = &cp->text;
    bool streams =
        dtype_size(target->dtype) * cp->lanes.parts * cp->width >= CACHE_LINE && c_may_stream(cp, target);
    if (streams) {
        te_open(p, "if (%s_streams && STARTS_LINE(%s + %s))", where->base, where->base, where->at);
        store_whole(cp, where, "stream", value);
        te_close(p);
        te_open(p, "else");
    }
    store_whole(cp, where, "store", value);
    if (streams) te_close(p);
}

void c_store_lanes(c_printer *cp, const te_buffer *target, const te_expr *const *indices, const te_expr *e) {
    te_printer *p = &cp->text;
    stored value = print_stored(cp, e);
    for (int d = 0; d < target->rank; d++)
        te_mark_needed(p, indices[d]);
    places where = places_of(cp, target, indices, false);
    const te_expr *active =
        cp->lanes.active ? cp->lanes.active : te_constant(p->context, RUSH_BOOL, (te_scalar){1});
    const char *mask = cp->lanes.guard || !where.step ? c_lanes_name(cp, active) : NULL;
    bool is_plain = !mask && where.is_contiguous && !is_partial(cp, &where);
    bool is_updated = where.is_padded && (te_note_of(p, e)->reads & te_bit_of(p, target));
    if (is_plain) store_contiguous(cp, &where, target, value);
    for (int piece = 0; !is_plain && piece < c_piece_count(cp, target->dtype); piece++) {
        const char *raw = encoded(cp, value, piece);
        const char *at = piece_offset(cp, &where, piece);
        const char *left = lanes_left(cp, &where, piece);
        if (mask)
            scatter_piece(cp, &where, raw, mask, piece);
        else if (where.is_contiguous)
            te_line(p, "%s_first%d(%s + %s, %s, %s);", is_updated ? "move" : "store", where.bits, where.base,
                    at, raw, left);
        else
            te_line(p, "store_strided%d(%s + %s, %s, %s, %s);", where.bits, where.base, at, where.step, raw,
                    left);
    }
    p->statement++;
    te_forget_reads(p, te_bit_of(p, target));
}
