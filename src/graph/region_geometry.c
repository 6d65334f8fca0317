#include "graph/region_geometry.h"

#include <string.h>

/* Writes a distance in the producer's steps. */
static bool in_steps(const region_place *written, int64_t distance, int64_t counts[MAX_REGION_AXES]) {
    memset(counts, 0, MAX_REGION_AXES * sizeof *counts);
    for (unsigned left = place_axes(written); left != 0 && distance > 0;) {
        int longest = __builtin_ctz(left);
        for (int d = longest; d < MAX_REGION_AXES; d++) {
            if ((left >> d & 1) && written->steps[d] > written->steps[longest]) longest = d;
        }
        if (written->steps[longest] <= 0) return false;
        counts[longest] = distance / written->steps[longest];
        distance %= written->steps[longest];
        left &= ~(1U << longest);
    }
    return distance == 0;
}

bool solve_coordinates(const region_place *read, const region_place *written, coordinates *at) {
    int64_t counts[MAX_REGION_AXES];
    bool solved = in_steps(written, read->offset - written->offset, counts);
    for (int d = 0; d < MAX_REGION_AXES; d++)
        at->of[d] = (region_place){.offset = counts[d], .lookup_count = read->lookup_count};
    for (int a = 0; a < MAX_REGION_AXES; a++) {
        solved &= in_steps(written, read->steps[a], counts);
        for (int d = 0; d < MAX_REGION_AXES; d++)
            at->of[d].steps[a] = counts[d];
    }
    for (int k = 0; k < read->lookup_count; k++) {
        solved &= in_steps(written, read->lookups[k].step, counts) && read->lookups[k].count > 0;
        for (int d = 0; d < MAX_REGION_AXES; d++)
            at->of[d].lookups[k] = (region_lookup){read->lookups[k].node, counts[d], read->lookups[k].count};
    }
    return solved;
}

static int64_t farthest(const region *r, const region_place *place) {
    int64_t last = place->offset;
    for (int a = 0; a < r->rank; a++)
        last += place->steps[a] * (r->extents[a] - 1);
    for (int k = 0; k < place->lookup_count; k++)
        last += place->lookups[k].step * (place->lookups[k].count - 1);
    return last;
}

/* A coordinate runs past `extent`: cuts the axis that carries it there, if it carries evenly. */
static bool split_at_carry(region *r, region_place *read, const region_place *coordinate, int64_t extent) {
    for (int a = 0; a < r->rank; a++) {
        int64_t step = coordinate->steps[a];
        int64_t inner = step > 0 && extent % step == 0 ? extent / step : 0;
        if (inner < 2 || r->extents[a] <= inner || r->extents[a] % inner != 0) continue;
        region_split_axis(r, a, inner);
        if (!r->overflowed) read->steps[r->rank - 1] = read->steps[a] * inner;
        return !r->overflowed;
    }
    return false;
}

bool locate(const region *producer, region *consumer, region_place *read, const region_place *written,
            coordinates *at) {
    for (;;) {
        if (!solve_coordinates(read, written, at)) return false;
        int d = 0;
        while (d < producer->rank && farthest(consumer, &at->of[d]) < producer->extents[d])
            d++;
        if (d == producer->rank) return true;
        if (!split_at_carry(consumer, read, &at->of[d], producer->extents[d])) return false;
    }
}

/* Gives the length of the stretches that a store fills, or 0 if it has another shape. */
static int64_t stretch_of(const region *piece, int64_t *period) {
    region_node store = piece->nodes[piece->node_count - 1];
    region alone = *piece;
    store.operand_count = 0;
    alone.nodes = &store;
    alone.node_count = 1;
    for (int a = 0; a < alone.rank; a++)
        alone.extents[a] = store.place.steps[a] != 0 ? alone.extents[a] : 1;
    alone.reduced = 0;
    region_normalize(&alone);
    bool has_run = alone.rank > 0 && store.place.steps[alone.rank - 1] == 1;
    bool has_rows = alone.rank > has_run;
    *period = has_rows ? store.place.steps[0] : store.place.memory->bytes / dtype_size(store.dtype);
    return alone.rank > has_run + 1 ? 0 : has_run ? alone.extents[alone.rank - 1] : 1;
}

bool narrow_to_piece(const region *piece, region *consumer, axis_part *part) {
    const region_node *store = &piece->nodes[piece->node_count - 1];
    region_node *load = consumer->nodes;
    while (load->kind != REGION_LOAD || load->place.memory != store->place.memory)
        load++;
    part->first = store->place.offset;
    part->length = stretch_of(piece, &part->period);
    if (part->length == 0 || part->first < 0 || part->first + part->length > part->period) return false;
    region rows = {2, {store->place.memory->bytes / dtype_size(store->dtype) / part->period, part->period}};
    coordinates at;
    if (!locate(&rows, consumer, &load->place, &(region_place){.steps = {part->period, 1}}, &at))
        return false;

    const region_place *column = &at.of[1];
    int axis = 0;
    for (int a = 1; a < consumer->rank; a++)
        axis = column->steps[a] > column->steps[axis] ? a : axis;
    int64_t step = column->steps[axis];
    if (step == 0 || (consumer->reduced >> axis & 1)) return false;
    int64_t first = part->first - column->offset / step * step;
    part->extent = consumer->extents[axis];
    part->begin = clamp64(first / step, 0, part->extent);
    part->end = clamp64((first + part->length) / step, 0, part->extent);
    consumer->extents[axis] = part->end - part->begin;
    for (region_node *node = consumer->nodes; node < consumer->nodes + consumer->node_count; node++)
        node->place.offset += part->begin * node->place.steps[axis];
    region_normalize(consumer);
    return part->begin < part->end;
}
