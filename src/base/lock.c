#include "base/lock.h"

#include "base/arithmetic.h"

#include <pthread.h>
#include <stdalign.h>

enum { STRIPES = 31 };

static struct { alignas(CACHE_LINE) pthread_mutex_t mutex; } stripes[STRIPES];

static void lock_all(void) {
    for (int i = 0; i < STRIPES; i++)
        pthread_mutex_lock(&stripes[i].mutex);
}

static void unlock_all(void) {
    for (int i = 0; i < STRIPES; i++)
        pthread_mutex_unlock(&stripes[i].mutex);
}

static void prepare(void) {
    for (int i = 0; i < STRIPES; i++)
        pthread_mutex_init(&stripes[i].mutex, NULL);
    pthread_atfork(lock_all, unlock_all, unlock_all);
}

void lock_object(const void *object) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, prepare);
    pthread_mutex_lock(&stripes[(uintptr_t)object % STRIPES].mutex);
}

void unlock_object(const void *object) {
    pthread_mutex_unlock(&stripes[(uintptr_t)object % STRIPES].mutex);
}
