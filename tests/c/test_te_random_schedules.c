/* Random programs under random schedules agree with the unscheduled evaluator, and keep their modes'
 * promises.
 */
#include "te_schedules.h"

#include "base/address_map.h"

static bool is_independent(const te_stmt *s) {
    return s->kind == TE_LOOP && s->mode != TE_SERIAL && s->mode != TE_UNROLLED;
}

/* A read that depends on another iteration changes the result when the iterations run backwards. */
static void reverse_independent_loops(te_context *c, te_body list) {
    statement_list all = {.count = 0};
    list_statements(list, NULL, &all);
    for (size_t i = 0; i < all.count; i++) {
        te_stmt *loop = all.items[i];
        if (!is_independent(loop)) continue;
        const te_expr *last = TE(c, FN_sub, loop->stop, te_int(c, 1));
        const te_expr *mirrored = TE(c, FN_sub, last, TE(c, FN_sub, loop->variable, loop->start));
        statement_list inside = {.count = 0};
        list_statements(loop->body, loop, &inside);
        for (size_t j = 0; j < inside.count; j++) {
            const te_expr **places[TE_MAX_RANK + 1];
            for (int k = te_stmt_expressions(inside.items[j], places) - 1; k >= 0; k--)
                *places[k] = te_substitute(c, *places[k], &loop->variable, &mirrored, 1);
        }
    }
    assert_ok(te_take_status(c));
}

/* Two iterations that write one element may well give the right result in either order, so a second check
 * lists every write of one run of a loop. */
enum { MOST_WRITES = 20000 };

typedef struct noted_write {
    int64_t buffer, offset, iteration;
    bool may_be_shared;
} noted_write;

typedef struct write_trace {
    address_map values; /* of the variables */
    const te_stmt *loop;
    int64_t iteration;
    noted_write writes[MOST_WRITES];
    size_t count;
    int runs;
} write_trace;

static te_scalar value_of(const write_trace *t, const te_expr *e) {
    if (e->kind == TE_CONSTANT) return e->value;
    if (e->kind == TE_VARIABLE) return (te_scalar){address_map_find(&t->values, e)->integer};
    assert_int_not_equal(e->kind, TE_LOAD);
    te_scalar operands[MAX_POINTWISE_INPUTS] = {value_of(t, e->operands[0])};
    if (e->kind == TE_SELECT) return value_of(t, e->operands[operands[0].integer ? 1 : 2]);
    if (e->kind == TE_CAST) return te_scalar_cast(operands[0], e->operands[0]->dtype, e->dtype);
    for (int i = 1; i < e->operand_count; i++)
        operands[i] = value_of(t, e->operands[i]);
    return te_scalar_apply(e->function, e->operands[0]->dtype, operands);
}

static bool is_private(const te_stmt *store, const te_stmt *loop) {
    for (const te_stmt *s = store->parent; s != loop->parent; s = s->parent) {
        for (size_t i = 0; i < s->body.count; i++) {
            if (s->body.items[i]->kind == TE_DECLARE && s->body.items[i]->buffer == store->buffer)
                return true;
        }
    }
    return false;
}

static void note_write(write_trace *t, const te_stmt *store) {
    if (t->count == MOST_WRITES || is_private(store, t->loop)) return;
    bool may_reduce = t->loop->mode == TE_VECTORIZED || t->loop->mode == TE_GPU_THREAD;
    noted_write w = {store->buffer->id, 0, t->iteration,
                     may_reduce && store->reducer && store->reducer->reorderable};
    for (int d = 0; d < store->buffer->rank; d++)
        w.offset += value_of(t, store->indices[d]).integer * value_of(t, store->buffer->strides[d]).integer;
    t->writes[t->count++] = w;
}

static int by_element(const void *left, const void *right) {
    const noted_write *a = left, *b = right;
    return memcmp(a, b, 2 * sizeof(int64_t));
}

static bool writes_clash(write_trace *t) {
    qsort(t->writes, t->count, sizeof *t->writes, by_element);
    for (size_t start = 0, stop = 0; start < t->count; start = stop) {
        bool is_shared = false, may_be_shared = true;
        for (; stop < t->count && by_element(&t->writes[start], &t->writes[stop]) == 0; stop++) {
            is_shared |= t->writes[stop].iteration != t->writes[start].iteration;
            may_be_shared &= t->writes[stop].may_be_shared;
        }
        if (is_shared && !may_be_shared) return true;
    }
    return false;
}

