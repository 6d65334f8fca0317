/* What each transformation does, what it accepts, and why it refuses. */
#include "te_schedules.h"

/* The program of the running test. Its sizes n and m vary between trials. */
static random_program work;
static te_context *context;
static te_function unscheduled;
static const te_expr *axis_i, *axis_j, *axis_k, *size_n, *size_m;

static int start_program(void **state __attribute__((unused))) {
    context = calloc(1, sizeof *context);
    if (!context) return -1;
    work = (random_program){.c = context};
    size_n = work.scalars[LONG_SIZE] = te_size_variable(context, "n");
    size_m = work.scalars[SHORT_SIZE] = te_size_variable(context, "m");
    work.scalars[SCALE] = te_variable(context, "scale", RUSH_FLOAT32);
    work.scalars[SHIFT] = te_variable(context, "shift", RUSH_INT64);
    axis_i = te_variable(context, "i", RUSH_INT64);
    axis_j = te_variable(context, "j", RUSH_INT64);
    axis_k = te_variable(context, "k", RUSH_INT64);
    return 0;
}

static int end_program(void **state __attribute__((unused))) {
    free_program(&work);
    return 0;
}

#define PROGRAM_CASE(name) cmocka_unit_test_setup_teardown(name, start_program, end_program)

#define LIST(...) ((const te_expr *[TE_MAX_RANK]){__VA_ARGS__})
#define LOOPS(...) ((te_body){COUNTED(te_stmt *, __VA_ARGS__)})
#define GET(source, ...) te_load(context, source, LIST(__VA_ARGS__), true)
#define DO(function, ...) TE(context, FN_##function, __VA_ARGS__)
#define NUMBER(value) te_int(context, value)

static int length_of(const te_expr *const *list) {
    int count = 0;
    while (list[count])
        count++;
    return count;
}

static const te_buffer *input(const char *name, rush_dtype dtype, const te_expr *const *sizes) {
    return work.inputs[work.input_count++] =
               te_new_buffer(context, name, dtype, length_of(sizes), sizes, NULL, NULL);
}

/* Over the axes i, j and k, of which the first `rank` are kept. */
static const te_buffer *reduce(const char *name, int rank, const te_expr *const *extents,
                               const te_reducer *reducer, const te_expr *body) {
    te_definition d = {
        length_of(extents), {axis_i, axis_j, axis_k}, {extents[0], extents[1], extents[2]}, body, reducer};
    const te_buffer *made = te_new_buffer(context, name, body->dtype, rank, extents, NULL, &d);
    assert_ok(te_take_status(context));
    return made;
}

static const te_buffer *compute(const char *name, const te_expr *const *sizes, const te_expr *body) {
    return reduce(name, length_of(sizes), sizes, NULL, body);
}

static const te_buffer *sum(const char *name, int rank, const te_expr *const *extents, const te_expr *body) {
    return reduce(name, rank, extents, te_reducer_of(context, FN_add, body->dtype), body);
}

static te_nest *nest_for(const te_buffer *output) {
    assert_ok(te_nest_create(context, &output, 1, &work.nest));
    unscheduled = function_of(&work);
    return work.nest;
}

static te_stmt **loops_for(const te_buffer *computed, size_t count) {
    te_body loops = {0};
    assert_ok(te_loops_for(work.nest, computed, &loops));
    assert_int_equal(loops.count, count);
    return loops.items;
}

static void assert_result_is_kept(void) {
    te_function f = function_of(&work);
    for (int number = 0; number < 3 * TRIALS; number++) {
        work.seed = (uint64_t)number;
        trial_data want = evaluate_trial(&work, &unscheduled, number % TRIALS),
                   got = evaluate_trial(&work, &f, number % TRIALS);
        assert_int_equal(got.status, want.status);
        assert_agrees(&work, &f, &got, &want);
        free_trial(&got);
        free_trial(&want);
    }
}

/* The last declaration of a temporary; NULL if there is none. */
static const te_stmt *declaration_of(const te_buffer *origin) {
    statement_list all = {.count = 0};
    list_statements(work.nest->body, NULL, &all);
    while (all.count-- > 0) {
        if (all.items[all.count]->kind == TE_DECLARE && all.items[all.count]->buffer->origin == origin)
            return all.items[all.count];
    }
    return NULL;
}

