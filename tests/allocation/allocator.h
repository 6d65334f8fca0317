/* The allocator of this whole process, so of libc, jansson and libarchive too, made to fail on request.
 * Taking from an arena, mapping a file and starting a thread also count as allocations. Each thread is
 * judged and counted apart; the pool's workers allocate nothing, but a sanitizer does so on their behalf. */
#ifndef RUSH_TESTS_ALLOCATOR_H
#define RUSH_TESTS_ALLOCATOR_H

#include <stdbool.h>

/* Says whether the allocation fails. Its own allocations succeed. */
typedef bool allocation_judge(void);

/* With NULL, nothing fails. With a judge, fresh memory holds a fixed pattern, so results repeat. */
void judge_allocations(allocation_judge *judge);

/* Heap blocks and mappings. */
long live_allocations(void);

#endif
