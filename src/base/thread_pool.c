#include "base/thread_pool.h"

#include "base/arithmetic.h"
#include "base/openmp.h"
#include "base/thread_count.h"

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stddef.h>
#include <time.h>

/* Long enough to bridge a model's serial steps, since waking a sleeper takes tens of microseconds. */
#define SPIN_NANOSECONDS 100000
/* A context is on the caller's stack, and what it points to is usually just above it. */
#define CONTEXT_LINES 4

/* One thread's run of tasks. A thread that finishes its own takes from the others. */
typedef struct share {
    alignas(CACHE_LINE) _Atomic int64_t next;
    int64_t end;
    task_function *function;
    const void *context;
    int thread, thread_count;
    uint64_t float_mode;
    atomic_bool started;  /* spares the caller a look at the worker's line of the cache */
    atomic_bool finished; /* the worker's last touch of the caller's stack */
} share;

typedef struct worker {
    alignas(CACHE_LINE) _Atomic(share *) offer; /* NULL when free, &taken while working */
    atomic_bool asleep;
    sem_t alarm;
} worker;

static share taken;
static worker workers[RUSH_MAX_THREADS - 1];
static atomic_int worker_count, cpu_count, caller_count;
static atomic_flag starting_workers = ATOMIC_FLAG_INIT;

int64_t monotonic_nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static void relax(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

/* Rounding and the flushing of subnormals. Workers adopt the caller's, or results would depend on which
 * thread took a task. */
static uint64_t float_mode(void) {
    uint64_t mode = 0;
#if defined(__x86_64__)
    const unsigned exception_flags = 0x3f;
    mode = __builtin_ia32_stmxcsr() & ~exception_flags;
#elif defined(__aarch64__)
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
#endif
    return mode;
}

static void set_float_mode(uint64_t mode) {
    if (mode == float_mode()) return;
#if defined(__x86_64__)
    __builtin_ia32_ldmxcsr((unsigned)mode);
#elif defined(__aarch64__)
    __asm__ volatile("msr fpcr, %0" : : "r"(mode));
#endif
}

static void work(share *own) {
    share *shares = own - own->thread;
    for (int turn = 0; turn < own->thread_count; turn++) {
        share *s = &shares[(own->thread + turn) % own->thread_count];
        while (atomic_load_explicit(&s->next, memory_order_relaxed) < s->end) {
            int64_t task = atomic_fetch_add_explicit(&s->next, 1, memory_order_relaxed);
            if (task < s->end) own->function(own->context, task, own->thread);
        }
    }
}

static share *await_offer(worker *self) {
    int64_t deadline = 0;
    for (unsigned spins = 1;; spins++) {
        share *offer = atomic_load(&self->offer);
        /* Each line that comes from the caller's core costs about 100 ns, so those wanted are asked for at
         * once. */
        if (offer) __builtin_prefetch(offer, 1);
        if (offer && atomic_compare_exchange_strong(&self->offer, &offer, &taken)) return offer;
        relax();
        if (spins % 64 != 0) continue;
        int64_t now = monotonic_nanoseconds();
        if (deadline == 0) deadline = now + SPIN_NANOSECONDS;
        if (now < deadline) continue;
        atomic_store(&self->asleep, true);
        if (!atomic_load(&self->offer)) sem_wait(&self->alarm);
        atomic_store(&self->asleep, false);
        deadline = 0;
    }
}

static void *worker_main(void *argument) {
    worker *self = argument;
    for (;;) {
        share *own = await_offer(self);
        for (int line = 0; line < CONTEXT_LINES; line++)
            __builtin_prefetch((const char *)own->context + (ptrdiff_t)line * CACHE_LINE);
        atomic_store_explicit(&own->started, true, memory_order_relaxed);
        set_float_mode(own->float_mode);
        work(own);
        atomic_store_explicit(&self->offer, NULL, memory_order_release);
        atomic_store_explicit(&own->finished, true, memory_order_release);
    }
    return NULL;
}

/* Threads do not survive a fork, so the child starts its own. */
static void forget_workers(void) {
    atomic_store(&worker_count, 0);
    atomic_store(&caller_count, 0);
    atomic_flag_clear(&starting_workers);
}

static void register_for_forks(void) {
    pthread_atfork(NULL, NULL, forget_workers);
}

static void watch_for_forks(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_for_forks);
}

