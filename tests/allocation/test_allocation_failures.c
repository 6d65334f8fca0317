/* Whichever allocation fails, the call says so, leaks nothing, and works when it is made again. */
#include "sweep.h"
#include "work_folder.h"

#include "base/json.h"
#include "base/shortage.h"
#include "graph/model.h"
#include "te/toolchain/toolchain.h"

#define LAYERS FIXTURES "/layers.pt2"
#define CONTROL_FLOW FIXTURES "/control-flow.pt2" /* deflated */

#define SWEEP(run) assert_int_equal(sweep(#run, run), 0)

/* What a test hands to its scenario. */
static struct {
    const char *path;
    mapping *buffer; /* if set, the model loads from its bytes */
    rush_load_options options;
    rush_model *model;
    const rush_op *op;
    rush_value values[MAX_PARAMETERS];
    size_t count;
} given;

static void give(const rush_value *values, size_t count) {
    memcpy(given.values, values, count * sizeof *values);
    given.count = count;
}
#define GIVE(...) give(COUNTED(rush_value, __VA_ARGS__))

static rush_tensor *copy_of(rush_value t) {
    rush_tensor *copy = NULL;
    assert_ok(rush_tensor_lazy_clone(t.tensor, &copy));
    return copy;
}

/* Removes it too. */
static void note_file(const char *path) {
    mapping *file = NULL;
    assert_ok(mapping_open(path, &file));
    note_bytes(file->data, file->size);
    mapping_release(file);
    assert_int_equal(unlink(path), 0);
}

/* The sweep itself */

static rush_status leak_on_failure(void) {
    rush_value first = NONE, second = NONE;
    TRY(value_export(&(rush_value){RUSH_KIND_STRING, .string = "first"}, &first));
    rush_status status = value_export(&first, &second);
    if (status != RUSH_OK) keep(first);
    if (status == RUSH_OK) note_value(first), note_value(second);
    return status;
}

static void leak_on_purpose(void) {
    ATTEMPT_TO(leak_on_failure());
}

TEST(a_leak_is_noticed) {
    assert_int_equal(sweep("a leak on purpose", leak_on_purpose), 1);
}

/* The first use of the process */

static rush_status declare_like_input(void *user, const rush_value *arguments, rush_op_results *results) {
    (void)user;
    const rush_tensor *x = arguments[0].tensor;
    return rush_op_declare(results, x->dtype, x->rank, x->sizes);
}

static rush_status copy_input(void *user, const rush_value *arguments, rush_tensor *const *results,
                              size_t count) {
    (void)user, (void)count;
    const rush_op *copy = NULL;
    rush_value result = NONE;
    TRY(rush_op_find("aten.copy_.default", &copy));
    TRY(rush_op_call(copy, (rush_value[]){rush_value_tensor(results[0]), arguments[0]}, 2, &result));
    rush_value_clear(&result);
    return RUSH_OK;
}

static void register_and_call(void) {
    static const char *const forms[] = {"mine.copy.default", "mine.copy_.default", "mine.copy.out"};
    rush_op_definition definition = RUSH_OP_DEFINITION_INIT;
    definition.schema = "mine::copy(Tensor x, *, float[] unused=[2.5], str mode=\"all\") -> Tensor";
    definition.meta = declare_like_input;
    definition.cpu = copy_input;
    const rush_op *op = NULL;
    ATTEMPT(op, rush_op_register(&definition, &op));
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        rush_value result = NONE;
        ATTEMPT(op, rush_op_find(forms[i], &op));
        note_text(rush_op_schema(op));
        ATTEMPT(result, rush_op_call(op, given.values, rush_op_parameter_count(op), &result));
        note_value(result);
    }
}

static void start_threads(void) {
    const rush_op *op = NULL;
    rush_value result = NONE;
    assert_ok(rush_op_find("aten.sum.default", &op));
    assert_ok(rush_set_threads(3));
    ATTEMPT(result, rush_op_call(op, given.values, 1, &result));
    note_value(result);
}

