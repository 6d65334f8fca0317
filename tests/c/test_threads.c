/* The thread pool, and how many threads it may use. */
#include "support.h"

#include "base/thread_count.h"
#include "base/thread_pool.h"

#include <fenv.h>
#include <ftw.h>
#include <pthread.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 4, TASKS = 37 };

typedef struct tally {
    atomic_int runs[TASKS], busy[THREADS], clashes;
} tally;

static void count_task(const void *context, int64_t task, int thread) {
    tally *t = (tally *)context;
    t->clashes += atomic_fetch_add(&t->busy[thread], 1);
    t->runs[task]++;
    t->busy[thread]--;
}

/* Gives its argument, or NULL if some task did not run exactly once on a thread number of its own. */
static void *run_regions(void *success) {
    for (int region = 0; region < 2000; region++) {
        tally t = {0};
        int count = region % (TASKS + 1);
        parallel_for(1 + region % THREADS, count, count_task, &t);
        for (int task = 0; task < TASKS; task++) {
            if (t.runs[task] != (task < count) || t.clashes) return NULL;
        }
    }
    return success;
}

TEST(concurrent_callers_each_get_every_task_run_once) {
    pthread_t callers[3];
    for (size_t i = 0; i < COUNT_OF(callers); i++)
        assert_int_equal(pthread_create(&callers[i], NULL, run_regions, callers), 0);
    for (size_t i = 0; i < COUNT_OF(callers); i++) {
        void *result = NULL;
        pthread_join(callers[i], &result);
        assert_non_null(result);
    }
}

/* Finishes only if two threads take part. */
static void meet(const void *context, int64_t task, int thread) {
    (void)task, (void)thread;
    pthread_barrier_wait((pthread_barrier_t *)context);
}

static void meet_a_worker(void) {
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, 2);
    alarm(60);
    parallel_for(2, 2, meet, &barrier);
    alarm(0);
}

typedef struct hold {
    pthread_barrier_t inside, released;
} hold;

static void stay(const void *context, int64_t task, int thread) {
    meet(&((hold *)context)->inside, task, thread);
    meet(&((hold *)context)->released, task, thread);
}

static void *hold_every_worker(void *h) {
    parallel_for(THREADS, THREADS, stay, h);
    return NULL;
}

TEST(a_caller_does_not_wait_for_one_that_holds_every_worker) {
    hold h;
    pthread_t holder;
    pthread_barrier_init(&h.inside, NULL, THREADS + 1);
    pthread_barrier_init(&h.released, NULL, THREADS + 1);
    alarm(60);
    assert_int_equal(pthread_create(&holder, NULL, hold_every_worker, &h), 0);
    pthread_barrier_wait(&h.inside);
    assert_non_null(run_regions(&h));
    pthread_barrier_wait(&h.released);
    pthread_join(holder, NULL);
    alarm(0);
}

static void note_helper(const void *context, int64_t task, int thread) {
    (void)task;
    if (thread > 0) atomic_store((atomic_bool *)context, true);
    usleep(100);
}

TEST(workers_stand_aside_when_each_cpu_has_a_caller) {
    atomic_bool was_helped = false;
    int callers = (int)max64(available_cpus(), 2);
    for (int i = 0; i < callers; i++)
        caller_starts();
    parallel_for(2, 200, note_helper, &was_helped);
    assert_false(was_helped);
    caller_ends();
    meet_a_worker();
    for (int i = 1; i < callers; i++)
        caller_ends();
}

typedef struct rounding_probe {
    pthread_barrier_t barrier;
    float sums[2];
} rounding_probe;

static void add_a_little(const void *context, int64_t task, int thread) {
    rounding_probe *probe = (rounding_probe *)context;
    meet(&probe->barrier, task, thread);
    volatile float little = 0x1p-40F;
    probe->sums[task] = 1 + little;
}

