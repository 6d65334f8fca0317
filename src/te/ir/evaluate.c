/* It never touches the function's context, which another thread may be using. */
#include "te/ir/evaluate.h"

#include "base/address_map.h"
#include "base/arithmetic.h"
#include "te/ir/scalar.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct array {
    int64_t sizes[TE_MAX_RANK], strides[TE_MAX_RANK];
    int64_t span; /* in elements */
    char *data;
    bool *written; /* NULL for an input */
} array;

/* What is known of the expression or buffer with some id. */
typedef struct slot {
    union {
        te_scalar value;
        array *memory;
    };
    uint64_t moment; /* when the value was computed; 0 if it is not set */
} slot;

typedef struct machine {
    const te_function *function;
    const te_scalar *scalars;
    arena memory;
    slot *slots;
    size_t slot_count;
    uint64_t moment; /* moves on whenever a variable or an element changes */
    rush_status status;
} machine;

/* False if it overflows. */
static bool checked_apply(const te_expr *e, const te_scalar *operands, te_scalar *result) {
    int64_t a = operands[0].integer;
    int64_t b = operands[1].integer;
    if (e->dtype == RUSH_INT64) {
        if (e->function == FN_add) return checked_add(a, b, &result->integer);
        if (e->function == FN_sub) return checked_sub(a, b, &result->integer);
        if (e->function == FN_mul) return checked_mul(a, b, &result->integer);
        if ((e->function == FN_neg || e->function == FN_abs) && a == INT64_MIN) return false;
    }
    *result = te_scalar_apply(e->function, e->operands[0]->dtype, operands);
    return true;
}

static rush_status scalar_argument(const te_function *function, const te_scalar *scalars, const te_expr *e,
                                   te_scalar *value) {
    for (size_t i = 0; i < function->scalar_count; i++) {
        if (function->scalars[i] != e) continue;
        *value = scalars[i];
        return RUSH_OK;
    }
    return FAIL(RUSH_INVALID_ARGUMENT, "a size uses %s, which is not a scalar argument",
                e->kind == TE_LOAD ? e->buffer->name : e->name);
}

static rush_status size_of(const te_function *function, const te_scalar *scalars, address_map *known,
                           const te_expr *e, te_scalar *value) {
    /* Most sizes are shallow, and need no memory. */
    const int deepest_forgotten = 4;
    *value = e->value;
    if (e->kind == TE_CONSTANT) return RUSH_OK;
    if (e->kind == TE_VARIABLE || e->kind == TE_LOAD) return scalar_argument(function, scalars, e, value);
    const mapped_value *remembered = address_map_find(known, e);
    if (remembered) {
        value->integer = remembered->integer;
        return RUSH_OK;
    }
    te_scalar operands[MAX_POINTWISE_INPUTS] = {{0}};
    for (int i = 0; i < (e->kind == TE_APPLY ? e->operand_count : 1); i++)
        TRY(size_of(function, scalars, known, e->operands[i], &operands[i]));
    if (e->kind == TE_SELECT)
        TRY(size_of(function, scalars, known, e->operands[operands[0].integer ? 1 : 2], value));
    else if (e->kind == TE_CAST)
        *value = te_scalar_cast(operands[0], e->operands[0]->dtype, e->dtype);
    else if (te_divides_integers(e->function, e->dtype) && operands[1].integer == 0)
        return te_fault_status(TE_FAULT_DIVISION);
    else if (!checked_apply(e, operands, value))
        return FAIL(RUSH_INVALID_ARGUMENT, "a size overflows");
    bool stored =
        e->depth <= deepest_forgotten || address_map_put(known, e, (mapped_value){.integer = value->integer});
    return stored ? RUSH_OK : out_of_memory();
}

rush_status te_evaluate_size(const te_function *function, const te_expr *size, const te_scalar *scalars,
                             int64_t *value) {
    address_map known = {0};
    te_scalar result;
    rush_status status = size_of(function, scalars, &known, size, &result);
    address_map_free(&known);
    if (status == RUSH_OK) *value = result.integer;
    return status;
}

