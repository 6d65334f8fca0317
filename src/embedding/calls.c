/* The public lookup and backward passes: checking their arguments, and choosing the device. */
#include "base/sized_struct.h"
#include "device/memory.h"
#include "embedding/batch.h"
#include "tensor/view.h"

#include <math.h>
#include <stdlib.h>

/* The CPU's sort keeps a row and a position in 64 bits. */
#define MAX_TRAINED_ROWS (INT64_C(1) << 33)

static rush_status lookup_into(const rush_embeddings *e, const checked_bags *bags, tensor *output) {
    void *data = NULL;
    bag_batch batch;
    TRY(rush_tensor_mutable_data(output, &data));
    TRY(make_batch(e, bags, output, data, &batch));
    rush_status status = e->device.type == RUSH_DEVICE_CPU ? lookup_on_cpu(&batch, e->memory)
                                                           : lookup_on_gpu(&batch, e->memory);
    free(batch.runs);
    return status;
}

rush_status rush_embeddings_lookup(const rush_embeddings *embeddings, const rush_bags *bags,
                                   rush_tensor **output) {
    checked_bags checked;
    TRY(check_bags(embeddings, bags, &checked));
    const tensor *described = &checked.output;
    tensor *made = NULL;
    TRY(rush_tensor_empty(described->dtype, described->rank, described->sizes, NULL, embeddings->device,
                          &made));
    return hand_over(lookup_into(embeddings, &checked, made), made, output);
}

static bool is_read_by_lookup(const rush_embeddings *e, const rush_bags *bags, const tensor *t) {
    bool is_read = may_overlap(t, bags->indices) || may_overlap(t, bags->offsets) ||
                   (bags->weights && may_overlap(t, bags->weights));
    for (const held_table *table = e->tables; table < e->tables + e->table_count; table++)
        is_read |= may_overlap(t, &table->rows) || (table->remap.storage && may_overlap(t, &table->remap));
    return is_read;
}

rush_status rush_embeddings_lookup_into(const rush_embeddings *embeddings, const rush_bags *bags,
                                        rush_tensor *output) {
    checked_bags checked;
    TRY(check_bags(embeddings, bags, &checked));
    TRY(require_strided(output, "the output"));
    REQUIRE(output->dtype == checked.output.dtype && same_layout(output, &checked.output) &&
                same_device(output->device, embeddings->device),
            "the output must be contiguous %s on %s, but is %s on %s", tensor_text(&checked.output).text,
            device_text(embeddings->device).text, tensor_text(output).text, device_text(output->device).text);
    REQUIRE(!is_read_by_lookup(embeddings, &checked.given, output),
            "the output must not share memory with the bags or the tables");
    checked.output.storage = output->storage;
    checked.output.offset = output->offset;
    checked.output.device = output->device;
    return lookup_into(embeddings, &checked, &checked.output);
}

int rush_optimizer_moments(rush_optimizer_kind kind, int which) {
    return (unsigned)kind <= RUSH_LARS_SGD && (which == 0 || which == 1) ? moment_rank((step_kind)kind, which)
                                                                         : 0;
}

static rush_status check_optimizer(const rush_optimizer *o) {
    REQUIRE((unsigned)o->kind <= RUSH_LARS_SGD, "%d is not an optimizer", (int)o->kind);
    REQUIRE((unsigned)o->decay <= RUSH_DECAY_DECOUPLE, "%d is not a kind of weight decay", (int)o->decay);
    REQUIRE(o->step >= 1, "the step must be at least 1, not %" PRId64, o->step);
    const struct {
        const char *name;
        double value;
    } sizes[] = {{"learning_rate", o->learning_rate},
                 {"eps", o->eps},
                 {"weight_decay", o->weight_decay},
                 {"momentum", o->momentum},
                 {"eta", o->eta},
                 {"max_gradient", o->max_gradient},
                 {"max_norm", o->max_norm}};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        REQUIRE(isfinite(sizes[i].value) && sizes[i].value >= 0,
                "%s must be finite and not negative, but is %g", sizes[i].name, sizes[i].value);
    REQUIRE(o->beta1 >= 0 && o->beta1 < 1 && o->beta2 >= 0 && o->beta2 < 1,
            "beta1 and beta2 must be in [0, 1), but are %g and %g", o->beta1, o->beta2);
    return RUSH_OK;
}

static rush_status read_rule(const rush_optimizer *given, step_rule *rule) {
    rush_optimizer o = RUSH_OPTIMIZER_INIT;
    TRY(read_sized_struct(given, SIZE_UP_TO(rush_optimizer, stochastic_rounding), &o, sizeof o,
                          "RUSH_OPTIMIZER_INIT"));
    TRY(check_optimizer(&o));
    bool has_modes = o.kind <= RUSH_ROWWISE_ADAGRAD;
    *rule = (step_rule){.kind = (step_kind)o.kind,
                        .rounds_at_random = o.stochastic_rounding != 0,
                        .step_key = scrambled(scrambled(o.seed) + (uint64_t)o.step),
                        .rate = (float)o.learning_rate,
                        .eps = (float)o.eps,
                        .decay = !has_modes || o.decay == RUSH_DECAY_L2 ? (float)o.weight_decay : 0,
                        .decoupled_decay =
                            has_modes && o.decay == RUSH_DECAY_DECOUPLE ? (float)o.weight_decay : 0,
                        .keeps = {(float)(o.kind == RUSH_LARS_SGD ? o.momentum : o.beta1), (float)o.beta2},
                        .takes = {(float)(1 - o.beta1), (float)(1 - o.beta2)},
                        .corrections = {(float)(1 / (1 - pow(o.beta1, (double)o.step))),
                                        (float)(1 / (1 - pow(o.beta2, (double)o.step)))},
                        .eta = (float)o.eta,
                        .max_gradient = (float)o.max_gradient,
                        .max_norm = (float)o.max_norm};
    return RUSH_OK;
}

