#include "te/cuda/cuda_mapping.h"

#include "base/arithmetic.h"

enum {
    /* For a loop that is too long for one iteration to a thread, or whose length is not known. */
    USUAL_THREADS = 256,
    MAX_Z_THREADS = 64,
    /* For a loop whose length the host cannot know. */
    USUAL_BLOCKS = 64,
    MOST_REGISTER_ELEMENTS = 64,
};

/* Sets of buffers, in which two may share a bit. */
typedef struct accesses {
    uint64_t reads, writes;
} accesses;

/* What a statement does to memory that several threads use, as its team sees it. */
typedef struct traffic {
    accesses by_leader, by_any;
    uint64_t declared; /* and not yet safe to use again */
} traffic;

typedef struct mapper {
    address_mapping result;
    te_context *c;
    address_map written; /* the buffers that the kernel stores to */
    address_map bits;    /* of each buffer met so far */
    te_placement lost;   /* written to once the context has failed */
} mapper;

/* Where a statement stands. */
typedef struct surroundings {
    const te_facts *facts;
    unsigned block_axes, thread_axes; /* those that are taken */
    bool is_divisible;                /* blocks may share out its work without ever meeting */
    bool is_confined;                 /* only one thread can tell whether it runs */
} surroundings;

const te_placement *te_placement_of(const address_mapping *m, const te_stmt *s) {
    static const te_placement plain;
    const mapped_value *found = address_map_find(&m->placements, s);
    return found ? found->pointer : &plain;
}

static void remember(mapper *m, address_map *map, const void *key, mapped_value value) {
    if (!address_map_put(map, key, value)) te_fail_for_memory(m->c);
}

static te_placement *placement_for(mapper *m, const te_stmt *s) {
    const mapped_value *found = address_map_find(&m->result.placements, s);
    if (found) return (te_placement *)found->pointer;
    te_placement *made = TE_NEW(m->c, te_placement, 1);
    if (!made) return &m->lost;
    remember(m, &m->result.placements, s, (mapped_value){.pointer = made});
    return made;
}

static bool is_spread_over(mapper *m, const te_stmt *s, te_loop_mode mode) {
    return s->kind == TE_LOOP && s->mode == mode && placement_for(m, s)->is_spread;
}

static void survey(mapper *m, const te_stmt *s) {
    if (s->kind == TE_STORE) remember(m, &m->written, s->buffer, (mapped_value){0});
    for (size_t i = 0; i < s->body.count; i++)
        survey(m, s->body.items[i]);
}

/* The declaration inside `outer` that `user` sees, or NULL. Copies of a loop declare the same buffer. */
static const te_stmt *declaration_of(const te_buffer *buffer, const te_stmt *user, const te_stmt *outer) {
    for (const te_stmt *s = user->parent; s != outer->parent; s = s->parent) {
        for (size_t i = 0; i < s->body.count; i++) {
            const te_stmt *item = s->body.items[i];
            if (item->kind == TE_DECLARE && item->buffer == buffer) return item;
        }
    }
    return NULL;
}

/* Visits the statement's own expressions, and not those of its body. */
static void visit_own(mapper *m, const te_stmt *s, te_visitor *visit, void *state) {
    te_stmt copy = *s;
    const te_expr **places[TE_MAX_RANK + 1];
    for (int i = 0, count = te_stmt_expressions(&copy, places); i < count; i++)
        if ((*places[i])->reads) te_visit(m->c, *places[i], visit, state);
}

typedef struct load_search {
    const address_map *any_of; /* or else */
    const te_buffer *buffer;
    bool found;
} load_search;

static void search_loads(const te_expr *e, void *state) {
    load_search *search = state;
    if (e->kind != TE_LOAD) return;
    search->found |=
        search->any_of ? address_map_find(search->any_of, e->buffer) != NULL : e->buffer == search->buffer;
}

/* Whether every iteration of `outer` that reaches the store reduces into the same element. */
static bool accumulates_across(mapper *m, const te_stmt *store, const te_stmt *outer) {
    if (!store->reducer || !store->reducer->reorderable) return false;
    if (declaration_of(store->buffer, store, outer)) return false;
    for (const te_stmt *s = store->parent; s != outer->parent; s = s->parent) {
        for (int d = 0; s->kind == TE_LOOP && d < store->buffer->rank; d++)
            if (te_uses(m->c, store->indices[d], s->variable)) return false;
    }
    return true;
}

