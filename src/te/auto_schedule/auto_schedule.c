/* te_auto_schedule, and its choice of what to inline. */
#include "te/auto_schedule/auto_schedule.h"

#include "base/address_map.h"
#include "te/index/index.h"

#include <math.h>

/* Costs are in simple vector operations. */
enum {
    LOAD_COST = 3,
    SLOW_COST = 100,
    /* Another pass over a row may repeat this much: about what it costs to keep the value. */
    REPEATABLE_IN_ROW = 5,
    /* Other repeated reads would need the whole tensor to go through memory. */
    REPEATABLE = 12,
    /* Bounds the time to inline a long chain. */
    MAX_INLINED_NODES = 400,
};

#define LIKELY_SIZE 1000.0

typedef struct scheduler {
    te_context *context;
    auto_stage *stages;
    size_t count;
    address_map stage_of; /* by tensor */
    struct usage {
        size_t count;
        int depth;        /* of the deepest reader */
        bool is_checked;  /* some load must keep its range check */
        bool is_repeated; /* some load reads elements more than once */
    } * usages;
    auto_stage *current;
} scheduler;

double auto_estimate(const te_expr *size) {
    if (size->kind == TE_CONSTANT) return (double)size->value.integer;
    if (size->kind != TE_APPLY || size->operand_count != 2) return LIKELY_SIZE;
    /* Following one operand deeply keeps the walk linear, however much the expression shares. */
    const te_expr *left = size->operands[0], *right = size->operands[1];
    bool follows_left = left->id > right->id ? left->kind == TE_APPLY : right->kind != TE_APPLY;
    double a = follows_left || left->kind != TE_APPLY ? auto_estimate(left) : LIKELY_SIZE;
    double b = !follows_left || right->kind != TE_APPLY ? auto_estimate(right) : LIKELY_SIZE;
    switch (size->function) {
    case FN_add: return a + b;
    case FN_sub: return fabs(a - b);
    case FN_mul: return a * b;
    case FN_div_floor: return b >= 1 ? a / b : a;
    case FN_minimum: return fmin(a, b);
    default: return fmax(a, b);
    }
}

static bool same_loops(te_body a, te_body b);

static bool same_statement(const te_stmt *a, const te_stmt *b) {
    return a->kind == b->kind && a->buffer == b->buffer && a->reducer == b->reducer && a->mode == b->mode &&
           a->start == b->start && a->stop == b->stop && same_loops(a->body, b->body);
}

static bool same_loops(te_body a, te_body b) {
    if (a.count != b.count) return false;
    for (size_t i = 0; i < a.count; i++)
        if (!same_statement(a.items[i], b.items[i])) return false;
    return true;
}

/* Loops of equal extents can be reordered without changing the nest's outline. */
static bool stores_in_loop_order(const te_stmt *s, int depth) {
    for (; s->kind == TE_LOOP; s = s->body.items[0]) {
        const te_stmt *store = s;
        while (store->kind == TE_LOOP)
            store = store->body.items[0];
        if (depth < store->buffer->rank && store->indices[depth++] != s->variable) return false;
    }
    return true;
}

static rush_status check_untouched(const te_nest *nest) {
    te_nest *fresh = NULL;
    TRY(te_nest_create(nest->context, nest->outputs, nest->output_count, &fresh));
    bool untouched = same_loops(nest->body, fresh->body);
    for (size_t i = 0; untouched && i < nest->body.count; i++)
        untouched = stores_in_loop_order(nest->body.items[i], 0);
    if (untouched) return RUSH_OK;
    return FAIL(RUSH_INVALID_ARGUMENT, "auto_schedule: the nest has been transformed; start from a new one");
}

static auto_stage *stage_computing(const scheduler *s, const te_buffer *computed) {
    const mapped_value *found = address_map_find(&s->stage_of, computed);
    return found != NULL ? (auto_stage *)found->pointer : NULL;
}

static auto_stage *stage_loaded(const scheduler *s, const te_expr *e) {
    return e->kind == TE_LOAD ? stage_computing(s, e->buffer) : NULL;
}