static void assert_declared(const te_buffer *origin, const te_stmt *loop, const te_expr *const *sizes) {
    const te_stmt *declaration = declaration_of(origin);
    assert_non_null(declaration);
    bool is_right = declaration->parent == loop && declaration->buffer->rank == length_of(sizes);
    for (int d = 0; is_right && sizes[d]; d++)
        is_right = declaration->buffer->sizes[d] == sizes[d];
    if (!is_right) fail_msg("%s has the wrong place or size in\n%s", origin->name, te_nest_text(work.nest));
}

#define ASSERT_UNTOUCHED(call, words)                         \
    do {                                                      \
        const char *before = te_nest_text(work.nest);         \
        assert_refused(call, words);                          \
        assert_string_equal(te_nest_text(work.nest), before); \
    } while (0)

static const te_buffer *transposed(const te_expr *rows, const te_expr *columns) {
    const te_buffer *a = input("a", RUSH_FLOAT32, LIST(columns, rows));
    return compute("b", LIST(rows, columns), GET(a, axis_j, axis_i));
}

static const te_buffer *matmul(void) {
    const te_expr *depth = NUMBER(10);
    const te_buffer *a = input("a", RUSH_INT32, LIST(size_n, depth)),
                    *b = input("b", RUSH_INT32, LIST(depth, size_m));
    return sum("c", 2, LIST(size_n, size_m, depth), DO(mul, GET(a, axis_i, axis_k), GET(b, axis_k, axis_j)));
}

TEST(splits_leave_a_tail_or_a_mask_only_when_needed) {
    const te_buffer *b = transposed(NUMBER(10), NUMBER(12));
    te_nest *nest = nest_for(b);
    te_stmt **l = loops_for(b, 2), *inner = NULL, *tail = NULL;
    assert_ok(te_split_with_tail(nest, l[1], 6, &inner, &tail));
    assert_true(!tail && te_is_int(l[1]->stop, 2) && te_is_int(inner->stop, 6) && inner->parent == l[1]);
    assert_ok(te_split_with_mask(nest, inner, 3, &tail));
    assert_true(te_is_int(tail->stop, 3));
    assert_ok(te_split_with_tail(nest, l[0], 4, &inner, &tail));
    assert_true(te_is_int(tail->start, 8) && te_is_int(tail->stop, 10));
    assert_ok(te_split_with_mask(nest, inner, 3, &inner));
    assert_true(te_is_call(inner->stop, FN_minimum));
    assert_ok(te_normalize(nest, tail));
    assert_true(te_is_int(tail->start, 0) && te_is_int(tail->stop, 2));
    assert_result_is_kept();
}

TEST(slices_may_be_longer_than_the_loop) {
    const te_buffer *b = transposed(NUMBER(10), size_n);
    te_nest *nest = nest_for(b);
    te_stmt **l = loops_for(b, 2), *head = NULL, *tail = NULL;
    assert_ok(te_slice_head(nest, l[1], 3, &head));
    assert_ok(te_slice_tail(nest, l[1], 30, &tail));
    assert_ok(te_unroll(nest, head, 0));
    assert_int_equal(head->factor, 3);
    assert_ok(te_slice_head(nest, l[0], 3, &head));
    assert_ok(te_slice_tail(nest, l[0], 2, &tail));
    assert_true(te_is_int(head->stop, 3) && te_is_int(l[0]->start, 3) && te_is_int(l[0]->stop, 8));
    assert_result_is_kept();
}

