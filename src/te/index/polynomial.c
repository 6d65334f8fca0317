#include "te/index/polynomial.h"

#include "base/arithmetic.h"

#include <stdlib.h>

/* Expanding walks an expression as a tree, so it gives up after this many nodes, or nested products. */
enum { MAX_EXPANDED_NODES = 256, MAX_NESTED_PRODUCTS = TE_MAX_RANK, MAX_DEGREE = 8 };

int64_t te_gcd(int64_t a, int64_t b) {
    return b == 0 ? llabs(a) : te_gcd(b, a % b);
}

static bool multiply_monomials(te_monomial a, te_monomial b, te_monomial *product) {
    *product = 0;
    for (int degree = 0; a || b; degree++) {
        if (degree == MAX_DEGREE) return false;
        te_monomial *greater = (a & 0xFF) >= (b & 0xFF) ? &a : &b;
        *product |= (*greater & 0xFF) << 8 * degree;
        *greater >>= 8;
    }
    return true;
}

static bool divide_monomials(te_monomial a, te_monomial b, te_monomial *quotient) {
    int degree = 0;
    *quotient = 0;
    FOR_EACH_FACTOR(atom, a) {
        if (atom == (b & 0xFF))
            b >>= 8;
        else
            *quotient |= atom << 8 * degree++;
    }
    return b == 0;
}

bool poly_add_term(te_polynomial *sum, te_monomial monomial, int64_t coefficient) {
    if (coefficient == 0) return true;
    int i = 0;
    while (i < sum->count && sum->terms[i].monomial != monomial)
        i++;
    if (i == TE_MAX_TERMS) return false;
    if (i == sum->count) sum->terms[sum->count++] = (te_term){monomial, 0};
    te_term *term = &sum->terms[i];
    if (!checked_add(term->coefficient, coefficient, &coefficient) || coefficient == INT64_MIN) return false;
    term->coefficient = coefficient;
    if (coefficient == 0) *term = sum->terms[--sum->count];
    return true;
}

static bool add_multiple(te_polynomial *sum, const te_polynomial *p, te_term factor) {
    for (int i = 0; i < p->count; i++) {
        te_term term;
        if (!multiply_monomials(p->terms[i].monomial, factor.monomial, &term.monomial) ||
            !checked_mul(p->terms[i].coefficient, factor.coefficient, &term.coefficient) ||
            !poly_add_term(sum, term.monomial, term.coefficient))
            return false;
    }
    return true;
}

bool poly_add(te_polynomial *sum, const te_polynomial *p, int64_t scale) {
    return add_multiple(sum, p, (te_term){0, scale});
}

bool poly_add_product(te_polynomial *sum, const te_polynomial *a, const te_polynomial *b, int64_t scale) {
    for (int i = 0; i < b->count; i++) {
        te_term factor = b->terms[i];
        if (!checked_mul(factor.coefficient, scale, &factor.coefficient) || !add_multiple(sum, a, factor))
            return false;
    }
    return true;
}

typedef struct expansion {
    te_atoms *atoms;
    int nodes, products;
} expansion;

static bool add_atom(te_atoms *atoms, te_polynomial *sum, const te_expr *e, int64_t scale) {
    int atom = 1;
    while (atom <= atoms->count && atoms->items[atom] != e)
        atom++;
    if (atom > TE_MAX_ATOMS) return false;
    if (atom > atoms->count) atoms->items[++atoms->count] = e;
    return poly_add_term(sum, (te_monomial)atom, scale);
}

static bool expand(expansion *x, te_polynomial *sum, const te_expr *e, int64_t scale);

/* Not inlined, so that a long sum recurses on small frames. */
static __attribute__((noinline)) bool expand_product(expansion *x, te_polynomial *sum, const te_expr *e,
                                                     int64_t scale) {
    te_polynomial a, b;
    a.count = b.count = 0;
    bool fits = ++x->products <= MAX_NESTED_PRODUCTS && expand(x, &a, e->operands[0], 1) &&
                expand(x, &b, e->operands[1], 1) && poly_add_product(sum, &a, &b, scale);
    x->products--;
    return fits;
}

static bool expand(expansion *x, te_polynomial *sum, const te_expr *e, int64_t scale) {
    if (++x->nodes > MAX_EXPANDED_NODES || scale == INT64_MIN) return false;
    if (e->kind == TE_CONSTANT)
        return checked_mul(scale, e->value.integer, &scale) && poly_add_term(sum, 0, scale);
    bool is_arithmetic =
        te_is_call(e, FN_add) || te_is_call(e, FN_sub) || te_is_call(e, FN_neg) || te_is_call(e, FN_mul);
    if (!is_arithmetic || (x->atoms->is_opaque && x->atoms->is_opaque(x->atoms, e)))
        return add_atom(x->atoms, sum, e, scale);
    const te_expr *a = e->operands[0];
    if (e->function == FN_neg) return expand(x, sum, a, -scale);
    const te_expr *b = e->operands[1];
    if (e->function != FN_mul)
        return expand(x, sum, a, scale) && expand(x, sum, b, e->function == FN_add ? scale : -scale);
    if (b->kind != TE_CONSTANT) return expand_product(x, sum, e, scale);
    return checked_mul(scale, b->value.integer, &scale) && expand(x, sum, a, scale);
}

