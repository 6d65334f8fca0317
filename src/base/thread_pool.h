/* One pool of workers for the whole process. */
#ifndef RUSH_BASE_THREAD_POOL_H
#define RUSH_BASE_THREAD_POOL_H

#include <stdint.h>

/* `thread` is below the count given to parallel_for, and no two tasks run at once with the same one. */
typedef void task_function(const void *context, int64_t task, int thread);

/* Runs tasks 0 to count - 1 on up to `threads` threads. The caller is one of them, and works alone if the
 * workers are busy or cannot be started. Each thread starts on its own run of consecutive tasks. */
void parallel_for(int threads, int64_t count, task_function *function, const void *context);

/* These bracket a request. Workers leave a CPU to each one, or a caller would wait for a helper that the
 * system has set aside to run another. */
void caller_starts(void);
void caller_ends(void);

int64_t monotonic_nanoseconds(void);

#endif
