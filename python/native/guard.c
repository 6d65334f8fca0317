#include "guard.h"

#include <pthread.h>

struct guard {
    size_t references;
    int readers, writers, waiting_writers;
    unsigned forks; /* the value of `forks` that the three counts belong to */
};

/* Waiting is rare, so all waiters share one condition, and each looks again after any release. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t released = PTHREAD_COND_INITIALIZER;
static uint64_t releases; /* written under both the mutex and the GIL */
static int waiters;
static unsigned forks;

/* The threads that held claims or waited for them do not exist in a forked child. */
static void forget_other_threads(void) {
    pthread_mutex_init(&mutex, NULL);
    pthread_cond_init(&released, NULL);
    waiters = 0;
    forks++;
}

bool guards_initialize(void) {
    if (pthread_atfork(NULL, NULL, forget_other_threads) == 0) return true;
    PyErr_NoMemory();
    return false;
}

guard *guard_create(void) {
    guard *g = PyMem_Malloc(sizeof *g);
    if (g)
        *g = (guard){.references = 1, .forks = forks};
    else
        PyErr_NoMemory();
    return g;
}

guard *guard_retain(guard *g) {
    g->references++;
    return g;
}

void guard_release(guard *g) {
    if (g && --g->references == 0) PyMem_Free(g);
}

static bool any_writes(const claim *claims, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (claims[i].guard && claims[i].writes) return true;
    return false;
}

/* A caller that only reads lets waiting writers go first, or a stream of readers would starve them. One
 * that also writes must not, or two such callers could wait for each other. */
static bool available(const claim *claims, size_t count) {
    bool yields = !any_writes(claims, count);
    for (size_t i = 0; i < count; i++) {
        guard *g = claims[i].guard;
        if (g && g->forks != forks) *g = (guard){.references = g->references, .forks = forks};
    }
    for (size_t i = 0; i < count; i++) {
        const guard *g = claims[i].guard;
        if (g && (g->writers || (claims[i].writes && g->readers) || (yields && g->waiting_writers)))
            return false;
    }
    return true;
}

static void count_waiting(const claim *claims, size_t count, int change) {
    waiters += change;
    for (size_t i = 0; i < count; i++)
        if (claims[i].guard && claims[i].writes) claims[i].guard->waiting_writers += change;
}

static void count_holding(const claim *claims, size_t count, int change) {
    for (size_t i = 0; i < count; i++) {
        guard *g = claims[i].guard;
        if (g) *(claims[i].writes ? &g->writers : &g->readers) += change;
    }
}

static void wait_for_a_release(void) {
    uint64_t seen = releases;
    PyThreadState *thread = PyEval_SaveThread();
    pthread_mutex_lock(&mutex);
    while (releases == seen)
        pthread_cond_wait(&released, &mutex);
    pthread_mutex_unlock(&mutex);
    PyEval_RestoreThread(thread);
}

void claims_acquire(const claim *claims, size_t count) {
    while (!available(claims, count)) {
        count_waiting(claims, count, 1);
        wait_for_a_release();
        count_waiting(claims, count, -1);
    }
    count_holding(claims, count, 1);
}

void claims_release(const claim *claims, size_t count) {
    count_holding(claims, count, -1);
    if (!waiters) return;
    pthread_mutex_lock(&mutex);
    releases++;
    pthread_cond_broadcast(&released);
    pthread_mutex_unlock(&mutex);
}
