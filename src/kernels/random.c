#include "kernels/random.h"

static _Atomic uint64_t stream_position;

/* SplitMix64: the number at any position is a hash of that position. */
static uint64_t random_bits(uint64_t position) {
    uint64_t z = (position + 1) * UINT64_C(0x9e3779b97f4a7c15);
    z = (z ^ z >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    z = (z ^ z >> 27) * UINT64_C(0x94d049bb133111eb);
    return z ^ z >> 31;
}

static rush_status bernoulli(const void *parameters, const kernel_io *io) {
    const bernoulli_parameters *p = parameters;
    uint64_t start = atomic_fetch_add(&stream_position, (uint64_t)p->count);
    uint64_t threshold = (uint64_t)(p->probability * 0x1p53);
    uint8_t *out = io->outputs[0];
    for (int64_t i = 0; i < p->count; i++)
        out[i] = random_bits(start + (uint64_t)i) >> 11 < threshold;
    return RUSH_OK;
}

const kernel bernoulli_kernel = {"bernoulli", bernoulli};