TEST(first_uses) {
    GIVE(RANDOM(RUSH_FLOAT32, 3), {0}, {0}, NEW(RUSH_FLOAT32, 3));
    assert_int_equal(sweep_in_children("register_and_call", register_and_call), 0);
    GIVE(RANDOM(RUSH_FLOAT32, 1 << 18));
    assert_int_equal(sweep_in_children("start_threads", start_threads), 0);
}

/* Models */

static void give_model(const char *path) {
    given.path = path;
    given.options = (rush_load_options)RUSH_LOAD_OPTIONS_INIT;
    if (strcmp(path, LAYERS) == 0)
        GIVE(RANDOM(RUSH_FLOAT32, 2, 2, 4, 4),
             CALL("view.default", VECTOR(RUSH_INT64, 1, 4, 0, 2), INTS(2, 2)));
    else
        GIVE(CALL("abs.default", RANDOM(RUSH_FLOAT32, 5, 3)));
}

static rush_status load_given(rush_model **model) {
    return given.buffer
               ? rush_model_load_buffer(given.buffer->data, given.buffer->size, &given.options, model)
               : rush_model_load(given.path, &given.options, model);
}

static void load(void) {
    rush_model *model = NULL;
    rush_state *state = NULL;
    rush_value outputs[2] = {0};
    if (!SUCCEEDS(model, load_given(&model))) return;
    note_text(rush_model_description(model));
    assert_ok(rush_state_create(model, &state));
    assert_ok(
        rush_model_run(model, state, given.values, given.count, outputs, rush_model_output_count(model)));
    note_value(outputs[0]);
    note_value(outputs[1]);
    rush_state_destroy(state);
    rush_model_destroy(model);
}

TEST(loading_with_cached_kernels) {
    give_model(LAYERS);
    SWEEP(load);
}

TEST(loading_subgraphs_from_a_deflated_file) {
    give_model(CONTROL_FLOW);
    SWEEP(load);
}

TEST(loading_scans_casts_and_guards) {
    give_model(FIXTURES "/sweeps.pt2");
    given.options.no_fuse = true;
    SWEEP(load);
}

TEST(loading_a_buffer_with_a_kernel_file_and_quantised_tables) {
    const char *set = NULL;
    given.path = FIXTURES "/torch-2.14.pt2";
    given.options = (rush_load_options)RUSH_LOAD_OPTIONS_INIT;
    given.options.embedding_bits = 8;
    GIVE(VECTOR(RUSH_INT64, 1, 4, 4, 9, 0), VECTOR(RUSH_INT64, 0, 2, 2));
    assert_ok(rush_isa(&set));
    assert_ok(rush_model_load(given.path, &given.options, &given.model));
    assert_ok(rush_model_save_kernels(given.model, "kernels", &set, 1));
    rush_model_destroy(given.model);
    given.options.kernels = "kernels";
    assert_ok(mapping_open(given.path, &given.buffer));
    int faults = sweep("load", load);
    mapping_release(given.buffer);
    given.buffer = NULL;
    assert_int_equal(faults, 0);
}

/* A request that fails may have written part of its state, so each attempt starts a new one. */
static rush_status request(rush_value *outputs, rush_value *profile) {
    const rush_model *m = given.model;
    rush_state *state = NULL;
    TRY(rush_state_create(m, &state));
    rush_status status =
        profile ? rush_model_profile(m, state, given.values, given.count, 1, profile)
                : rush_model_run(m, state, given.values, given.count, outputs, rush_model_output_count(m));
    rush_state_destroy(state);
    return status;
}

static void run_twice(void) {
    for (int i = 0; i < 2; i++) {
        rush_value outputs[2] = {0};
        ATTEMPT(outputs, request(outputs, NULL));
        note_value(outputs[0]);
        note_value(outputs[1]);
    }
    rush_model_release_scratch(given.model);
}

/* Memory may run out before the fault is found, or while it is described. */
static void refuse_requests(void) {
    rush_value output = NONE;
    rush_status status = RUSH_OK;
    ATTEMPT_TO((status = request(&output, NULL)) == RUSH_INVALID_ARGUMENT ? RUSH_OK : status);
    assert_int_equal(status, RUSH_INVALID_ARGUMENT);
    rush_model_release_scratch(given.model);
}