bool poly_add_expr(te_atoms *atoms, te_polynomial *sum, const te_expr *e, int64_t scale) {
    return e->dtype == RUSH_INT64 && expand(&(expansion){atoms}, sum, e, scale);
}

int64_t poly_coefficient(const te_polynomial *p, te_monomial monomial) {
    for (int i = 0; i < p->count; i++) {
        if (p->terms[i].monomial == monomial) return p->terms[i].coefficient;
    }
    return 0;
}

bool poly_has_atom(const te_polynomial *p, te_monomial atom) {
    for (int i = 0; i < p->count; i++) {
        FOR_EACH_FACTOR(factor, p->terms[i].monomial) {
            if (factor == atom) return true;
        }
    }
    return false;
}

void poly_divide(const te_polynomial *p, te_term divisor, te_polynomial *quotient, te_polynomial *rest) {
    quotient->count = rest->count = 0;
    for (int i = 0; i < p->count; i++) {
        te_term term = p->terms[i];
        te_monomial divided = 0;
        if (divide_monomials(term.monomial, divisor.monomial, &divided) &&
            term.coefficient % divisor.coefficient == 0)
            quotient->terms[quotient->count++] = (te_term){divided, term.coefficient / divisor.coefficient};
        else
            rest->terms[rest->count++] = term;
    }
}

bool poly_replace(const te_polynomial *p, te_monomial atom, const te_polynomial *value,
                  te_polynomial *result) {
    te_polynomial multiplier;
    poly_divide(p, (te_term){atom, 1}, &multiplier, result);
    return poly_add_product(result, &multiplier, value, 1);
}

/* Factors are in order of id, so that equal products are one expression. */
static const te_expr *product_of(const te_atoms *atoms, te_monomial monomial) {
    const te_expr *factors[MAX_DEGREE];
    int count = 0;
    FOR_EACH_FACTOR(atom, monomial) {
        int place = count++;
        for (; place > 0 && factors[place - 1]->id > atoms->items[atom]->id; place--)
            factors[place] = factors[place - 1];
        factors[place] = atoms->items[atom];
    }
    const te_expr *product = NULL;
    for (int i = 0; i < count; i++)
        product = product ? TE(atoms->context, FN_mul, product, factors[i]) : factors[i];
    return product;
}

static void to_linear(const te_atoms *atoms, const te_polynomial *p, te_linear *sum) {
    *sum = (te_linear){poly_coefficient(p, 0)};
    for (int i = 0; i < p->count; i++) {
        const te_expr *term = product_of(atoms, p->terms[i].monomial);
        if (!term) continue;
        int place = sum->count++;
        for (; place > 0 && sum->terms[place - 1]->id > term->id; place--) {
            sum->terms[place] = sum->terms[place - 1];
            sum->coefficients[place] = sum->coefficients[place - 1];
        }
        sum->terms[place] = term;
        sum->coefficients[place] = p->terms[i].coefficient;
    }
}

const te_expr *poly_to_expr(const te_atoms *atoms, const te_polynomial *p) {
    te_linear sum;
    to_linear(atoms, p, &sum);
    return te_from_linear(atoms->context, &sum);
}

te_linear te_linearize(te_context *c, const te_expr *e) {
    te_atoms atoms = {c};
    te_polynomial p = {0};
    te_linear sum = {0, 1, {1}, {e}};
    if (poly_add_expr(&atoms, &p, e, 1)) to_linear(&atoms, &p, &sum);
    return sum;
}

/* `total` is NULL at first, and `term` is NULL for the constant. */
static const te_expr *plus(te_context *c, const te_expr *total, const te_expr *term, int64_t coefficient) {
    bool subtracts = total && coefficient < 0 && coefficient != INT64_MIN;
    const te_expr *part = te_int(c, subtracts ? -coefficient : coefficient);
    if (term) part = te_is_int(part, -1) ? TE(c, FN_neg, term) : TE(c, FN_mul, term, part);
    return total ? TE(c, subtracts ? FN_sub : FN_add, total, part) : part;
}

const te_expr *te_from_linear(te_context *c, const te_linear *sum) {
    const te_expr *total = NULL;
    for (int i = 0; i < sum->count; i++) {
        if (sum->coefficients[i] > 0) total = plus(c, total, sum->terms[i], sum->coefficients[i]);
    }
    bool constant_leads = !total && sum->constant > 0;
    if (constant_leads) total = te_int(c, sum->constant);
    for (int i = 0; i < sum->count; i++) {
        if (sum->coefficients[i] < 0) total = plus(c, total, sum->terms[i], sum->coefficients[i]);
    }
    return constant_leads ? total : plus(c, total, NULL, sum->constant);
}

const te_expr *te_coefficient(te_context *c, const te_expr *e, const te_expr *variable) {
    if (!te_uses(c, e, variable)) return te_int(c, 0);
    te_atoms atoms = {c, .count = 1, .items = {NULL, variable}};
    te_polynomial p = {0};
    if (!poly_add_expr(&atoms, &p, e, 1)) return NULL;
    for (int atom = 2; atom <= atoms.count; atom++) {
        if (poly_has_atom(&p, (te_monomial)atom) && te_uses(c, atoms.items[atom], variable)) return NULL;
    }
    te_polynomial coefficient, rest;
    poly_divide(&p, (te_term){1, 1}, &coefficient, &rest);
    return poly_has_atom(&coefficient, 1) ? NULL : poly_to_expr(&atoms, &coefficient);
}
