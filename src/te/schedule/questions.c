/* Each term that is not linear becomes an unknown. What is known of it is an inequality or a choice between
 * cases; a product of variables, for instance, is equal in two iterations unless one of its factors differs.
 */
#include "te/schedule/questions.h"

#include "base/arithmetic.h"
#include "te/schedule/inequalities.h"

#include <stdlib.h>
#include <string.h>

#define MAX_CASES 128
#define MAX_ATTEMPTS 256
#define MAX_CONDITION_PARTS 64
/* Questions grow with the square of the accesses to a buffer. This is about a second of them. */
#define MAX_EFFORT 200000
#define LARGEST_BOUND (1 << 20)

typedef struct unknown {
    const te_expr *term;
    te_side side;
} unknown;

/* At least one case of each choice holds. A choice's cases are neighbours. */
typedef struct proof_case {
    te_inequality rows[2];
    bool ends_choice;
} proof_case;

struct te_question {
    te_context *c;
    const te_stmt *shared;
    const te_stmt *places[2]; /* the loops or ifs that the two sides are inside */
    unknown unknowns[1 + TE_MAX_UNKNOWNS];
    int64_t *effort;
    int described, case_count, attempts;
    bool is_full; /* a row under construction has lost a term */
    proof_case cases[MAX_CASES];
    te_system known, work;
};

static void note_data(const te_expr *node, void *found) {
    *(bool *)found |= node->kind == TE_VARIABLE && !node->is_index && !node->is_size;
}

bool te_depends_on_data(te_context *c, const te_expr *value) {
    bool found = value->reads;
    if (!found) te_visit(c, value, note_data, &found);
    return found;
}

static bool differs_between_sides(te_question *q, const te_expr *term) {
    for (const te_stmt *s = q->places[TE_SECOND]; s && s != q->shared; s = s->parent) {
        if (s->kind != TE_LOOP) continue;
        if (term == s->variable || (term->operand_count > 0 && te_uses(q->c, term, s->variable))) return true;
    }
    return false;
}

/* 0 if there is none. */
static int find_unknown(const te_question *q, const te_expr *term, te_side side) {
    int x = q->known.unknowns;
    while (x > 0 && (q->unknowns[x].term != term || q->unknowns[x].side != side))
        x--;
    return x;
}

static int unknown_for(te_question *q, const te_expr *term, te_side side) {
    if (side == TE_SECOND && !differs_between_sides(q, term)) side = TE_FIRST;
    int x = find_unknown(q, term, side);
    if (x > 0) return x;
    q->is_full |= q->known.unknowns == TE_MAX_UNKNOWNS;
    if (q->is_full) return 0;
    q->unknowns[++q->known.unknowns] = (unknown){term, side};
    return q->known.unknowns;
}

static void add_multiple(te_question *q, int64_t *total, int64_t multiple, int64_t value) {
    q->is_full |= !checked_mul(multiple, value, &value) || !checked_add(*total, value, total);
}

static void add_expression(te_question *q, te_inequality *row, int sign, const te_expr *value, te_side side) {
    te_linear sum = te_linearize(q->c, value);
    add_multiple(q, &row->at[0], sign, sum.constant);
    for (int t = 0; t < sum.count; t++)
        add_multiple(q, &row->at[unknown_for(q, sum.terms[t], side)], sign, sum.coefficients[t]);
}

/* a + gap <= b, or 0 <= 0 if that does not fit. */
static te_inequality row_for(te_question *q, const te_expr *a, te_side a_side, int64_t gap, const te_expr *b,
                             te_side b_side) {
    te_inequality row = {{-gap}};
    q->is_full = false;
    add_expression(q, &row, -1, a, a_side);
    add_expression(q, &row, 1, b, b_side);
    return q->is_full ? (te_inequality){{0}} : row;
}

static void add_row(te_question *q, const te_inequality *row) {
    if (q->known.count < TE_MAX_INEQUALITIES) q->known.rows[q->known.count++] = *row;
}

static void know(te_question *q, const te_expr *a, int64_t gap, const te_expr *b, te_side side) {
    te_inequality row = row_for(q, a, side, gap, b, side);
    add_row(q, &row);
}

void te_suppose(te_question *q, const te_expr *a, te_side a_side, int64_t gap, const te_expr *b,
                te_side b_side) {
    if (te_depends_on_data(q->c, a) || te_depends_on_data(q->c, b)) return;
    te_inequality row = row_for(q, a, a_side, gap, b, b_side);
    add_row(q, &row);
}

