/* What the files of one kernel set share. */
#ifndef RUSH_KERNELS_TYPED_TYPED_H
#define RUSH_KERNELS_TYPED_TYPED_H

#include "base/thread_pool.h"
#include "kernels/pointwise.h"
#include "kernels/reduction.h"
#include "kernels/typed/vector_library.h"

#include <stdalign.h>

kernel_function VARIANT(pointwise), VARIANT(arange), VARIANT(reduce), VARIANT(matmul), VARIANT(pack),
    VARIANT(attention), VARIANT(softmax), VARIANT(layer_norm), VARIANT(embedding_bag);

void VARIANT(apply)(pointwise_function function, void *out, const void *const *in, int64_t count);
void VARIANT(load_block)(void *numbers, const void *from, rush_dtype dtype, steps layout, int64_t rows,
                         int64_t columns);
void VARIANT(store_block)(void *to, rush_dtype dtype, steps layout, const void *numbers, int64_t rows,
                          int64_t columns);

/* Applies a function of one operand to contiguous numbers, in place. */
void VARIANT(activate)(pointwise_function function, number *values, int64_t count);

#endif