/* Valid until the next call. NULL when memory runs out. */
static slot *slot_for(machine *m, uint32_t id) {
    if (id < m->slot_count) return &m->slots[id];
    size_t count = (size_t)id + id / 2 + 64;
    slot *larger = realloc(m->slots, count * sizeof *larger);
    if (!larger) {
        m->status = out_of_memory();
        return NULL;
    }
    memset(larger + m->slot_count, 0, (count - m->slot_count) * sizeof *larger);
    m->slots = larger;
    m->slot_count = count;
    return &larger[id];
}

static void set_variable(machine *m, const te_expr *variable, te_scalar value) {
    slot *s = slot_for(m, variable->id);
    if (s) *s = (slot){{value}, ++m->moment};
}

static te_scalar value_of(machine *m, const te_expr *e);

/* The element's offset; the status says whether there is one. `checked` means that the user is to blame. */
static array *find_element(machine *m, const te_buffer *b, const te_expr *const *indices, bool checked,
                           int64_t *offset) {
    const slot *s = slot_for(m, b->id);
    array *a = s ? s->memory : NULL;
    if (s && !a) m->status = FAIL(RUSH_INVALID_ARGUMENT, "%s is used where it is not declared", b->name);
    *offset = 0;
    for (int d = 0; a && d < b->rank; d++) {
        int64_t index = value_of(m, indices[d]).integer;
        if (m->status != RUSH_OK) return NULL;
        if (index >= 0 && index < a->sizes[d]) {
            *offset += index * a->strides[d];
            continue;
        }
        m->status = te_fault_status(TE_FAULT_INDEX);
        error_set("%s%s: %" PRId64 " in dimension %d of %s, whose size is %" PRId64,
                  checked ? "" : "unchecked ", rush_last_error(), index, d, b->name, a->sizes[d]);
        return NULL;
    }
    return a;
}

static te_scalar read_element(machine *m, const te_buffer *b, const array *a, int64_t offset) {
    if (!a->written || a->written[offset])
        return te_scalar_read(a->data + offset * dtype_size(b->dtype), b->dtype);
    m->status = FAIL(RUSH_INVALID_ARGUMENT, "an element of %s is read before it is written", b->name);
    return (te_scalar){0};
}

static te_scalar computed_value(machine *m, const te_expr *e) {
    if (e->kind == TE_SELECT) return value_of(m, e->operands[value_of(m, e->operands[0]).integer ? 1 : 2]);
    if (e->kind == TE_CAST)
        return te_scalar_cast(value_of(m, e->operands[0]), e->operands[0]->dtype, e->dtype);
    if (e->kind == TE_LOAD) {
        int64_t offset = 0;
        const array *a = find_element(m, e->buffer, e->operands, e->checked, &offset);
        return a ? read_element(m, e->buffer, a, offset) : (te_scalar){0};
    }
    te_scalar operands[MAX_POINTWISE_INPUTS] = {{0}};
    for (int i = 0; i < e->operand_count; i++)
        operands[i] = value_of(m, e->operands[i]);
    if (m->status == RUSH_OK && te_divides_integers(e->function, e->dtype) && operands[1].integer == 0)
        m->status = te_fault_status(TE_FAULT_DIVISION);
    return te_scalar_apply(e->function, e->operands[0]->dtype, operands);
}

static te_scalar value_of(machine *m, const te_expr *e) {
    if (e->kind == TE_CONSTANT || m->status != RUSH_OK) return e->value;
    const slot *s = slot_for(m, e->id);
    if (!s) return e->value;
    if (e->kind == TE_VARIABLE && s->moment == 0)
        m->status = FAIL(RUSH_INVALID_ARGUMENT, "%s is used outside its loop", e->name);
    if (e->kind == TE_VARIABLE || s->moment == m->moment) return s->value;
    te_scalar value = computed_value(m, e);
    m->slots[e->id] = (slot){{value}, m->moment};
    return value;
}

