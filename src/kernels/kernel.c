#include "kernels/kernel.h"

#include "base/isa.h"

#define DECLARE_SETS(isa) \
    extern const kernel_set kernels_##isa##_f32, kernels_##isa##_f64, kernels_##isa##_i64
#define SETS(isa) \
    { &kernels_##isa##_f32, &kernels_##isa##_f64, &kernels_##isa##_i64 }

DECLARE_SETS(avx512);
DECLARE_SETS(avx2);
DECLARE_SETS(neon);
DECLARE_SETS(baseline);

static const kernel_set *const sets[ISA_COUNT][3] = {
#if defined(__x86_64__)
    [ISA_AVX512] = SETS(avx512),
    [ISA_AVX2] = SETS(avx2),
#elif defined(__aarch64__)
    [ISA_NEON] = SETS(neon),
#endif
    [ISA_BASELINE] = SETS(baseline),
};

const kernel_set *kernels_for(rush_dtype dtype) {
    isa chosen = ISA_BASELINE;
    if (isa_chosen(&chosen) != RUSH_OK) chosen = ISA_BASELINE;
    return sets[chosen][!dtype_is_float(dtype) ? 2 : dtype == RUSH_FLOAT64];
}