TEST(bad_arguments_are_refused) {
    const te_buffer *b = transposed(size_n, size_m), *added = NULL;
    const te_buffer *c = compute("c", LIST(size_n, size_m), GET(b, axis_i, axis_j));
    te_nest *nest = nest_for(c);
    te_stmt **first = loops_for(b, 2), **l = loops_for(c, 2), *made = NULL;
    ASSERT_UNTOUCHED(te_split_with_mask(nest, l[0], 0, &made), "split_with_mask: the factor must be");
    ASSERT_UNTOUCHED(te_split_with_tail(nest, l[0], INT64_MAX, &made, &made), "the factor must be");
    ASSERT_UNTOUCHED(te_slice_head(nest, l[0], -1, &made), "the count must be");
    ASSERT_UNTOUCHED(te_tile(nest, l[0], l[1], 4, -4, &made, &made), "the factor must be");
    ASSERT_UNTOUCHED(te_tile(nest, l[0], first[1], 4, 4, &made, &made), "not nested");
    ASSERT_UNTOUCHED(te_reorder(nest, LOOPS(l[0], l[0])), "loop i is given twice");
    ASSERT_UNTOUCHED(te_reorder(nest, LOOPS(l[0])), "at least two");
    ASSERT_UNTOUCHED(te_flatten(nest, LOOPS(l[1], l[0])), "not nested directly");
    ASSERT_UNTOUCHED(te_fuse_loops(nest, LOOPS(l[0], first[0])), "not adjacent");
    ASSERT_UNTOUCHED(te_fuse_loops(nest, LOOPS(first[1], l[1])), "not adjacent");
    ASSERT_UNTOUCHED(te_vectorize(nest, l[1], 3), "power of two");
    ASSERT_UNTOUCHED(te_unroll(nest, l[1], 0), "no constant bound");
    ASSERT_UNTOUCHED(te_set_gpu_block_index(nest, l[0], 3), "0, 1 or 2");
    ASSERT_UNTOUCHED(te_parallel(nest, NULL), "expected a loop");
    ASSERT_UNTOUCHED(te_compute_inline(nest, c), "c is an output");
    ASSERT_UNTOUCHED(te_compute_inline(nest, work.inputs[0]), "a has no definition");
    ASSERT_UNTOUCHED(te_compress_buffer(nest, c), "c is an output");
    ASSERT_UNTOUCHED(te_compute_at(nest, c, first[0]), "does not read c");
    ASSERT_UNTOUCHED(te_compute_at(nest, work.inputs[0], first[0]), "cache_accesses");
    ASSERT_UNTOUCHED(te_cache_accesses(nest, c, "local", first[0], &added), "does not access c");
    ASSERT_UNTOUCHED(te_rfactor(nest, c, l[1], &added), "not a reduction loop of c");
    assert_true(!made && !added);
    assert_ok(te_compute_inline(nest, b));
    ASSERT_UNTOUCHED(te_compute_inline(nest, b), "already been inlined");
    ASSERT_UNTOUCHED(te_parallel(nest, first[0]), "loop i is not in the nest");
}

TEST(runaway_growth_and_overflow_are_refused) {
    const te_buffer *b = transposed(size_n, size_m);
    te_nest *nest = nest_for(b);
    te_stmt **l = loops_for(b, 2), *inner = NULL, *tail = NULL;
    assert_ok(te_unroll(nest, l[0], 1024));
    ASSERT_UNTOUCHED(te_unroll(nest, l[1], 1024), "would grow past");
    assert_ok(te_unroll(nest, l[0], 1));
    assert_ok(te_split_with_mask(nest, l[0], 1 << 30, &inner));
    ASSERT_UNTOUCHED(te_split_with_mask(nest, l[0], 1 << 30, &inner), "overflow");
    rush_status status = RUSH_OK;
    for (int i = 0; i < 100 && status == RUSH_OK; i++)
        status = te_split_with_tail(nest, l[1], 1, &l[1], &tail);
    assert_refused(status, "deep");
}

/* For a slow test that is the same for every instruction set. */
static void run_only_for_baseline(void) {
    isa chosen = ISA_BASELINE;
    assert_ok(isa_chosen(&chosen));
    if (chosen != ISA_BASELINE) skip();
}

TEST(a_nest_with_too_many_accesses_is_refused) {
    run_only_for_baseline();
    const te_buffer *b = compute("b", LIST(size_m, NUMBER(32), NUMBER(32)), axis_j);
    te_nest *nest = nest_for(b);
    te_stmt **l = loops_for(b, 3), *head = NULL;
    for (int i = 0; i < 48; i++)
        assert_ok(te_slice_head(nest, l[i < 24 ? 2 : 1], 1, &head));
    ASSERT_UNTOUCHED(te_parallel(nest, l[0]), "too many accesses");
}

