/* The JSON reports of docs/c-api.md. */
#include "base/text.h"
#include "device/memory.h"
#include "graph/input_check.h"
#include "graph/model.h"

#include <rushlight/runtime.h>

#include <stdlib.h>

/* Appends to the array under `key`, and takes the item. Any NULL, from a failed allocation, gives false. */
static bool append(json_t *object, const char *key, json_t *item) {
    return json_array_append_new(json_object_get(object, key), item) == 0;
}

/* Takes the report. The text comes from malloc, whatever allocator the program has given jansson. */
static rush_status finish(json_t *report, bool complete, char **text) {
    size_t length = complete ? json_dumpb(report, NULL, 0, 0) : 0;
    char *printed = length ? calloc(length + 1, 1) : NULL;
    complete = printed && json_dumpb(report, printed, length, 0) == length;
    json_decref(report);
    if (!complete) {
        free(printed);
        return out_of_memory();
    }
    *text = printed;
    return RUSH_OK;
}

static bool describe_signature(const graph *g, json_t *report) {
    bool complete = true;
    for (const graph_input *input = g->inputs; input < g->inputs + g->input_count; input++) {
        complete &= append(report, "inputs",
                           json_pack("{ss ss sb sb}", "name", input->name, "type", input->type, "fixed",
                                     !input->value, "written", input->is_written));
    }
    for (size_t i = 0; i < g->output_count; i++)
        complete &= append(report, "outputs",
                           json_pack("{so ss}", "name", json_sprintf("%zu", i), "type", g->outputs[i].type));
    for (const size_symbol *s = g->symbols; s < g->symbols + g->symbol_count; s++) {
        complete &= append(report, "symbols",
                           json_pack("{ss so so}", "name", s->name, "min",
                                     s->min == INT64_MIN ? json_null() : json_integer(s->min), "max",
                                     s->max == INT64_MAX ? json_null() : json_integer(s->max)));
    }
    for (size_t i = 0; i < g->guard_count; i++)
        complete &= append(report, "guards", json_string(g->guards[i].text));
    return complete;
}

/* Dropout calls its flag `train`, batch norm `training`, and attention has only a probability. */
static bool is_in_training_mode(const graph *g) {
    static const char *const flags[] = {"train", "training", "dropout_p"};
    for (const graph_node *node = g->nodes; node < g->nodes + g->node_count; node++) {
        /* Instance norm decomposes into this, whose flag is always set. */
        if (is_op(node, "aten._native_batch_norm_legit.no_stats")) continue;
        for (size_t i = 0; i < COUNT_OF(flags); i++) {
            int index = schema_find_parameter(&node->op->schema, flags[i]);
            rush_value flag = index < 0 ? rush_value_none() : constant_argument(node, index);
            if (is_number(&flag) && number_as_float(&flag) != 0) return true;
        }
    }
    return false;
}

rush_status describe_graph(graph *g) {
    json_t *report = json_pack("{s[] s[] s[] s[] s[] s{} sb}", "inputs", "outputs", "symbols", "guards",
                               "state", "operators", "training", is_in_training_mode(g));
    bool complete = describe_signature(g, report) && json_object_update(report, g->description) == 0;
    for (size_t i = 0; i < g->value_count; i++) {
        if (g->values[i]->role == VALUE_STATE)
            complete &= append(report, "state", json_string(g->values[i]->name));
    }
    json_t *operators = json_object_get(report, "operators");
    for (size_t i = 0; i < g->node_count; i++) {
        const char *name = rush_op_name(g->nodes[i].op);
        if (has_prefix(name, "rush.")) continue;
        json_int_t count = json_integer_value(json_object_get(operators, name));
        complete &= json_object_set_new(operators, name, json_integer(count + 1)) == 0;
    }
    json_decref(g->description);
    g->description = report;
    return complete ? RUSH_OK : out_of_memory();
}

rush_status describe_model(const rush_model *model, char **text) {
    const generated_kernels *kernels = &model->generated;
    const char *set = NULL;
    TRY(rush_isa(&set));
    /* A compiler's messages need not be UTF-8. */
    json_t *problem = kernels->problem ? json_string(kernels->problem) : json_null();
    json_t *report =
        json_pack("{ss si ss s{sI ss? so}}", "device", device_text(model->graph.device).text, "threads",
                  model->options.threads, "isa", set, "generated", "count", (json_int_t)kernels->count,
                  "origin", kernels->origin, "problem",
                  problem ? problem : json_string("running on the built-in kernels: the C compiler failed"));
    return finish(report, json_object_update(report, model->graph.description) == 0, text);
}

static bool report_step(json_t *report, const step_facts *f, const double *seconds, int runs) {
    json_t *step = json_pack(
        "{ss ss ss ss? ss ss? sf sf}", "node", f->node ? f->node->name : "output", "operator",
        f->node ? rush_op_name(f->node->exported_op) : "aten.contiguous.default", "kernel", f->label, "fused",
        f->fused, "output", f->output.rank < 0 ? "" : tensor_text(&f->output).text, "source",
        f->node ? f->node->source : NULL, "flops", f->flops, "bytes", f->bytes);
    bool complete = !seconds || json_object_set_new(step, "seconds", json_real(*seconds / runs)) == 0;
    return append(report, "steps", step) && complete;
}

static rush_status report_plans(const timed_plan *plans, size_t count, int runs, rush_value *result) {
    json_int_t slab_bytes = 0;
    json_int_t folded = 0;
    bool reaches_end = false;
    for (size_t i = 0; i < count; i++) {
        slab_bytes = max64(slab_bytes, plans[i].plan->slab_bytes);
        folded += (json_int_t)plans[i].plan->folded_count;
        reaches_end |= plans[i].plan->end.is_last;
    }
    json_t *report = json_pack("{sI sI sb s[]}", "slab_bytes", slab_bytes, "folded_steps", folded, "complete",
                               reaches_end, "steps");
    bool complete = report;
    for (const timed_plan *t = plans; t < plans + count; t++) {
        const plan *p = t->plan;
        step_facts eager = {p->end.eager, "eager", .output.rank = -1};
        for (size_t i = 0; i < p->step_count + (eager.node != NULL); i++)
            complete &= report_step(report, i < p->step_count ? &p->facts[i] : &eager,
                                    t->seconds ? &t->seconds[i] : NULL, runs);
    }
    char *text = NULL;
    TRY(finish(report, complete, &text));
    *result = rush_value_string(text);
    return RUSH_OK;
}

rush_status rush_model_plan(const rush_model *model, const rush_value *inputs, size_t input_count,
                            rush_value *report) {
    TRY(check_input_types(&model->graph, inputs, input_count));
    arena scratch = {0};
    timed_plan first = {0};
    rush_status status = model_find_plan(model, &(segment_start){inputs}, &scratch, &first.plan);
    if (status == RUSH_OK) status = report_plans(&first, 1, 0, report);
    plan_release(first.plan);
    arena_free(&scratch);
    return status;
}

rush_status rush_model_profile(const rush_model *model, rush_state *state, const rush_value *inputs,
                               size_t input_count, int runs, rush_value *report) {
    REQUIRE(runs > 0, "a profile needs at least one run");
    timings times = {0};
    rush_status status = RUSH_OK;
    for (int run = 0; run < runs && status == RUSH_OK; run++)
        status = model_run(model, state, inputs, input_count, NULL, &times);
    if (status == RUSH_OK) status = report_plans(times.plans, times.count, runs, report);
    for (size_t i = 0; i < times.count; i++)
        plan_release(times.plans[i].plan);
    arena_free(&times.memory);
    return status;
}
