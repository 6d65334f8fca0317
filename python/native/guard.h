/* Readers-writer locks that hold Python threads to the C API's rule: writing a tensor excludes every other
 * use of it and of its views. Tensors that may share storage share a guard, and a model's state has one.
 *
 * The GIL protects a guard's counts, so a claim that need not wait costs no atomic operation. */
#ifndef RUSH_PYTHON_GUARD_H
#define RUSH_PYTHON_GUARD_H

#include "module.h"

typedef struct guard guard;

typedef struct claim {
    guard *guard; /* NULL claims nothing */
    bool writes;
} claim;

bool guards_initialize(void);

guard *guard_create(void);
guard *guard_retain(guard *g);
void guard_release(guard *g); /* accepts NULL */

/* Waits, without the GIL, until it can take every claim at once; so no two callers can deadlock. A guard
 * may appear more than once. */
void claims_acquire(const claim *claims, size_t count);
void claims_release(const claim *claims, size_t count);

#endif
