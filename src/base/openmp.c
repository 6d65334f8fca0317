#include "base/openmp.h"

#include "base/thread_pool.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LOOK_NANOSECONDS INT64_C(10000000)
#define ALONE_NANOSECONDS INT64_C(1000000000)

/* GNU's interface, which LLVM's and Intel's runtimes have too. Only the main thread uses this. */
static struct {
    void (*parallel)(void (*function)(void *), void *data, unsigned threads, unsigned flags);
    int (*team_size)(void), (*thread_number)(void), (*pause)(int kind);
    bool was_used; /* since the last fork */
    int64_t last_look;
} runtime;

/* Set after a fork, since a team's threads do not survive one and the runtime would wait for them for ever;
 * or for a runtime that is too old. */
static atomic_bool is_barred;

static bool is_main_thread(void) {
    static _Thread_local enum { UNKNOWN, MAIN, OTHER } role;
    if (role == UNKNOWN) role = gettid() == getpid() ? MAIN : OTHER;
    return role == MAIN;
}

/* We may have been the first to start the team, and the child's own use of OpenMP must not hang for that. */
static void end_team(void) {
    enum { OMP_PAUSE_SOFT = 1 };
    if (atomic_load(&is_barred) || !is_main_thread() || !runtime.was_used) return;
    runtime.was_used = false;
    runtime.pause(OMP_PAUSE_SOFT);
}

static void note_fork(void) {
    atomic_store(&is_barred, true);
}

/* For a fork from before the runtime was found. Linux marks a process that has not called exec since. */
static bool may_be_forked(void) {
    enum { FIELDS_FROM_NAME_TO_FLAGS = 7, FORKED_WITHOUT_EXEC = 0x40 };
    char line[256] = "";
    FILE *file = fopen("/proc/self/stat", "re");
    if (file && !fgets(line, sizeof line, file)) line[0] = '\0';
    if (file) (void)fclose(file);
    const char *field = strrchr(line, ')');
    for (int i = 0; field && i < FIELDS_FROM_NAME_TO_FLAGS; i++)
        field = strchr(field + 1, ' ');
    return !field || strtoul(field, NULL, 10) & FORKED_WITHOUT_EXEC;
}

/* It may be loaded at any time. Once found, it is kept open. */
static void look_for_runtime(int64_t now) {
    if (now - runtime.last_look < LOOK_NANOSECONDS) return;
    runtime.last_look = now;
    Dl_info found;
    void *parallel = dlsym(RTLD_DEFAULT, "GOMP_parallel");
    void *library =
        parallel && dladdr(parallel, &found) ? dlopen(found.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (!library) {
        /* The host must not find our failure there. The second call frees its text. */
        while (dlerror()) {
        }
        return;
    }
    *(void **)&runtime.team_size = dlsym(library, "omp_get_max_threads");
    *(void **)&runtime.thread_number = dlsym(library, "omp_get_thread_num");
    *(void **)&runtime.pause = dlsym(library, "omp_pause_resource_all");
    *(void **)&runtime.parallel = parallel;
    atomic_store(&is_barred, !runtime.team_size || !runtime.thread_number || !runtime.pause ||
                                 pthread_atfork(end_team, NULL, note_fork) != 0 || may_be_forked());
}

/* The runtime gives each calling thread a team of its own, and a spinning one would slow other callers. */
static bool is_main_thread_alone(int64_t now) {
    static _Atomic int64_t last_other_call = -ALONE_NANOSECONDS;
    int64_t since = now - atomic_load_explicit(&last_other_call, memory_order_relaxed);
    if (!is_main_thread() && since > LOOK_NANOSECONDS)
        atomic_store_explicit(&last_other_call, now, memory_order_relaxed);
    return is_main_thread() && since > ALONE_NANOSECONDS;
}

typedef struct team_call {
    team_function *function;
    void *context;
} team_call;

static void call_with_number(void *argument) {
    const team_call *call = argument;
    call->function(call->context, runtime.thread_number());
}

bool run_on_openmp_team(int threads, team_function *function, void *context) {
    int64_t now = monotonic_nanoseconds();
    if (atomic_load_explicit(&is_barred, memory_order_relaxed) || !is_main_thread_alone(now)) return false;
    if (!runtime.parallel) look_for_runtime(now);
    if (!runtime.parallel || atomic_load(&is_barred) || runtime.team_size() < threads) return false;
    runtime.was_used = true;
    /* The whole team, since the runtime ends the threads that a region leaves out. */
    runtime.parallel(call_with_number, &(team_call){function, context}, 0, 0);
    return true;
}
