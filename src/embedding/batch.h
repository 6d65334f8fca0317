/* From a caller's bags to runs. */
#ifndef RUSH_EMBEDDING_BATCH_H
#define RUSH_EMBEDDING_BATCH_H

#include "embedding/tables.h"

typedef struct checked_bags {
    rush_bags given;
    int64_t batch_size; /* if all features have the same */
    tensor output;      /* described, and dense */
} checked_bags;

RUSH_MUST_USE rush_status check_bags(const rush_embeddings *e, const rush_bags *bags, checked_bags *checked);

/* `output` has the output's shape, and starts at `data`, which may be NULL. Any mutable access to the tables
 * comes first. The caller frees `batch->runs`. */
RUSH_MUST_USE rush_status make_batch(const rush_embeddings *e, const checked_bags *bags, const tensor *output,
                                     const void *data, bag_batch *batch);

#endif
