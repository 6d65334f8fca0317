/* Gathers steps into groups that generated kernels could run, at the place of the group's last step. A step
 * only ever moves past steps that it has no conflict with, so any group may stay as it was. */
#include "graph/draft.h"
#include "graph/region_geometry.h"
#include "graph/region_merge.h"

/* How far back a producer is sought, which keeps planning linear. */
#define MAX_DISTANCE 64
/* A copy adds no node to a region, so a chain of them needs a limit of its own. */
#define MAX_FOLLOWERS (2 * MAX_REGION_NODES)

typedef struct grouper {
    draft *d;
    region merged, scratch, narrowed;
} grouper;

/* The positions of the groups that are to join another. */
typedef struct movers {
    size_t positions[MAX_GROUP_REGIONS];
    int count;
} movers;

static region *only_region(const draft_step *step) {
    return step->region_count == 1 ? step->regions[0] : NULL;
}

static size_t room_for(const region *r) {
    return (size_t)round_up(r->node_count, r->node_count <= 8 ? 4 : 32);
}

/* A chain grows in the room of `spare`, a region that is no longer needed, if there is one. */
static region *keep_merged(grouper *g, region *spare) {
    arena *memory = &g->d->context.memory;
    if (!spare || room_for(spare) < room_for(&g->merged)) {
        spare = ARENA_NEW(memory, region, 1);
        if (!spare || !(spare->nodes = ARENA_NEW(memory, region_node, room_for(&g->merged)))) {
            context_note(&g->d->context, RUSH_OUT_OF_MEMORY);
            return NULL;
        }
    }
    region_assign(spare, &g->merged);
    return spare;
}

static bool writes_what_is_used(const draft_step *writer, const draft_step *user) {
    for (int out = FIRST_OUTPUT; out < WORKSPACE; out++) {
        for (int k = 0; k < WORKSPACE && writer->operands[out].storage; k++) {
            if (user->operands[k].storage == writer->operands[out].storage) return true;
        }
    }
    return false;
}

static bool can_move(const draft *d, const movers *m, size_t to) {
    for (int k = 0; k < m->count; k++) {
        for (size_t i = m->positions[k] + 1; i < to; i++) {
            const draft_step *passed = d->steps[i];
            if (passed->buffer_count > 0)
                return false; /* what it reads and writes is not among its operands */
            bool comes_along = passed->leader == d->steps[to];
            for (int other = 0; other < m->count; other++)
                comes_along |= passed->leader == d->steps[m->positions[other]];
            for (const draft_step *s = d->steps[m->positions[k]]; s && !comes_along; s = s->next_member) {
                if (writes_what_is_used(s, passed) || writes_what_is_used(passed, s)) return false;
            }
        }
    }
    return true;
}

static bool merge(grouper *g, const region *producer, const region *consumer, size_t position) {
    bool is_read_later[MAX_REGION_NODES] = {false};
    for (int i = 0; i < producer->node_count; i++) {
        if (producer->nodes[i].kind != REGION_STORE) continue;
        const draft_buffer *b = (const draft_buffer *)producer->nodes[i].place.memory;
        is_read_later[i] = b->role != BUFFER_TEMPORARY || b->last_use > position + 1;
    }
    return region_merge(producer, is_read_later, consumer, &g->merged, &g->scratch);
}

static void join(draft_step *joining, draft_step *leader) {
    draft_step **end = &leader->next_member;
    while (*end)
        end = &(*end)->next_member;
    *end = joining;
    leader->follower_count += 1 + joining->follower_count;
    joining->region_count = 0;
    for (draft_step *member = joining; member; member = member->next_member)
        member->leader = leader;
}

static bool lower_for_fusion(const draft *d, const draft_step *step, region *r) {
    if (d->is_on_gpu && gpu_kernel_of(step)) return false;
    /* Places are counted in elements, so those of a buffer that is viewed as two dtypes cannot be compared.
     */
    for (int k = 0; k < WORKSPACE; k++) {
        const draft_buffer *b = buffer_of(&step->operands[k]);
        if (b && __builtin_popcount(b->dtypes) > 1) return false;
    }
    /* A step that is too large to fold would otherwise join a group only at some sizes. */
    return !step->is_invariant && lower_step(step, r) == LOWERED && region_points(r, all_axes(r)) > 0;
}

