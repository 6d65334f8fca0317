/* Expressions, buffers and statements. All live in a context, which one thread uses at a time. */
#ifndef RUSH_TE_IR_H
#define RUSH_TE_IR_H

#include "base/arena.h"
#include "kernels/pointwise.h"
#include "tensor/dtype.h"

/* A tensor's dimensions, and a few more for the temporaries that schedules make. */
#define TE_MAX_RANK 12
/* Builders refuse a deeper expression, so a walk with small frames may recurse. */
#define TE_MAX_DEPTH 512

/* The first failure sticks, with its message. From then on expression builders give a harmless constant and
 * the other builders give NULL, which all of them accept, so a pass checks once, at its end. */
typedef struct rush_te_context {
    arena memory;
    rush_status status;
    char message[512];
    uint32_t next_id;
    const struct rush_te_expr **interned;
    size_t interned_count, interned_capacity;
} te_context;

/* Start from {0}. */
void te_context_free(te_context *c);
void te_fail(te_context *c, rush_status status, const char *format, ...) PRINTF_LIKE(3);
/* Gives the status, with the thread's message set if it is a failure, and makes the context usable again. */
RUSH_MUST_USE rush_status te_take_status(te_context *c);

/* Zeroed memory that lives as long as the context; NULL once the context has failed. */
void *te_allocate(te_context *c, size_t count, size_t size);
#define TE_NEW(c, type, count) ((type *)te_allocate(c, count, sizeof(type)))
const char *te_copy_name(te_context *c, const char *name);

static inline void te_fail_for_memory(te_context *c) {
    te_fail(c, RUSH_OUT_OF_MEMORY, "out of memory");
}

/* An integer or bool of any width is `integer`, and any float is `real`. */
typedef union te_scalar {
    int64_t integer;
    double real;
} te_scalar;

typedef enum te_expr_kind {
    TE_CONSTANT,
    TE_VARIABLE,
    /* The operands have one dtype. The function is computed as the built-in kernels do, in
     * dtype_computed_as, and rounded or wrapped back to that dtype; a comparison or logical_not gives bool.
     * An integer division by zero is a fault. */
    TE_APPLY,
    TE_CAST,   /* as the built-in kernels convert */
    TE_SELECT, /* a bool, then two values; only the chosen one can fault */
    TE_LOAD,   /* the operands are int64 indices */
} te_expr_kind;

/* Immutable and interned: equal expressions are one pointer. They form a graph with sharing, so a walk must
 * remember what it has seen. */
typedef struct rush_te_expr {
    te_expr_kind kind;
    rush_dtype dtype;
    uint32_t id; /* in order of creation, and below next_id; order by this, never by address */
    pointwise_function function;
    te_scalar value;  /* already rounded to the dtype */
    const char *name; /* of a variable; for people, never for generated code */
    bool is_weak;     /* a number of the public API, which never becomes an operand */
    bool is_size;     /* a variable that is never negative */
    bool is_index;    /* a variable that has served as a loop's, or as an axis */
    const struct rush_te_buffer *buffer;
    bool checked;   /* the load's indices may be out of range; then it reads nothing, and is a fault */
    bool reads;     /* it is or holds a load */
    bool can_fault; /* it is or holds a checked load, or an integer division by what might be zero */
    int depth;
    const te_context *context;
    int operand_count;
    const struct rush_te_expr *operands[];
} te_expr;

static inline bool te_is_call(const te_expr *e, pointwise_function function) {
    return e->kind == TE_APPLY && e->function == function;
}

/* Whether `e` is this constant, of an integer dtype or bool. */
static inline bool te_is_int(const te_expr *e, int64_t value) {
    return e->kind == TE_CONSTANT && !dtype_is_float(e->dtype) && e->value.integer == value;
}

/* Why a kernel failed. Its outputs are then undefined, but it has touched no other memory. */
typedef enum te_fault { TE_NO_FAULT, TE_FAULT_INDEX, TE_FAULT_DIVISION } te_fault;

