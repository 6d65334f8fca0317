/* Turns products with constant weights into their packed forms. All packed weights share one allocation, in
 * the order of use, so they stream from huge pages. A node that is not plainly valid is left alone, for its
 * meta function to refuse. For a GPU only convolutions are packed, which there means cuDNN's layout. */
#include "base/address_map.h"
#include "graph/passes.h"
#include "ops/convolution.h"
#include "ops/elementwise.h"
#include "ops/gpu_products.h"
#include "ops/matmul.h"
#include "ops/normalization.h"
#include "ops/recurrent.h"

#include <string.h>

enum { INPUT, WEIGHT, BIAS };

/* One weight of a node that is already in its packed form, but for the packed argument. */
typedef struct packing {
    graph_node *node;
    graph_value **weight, **argument; /* where the node has it, and where the packed copy goes */
    filter_bank bank;                 /* for all but a convolution, matrices [batches, out, in] */
    bool is_convolution;
    graph_node *batch_norm;          /* to fold in, or NULL */
    const struct packing *twin;      /* an earlier one that packs the same numbers in the same way */
    const struct packing *neighbour; /* the last before it that starts at the same address, and is no twin */
    tensor packed;
} packing;

typedef struct value_links {
    graph_node *producer, *last_user;
} value_links;

typedef struct packer {
    graph *g;
    arena scratch;
    value_links *links; /* by id, for the values that the pass starts with */
    packing *packings;
    size_t count;
} packer;

/* NULL unless it is a constant of this rank that can be packed. */
static const tensor *packable(const graph_value *v, int rank) {
    const tensor *t = constant_tensor(v);
    return t && t->storage && t->rank == rank && dtype_is_float(t->dtype) && tensor_numel(t) > 0 ? t : NULL;
}

static bool is_none(const graph_value *v) {
    return !v || (v->role == VALUE_CONSTANT && v->constant.kind == RUSH_KIND_NONE);
}

static bool equals(rush_value v, double number) {
    return is_number(&v) && number_as_float(&v) == number;
}

static rush_status add_packing(packer *pass, packing p) {
    pass->packings = arena_extend(&pass->scratch, pass->packings, pass->count, sizeof p);
    if (!pass->packings) return RUSH_OUT_OF_MEMORY;
    pass->packings[pass->count++] = p;
    return RUSH_OK;
}

static bool is_channel_vector(rush_value v, const tensor *bank) {
    return v.kind == RUSH_KIND_TENSOR && v.tensor->rank == 1 &&
           v.tensor->sizes[0] == bank->sizes[0] * bank->sizes[1] && v.tensor->dtype == bank->dtype;
}

static bool is_batch_norm_at_inference(const graph_node *node) {
    bool is = is_op(node, "aten._native_batch_norm_legit_no_training.default") ||
              ((is_op(node, "aten.batch_norm.default") || is_op(node, "aten.native_batch_norm.default") ||
                is_op(node, "aten._native_batch_norm_legit.default")) &&
               equals(constant_named(node, "training"), 0));
    for (size_t i = 1; i < node->result_count; i++)
        is &= node->results[i]->uses == 0;
    return is && node->result_count > 0 && constant_named(node, "eps").kind == RUSH_KIND_FLOAT;
}

/* The batch norm that alone reads a node's result, along the bank's out channels. A 16-bit model rounds
 * between the two operators, so it keeps both. */
static graph_node *foldable_batch_norm(const packer *pass, const graph_node *node, const tensor *bank) {
    const graph_value *result = node->results[0];
    graph_node *user = pass->links[result->id].last_user;
    if (!user || node->result_count != 1 || user->loop_depth != node->loop_depth || result->uses != 1 ||
        !result->exported || result->exported->rank != bank->rank - 1 || !is_batch_norm_at_inference(user) ||
        bank->dtype != dtype_computed_as(bank->dtype))
        return NULL;
    bool can = is_none(node->arguments[BIAS]) || is_channel_vector(constant_argument(node, BIAS), bank);
    for (int i = BATCH_NORM_WEIGHT; i <= BATCH_NORM_VARIANCE; i++)
        can &= is_channel_vector(constant_argument(user, i), bank) ||
               (i <= BATCH_NORM_BIAS && is_none(user->arguments[i]));
    return can ? user : NULL;
}

