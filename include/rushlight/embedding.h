/* Table-batched embeddings: one call pools bags of rows from many tables, and one call trains them.
 * docs/embeddings.md has the layouts and the formulas.
 *
 * Each struct here starts from its INIT macro. Later releases add fields at the end, and zero is each one's
 * default. The enums' numbers are stored in files, and never change. */
#ifndef RUSHLIGHT_EMBEDDING_H
#define RUSHLIGHT_EMBEDDING_H

#include <rushlight/tensor.h>

RUSH_BEGIN_DECLARATIONS

/* An integer row's values are scale * code + bias. Its codes are unsigned, the first in the low bits. */
typedef enum rush_row_format {
    RUSH_ROWS_FP32 = 0,
    RUSH_ROWS_FP16 = 1,
    RUSH_ROWS_BF16 = 2,
    RUSH_ROWS_FP8 = 3, /* FBGEMM's: 4 exponent bits with a bias of 7, and no infinity or NaN */
    /* FBGEMM's inference layout: a float16 scale, a float16 bias, then the codes. */
    RUSH_ROWS_INT8 = 4,
    RUSH_ROWS_INT4 = 5,
    RUSH_ROWS_INT2 = 6,
    /* PyTorch's embedding_bag_*_prepack: the codes, a scale, then a bias; float32 for int8, else float16. */
    RUSH_ROWS_TORCH_INT8 = 7,
    RUSH_ROWS_TORCH_INT4 = 8,
    RUSH_ROWS_TORCH_INT2 = 9,
} rush_row_format;

#define RUSH_MAX_ROW_WIDTH (1 << 24)

/* -1 if the format is unknown, or the width is not from 1 to RUSH_MAX_ROW_WIDTH. */
RUSH_API int64_t rush_row_bytes(rush_row_format format, int64_t width);

/* From floats [rows, width] on the CPU to uint8 [rows, rush_row_bytes]. A row that an 8-bit or narrower
 * format cannot hold, such as one with a NaN, is refused. */
RUSH_API RUSH_MUST_USE rush_status rush_rows_quantize(const rush_tensor *values, rush_row_format format,
                                                      rush_tensor **rows);

/* From rows on the CPU, as rush_table takes them, to float32 [rows, width]. */
RUSH_API RUSH_MUST_USE rush_status rush_rows_dequantize(const rush_tensor *rows, rush_row_format format,
                                                        int64_t width, rush_tensor **values);

/* Every tensor is on one device, and has adjacent elements along its last dimension. */
typedef struct rush_table {
    size_t struct_size;
    /* uint8 [rows, at least rush_row_bytes]; or [rows, width] in the dtype of a 16-bit or 32-bit format. */
    rush_tensor *rows;
    rush_row_format format;
    int32_t
        paged; /* if set, it maps a file that memory may not hold, so a batch asks for its pages together */
    int64_t width;
    /* NULL, or for a pruned table contiguous int32 that gives each index its row, or -1 for none. */
    const rush_tensor *remap;
    /* The optimizer's state, contiguous float32, as rush_optimizer_moments says; zeros at first. */
    rush_tensor *moments[2];
    /* Where a shard lies in its table, so that stochastic rounding is the same however that is cut. */
    int64_t first_row, first_column;
} rush_table;

#define RUSH_TABLE_INIT \
    { sizeof(rush_table), NULL, RUSH_ROWS_FP32, 0, 0, NULL, {NULL, NULL}, 0, 0 }

typedef enum rush_pooling { RUSH_POOL_SUM = 0, RUSH_POOL_MEAN = 1, RUSH_POOL_NONE = 2 } rush_pooling;

/* What a bad index or offset does. The caller's tensors are never repaired in place. */
typedef enum rush_bounds {
    RUSH_BOUNDS_FATAL = 0,   /* an error that names the feature and the position */
    RUSH_BOUNDS_WARNING = 1, /* as IGNORE, and counted in rush_embeddings_warnings */
    RUSH_BOUNDS_IGNORE =
        2, /* an index counts as 0; an offset is clamped between the one before and the end */
} rush_bounds;

typedef struct rush_embeddings_options {
    size_t struct_size;
    const int32_t *feature_tables; /* the table of each feature; NULL gives each table one feature */
    size_t feature_count;
    rush_pooling pooling;
    rush_bounds bounds;
    rush_row_format output_format; /* FP32, FP16 or BF16 */
    int32_t threads;               /* 0 for rush_threads() at each call */
} rush_embeddings_options;

#define RUSH_EMBEDDINGS_OPTIONS_INIT \
    { sizeof(rush_embeddings_options), NULL, 0, RUSH_POOL_SUM, RUSH_BOUNDS_FATAL, RUSH_ROWS_FP32, 0 }

/* Any number of threads may look up at once. Any other call excludes every use of the handle and its tensors.
 */
typedef struct rush_embeddings rush_embeddings;

/* The handle shares the tensors' storage, and keeps it alive. `options` may be NULL. */
RUSH_API RUSH_MUST_USE rush_status rush_embeddings_create(const rush_table *tables, size_t table_count,
                                                          const rush_embeddings_options *options,
                                                          rush_embeddings **embeddings);