static void add_choice(te_question *q, const proof_case *cases, int count) {
    if (q->case_count + count > MAX_CASES) return;
    memcpy(&q->cases[q->case_count], cases, (size_t)count * sizeof *cases);
    q->case_count += count;
    q->cases[q->case_count - 1].ends_choice = true;
}

static proof_case case_that(te_question *q, const te_expr *a, int64_t gap, const te_expr *b, te_side side) {
    return (proof_case){.rows = {row_for(q, a, side, gap, b, side)}};
}

static void describe_extreme(te_question *q, const te_expr *term, te_side side) {
    proof_case cases[2];
    for (int i = 0; i < 2; i++) {
        const te_expr *lesser = term->function == FN_minimum ? term : term->operands[i];
        const te_expr *greater = term->function == FN_minimum ? term->operands[i] : term;
        know(q, lesser, 0, greater, side);
        cases[i] = case_that(q, greater, 0, lesser, side);
    }
    add_choice(q, cases, 2);
}

static bool are_identical(te_context *c, const te_expr *a, const te_expr *b) {
    te_linear difference = te_linearize(c, TE(c, FN_sub, a, b));
    return difference.count == 0 && difference.constant == 0;
}

/* The simplifier writes a // b // c as a // (b * c), so both forms may be met. */
static void equate_with_single_quotient(te_question *q, const te_expr *term, te_side side) {
    const te_expr *inner = term->operands[0];
    if (!te_is_call(inner, FN_div_floor)) return;
    const te_expr *product = TE(q->c, FN_mul, inner->operands[1], term->operands[1]);
    for (int x = 1; x <= q->known.unknowns; x++) {
        const te_expr *other = q->unknowns[x].term;
        if (q->unknowns[x].side != side || !te_is_call(other, FN_div_floor) ||
            !are_identical(q->c, other->operands[0], inner->operands[0]) ||
            !are_identical(q->c, other->operands[1], product))
            continue;
        know(q, term, 0, other, side);
        know(q, other, 0, term, side);
    }
}

/* After flattening, a dividend stays below a loop's bound k * divisor; so the quotient stays below k. */
static void bound_by_factor(te_question *q, const te_expr *term, te_side side) {
    const te_expr *dividend = term->operands[0], *divisor = term->operands[1];
    for (const te_stmt *s = q->places[side]; s; s = s->parent) {
        if (s->variable != dividend) continue;
        const te_facts *facts = te_facts_inside(q->c, s);
        const te_expr *factor = te_simplified(q->c, TE(q->c, FN_div_floor, s->stop, divisor), facts);
        if (!te_is_call(factor, FN_div_floor) &&
            are_identical(q->c, TE(q->c, FN_mul, factor, divisor), s->stop))
            add_choice(q,
                       (proof_case[]){case_that(q, divisor, 0, te_int(q->c, 0), side),
                                      case_that(q, term, 1, factor, side)},
                       2);
    }
}

static void describe_quotient(te_question *q, const te_expr *term, te_side side) {
    const te_expr *dividend = term->operands[0], *divisor = term->operands[1], *zero = te_int(q->c, 0);
    const te_expr *rest = TE(q->c, FN_sub, dividend, TE(q->c, FN_mul, divisor, term));
    proof_case in_range = case_that(q, zero, 0, rest, side);
    in_range.rows[1] = row_for(q, rest, side, 1, divisor, side);
    proof_case not_positive = case_that(q, divisor, 0, zero, side);
    bool is_constant = divisor->kind == TE_CONSTANT;
    if (is_constant
            ? divisor->value.integer > 0
            : te_proves_at_most(q->c, te_facts_inside(q->c, q->places[side]), te_int(q->c, 1), divisor)) {
        add_row(q, &in_range.rows[0]);
        add_row(q, &in_range.rows[1]);
        equate_with_single_quotient(q, term, side);
    } else {
        add_choice(q, (proof_case[]){not_positive, in_range}, 2);
    }
    if (is_constant) return;
    bound_by_factor(q, term, side);
    add_choice(q,
               (proof_case[]){not_positive, case_that(q, dividend, 1, zero, side),
                              case_that(q, zero, 0, term, side)},
               3);
}

static void describe_remainder(te_question *q, const te_expr *term, te_side side) {
    const te_expr *dividend = term->operands[0], *divisor = term->operands[1];
    const te_expr *multiple = TE(q->c, FN_mul, divisor, TE(q->c, FN_div_floor, dividend, divisor));
    know(q, TE(q->c, FN_add, multiple, term), 0, dividend, side);
    know(q, dividend, 0, TE(q->c, FN_add, multiple, term), side);
}

