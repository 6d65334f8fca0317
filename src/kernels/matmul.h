/* Parameters of the kernels that multiply and add: matmul, convolution and attention. */
#ifndef RUSH_KERNELS_MATMUL_H
#define RUSH_KERNELS_MATMUL_H

#include "kernels/pointwise.h"

enum { MATMUL_A, MATMUL_B, MATMUL_BIAS, MATMUL_RESIDUAL, MATMUL_INPUTS };
enum { BATCH_C, BATCH_A, BATCH_B, BATCH_BIAS, BATCH_OPERANDS };

#define MAX_BLOCK_ROWS 256
#define MAX_UNPACKED_DEPTH 256
#define ROW_PANELS 4 /* that a lone row of A is multiplied by at once */

/* C = activation(A B + bias + residual), for each iteration of `batches`.
 *
 * A is read where it lies. Its rows start at the offsets of `rows`, and each is made of `taps.count`
 * stretches of `tap_depth` elements. A matrix has one tap; a convolution has one for each run of the window,
 * so it needs no im2col buffer. Packed, B is [ceil(n / panel_columns)][depth][panel_columns], padded with
 * zeros. C's rows are contiguous, and the residual lies as C does. With one batch, it takes NEEDED_ROWS. */
typedef struct matmul_parameters {
    loop_nest batches, rows, taps;
    int64_t tap_depth, a_step;
    int64_t n, c_row_step;
    bool b_is_packed;
    steps b_steps;                 /* if it is not */
    pointwise_function activation; /* of one operand; FN_convert for none */
    /* Set by plan_matmul_blocks. They change the speed, and never the order of a sum. */
    int64_t row_blocks, column_blocks, block_depth;
    bool rows_outermost;
    task_split blocks;
} matmul_parameters;

void plan_matmul_blocks(matmul_parameters *p, rush_dtype dtype, int threads);

/* Packs `batches` matrices of depth x n. Rows start at the offsets of `depth`. */
typedef struct pack_parameters {
    int64_t batches, batch_step;
    loop_nest depth;
    int64_t n, column_step;
} pack_parameters;

enum { ATTENTION_QUERY, ATTENTION_KEY, ATTENTION_VALUE, ATTENTION_MASK }; /* the inputs */

/* Keys are visited in blocks of this many, so scores are never stored whole. */
#define ATTENTION_KEY_BLOCK 128

/* The operands of `heads`, and the entries of `layouts`, are the output and then the inputs. */
typedef struct attention_parameters {
    loop_nest heads;
    steps layouts[1 + MATMUL_INPUTS];
    int64_t queries, keys, depth, value_depth;
    rush_dtype mask_dtype; /* bool keeps where true; any other is added */
    bool causal;
    double scale;
    int64_t needed_row_width; /* with NEEDED_ROWS, the elements of the output in each */
} attention_parameters;

/* In elements, for each thread. */
static inline int64_t attention_workspace(const attention_parameters *p, int64_t panel_columns) {
    return round_up((p->depth + p->value_depth + 2 * (int64_t)ATTENTION_KEY_BLOCK) * panel_columns,
                    CACHE_LINE);
}

#endif