static void report(void) {
    rush_value text = NONE;
    ATTEMPT(text, rush_model_plan(given.model, given.values, given.count, &text));
    note_value(text);
    ATTEMPT(text, request(NULL, &text));
    rush_value_clear(&text);
    rush_model_release_scratch(given.model);
}

static void print_kernels(void) {
    rush_value text = NONE;
    if (SUCCEEDS(text, rush_model_generated_source(given.model, &text))) note_value(text);
}

static void save_kernels(void) {
    const char *set = NULL;
    assert_ok(rush_isa(&set));
    assert_int_equal(mkdir("out", 0700), 0);
    if (SUCCEEDS(set, rush_model_save_kernels(given.model, "out/kernels", &set, 1))) note_file("out/kernels");
    assert_int_equal(rmdir("out"), 0);
}

static void sweep_model(const char *name, scenario *run) {
    assert_ok(rush_model_load(given.path, NULL, &given.model));
    assert_true(given.model->generated.count > 0);
    int faults = sweep(name, run);
    rush_model_destroy(given.model);
    assert_int_equal(faults, 0);
}

TEST(requests) {
    give_model(LAYERS);
    sweep_model("layers", run_twice);
    set_flat(given.values[1], 3, 99);
    sweep_model("a bad index", refuse_requests);
    given.values[1] = given.values[0];
    sweep_model("a wrong input", refuse_requests);
    give_model(CONTROL_FLOW);
    sweep_model("control flow", run_twice);
}

TEST(reports) {
    give_model(CONTROL_FLOW);
    sweep_model("reports", report);
}

TEST(exporting_kernels) {
    give_model(CONTROL_FLOW);
    sweep_model("print_kernels", print_kernels);
    sweep_model("save_kernels", save_kernels);
}

/* Operators */

#define ONE_OF(...) \
    ((rush_value[]){__VA_ARGS__})[random_below(sizeof((rush_value[]){__VA_ARGS__}) / sizeof(rush_value))]

enum { TENSOR_RANKS = 6, GUESSES = 400 };

/* Every size is 2, so that guesses often fit together. */
static rush_value floats[TENSOR_RANKS], integers[TENSOR_RANKS], bools[TENSOR_RANKS], sparse_matrix;

static void make_tensors_to_guess_from(void) {
    for (size_t rank = 0; rank < TENSOR_RANKS; rank++) {
        floats[rank] =
            CALL("abs.default", randomize(new_tensor(RUSH_FLOAT32, (int64_t[]){2, 2, 2, 2, 2}, rank)));
        bools[rank] = CALL("gt.Scalar", floats[rank], rush_value_float(0.4));
        integers[rank] = CALL("to.dtype", bools[rank], rush_value_dtype(RUSH_INT64));
    }
    floats[2] = CALL("t.default", floats[2]);
    sparse_matrix = CALL("to_sparse.default", floats[2]);
}

static rush_value guess_item(base_type type, int64_t usual_rank) {
    int64_t rank = random_below(2) ? usual_rank : random_below(TENSOR_RANKS);
    switch (type) {
    case TYPE_TENSOR: return ONE_OF(floats[rank], floats[rank], floats[rank], integers[rank], bools[rank]);
    case TYPE_INT: return ONE_OF(INT(0), INT(1), INT(1), INT(2));
    case TYPE_FLOAT: return ONE_OF(rush_value_float(0.5), rush_value_float(1));
    case TYPE_BOOL: return rush_value_bool(random_below(2));
    case TYPE_SCALAR: return ONE_OF(INT(1), INT(2));
    case TYPE_STRING:
        return ONE_OF(rush_value_string("sum"), rush_value_string("ij,jk"), rush_value_string("floor"));
    case TYPE_DTYPE: return ONE_OF(rush_value_dtype(RUSH_FLOAT32), rush_value_dtype(RUSH_FLOAT64));
    case TYPE_DEVICE: return rush_value_string("cpu");
    default: return NONE;
    }
}

