#include "graph/row_access.h"

#include "kernels/matmul.h"
#include "ops/lowerer.h"

enum { OUTPUT, ACCESS_OPERANDS = 1 + MATMUL_INPUTS }; /* the inputs follow the output */

typedef struct access {
    region *r;
    int64_t steps[ACCESS_OPERANDS][MAX_REGION_AXES];
} access;

static void add_loop(access *a, int64_t extent, const int64_t along[ACCESS_OPERANDS]) {
    if (extent == 1) return;
    int axis = region_add_axis(a->r, extent, false);
    for (int k = 0; k < ACCESS_OPERANDS; k++)
        a->steps[k][axis] = along[k];
}

#define ADD_LOOP(a, extent, ...) add_loop(a, extent, (const int64_t[ACCESS_OPERANDS]){__VA_ARGS__})

/* Not by region_add, which would make one node of equal loads. */
static void add_node(access *a, region_kind kind, const tensor *t, int operand) {
    a->r->nodes[a->r->node_count++] =
        (region_node){kind, t->dtype, .place = place_in(a->r, t, a->steps[operand])};
}

/* B and the bias are left out, as every row reads all of them. */
static void describe_matmul(const draft_step *step, access *a) {
    enum { A = 1 + MATMUL_A };
    const matmul_parameters *p = step->parameters;
    int64_t c_step = p->c_row_step;
    for (int d = 0; d < p->rows.rank; c_step *= p->rows.sizes[d++])
        ADD_LOOP(a, p->rows.sizes[d], [OUTPUT] = c_step, [A] = p->rows.strides[d][0]);
    for (int d = 0; d < p->taps.rank; d++)
        ADD_LOOP(a, p->taps.sizes[d], [A] = p->taps.strides[d][0]);
    ADD_LOOP(a, p->tap_depth, [A] = p->a_step);
    ADD_LOOP(a, p->n, [OUTPUT] = 1);
    add_node(a, REGION_LOAD, &step->operands[MATMUL_A], A);
    if (step->operands[MATMUL_RESIDUAL].storage)
        add_node(a, REGION_LOAD, &step->operands[MATMUL_RESIDUAL], OUTPUT);
    add_node(a, REGION_STORE, &step->operands[FIRST_OUTPUT], OUTPUT);
}

static void describe_attention(const draft_step *step, access *a) {
    enum { Q = 1 + ATTENTION_QUERY, K = 1 + ATTENTION_KEY, V = 1 + ATTENTION_VALUE, M = 1 + ATTENTION_MASK };
    const attention_parameters *p = step->parameters;
    const steps *of = p->layouts;
    for (int d = p->heads.rank - 1; d >= 0; d--)
        add_loop(a, p->heads.sizes[d], p->heads.strides[d]);
    ADD_LOOP(a, p->queries, [OUTPUT] = of[OUTPUT].row, [Q] = of[Q].row, [M] = of[M].row);
    ADD_LOOP(a, p->depth, [Q] = of[Q].column, [K] = of[K].column);
    ADD_LOOP(a, p->value_depth, [OUTPUT] = of[OUTPUT].column, [V] = of[V].column);
    ADD_LOOP(a, p->keys, [K] = of[K].row, [V] = of[V].row, [M] = of[M].column);
    for (int input = 0; input <= ATTENTION_MASK; input++)
        add_node(a, REGION_LOAD, &step->operands[input], 1 + input);
    add_node(a, REGION_STORE, &step->operands[FIRST_OUTPUT], OUTPUT);
}

access_kind describe_access(const draft_step *step, region *r) {
    const kernel_set *kernels = kernels_for(step->operands[FIRST_OUTPUT].dtype);
    access_kind kind = ACCESS_UNKNOWN;
    access a = {r};
    *r = (region){.nodes = r->nodes};
    if (step->operands[FIRST_OUTPUT + 1].storage) return ACCESS_UNKNOWN;
    if (step->kernel == &kernels->attention) {
        kind = ACCESS_ATTENTION;
        describe_attention(step, &a);
    } else if (step->kernel == &kernels->matmul &&
               ((const matmul_parameters *)step->parameters)->batches.count == 1) {
        kind = ACCESS_MATMUL;
        describe_matmul(step, &a);
    } else if (lower_step(step, r) == LOWERED && region_count(r, REGION_STORE) == 1) {
        kind = ACCESS_LOWERED;
    }
    bool is_empty = false;
    for (int axis = 0; axis < r->rank; axis++)
        is_empty |= r->extents[axis] == 0;
    return r->overflowed || is_empty ? ACCESS_UNKNOWN : kind;
}

static bool add_row_loop(row_walk *walk, int64_t extent, int64_t row_step, int64_t other_step) {
    loop_nest *nest = &walk->nest;
    if (extent == 1 || (row_step == 0 && other_step == 0)) return true;
    if (nest->rank == RUSH_MAX_RANK || !checked_mul(nest->count, extent, &nest->count)) return false;
    nest->sizes[nest->rank] = extent;
    nest->strides[nest->rank][STEP_IN_ROWS] = row_step;
    nest->strides[nest->rank++][STEP_IN_ELEMENTS] = other_step;
    if (row_step == 0)
        walk->reach += (extent - 1) * other_step;
    else
        walk->visits *= extent;
    return true;
}

bool walk_rows(const region *r, const region_node *own, int64_t rows, const region_node *other,
               row_walk *walk) {
    if (rows < 1 || elements_under(own) % rows != 0 || own->place.lookup_count > 0) return false;
    if (other && other->place.lookup_count > 0) return false;
    int64_t width = elements_under(own) / rows;
    int64_t last_column = own->place.offset % width;
    *walk = (row_walk){nest_over(NULL, ROW_NEST_OPERANDS, 0), own->place.offset / width, 1};
    for (int axis = r->rank - 1; axis >= 0; axis--) {
        int64_t extent = r->extents[axis];
        int64_t step = own->place.steps[axis];
        int64_t other_step = other ? other->place.steps[axis] : 0;
        if (step < 0 || other_step < 0) return false;
        /* A loop that runs on from row to row is one within a row, inside one over rows. */
        int64_t within = step % width == 0 ? 1 : step * extent <= width ? extent : width / step;
        if (within == 0 || extent % within != 0 || (within < extent && step * within % width != 0))
            return false;
        last_column += (within - 1) * step;
        if (!add_row_loop(walk, within, 0, other_step) ||
            !add_row_loop(walk, extent / within, step * within / width, other_step * within))
            return false;
    }
    return last_column < width;
}

bool reads_row_by_row(const region *r, const region_node *load, int64_t rows) {
    row_walk walk;
    if (elements_under(load) % rows != 0 || !walk_rows(r, store_of(r), rows, load, &walk)) return false;
    int64_t width = elements_under(load) / rows;
    int64_t column = load->place.offset - walk.first_row * width;
    bool does = column >= 0 && column + walk.reach < width;
    /* Softmax and the norms store along the axes that they reduce. */
    for (int axis = 0; axis < r->rank; axis++)
        does &= !(r->reduced >> axis & 1) ||
                store_of(r)->place.steps[axis] * r->extents[axis] <= elements_under(store_of(r)) / rows;
    for (int d = 0; d < walk.nest.rank; d++) {
        const int64_t *along = walk.nest.strides[d];
        does &= along[STEP_IN_ROWS] == 0 || along[STEP_IN_ELEMENTS] == along[STEP_IN_ROWS] * width;
    }
    return does;
}
