/* Measures this machine's multiply-add peak and memory read bandwidth, and prints them as JSON.
 * Usage: ceilings THREADS. Build with -march=native -ffp-contract=fast. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

/* CHAINS independent sums hide the multiply-add's latency, and still fit in the registers. */
#if defined(__AVX512F__)
enum { LANES = 16, CHAINS = 24 };
#elif defined(__AVX__)
enum { LANES = 8, CHAINS = 12 };
#elif defined(__aarch64__)
enum { LANES = 4, CHAINS = 24 };
#else
enum { LANES = 4, CHAINS = 12 };
#endif

enum { STEPS = 1 << 22, STREAMS = 4, TRIALS = 15, MAX_THREADS = 1024 };
static const size_t BUFFER_BYTES = (size_t)1 << 30; /* far more than any cache holds */

typedef float vector __attribute__((vector_size(LANES * sizeof(float))));

typedef struct task {
    const vector *data;
    size_t count;
    volatile float result; /* keeps the work from being optimised away */
} task;

static float lane_sum(vector v) {
    float sum = 0;
    for (int lane = 0; lane < LANES; lane++)
        sum += v[lane];
    return sum;
}

static void *multiply_add(void *argument) {
    task *work = argument;
    const vector term = work->data[0];
    vector sums[CHAINS], total = {0};
    for (int chain = 0; chain < CHAINS; chain++)
        sums[chain] = term + (float)chain;
    for (int step = 0; step < STEPS; step++) {
#pragma GCC unroll 24
        for (int chain = 0; chain < CHAINS; chain++)
            sums[chain] += sums[chain] * term;
    }
    for (int chain = 0; chain < CHAINS; chain++)
        total += sums[chain];
    work->result = lane_sum(total);
    return NULL;
}

/* One stream alone does not keep enough loads in flight. */
static void *read_memory(void *argument) {
    task *work = argument;
    const size_t length = work->count / STREAMS;
    vector sums[STREAMS] = {0}, total = {0};
    for (size_t i = 0; i < length; i++) {
#pragma GCC unroll 4
        for (size_t stream = 0; stream < STREAMS; stream++)
            sums[stream] += work->data[stream * length + i];
    }
    for (int stream = 0; stream < STREAMS; stream++)
        total += sums[stream];
    work->result = lane_sum(total);
    return NULL;
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

/* A ceiling is the best that the machine can do, so this keeps the fastest trial. */
static double best_seconds(void *(*function)(void *), task *tasks, int threads) {
    double best = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        pthread_t handles[MAX_THREADS];
        const double start = now();
        for (int i = 0; i < threads; i++) {
            if (pthread_create(&handles[i], NULL, function, &tasks[i]) != 0) {
                fputs("ceilings: cannot start a thread\n", stderr);
                exit(1);
            }
        }
        for (int i = 0; i < threads; i++)
            pthread_join(handles[i], NULL);
        const double seconds = now() - start;
        if (trial == 0 || seconds < best) best = seconds;
    }
    return best;
}

int main(int argc, char **argv) {
    const long requested = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
    if (requested < 1 || requested > MAX_THREADS) {
        fputs("usage: ceilings THREADS\n", stderr);
        return 2;
    }
    const int threads = (int)requested;
    vector *buffer = mmap(NULL, BUFFER_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (buffer == MAP_FAILED) {
        perror("ceilings: mmap");
        return 1;
    }
    madvise(buffer, BUFFER_BYTES, MADV_HUGEPAGE);
    /* Unwritten pages would all be one cached page of zeros. These bytes make small, normal floats. */
    memset(buffer, 0x30, BUFFER_BYTES);

    task tasks[MAX_THREADS];
    const size_t share = BUFFER_BYTES / sizeof(vector) / (size_t)threads;
    for (int i = 0; i < threads; i++)
        tasks[i] = (task){buffer + (size_t)i * share, share, 0};
    const double flops = 2.0 * LANES * CHAINS * STEPS * threads;
    const double flops_per_second = flops / best_seconds(multiply_add, tasks, threads);
    const double bytes_per_second = (double)BUFFER_BYTES / best_seconds(read_memory, tasks, threads);
    printf("{\"flops_per_second\": %.0f, \"bytes_per_second\": %.0f}\n", flops_per_second, bytes_per_second);
    return 0;
}