static void guess_arguments(const schema *s) {
    static rush_value items[MAX_PARAMETERS][6];
    int64_t rank = random_from(1, TENSOR_RANKS - 1);
    given.count = (size_t)s->parameter_count;
    for (size_t i = 0; i < given.count; i++) {
        const parameter *p = &s->parameters[i];
        size_t length = (size_t)(p->list_length && random_below(2) ? p->list_length : random_from(1, 4));
        for (size_t k = 0; k < COUNT_OF(items[i]); k++)
            items[i][k] = k > 0 && random_below(4) ? items[i][0] : guess_item(p->type, rank);
        given.values[i] = p->is_list ? rush_value_list(items[i], length) : items[i][0];
        if (p->optional && random_below(2)) given.values[i] = NONE;
        if (p->default_value.kind != RUSH_KIND_DEFAULT && random_below(3)) given.values[i] = (rush_value){0};
    }
}

/* The copies share memory with their originals, so that a write allocates too. */
static rush_status call_on_copies(rush_value *result) {
    rush_value copies[MAX_PARAMETERS] = {0};
    rush_status status = RUSH_OK;
    for (size_t i = 0; i < given.count && status == RUSH_OK; i++) {
        copies[i] = given.values[i];
        if (copies[i].kind != RUSH_KIND_TENSOR) continue;
        copies[i].tensor = NULL;
        status = rush_tensor_lazy_clone(given.values[i].tensor, &copies[i].tensor);
    }
    rush_set_seed(1);
    if (status == RUSH_OK) status = rush_op_call(given.op, copies, given.count, result);
    for (size_t i = 0; i < given.count; i++)
        if (copies[i].kind == RUSH_KIND_TENSOR) rush_value_clear(&copies[i]);
    return status;
}

static void call(void) {
    rush_value result = NONE;
    ATTEMPT(result, call_on_copies(&result));
    note_value(result);
}

static void infer(void) {
    rush_value result = NONE;
    ATTEMPT(result, rush_op_infer(given.op, given.values, given.count, &result));
    note_value(result);
}

static bool find_valid_arguments(bool is_sparse) {
    for (int guess = 0; guess < (is_sparse ? GUESSES / 10 : GUESSES); guess++) {
        rush_value result = NONE;
        guess_arguments(&given.op->schema);
        if (is_sparse) given.values[0] = sparse_matrix;
        bool is_valid = call_on_copies(&result) == RUSH_OK;
        rush_value_clear(&result);
        if (is_valid) return true;
    }
    return false;
}

TEST(every_operator_whose_arguments_can_be_guessed) {
    make_tensors_to_guess_from();
    size_t count = 0, reached[2] = {0};
    int faults = 0;
    for (; (given.op = rush_op_at(count)); count++) {
        for (int is_sparse = 0; is_sparse < 2; is_sparse++) {
            if (!find_valid_arguments(is_sparse)) continue;
            reached[is_sparse]++;
            faults += sweep(rush_op_name(given.op), call);
            rush_value result = NONE;
            bool infers = rush_op_infer(given.op, given.values, given.count, &result) == RUSH_OK;
            rush_value_clear(&result);
            if (infers) faults += sweep(rush_op_name(given.op), infer);
        }
    }
    printf("reached %zu of %zu overloads, and %zu with a sparse tensor\n", reached[0], count, reached[1]);
    assert_int_equal(faults, 0);
    assert_true(reached[0] > count * 4 / 5 && reached[1] > count / 10);
}

/* Tensors and their files */

static void share_tensors(void) {
    rush_tensor *t = NULL, *other = NULL;
    struct DLManagedTensorVersioned *managed = NULL;
    void *data = NULL;
    float lent[3] = {1, 2, 3};
    ATTEMPT(t, rush_tensor_empty(RUSH_INT8, 1, (int64_t[]){1 << 16}, NULL, (rush_device){0}, &t));
    ATTEMPT(other, rush_tensor_lazy_clone(t, &other));
    ATTEMPT(data, rush_tensor_mutable_data(other, &data));
    rush_tensor_destroy(t);
    note_tensor(other);
    ATTEMPT(t, rush_tensor_wrap(RUSH_FLOAT32, 1, (int64_t[]){3}, NULL,
                                &(rush_memory){lent, .read_only = true}, &t));
    ATTEMPT(other, rush_tensor_alias(t, &other));
    ATTEMPT(managed, rush_tensor_to_dlpack(other, &managed));
    note_tensor(t);
    note_tensor(other);
    ATTEMPT(t, rush_tensor_from_dlpack(managed, &t));
    ATTEMPT(other, rush_tensor_lazy_clone(t, &other));
    note_tensor(t);
    note_tensor(other);
}

