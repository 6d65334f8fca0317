/* Which device an eager call runs on. */
#ifndef RUSH_OPS_PLACEMENT_H
#define RUSH_OPS_PLACEMENT_H

#include "ops/op.h"

/* Sets the context's device from the bound arguments, and refuses to write a tensor that is elsewhere. */
RUSH_MUST_USE rush_status choose_device(op_context *context, const rush_op *op, const rush_value *bound);

/* Brings to the call's device the CPU tensors that may take part there, and refuses any other stranger. */
RUSH_MUST_USE rush_status gather_on_device(op_call *call);

#endif