/* `matrix` is [out, in], a view of the constant `weight`. */
static rush_status make_linear(packer *pass, graph_node *node, graph_value *input, graph_value *weight,
                               graph_value *bias, tensor matrix) {
    memset(node->arguments, 0, sizeof node->arguments);
    node->arguments[INPUT] = input;
    node->arguments[WEIGHT] = weight;
    node->arguments[BIAS] = bias;
    TRY(op_lookup("rush.packed_linear.default", &node->op));
    tensor bank = view_unsqueeze(&matrix, 0);
    return add_packing(pass, (packing){node,
                                       &node->arguments[WEIGHT],
                                       argument_named(node, "packed"),
                                       {bank},
                                       .batch_norm = foldable_batch_norm(pass, node, &bank)});
}

static bool ends_in(const tensor *batch, const tensor *matrix) {
    return batch && batch->rank >= 2 && batch->sizes[batch->rank - 2] == matrix->sizes[0] &&
           batch->sizes[batch->rank - 1] == matrix->sizes[1];
}

/* The constant that a bmm's second operand repeats for every batch, which is how a linear layer decomposes
 * when its input is not contiguous. With a dynamic batch, the expansion is still in the graph. */
static graph_value *repeated_matrix(const packer *pass, graph_value *v) {
    const tensor *batch = packable(v, 3);
    if (batch) return batch->sizes[0] == 1 || batch->strides[0] == 0 ? v : NULL;
    const tensor *exported = v->exported;
    const graph_node *node = pass->links[v->id].producer;
    if (node && node->arguments[0] &&
        (is_op(node, "aten.reshape.default") || is_op(node, "aten.view.default")))
        node = pass->links[node->arguments[0]->id].producer;
    if (!node || !is_op(node, "aten.expand.default")) return NULL;
    const tensor *matrix = packable(node->arguments[0], 2);
    return matrix && ends_in(exported, matrix) && ends_in(node->results[0]->exported, matrix) &&
                   matrix->sizes[0] > 1 && matrix->sizes[1] > 1
               ? node->arguments[0]
               : NULL;
}

static rush_status choose_product(packer *pass, graph_node *node) {
    graph_value **a = node->arguments;
    if (is_op(node, "aten.linear.default") && packable(a[1], 2))
        return make_linear(pass, node, a[0], a[1], a[2], *constant_tensor(a[1]));
    if ((is_op(node, "aten.mm.default") || is_op(node, "aten.matmul.default")) && packable(a[1], 2))
        return make_linear(pass, node, a[0], a[1], NULL, view_transpose(constant_tensor(a[1]), 0, 1));
    if (is_op(node, "aten.addmm.default") && packable(a[2], 2) && equals(constant_named(node, "beta"), 1) &&
        equals(constant_named(node, "alpha"), 1))
        return make_linear(pass, node, a[1], a[2], a[0], view_transpose(constant_tensor(a[2]), 0, 1));
    graph_value *weight = is_op(node, "aten.bmm.default") && a[1] ? repeated_matrix(pass, a[1]) : NULL;
    if (!weight) return RUSH_OK;
    weight->uses += weight != a[1];
    tensor matrix = *constant_tensor(weight);
    if (matrix.rank == 3) matrix = view_select(&matrix, 0, 0);
    return make_linear(pass, node, a[0], weight, NULL, view_transpose(&matrix, 0, 1));
}

/* Arguments move to the parameters of the same name. */
static rush_status make_packed_convolution(graph *g, graph_node *node, bool transposed) {
    graph_node old = *node;
    memset(node->arguments, 0, sizeof node->arguments);
    TRY(op_lookup("rush.packed_convolution.default", &node->op));
    for (int i = 0; i < old.op->schema.parameter_count; i++) {
        const parameter *p = &old.op->schema.parameters[i];
        int index =
            schema_find_parameter(&node->op->schema, p->type == TYPE_STRING ? "padding_name" : p->name);
        if (index >= 0) node->arguments[index] = old.arguments[i];
    }
    return graph_add_constant(g, rush_value_bool(transposed), argument_named(node, "transposed"));
}

