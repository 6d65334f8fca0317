#include "ops/region.h"

#include <string.h>

int region_add_axis(region *r, int64_t extent, bool reduced) {
    r->overflowed |= r->rank == MAX_REGION_AXES;
    if (r->overflowed) return 0;
    r->extents[r->rank] = extent;
    r->reduced |= (unsigned)reduced << r->rank;
    return r->rank++;
}

bool same_place(const region_place *a, const region_place *b) {
    bool same = a->memory == b->memory && a->offset == b->offset && a->lookup_count == b->lookup_count &&
                memcmp(a->steps, b->steps, sizeof a->steps) == 0;
    for (int i = 0; same && i < a->lookup_count; i++)
        same = a->lookups[i].node == b->lookups[i].node && a->lookups[i].step == b->lookups[i].step;
    return same;
}

int region_add(region *r, const region_node *node) {
    for (int i = 0; i < r->node_count && node->kind == REGION_LOAD; i++) {
        const region_node *old = &r->nodes[i];
        if (old->kind == REGION_LOAD && old->dtype == node->dtype && same_place(&old->place, &node->place))
            return i;
    }
    r->overflowed |= r->node_count == MAX_REGION_NODES;
    if (r->overflowed) return 0;
    r->nodes[r->node_count] = *node;
    return r->node_count++;
}

void region_split_axis(region *r, int axis, int64_t inner) {
    int outer = region_add_axis(r, r->extents[axis] / inner, r->reduced >> axis & 1);
    if (r->overflowed) return;
    r->extents[axis] = inner;
    for (region_node *node = r->nodes; node < r->nodes + r->node_count; node++)
        node->place.steps[outer] = node->place.steps[axis] * inner;
}

static void drop_unneeded_nodes(region *r) {
    bool needed[MAX_REGION_NODES] = {false};
    for (int i = r->node_count - 1; i >= 0; i--) {
        const region_node *node = &r->nodes[i];
        needed[i] |= node->kind == REGION_STORE;
        for (int k = 0; k < node->operand_count; k++)
            needed[node->operands[k]] |= needed[i];
        for (int k = 0; k < node->place.lookup_count; k++)
            needed[node->place.lookups[k].node] |= needed[i];
    }
    int moved_to[MAX_REGION_NODES];
    int kept = 0;
    for (int i = 0; i < r->node_count; i++) {
        moved_to[i] = kept;
        if (!needed[i]) continue;
        region_node *node = memmove(&r->nodes[kept++], &r->nodes[i], sizeof *node);
        for (int k = 0; k < node->operand_count; k++)
            node->operands[k] = moved_to[node->operands[k]];
        for (int k = 0; k < node->place.lookup_count; k++)
            node->place.lookups[k].node = moved_to[node->place.lookups[k].node];
    }
    r->node_count = kept;
}

/* Keeps the listed axes, in that order. */
static void pick_axes(region *r, const int *axes, int count) {
    region picked = {.node_count = r->node_count, .nodes = r->nodes};
    for (int a = 0; a < count; a++)
        region_add_axis(&picked, r->extents[axes[a]], r->reduced >> axes[a] & 1);
    for (region_node *node = r->nodes; node < r->nodes + r->node_count; node++) {
        int64_t moved[MAX_REGION_AXES] = {0};
        for (int a = 0; a < count; a++)
            moved[a] = node->place.steps[axes[a]];
        memcpy(node->place.steps, moved, sizeof moved);
    }
    *r = picked;
}

static bool continues(const region *r, int outer, int inner) {
    bool joins = outer != inner && r->extents[outer] != 1 && r->extents[inner] > 1 &&
                 (r->reduced >> outer & 1) == (r->reduced >> inner & 1);
    for (int i = 0; joins && i < r->node_count; i++)
        joins = r->nodes[i].place.steps[outer] == r->nodes[i].place.steps[inner] * r->extents[inner];
    return joins;
}

/* The last place that tells the two apart decides, so stores come before loads. */
static bool lies_outside(const region *r, int a, int b) {
    for (int i = r->node_count - 1; i >= 0; i--) {
        const int64_t *along = r->nodes[i].place.steps;
        if (along[a] != 0 && along[b] != 0 && along[a] != along[b]) return along[a] > along[b];
    }
    return false;
}

void region_normalize(region *r) {
    if (r->overflowed) return;
    drop_unneeded_nodes(r);
    for (int inner = 0; inner < r->rank; inner++) {
        for (int outer = 0; outer < r->rank; outer++) {
            if (!continues(r, outer, inner)) continue;
            r->extents[inner] *= r->extents[outer];
            r->extents[outer] = 1;
            outer = -1;
        }
    }
    int order[MAX_REGION_AXES];
    int count = 0;
    for (int axis = 0; axis < r->rank; axis++) {
        if (r->extents[axis] == 1) continue;
        int at = 0;
        while (at < count && !lies_outside(r, axis, order[at]))
            at++;
        memmove(&order[at + 1], &order[at], (size_t)(count++ - at) * sizeof *order);
        order[at] = axis;
    }
    pick_axes(r, order, count);
}

region *region_copy(arena *memory, const region *r) {
    region *copy = arena_copy(memory, r, sizeof *r);
    if (copy) copy->nodes = arena_copy(memory, r->nodes, (size_t)r->node_count * sizeof *r->nodes);
    return copy && copy->nodes ? copy : NULL;
}

void region_assign(region *to, const region *from) {
    region_node *room = memcpy(to->nodes, from->nodes, (size_t)from->node_count * sizeof *room);
    *to = *from;
    to->nodes = room;
}

unsigned place_axes(const region_place *place) {
    unsigned axes = 0;
    for (int a = 0; a < MAX_REGION_AXES; a++)
        axes |= (unsigned)(place->steps[a] != 0) << a;
    return axes;
}

int64_t region_points(const region *r, unsigned axes) {
    int64_t points = 1;
    for (int a = 0; a < r->rank; a++)
        points *= axes >> a & 1 ? r->extents[a] : 1;
    return points;
}

int region_count(const region *r, region_kind kind) {
    int count = 0;
    for (int i = 0; i < r->node_count; i++)
        count += r->nodes[i].kind == kind;
    return count;
}

bool region_feeds(const region *writer, const region *reader) {
    for (const region_node *store = writer->nodes; store < writer->nodes + writer->node_count; store++) {
        for (int i = 0; i < reader->node_count && store->kind == REGION_STORE; i++) {
            const region_node *load = &reader->nodes[i];
            if (load->kind == REGION_LOAD && load->place.memory == store->place.memory) return true;
        }
    }
    return false;
}