TEST(modes_nest_only_as_back_ends_need) {
    const te_buffer *b = transposed(size_n, size_m);
    te_nest *nest = nest_for(b);
    te_stmt **l = loops_for(b, 2);
    assert_ok(te_vectorize(nest, l[0], 0));
    ASSERT_UNTOUCHED(te_vectorize(nest, l[1], 0), "loop j cannot be vectorised inside loop i");
    ASSERT_UNTOUCHED(te_parallel(nest, l[1]), "loop j cannot be parallel inside loop i");
    assert_ok(te_parallel(nest, l[0]));
    assert_ok(te_parallel(nest, l[1]));
    assert_ok(te_set_gpu_thread_index(nest, l[1], 0));
    ASSERT_UNTOUCHED(te_set_gpu_thread_index(nest, l[0], 0), "along axis 0");
    assert_ok(te_set_gpu_block_index(nest, l[0], 0));
    ASSERT_UNTOUCHED(te_reorder(nest, LOOPS(l[1], l[0])),
                     "loop i cannot be bound to GPU blocks inside loop j");
}

TEST(a_matmul_tiles_and_keeps_its_totals_in_a_cache) {
    const te_buffer *c = matmul(), *totals = NULL, *panel = NULL;
    te_nest *nest = nest_for(c);
    te_stmt **l = loops_for(c, 3), *row = NULL, *column = NULL;
    ASSERT_UNTOUCHED(te_parallel(nest, l[2]), "use rfactor");
    assert_ok(te_tile(nest, l[0], l[1], 4, 2, &row, &column));
    assert_ok(te_reorder(nest, LOOPS(l[2], row, column)));
    assert_ptr_equal(loops_for(c, 5)[2], l[2]);
    ASSERT_UNTOUCHED(te_vectorize(nest, l[2], 0), "an element of c that changes");
    ASSERT_UNTOUCHED(te_set_gpu_thread_index(nest, l[2], 0), "an element of c that changes");
    assert_ok(te_parallel(nest, l[0]));
    assert_ok(te_vectorize(nest, column, 0));
    assert_ok(te_unroll(nest, row, 0));
    assert_ok(te_cache_accesses(nest, c, "totals", l[1], &totals));
    assert_declared(totals, l[1], LIST(NUMBER(4), NUMBER(2)));
    assert_ok(te_cache_accesses(nest, work.inputs[0], "panel", l[0], &panel));
    assert_declared(panel, l[0], LIST(NUMBER(4), NUMBER(10)));
    assert_result_is_kept();
}

TEST(a_matmul_stages_tiles_through_shared_memory) {
    const te_buffer *c = matmul(), *staged = NULL, *totals = NULL;
    te_nest *nest = nest_for(c);
    te_stmt **l = loops_for(c, 3), *row = NULL, *column = NULL, *step = NULL;
    assert_ok(te_tile(nest, l[0], l[1], 8, 4, &row, &column));
    assert_ok(te_split_with_mask(nest, l[2], 4, &step));
    assert_ok(te_reorder(nest, LOOPS(l[2], row, column, step)));
    for (int axis = 0; axis < 2; axis++) {
        assert_ok(te_set_gpu_block_index(nest, l[axis], axis));
        assert_ok(te_set_gpu_thread_index(nest, axis ? row : column, axis));
    }
    assert_ok(te_cache_accesses(nest, work.inputs[0], "staged", l[2], &staged));
    assert_declared(staged, l[2], LIST(NUMBER(8), NUMBER(4)));
    assert_ok(te_set_gpu_thread_index(nest, loops_for(staged, 5)[4], 0));
    assert_ok(te_cache_accesses(nest, c, "totals", column, &totals));
    assert_declared(totals, column, LIST(NUMBER(1), NUMBER(1)));
    assert_result_is_kept();
}

TEST(flattened_loops_of_any_size_are_still_independent) {
    const te_buffer *a = input("a", RUSH_FLOAT32, LIST(size_m, size_n));
    const te_buffer *b =
        compute("b", LIST(size_m, size_n, size_m), DO(add, GET(a, axis_i, axis_j), GET(a, axis_k, axis_j)));
    te_nest *nest = nest_for(b);
    te_stmt **l = loops_for(b, 3), *thread = NULL;
    assert_ok(te_flatten(nest, LOOPS(l[0], l[1], l[2])));
    assert_ok(te_split_with_mask(nest, l[0], 32, &thread));
    assert_ok(te_set_gpu_block_index(nest, l[0], 0));
    assert_ok(te_set_gpu_thread_index(nest, thread, 0));
    assert_ptr_equal(loops_for(b, 2)[1], thread);
    assert_result_is_kept();
}