static rush_status choose_convolution(packer *pass, graph_node *node) {
    int variant = node->op->row->variant;
    const tensor *weight = constant_tensor(node->arguments[WEIGHT]);
    int axes = variant || !weight ? variant % CONVOLUTION_TRANSPOSED : weight->rank - 2;
    rush_value groups = constant_named(node, "groups");
    rush_value transposed =
        variant ? rush_value_bool(variant > CONVOLUTION_TRANSPOSED) : constant_named(node, "transposed");
    if (axes < 1 || axes > MAX_FILTER_AXES || !packable(node->arguments[WEIGHT], axes + 2) ||
        transposed.kind != RUSH_KIND_BOOL || groups.kind != RUSH_KIND_INT || groups.integer <= 0 ||
        weight->sizes[0] % groups.integer != 0)
        return RUSH_OK;
    TRY(make_packed_convolution(pass->g, node, transposed.boolean));
    filter_bank bank = as_filter_bank(weight, groups.integer, transposed.boolean);
    return add_packing(pass, (packing){node, &node->arguments[WEIGHT], argument_named(node, "packed"), bank,
                                       true, foldable_batch_norm(pass, node, &bank.weight)});
}

/* A layer has its weights in a list, and a cell has four arguments. */
static rush_status choose_recurrent(packer *pass, graph_node *node) {
    enum { WEIGHTS = 2, CELL_WEIGHTS = 4 };
    graph_value *list = node->arguments[WEIGHTS];
    bool is_layer = list && list->role == VALUE_LIST;
    graph_value **weights = is_layer ? list->items : &node->arguments[WEIGHTS];
    size_t count = is_layer ? list->item_count : CELL_WEIGHTS;
    if (count == 0 || !packable(weights[0], 2)) return RUSH_OK;
    int gates = recurrent_gates(node->op->row);
    const char *name =
        arena_format(&pass->scratch, "rush.packed_%s", rush_op_name(node->op) + strlen("aten."));
    if (!name) return RUSH_OUT_OF_MEMORY;
    TRY(op_lookup(name, &node->op));
    TRY(graph_add_list(pass->g, count, argument_named(node, "packed")));
    graph_value **packed = (*argument_named(node, "packed"))->items;
    for (size_t i = 0; i < count; i++) {
        TRY(graph_add_constant(pass->g, rush_value_none(), &packed[i]));
        const tensor *matrix = packable(weights[i], 2);
        if (!matrix) continue;
        tensor by_gate = split_by_gate(matrix, gates, constant_tensor(weights[0])->sizes[0]);
        TRY(add_packing(pass, (packing){node, &weights[i], &packed[i], {by_gate}}));
    }
    return RUSH_OK;
}

static rush_status choose_experts(packer *pass, graph_node *node) {
    enum { ENDS = 2 };
    const tensor *experts = packable(node->arguments[WEIGHT], 3);
    bool is_plain = experts && !is_none(node->arguments[ENDS]);
    for (int i = ENDS + 1; i < MAX_PARAMETERS; i++)
        is_plain &= is_none(node->arguments[i]);
    if (!is_plain) return RUSH_OK;
    node->arguments[ENDS + 2] = NULL;
    TRY(op_lookup("rush.packed_experts.default", &node->op));
    return add_packing(pass, (packing){node,
                                       &node->arguments[WEIGHT],
                                       argument_named(node, "packed"),
                                       {view_transpose(experts, 1, 2)}});
}

