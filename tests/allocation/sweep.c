#include "sweep.h"

#include "allocator.h"
#include "base/arithmetic.h"
#include "base/error.h"

#include <rushlight/rushlight.h>

#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#include <xxhash.h>

/* In frames, of which the first few are the allocator's own. */
#if defined(__SANITIZE_ADDRESS__)
#define CHAIN_LENGTH 8
#else
#define CHAIN_LENGTH 6
#endif

enum {
    MAX_ALLOCATIONS = 1 << 17,
    SHORT_SCENARIO = 3000, /* allocations */
    SHOWN_FRAMES = 14,
    CHECKED_DESCRIPTORS = 16,
};

/* Shared with children. */
static struct {
    const char *name;
    long doomed; /* the allocation that fails; -1 for none */
    long count;
    uint64_t notes;
    bool has_given_up;
    long growth; /* in allocations and descriptors */
    char complaint[512];
    void *frames[SHOWN_FRAMES];
    int frame_count;
    uint64_t chains[MAX_ALLOCATIONS]; /* a hash of each allocation's callers, from the run with no failure */
} * trial;

static struct {
    const void *result;
    size_t size;
    char before[256];
    long first_allocation;
} attempt;

/* libarchive 3.6 ends the process if one of its strings cannot grow, so those are spared. */
static bool is_string_of_libarchive(void *const *frames, int count) {
    for (int i = 0; i + 1 < count; i++) {
        Dl_info callee, caller;
        if (dladdr(frames[i], &callee) && callee.dli_sname && strcmp(callee.dli_sname, "realloc") == 0)
            return dladdr(frames[i + 1], &caller) && strstr(caller.dli_fname, "libarchive");
    }
    return false;
}

static bool judge(void) {
    long index = trial->count++;
    if (trial->doomed < 0 && index < MAX_ALLOCATIONS) {
        void *frames[CHAIN_LENGTH] = {0};
        backtrace(frames, CHAIN_LENGTH);
        trial->chains[index] = XXH3_64bits((const void *)frames, sizeof frames);
    }
    if (index != trial->doomed) return false;
    trial->frame_count = backtrace(trial->frames, SHOWN_FRAMES);
    return !is_string_of_libarchive(trial->frames, trial->frame_count);
}

#define COMPLAIN(...) \
    (void)(*trial->complaint || snprintf(trial->complaint, sizeof trial->complaint, __VA_ARGS__))

static void print_complaint(void) {
    fprintf(stderr, "%s, with allocation %ld failing: %s\n", trial->name, trial->doomed, trial->complaint);
    backtrace_symbols_fd(trial->frames, trial->frame_count, STDERR_FILENO);
}

static void report_crash(int number) {
    judge_allocations(NULL);
    COMPLAIN("%s", strsignal(number));
    print_complaint();
    void *frames[SHOWN_FRAMES];
    fputs("It stopped in:\n", stderr);
    backtrace_symbols_fd(frames, backtrace(frames, SHOWN_FRAMES), STDERR_FILENO);
    _exit(EXIT_FAILURE);
}

void begin_attempt(const void *result, size_t size) {
    attempt.result = result;
    attempt.size = size;
    attempt.first_allocation = trial->count;
    if (result) memcpy(attempt.before, result, size);
    error_set("no message was set");
    judge_allocations(judge);
}

bool must_repeat(rush_status status, const char *call) {
    judge_allocations(NULL);
    if (status == RUSH_OK) return false;
    const char *message = rush_last_error();
    bool is_excused = attempt.first_allocation <= trial->doomed && trial->doomed < trial->count;
    if (!is_excused || status != RUSH_OUT_OF_MEMORY || !strstr(message, "out of memory"))
        COMPLAIN("%s gave status %d, \"%s\"", call, status, message);
    if (attempt.result && memcmp(attempt.before, attempt.result, attempt.size) != 0)
        COMPLAIN("%s failed, but wrote its result", call);
    if (!is_excused) abort();
    return true;
}

bool has_succeeded(rush_status status, const char *call) {
    trial->has_given_up |= must_repeat(status, call);
    return status == RUSH_OK;
}

void note_bytes(const void *bytes, size_t size) {
    trial->notes = XXH3_64bits_withSeed(bytes, size, trial->notes);
}

void note_text(const char *text) {
    note_bytes(text, strlen(text));
}