TEST(groups_of_rows_stay_apart_when_flattened) {
    const te_buffer *b = transposed(size_n, size_m);
    te_nest *nest = nest_for(b);
    te_stmt **l = loops_for(b, 2), *row = NULL;
    assert_ok(te_split_with_mask(nest, l[0], 4, &row));
    assert_ok(te_flatten(nest, LOOPS(row, l[1])));
    assert_ok(te_parallel(nest, l[0]));
    assert_result_is_kept();
}

TEST(flattened_tiles_run_in_parallel) {
    const te_buffer *b = transposed(size_n, size_m);
    te_nest *nest = nest_for(b);
    te_stmt **l = loops_for(b, 2), *row = NULL, *column = NULL;
    assert_ok(te_tile(nest, l[0], l[1], 8, 2, &row, &column));
    assert_ok(te_flatten(nest, LOOPS(l[0], l[1])));
    assert_ok(te_parallel(nest, l[0]));
    assert_ok(te_flatten(nest, LOOPS(row, column)));
    assert_ok(te_vectorize(nest, row, 0));
    assert_result_is_kept();
}

TEST(a_reducer_that_is_not_reorderable_keeps_its_order) {
    const te_buffer *a = input("a", RUSH_INT64, LIST(size_m, size_n)), *partial = NULL;
    const te_buffer *hash = reduce("hash", 1, LIST(size_m, size_n), own_reducer(&work, RUSH_INT64, false),
                                   GET(a, axis_i, axis_j));
    te_nest *nest = nest_for(hash);
    te_stmt **l = loops_for(hash, 2), *inner = NULL;
    assert_ok(te_split_with_mask(nest, l[1], 4, &inner));
    ASSERT_UNTOUCHED(te_reorder(nest, LOOPS(inner, l[1])), "dependent accesses to hash");
    ASSERT_UNTOUCHED(te_vectorize(nest, inner, 0), "the order of its reducer");
    ASSERT_UNTOUCHED(te_set_gpu_thread_index(nest, inner, 0), "the order of its reducer");
    ASSERT_UNTOUCHED(te_rfactor(nest, hash, inner, &partial), "must be kept");
    ASSERT_UNTOUCHED(te_compute_inline(nest, hash), "is a reduction");
    assert_ok(te_reorder(nest, LOOPS(l[1], inner, l[0])));
    assert_ok(te_vectorize(nest, l[0], 0));
    assert_result_is_kept();
}

TEST(rfactor_makes_a_reduction_parallel) {
    const te_buffer *a = input("a", RUSH_INT64, LIST(size_m, size_n)), *partial = NULL, *lanes = NULL;
    const te_buffer *total = sum("total", 1, LIST(size_m, size_n), GET(a, axis_i, axis_j));
    te_nest *nest = nest_for(total);
    te_stmt **l = loops_for(total, 2), *inner = NULL;
    assert_ok(te_split_with_mask(nest, l[1], 8, &inner));
    assert_ok(te_set_gpu_thread_index(nest, inner, 0));
    ASSERT_UNTOUCHED(te_set_gpu_block_index(nest, l[1], 0), "use rfactor");
    assert_ok(te_rfactor(nest, total, l[1], &partial));
    assert_int_equal(partial->rank, 2);
    assert_ok(te_parallel(nest, l[1]));
    assert_ok(te_rfactor(nest, partial, inner, &lanes));
    assert_ok(te_compress_buffer(nest, lanes));
    assert_declared(lanes, l[1], LIST(NUMBER(1), NUMBER(1), NUMBER(8)));
    assert_result_is_kept();
}

TEST(rfactor_counts_a_tail_once) {
    const te_buffer *a = input("a", RUSH_INT64, LIST(size_n)), *partial = NULL;
    const te_buffer *total = sum("total", 0, LIST(size_n), GET(a, axis_i));
    te_nest *nest = nest_for(total);
    te_stmt *outer = loops_for(total, 1)[0], *inner = NULL, *tail = NULL;
    assert_ok(te_split_with_mask(nest, outer, 8, &inner));
    assert_ok(te_split_with_tail(nest, inner, 3, &inner, &tail));
    assert_ok(te_rfactor(nest, total, outer, &partial));
    assert_result_is_kept();
}