/* Whether all that `s` does to the store's buffer is to accumulate across `outer` with the same reducer. */
static bool only_accumulates(mapper *m, const te_stmt *s, const te_stmt *store, const te_stmt *outer) {
    load_search search = {.buffer = store->buffer};
    visit_own(m, s, search_loads, &search);
    if (search.found) return false;
    if (s->kind == TE_STORE && s->buffer == store->buffer)
        return s->reducer == store->reducer && accumulates_across(m, s, outer);
    for (size_t i = 0; i < s->body.count; i++)
        if (!only_accumulates(m, s->body.items[i], store, outer)) return false;
    return true;
}

/* Whether the store's effect can be put off until `outer` has ended. */
static bool can_defer(mapper *m, const te_stmt *store, const te_stmt *outer) {
    for (int d = 0; d < store->buffer->rank; d++)
        if (store->indices[d]->reads) return false;
    return accumulates_across(m, store, outer) && only_accumulates(m, outer, store, outer);
}

/* In rising order of difficulty. */
typedef enum reductions { NO_REDUCTIONS, DEFERRABLE_REDUCTIONS, ENTANGLED_REDUCTIONS } reductions;

static reductions reductions_across(mapper *m, const te_stmt *loop, const te_stmt *s) {
    if (s->kind == TE_STORE && accumulates_across(m, s, loop))
        return can_defer(m, s, loop) ? DEFERRABLE_REDUCTIONS : ENTANGLED_REDUCTIONS;
    reductions worst = NO_REDUCTIONS;
    for (size_t i = 0; i < s->body.count; i++) {
        reductions inner = reductions_across(m, loop, s->body.items[i]);
        if (inner > worst) worst = inner;
    }
    return worst;
}

static const te_expr *extent_of(mapper *m, const te_stmt *loop, const te_facts *facts) {
    return te_simplified(m->c, TE(m->c, FN_sub, loop->stop, loop->start), facts);
}

static const te_expr *blocks_for(mapper *m, const te_stmt *loop, const te_facts *facts) {
    const te_expr *extent = extent_of(m, loop, facts), *least = NULL, *greatest = NULL;
    if (loop == m->result.root && !extent->reads) return extent;
    bool known = te_bounds(m->c, extent, facts, NULL, &least, &greatest);
    return known && !greatest->reads && !greatest->can_fault ? greatest : te_int(m->c, USUAL_BLOCKS);
}

static int64_t threads_for(mapper *m, const te_stmt *loop, const te_facts *facts) {
    const te_expr *extent = extent_of(m, loop, facts);
    if (extent->kind == TE_CONSTANT && extent->value.integer <= GPU_MAX_THREADS) return extent->value.integer;
    for (int64_t count = 1; count <= GPU_MAX_THREADS; count *= 2)
        if (te_proves_at_most(m->c, facts, extent, te_int(m->c, count))) return count;
    return USUAL_THREADS;
}

/* NULL if the loop can be spread. */
static const char *obstacle_to(const te_stmt *loop, const surroundings *around, reductions carried) {
    bool over_blocks = loop->mode == TE_GPU_BLOCK;
    if ((over_blocks ? around->block_axes : around->thread_axes) >> loop->factor & 1)
        return "an outer loop has its axis";
    if (around->is_confined) return "what it runs depends on values that this kernel writes";
    if (over_blocks && !around->is_divisible) return "blocks would have to wait for one another";
    return carried == ENTANGLED_REDUCTIONS ? "it uses the tensor that it reduces into" : NULL;
}

static void spread(mapper *m, const te_stmt *loop, surroundings *around) {
    int axis = loop->factor;
    if (loop->mode == TE_GPU_BLOCK) {
        around->block_axes |= 1U << axis;
        m->result.blocks[axis] = blocks_for(m, loop, around->facts);
    } else {
        around->thread_axes |= 1U << axis;
        m->result.threads[axis] = max64(m->result.threads[axis], threads_for(m, loop, around->facts));
    }
}

/* Decides which loops are spread, and which temporaries are shared. */
static void place(mapper *m, const te_stmt *s, surroundings around) {
    if (s->kind != TE_LOOP && s->kind != TE_IF) return;
    te_placement *placed = placement_for(m, s);
    load_search search = {.any_of = &m->written};
    visit_own(m, s, search_loads, &search);
    around.is_confined |= search.found;

    bool is_independent = s->kind == TE_IF || s->mode == TE_PARALLEL;
    if (s->kind == TE_LOOP && (s->mode == TE_GPU_BLOCK || s->mode == TE_GPU_THREAD)) {
        reductions carried = s->mode == TE_GPU_THREAD ? reductions_across(m, s, s) : NO_REDUCTIONS;
        is_independent = carried == NO_REDUCTIONS;
        placed->why_in_order = obstacle_to(s, &around, carried);
        placed->is_spread = !placed->why_in_order;
        if (placed->is_spread) spread(m, s, &around);
    }
    te_facts inside = te_facts_of(s, around.facts);
    around.facts = &inside;
    around.is_divisible &= is_independent && s->body.count == 1;

    bool threads_follow = false;
    for (size_t i = s->body.count; i-- > 0;) {
        const te_stmt *item = s->body.items[i];
        place(m, item, around);
        placement_for(m, item)->is_shared = item->kind == TE_DECLARE && threads_follow;
        threads_follow |= placement_for(m, item)->has_threads;
    }
    placed->has_threads = threads_follow || is_spread_over(m, s, TE_GPU_THREAD);
}

