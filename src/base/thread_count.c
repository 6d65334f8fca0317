#include "base/thread_count.h"

#include "base/arithmetic.h"
#include "base/error.h"

#include <limits.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* 0 until it is first asked for. */
static atomic_int thread_count;

/* Reads up to two numbers from a file's first line. What is absent, or a word such as "max", reads as 0. */
static void read_numbers(const char *folder, const char *name, int64_t *first, int64_t *second) {
    char path[PATH_MAX + 32];
    char line[64] = "";
    (void)snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (file && !fgets(line, sizeof line, file)) line[0] = '\0';
    if (file) (void)fclose(file);
    char *rest = NULL;
    *first = strtoll(line, &rest, 10);
    if (second) *second = strtoll(rest, NULL, 10);
}

static int64_t folder_limit(const char *folder) {
    int64_t quota = 0;
    int64_t period = 0;
    read_numbers(folder, "cpu.max", &quota, &period);
    if (quota <= 0) {
        read_numbers(folder, "cpu.cfs_quota_us", &quota, NULL);
        read_numbers(folder, "cpu.cfs_period_us", &period, NULL);
    }
    return quota > 0 && period > 0 ? ceil_div(quota, period) : RUSH_MAX_THREADS;
}

/* A container sees its own cgroup at the mount point, whatever the path says, so the walk goes all the way.
 */
static int64_t ancestry_limit(const char *root, const char *controllers, const char *path) {
    char folder[PATH_MAX];
    (void)snprintf(folder, sizeof folder, "%s/%s%s", root, controllers, path);
    size_t top = strlen(root) + 1 + strlen(controllers);
    int64_t limit = folder_limit(folder);
    for (char *slash = strrchr(folder, '/'); slash && slash >= folder + top; slash = strrchr(folder, '/')) {
        *slash = '\0';
        limit = min64(limit, folder_limit(folder));
    }
    return limit;
}

int cgroup_cpu_limit(const char *membership, const char *root) {
    int64_t limit = RUSH_MAX_THREADS;
    FILE *file = fopen(membership, "re");
    char line[PATH_MAX];
    while (file && fgets(line, sizeof line, file)) {
        char *rest = line;
        strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":");
        const char *path = strsep(&rest, "\n");
        if (path && (!*controllers || strstr(controllers, "cpu")))
            limit = min64(limit, ancestry_limit(root, controllers, path));
    }
    if (file) (void)fclose(file);
    return (int)limit;
}

int available_cpus(void) {
    cpu_set_t mask[8]; /* room for 8192 CPUs */
    int allowed = sched_getaffinity(0, sizeof mask, mask) == 0 ? CPU_COUNT_S(sizeof mask, mask) : 1;
    return (int)min64(allowed, cgroup_cpu_limit("/proc/self/cgroup", "/sys/fs/cgroup"));
}

int rush_threads(void) {
    int unset = 0;
    if (atomic_load(&thread_count) == 0)
        atomic_compare_exchange_strong(&thread_count, &unset, available_cpus());
    return atomic_load(&thread_count);
}

rush_status check_thread_count(int count) {
    if (count >= 0 && count <= RUSH_MAX_THREADS) return RUSH_OK;
    return FAIL(RUSH_INVALID_ARGUMENT, "the thread count must be from 1 to %d, or 0 for the default; got %d",
                RUSH_MAX_THREADS, count);
}

rush_status rush_set_threads(int count) {
    TRY(check_thread_count(count));
    atomic_store(&thread_count, count ? count : available_cpus());
    return RUSH_OK;
}