TEST(workers_adopt_the_callers_float_mode) {
    meet_a_worker();
    rounding_probe probe;
    pthread_barrier_init(&probe.barrier, NULL, 2);
    fesetround(FE_UPWARD);
    parallel_for(2, 2, add_a_little, &probe);
    fesetround(FE_TONEAREST);
    assert_true(probe.sums[0] > 1 && probe.sums[1] > 1);
}

static int64_t process_cpu_nanoseconds(void) {
    struct timespec used;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return used.tv_sec * INT64_C(1000000000) + used.tv_nsec;
}

TEST(idle_workers_sleep_and_wake) {
    meet_a_worker();
    bool quiet = false;
    for (int attempt = 0; attempt < 100 && !quiet; attempt++) {
        int64_t before = process_cpu_nanoseconds();
        usleep(100000);
        quiet = process_cpu_nanoseconds() - before < 2000000;
    }
    assert_true(quiet);
    meet_a_worker();
}

TEST(a_forked_child_starts_workers_of_its_own) {
#ifdef EMULATED
    skip(); /* qemu-user aborts when a forked child of a threaded process starts a thread */
#endif
    meet_a_worker();
    pid_t child = fork();
    if (child == 0) {
        meet_a_worker();
        _exit(0);
    }
    int status = -1;
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
}

TEST(the_default_count_follows_the_affinity_mask) {
    cpu_set_t all;
    cpu_set_t one;
    assert_int_equal(sched_getaffinity(0, sizeof all, &all), 0);
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    assert_ok(rush_set_threads(0));
    assert_int_equal(sched_setaffinity(0, sizeof all, &all), 0);
    assert_int_equal(rush_threads(), 1);
    assert_refused(rush_set_threads(-1), "thread count");
}

static void write_file(const char *path, const char *text) {
    FILE *file = fopen(path, "w");
    assert_true(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *place) {
    (void)facts, (void)kind, (void)place;
    return remove(path);
}

TEST(cgroup_quotas_cap_the_count) {
    char root[] = "/tmp/rushlight-cgroup-XXXXXX";
    assert_true(mkdtemp(root) && chdir(root) == 0);
    assert_true(mkdir("pod", 0700) == 0 && mkdir("pod/job", 0700) == 0 && mkdir("cpu,cpuacct", 0700) == 0);
    assert_int_equal(cgroup_cpu_limit("absent", root), RUSH_MAX_THREADS);

    write_file("v2", "0::/pod/job\n");
    write_file("pod/job/cpu.max", "max 100000\n");
    assert_int_equal(cgroup_cpu_limit("v2", root), RUSH_MAX_THREADS);
    write_file("pod/cpu.max", "250000 100000\n");
    assert_int_equal(cgroup_cpu_limit("v2", root), 3);
    write_file("pod/job/cpu.max", "50000 100000\n");
    assert_int_equal(cgroup_cpu_limit("v2", root), 1);

    write_file("v1", "5:memory:/docker/abc\n3:cpu,cpuacct:/docker/abc\n");
    write_file("cpu,cpuacct/cpu.cfs_period_us", "100000\n");
    write_file("cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
    assert_int_equal(cgroup_cpu_limit("v1", root), RUSH_MAX_THREADS);
    write_file("cpu,cpuacct/cpu.cfs_quota_us", "400000\n");
    assert_int_equal(cgroup_cpu_limit("v1", root), 4);
    assert_true(chdir("/") == 0 && nftw(root, remove_entry, 4, FTW_DEPTH) == 0);
}

RUN_TESTS(CASE(a_caller_does_not_wait_for_one_that_holds_every_worker),
          CASE(workers_stand_aside_when_each_cpu_has_a_caller),
          CASE(concurrent_callers_each_get_every_task_run_once), CASE(workers_adopt_the_callers_float_mode),
          CASE(idle_workers_sleep_and_wake), CASE(a_forked_child_starts_workers_of_its_own),
          CASE(the_default_count_follows_the_affinity_mask), CASE(cgroup_quotas_cap_the_count))
