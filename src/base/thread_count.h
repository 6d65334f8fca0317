/* How many threads the process may use. */
#ifndef RUSH_BASE_THREAD_COUNT_H
#define RUSH_BASE_THREAD_COUNT_H

#include <rushlight/runtime.h>

/* The tightest CPU quota, rounded up, of the cgroups (v1 or v2) that the file `membership` lists and of
 * their ancestors under the mount point `root`. RUSH_MAX_THREADS if there is none. */
int cgroup_cpu_limit(const char *membership, const char *root);

/* Those in the affinity mask, capped by the quota. It reads files. */
int available_cpus(void);

/* Accepts 0, which asks for the default. */
RUSH_MUST_USE rush_status check_thread_count(int count);

#endif
