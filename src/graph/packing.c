/* Turns matmuls and convolutions with constant weights into their packed forms. All packed weights share one
 * allocation, in the order of use, so they stream from huge pages. A node that is not plainly valid is left
 * alone, for its meta function to refuse. */
#include "graph/passes.h"
#include "ops/convolution.h"
#include "ops/elementwise.h"
#include "ops/indexing.h"
#include "ops/matmul.h"
#include "ops/normalization.h"

#include <string.h>

enum { INPUT, WEIGHT, BIAS, LINEAR_PACKED, CONV_GROUPS = 6, CONV_PACKED };

typedef struct packing {
    graph_node *node;
    graph_node *batch_norm; /* to fold in, or NULL */
    graph_value *input, *weight, *bias;
    int64_t groups;             /* 0 for a matmul */
    bool is_transposed;         /* the weight is [in, out] */
    const struct packing *twin; /* an earlier node that packs the same weight in the same way */
    tensor packed;
} packing;

typedef struct value_links {
    graph_node *last_user;
    const packing *packed_by;
} value_links;

static const tensor *constant_tensor(const graph_value *v) {
    return v && v->role == VALUE_CONSTANT && v->constant.kind == RUSH_KIND_TENSOR ? v->constant.tensor : NULL;
}

static bool is_none(const graph_value *v) {
    return !v || (v->role == VALUE_CONSTANT && v->constant.kind == RUSH_KIND_NONE);
}

static bool argument_equals(const graph_node *node, int index, double number) {
    rush_value v = constant_argument(node, index);
    return is_number(&v) && number_as_float(&v) == number;
}

static bool recognize(graph_node *node, packing *p) {
    graph_value **a = node->arguments;
    if (is_op(node, "aten.linear.default") || is_op(node, "aten.conv2d.default"))
        *p = (packing){node, NULL, a[0], a[1], a[2]};
    else if (is_op(node, "aten.mm.default") || is_op(node, "aten.matmul.default"))
        *p = (packing){node, NULL, a[0], a[1], .is_transposed = true};
    else if (is_op(node, "aten.addmm.default") && argument_equals(node, 3, 1) && argument_equals(node, 4, 1))
        *p = (packing){node, NULL, a[1], a[2], a[0], .is_transposed = true};
    else
        return false;
    const tensor *weight = constant_tensor(p->weight);
    if (!weight || !dtype_is_float(weight->dtype) || tensor_numel(weight) == 0 || node->result_count != 1)
        return false;
    if (!is_op(node, "aten.conv2d.default")) return weight->rank == 2;
    rush_value groups = constant_argument(node, CONV_GROUPS);
    p->groups = groups.kind == RUSH_KIND_INT ? groups.integer : 0;
    return weight->rank == 4 && p->groups > 0 && weight->sizes[0] % p->groups == 0;
}

static bool is_channel_vector(const graph_value *v, const tensor *weight) {
    const tensor *t = constant_tensor(v);
    return t && t->rank == 1 && t->sizes[0] == weight->sizes[0] && t->dtype == weight->dtype;
}

/* A 16-bit model rounds between the two operators, so it keeps both. */
static bool can_fold_batch_norm(const packing *p, const graph_node *user) {
    const tensor *weight = constant_tensor(p->weight);
    const graph_value *result = p->node->results[0];
    if (!p->groups || !user || result->uses != 1 || !result->exported || result->exported->rank != 4 ||
        !is_op(user, "aten.batch_norm.default") || user->arguments[BATCH_NORM_INPUT] != result ||
        user->result_count != 1 || weight->dtype != dtype_computed_as(weight->dtype))
        return false;
    bool can = argument_equals(user, BATCH_NORM_TRAINING, 0) &&
               constant_argument(user, BATCH_NORM_EPSILON).kind == RUSH_KIND_FLOAT &&
               (is_none(p->bias) || is_channel_vector(p->bias, weight));
    for (int i = BATCH_NORM_WEIGHT; i <= BATCH_NORM_VARIANCE; i++)
        can &= is_channel_vector(user->arguments[i], weight) ||
               (i <= BATCH_NORM_BIAS && is_none(user->arguments[i]));
    return can;
}

/* The weight as aten.linear or aten.conv2d takes it. */
static tensor oriented_weight(const packing *p) {
    const tensor *weight = constant_tensor(p->weight);
    return p->is_transposed ? view_transpose(weight, 0, 1) : *weight;
}