/* The outermost statement that the store can be deferred past, if a thread loop is among them. */
static const te_stmt *gatherer_of(mapper *m, const te_stmt *store) {
    const te_stmt *gatherer = NULL;
    for (const te_stmt *s = store; s != m->result.root;) {
        s = s->parent;
        if (is_spread_over(m, s, TE_GPU_BLOCK) || !can_defer(m, store, s)) break;
        if (gatherer || is_spread_over(m, s, TE_GPU_THREAD)) gatherer = s;
    }
    return gatherer;
}

static void find_partials(mapper *m, const te_stmt *s) {
    for (size_t i = 0; i < s->body.count; i++)
        find_partials(m, s->body.items[i]);
    const te_stmt *gatherer = s->kind == TE_STORE ? gatherer_of(m, s) : NULL;
    te_partial *partial = gatherer ? TE_NEW(m->c, te_partial, 1) : NULL;
    if (!partial) return;
    partial->store = s;
    partial->total = te_new_buffer(m->c, "total", s->buffer->dtype, 0, NULL, NULL, NULL);
    /* If the store never runs, its indices may be out of range, and its element another team's. */
    if (s->buffer->rank > 0 || !declaration_of(s->buffer, s, m->result.root))
        partial->found = te_new_buffer(m->c, "found", RUSH_BOOL, 0, NULL, NULL, NULL);
    te_partial **end = &placement_for(m, gatherer)->partials;
    while (*end)
        end = &(*end)->next;
    *end = partial;
    placement_for(m, s)->own = partial;
    m->result.has_partials = true;
}

static void fit_threads(address_mapping *result) {
    int64_t *threads = result->threads;
    threads[2] = min64(threads[2], MAX_Z_THREADS);
    /* Every further warp adds a step to the combining. */
    for (int axis = 0; axis < GPU_AXES && result->has_partials; axis++) {
        int64_t power = 1;
        while (power < min64(threads[axis], USUAL_THREADS))
            power *= 2;
        threads[axis] = power;
    }
    while (threads[0] * threads[1] * threads[2] > GPU_MAX_THREADS) {
        int longest = 0;
        for (int axis = 1; axis < GPU_AXES; axis++)
            if (threads[axis] >= threads[longest]) longest = axis;
        threads[longest] = ceil_div(threads[longest], 2);
    }
}

typedef struct row_search {
    const te_buffer *buffer;
    const te_expr *thread; /* the variable of the thread loop round the statement, if it covers the block */
    bool strays;
} row_search;

static void search_rows(const te_expr *e, void *state) {
    row_search *search = state;
    search->strays |= e->kind == TE_LOAD && e->buffer == search->buffer && e->operands[0] != search->thread;
}

static bool keeps_to_own_row(mapper *m, const te_stmt *s, row_search search) {
    visit_own(m, s, search_rows, &search);
    if (search.strays ||
        (s->kind == TE_STORE && s->buffer == search.buffer && s->indices[0] != search.thread))
        return false;
    if (is_spread_over(m, s, TE_GPU_THREAD) && s->factor == 0 && te_is_int(s->start, 0) &&
        s->stop == search.buffer->sizes[0])
        search.thread = s->variable;
    for (size_t i = 0; i < s->body.count; i++)
        if (!keeps_to_own_row(m, s->body.items[i], search)) return false;
    return true;
}

static void find_registers(mapper *m, const te_stmt *s) {
    for (size_t i = 0; i < s->body.count; i++)
        find_registers(m, s->body.items[i]);
    if (s->kind != TE_DECLARE || s->buffer->rank != 2 || !placement_for(m, s)->is_shared) return;
    const int64_t *threads = m->result.threads;
    const te_expr *const *sizes = s->buffer->sizes;
    if (threads[1] * threads[2] > 1 || !te_is_int(sizes[0], threads[0]) || sizes[1]->kind != TE_CONSTANT ||
        sizes[1]->value.integer < 1 || sizes[1]->value.integer > MOST_REGISTER_ELEMENTS ||
        !keeps_to_own_row(m, s->parent, (row_search){s->buffer}))
        return;
    placement_for(m, s)->is_shared = false;
    placement_for(m, s)->is_in_registers = m->result.has_registers = true;
}

