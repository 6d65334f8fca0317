/* Which of a producer's elements a consumer reads. */
#ifndef RUSH_GRAPH_REGION_GEOMETRY_H
#define RUSH_GRAPH_REGION_GEOMETRY_H

#include "ops/region.h"

/* Each of the producer's coordinates, as a place in the consumer's space. */
typedef struct coordinates {
    region_place of[MAX_REGION_AXES];
} coordinates;

/* False unless every element that is read is one that was written. It splits the consumer's axes as needed,
 * and those of `read` with them. */
bool locate(const region *producer, region *consumer, region_place *read, const region_place *written,
            coordinates *at);

/* For a place that has been located. */
bool solve_coordinates(const region_place *read, const region_place *written, coordinates *at);

/* A range of one of the consumer's axes, once it has been split for memory that repeats every `period`. */
typedef struct axis_part {
    int64_t period, first, length; /* of the stretch that the piece stores */
    int64_t begin, end, extent;
} axis_part;

/* `piece` stores one stretch of each row of some memory, as the copies of a concatenation do. Narrows the
 * consumer to the part that seems to read that stretch; region_merge finds out whether it does. */
bool narrow_to_piece(const region *piece, region *consumer, axis_part *part);

#endif
