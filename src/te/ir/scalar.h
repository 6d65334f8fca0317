/* Arithmetic on single values, through the built-in kernels' own loops. */
#ifndef RUSH_TE_IR_SCALAR_H
#define RUSH_TE_IR_SCALAR_H

#include "te/ir/ir.h"

rush_dtype te_result_dtype(pointwise_function function, rush_dtype operands);

/* Whether a second operand of zero is a fault. */
bool te_divides_integers(pointwise_function function, rush_dtype operands);

/* `dtype` is the operands', and there are MAX_POINTWISE_INPUTS of them, used or not. */
te_scalar te_scalar_apply(pointwise_function function, rush_dtype dtype, const te_scalar *operands);
te_scalar te_scalar_cast(te_scalar value, rush_dtype from, rush_dtype to);

te_scalar te_scalar_read(const void *element, rush_dtype dtype);
void te_scalar_write(void *element, rush_dtype dtype, te_scalar value);

#endif