static bool holds(const te_stmt *outer, const te_stmt *inner) {
    return inner && (inner == outer || holds(outer, inner->parent));
}

/* Whether two iterations clash in one of the loop's first runs. */
static bool trace(write_trace *t, te_body list) {
    for (size_t i = 0; i < list.count && t->runs < 8; i++) {
        const te_stmt *s = list.items[i];
        if (!holds(s, t->loop) && !holds(t->loop, s)) continue;
        if (s->kind == TE_STORE) note_write(t, s);
        if (s->kind == TE_IF && value_of(t, s->condition).integer && trace(t, s->body)) return true;
        if (s->kind != TE_LOOP) continue;
        if (s == t->loop) t->count = 0;
        for (int64_t v = value_of(t, s->start).integer, stop = value_of(t, s->stop).integer; v < stop; v++) {
            assert_true(address_map_put(&t->values, s->variable, (mapped_value){.integer = v}));
            if (s == t->loop) t->iteration = v;
            if (trace(t, s->body)) return true;
        }
        if (s == t->loop && writes_clash(t)) return true;
        t->runs += s == t->loop && t->count > 0;
    }
    return false;
}

static void assert_writes_are_apart(const random_program *p, const trial_data *data) {
    static write_trace t;
    statement_list all = {.count = 0};
    list_statements(p->nest->body, NULL, &all);
    for (int i = 0; i < SCALARS; i++)
        assert_true(
            address_map_put(&t.values, p->scalars[i], (mapped_value){.integer = data->scalars[i].integer}));
    for (size_t i = 0; i < all.count; i++) {
        t.loop = all.items[i];
        t.runs = 0;
        if (is_independent(t.loop) && trace(&t, p->nest->body))
            fail_msg("seed %llu: iterations of %s write one element\n%s", (unsigned long long)p->seed,
                     t.loop->variable->name, te_nest_text(p->nest));
    }
    address_map_free(&t.values);
    t.values = (address_map){0};
}

/* These may skip an element that nothing uses, and so its fault. */
static int skips_in(const schedule_tally *tally) {
    return tally->accepted[DO_compute_inline] + tally->accepted[DO_compute_at] +
           tally->accepted[DO_eliminate_dead_stores];
}

/* Gives how many trials had a result to compare. */
static int check_program(uint64_t seed, schedule_tally *tally) {
    random_program p = make_program(seed);
    te_function plain = function_of(&p);
    int skips_before = skips_in(tally);
    bool is_automatic = schedule_somehow(&p, seed % 2 ? TE_FOR_CPU : TE_FOR_CUDA, tally);
    bool must_keep_faults = !is_automatic && skips_in(tally) == skips_before;
    te_function scheduled = function_of(&p), reversed = function_of(&p);
    reverse_independent_loops(p.c, reversed.body);
    int compared = 0;
    for (int number = 0; number < TRIALS; number++) {
        trial_data want = evaluate_trial(&p, &plain, number);
        for (int i = 0; i < (number == 0 ? 2 : 1) && (want.status == RUSH_OK || must_keep_faults); i++) {
            trial_data got = evaluate_trial(&p, i == 0 ? &scheduled : &reversed, number);
            assert_agrees(&p, &scheduled, &got, &want);
            free_trial(&got);
        }
        if (number == 0) assert_writes_are_apart(&p, &want);
        compared += want.status == RUSH_OK;
        free_trial(&want);
    }
    free_program(&p);
    return compared;
}

#define AS_NAME(name) #name,

TEST(random_schedules_keep_the_result) {
    static const char *const names[] = {TRANSFORMATIONS(AS_NAME)};
#ifdef EMULATED
    seed_range seeds = seeds_for(50);
#else
    seed_range seeds = seeds_for(250);
#endif
    schedule_tally tally = {0};
    uint64_t compared = 0;
    for (uint64_t seed = seeds.first; seed < seeds.first + seeds.count; seed++)
        compared += (uint64_t)check_program(seed, &tally);
    if (seeds.count < 250) return;
    assert_true(compared > seeds.count * TRIALS * 3 / 4);
    for (int i = 0; i < TRANSFORMATION_COUNT; i++) {
        print_message("%s: %d of %d accepted\n", names[i], tally.accepted[i], tally.tried[i]);
        assert_true(tally.accepted[i] * 10 > tally.tried[i]);
    }
}

RUN_TESTS(CASE(random_schedules_keep_the_result))
