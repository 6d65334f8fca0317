/* Calling any form of an operator. */
#ifndef RUSH_OPS_DISPATCH_H
#define RUSH_OPS_DISPATCH_H

#include "ops/table.h"

/* As rush_op_call, but `result` lives in the context, and the message does not name the operator. */
RUSH_MUST_USE rush_status op_invoke(op_context *context, const rush_op *op, const rush_value *arguments,
                                    size_t count, rush_value *result);

#endif