static void collect_stages(scheduler *s, const te_nest *nest) {
    te_context *c = s->context;
    s->stages = TE_NEW(c, auto_stage, nest->body.count);
    s->usages = TE_NEW(c, struct usage, nest->body.count);
    for (size_t i = 0; i < nest->body.count && c->status == RUSH_OK; i++) {
        const te_stmt *first = nest->body.items[i];
        while (first->kind == TE_LOOP)
            first = first->body.items[0];
        if (stage_computing(s, first->buffer) != NULL) continue;
        auto_stage *stage = &s->stages[s->count++];
        stage->tensor = first->buffer;
        stage->is_output = stage->is_stored = first->kind != TE_DECLARE;
        if (!address_map_put(&s->stage_of, stage->tensor, (mapped_value){stage})) te_fail_for_memory(c);
    }
}

static const te_expr *simplified_over_axes(te_context *c, const auto_stage *stage, const te_expr *e) {
    const te_definition *definition = stage->tensor->definition;
    te_facts facts[TE_MAX_RANK];
    const te_facts *innermost = NULL;
    for (int i = 0; i < definition->axis_count; i++) {
        facts[i] = (te_facts){innermost, definition->axes[i], te_int(c, 0), definition->extents[i], NULL};
        innermost = &facts[i];
    }
    return te_simplified(c, e, innermost);
}

static bool is_gather(const te_expr *load) {
    for (int i = 0; i < load->operand_count; i++)
        if (load->operands[i]->reads) return true;
    return false;
}

/* A broadcast leaves an axis out, and an upsampling or a stencil loops over more than there is to read. */
static bool reads_repeatedly(te_context *c, const auto_stage *reader, const te_expr *load) {
    const te_definition *definition = reader->tensor->definition;
    double reads = 1, elements = 1;
    for (int i = 0; i < definition->axis_count; i++) {
        if (te_is_int(reader->extents[i], 1)) continue;
        if (!te_uses(c, load, definition->axes[i])) return true;
        reads *= auto_estimate(reader->extents[i]);
    }
    for (int i = 0; i < load->operand_count; i++)
        elements *= auto_estimate(load->buffer->sizes[i]);
    return is_gather(load) ? reads >= elements : reads > elements;
}

static void note_usage(const te_expr *e, void *state) {
    scheduler *s = state;
    const auto_stage *producer = stage_loaded(s, e);
    if (producer == NULL) return;
    struct usage *usage = &s->usages[producer - s->stages];
    usage->count++;
    if (usage->depth < s->current->value->depth) usage->depth = s->current->value->depth;
    usage->is_checked |= e->checked;
    usage->is_repeated = usage->is_repeated || reads_repeatedly(s->context, s->current, e);
    s->current->follows_reduction |= producer->follows_reduction;
}

static void read_definition(scheduler *s, auto_stage *stage) {
    te_context *c = s->context;
    const te_definition *definition = stage->tensor->definition;
    for (int i = 0; i < definition->axis_count; i++) {
        const te_expr *extent = te_simplified(c, definition->extents[i], NULL), *zero = te_int(c, 0);
        stage->extents[i] =
            te_proves_at_most(c, NULL, zero, extent) ? extent : TE(c, FN_maximum, extent, zero);
    }
    stage->value = simplified_over_axes(c, stage, definition->body);
    stage->follows_reduction = definition->reducer != NULL;
    s->current = stage;
    te_visit(c, stage->value, note_usage, s);
}

typedef struct tally {
    int rank;
    int64_t cost, nodes;
} tally;

static void add_cost(const te_expr *e, void *state) {
    tally *sum = state;
    sum->nodes++;
    if (e->kind == TE_CONSTANT || e->kind == TE_VARIABLE) return;
    if (e->kind == TE_LOAD) {
        bool is_per_row = e->buffer->definition != NULL && e->buffer->rank < sum->rank;
        sum->cost += is_gather(e) ? SLOW_COST : is_per_row ? 0 : LOAD_COST;
    } else if (e->kind == TE_APPLY && pointwise_is_costly(e->function)) {
        sum->cost += e->dtype == RUSH_INT64 ? 1 : SLOW_COST;
    } else if (e->dtype != RUSH_INT64) { /* which is mostly indexing, and leaves the inner loop */
        sum->cost++;
    }
}

