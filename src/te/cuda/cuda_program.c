/* Dividing a function between the host and kernels. */
#include "te/cuda/cuda_program.h"

#include <stdlib.h>
#include <string.h>

typedef struct planner {
    te_context *c;
    te_cuda_program *program;
    address_map places; /* of each buffer's pointer */
} planner;

static const te_host_step *plan_body(planner *p, te_body body, const te_function *scope);

static size_t add_pointer(planner *p, const te_buffer *buffer) {
    size_t place = p->program->pointer_count++;
    if (!address_map_put(&p->places, buffer, (mapped_value){.integer = (int64_t)place}))
        te_fail_for_memory(p->c);
    return place;
}

static bool holds_block_loop(const te_stmt *s) {
    bool found = s->kind == TE_LOOP && s->mode == TE_GPU_BLOCK;
    for (size_t i = 0; i < s->body.count && !found; i++)
        found = holds_block_loop(s->body.items[i]);
    return found;
}

static bool host_can_evaluate(const te_expr *e) {
    return !e->reads && !e->can_fault;
}

static bool runs_on_host(const te_stmt *s) {
    if (!holds_block_loop(s)) return false;
    if (s->kind == TE_IF) return host_can_evaluate(s->condition);
    if (s->mode == TE_GPU_BLOCK || s->mode == TE_GPU_THREAD) return false;
    return host_can_evaluate(s->start) && host_can_evaluate(s->stop);
}

/* An if is a loop that runs once or not at all. */
static void plan_repeat(planner *p, const te_stmt *s, te_host_step *step) {
    te_context *c = p->c;
    bool is_loop = s->kind == TE_LOOP;
    step->action = TE_REPEAT;
    step->start = is_loop ? s->start : te_int(c, 0);
    step->stop = is_loop ? s->stop : te_cast(c, s->condition, RUSH_INT64);

    te_function inside = step->scope;
    const te_expr **scalars = TE_NEW(c, const te_expr *, inside.scalar_count + 1);
    if (!scalars) return;
    for (size_t i = 0; i < inside.scalar_count; i++)
        scalars[i] = inside.scalars[i];
    scalars[inside.scalar_count++] = is_loop ? s->variable : te_variable(c, "once", RUSH_INT64);
    inside.scalars = scalars;
    if (inside.scalar_count > p->program->scalar_count) p->program->scalar_count = inside.scalar_count;
    step->body = plan_body(p, s->body, &inside);
}

static void plan_launch(planner *p, const te_stmt *s, te_host_step *step) {
    te_cuda_program *program = p->program;
    step->action = TE_LAUNCH;
    step->kernel_number = program->unit->kernel_count++;
    step->launched = te_print_cuda_kernel(p->c, &program->unit->source, step->kernel_number, s,
                                          step->scope.scalars, step->scope.scalar_count);
    program->can_fault |= step->launched.can_fault;
    const address_mapping *mapped = &step->launched.mapping;
    size_t *places = TE_NEW(p->c, size_t, mapped->buffer_count);
    for (size_t i = 0; places && i < mapped->buffer_count; i++) {
        const te_buffer *used = mapped->buffers[i].buffer;
        const mapped_value *place = address_map_find(&p->places, used);
        if (place)
            places[i] = (size_t)place->integer;
        else
            te_fail(p->c, RUSH_INVALID_ARGUMENT, "%s is neither an argument nor declared", used->name);
    }
    step->pointer_places = places;
}

static const te_host_step *plan_body(planner *p, te_body body, const te_function *scope) {
    const te_host_step *first = NULL, **end = &first;
    for (size_t i = 0; i < body.count; i++) {
        const te_stmt *s = body.items[i];
        te_host_step *step = TE_NEW(p->c, te_host_step, 1);
        if (!step) break;
        step->scope = *scope;
        if (s->kind == TE_DECLARE) {
            step->action = TE_ALLOCATE;
            step->dtype = s->buffer->dtype;
            step->span = te_span(p->c, s->buffer);
            step->pointer_place = add_pointer(p, s->buffer);
        } else if (runs_on_host(s)) {
            plan_repeat(p, s, step);
        } else {
            plan_launch(p, s, step);
        }
        *end = step;
        end = &step->next;
    }
    return first;
}

static void list_kernel_names(const te_host_step *first, const char **names) {
    for (const te_host_step *step = first; step; step = step->next) {
        if (step->action == TE_REPEAT) list_kernel_names(step->body, names);
        if (step->action == TE_LAUNCH) names[step->kernel_number] = step->launched.name;
    }
}

rush_status te_cuda_create_beside(te_cuda_program *first, const te_function *function,
                                  te_cuda_program **program) {
    planner p = {function->context, calloc(1, sizeof *p.program)};
    if (!p.program) return out_of_memory();
    te_cuda_program *unit = p.program->unit = first ? first : p.program;
    size_t earlier_kernels = unit->kernel_count;
    p.program->function = *function;
    p.program->scalar_count = function->scalar_count;
    for (size_t i = 0; i < function->buffer_count; i++)
        add_pointer(&p, function->buffers[i]);
    if (!first) te_print_cuda_prelude(p.c, &unit->source);
    p.program->first = plan_body(&p, function->body, function);
    address_map_free(&p.places);
    const char **names = TE_NEW(p.c, const char *, unit->kernel_count + 1);
    for (size_t i = 0; names && i < earlier_kernels; i++)
        names[i] = unit->kernel_names[i];
    if (names) list_kernel_names(p.program->first, names);
    unit->kernel_names = names;

    rush_status status = te_take_status(p.c);
    if (status == RUSH_OK)
        *program = p.program;
    else
        te_cuda_destroy(p.program);
    return status;
}

rush_status te_cuda_create(const te_function *function, te_cuda_program **program) {
    return te_cuda_create_beside(NULL, function, program);
}

void te_cuda_destroy(te_cuda_program *program) {
    if (!program) return;
    te_cuda_unload_all(&program->modules);
    free(program->source.data);
    free(program);
}

const char *te_cuda_source(const te_cuda_program *program) {
    return program->unit->source.data;
}
