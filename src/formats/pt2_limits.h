/* What a .pt2 file may ask for. docs/reliability.md lists these too. */
#ifndef RUSH_FORMATS_PT2_LIMITS_H
#define RUSH_FORMATS_PT2_LIMITS_H

#include "base/error.h"

enum {
    MAX_JSON_MIB = 256, /* all the JSON together */
    /* The entries that are read may inflate to either of these. Weights shrink little, unless they are zeros.
     */
    MAX_INFLATED_MIB = 512,
    MAX_INFLATED_RATIO = 100,
    MAX_GRAPH_NODES = 250000, /* with those of subgraphs */
    MAX_SUBGRAPH_NESTING = 32,
    MAX_STRUCTURE_NESTING = 32, /* of forward()'s arguments and results */
    MAX_NAME_BYTES = 1024,      /* of a path in that structure, which every leaf below it repeats */
    MAX_SYMBOLS = 16384,        /* of the inputs' sizes */
};

static inline rush_status too_many_nodes(void) {
    return FAIL(RUSH_UNSUPPORTED, "a model may have %d nodes", MAX_GRAPH_NODES);
}

#endif
