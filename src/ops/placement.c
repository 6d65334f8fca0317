#include "ops/placement.h"

#include "device/memory.h"
#include "ops/table.h"
#include "ops/transfer.h"

#include <string.h>

static const tensor *first_on_gpu(const rush_value *values, size_t count) {
    const tensor *found = NULL;
    for (const rush_value *v = values; !found && v < values + count; v++) {
        if (v->kind == RUSH_KIND_LIST) found = first_on_gpu(v->list.items, v->list.count);
        if (v->kind == RUSH_KIND_TENSOR && v->tensor->device.type == RUSH_DEVICE_CUDA) found = v->tensor;
    }
    return found;
}

static rush_status refuse_mixture(const char *name, rush_device found, rush_device expected) {
    return FAIL(RUSH_INVALID_ARGUMENT,
                "expected all tensors to be on the same device, but '%s' is on %s and another is on %s; move "
                "one with to()",
                name, device_text(found).text, device_text(expected).text);
}

static rush_device device_of_call(const rush_op *op, const rush_value *bound) {
    size_t count = (size_t)op->schema.parameter_count;
    for (size_t i = 0; i < count; i++)
        if (bound[i].kind == RUSH_KIND_DEVICE) return bound[i].device;
    if ((op->row->traits & OP_CROSSES_DEVICES) && bound[0].kind == RUSH_KIND_TENSOR)
        return bound[0].tensor->device;
    const tensor *on_gpu = first_on_gpu(bound, count);
    return on_gpu ? on_gpu->device : (rush_device){RUSH_DEVICE_CPU, 0};
}

rush_status choose_device(op_context *context, const rush_op *op, const rush_value *bound) {
    if (context->shapes_only) return RUSH_OK;
    context->device = device_of_call(op, bound);
    for (int i = 0; i < op->schema.parameter_count; i++) {
        if (bound[i].kind == RUSH_KIND_TENSOR && !same_device(bound[i].tensor->device, context->device) &&
            op_writes(op, bound, i))
            return refuse_mixture(op->schema.parameters[i].name, bound[i].tensor->device, context->device);
    }
    return RUSH_OK;
}

static rush_status gather_tensor(op_context *context, const char *name, bool any_rank, rush_value *v) {
    if (v->kind != RUSH_KIND_TENSOR || same_device(v->tensor->device, context->device)) return RUSH_OK;
    if (v->tensor->device.type != RUSH_DEVICE_CPU || (v->tensor->rank > 0 && !any_rank))
        return refuse_mixture(name, v->tensor->device, context->device);
    tensor *moved = ARENA_NEW(&context->memory, tensor, 1);
    if (!moved) return RUSH_OUT_OF_MEMORY;
    *moved = as_on_device(context, v->tensor, context->device);
    v->tensor = moved;
    return context->status;
}

/* The items are the caller's, so they are copied before any is changed. */
static rush_status gather_list(op_context *context, const char *name, bool any_rank, rush_list *list) {
    if (list->count == 0) return RUSH_OK;
    rush_value *items = ARENA_NEW(&context->memory, rush_value, list->count);
    if (!items) return RUSH_OUT_OF_MEMORY;
    memcpy(items, list->items, list->count * sizeof *items);
    list->items = items;
    for (size_t i = 0; i < list->count; i++)
        TRY(gather_tensor(context, name, any_rank, &items[i]));
    return RUSH_OK;
}

rush_status gather_on_device(op_call *call) {
    op_context *context = call->context;
    /* An operator with no kernel reads no data, and one that names a device copies from wherever `self` is.
     */
    if (context->device.type != RUSH_DEVICE_CUDA || !call->row->cpu ||
        (call->row->traits & OP_CROSSES_DEVICES) || arg_named(call, "device").kind == RUSH_KIND_DEVICE)
        return RUSH_OK;
    for (int i = 0; i < call->schema->parameter_count; i++) {
        const char *name = call->schema->parameters[i].name;
        rush_value *v = &call->arguments[i];
        TRY(v->kind == RUSH_KIND_LIST
                ? gather_list(context, name, call->row->traits & OP_TAKES_CPU_INDICES, &v->list)
                : gather_tensor(context, name, false, v));
    }
    return RUSH_OK;
}