void caller_starts(void) {
    watch_for_forks();
    atomic_fetch_add_explicit(&caller_count, 1, memory_order_relaxed);
}

void caller_ends(void) {
    atomic_fetch_sub_explicit(&caller_count, 1, memory_order_relaxed);
}

static bool start_worker(worker *w) {
    atomic_store(&w->offer, NULL);
    atomic_store(&w->asleep, false);
    pthread_t thread;
    if (sem_init(&w->alarm, 0, 0) != 0 || pthread_create(&thread, NULL, worker_main, w) != 0) return false;
    pthread_setname_np(thread, "rushlight");
    pthread_detach(thread);
    return true;
}

static void start_workers(int wanted) {
    watch_for_forks();
    if (atomic_flag_test_and_set(&starting_workers)) return;
    atomic_store(&cpu_count, available_cpus());
    /* Workers inherit a full mask, which keeps the program's signal handlers on its own threads. */
    sigset_t all;
    sigset_t saved;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &saved);
    for (int i = atomic_load(&worker_count); i < wanted && start_worker(&workers[i]); i++)
        atomic_store(&worker_count, i + 1);
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
    atomic_flag_clear(&starting_workers);
}

/* Offers shares 1 and up to free workers, and gives the number of shares that have a thread. */
static int recruit(share *shares, int threads, worker **helpers) {
    if (atomic_load(&worker_count) < threads - 1) start_workers(threads - 1);
    int64_t spare_cpus = max64(atomic_load(&cpu_count), threads) - atomic_load(&caller_count);
    int64_t available = clamp64(spare_cpus, 0, atomic_load(&worker_count));
    int manned = 1;
    for (worker *w = workers; w < workers + available && manned < threads; w++) {
        share *none = NULL;
        if (!atomic_compare_exchange_strong(&w->offer, &none, &shares[manned])) continue;
        if (atomic_load(&w->asleep) && atomic_exchange(&w->asleep, false)) sem_post(&w->alarm);
        helpers[manned++] = w;
    }
    return manned;
}

/* Withdraws an offer that was never taken up, or else waits for the worker. */
static void dismiss(worker *helper, share *offered) {
    share *expected = offered;
    if (!atomic_load_explicit(&offered->started, memory_order_relaxed) &&
        atomic_compare_exchange_strong(&helper->offer, &expected, NULL))
        return;
    for (unsigned spins = 1; !atomic_load_explicit(&offered->finished, memory_order_acquire); spins++) {
        relax();
        if (spins % 1024 == 0) sched_yield();
    }
}

static void work_as_guest(void *context, int thread) {
    share *shares = context;
    if (thread >= shares->thread_count) return;
    uint64_t hosts_mode = float_mode();
    set_float_mode(shares->float_mode);
    work(&shares[thread]);
    set_float_mode(hosts_mode);
}

void parallel_for(int threads, int64_t count, task_function *function, const void *context) {
    threads = (int)min64(threads, count);
    if (threads <= 1) {
        for (int64_t task = 0; task < count; task++)
            function(context, task, 0);
        return;
    }
    share shares[RUSH_MAX_THREADS];
    worker *helpers[RUSH_MAX_THREADS];
    uint64_t mode = float_mode();
    for (int i = 0; i < threads; i++)
        shares[i] =
            (share){count * i / threads, count * (i + 1) / threads, function, context, i, threads, mode};
    bool is_only_caller = atomic_load(&caller_count) <= 1;
    if (is_only_caller && run_on_openmp_team(threads, work_as_guest, shares)) return;
    int manned = recruit(shares, threads, helpers);
    work(&shares[0]);
    for (int i = 1; i < manned; i++)
        dismiss(helpers[i], &shares[i]);
}
