/* Polynomials with integer coefficients, over the parts of expressions that are not sums or products. An
 * operation that gives false has met a limit, and has left its result undefined. */
#ifndef RUSH_TE_INDEX_POLYNOMIAL_H
#define RUSH_TE_INDEX_POLYNOMIAL_H

#include "te/index/index.h"

#define TE_MAX_ATOMS 120

/* The unknowns, numbered from 1. */
typedef struct te_atoms {
    te_context *context;
    /* Says which sums and products to take whole. It may be NULL. */
    bool (*is_opaque)(struct te_atoms *atoms, const te_expr *e);
    int count;
    const te_expr *items[TE_MAX_ATOMS + 1];
} te_atoms;

/* Atoms' numbers, a byte each, with the greatest in the lowest byte. 0 is the empty product. */
typedef uint64_t te_monomial;

#define FOR_EACH_FACTOR(atom, monomial) \
    for (te_monomial rest = (monomial), atom; ((atom) = rest & 0xFF) != 0; rest >>= 8)

typedef struct te_term {
    te_monomial monomial;
    int64_t coefficient; /* never 0 or INT64_MIN */
} te_term;

typedef struct te_polynomial {
    int count;
    te_term terms[TE_MAX_TERMS];
} te_polynomial;

/* Each of these adds to `sum`, which is none of its other arguments. */
bool poly_add_term(te_polynomial *sum, te_monomial monomial, int64_t coefficient);
bool poly_add(te_polynomial *sum, const te_polynomial *p, int64_t scale);
bool poly_add_product(te_polynomial *sum, const te_polynomial *a, const te_polynomial *b, int64_t scale);
bool poly_add_expr(te_atoms *atoms, te_polynomial *sum, const te_expr *e, int64_t scale);

int64_t poly_coefficient(const te_polynomial *p, te_monomial monomial);
bool poly_has_atom(const te_polynomial *p, te_monomial atom);

/* p = quotient x divisor + rest, where `rest` has the terms that the divisor does not divide. */
void poly_divide(const te_polynomial *p, te_term divisor, te_polynomial *quotient, te_polynomial *rest);

/* `p` with `value` in the place of one power of `atom`. */
bool poly_replace(const te_polynomial *p, te_monomial atom, const te_polynomial *value,
                  te_polynomial *result);

const te_expr *poly_to_expr(const te_atoms *atoms, const te_polynomial *p);

int64_t te_gcd(int64_t a, int64_t b);

#endif
