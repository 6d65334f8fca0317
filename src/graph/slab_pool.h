/* Scratch memory that requests borrow in turn, so that none pays for fresh pages. It holds as many slabs as
 * requests have run at once. Start from {0}. */
#ifndef RUSH_GRAPH_SLAB_POOL_H
#define RUSH_GRAPH_SLAB_POOL_H

#include "base/arithmetic.h"

#include <rushlight/status.h>

#include <stdalign.h>

typedef struct slab {
    struct slab *next;
    int64_t bytes;
    alignas(CACHE_LINE) char data[];
} slab;

typedef struct slab_pool {
    slab *idle;
} slab_pool;

RUSH_MUST_USE rush_status slab_borrow(slab_pool *pool, int64_t bytes, slab **borrowed);
/* Accepts NULL. */
void slab_return(slab_pool *pool, slab *borrowed);
void slab_pool_clear(slab_pool *pool);

#endif