static void note_elements(const rush_tensor *t) {
    size_t size = rush_dtype_size(rush_tensor_dtype(t));
    const char *data = rush_tensor_const_data(t);
    const int64_t *sizes = rush_tensor_sizes(t);
    note_bytes(sizes, (size_t)rush_tensor_rank(t) * sizeof *sizes);
    for (int64_t i = 0; data && i < rush_tensor_numel(t); i++) {
        int64_t offset = 0, rest = i;
        for (int d = 0; d < rush_tensor_rank(t); rest /= sizes[d++])
            offset += rest % sizes[d] * rush_tensor_strides(t)[d];
        note_bytes(data + (size_t)offset * size, size);
    }
    rush_tensor *parts[2] = {0};
    if (rush_tensor_layout(t) == RUSH_STRIDED || rush_tensor_device(t).type == RUSH_DEVICE_META) return;
    if (rush_sparse_indices(t, &parts[0]) != RUSH_OK || rush_sparse_values(t, &parts[1]) != RUSH_OK) abort();
    note_tensor(parts[0]);
    note_tensor(parts[1]);
}

static void note_borrowed(const rush_value *v) {
    if (v->kind == RUSH_KIND_TENSOR) note_elements(v->tensor);
    if (v->kind == RUSH_KIND_STRING) note_text(v->string);
    if (v->kind == RUSH_KIND_BOOL) note_bytes(&v->boolean, sizeof v->boolean);
    if (v->kind == RUSH_KIND_INT || v->kind == RUSH_KIND_FLOAT) note_bytes(&v->integer, sizeof v->integer);
    for (size_t i = 0; v->kind == RUSH_KIND_LIST && i < v->list.count; i++)
        note_borrowed(&v->list.items[i]);
}

void note_value(rush_value owned) {
    note_borrowed(&owned);
    rush_value_clear(&owned);
}

void note_tensor(rush_tensor *owned) {
    note_value(rush_value_tensor(owned));
}

static long count_resources(void) {
    error_set("the thread always holds one message");
    long count = live_allocations();
    for (int descriptor = 0; descriptor < CHECKED_DESCRIPTORS; descriptor++)
        count += fcntl(descriptor, F_GETFD) >= 0;
    return count;
}

static void run_here(scenario *run) {
    long before = count_resources();
    run();
    trial->growth = count_resources() - before;
}

static void run_in_child(scenario *run) {
    pid_t child = fork();
    if (child == 0) {
        run_here(run);
        _exit(0);
    }
    int ending = -1;
    if (child < 0 || waitpid(child, &ending, 0) != child || ending != 0) COMPLAIN("the child crashed");
}

typedef void runner(scenario *run);

static void run_trial(runner *start, scenario *run, long doomed) {
    trial->doomed = doomed;
    trial->count = trial->growth = trial->frame_count = 0;
    trial->notes = 0;
    trial->has_given_up = false;
    *trial->complaint = '\0';
    start(run);
}

static bool is_new_chain(uint64_t chain) {
    static uint64_t seen[MAX_ALLOCATIONS];
    size_t slot = chain % MAX_ALLOCATIONS;
    while (seen[slot] && seen[slot] != chain)
        slot = (slot + 1) % MAX_ALLOCATIONS;
    bool is_new = !seen[slot];
    seen[slot] = chain;
    return is_new;
}

static int sweep_with(runner *start, const char *name, scenario *run) {
    if (!trial) trial = mmap(NULL, sizeof *trial, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (trial == MAP_FAILED) abort();
    trial->name = name;
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = report_crash}, NULL);
    sigaction(SIGABRT, &(struct sigaction){.sa_handler = report_crash}, NULL);
    backtrace(trial->frames, 1); /* loads the unwinder */
    /* The first run fills the process's caches. */
    for (int i = 0; i < 2; i++)
        run_trial(start, run, -1);
    long count = trial->count, kept = start == run_here ? 0 : trial->growth, failed = 0;
    uint64_t notes = trial->notes;
    if (count > MAX_ALLOCATIONS) COMPLAIN("it makes %ld allocations", count);
    if (*trial->complaint) return print_complaint(), 1;
    bool takes_all = count <= SHORT_SCENARIO || getenv("RUSHLIGHT_FAIL_EVERY_ALLOCATION");
    int faults = 0;
    for (long doomed = 0; doomed < count; doomed++) {
        if (!is_new_chain(trial->chains[doomed]) && !takes_all) continue;
        run_trial(start, run, doomed);
        /* libc keeps a few blocks of its own after a first failure. A leak happens every time. */
        if (trial->growth > kept && !*trial->complaint) run_trial(start, run, doomed);
        if (trial->growth > kept)
            COMPLAIN("%ld blocks, mappings or descriptors leaked", trial->growth - kept);
        if (trial->notes != notes && !trial->has_given_up) COMPLAIN("the results differ");
        if (*trial->complaint) print_complaint();
        faults += *trial->complaint != '\0';
        failed += trial->count > doomed;
    }
    if (count > SHORT_SCENARIO) printf("%s: failed %ld of %ld allocations\n", name, failed, count);
    return faults;
}

int sweep(const char *name, scenario *run) {
    return sweep_with(run_here, name, run);
}

int sweep_in_children(const char *name, scenario *run) {
    return sweep_with(run_in_child, name, run);
}
