/* Running on the threads of an OpenMP runtime that the process already has, as PyTorch's. Those spin for
 * milliseconds after each of its operators, so workers of our own would have to fight them for the CPUs. */
#ifndef RUSH_BASE_OPENMP_H
#define RUSH_BASE_OPENMP_H

#include <stdbool.h>

typedef void team_function(void *context, int thread);

/* Calls the function once on each thread of the caller's team, which may be more than `threads`. Gives false,
 * having done nothing, where the team is smaller or is not safe to use. */
bool run_on_openmp_team(int threads, team_function *function, void *context);

#endif
