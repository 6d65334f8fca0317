/* A block's threads, as fibers. A fiber runs one thread after another until one of them has to wait, so a
 * kernel with no barrier costs no switches. Switching is by __builtin_longjmp, since swapcontext makes system
 * calls, and ASan answers both it and longjmp by forgetting the redzones on the stack. */
#include "gpu_threads.h"

#include <sys/mman.h>
#include <ucontext.h>

enum { MAX_THREADS = 1024, STACK_BYTES = 1 << 20, GUARD_BYTES = 64 << 10 };

/* What a shuffle gives from a lane that takes no part. */
#define UNDEFINED_VALUE 0x7bad7bad7bad7badULL

typedef struct fiber {
    void *resume[5]; /* for __builtin_setjmp */
    struct fiber *next_idle;
} fiber;

typedef struct gpu_thread {
    fiber *waits_on; /* NULL until it first waits */
    unsigned mask;
    int source_lane;
    word value;
    warp_result result;
} gpu_thread;

typedef struct warp {
    unsigned alive, waiting;
} warp;

static struct {
    const kernel_entry *entry;
    const word *arguments;
    unsigned count, current, finished;
    gpu_thread threads[MAX_THREADS];
    warp warps[MAX_THREADS / WARP_LANES];
    unsigned ready[MAX_THREADS], ready_count;
    unsigned at_barrier;
    int barrier_line, votes;
} block;

static fiber main_fiber, fibers[MAX_THREADS], *running = &main_fiber, *idle;
static unsigned fiber_count;

unsigned random_below(unsigned limit) {
    static word seed = 1;
    seed = seed * 6364136223846793005ULL + 1442695040888963407ULL;
    return (unsigned)((seed >> 32) * limit >> 32);
}

static void run_threads(void);

static void start_fiber(void) {
    running = &fibers[fiber_count++];
    char *stack =
        mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    ucontext_t context;
    if (stack == MAP_FAILED || mprotect(stack, GUARD_BYTES, PROT_NONE) != 0 || getcontext(&context) != 0)
        stand_in_fault("could not make a thread's stack");
    context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_BYTES};
    context.uc_link = NULL;
    makecontext(&context, run_threads, 0);
    setcontext(&context);
}

/* NULL stands for any fiber that has no thread. */
__attribute__((noinline)) static void enter(fiber *next) {
    if (!next && idle) {
        next = idle;
        idle = next->next_idle;
    }
    if (!next) {
        start_fiber();
        return;
    }
    running = next;
    __builtin_longjmp(next->resume, 1);
}

__attribute__((noinline)) static void switch_to(fiber *next) {
    if (next != running && __builtin_setjmp(running->resume) == 0) enter(next);
}

/* Makes any thread that can run the current one. */
static gpu_thread *choose_thread(void) {
    if (block.ready_count == 0 && block.at_barrier > 0 && block.at_barrier + block.finished == block.count) {
        stand_in_fault("divergence: %u threads wait at the barrier on line %d, which %u never reach",
                       block.at_barrier, block.barrier_line, block.finished);
    }
    if (block.ready_count == 0) stand_in_fault("divergence: a warp waits for a lane that waits elsewhere");
    unsigned *chosen = &block.ready[random_below(block.ready_count)];
    unsigned id = block.current = *chosen;
    *chosen = block.ready[--block.ready_count];
    threadIdx = (dim3){id % blockDim.x, id / blockDim.x % blockDim.y, id / blockDim.x / blockDim.y};
    return &block.threads[id];
}

static warp_result wait_until_ready(void) {
    gpu_thread *self = &block.threads[block.current];
    self->waits_on = running;
    switch_to(choose_thread()->waits_on);
    return self->result;
}

int stand_in_barrier(int line, int vote) {
    if (block.at_barrier > 0 && line != block.barrier_line)
        stand_in_fault("divergence: threads wait at the barriers on lines %d and %d", block.barrier_line,
                       line);
    block.barrier_line = line;
    block.votes += vote;
    if (++block.at_barrier == block.count) {
        for (unsigned id = 0; id < block.count; id++) {
            block.threads[id].result.value = (word)block.votes;
            block.ready[block.ready_count++] = id;
        }
        block.at_barrier = 0;
        block.votes = 0;
    }
    return (int)wait_until_ready().value;
}

/* Lanes that have left the kernel are not waited for. */
static void finish_exchange_if_complete(unsigned first, unsigned mask) {
    warp *w = &block.warps[first / WARP_LANES];
    gpu_thread *lanes = &block.threads[first];
    unsigned members = mask & w->alive;
    if (members & ~w->waiting) return;
    unsigned ballot = 0;
    for (unsigned lane = 0; lane < WARP_LANES; lane++) {
        if (!(members >> lane & 1)) continue;
        if (lanes[lane].mask != mask) return;
        ballot |= (unsigned)(lanes[lane].value != 0) << lane;
    }
    for (unsigned lane = 0; lane < WARP_LANES; lane++) {
        if (!(members >> lane & 1)) continue;
        int source = lanes[lane].source_lane;
        lanes[lane].result =
            (warp_result){members >> source & 1 ? lanes[source].value : UNDEFINED_VALUE, ballot};
        block.ready[block.ready_count++] = first + lane;
    }
    w->waiting &= ~members;
}

warp_result stand_in_exchange(unsigned mask, word value, int source_lane) {
    unsigned lane = block.current % WARP_LANES;
    if (!(mask >> lane & 1)) stand_in_fault("lane %u is not in its own mask, %#x", lane, mask);
    block.threads[block.current] = (gpu_thread){.mask = mask, .source_lane = source_lane, .value = value};
    block.warps[block.current / WARP_LANES].waiting |= 1U << lane;
    finish_exchange_if_complete(block.current - lane, mask);
    return wait_until_ready();
}

static void finish_thread(void) {
    warp *w = &block.warps[block.current / WARP_LANES];
    unsigned first = block.current / WARP_LANES * WARP_LANES;
    block.finished++;
    w->alive &= ~(1U << (block.current - first));
    for (unsigned lane = 0; w->waiting && lane < WARP_LANES; lane++)
        if (w->waiting >> lane & 1) finish_exchange_if_complete(first, block.threads[first + lane].mask);
}

/* Whenever a fiber with no thread is entered, the current thread is one that has not started. */
static void run_threads(void) {
    for (;;) {
        block.entry->call(block.arguments);
        finish_thread();
        fiber *next = block.finished == block.count ? &main_fiber : choose_thread()->waits_on;
        if (!next) continue;
        running->next_idle = idle;
        idle = running;
        switch_to(next);
    }
}

void run_block(const kernel_entry *entry, const word *arguments) {
    block.entry = entry;
    block.arguments = arguments;
    block.count = block.ready_count = blockDim.x * blockDim.y * blockDim.z;
    block.finished = 0;
    for (unsigned id = 0; id < block.count; id++) {
        block.ready[id] = id;
        block.threads[id].waits_on = NULL;
        block.warps[id / WARP_LANES].alive |= 1U << id % WARP_LANES;
    }
    switch_to(choose_thread()->waits_on);
}