/* Sets the message, and gives the status. */
RUSH_MUST_USE rush_status te_fault_status(te_fault fault);

/* Variables are never interned: each call makes a new one. */
const te_expr *te_variable(te_context *c, const char *name, rush_dtype dtype);
const te_expr *te_size_variable(te_context *c, const char *name);
/* Sets is_index, as te_loop and te_new_buffer do. Any other variable but a size is data, which may wrap
 * round. */
void te_mark_index(const te_expr *variable);

/* These check dtypes and never promote. They fold constants and exact identities. */
const te_expr *te_constant(te_context *c, rush_dtype dtype, te_scalar value);
const te_expr *te_int(te_context *c, int64_t value);
const te_expr *te_apply(te_context *c, pointwise_function function, const te_expr *const *operands);
const te_expr *te_cast(te_context *c, const te_expr *value, rush_dtype dtype);
const te_expr *te_select(te_context *c, const te_expr *condition, const te_expr *chosen,
                         const te_expr *otherwise);
const te_expr *te_load(te_context *c, const struct rush_te_buffer *source, const te_expr *const *indices,
                       bool checked);

/* TE(c, FN_add, a, b) */
#define TE(c, function, ...) te_apply(c, function, (const te_expr *[MAX_POINTWISE_INPUTS]){__VA_ARGS__})

/* `e` over other operands. */
const te_expr *te_with_operands(te_context *c, const te_expr *e, const te_expr *const *operands);

/* Rebuilds from the leaves up. `rule` sees each distinct node once, with its operands already rewritten, and
 * gives the node to use, which may be the same. */
typedef const te_expr *te_rule(te_context *c, const te_expr *e, void *state);
const te_expr *te_rewrite(te_context *c, const te_expr *e, te_rule *rule, void *state);
const te_expr *te_substitute(te_context *c, const te_expr *e, const te_expr *const *from,
                             const te_expr *const *to, size_t count);

/* Calls `visit` once for each distinct node, operands first. */
typedef void te_visitor(const te_expr *e, void *state);
void te_visit(te_context *c, const te_expr *e, te_visitor *visit, void *state);
bool te_uses(te_context *c, const te_expr *e, const te_expr *part);

/* combined is an expression of the variables total and next, and of scalar arguments. */
typedef struct rush_te_reducer {
    const char *name;
    const te_expr *identity, *total, *next, *combined;
    bool reorderable; /* associative and commutative, up to the rounding of floats */
} te_reducer;

/* For FN_add, FN_mul, FN_maximum and FN_minimum. */
const te_reducer *te_reducer_of(te_context *c, pointwise_function function, rush_dtype dtype);
const te_expr *te_combine(te_context *c, const te_reducer *reducer, const te_expr *total,
                          const te_expr *next);

typedef struct te_expr_list {
    const te_expr **items;
    size_t count;
} te_expr_list;

/* How a tensor is computed: `body` at each value of the axes, reduced over those past the tensor's rank. */
typedef struct te_definition {
    int axis_count;
    const te_expr *axes[TE_MAX_RANK], *extents[TE_MAX_RANK];
    const te_expr *body;
    const te_reducer *reducer; /* NULL unless it is a reduction */
    te_expr_list must_fit;     /* for a user's tensor, what te_assumed_to_fit gave */
} te_definition;

/* Immutable. Sizes and strides are int64 expressions of scalar arguments alone. No two elements of a buffer
 * that is written share memory. */
typedef struct rush_te_buffer {
    uint32_t id;
    const te_context *context;
    const char *name; /* for people, never for generated code */
    rush_dtype dtype;
    int rank;
    const te_expr *sizes[TE_MAX_RANK], *strides[TE_MAX_RANK];
    const te_definition *definition;     /* NULL for a placeholder, and for a schedule's own scratch */
    const struct rush_te_buffer *origin; /* the tensor that a schedule shrank into this; or itself */
    bool is_placeholder;                 /* made by rush_te_placeholder */
    bool always_in_range; /* its maker vouches for every load, even one in the arm that a select rejects */
} te_buffer;

