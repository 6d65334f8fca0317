/* The reads and writes of a nest, and which of them may touch the same element. */
#ifndef RUSH_TE_SCHEDULE_DEPENDENCE_H
#define RUSH_TE_SCHEDULE_DEPENDENCE_H

#include "te/schedule/edit.h"

/* A load, or else the store itself. */
typedef struct te_access {
    te_stmt *store;
    const te_expr *load;
    const te_buffer *buffer;
    const te_expr *const *indices;
} te_access;

typedef struct te_accesses {
    te_access *items;
    size_t count;
} te_accesses;

/* A reducer's store both reads and writes. */
typedef enum te_access_kind {
    TE_LOADS = 1,
    TE_PLAIN_STORES = 2,
    TE_COMBINING_STORES = 4,
    TE_READS = TE_LOADS | TE_COMBINING_STORES,
    TE_WRITES = TE_PLAIN_STORES | TE_COMBINING_STORES,
    TE_ALL_ACCESSES = TE_READS | TE_WRITES,
} te_access_kind;

/* In the order of the text. A NULL buffer means all but those that a statement inside these declares, which
 * are private to an iteration. */
te_accesses te_accesses_in(te_edit *e, te_body list, const te_buffer *accessed, te_access_kind kinds);

bool te_indices_use(te_edit *e, const te_access *a, const te_expr *variable);

/* The sign of a loop's variable at the second access, less that at the first. */
typedef struct te_direction {
    const te_stmt *loop;
    int sign;
} te_direction;

/* Which pairs of runs to consider: those in one iteration of `shared`, if it is not NULL, and these
 * directions apart. */
typedef struct te_distance {
    const te_stmt *shared;
    const te_direction *directions;
    size_t count;
    bool ignores_combining; /* two stores of one reorderable reducer may then come in any order */
} te_distance;

/* One of a pair writes, and they may touch one element. */
bool te_may_conflict(te_edit *e, const te_access *first, const te_access *second, te_distance apart);

/* The buffer of some pair that may conflict, or NULL. */
const te_buffer *te_find_conflict(te_edit *e, te_accesses first, te_accesses second, te_distance apart);

/* As te_find_conflict, with the second in a later iteration of `loop` than the first. */
const te_buffer *te_find_carried(te_edit *e, const te_stmt *loop, te_accesses first, te_accesses second,
                                 bool ignores_combining);

#endif
