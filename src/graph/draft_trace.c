/* Running one segment of a graph on placeholders. Sizes are numbers here, so a branch or a loop that depends
 * only on them is followed, and leaves no trace in the plan. */
#include "graph/draft.h"
#include "graph/input_check.h"
#include "ops/elementwise.h"
#include "ops/sparse_rows.h"

#include <stdlib.h>

/* A loop is unrolled until its segment has met this many nodes. */
#define MAX_UNROLLED_NODES 8192

typedef struct binding {
    size_t id;
    rush_value replaced;
} binding;

/* The values by id, and a log of those that the segment has set. With it, a segment costs time in proportion
 * to its own nodes, however large the graph is. */
typedef struct scope {
    rush_value *environment;
    binding *log;
    size_t log_length;
} scope;

static rush_status bind(draft *d, scope *s, size_t id, rush_value value) {
    binding *log = arena_extend(&d->context.memory, s->log, s->log_length, sizeof *log);
    if (!log) return RUSH_OUT_OF_MEMORY;
    s->log = log;
    log[s->log_length++] = (binding){id, s->environment[id]};
    s->environment[id] = value;
    return RUSH_OK;
}

static rush_status keep_tensor(draft *d, tensor view, rush_value *bound) {
    view.device = d->context.device;
    *bound = rush_value_tensor(arena_copy(&d->context.memory, &view, sizeof view));
    return bound->tensor ? RUSH_OK : RUSH_OUT_OF_MEMORY;
}

/* An input's buffer starts at its first element, so one plan serves any offset. */
static rush_status bind_inputs(draft *d, const graph *g, const rush_value *inputs, scope *s) {
    for (size_t i = 0; i < g->input_count; i++) {
        const graph_value *v = g->inputs[i].value;
        storage *placeholder = NULL;
        TRY(draft_add_buffer(d, BUFFER_INPUT, 0, &placeholder));
        if (!v) continue;
        TRY(bind(d, s, v->id, inputs[i]));
        if (inputs[i].kind != RUSH_KIND_TENSOR) continue;
        tensor view = *inputs[i].tensor;
        view.storage = placeholder;
        view.offset = 0;
        placeholder->bytes = tensor_range(&view).end;
        TRY(keep_tensor(d, view, &s->environment[v->id]));
    }
    return RUSH_OK;
}

static rush_status bind_states(draft *d, const graph *g, scope *s) {
    storage **states = ARENA_NEW(&d->context.memory, storage *, g->state_count);
    if (!states) return RUSH_OUT_OF_MEMORY;
    for (size_t i = 0; i < g->state_count; i++)
        TRY(draft_add_buffer(d, BUFFER_INPUT, g->states[i]->bytes, &states[i]));
    for (size_t i = 0; i < g->value_count && g->state_count > 0; i++) {
        if (g->values[i]->role != VALUE_STATE) continue;
        tensor view = *g->values[i]->constant.tensor;
        view.storage = states[g->values[i]->state_index];
        rush_value state;
        TRY(keep_tensor(d, view, &state));
        TRY(bind(d, s, i, state));
    }
    return RUSH_OK;
}

static rush_status bind_handed_on(draft *d, const segment_start *start, scope *s) {
    storage **placeholders = ARENA_NEW(&d->context.memory, storage *, start->storage_count);
    if (!placeholders) return RUSH_OUT_OF_MEMORY;
    for (size_t i = 0; i < start->storage_count; i++)
        TRY(draft_add_buffer(d, BUFFER_INPUT, start->storages[i]->bytes, &placeholders[i]));
    for (const size_t *id = start->ids; id < start->ids + start->id_count; id++) {
        rush_value value = s->environment[*id];
        if (value.kind == RUSH_KIND_TENSOR) {
            tensor view = *value.tensor;
            view.storage = placeholders[segment_storage_index(start, view.storage)];
            TRY(keep_tensor(d, view, &value));
        }
        TRY(bind(d, s, *id, value));
    }
    return RUSH_OK;
}

static void make_output(draft *d, draft_buffer *b) {
    b->role = BUFFER_OUTPUT;
    b->index = d->bound_count++;
}

/* A temporary that is exactly the output becomes it. Anything else is copied, which for a sparse tensor the
 * request does. */
static rush_status claim_output(draft *d, rush_value *output) {
    tensor t = *output->tensor;
    if (is_sparse(&t)) return RUSH_OK;
    draft_buffer *b = buffer_of(&t);
    if (!b || b->role != BUFFER_TEMPORARY || !is_contiguous(&t) || tensor_bytes(&t) != b->placeholder.bytes) {
        t = new_temporary(&d->context, &t, t.dtype, ROW_MAJOR);
        emit_copy(&d->context, &t, output->tensor);
        TRY(d->context.status);
    }
    make_output(d, buffer_of(&t));
    set_strides(&t, ROW_MAJOR);
    t.offset = 0;
    return keep_tensor(d, t, output);
}

static rush_status end_with_outputs(draft *d, const graph *g, const rush_value *environment) {
    d->end = (segment_end){true, .values = ARENA_NEW(&d->context.memory, rush_value, g->output_count),
                           .count = g->output_count};
    if (!d->end.values) return RUSH_OUT_OF_MEMORY;
    for (size_t i = 0; i < g->output_count; i++) {
        d->end.values[i] = value_in(environment, g->outputs[i].value);
        TRY(adopt_device(&d->context, &d->end.values[i]));
        if (d->end.values[i].kind == RUSH_KIND_TENSOR) TRY(claim_output(d, &d->end.values[i]));
    }
    return RUSH_OK;
}

static int compare_ids(const void *a, const void *b) {
    size_t left = *(const size_t *)a, right = *(const size_t *)b;
    return (left > right) - (left < right);
}