static void convert_sparse_tensors(void) {
    rush_tensor *made[6] = {0};
    ATTEMPT(made, rush_sparse_coo_tensor(given.values[0].tensor, given.values[1].tensor, 2, (int64_t[]){9, 9},
                                         &made[0]));
    ATTEMPT(made, rush_sparse_coalesce(made[0], &made[1]));
    ATTEMPT(made, rush_sparse_indices(made[1], &made[2]));
    ATTEMPT(made, rush_sparse_values(made[1], &made[3]));
    ATTEMPT(made, rush_sparse_to_dense(made[0], &made[4]));
    ATTEMPT(made, rush_tensor_to_sparse(made[4], 1, &made[5]));
    for (size_t i = 0; i < COUNT_OF(made); i++)
        note_tensor(made[i]);
}

TEST(tensors) {
    SWEEP(share_tensors);
    GIVE(CALL("view.default", VECTOR(RUSH_INT64, 8, 0, 8, 3, 1, 2, 1, 7), INTS(2, 4)),
         RANDOM(RUSH_FLOAT32, 4));
    SWEEP(convert_sparse_tensors);
}

static void save_and_read_tensors(void) {
    static const char *const names[] = {"a name that outgrows the parser's first buffer", "b"};
    const rush_tensor *saved[] = {given.values[0].tensor, given.values[1].tensor};
    rush_safetensors *file = NULL;
    rush_tensor *t = NULL;
    assert_int_equal(mkdir("out", 0700), 0);
    ATTEMPT_TO(rush_safetensors_save("out/tensors", names, saved, 2));
    ATTEMPT(file, rush_safetensors_open("out/tensors", &file));
    for (size_t i = 0; i < 2; i++) {
        ATTEMPT(t, rush_safetensors_get(file, names[i], &t));
        note_tensor(t);
    }
    rush_safetensors_destroy(file);
    note_file("out/tensors");
    assert_int_equal(rmdir("out"), 0);
    ATTEMPT(t, rush_npy_load("big-endian.npy", &t));
    note_tensor(t);
}

TEST(tensor_files) {
    static const char npy[] =
        "\x93NUMPY\1\0\x39\0{'descr': '>i2', 'fortran_order': True, 'shape': (2, 1)}\n\0\1\0\2";
    write_file("big-endian.npy", npy, sizeof npy - 1);
    GIVE(CALL("t.default", RANDOM(RUSH_FLOAT32, 2, 3)), RANDOM(RUSH_INT64, 5));
    SWEEP(save_and_read_tensors);
}

static void parse_a_long_token(void) {
    char text[160];
    json_t *parsed = NULL;
    size_t length = (size_t)snprintf(text, sizeof text, "[\"\\\"%0*d\"]", (int)given.count, 7);
    unsigned shortages = shortage_count();
    if (!SUCCEEDS(text, (parsed = parse_json(text, length, 0, NULL), unless_short_since(shortages, RUSH_OK))))
        return;
    note_text(json_string_value(json_array_get(parsed, 0)));
    json_decref(parsed);
}

/* The lexer's buffer would have to grow at each place in a token, its closing quote included. */
TEST(json_tokens_of_each_length) {
    for (given.count = 1; given.count < 140; given.count++)
        SWEEP(parse_a_long_token);
}

/* Embeddings */

enum { ROWS, ZEROS, INDICES, OFFSETS, WEIGHTS };

static rush_bags given_bags(void) {
    return (rush_bags){sizeof(rush_bags), given.values[INDICES].tensor, given.values[OFFSETS].tensor,
                       given.values[WEIGHTS].tensor};
}