static rush_status choose(packer *pass) {
    graph *g = pass->g;
    pass->links = ARENA_NEW(&pass->scratch, value_links, g->value_count);
    if (!pass->links) return RUSH_OUT_OF_MEMORY;
    for (graph_node *node = g->nodes; node < g->nodes + g->node_count; node++) {
        if (node->arguments[0]) pass->links[node->arguments[0]->id].last_user = node;
        for (size_t i = 0; i < node->result_count; i++)
            pass->links[node->results[i]->id].producer = node;
    }
    for (graph_node *node = g->nodes; node < g->nodes + g->node_count; node++) {
        if (node->op->form != FORM_FUNCTIONAL || node->result_count == 0) continue;
        if (is_convolution(node->op->row))
            TRY(choose_convolution(pass, node));
        else if (is_for_gpu(g))
            continue;
        else if (recurrent_gates(node->op->row))
            TRY(choose_recurrent(pass, node));
        else if (is_experts_product(node->op->row))
            TRY(choose_experts(pass, node));
        else if (!was_exported_sparse(node->arguments[0]) && !was_exported_sparse(node->arguments[1]))
            TRY(choose_product(pass, node));
    }
    return RUSH_OK;
}

/* A stride or a dilation that is left out is 1. */
static bool is_all_ones(graph_node *node, const char *name) {
    const graph_value *v = *argument_named(node, name);
    bool is = !v || v->role == VALUE_LIST;
    for (size_t i = 0; v && i < v->item_count; i++)
        is &= v->items[i]->role == VALUE_CONSTANT && equals(v->items[i]->constant, 1);
    return is;
}

/* Its filters are four times as large, so the weights may grow only by a share and an allowance. The earliest
 * layers, which have the most pixels for each weight, come first. */
static rush_status choose_winograd(packer *pass) {
    enum { SHARE = 5, ALLOWANCE_BYTES = 24 << 20, GROWTH = 3 };
    int64_t room = ALLOWANCE_BYTES;
    for (const packing *p = pass->packings; p < pass->packings + pass->count; p++)
        room += min64(tensor_bytes(&p->bank.weight) / SHARE, MAX_TENSOR_BYTES - room);
    for (packing *p = pass->packings; p < pass->packings + pass->count; p++) {
        const tensor *example = p->node->results[0]->exported;
        int64_t growth = GROWTH * tensor_bytes(&p->bank.weight);
        if (!p->is_convolution || !example || growth > room || !gains_by_winograd(&p->bank, example) ||
            !is_all_ones(p->node, "stride") || !is_all_ones(p->node, "dilation"))
            continue;
        room -= growth;
        p->bank.by_winograd = true;
        TRY(graph_add_constant(pass->g, rush_value_bool(true), argument_named(p->node, "by_winograd")));
    }
    return RUSH_OK;
}

/* By storage, not by value: a decomposed graph permutes a shared weight afresh for each use. */
static bool are_twins(const packing *a, const packing *b) {
    return same_view(&a->bank.weight, &b->bank.weight) && a->is_convolution == b->is_convolution &&
           a->bank.transposed == b->bank.transposed && a->bank.by_winograd == b->bank.by_winograd;
}

/* `latest` has, by its weight's address, the last packing that others could be twins of. */
static void find_twin(packing *p, address_map *latest) {
    if (p->batch_norm) return;
    const void *address = rush_tensor_const_data(&p->bank.weight);
    const mapped_value *found = address_map_find(latest, address);
    p->twin = p->neighbour = found ? found->pointer : NULL;
    while (p->twin && !are_twins(p->twin, p))
        p->twin = p->twin->neighbour;
    if (!p->twin) address_map_put(latest, address, (mapped_value){p});
}

/* Places the packed weights from the start of one storage. */
static rush_status lay_out(packer *pass, int64_t *bytes) {
    address_map latest;
    TRY(address_map_in_arena(&pass->scratch, pass->count, &latest));
    for (size_t i = 0; i < pass->count; i++) {
        packing *p = &pass->packings[i];
        find_twin(p, &latest);
        if (p->twin) continue;
        p->packed = is_for_gpu(pass->g) ? describe_gpu_filters(&(op_context){.tf32 = pass->g->tf32},
                                                               constant_tensor(*p->weight))
                    : p->is_convolution ? describe_packed_filters(&p->bank)
                                        : describe_packed(&p->bank.weight);
        p->packed.offset = *bytes / dtype_size(p->packed.dtype);
        *bytes += round_up(tensor_bytes(&p->packed), CACHE_LINE);
        if (*bytes > MAX_TENSOR_BYTES) return out_of_memory();
    }
    return RUSH_OK;
}