static void run_store(machine *m, const te_stmt *s) {
    te_scalar value = value_of(m, s->value);
    int64_t offset = 0;
    array *a = m->status == RUSH_OK ? find_element(m, s->buffer, s->indices, false, &offset) : NULL;
    if (!a) return;
    if (!a->written) {
        m->status = FAIL(RUSH_INVALID_ARGUMENT, "the input %s is written", s->buffer->name);
        return;
    }
    if (s->reducer) {
        set_variable(m, s->reducer->total, read_element(m, s->buffer, a, offset));
        set_variable(m, s->reducer->next, value);
        value = value_of(m, s->reducer->combined);
    }
    if (m->status != RUSH_OK) return;
    te_scalar_write(a->data + offset * dtype_size(s->buffer->dtype), s->buffer->dtype, value);
    a->written[offset] = true;
    m->moment++;
}

static rush_status measure(const machine *m, const te_buffer *b, array *a) {
    bool is_empty = false;
    for (int d = 0; d < b->rank; d++) {
        TRY(te_evaluate_size(m->function, b->sizes[d], m->scalars, &a->sizes[d]));
        is_empty |= a->sizes[d] <= 0;
    }
    a->span = !is_empty;
    for (int d = 0; d < b->rank && !is_empty; d++) {
        int64_t reach = 0;
        TRY(te_evaluate_size(m->function, b->strides[d], m->scalars, &a->strides[d]));
        if (!checked_mul(a->sizes[d] - 1, a->strides[d], &reach) || !checked_add(a->span, reach, &a->span))
            return FAIL(RUSH_INVALID_ARGUMENT, "the size of %s overflows", b->name);
    }
    return RUSH_OK;
}

typedef enum role { INPUT, OUTPUT, TEMPORARY } role;

/* A temporary keeps its memory from one iteration to the next, but not its contents. */
static rush_status declare(machine *m, const te_buffer *b, role use, void *data) {
    slot *s = slot_for(m, b->id);
    if (!s) return m->status;
    array *a = s->memory;
    if (a) {
        if (a->written) memset(a->written, 0, (size_t)a->span);
        return RUSH_OK;
    }
    a = ARENA_NEW(&m->memory, array, 1);
    if (!a) return RUSH_OUT_OF_MEMORY;
    TRY(measure(m, b, a));
    a->data =
        use == TEMPORARY ? arena_allocate(&m->memory, (size_t)a->span, (size_t)dtype_size(b->dtype)) : data;
    if (use == TEMPORARY && !a->data) return RUSH_OUT_OF_MEMORY;
    if (use != INPUT) a->written = ARENA_NEW(&m->memory, bool, (size_t)a->span);
    if (use != INPUT && !a->written) return RUSH_OUT_OF_MEMORY;
    s->memory = a;
    return RUSH_OK;
}

static void run_body(machine *m, te_body body);

static void run_loop(machine *m, const te_stmt *s) {
    int64_t start = value_of(m, s->start).integer;
    int64_t stop = value_of(m, s->stop).integer;
    for (int64_t i = start; i < stop && m->status == RUSH_OK; i++) {
        set_variable(m, s->variable, (te_scalar){i});
        run_body(m, s->body);
    }
    if (s->variable->id < m->slot_count) m->slots[s->variable->id].moment = 0;
    m->moment++;
}

static void run_body(machine *m, te_body body) {
    for (size_t i = 0; i < body.count && m->status == RUSH_OK; i++) {
        const te_stmt *s = body.items[i];
        switch (s->kind) {
        case TE_LOOP: run_loop(m, s); break;
        case TE_STORE: run_store(m, s); break;
        case TE_DECLARE: m->status = declare(m, s->buffer, TEMPORARY, NULL); break;
        case TE_IF:
            if (value_of(m, s->condition).integer) run_body(m, s->body);
            break;
        }
    }
}

rush_status te_evaluate(const te_function *function, void *const *buffers, const te_scalar *scalars) {
    machine m = {function, scalars, .moment = 1};
    for (size_t i = 0; i < function->scalar_count; i++)
        set_variable(&m, function->scalars[i], scalars[i]);
    for (size_t i = 0; i < function->buffer_count && m.status == RUSH_OK; i++)
        m.status = declare(&m, function->buffers[i], i < function->input_count ? INPUT : OUTPUT, buffers[i]);
    run_body(&m, function->body);
    free(m.slots);
    arena_free(&m.memory);
    return m.status;
}
