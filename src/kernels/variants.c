/* Picks, among the builds of something in typed/, the one for this CPU and a dtype. */
#include "base/isa.h"
#include "kernels/detection.h"
#include "kernels/direct_convolution.h"
#include "kernels/distance.h"
#include "kernels/dot.h"
#include "kernels/kernel.h"
#include "kernels/matching.h"
#include "kernels/pool.h"
#include "kernels/random.h"
#include "kernels/recurrent.h"
#include "kernels/resample.h"
#include "kernels/scan.h"
#include "kernels/scatter.h"
#include "kernels/sort.h"
#include "kernels/sparse.h"
#include "kernels/winograd.h"

#define VARIANT_NAMES(type, name, index, isa) \
    extern const type name##_##isa##_f32, name##_##isa##_f64, name##_##isa##_i64;
#define VARIANT_ROW(type, name, index, isa) \
    [index] = {&name##_##isa##_f32, &name##_##isa##_f64, &name##_##isa##_i64},

/* Defines `const type *name_for(rush_dtype)`, given `const type VARIANT(name)` in a file of typed/. It picks
 * by the type that the dtype is computed in. A kernel for floats alone is left zeroed under TYPE_I64. */
#define DEFINE_VARIANT_CHOICE(type, name)                                                      \
    const type *name##_for(rush_dtype dtype) {                                                 \
        EACH_ISA(VARIANT_NAMES, type, name)                                                    \
        static const type *const variants[ISA_COUNT][3] = {EACH_ISA(VARIANT_ROW, type, name)}; \
        return variants[isa_in_use()][!dtype_is_float(dtype) ? 2 : dtype == RUSH_FLOAT64];     \
    }

DEFINE_VARIANT_CHOICE(detection_kernels, detection_kernels)
DEFINE_VARIANT_CHOICE(kernel, direct_convolution)
DEFINE_VARIANT_CHOICE(kernel, distance)
DEFINE_VARIANT_CHOICE(kernel, dot)
DEFINE_VARIANT_CHOICE(kernel, draw)
DEFINE_VARIANT_CHOICE(kernel, first_match)
DEFINE_VARIANT_CHOICE(kernel, grid_sample)
DEFINE_VARIANT_CHOICE(kernel_set, kernels)
DEFINE_VARIANT_CHOICE(kernel, pool)
DEFINE_VARIANT_CHOICE(kernel, pool_backward)
DEFINE_VARIANT_CHOICE(kernel, recurrent)
DEFINE_VARIANT_CHOICE(resample_kernels, resamplers)
DEFINE_VARIANT_CHOICE(kernel, scan)
DEFINE_VARIANT_CHOICE(scatter_loops, scatter_loops)
DEFINE_VARIANT_CHOICE(kernel, search)
DEFINE_VARIANT_CHOICE(kernel, sort)
DEFINE_VARIANT_CHOICE(kernel, sparse_product)
DEFINE_VARIANT_CHOICE(kernel, unpool)
DEFINE_VARIANT_CHOICE(winograd_kernels, winograd)