/* Scales the bank, replaces the bias, and takes the batch norm's place. */
static rush_status fold_batch_norm(graph *g, op_context *context, packing *p) {
    graph_node *norm = p->batch_norm;
    tensor *bank = &p->bank.weight;
    graph_value **bias = &p->node->arguments[BIAS];
    statistics s = {constant_argument(norm, BATCH_NORM_MEAN), constant_argument(norm, BATCH_NORM_VARIANCE),
                    constant_argument(norm, BATCH_NORM_WEIGHT), constant_argument(norm, BATCH_NORM_BIAS),
                    constant_named(norm, "eps").real};
    affine a = emit_affine(context, &s, bank->dtype);
    if (!is_none(*bias))
        a.shift = COMPUTE(context, bank->dtype, FN_add_product, operand(&a.shift), (*bias)->constant,
                          operand(&a.scale));
    TRY(context->status);
    tensor scale = view_split_dim(&a.scale, 0, bank->sizes[0]);
    scale = view_repeated(&scale, 2, bank->rank - 2, bank->sizes + 2);
    *bank = COMPUTE(context, bank->dtype, FN_mul, operand(bank), operand(&scale));
    TRY(context->status);
    p->node->results = norm->results;
    norm->op = NULL;
    return graph_add_constant(g, operand(&a.shift), bias);
}

/* Copies a bank into a weight with ATen's sizes. */
static void emit_unbanked(op_context *context, const tensor *weight, const filter_bank *bank) {
    filter_bank to = as_filter_bank(weight, bank->weight.sizes[0], bank->transposed);
    emit_copy(context, &to.weight, &bank->weight);
}

/* The node keeps only its weight's sizes, which for a linear layer are [out, in] whatever it began as. */
static rush_status pack(graph *g, op_context *context, packing *p) {
    const tensor *weight = constant_tensor(*p->weight);
    tensor sizes_only =
        is_op(p->node, "rush.packed_linear.default") ? view_select(&p->bank.weight, 0, 0) : *weight;
    sizes_only.storage = NULL;
    if (p->batch_norm) TRY(fold_batch_norm(g, context, p));
    if (p->twin)
        p->packed = p->twin->packed;
    else if (is_for_gpu(g))
        emit_unbanked(context, &p->packed, &p->bank);
    else if (p->is_convolution)
        emit_pack_filters(context, &p->packed, &p->bank);
    else
        emit_pack(context, &p->packed, &p->bank.weight);
    TRY(context->status);
    storage_evict(weight->storage);
    drop_use(*p->weight);
    TRY(graph_add_constant(g, operand(&sizes_only), p->weight));
    return graph_add_constant(g, operand(&p->packed), p->argument);
}

rush_status pack_weights(graph *g, int threads) {
    packer pass = {g};
    int64_t bytes = 0;
    storage *memory = NULL;
    rush_status status = choose(&pass);
    if (status == RUSH_OK && !is_for_gpu(g)) status = choose_winograd(&pass);
    if (status == RUSH_OK) status = lay_out(&pass, &bytes);
    if (status == RUSH_OK && (double)bytes > g->allowance) {
        error_set("the packed weights take too much memory");
        status = past_allowance();
    }
    if (status == RUSH_OK) status = storage_allocate(bytes, &memory);
    for (size_t i = 0; i < pass.count && status == RUSH_OK; i++) {
        op_context context = {.threads = threads};
        pass.packings[i].packed.storage = memory;
        status = pack(g, &context, &pass.packings[i]);
        context_free(&context);
    }
    storage_release(memory);
    arena_free(&pass.scratch);
    if (status == RUSH_OK) remove_dead_code(g);
    return status;
}
