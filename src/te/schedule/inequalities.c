/* Fourier-Motzkin elimination that rounds each row to the integers, and solves equalities exactly. To drop a
 * row only admits more solutions, so that is the answer to any overflow. */
#include "te/schedule/inequalities.h"

#include "base/arithmetic.h"

#include <stdlib.h>
#include <string.h>

/* Keeps negations, and sums of two, from overflowing. */
#define LARGEST (INT64_C(1) << 61)

static void copy_row(const te_system *s, te_inequality *to, const te_inequality *from) {
    memmove(to, from, (size_t)(s->unknowns + 1) * sizeof(int64_t));
}

static void drop_row(te_system *s, int row) {
    copy_row(s, &s->rows[row], &s->rows[--s->count]);
}

static bool weighted_sum(int64_t a, int64_t x, int64_t b, int64_t y, int64_t *sum) {
    return checked_mul(a, x, &x) && checked_mul(b, y, &y) && checked_add(x, y, sum);
}

/* The greatest common divisor of the coefficients: 0 if there are none, and -1 if a number is too large. */
static int64_t common_factor(const te_system *s, const te_inequality *row) {
    int64_t factor = 0;
    for (int x = 0; x <= s->unknowns; x++) {
        if (row->at[x] > LARGEST || row->at[x] < -LARGEST) return -1;
        for (int64_t other = x > 0 && factor != 1 ? llabs(row->at[x]) : 0; other != 0;) {
            int64_t rest = factor % other;
            factor = other;
            other = rest;
        }
    }
    return factor;
}

/* False on a contradiction. */
static bool round_rows(te_system *s) {
    for (int r = s->count - 1; r >= 0; r--) {
        te_inequality *row = &s->rows[r];
        int64_t factor = common_factor(s, row);
        if (factor == 0 && row->at[0] < 0) return false;
        if (factor <= 0) drop_row(s, r);
        for (int x = 0; factor > 1 && x <= s->unknowns; x++)
            row->at[x] = floor_div(row->at[x], factor);
    }
    return true;
}

static bool are_parallel(const te_system *s, const te_inequality *a, const te_inequality *b, int sign) {
    for (int x = s->unknowns; x > 0; x--) {
        if (a->at[x] != sign * b->at[x]) return false;
    }
    return true;
}

/* Keeps the tighter of parallel rows, and finds a row that must be zero, or -1. False on a contradiction. */
static bool compare_rows(te_system *s, int *equality) {
    *equality = -1;
    for (int r = 0; r < s->count; r++) {
        te_inequality *row = &s->rows[r];
        for (int other = s->count - 1; other > r; other--) {
            if (!are_parallel(s, row, &s->rows[other], 1)) continue;
            row->at[0] = min64(row->at[0], s->rows[other].at[0]);
            drop_row(s, other);
        }
        for (int other = 0; other < r; other++) {
            if (!are_parallel(s, row, &s->rows[other], -1)) continue;
            int64_t room = row->at[0] + s->rows[other].at[0];
            if (room < 0) return false;
            if (room == 0) *equality = r;
        }
    }
    return true;
}

/* Substitutes x - multiple * y for x. The unknown 0 is the number one. */
static void shear(te_system *s, int x, int y, int64_t multiple) {
    for (int r = s->count - 1; r >= 0; r--) {
        int64_t *at = s->rows[r].at;
        if (at[x] != 0 && !weighted_sum(1, at[y], -multiple, at[x], &at[y])) drop_row(s, r);
    }
}

/* Euclid's algorithm on the coefficients, which have no common factor, leaves one unknown with a known value.
 */
static void solve_equality(te_system *s, te_inequality zero) {
    for (;;) {
        int x = 0;
        for (int y = 1; y <= s->unknowns; y++) {
            if (zero.at[y] != 0 && (x == 0 || llabs(zero.at[y]) < llabs(zero.at[x]))) x = y;
        }
        for (int y = 0; y <= s->unknowns; y++) {
            if (y == x || zero.at[y] == 0) continue;
            shear(s, x, y, zero.at[y] / zero.at[x]);
            zero.at[y] %= zero.at[x];
        }
        if (llabs(zero.at[x]) > 1) continue;
        for (int r = 0; r < s->count; r++)
            s->rows[r].at[x] = 0;
        return;
    }
}

/* Best is one that loses nothing, as all its bounds on one side have the coefficient 1; then one that makes
 * few rows. */
static int next_unknown(const te_system *s) {
    int best = 0;
    int64_t least_cost = INT64_MAX;
    for (int x = 1; x <= s->unknowns; x++) {
        int64_t bounds[2] = {0, 0}, steepest[2] = {0, 0};
        for (int r = 0; r < s->count; r++) {
            int64_t coefficient = s->rows[r].at[x];
            bounds[coefficient > 0] += coefficient != 0;
            steepest[coefficient > 0] = max64(steepest[coefficient > 0], llabs(coefficient));
        }
        int64_t cost = bounds[0] * bounds[1] + (min64(steepest[0], steepest[1]) > 1 ? INT32_MAX : 0);
        if (bounds[0] + bounds[1] == 0 || cost >= least_cost) continue;
        best = x;
        least_cost = cost;
    }
    return best;
}

static void eliminate(te_system *s, int x) {
    int count = s->count;
    for (int lower = 0; lower < count; lower++) {
        const int64_t *a = s->rows[lower].at;
        for (int upper = 0; a[x] > 0 && upper < count && s->count < TE_MAX_INEQUALITIES; upper++) {
            const int64_t *b = s->rows[upper].at;
            bool fits = b[x] < 0;
            for (int y = 0; fits && y <= s->unknowns; y++)
                fits = weighted_sum(-b[x], a[y], a[x], b[y], &s->rows[s->count].at[y]);
            s->count += fits;
        }
    }
    for (int r = count - 1; r >= 0; r--) {
        if (s->rows[r].at[x] != 0) drop_row(s, r);
    }
}

bool te_is_unsolvable(te_system *s) {
    for (;;) {
        int equality = -1;
        if (!round_rows(s) || !compare_rows(s, &equality)) return true;
        if (s->count == 0) return false;
        if (equality >= 0)
            solve_equality(s, s->rows[equality]);
        else
            eliminate(s, next_unknown(s));
    }
}