/* In order, so that each pass through a loop hands on the same list, and finds the same plan. */
static size_t list_needed(const graph *g, const scope *s, size_t position, size_t *ids) {
    size_t found = 0, distinct = 0;
    for (size_t i = 0; i < s->log_length; i++) {
        if (is_needed_at(g->values[s->log[i].id], position)) ids[found++] = s->log[i].id;
    }
    qsort(ids, found, sizeof *ids, compare_ids);
    for (size_t i = 0; i < found; i++) {
        if (i == 0 || ids[i] != ids[i - 1]) ids[distinct++] = ids[i];
    }
    return distinct;
}

static rush_status end_before(draft *d, const graph *g, size_t position, const graph_node *eager,
                              const scope *s) {
    segment_end *end = &d->end;
    size_t eager_count = eager ? count_eager_nodes(g, position) : 0;
    *end = (segment_end){false, eager, eager_count, position + eager_count,
                         .ids = ARENA_NEW(&d->context.memory, size_t, s->log_length)};
    if (!end->ids) return RUSH_OUT_OF_MEMORY;
    end->count = list_needed(g, s, position, end->ids);
    end->values = ARENA_NEW(&d->context.memory, rush_value, end->count);
    if (!end->values) return RUSH_OUT_OF_MEMORY;
    for (size_t i = 0; i < end->count; i++) {
        rush_value value = end->values[i] = s->environment[end->ids[i]];
        draft_buffer *b = value.kind == RUSH_KIND_TENSOR ? buffer_of(value.tensor) : NULL;
        if (b && b->role == BUFFER_TEMPORARY) make_output(d, b);
    }
    return RUSH_OK;
}

/* On a GPU a sparse product checks its matrix at each call, so not even a constant one can be planned. */
static bool multiplies_sparse(const graph_node *node, const rush_value *environment) {
    bool has_sparse = false;
    for (int i = 0; i < MAX_PARAMETERS && node->op->row->sparse == sparse_product; i++) {
        rush_value v = node->arguments[i] ? value_in(environment, node->arguments[i]) : rush_value_none();
        has_sparse |= v.kind == RUSH_KIND_TENSOR && is_sparse(v.tensor);
    }
    return has_sparse;
}

/* An operator that wants data leaves the draft as it was, with the context's flag set. */
static rush_status trace_call(draft *d, const graph_node *node, scope *s) {
    const rush_value *environment = s->environment;
    const rush_value *results = NULL;
    size_t step_count = d->step_count;
    d->current_node = node;
    d->context.wants_data = d->is_on_gpu && multiplies_sparse(node, environment);
    rush_status status =
        d->context.wants_data ? RUSH_UNSUPPORTED : invoke_node(&d->context, node, environment, &results);
    d->current_node = NULL;
    /* RUSH_NOT_FOUND is how an operator that wants data says that it would then have no kernel. */
    if (d->gpu_gaps && status == (d->context.wants_data ? RUSH_NOT_FOUND : RUSH_UNSUPPORTED))
        TRY(note_gpu_gap(d->gpu_gaps, node));
    if (d->context.wants_data) {
        d->step_count = step_count;
        return d->context.status = RUSH_OK;
    }
    TRY(status);
    for (size_t i = 0; i < node->result_count; i++)
        TRY(bind(d, s, node->results[i]->id, results[i]));
    return RUSH_OK;
}

static rush_status follow_jump(const graph_node *node, const rush_value *environment, size_t *next) {
    rush_value unless = value_in(environment, node->arguments[JUMP_UNLESS]);
    if (!is_number(&unless))
        return error_at_node(FAIL(RUSH_BAD_FILE, "the condition is %s", value_text(&unless).text), node);
    if (number_as_float(&unless) == 0) *next = jump_target(node);
    return RUSH_OK;
}

static rush_status trace_nodes(draft *d, const graph *g, size_t position, scope *s) {
    const rush_value *environment = s->environment;
    for (size_t traced = 0; position < g->node_count; traced++) {
        const graph_node *node = &g->nodes[position];
        size_t next = position + 1;
        switch (control_of(node->op->row)) {
        case NOT_CONTROL: TRY(trace_call(d, node, s)); break;
        case CONTROL_LABEL: break;
        case CONTROL_JUMP: TRY(follow_jump(node, environment, &next)); break;
        case CONTROL_ASSIGN:
            TRY(bind(d, s, node->results[0]->id, value_in(environment, node->arguments[0])));
            break;
        }
        if (d->context.wants_data) return end_before(d, g, position, node, s);
        if (next <= position && traced > MAX_UNROLLED_NODES) return end_before(d, g, next, NULL, s);
        position = next;
    }
    return end_with_outputs(d, g, environment);
}

static rush_status trace(draft *d, const graph *g, const segment_start *start, scope *s) {
    if (s->environment) {
        TRY(bind_handed_on(d, start, s));
    } else {
        s->environment = ARENA_NEW(&d->context.memory, rush_value, g->value_count);
        if (!s->environment) return RUSH_OUT_OF_MEMORY;
        TRY(check_input_sizes(g, start->inputs, &d->context.memory, NULL));
        TRY(bind_inputs(d, g, start->inputs, s));
        TRY(bind_states(d, g, s));
    }
    d->first_output = d->bound_count;
    return trace_nodes(d, g, start->position, s);
}

rush_status draft_trace(draft *d, const graph *g, const segment_start *start) {
    scope s = {start->environment};
    rush_status status = trace(d, g, start, &s);
    for (size_t i = start->environment ? s.log_length : 0; i-- > 0;)
        start->environment[s.log[i].id] = s.log[i].replaced;
    return status;
}