TEST(a_cache_of_running_totals_is_filled_and_written_back) {
    const te_buffer *c = matmul(), *totals = NULL;
    te_nest *nest = nest_for(c);
    te_stmt **l = loops_for(c, 3);
    assert_ok(te_reorder(nest, LOOPS(l[2], l[1])));
    assert_ok(te_cache_accesses(nest, c, "totals", l[2], &totals));
    assert_declared(totals, l[2], LIST(NUMBER(1), size_m));
    ASSERT_UNTOUCHED(te_vectorize(nest, l[2], 0), "through c");
    ASSERT_UNTOUCHED(te_cache_accesses(nest, c, "again", l[2], &totals), "from before it");
    assert_result_is_kept();
}

TEST(inlining_that_doubles_at_each_stage_is_refused) {
    run_only_for_baseline();
    enum { STAGES = 40 };
    const te_buffer *stages[STAGES] = {input("a", RUSH_INT64, LIST(NUMBER(1024)))};
    const te_buffer *order = input("order", RUSH_UINT8, LIST(NUMBER(1024), NUMBER(2)));
    const te_expr *left = te_cast(context, GET(order, axis_i, NUMBER(0)), RUSH_INT64);
    const te_expr *right = te_cast(context, GET(order, axis_i, NUMBER(1)), RUSH_INT64);
    for (int i = 1; i < STAGES; i++)
        stages[i] = compute("stage", LIST(NUMBER(1024)),
                            DO(bitwise_xor, GET(stages[i - 1], left), GET(stages[i - 1], right)));
    te_nest *nest = nest_for(stages[STAGES - 1]);
    rush_status status = RUSH_OK;
    for (int i = 1; i < STAGES - 1 && status == RUSH_OK; i++)
        status = te_compute_inline(nest, stages[i]);
    assert_refused(status, "would grow past");
}

TEST(a_masked_loop_goes_outside_the_loop_that_bounds_it) {
    const te_buffer *a = input("a", RUSH_INT64, LIST(size_n));
    const te_buffer *total = sum("total", 0, LIST(size_n), GET(a, axis_i));
    te_nest *nest = nest_for(total);
    te_stmt *outer = loops_for(total, 1)[0], *inner = NULL;
    assert_ok(te_split_with_mask(nest, outer, 8, &inner));
    assert_ok(te_reorder(nest, LOOPS(inner, outer)));
    assert_true(te_is_int(inner->stop, 8) && outer->body.items[0]->kind == TE_STORE);
    assert_result_is_kept();
}

TEST(fused_rows_need_only_row_sized_temporaries) {
    const te_expr *const *sizes = LIST(size_m, size_n);
    const te_buffer *a = input("a", RUSH_INT32, sizes);
    const te_buffer *top =
        reduce("top", 1, sizes, te_reducer_of(context, FN_maximum, RUSH_INT32), GET(a, axis_i, axis_j));
    const te_buffer *gap = compute("gap", sizes, DO(sub, GET(a, axis_i, axis_j), GET(top, axis_i)));
    const te_buffer *total = sum("total", 1, sizes, GET(gap, axis_i, axis_j));
    const te_buffer *out = compute("out", sizes, DO(mul, GET(gap, axis_i, axis_j), GET(total, axis_i)));
    te_nest *nest = nest_for(out);
    te_stmt **t = loops_for(top, 2), **g = loops_for(gap, 2), **s = loops_for(total, 2),
            **o = loops_for(out, 2);
    assert_ok(te_fuse_loops(nest, LOOPS(t[0], g[0], s[0], o[0])));
    ASSERT_UNTOUCHED(te_fuse_loops(nest, LOOPS(t[1], g[1])), "through top, on later iterations");
    assert_ok(te_fuse_loops(nest, LOOPS(g[1], s[1])));
    assert_ok(te_vectorize(nest, g[1], 0));
    assert_ok(te_compress_buffer(nest, top));
    assert_ok(te_compress_buffer(nest, gap));
    assert_ok(te_compress_buffer(nest, total));
    assert_declared(top, t[0], LIST(NUMBER(1)));
    assert_declared(gap, t[0], LIST(NUMBER(1), size_n));
    assert_ok(te_parallel(nest, t[0]));
    te_body parts = {0};
    ASSERT_UNTOUCHED(te_distribute_loop(nest, t[0], &parts), "share the temporary");
    ASSERT_UNTOUCHED(te_reorder(nest, LOOPS(o[1], t[0])), "share the temporary");
    assert_ok(te_distribute_loop(nest, g[1], &parts));
    assert_true(parts.count == 2 && parts.items[0] == g[1] && parts.items[1]->mode == TE_VECTORIZED);
    assert_result_is_kept();
}

