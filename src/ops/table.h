/* Every form of every operator, by name. */
#ifndef RUSH_OPS_TABLE_H
#define RUSH_OPS_TABLE_H

#include "ops/op.h"

typedef enum op_form { FORM_FUNCTIONAL, FORM_IN_PLACE, FORM_OUT } op_form;

struct rush_op {
    schema schema;
    schema functional;
    const op_row *row;
    op_form form;
};

/* Also finds what rush_op_find hides: Python's arithmetic on sizes, and the passes' own "rush." operators.
 * Gives RUSH_OK and NULL for an unknown name. */
RUSH_MUST_USE rush_status op_lookup(const char *name, const rush_op **op);

/* Whether a call with these arguments, in the schema's order, writes the one at `index`. */
bool op_writes(const rush_op *op, const rush_value *arguments, int index);

#endif
