/* Dropout, which attention also uses. */
#ifndef RUSH_OPS_RANDOM_H
#define RUSH_OPS_RANDOM_H

#include "ops/context.h"

RUSH_MUST_USE rush_status require_probability(double probability);

/* `out` may be exactly `x`. */
void emit_dropout(op_context *context, const tensor *out, const tensor *x, double probability);

#endif