static void train_embeddings(void) {
    rush_table table = RUSH_TABLE_INIT;
    table.rows = copy_of(given.values[ROWS]);
    table.width = 4;
    table.moments[0] = copy_of(given.values[ZEROS]);
    rush_optimizer optimizer = RUSH_OPTIMIZER_INIT;
    optimizer.kind = RUSH_ADAGRAD;
    rush_bags bags = given_bags();
    rush_embeddings *e = NULL;
    rush_tensor *made[4] = {copy_of(given.values[ZEROS])};
    ATTEMPT(e, rush_embeddings_create(&table, 1, NULL, &e));
    ATTEMPT(made, rush_embeddings_lookup(e, &bags, &made[1]));
    ATTEMPT(made, rush_embeddings_update(e, &bags, made[1], &optimizer, &made[2]));
    ATTEMPT(made, rush_embeddings_add_gradients(e, &bags, made[1], made, &made[3]));
    ATTEMPT_TO(rush_embeddings_lookup_into(e, &bags, made[1]));
    rush_embeddings_destroy(e);
    for (size_t i = 0; i < COUNT_OF(made); i++)
        note_tensor(made[i]);
    note_tensor(table.rows);
    note_tensor(table.moments[0]);
}

static void quantize_and_repair(void) {
    rush_table table = RUSH_TABLE_INIT;
    table.format = RUSH_ROWS_INT4;
    table.width = 4;
    rush_embeddings_options options = RUSH_EMBEDDINGS_OPTIONS_INIT;
    options.bounds = RUSH_BOUNDS_WARNING;
    rush_bags bags = given_bags();
    bags.offsets = bags.indices; /* out of order */
    rush_embeddings *e = NULL;
    rush_tensor *t = NULL;
    ATTEMPT(table, rush_rows_quantize(given.values[ROWS].tensor, table.format, &table.rows));
    ATTEMPT(t, rush_rows_dequantize(table.rows, table.format, 4, &t));
    note_tensor(t);
    ATTEMPT(e, rush_embeddings_create(&table, 1, &options, &e));
    ATTEMPT(t, rush_embeddings_lookup(e, &bags, &t));
    rush_embeddings_destroy(e);
    note_tensor(t);
    note_tensor(table.rows);
}

static void route_a_batch(void) {
    rush_shard shards[] = {{sizeof(rush_shard), 0, 0, 0, 3, 0, 4}, {sizeof(rush_shard), 0, 1, 3, 3, 0, 4}};
    rush_bags bags = given_bags();
    rush_router *router = NULL;
    rush_split *split = NULL;
    rush_tensor *rows = copy_of(given.values[ZEROS]), *weights = copy_of(given.values[WEIGHTS]),
                *output = NULL;
    rows->rank = 1, rows->sizes[0] = 2L * 3 * 4, rows->strides[0] = 1;
    assert_ok(rush_tensor_empty(RUSH_FLOAT32, 2, (int64_t[]){3, 4}, NULL, (rush_device){0}, &output));
    ATTEMPT(router, rush_router_create(shards, 2, NULL, (rush_device){0}, &router));
    ATTEMPT(split, rush_router_split(router, &bags, &split));
    ATTEMPT_TO(rush_split_combine(split, rows, output));
    ATTEMPT_TO(rush_split_spread(split, output, 2, 0, rows));
    ATTEMPT_TO(rush_split_weights_gradient(split, rush_split_get_parts(split)->weights, weights));
    rush_split_destroy(split);
    rush_router_destroy(router);
    note_tensor(rows);
    note_tensor(weights);
    note_tensor(output);
}

TEST(embeddings) {
    GIVE(CALL("clone.default", RANDOM(RUSH_FLOAT32, 6, 4)), CALL("zeros.default", INTS(6, 4)),
         VECTOR(RUSH_INT64, 1, 5, 5, 0, 3), VECTOR(RUSH_INT64, 0, 2, 2, 5),
         CALL("clone.default", RANDOM(RUSH_FLOAT32, 5)));
    SWEEP(train_embeddings);
    SWEEP(quantize_and_repair);
    SWEEP(route_a_batch);
}

/* Tensor expressions */