/* None for a private temporary. Meeting a buffer also lists it, unless it is declared here. */
static uint64_t bit_of(mapper *m, const te_buffer *buffer, const te_stmt *user) {
    const te_stmt *declarer = declaration_of(buffer, user, m->result.root);
    if (declarer && !placement_for(m, declarer)->is_shared) return 0;
    const mapped_value *found = address_map_find(&m->bits, buffer);
    if (found) return UINT64_C(1) << found->integer;
    int64_t position = (int64_t)m->bits.count % 64;
    remember(m, &m->bits, buffer, (mapped_value){.integer = position});
    if (!declarer) {
        address_mapping *result = &m->result;
        te_kernel_buffer *longer =
            arena_extend(&m->c->memory, result->buffers, result->buffer_count, sizeof *longer);
        if (longer) {
            longer[result->buffer_count++] =
                (te_kernel_buffer){buffer, address_map_find(&m->written, buffer) != NULL};
            result->buffers = longer;
        } else {
            te_fail_for_memory(m->c);
        }
    }
    return UINT64_C(1) << position;
}

typedef struct read_set {
    mapper *m;
    const te_stmt *reader;
    uint64_t bits;
} read_set;

static void add_read(const te_expr *e, void *state) {
    read_set *set = state;
    if (e->kind == TE_LOAD) set->bits |= bit_of(set->m, e->buffer, set->reader);
}

static accesses both(accesses a, accesses b) {
    return (accesses){a.reads | b.reads, a.writes | b.writes};
}

static traffic joined(traffic a, traffic b) {
    return (traffic){both(a.by_leader, b.by_leader), both(a.by_any, b.by_any), a.declared | b.declared};
}

static uint64_t clashes(accesses a, accesses b) {
    return (a.writes & (b.reads | b.writes)) | (a.reads & b.writes);
}

/* The buffers on which two threads could race. */
static uint64_t races(traffic a, traffic b) {
    return clashes(a.by_any, both(b.by_any, b.by_leader)) | clashes(a.by_leader, b.by_any);
}

static traffic place_barriers(mapper *m, const te_stmt *s);

static traffic place_barriers_in_body(mapper *m, const te_stmt *s) {
    te_placement *placed = placement_for(m, s);
    traffic whole = {0}, pending = {0};
    for (size_t i = 0; i < s->body.count; i++) {
        traffic next = place_barriers(m, s->body.items[i]);
        te_placement *item = placement_for(m, s->body.items[i]);
        item->barrier_before = races(pending, next) != 0;
        pending = item->barrier_before ? next : joined(pending, next);
        whole = joined(whole, next);
        placed->is_collective |= item->barrier_before || item->is_collective || item->partials;
    }
    /* Iterations of a spread loop are independent, but follow one another through the same temporaries. */
    uint64_t carried = s->kind != TE_LOOP ? 0 : placed->is_spread ? whole.declared : UINT64_MAX;
    placed->barrier_ends_body = (races(pending, whole) & carried) != 0;
    placed->is_collective |= placed->barrier_ends_body;
    if (s->kind == TE_LOOP) whole.declared = 0;
    return whole;
}

static traffic place_barriers(mapper *m, const te_stmt *s) {
    const te_placement *placed = placement_for(m, s);
    read_set own = {m, s, 0};
    visit_own(m, s, add_read, &own);
    traffic whole = place_barriers_in_body(m, s);
    whole.by_leader.reads |= own.bits;
    if (s->kind == TE_DECLARE) whole.declared = bit_of(m, s->buffer, s);
    if (s->kind == TE_STORE && !placed->own) whole.by_leader.writes = bit_of(m, s->buffer, s);
    if (is_spread_over(m, s, TE_GPU_THREAD)) {
        whole.by_any = both(whole.by_any, whole.by_leader);
        whole.by_leader = (accesses){0};
    }
    for (const te_partial *partial = placed->partials; partial; partial = partial->next)
        whole.by_leader.writes |= bit_of(m, partial->store->buffer, s);
    return whole;
}

address_mapping address_map_kernel(te_context *c, const te_stmt *root) {
    const te_expr *one = te_int(c, 1);
    mapper m = {{c, root, .threads = {1, 1, 1}, .blocks = {one, one, one}}, c};
    survey(&m, root);
    place(&m, root, (surroundings){.is_divisible = true});
    find_partials(&m, root);
    fit_threads(&m.result);
    find_registers(&m, root);
    place_barriers(&m, root);
    address_map_free(&m.written);
    address_map_free(&m.bits);
    return m.result;
}
