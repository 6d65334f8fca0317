#ifndef STAND_IN_GPU_THREADS_H
#define STAND_IN_GPU_THREADS_H

#include "protocol.h"

/* Runs every thread of the block at blockIdx, in a new random order between any two barriers. */
void run_block(const kernel_entry *entry, const word *arguments);

/* A seeded stream. */
unsigned random_below(unsigned limit);

#endif