typedef struct row_sums {
    rush_te_context *c;
    const rush_te_buffer *x, *squares, *sums;
    rush_te_nest *nest;
} row_sums;

#define EXPRS(...) COUNTED(const rush_te_expr *, __VA_ARGS__)

static rush_status define_row_sums(row_sums *p) {
    rush_te_context *c = p->c;
    const rush_te_expr *sizes[] = {rush_te_size_variable(c, "n"), rush_te_number(c, INT(24))};
    const rush_te_expr *axes[] = {rush_te_axis(c, "i"), rush_te_axis(c, "j")};
    p->x = rush_te_placeholder(c, "x", RUSH_INT64, sizes, 2);
    const rush_te_expr *x = rush_te_cast(c, rush_te_load(c, p->x, axes, 2), RUSH_FLOAT32);
    p->squares = rush_te_compute(c, "squares", axes, sizes, 2, rush_te_apply(c, "mul", EXPRS(x, x)));
    p->sums = rush_te_reduce(c, "sums", axes, sizes, 2, 1, rush_te_builtin_reducer(c, "sum"),
                             rush_te_load(c, p->squares, axes, 2));
    return rush_te_nest_create(c, &p->sums, 1, &p->nest);
}

static rush_status nest_text(const row_sums *p, const char **text) {
    const char *made = rush_te_nest_text(p->nest);
    TRY(rush_te_take_status(p->c));
    *text = made;
    return RUSH_OK;
}

static void compile_and_call(const row_sums *p, const char *backend) {
    rush_te_kernel *k = NULL;
    rush_tensor *output = NULL;
    const char *text = NULL;
    ATTEMPT(text, nest_text(p, &text));
    note_text(text);
    ATTEMPT(k, rush_te_compile(p->nest, &(rush_te_parameter){p->x}, 1, backend, &k));
    rush_te_context_destroy(p->c);
    ATTEMPT(output, rush_te_kernel_call(k, given.values, 1, &output, 1));
    note_tensor(output);
    rush_te_kernel_destroy(k);
}

static void schedule_by_hand(void) {
    row_sums p = {0};
    rush_te_loops loops = {0};
    rush_te_loop *made[2] = {0};
    const rush_te_buffer *buffer = NULL;
    ATTEMPT(p.c, rush_te_context_create(&p.c));
    ATTEMPT(p.nest, define_row_sums(&p));
    ATTEMPT(loops, rush_te_loops_for(p.nest, p.sums, &loops));
    ATTEMPT_TO(rush_te_compute_at(p.nest, p.squares, loops.items[0]));
    ATTEMPT(made, rush_te_split_with_mask(p.nest, loops.items[1], 8, &made[0]));
    ATTEMPT(buffer, rush_te_rfactor(p.nest, p.sums, made[0], &buffer));
    ATTEMPT(loops, rush_te_loops_in(p.nest, NULL, &loops));
    ATTEMPT(buffer, rush_te_cache_accesses(p.nest, p.x, "cached", loops.items[0], &buffer));
    ATTEMPT(made, rush_te_split_with_tail(p.nest, loops.items[0], 2, &made[0], &made[1]));
    ATTEMPT_TO(rush_te_unroll(p.nest, made[0], 0));
    ATTEMPT_TO(rush_te_simplify(p.nest));
    ATTEMPT_TO(rush_te_eliminate_dead_stores(p.nest));
    compile_and_call(&p, "eval");
}

static void reshape_loops(void) {
    row_sums p = {0};
    rush_te_loops squares = {0}, sums = {0};
    rush_te_loop *made[2] = {0};
    ATTEMPT(p.c, rush_te_context_create(&p.c));
    ATTEMPT(p.nest, define_row_sums(&p));
    ATTEMPT(squares, rush_te_loops_for(p.nest, p.squares, &squares));
    ATTEMPT(sums, rush_te_loops_for(p.nest, p.sums, &sums));
    ATTEMPT_TO(rush_te_fuse_loops(p.nest, (rush_te_loop *[]){squares.items[0], sums.items[0]}, 2));
    ATTEMPT_TO(rush_te_compress_buffer(p.nest, p.squares));
    ATTEMPT(made, rush_te_slice_head(p.nest, squares.items[1], 8, &made[0]));
    ATTEMPT_TO(rush_te_vectorize(p.nest, made[0], 4));
    ATTEMPT(made, rush_te_slice_tail(p.nest, squares.items[1], 2, &made[0]));
    ATTEMPT_TO(rush_te_normalize(p.nest, made[0]));
    ATTEMPT_TO(rush_te_parallel(p.nest, squares.items[0]));
    compile_and_call(&p, "eval");
}