/* Both b and c have n elements, and c reads b at i - 1 and i, padded with a constant. */
static const te_buffer *running_pairs(const te_buffer **b) {
    const te_buffer *a = input("a", RUSH_INT32, LIST(size_n));
    *b = compute("b", LIST(size_n), DO(square, GET(a, axis_i)));
    const te_expr *left = te_select(context, DO(gt, axis_i, NUMBER(0)), GET(*b, DO(sub, axis_i, NUMBER(1))),
                                    number_as(&work, 7, RUSH_INT32));
    return compute("c", LIST(size_n), DO(add, left, GET(*b, axis_i)));
}

TEST(fusing_cannot_break_a_mode) {
    const te_buffer *b = NULL, *c = running_pairs(&b);
    te_nest *nest = nest_for(c);
    te_stmt *first = loops_for(b, 1)[0], *second = loops_for(c, 1)[0];
    assert_ok(te_parallel(nest, first));
    ASSERT_UNTOUCHED(te_fuse_loops(nest, LOOPS(first, second)), "loop i cannot be parallel");
    assert_ok(te_unroll(nest, first, 2));
    assert_ok(te_fuse_loops(nest, LOOPS(first, second)));
    ASSERT_UNTOUCHED(te_vectorize(nest, first, 0), "through b");
    assert_ok(te_compress_buffer(nest, b));
    assert_declared(b, NULL, LIST(size_n));
    assert_result_is_kept();
}

TEST(a_padded_producer_is_computed_only_in_range) {
    const te_buffer *b = NULL, *c = running_pairs(&b), *staged = NULL;
    te_nest *nest = nest_for(c);
    te_stmt *producer = loops_for(b, 1)[0], *outer = loops_for(c, 1)[0], *inner = NULL;
    assert_ok(te_vectorize(nest, producer, 0));
    assert_ok(te_split_with_mask(nest, outer, 8, &inner));
    ASSERT_UNTOUCHED(te_fuse_loops(nest, LOOPS(producer, outer)), "different bounds");
    assert_ok(te_compute_at(nest, b, outer));
    assert_declared(b, outer, LIST(NUMBER(9)));
    assert_ptr_equal(producer->parent, outer);
    assert_ok(te_cache_accesses(nest, work.inputs[0], "staged", outer, &staged));
    assert_declared(staged, outer, LIST(NUMBER(9)));
    assert_ok(te_parallel(nest, outer));
    assert_result_is_kept();
}

TEST(a_stencil_computes_a_tile_with_its_margin) {
    const te_expr *rows = DO(add, size_n, NUMBER(2)), *below = DO(add, axis_i, NUMBER(2));
    const te_buffer *a = input("a", RUSH_INT32, LIST(rows, NUMBER(22)));
    const te_buffer *across =
        sum("across", 2, LIST(rows, NUMBER(20), NUMBER(3)), GET(a, axis_i, DO(add, axis_j, axis_k)));
    const te_buffer *down = compute("down", LIST(size_n, NUMBER(20)),
                                    DO(add, GET(across, axis_i, axis_j), GET(across, below, axis_j)));
    te_nest *nest = nest_for(down);
    te_stmt **l = loops_for(down, 2), *row = NULL, *column = NULL;
    assert_ok(te_tile(nest, l[0], l[1], 4, 8, &row, &column));
    assert_ok(te_compute_at(nest, across, l[0]));
    assert_declared(across, l[0], LIST(NUMBER(6), NUMBER(20)));
    assert_ok(te_compute_at(nest, across, l[1]));
    assert_declared(across, l[1], LIST(NUMBER(6), NUMBER(8)));
    assert_result_is_kept();
}

