/* A model as its file has it: operator calls in order, and jumps, over values. Passes rewrite it once, at
 * load. */
#ifndef RUSH_GRAPH_GRAPH_H
#define RUSH_GRAPH_GRAPH_H

#include "graph/expression.h"
#include "ops/control.h"
#include "ops/table.h"

#include <jansson.h>
#include <string.h>

typedef enum value_role { VALUE_CONSTANT, VALUE_LIST, VALUE_INPUT, VALUE_STATE, VALUE_RESULT } value_role;

typedef struct graph_value {
    value_role role;
    size_t id;
    const char *name;    /* of a weight or buffer */
    rush_value constant; /* of a constant, or a state's first value; the graph owns a tensor's handle */
    struct graph_value **items;
    size_t item_count;
    size_t state_index;     /* which of the graph's state storages it views */
    const tensor *exported; /* the dtype, and example sizes and strides, that PyTorch saw; may be NULL */

    /* Values that may share memory form a group, whose leader holds the facts about it. */
    struct graph_value *leader;
    bool group_is_written, group_is_external, group_is_layout_sensitive, group_is_needed;
    bool group_shows_layout; /* to an operator such as as_strided */
    bool is_fresh;           /* a result that views none of its arguments */
    bool is_fixed_view;      /* a weight, or a view of one that no input changes */
    size_t uses;
    size_t defined_from, needed_until; /* positions among the final nodes; the second is past its last use */
} graph_value;

typedef struct graph_node {
    const rush_op *op;
    graph_value *arguments[MAX_PARAMETERS]; /* by the schema; NULL for one left at its default */
    graph_value **results;
    size_t result_count;
    const char *name, *source;  /* the source, a file and line, may be NULL */
    const rush_op *exported_op; /* what messages call it, whatever the passes made of it */
    int loop_depth;
    bool is_too_large_to_fold;
} graph_node;

typedef struct size_symbol {
    const char *name;
    int64_t min, max;
} size_symbol;

/* With no value, it is a non-tensor that export fixed to its example. An int's size is sizes[0]. */
typedef struct graph_input {
    const char *name, *type;
    graph_value *value;
    rush_value example;
    const expression *sizes[RUSH_MAX_RANK];
    bool is_written;
} graph_input;

typedef struct graph_output {
    graph_value *value;
    const char *type;
} graph_output;

typedef struct guard {
    const char *text;
    const expression *condition;
} guard;

/* What to add to a message about a guard. Export records an example's strides if it is a view. */
static inline const char *guard_advice(const char *text) {
    if (strstr(text, "._base") || strstr(text, ".stride()"))
        return "; if the example input was a slice, export again with its clone()";
    return strstr(text, ") != 1") ? "; export assumes that a size is not 1, unless "
                                    "torch.fx.experimental._config.backed_size_oblivious is set"
                                  : "";
}

typedef struct graph {
    arena memory;
    graph_value **values;
    graph_node *nodes;
    graph_input *inputs;
    graph_output *outputs;
    size_symbol *symbols;
    guard *guards;
    storage **states; /* the distinct storages that the model writes; values hold them */
    size_t value_count, node_count, input_count, output_count, symbol_count, guard_count, state_count;
    rush_device device; /* where requests run */
    bool is_uploaded;   /* until then, the constants of a model for a GPU are on the CPU */
    bool is_plan_only;
    int64_t uploaded_bytes;
    double allowance; /* of op_context, for all that the passes compute; it follows from the file's size */
    tf32_rule tf32;
    bool has_jumps;
    bool needs_exported_order; /* of its inputs' dimensions in memory; see layouts.c */
    uint64_t fingerprint;      /* of the operators and shapes, but not of the weights */
    json_t *description;       /* what only the file knows; see docs/c-api.md */
} graph;

static inline bool is_for_gpu(const graph *g) {
    return g->device.type == RUSH_DEVICE_CUDA;
}

/* What keeps a small file from taking much memory or time to load. */
enum { BASE_ALLOWANCE_GIB = 4, ALLOWANCE_PER_FILE_BYTE = 1000 };

static inline rush_status past_allowance(void) {
    return FAIL(RUSH_UNSUPPORTED,
                "%s; loading may go through %d GiB of constants, and %d times the file's size; save the "
                "result as a buffer",
                rush_last_error(), BASE_ALLOWANCE_GIB, ALLOWANCE_PER_FILE_BYTE);
}

void graph_free(graph *g);

RUSH_MUST_USE rush_status graph_add_value(graph *g, value_role role, graph_value **added);
/* A tensor gets a handle of its own. Text and items must outlive the graph. */
RUSH_MUST_USE rush_status graph_add_constant(graph *g, rush_value constant, graph_value **added);
RUSH_MUST_USE rush_status graph_add_list(graph *g, size_t count, graph_value **added);
RUSH_MUST_USE rush_status graph_add_node(graph *g, const graph_node *node);

/* Lets go of a constant's tensor. */
void release_constant(graph_value *v);

graph_value *group_of(graph_value *v);
void join_groups(graph_value *a, graph_value *b);

static inline bool is_op(const graph_node *node, const char *name) {
    return strcmp(rush_op_name(node->op), name) == 0;
}

static inline bool is_item(const graph_node *node) {
    return is_op(node, "aten.item.default") || is_op(node, "aten._local_scalar_dense.default");
}

/* These two need analyze_lifetimes. */
static inline size_t jump_target(const graph_node *jump) {
    return jump->arguments[CONTROL_PLACE]->defined_from;
}

static inline bool is_needed_at(const graph_value *v, size_t position) {
    return v->role >= VALUE_INPUT && v->defined_from <= position && position < v->needed_until;
}

/* Not for a list. `environment` has, by id, each value that is not constant. */
static inline rush_value value_in(const rush_value *environment, const graph_value *v) {
    return v->role == VALUE_CONSTANT || !environment ? v->constant : environment[v->id];
}

/* Also true of a list of constants, and of an argument that is left out. */
bool is_constant(const graph_value *v);

/* A constant argument, or its default; RUSH_KIND_DEFAULT if it is not constant. Lists are not looked into. */
rush_value constant_argument(const graph_node *node, int index);

/* NULL unless it is one, and strided. Accepts NULL. */
static inline const tensor *constant_tensor(const graph_value *v) {
    bool is_one = v && v->role == VALUE_CONSTANT && v->constant.kind == RUSH_KIND_TENSOR;
    return is_one && !is_sparse(v->constant.tensor) ? v->constant.tensor : NULL;
}

/* Accepts NULL. */
static inline bool was_exported_sparse(const graph_value *v) {
    return v && v->exported && is_sparse(v->exported);
}

/* None if the schema has no such parameter. */
static inline rush_value constant_named(const graph_node *node, const char *name) {
    int index = schema_find_parameter(&node->op->schema, name);
    return index < 0 ? rush_value_none() : constant_argument(node, index);
}

static inline graph_value **argument_named(graph_node *node, const char *name) {
    return &node->arguments[schema_find_parameter(&node->op->schema, name)];
}

/* Whatever device a file names, or a constant is on before it is uploaded, stands for the context's. */
RUSH_MUST_USE rush_status adopt_device(op_context *context, rush_value *v);

/* Calls a node's operator and gives its results, in order. `environment` may be NULL if all
 * its arguments are constant. A failure names the node. */
RUSH_MUST_USE rush_status invoke_node(op_context *context, const graph_node *node,
                                      const rush_value *environment, const rush_value **results);

/* Puts the operator's name and source line before a failure's message. */
rush_status error_at_node(rush_status status, const graph_node *node);

#endif