static void inline_and_tile(void) {
    row_sums p = {0};
    rush_te_loops loops = {0};
    rush_te_loop *made[2] = {0};
    ATTEMPT(p.c, rush_te_context_create(&p.c));
    ATTEMPT(p.nest, define_row_sums(&p));
    ATTEMPT_TO(rush_te_compute_inline(p.nest, p.squares));
    ATTEMPT(loops, rush_te_loops_for(p.nest, p.sums, &loops));
    ATTEMPT(loops, rush_te_distribute_loop(p.nest, loops.items[0], &loops));
    ATTEMPT(loops, rush_te_loops_for(p.nest, p.sums, &loops));
    ATTEMPT(made, rush_te_tile(p.nest, loops.items[0], loops.items[1], 2, 4, &made[0], &made[1]));
    ATTEMPT(loops, rush_te_loops_for(p.nest, p.sums, &loops));
    ATTEMPT_TO(rush_te_flatten(p.nest, loops.items, 2));
    compile_and_call(&p, "eval");
}

static void schedule_automatically(void) {
    row_sums p = {0};
    ATTEMPT(p.c, rush_te_context_create(&p.c));
    ATTEMPT(p.nest, define_row_sums(&p));
    ATTEMPT_TO(rush_te_auto_schedule(p.nest, "cpu"));
    compile_and_call(&p, "cpu");
}

TEST(tensor_expressions_by_hand) {
    GIVE(RANDOM(RUSH_INT64, 3, 24));
    SWEEP(schedule_by_hand);
    SWEEP(reshape_loops);
    SWEEP(inline_and_tile);
}

TEST(tensor_expressions_compiled) {
    GIVE(RANDOM(RUSH_INT64, 3, 24));
    SWEEP(schedule_automatically);
}

/* Each run's source is new to the cache. */
static void start_the_compiler(void) {
    static int serial;
    char source[64];
    te_image image = {0};
    snprintf(source, sizeof source, "int serial = %d;", serial++);
    ATTEMPT_TO(te_compile_c(source, ISA_BASELINE, &image));
    assert_false(image.was_cached || image.lacks_folder);
    free(image.data);
    assert_int_equal(count_files("tmp"), 0);
}

TEST(compiling_with_a_cold_cache) {
    SWEEP(start_the_compiler);
}

int main(int argc, char **argv) {
    /* `first_uses` needs a process that has not used the library. */
    const struct CMUnitTest tests[] = {
        CASE(first_uses),
        CASE(a_leak_is_noticed),
        FOLDER_CASE(loading_with_cached_kernels),
        FOLDER_CASE(loading_subgraphs_from_a_deflated_file),
        FOLDER_CASE(loading_a_buffer_with_a_kernel_file_and_quantised_tables),
        CASE(loading_scans_casts_and_guards),
        FOLDER_CASE(requests),
        FOLDER_CASE(reports),
        FOLDER_CASE(exporting_kernels),
        CASE(every_operator_whose_arguments_can_be_guessed),
        CASE(tensors),
        FOLDER_CASE(tensor_files),
        CASE(json_tokens_of_each_length),
        CASE(embeddings),
        FOLDER_CASE(tensor_expressions_by_hand),
        FOLDER_CASE(tensor_expressions_compiled),
        FOLDER_CASE(compiling_with_a_cold_cache),
    };
    setlinebuf(stdout);
    if (argc > 1) cmocka_set_test_filter(argv[1]);
    /* Allocations then come in the same order in every run. */
    assert_ok(rush_set_threads(1));
    return cmocka_run_group_tests(tests, NULL, NULL);
}