static bool is_worth_inlining(const scheduler *s, const auto_stage *stage) {
    struct usage usage = s->usages[stage - s->stages];
    if (stage->is_stored || auto_reducer(stage) != NULL || usage.is_checked) return false;
    tally sum = {.rank = stage->tensor->rank};
    te_visit(s->context, stage->value, add_cost, &sum);
    if (sum.nodes > MAX_INLINED_NODES || stage->value->depth + usage.depth > TE_MAX_DEPTH / 2) return false;
    if (usage.is_repeated) return !stage->follows_reduction && sum.cost <= REPEATABLE;
    return usage.count <= 1 || sum.cost <= REPEATABLE_IN_ROW;
}

static const te_expr *inline_load(te_context *c, const te_expr *e, void *state) {
    const auto_stage *producer = stage_loaded(state, e);
    if (producer == NULL || !producer->is_inlined) return e;
    return te_substitute(c, producer->value, producer->tensor->definition->axes, e->operands,
                         (size_t)e->operand_count);
}

static void note_reader(const te_expr *e, void *state) {
    scheduler *s = state;
    auto_stage *producer = stage_loaded(s, e);
    if (producer == NULL) return;
    size_t count = producer->reader_count;
    if (count > 0 && producer->readers[count - 1] == s->current) return;
    auto_stage **readers = arena_extend(&s->context->memory, producer->readers, count, sizeof(auto_stage *));
    if (readers == NULL) {
        te_fail_for_memory(s->context);
        return;
    }
    readers[producer->reader_count++] = s->current;
    producer->readers = readers;
}

/* Lists the stages that are left in `kept`, and gives their count. */
static size_t inline_stages(scheduler *s, auto_stage **kept) {
    te_context *c = s->context;
    size_t count = 0;
    for (size_t i = 0; i < s->count; i++)
        read_definition(s, &s->stages[i]);
    for (size_t i = 0; i < s->count; i++) {
        auto_stage *stage = s->current = &s->stages[i];
        const te_expr *written = stage->value;
        stage->value = te_rewrite(c, written, inline_load, s);
        stage->is_inlined = is_worth_inlining(s, stage);
        if (stage->is_inlined) continue;
        if (stage->value != written) stage->value = simplified_over_axes(c, stage, stage->value);
        te_visit(c, stage->value, note_reader, s);
        kept[count++] = stage;
    }
    return count;
}

rush_status te_auto_schedule(te_nest *nest, te_target target) {
    te_context *c = nest->context;
    TRY(check_untouched(nest));
    if (nest->body.count == 0) return RUSH_OK;
    scheduler s = {.context = c};
    collect_stages(&s, nest);
    auto_stage **kept = TE_NEW(c, auto_stage *, s.count);
    const auto_group *group = kept != NULL ? auto_form_groups(c, kept, inline_stages(&s, kept)) : NULL;
    address_map_free(&s.stage_of);

    /* The statements gather under an `if`, so that a failure leaves the nest as it was. */
    te_stmt *holder = te_if(c, te_constant(c, RUSH_BOOL, (te_scalar){.integer = 1}));
    for (; group != NULL && c->status == RUSH_OK; group = group->next) {
        for (int i = 0; i < group->member_count; i++) {
            const auto_stage *stage = group->members[i];
            if (stage->is_stored && !stage->is_output) te_append(c, holder, te_declare(c, stage->tensor));
        }
        auto_layout layout = auto_lay_out(c, group, target);
        auto_cut_loops(group, &layout, target);
        auto_write_loops(c, group, &layout, target, holder);
    }
    if (c->status == RUSH_OK) te_splice(c, &nest->body, NULL, 0, nest->body.count, holder->body);
    return error_in(te_take_status(c), "auto_schedule");
}