/* The term is equal on both sides, or else an operand is not. */
static void relate_sides(te_question *q, const te_expr *term) {
    proof_case cases[1 + 2 * MAX_POINTWISE_INPUTS];
    int count = 0;
    for (int i = 0; i < term->operand_count; i++) {
        const te_expr *operand = term->operands[i];
        if (operand->dtype != RUSH_INT64) return;
        if (!differs_between_sides(q, operand)) continue;
        cases[count++] = (proof_case){.rows = {row_for(q, operand, TE_FIRST, 1, operand, TE_SECOND)}};
        cases[count++] = (proof_case){.rows = {row_for(q, operand, TE_SECOND, 1, operand, TE_FIRST)}};
    }
    cases[count] = (proof_case){.rows = {row_for(q, term, TE_FIRST, 0, term, TE_SECOND)}};
    cases[count].rows[1] = row_for(q, term, TE_SECOND, 0, term, TE_FIRST);
    add_choice(q, cases, count + 1);
}

static void describe(te_question *q, int x) {
    const te_expr *term = q->unknowns[x].term;
    te_side side = q->unknowns[x].side;
    if (term->kind == TE_VARIABLE && term->is_size) know(q, te_int(q->c, 0), 0, term, side);
    if (term->kind != TE_APPLY) return;
    if (term->function == FN_minimum || term->function == FN_maximum) {
        describe_extreme(q, term, side);
        return;
    }
    if (term->function == FN_remainder) describe_remainder(q, term, side);
    if (term->function == FN_div_floor) describe_quotient(q, term, side);
    if (term->function == FN_remainder) return;
    if (term->function == FN_div_floor && term->operands[1]->kind == TE_CONSTANT) return;
    int twin = find_unknown(q, term, side == TE_FIRST ? TE_SECOND : TE_FIRST);
    if (twin > 0 && twin < x) relate_sides(q, term);
}

static void know_comparison(te_question *q, const te_expr *comparison, bool is_true, te_side side) {
    const te_expr *a = comparison->operands[0], *b = comparison->operands[1];
    pointwise_function f = comparison->function;
    bool may_be_less = (f == FN_lt || f == FN_le || f == FN_ne) == is_true;
    bool may_be_equal = (f == FN_le || f == FN_ge || f == FN_eq) == is_true;
    bool may_be_greater = (f == FN_gt || f == FN_ge || f == FN_ne) == is_true;
    if (!may_be_greater) know(q, a, !may_be_equal, b, side);
    if (!may_be_less) know(q, b, !may_be_equal, a, side);
    if (may_be_less && may_be_greater)
        add_choice(q, (proof_case[]){case_that(q, a, 1, b, side), case_that(q, b, 1, a, side)}, 2);
}

/* `budget` keeps the walk short, as a condition may share its parts. */
static void know_condition(te_question *q, const te_expr *condition, bool is_true, te_side side,
                           int *budget) {
    if (condition->kind == TE_CONSTANT && te_is_int(condition, !is_true)) add_row(q, &(te_inequality){{-1}});
    if (condition->kind != TE_APPLY || (*budget)-- <= 0) return;
    pointwise_function f = condition->function;
    rush_dtype dtype = condition->operands[0]->dtype;
    if (dtype == RUSH_INT64 && condition->operand_count == 2 && condition->dtype == RUSH_BOOL &&
        !te_depends_on_data(q->c, condition))
        know_comparison(q, condition, is_true, side);
    if (dtype != RUSH_BOOL) return;
    if (f == FN_logical_not) know_condition(q, condition->operands[0], !is_true, side, budget);
    for (int i = 0; i < 2 && f == (is_true ? FN_bitwise_and : FN_bitwise_or); i++)
        know_condition(q, condition->operands[i], is_true, side, budget);
}

void te_suppose_condition(te_question *q, const te_expr *condition, bool is_true, te_side side) {
    know_condition(q, condition, is_true, side, &(int){MAX_CONDITION_PARTS});
}

static void know_place(te_question *q, const te_stmt *inside, const te_stmt *outside, te_side side) {
    for (const te_stmt *s = inside; s && s != outside; s = s->parent) {
        if (s->kind == TE_IF) te_suppose_condition(q, s->condition, true, side);
        if (s->kind != TE_LOOP) continue;
        know(q, s->start, 0, s->variable, side);
        know(q, s->variable, 1, s->stop, side);
    }
}

