/* A short vectorised loop, in one thread. What it reads at adjacent places is loaded before it, and what it
 * writes there is stored after it, with accesses of up to 16 bytes. Their alignment is tested as they run. */
#ifndef RUSH_TE_CUDA_CUDA_PACKS_H
#define RUSH_TE_CUDA_CUDA_PACKS_H

#include "te/cuda/cuda_mapping.h"
#include "te/print/printer.h"

enum { MOST_PACKS = 48 };

typedef struct te_pack {
    const te_expr *load; /* or else */
    const te_stmt *store;
    const te_buffer *buffer;
    const te_expr *offset; /* in the first lane */
    const char *name;
} te_pack;

typedef struct te_packed_loop {
    te_printer *p;
    const address_mapping *mapping;
    const te_stmt *loop;
    const char *left;  /* the number of lanes that have work */
    bool repeats_last; /* spare lanes do the last one's work again: that needs no branch, but cannot index
                          registers */
    int lane, count;
    te_pack packs[MOST_PACKS];
} te_packed_loop;

/* Whether the loop has only stores and declarations in it, and is known to run at most `factor` times. */
bool te_can_pack(te_printer *p, const te_stmt *loop);

/* The caller sets the first three fields. For each lane it opens a scope, prints the body, and calls
 * te_close. */
void te_open_packed(te_packed_loop *l);
void te_open_lane(te_packed_loop *l, int lane);
void te_close_packed(te_packed_loop *l);

/* False, with nothing printed, for a store that has no pack. */
bool te_print_packed_store(te_packed_loop *l, const te_stmt *store);

#endif