static void gather_producers(grouper *g, size_t to) {
    draft_step *step = g->d->steps[to];
    step->leader = step;
    if (!lower_for_fusion(g->d, step, &g->merged)) return;
    region *r = keep_merged(g, NULL);
    for (size_t from = to; r && from-- > 0 && to - from <= MAX_DISTANCE;) {
        region *producer = only_region(g->d->steps[from]);
        if (!producer || step->follower_count + g->d->steps[from]->follower_count >= MAX_FOLLOWERS ||
            !region_feeds(producer, r) || !can_move(g->d, &(movers){{from}, 1}, to) ||
            !merge(g, producer, r, to))
            continue;
        r = keep_merged(g, producer->node_count > r->node_count ? producer : r);
        join(g->d->steps[from], step);
    }
    step->regions[0] = r;
    step->region_count = r != NULL;
}

/* The groups that store only to this memory, if there are a few, and they could run in any order. */
static bool find_pieces(const draft *d, size_t to, const storage *memory, movers *pieces) {
    for (size_t from = to; from-- > 0 && to - from <= MAX_DISTANCE;) {
        const region *piece = only_region(d->steps[from]);
        if (!piece || d->steps[from]->operands[FIRST_OUTPUT].storage != memory) continue;
        if (pieces->count == MAX_GROUP_REGIONS || region_count(piece, REGION_STORE) > 1 ||
            region_feeds(piece, piece) || region_feeds(d->steps[to]->regions[0], piece))
            return false;
        pieces->positions[pieces->count++] = from;
    }
    return pieces->count > 1 && can_move(d, pieces, to);
}

/* A group that reads a concatenation is cut where its pieces meet, and each part is merged with its piece. */
static bool gather_pieces(grouper *g, size_t to, const storage *memory) {
    draft_step *step = g->d->steps[to];
    movers pieces = {.count = 0};
    if (!find_pieces(g->d, to, memory, &pieces)) return false;
    region *regions[MAX_GROUP_REGIONS];
    axis_part parts[MAX_GROUP_REGIONS];
    int64_t covered = 0;
    for (int k = 0; k < pieces.count; k++) {
        const region *piece = g->d->steps[pieces.positions[k]]->regions[0];
        region_assign(&g->narrowed, step->regions[0]);
        bool fits = narrow_to_piece(piece, &g->narrowed, &parts[k]);
        for (int other = 0; other < k && fits; other++) {
            fits = parts[k].period == parts[other].period &&
                   max64(parts[k].first, parts[other].first) >=
                       min64(parts[k].first + parts[k].length, parts[other].first + parts[other].length);
        }
        if (!fits || !merge(g, piece, &g->narrowed, to) || !(regions[k] = keep_merged(g, NULL))) return false;
        covered += parts[k].end - parts[k].begin;
        if (k == pieces.count - 1 && covered != parts[k].extent) return false;
    }
    for (int k = 0; k < pieces.count; k++) {
        join(g->d->steps[pieces.positions[k]], step);
        step->regions[pieces.count - 1 - k] = regions[k];
    }
    step->region_count = pieces.count;
    return true;
}

/* So that on a GPU a step that fuses with nothing still gets a kernel that is made for its sizes. */
static void lower_alone(grouper *g, draft_step *step) {
    if (step->leader != step || step->region_count > 0 || gpu_kernel_of(step) ||
        lower_step(step, &g->merged) == NOT_LOWERED || region_points(&g->merged, all_axes(&g->merged)) == 0)
        return;
    step->regions[0] = keep_merged(g, NULL);
    step->region_count = step->regions[0] != NULL;
}

rush_status draft_group(draft *d) {
    region_node *room = ARENA_NEW(&d->context.memory, region_node, (size_t)3 * MAX_REGION_NODES);
    if (!room) return RUSH_OUT_OF_MEMORY;
    grouper g = {d, .merged.nodes = room, .scratch.nodes = room + MAX_REGION_NODES,
                 .narrowed.nodes = room + (size_t)2 * MAX_REGION_NODES};
    for (size_t to = 0; to < d->step_count; to++)
        gather_producers(&g, to);
    /* Only now, as a group that has been cut takes in nothing more. */
    for (size_t to = 0; to < d->step_count; to++) {
        const region *r = only_region(d->steps[to]);
        for (int i = 0; r && i < r->node_count; i++) {
            if (r->nodes[i].kind == REGION_LOAD && gather_pieces(&g, to, r->nodes[i].place.memory)) break;
        }
    }
    for (size_t i = 0; i < d->step_count && d->is_on_gpu; i++)
        lower_alone(&g, d->steps[i]);
    return d->context.status;
}