TEST(inlining_keeps_rounding_and_range_checks) {
    const te_buffer *picks = input("picks", RUSH_INT8, LIST(size_m));
    const te_expr *third = DO(div, te_cast(context, axis_i, RUSH_FLOAT32), number_as(&work, 3, RUSH_FLOAT32));
    const te_buffer *narrow = compute("narrow", LIST(size_n), te_cast(context, third, RUSH_BFLOAT16));
    const te_buffer *wide =
        compute("wide", LIST(size_n), te_cast(context, GET(narrow, axis_i), RUSH_FLOAT32));
    const te_buffer *out =
        compute("out", LIST(size_m), GET(wide, DO(abs, te_cast(context, GET(picks, axis_i), RUSH_INT64))));
    te_nest *nest = nest_for(out);
    assert_ok(te_compute_inline(nest, narrow));
    assert_ok(te_compute_inline(nest, wide));
    assert_true(!declaration_of(narrow) && !declaration_of(wide));
    assert_result_is_kept();
    te_function f = function_of(&work);
    int8_t pick = 4;
    float result = 0;
    assert_refused(te_evaluate(&f, (void *[]){&pick, &result}, (te_scalar[SCALARS]){{4}, {1}}), "range");
    assert_ok(te_evaluate(&f, (void *[]){&pick, &result}, (te_scalar[SCALARS]){{5}, {1}}));
    assert_true(result == 1.3359375f);
}

TEST(an_index_out_of_range_still_faults_through_a_local_copy) {
    const te_buffer *a = input("a", RUSH_INT32, LIST(size_n)), *staged = NULL;
    const te_buffer *b = compute("b", LIST(size_n), GET(a, axis_i));
    const te_buffer *c = compute("c", LIST(NUMBER(10)), GET(b, axis_i));
    te_nest *nest = nest_for(c);
    te_stmt *outer = loops_for(c, 1)[0], *inner = NULL;
    assert_ok(te_split_with_mask(nest, outer, 4, &inner));
    assert_ok(te_cache_accesses(nest, b, "staged", outer, &staged));
    assert_ok(te_compute_at(nest, b, outer));
    assert_result_is_kept();
}

TEST(stores_that_nothing_reads_are_removed) {
    const te_buffer *a = input("a", RUSH_INT32, LIST(NUMBER(12)));
    const te_buffer *b = compute("b", LIST(NUMBER(12)), DO(neg, GET(a, axis_i)));
    const te_buffer *c = compute("c", LIST(NUMBER(9)), GET(b, DO(add, axis_i, NUMBER(3))));
    te_nest *nest = nest_for(c);
    te_stmt *rest = loops_for(b, 1)[0], *head = NULL, *tail = NULL;
    assert_ok(te_slice_head(nest, rest, 3, &head));
    assert_ok(te_slice_tail(nest, rest, 3, &tail));
    assert_ok(te_eliminate_dead_stores(nest));
    size_t position = 0;
    assert_true(!te_locate(nest, head, &position) && te_locate(nest, tail, &position));
    assert_result_is_kept();
}

RUN_TESTS(PROGRAM_CASE(splits_leave_a_tail_or_a_mask_only_when_needed),
          PROGRAM_CASE(slices_may_be_longer_than_the_loop), PROGRAM_CASE(bad_arguments_are_refused),
          PROGRAM_CASE(runaway_growth_and_overflow_are_refused),
          PROGRAM_CASE(a_nest_with_too_many_accesses_is_refused),
          PROGRAM_CASE(modes_nest_only_as_back_ends_need),
          PROGRAM_CASE(a_matmul_tiles_and_keeps_its_totals_in_a_cache),
          PROGRAM_CASE(a_matmul_stages_tiles_through_shared_memory),
          PROGRAM_CASE(flattened_loops_of_any_size_are_still_independent),
          PROGRAM_CASE(groups_of_rows_stay_apart_when_flattened),
          PROGRAM_CASE(flattened_tiles_run_in_parallel),
          PROGRAM_CASE(a_reducer_that_is_not_reorderable_keeps_its_order),
          PROGRAM_CASE(rfactor_makes_a_reduction_parallel), PROGRAM_CASE(rfactor_counts_a_tail_once),
          PROGRAM_CASE(a_cache_of_running_totals_is_filled_and_written_back),
          PROGRAM_CASE(inlining_that_doubles_at_each_stage_is_refused),
          PROGRAM_CASE(a_masked_loop_goes_outside_the_loop_that_bounds_it),
          PROGRAM_CASE(fused_rows_need_only_row_sized_temporaries), PROGRAM_CASE(fusing_cannot_break_a_mode),
          PROGRAM_CASE(a_padded_producer_is_computed_only_in_range),
          PROGRAM_CASE(a_stencil_computes_a_tile_with_its_margin),
          PROGRAM_CASE(inlining_keeps_rounding_and_range_checks),
          PROGRAM_CASE(an_index_out_of_range_still_faults_through_a_local_copy),
          PROGRAM_CASE(stores_that_nothing_reads_are_removed))
