/* Python's arithmetic on sizes, for graph nodes, size expressions and guards alike. */
#ifndef RUSH_OPS_NUMBER_H
#define RUSH_OPS_NUMBER_H

#include "tensor/value.h"

typedef enum number_op {
    /* Of two operands. */
    NUMBER_ADD,
    NUMBER_SUB,
    NUMBER_MUL,
    NUMBER_FLOOR_DIV,
    NUMBER_MOD,
    NUMBER_POW,
    NUMBER_MAX,
    NUMBER_MIN,
    NUMBER_TRUE_DIV,
    NUMBER_AND,
    NUMBER_OR,
    NUMBER_XOR,
    NUMBER_SHIFT_LEFT,
    NUMBER_SHIFT_RIGHT,
    NUMBER_EQ,
    NUMBER_NE,
    NUMBER_LT,
    NUMBER_LE,
    NUMBER_GT,
    NUMBER_GE,
    /* Of one. */
    NUMBER_NEG,
    NUMBER_POS,
    NUMBER_ABS,
    NUMBER_NOT,
    NUMBER_FLOAT,
    NUMBER_SQRT,
    NUMBER_LOG2,
    NUMBER_TRUNC,
    NUMBER_FLOOR,
    NUMBER_CEIL,
    NUMBER_ROUND,
} number_op;

static inline bool number_op_is_unary(number_op op) {
    return op >= NUMBER_NEG;
}

/* Fails on division by zero, and where an int outgrows 64 bits. A unary operation ignores `b`. */
RUSH_MUST_USE rush_status number_apply(number_op op, rush_value a, rush_value b, rush_value *result);

#endif