RUSH_API void rush_embeddings_destroy(rush_embeddings *embeddings);

/* One batch. The tensors are contiguous vectors on the tables' device. */
typedef struct rush_bags {
    size_t struct_size;
    const rush_tensor *indices; /* int32 or int64 */
    /* int32 or int64: where each bag starts, feature by feature, and then where the last one ends. */
    const rush_tensor *offsets;
    const rush_tensor *weights; /* NULL, or float32 with a factor for each index */
    /* NULL if all features have one batch size. Otherwise [features][ranks], and a feature's bags lie rank by
     * rank. Pooling is then needed. */
    const int64_t *batch_sizes;
    size_t ranks;
} rush_bags;

#define RUSH_BAGS_INIT \
    { sizeof(rush_bags), NULL, NULL, NULL, NULL, 0 }

/* Gives [batch, the sum of the features' widths]; with no pooling, [indices, width]; and with `batch_sizes`,
 * a vector that is ordered by rank, feature, sample and column. */
RUSH_API RUSH_MUST_USE rush_status rush_embeddings_lookup(const rush_embeddings *embeddings,
                                                          const rush_bags *bags, rush_tensor **output);

/* The same, into a contiguous tensor of that shape and dtype. After a failure its values are undefined. */
RUSH_API RUSH_MUST_USE rush_status rush_embeddings_lookup_into(const rush_embeddings *embeddings,
                                                               const rush_bags *bags, rush_tensor *output);

/* The bad indices and offsets that lookups have met under RUSH_BOUNDS_WARNING. It waits for a GPU's stream.
 */
RUSH_API RUSH_MUST_USE rush_status rush_embeddings_warnings(const rush_embeddings *embeddings,
                                                            int64_t *count);

typedef enum rush_optimizer_kind {
    RUSH_SGD = 0,
    RUSH_ADAGRAD = 1,
    RUSH_ROWWISE_ADAGRAD = 2,
    RUSH_ADAM = 3,
    RUSH_PARTIAL_ROWWISE_ADAM = 4,
    RUSH_LAMB = 5,
    RUSH_PARTIAL_ROWWISE_LAMB = 6,
    RUSH_LARS_SGD = 7,
} rush_optimizer_kind;

/* The rank of the optimizer's first or second moment (`which` is 0 or 1): 0 if it has none, 1 for [rows], and
 * 2 for [rows, width]. */
RUSH_API int rush_optimizer_moments(rush_optimizer_kind kind, int which);

/* How SGD and the Adagrads apply `weight_decay`. The other optimizers have it in their formulas. */
typedef enum rush_decay { RUSH_DECAY_NONE = 0, RUSH_DECAY_L2 = 1, RUSH_DECAY_DECOUPLE = 2 } rush_decay;

typedef struct rush_optimizer {
    size_t struct_size;
    rush_optimizer_kind kind;
    rush_decay decay;
    int64_t step; /* from 1; the caller counts */
    double learning_rate, eps, weight_decay;
    double beta1, beta2;  /* of Adam and LAMB */
    double momentum, eta; /* of LARS */
    double max_gradient;  /* the output's gradient is clamped to plus or minus this; 0 for no clipping */
    double max_norm;      /* an updated row that is longer is scaled down to this; 0 for no limit */
    uint64_t seed;        /* with the step, the table, the row and the column, it decides a rounding */
    int64_t stochastic_rounding; /* of 16-bit rows; otherwise they round to nearest */
} rush_optimizer;

#define RUSH_OPTIMIZER_INIT                                                                                \
    {                                                                                                      \
        sizeof(rush_optimizer), RUSH_SGD, RUSH_DECAY_NONE, 1, 0.01, 1e-8, 0, 0.9, 0.999, 0.9, 0.001, 0, 0, \
            0, 0                                                                                           \
    }

/* Backward, fused with the update of each row that the bags name. The tables are FP32, FP16 or BF16, and
 * share no memory. `gradient` is float, with the output's shape and any strides. `weights_gradient` may be
 * NULL; otherwise it gets float32 with the gradient of each of the bags' weights. A failure changes nothing.
 * The bits do not depend on the number of threads. */
RUSH_API RUSH_MUST_USE rush_status rush_embeddings_update(rush_embeddings *embeddings, const rush_bags *bags,
                                                          const rush_tensor *gradient,
                                                          const rush_optimizer *optimizer,
                                                          rush_tensor **weights_gradient);

/* Backward with no update. Adds each table's gradient to its tensor in `table_gradients`, which is contiguous
 * float32 [rows, width]. */
RUSH_API RUSH_MUST_USE rush_status rush_embeddings_add_gradients(rush_embeddings *embeddings,
                                                                 const rush_bags *bags,
                                                                 const rush_tensor *gradient,
                                                                 rush_tensor *const *table_gradients,
                                                                 rush_tensor **weights_gradient);

RUSH_END_DECLARATIONS

#endif