/* NULL strides mean row-major. `definition` is copied, and may be NULL. */
te_buffer *te_new_buffer(te_context *c, const char *name, rush_dtype dtype, int rank,
                         const te_expr *const *sizes, const te_expr *const *strides,
                         const te_definition *definition);

/* The sum of index times stride. */
const te_expr *te_offset(te_context *c, const te_buffer *source, const te_expr *const *indices);

typedef enum te_stmt_kind {
    TE_LOOP,
    TE_IF,
    TE_STORE,
    TE_DECLARE, /* a temporary, with undefined contents, that lives to the end of this list of statements */
} te_stmt_kind;

/* A nest always means what it does when run in order. Any mode but the first two also says that no iteration
 * depends on another, bar the stores of a reorderable reducer to an element that nothing else in the loop
 * touches; those are allowed under TE_VECTORIZED, where the element does not change inside the loop, and
 * under TE_GPU_THREAD. A back end runs in order a loop whose mode is meant for another. */
typedef enum te_loop_mode {
    TE_SERIAL,
    TE_UNROLLED,   /* by `factor` */
    TE_VECTORIZED, /* `factor` iterations at a time, or 0 for the back end's choice; any extent will do */
    TE_PARALLEL,
    TE_GPU_BLOCK, /* `factor` is the axis, 0 to 2; any extent will do */
    TE_GPU_THREAD,
} te_loop_mode;

typedef struct te_body {
    struct rush_te_stmt **items;
    size_t count;
} te_body;

/* Statements form a tree, which transformations change in place. Each loop has a variable of its own. */
typedef struct rush_te_stmt {
    te_stmt_kind kind;
    struct rush_te_stmt *parent; /* NULL at the top of a nest */
    te_body body;                /* of a loop or an if */

    const te_expr *variable, *start, *stop; /* int64; the loop is empty if stop <= start */
    te_loop_mode mode;
    int factor;

    const te_expr *condition;

    const te_buffer *buffer;             /* stored to, or declared */
    const te_expr *indices[TE_MAX_RANK]; /* always in range */
    const te_expr *value;
    const te_reducer *reducer; /* if set, the element becomes its combination with the value */
} te_stmt;

/* Loops and ifs start empty. */
te_stmt *te_loop(te_context *c, const te_expr *variable, const te_expr *start, const te_expr *stop);
te_stmt *te_if(te_context *c, const te_expr *condition);
te_stmt *te_store(te_context *c, const te_buffer *target, const te_expr *const *indices, const te_expr *value,
                  const te_reducer *reducer);
te_stmt *te_declare(te_context *c, const te_buffer *temporary);

/* Replaces `removed` statements from `position` by `added`, whose parent becomes `parent`. The body gets a
 * new array, so a copy of the te_body taken earlier still lists the old statements. */
void te_splice(te_context *c, te_body *body, te_stmt *parent, size_t position, size_t removed, te_body added);
void te_append(te_context *c, te_stmt *parent, te_stmt *child);

/* A deep copy with no parent, in which each loop has a new variable. */
te_stmt *te_clone(te_context *c, const te_stmt *s);

/* Where a statement keeps its own expressions, bar a loop's variable and the reducer. Gives their number. */
int te_stmt_expressions(te_stmt *s, const te_expr **places[TE_MAX_RANK + 1]);

/* te_rewrite and te_visit on every expression in and under a statement. */
void te_rewrite_stmt(te_context *c, te_stmt *s, te_rule *rule, void *state);
void te_visit_stmt(te_context *c, const te_stmt *s, te_visitor *visit, void *state);

#endif
