#include "commands.h"
#include "failure.h"
#include "inputs.h"
#include "report.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WARM_UP_SECONDS 0.2
#define TIMED_SECONDS 1.0

enum { FEWEST_TIMED_RUNS = 5 };

/* A series of runs ends when it has `most`, or at least `fewest` that took `seconds` together. */
typedef struct series {
    int fewest, most;
    double seconds;
} series;

typedef struct timings {
    double *milliseconds; /* with room for the longest series */
    int count;
} timings;

typedef struct caller {
    request call;
    series limits;
    timings times;
    pthread_t thread;
    bool is_done;
} caller;

static void *time_series(void *argument) {
    caller *c = argument;
    timings *times = &c->times;
    double start = seconds_now(), now = start;
    for (times->count = 0; times->count < c->limits.most; times->count++) {
        if (times->count >= c->limits.fewest && now - start >= c->limits.seconds) break;
        double before = now;
        if (!request_run(&c->call)) return NULL;
        now = seconds_now();
        times->milliseconds[times->count] = 1e3 * (now - before);
    }
    c->is_done = true;
    return NULL;
}

/* The first caller is this thread. */
static bool time_together(caller *callers, int count, series limits) {
    for (int i = 0; i < count; i++) {
        callers[i].limits = limits;
        callers[i].is_done = false;
    }
    int started = 1, error = 0;
    while (started < count &&
           !(error = pthread_create(&callers[started].thread, NULL, time_series, &callers[started])))
        started++;
    time_series(callers);
    bool done = callers->is_done;
    for (int i = 1; i < started; i++) {
        pthread_join(callers[i].thread, NULL);
        done &= callers[i].is_done;
    }
    return error ? FAIL("cannot start a caller: %s", strerror(error)) : done;
}

static int ascending(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* Interpolates between sorted times, as numpy.quantile does. */
static double quantile(const timings *times, double fraction) {
    double position = fraction * (times->count - 1);
    int below = (int)position, above = below + (below + 1 < times->count);
    const double *sorted = times->milliseconds;
    return sorted[below] + (position - below) * (sorted[above] - sorted[below]);
}

/* `times` gets those of all callers. */
static bool measure(const options *given, const request *call, caller *callers, int count, timings *times,
                    json_t **result) {
    int most = given->runs ? given->runs : MAX_RUNS;
    int fewest = given->runs ? given->runs : FEWEST_TIMED_RUNS;
    times->milliseconds = calloc((size_t)most * (size_t)count, sizeof *times->milliseconds);
    if (!allocated(times->milliseconds)) return false;
    for (int i = 0; i < count; i++) {
        callers[i].times.milliseconds = times->milliseconds + (size_t)i * (size_t)most;
        if (!request_copy(call, &callers[i].call)) return false;
    }
    if (!time_together(callers, 1, (series){1, 1, 0})) return false;
    double first_run_ms = times->milliseconds[0];
    if (!time_together(callers, count, (series){1, most, WARM_UP_SECONDS})) return false;
    double start = seconds_now();
    if (!time_together(callers, count, (series){fewest, most, TIMED_SECONDS})) return false;
    double seconds = seconds_now() - start;
    for (const caller *c = callers; c < callers + count; times->count += c++->times.count)
        memmove(times->milliseconds + times->count, c->times.milliseconds,
                (size_t)c->times.count * sizeof(double));
    qsort(times->milliseconds, (size_t)times->count, sizeof *times->milliseconds, ascending);

    // clang-format off
    *result = json_pack("{s:f, s:f, s:f, s:f, s:f, s:f, s:i, s:i, s:f, s:f, s:i, s:s, s:s, s:b}",
                        "median_ms", quantile(times, 0.5),
                        "min_ms", quantile(times, 0),
                        "p50_ms", quantile(times, 0.5),
                        "p90_ms", quantile(times, 0.9),
                        "p99_ms", quantile(times, 0.99),
                        "runs_per_second", times->count / seconds,
                        "callers", count,
                        "runs", times->count,
                        "load_ms", 1e3 * call->load_seconds,
                        "first_run_ms", first_run_ms,
                        "threads", (int)number_at(call->description, "threads"),
                        "isa", text_at(call->description, "isa"),
                        "device", text_at(call->description, "device"),
                        "inputs_made_up", given->input_count == 0 && call->input_count > 0);
    // clang-format on
    return allocated(*result);
}

static bool add_profile(const request *call, int runs, json_t *result) {
    rush_value report;
    return succeeded(rush_model_profile(call->model, call->state, call->inputs, call->input_count, runs,
                                        &report)) &&
           attach_report(result, "profile", &report);
}

static bool print_result(const options *given, const json_t *result) {
    if (given->json) {
        print_json(result);
        return true;
    }
    printf("median    %10.4f ms (p50)\n", number_at(result, "median_ms"));
    printf("min       %10.4f ms\n", number_at(result, "min_ms"));
    printf("p90       %10.4f ms\n", number_at(result, "p90_ms"));
    printf("p99       %10.4f ms\n", number_at(result, "p99_ms"));
    printf("throughput%10.1f runs/s\n", number_at(result, "runs_per_second"));
    printf("load      %10.4f ms\n", number_at(result, "load_ms"));
    printf("first run %10.4f ms\n", number_at(result, "first_run_ms"));
    printf("runs      %10.0f\n", number_at(result, "runs"));
    printf("callers   %10.0f\n", number_at(result, "callers"));
    printf("threads   %10.0f\n", number_at(result, "threads"));
    printf("isa       %10s\n", text_at(result, "isa"));
    if (given->device.type == RUSH_DEVICE_CUDA) {
        printf("device    %10s, with the copies from and to the host\n", text_at(result, "device"));
        if (given->profile) puts("\nEach step was launched alone and waited for, which its time includes.");
    }
    return !given->profile || print_profile(json_object_get(result, "profile"));
}

bool bench_command(const options *given, request *call) {
    if (!(given->input_count ? read_inputs(given, call) : make_up_inputs(call))) return false;
    timings times = {0};
    json_t *result = NULL;
    int count = given->callers ? given->callers : 1;
    caller *callers = calloc((size_t)count, sizeof *callers);
    bool done = allocated(callers) && measure(given, call, callers, count, &times, &result) &&
                (!given->profile || add_profile(&callers->call, callers->times.count, result)) &&
                print_result(given, result);
    for (int i = 0; callers && i < count; i++)
        request_close(&callers[i].call);
    free(callers);
    json_decref(result);
    free(times.milliseconds);
    return done;
}
