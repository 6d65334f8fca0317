/* Runs a scenario again and again, with another of its allocations failing each time. */
#ifndef RUSH_TESTS_SWEEP_H
#define RUSH_TESTS_SWEEP_H

#include <rushlight/value.h>

/* Makes its calls through ATTEMPT, notes what they give, and frees everything. */
typedef void scenario(void);

/* Every run must note what a run with no failure does, and leave no memory, mapping or descriptor behind.
 * Gives the number of runs that did not, and prints where each one's allocation was.
 *
 * A long scenario fails only the first allocation from each chain of callers that no other has had, unless
 * the environment has RUSHLIGHT_FAIL_EVERY_ALLOCATION, which takes many minutes. */
int sweep(const char *name, scenario *run);

/* For what a process does only once, and keeps: each run is in a child. */
int sweep_in_children(const char *name, scenario *run);

/* Only allocations within `call` fail. It may then succeed all the same. Otherwise it must give
 * RUSH_OUT_OF_MEMORY, say so, leave the variable `result` alone, and succeed when it is made again. */
#define ATTEMPT(result, call)                                 \
    do                                                        \
        begin_attempt(&(result), sizeof(__typeof__(result))); \
    while (must_repeat(call, #call))
#define ATTEMPT_TO(call)        \
    do                          \
        begin_attempt(NULL, 0); \
    while (must_repeat(call, #call))

/* For a slow call that keeps nothing from a failure, and so is not made again. If this gives false, the
 * scenario ends, and its notes do not count. */
#define SUCCEEDS(result, call) \
    (begin_attempt(&(result), sizeof(__typeof__(result))), has_succeeded(call, #call))

void begin_attempt(const void *result, size_t size);
bool has_succeeded(rush_status status, const char *call);
bool must_repeat(rush_status status, const char *call);

void note_bytes(const void *bytes, size_t size);
void note_text(const char *text);
/* These two free what they are given. */
void note_value(rush_value owned);
void note_tensor(rush_tensor *owned);

#endif