te_question *te_ask_about(te_edit *e, const te_stmt *first, const te_stmt *second, const te_stmt *shared) {
    if (e->effort > MAX_EFFORT) te_fail(e->c, RUSH_UNSUPPORTED, "the nest has too many accesses to check");
    if (!e->question) e->question = malloc(sizeof *e->question);
    if (!e->question) te_fail_for_memory(e->c);
    if (!e->question || !te_is_going_well(e)) return NULL;
    te_question *q = e->question;
    q->c = e->c;
    q->effort = &e->effort;
    q->places[TE_FIRST] = first && first->kind == TE_STORE ? first->parent : first;
    q->places[TE_SECOND] = second && second->kind == TE_STORE ? second->parent : second;
    q->shared = shared;
    q->described = q->case_count = q->known.count = q->known.unknowns = 0;
    know_place(q, first, NULL, TE_FIRST);
    know_place(q, second, shared, TE_SECOND);
    return q;
}

void te_free_question(te_edit *e) {
    free(e->question);
}

static bool is_contradictory(te_question *q) {
    ++*q->effort;
    q->work.unknowns = q->known.unknowns;
    q->work.count = q->known.count;
    for (int r = 0; r < q->known.count; r++)
        memcpy(&q->work.rows[r], &q->known.rows[r], (size_t)(q->known.unknowns + 1) * sizeof(int64_t));
    return te_is_unsolvable(&q->work);
}

static int start_of_choice(const te_question *q, int stop) {
    int start = stop - 1;
    while (start > 0 && !q->cases[start - 1].ends_choice)
        start--;
    return start;
}

static void take_case(te_question *q, int which) {
    add_row(q, &q->cases[which].rows[0]);
    add_row(q, &q->cases[which].rows[1]);
}

/* Whether every way of taking the choices that end before `stop` leads to a contradiction. */
static bool refutes(te_question *q, int stop) {
    if (q->attempts++ >= MAX_ATTEMPTS) return false;
    if (is_contradictory(q)) return true;
    if (stop == 0) return false;
    int start = start_of_choice(q, stop), count = q->known.count;
    bool is_refuted = true;
    for (int i = start; i < stop && is_refuted; i++) {
        take_case(q, i);
        is_refuted = refutes(q, start);
        q->known.count = count;
    }
    return is_refuted;
}

/* Takes each choice that has at most one possible case, which spares the search most of its branches. */
static bool take_forced_cases(te_question *q) {
    bool has_taken = false;
    for (int stop = q->case_count, start = 0; stop > 0; stop = start) {
        start = start_of_choice(q, stop);
        int possible = 0, last = start, count = q->known.count;
        for (int i = stop - 1; i >= start && possible < 2; i--) {
            take_case(q, i);
            bool is_possible = !is_contradictory(q);
            possible += is_possible;
            if (is_possible) last = i;
            q->known.count = count;
        }
        if (possible == 2) continue;
        take_case(q, last);
        memmove(&q->cases[start], &q->cases[stop], (size_t)(q->case_count - stop) * sizeof(proof_case));
        q->case_count -= stop - start;
        has_taken = true;
    }
    return has_taken;
}

bool te_is_impossible(te_question *q) {
    while (q->described < q->known.unknowns)
        describe(q, ++q->described);
    if (q->c->status != RUSH_OK) return false;
    do {
        if (is_contradictory(q)) return true;
    } while (take_forced_cases(q));
    q->attempts = 0;
    return q->case_count > 0 && refutes(q, q->case_count);
}

static bool never_exceeds(te_edit *e, const te_stmt *inside, const te_expr *a, const te_expr *b) {
    te_question *q = te_ask_about(e, inside, NULL, NULL);
    if (!q) return false;
    te_suppose(q, b, TE_FIRST, 1, a, TE_FIRST);
    return te_is_impossible(q);
}

bool te_is_at_most(te_edit *e, const te_stmt *inside, const te_expr *a, const te_expr *b) {
    return a == b || te_proves_at_most(e->c, te_facts_inside(e->c, inside), a, b) ||
           never_exceeds(e, inside, a, b);
}

int64_t te_constant_bound(te_edit *e, const te_stmt *inside, const te_expr *value) {
    if (value->kind == TE_CONSTANT)
        return value->value.integer > LARGEST_BOUND ? -1 : max64(value->value.integer, 0);
    int64_t low = 0, high = LARGEST_BOUND;
    if (!never_exceeds(e, inside, value, te_int(e->c, high))) return -1;
    while (low < high) {
        /* Most bounds are small, so the search grows from below. */
        int64_t middle = min64(4 * low + 1, low + (high - low) / 2);
        if (never_exceeds(e, inside, value, te_int(e->c, middle)))
            high = middle;
        else
            low = middle + 1;
    }
    return high;
}
