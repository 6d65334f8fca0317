#include "te/ir/ir.h"

#include <stdio.h>
#include <stdlib.h>

void te_context_free(te_context *c) {
    arena_free(&c->memory);
    free(c->interned);
    *c = (te_context){0};
}

void te_fail(te_context *c, rush_status status, const char *format, ...) {
    if (c->status != RUSH_OK) return;
    c->status = status;
    va_list arguments;
    va_start(arguments, format);
    error_set_list(format, arguments);
    va_end(arguments);
    snprintf(c->message, sizeof c->message, "%s", rush_last_error());
}

rush_status te_take_status(te_context *c) {
    rush_status status = c->status;
    c->status = RUSH_OK;
    return status == RUSH_OK ? RUSH_OK : FAIL(status, "%s", c->message);
}

void *te_allocate(te_context *c, size_t count, size_t size) {
    if (c->status != RUSH_OK) return NULL;
    void *memory = arena_allocate(&c->memory, count, size);
    if (!memory) te_fail_for_memory(c);
    return memory;
}

const char *te_copy_name(te_context *c, const char *name) {
    const char *copy = arena_format(&c->memory, "%s", name ? name : "");
    if (!copy) te_fail_for_memory(c);
    return copy;
}

rush_status te_fault_status(te_fault fault) {
    if (fault == TE_NO_FAULT) return RUSH_OK;
    return FAIL(RUSH_INVALID_ARGUMENT, "%s",
                fault == TE_FAULT_INDEX ? "index out of range" : "integer division by zero");
}
