/* Random numbers. */
#ifndef RUSH_KERNELS_RANDOM_H
#define RUSH_KERNELS_RANDOM_H

#include "kernels/kernel.h"

/* Fills contiguous bools. Every launch in the process continues one stream. */
typedef struct bernoulli_parameters {
    int64_t count;
    double probability;
} bernoulli_parameters;

extern const kernel bernoulli_kernel;

#endif