/* Scales `weight`, replaces the bias, and takes the batch norm's place. */
static rush_status fold_batch_norm(graph *g, op_context *context, packing *p, tensor *weight) {
    graph_node *norm = p->batch_norm;
    statistics s = {constant_argument(norm, BATCH_NORM_MEAN), constant_argument(norm, BATCH_NORM_VARIANCE),
                    constant_argument(norm, BATCH_NORM_WEIGHT), constant_argument(norm, BATCH_NORM_BIAS),
                    constant_argument(norm, BATCH_NORM_EPSILON).real};
    affine a = emit_affine(context, &s, weight->dtype);
    if (!is_none(p->bias))
        a.shift = COMPUTE(context, weight->dtype, FN_add_product, operand(&a.shift), p->bias->constant,
                          operand(&a.scale));
    tensor scale = view_placed_at(&a.scale, 0, weight->rank);
    *weight = COMPUTE(context, weight->dtype, FN_mul, operand(weight), operand(&scale));
    TRY(context->status);
    p->node->results = norm->results;
    norm->op = NULL;
    return graph_add_constant(g, operand(&a.shift), &p->bias);
}

static rush_status pack(graph *g, op_context *context, packing *p) {
    tensor weight = oriented_weight(p);
    tensor sizes_only = weight;
    sizes_only.storage = NULL;
    if (p->batch_norm) TRY(fold_batch_norm(g, context, p, &weight));
    if (p->twin) {
        p->packed = p->twin->packed;
    } else if (p->groups) {
        emit_pack_filters(context, &p->packed, &weight, p->groups);
    } else {
        tensor matrices = view_unsqueeze(&weight, 0);
        emit_pack(context, &p->packed, &matrices);
    }
    TRY(context->status);
    storage_evict(constant_tensor(p->weight)->storage);
    drop_use(p->weight);

    graph_value **arguments = p->node->arguments;
    if (!p->groups) memset(arguments, 0, sizeof p->node->arguments);
    arguments[INPUT] = p->input;
    arguments[BIAS] = p->bias;
    TRY(graph_add_constant(g, operand(&sizes_only), &arguments[WEIGHT]));
    TRY(graph_add_constant(g, operand(&p->packed), &arguments[p->groups ? CONV_PACKED : LINEAR_PACKED]));
    return op_lookup(p->groups ? "rush.packed_conv2d.default" : "rush.packed_linear.default", &p->node->op);
}

/* Finds what to pack, and lays it out from the start of one storage. */
static rush_status choose(graph *g, value_links *links, packing *packings, size_t *count, int64_t *bytes) {
    for (graph_node *node = g->nodes; node < g->nodes + g->node_count; node++) {
        if (node->arguments[0]) links[node->arguments[0]->id].last_user = node;
    }
    for (graph_node *node = g->nodes; node < g->nodes + g->node_count; node++) {
        packing *p = &packings[*count];
        if (!recognize(node, p)) continue;
        ++*count;
        graph_node *user = links[node->results[0]->id].last_user;
        if (can_fold_batch_norm(p, user)) p->batch_norm = user;
        const packing *earlier = p->batch_norm ? NULL : links[p->weight->id].packed_by;
        if (earlier && earlier->groups == p->groups && earlier->is_transposed == p->is_transposed) {
            p->twin = earlier;
            continue;
        }
        if (!p->batch_norm) links[p->weight->id].packed_by = p;
        tensor weight = oriented_weight(p);
        tensor matrices = view_unsqueeze(&weight, 0);
        p->packed = p->groups ? describe_packed_filters(&weight, p->groups) : describe_packed(&matrices);
        p->packed.offset = *bytes / dtype_size(p->packed.dtype);
        *bytes += round_up(tensor_bytes(&p->packed), CACHE_LINE);
        if (*bytes > MAX_TENSOR_BYTES) return out_of_memory();
    }
    return RUSH_OK;
}

rush_status pack_weights(graph *g, int threads) {
    arena scratch = {0};
    value_links *links = ARENA_NEW(&scratch, value_links, g->value_count);
    packing *packings = ARENA_NEW(&scratch, packing, g->node_count);
    size_t count = 0;
    int64_t bytes = 0;
    storage *memory = NULL;
    rush_status status = links && packings ? choose(g, links, packings, &count, &bytes) : RUSH_OUT_OF_MEMORY;
    if (status == RUSH_OK) status = storage_allocate(bytes, &memory);
    for (size_t i = 0; i < count && status == RUSH_OK; i++) {
        op_context context = {.threads = threads};
        packings[i].packed.storage = memory;
        status = pack(g, &context, &packings[i]);
        context_free(&context);
    }
    storage_release(memory);
    arena_free(&scratch);
    if (status == RUSH_OK) remove_dead_code(g);
    return status;
}