/* Checks a moment or a dense gradient, and takes it for writing. */
static rush_status take_floats(const held_table *table, tensor *t, int rank, const char *name) {
    const int64_t sizes[] = {table->view.rows, table->view.width};
    bool is_given = t && t->storage;
    REQUIRE(is_given && t->dtype == RUSH_FLOAT32 && t->rank == rank && is_contiguous(t) &&
                t->sizes[0] == sizes[0] && (rank == 1 || t->sizes[1] == sizes[1]) &&
                same_device(t->device, table->rows.device),
            "%s must be contiguous float32%s on the table's device, but is %s", name,
            sizes_text(rank, sizes).text, is_given ? tensor_text(t).text : "absent");
    return rush_tensor_mutable_data(t, &(void *){NULL});
}

static rush_status take_table(held_table *table, step_kind kind, tensor *dense_gradient) {
    const table_view *view = &table->view;
    REQUIRE(view->layout.coding < CODING_FP8, "only FP32, FP16 and BF16 rows can be trained");
    REQUIRE(view->rows <= MAX_TRAINED_ROWS, "a table that is trained may have 2^33 rows at most");
    int64_t size = coding_bits(view->layout.coding) / 8;
    REQUIRE(((uintptr_t)rush_tensor_const_data(&table->rows) | (uintptr_t)view->row_step) % (uintptr_t)size ==
                0,
            "rows that are trained must be aligned to %" PRId64 " bytes", size);
    if (kind == STEP_ADD_GRADIENT) return take_floats(table, dense_gradient, 2, "its gradient");
    for (int m = 0; m < 2; m++) {
        if (moment_rank(kind, m))
            TRY(take_floats(table, &table->moments[m], moment_rank(kind, m),
                            m ? "the second moment" : "the first moment"));
    }
    return rush_tensor_mutable_data(&table->rows, &(void *){NULL});
}

typedef struct backward_call {
    rush_embeddings *embeddings;
    checked_bags bags;
    const tensor *gradient;
    step_rule rule;
    tensor *const *table_gradients; /* only for STEP_ADD_GRADIENT */
} backward_call;

static rush_status run_backward(const backward_call *call, tensor *weights_gradient) {
    rush_embeddings *e = call->embeddings;
    void *floats = NULL;
    if (weights_gradient) TRY(rush_tensor_mutable_data(weights_gradient, &floats));
    bag_batch batch;
    TRY(make_batch(e, &call->bags, call->gradient, rush_tensor_const_data(call->gradient), &batch));
    for (bag_run *run = batch.runs; call->table_gradients && run < batch.runs + batch.run_count; run++)
        run->table.moments[0] = (float *)rush_tensor_const_data(call->table_gradients[run->table.number]);
    rush_status status = e->device.type == RUSH_DEVICE_CPU
                             ? backward_on_cpu(&batch, &call->rule, floats, e->memory)
                             : backward_on_gpu(&batch, &call->rule, floats);
    free(batch.runs);
    return status;
}

static rush_status backward(backward_call *call, const rush_bags *bags, rush_tensor **weights_gradient) {
    rush_embeddings *e = call->embeddings;
    const tensor *gradient = call->gradient;
    const tensor *output = &call->bags.output;
    TRY(check_bags(e, bags, &call->bags));
    const rush_bags *given = &call->bags.given;
    TRY(require_strided(gradient, "the gradient"));
    REQUIRE(dtype_is_float(gradient->dtype) && same_sizes(gradient, output) &&
                same_device(gradient->device, e->device),
            "the gradient must be floats of the shape %s on %s, but is %s on %s",
            sizes_text(output->rank, output->sizes).text, device_text(e->device).text,
            tensor_text(gradient).text, device_text(gradient->device).text);
    REQUIRE(given->indices->sizes[0] <= INT32_MAX, "a batch that is trained must have under 2^31 indices");
    REQUIRE(!weights_gradient || given->weights, "there are no per_sample_weights to take the gradient of");
    for (size_t i = 0; i < e->table_count; i++) {
        rush_status status = take_table(&e->tables[i], call->rule.kind,
                                        call->table_gradients ? call->table_gradients[i] : NULL);
        if (status != RUSH_OK) return FAIL(status, "table %zu: %s", i, rush_last_error());
    }
    tensor *made = NULL;
    if (weights_gradient)
        TRY(rush_tensor_empty(RUSH_FLOAT32, 1, given->indices->sizes, NULL, e->device, &made));
    return hand_over(run_backward(call, made), made, weights_gradient);
}

rush_status rush_embeddings_update(rush_embeddings *embeddings, const rush_bags *bags,
                                   const rush_tensor *gradient, const rush_optimizer *optimizer,
                                   rush_tensor **weights_gradient) {
    backward_call call = {embeddings, .gradient = gradient};
    TRY(read_rule(optimizer, &call.rule));
    return backward(&call, bags, weights_gradient);
}

rush_status rush_embeddings_add_gradients(rush_embeddings *embeddings, const rush_bags *bags,
                                          const rush_tensor *gradient, rush_tensor *const *table_gradients,
                                          rush_tensor **weights_gradient) {
    backward_call call = {embeddings, .gradient = gradient, .rule.kind = STEP_ADD_GRADIENT,
                          .table_gradients = table_gradients};
    return backward(&call, bags, weights_gradient);
}
