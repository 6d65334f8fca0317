/* Adding and shrinking temporaries. */
#include "te/schedule/box.h"
#include "te/schedule/questions.h"

#include <stdio.h>

/* The buffer that stands for `origin` in the loop, and is declared outside it. */
static const te_buffer *accessed_in(te_edit *e, te_stmt *loop, const te_buffer *origin,
                                    te_access_kind kinds) {
    te_accesses all = te_accesses_in(e, JUST(loop), NULL, kinds);
    for (size_t i = 0; i < all.count; i++) {
        if (all.items[i].buffer->origin == origin) return all.items[i].buffer;
    }
    return NULL;
}

typedef struct staging {
    te_edit *e;
    te_stmt *loop;
    const te_buffer *source, *cache;
    te_box box;
} staging;

static te_stmt *copy_element(const staging *s, const te_expr *const *indices, bool is_inward) {
    te_context *c = s->e->c;
    const te_expr *local[TE_MAX_RANK] = {0};
    for (int d = 0; d < s->source->rank; d++)
        local[d] = TE(c, FN_sub, indices[d], s->box.first[d]);
    return is_inward ? te_store(c, s->cache, local, te_load(c, s->source, indices, false), NULL)
                     : te_store(c, s->source, indices, te_load(c, s->cache, local, false), NULL);
}

/* Copies in the part of the box that lies inside the source. */
static te_stmt *copy_box(const staging *s) {
    te_context *c = s->e->c;
    const te_expr *axes[TE_MAX_RANK] = {0}, *indices[TE_MAX_RANK] = {0};
    for (int d = 0; d < s->source->rank; d++) {
        char number[12];
        snprintf(number, sizeof number, "%d", d);
        axes[d] = te_derived_variable(s->e, s->cache->name, number);
        indices[d] = TE(c, FN_add, s->box.first[d], axes[d]);
    }
    te_stmt *copy = copy_element(s, indices, true);
    for (int d = s->source->rank - 1; d >= 0 && copy; d--) {
        const te_expr *first = s->box.first[d], *zero = te_int(c, 0);
        const te_expr *start =
            te_is_at_most(s->e, s->loop, zero, first) ? zero : TE(c, FN_maximum, zero, TE(c, FN_neg, first));
        const te_expr *end = te_shifted(c, s->box.last[d], 1), *size = s->source->sizes[d];
        if (!te_is_at_most(s->e, s->loop, end, size)) end = TE(c, FN_minimum, end, size);
        copy = te_looped(s->e, axes[d], start, TE(c, FN_sub, end, first), JUST(copy));
    }
    return copy;
}

/* Copies exactly the elements that these accesses touch. */
static void copy_accessed(const staging *s, te_accesses accesses, bool is_inward, te_body *copies) {
    for (size_t i = 0; i < accesses.count; i++) {
        const te_access *a = &accesses.items[i];
        te_push(s->e, copies, te_replay(s->e, copy_element(s, a->indices, is_inward), a->store, s->loop));
    }
}

/* Whether every element of the source has its value before the loop starts. */
static bool is_complete(const staging *s) {
    te_edit *e = s->e;
    te_accesses writes = te_accesses_in(e, e->nest->body, s->source, TE_WRITES);
    if (writes.count == 0) return true;
    return s->source->definition &&
           te_position_in(e, NULL, writes.items[writes.count - 1].store) < te_position_in(e, NULL, s->loop);
}

static void note_select(const te_expr *node, void *found) {
    *(bool *)found |= node->kind == TE_SELECT;
}

/* Whether the accesses happen whenever their statements run, at places that are known beforehand. */
static bool are_certain(te_edit *e, te_accesses accesses) {
    bool is_doubtful = false;
    for (size_t i = 0; i < accesses.count; i++) {
        const te_access *a = &accesses.items[i];
        if (!a->load) continue;
        te_visit(e->c, a->store->value, note_select, &is_doubtful);
        is_doubtful |= a->load->checked;
        for (int d = 0; d < a->buffer->rank; d++)
            is_doubtful |= te_depends_on_data(e->c, a->indices[d]);
    }
    return !is_doubtful;
}

/* Whether an iteration may read an element that was first written outside it. */
static bool reads_earlier_values(const staging *s, te_accesses reads) {
    te_edit *e = s->e;
    const te_stmt *declaration = te_declaration_of(e, s->source);
    const te_stmt *scope = declaration ? declaration->parent : NULL;
    te_accesses stores = te_accesses_in(e, e->nest->body, s->source, TE_PLAIN_STORES);
    for (size_t i = 0; i < stores.count; i++) {
        te_accesses one = {&stores.items[i], 1};
        if (!te_encloses(s->loop, one.items->store)) {
            if (te_find_conflict(e, one, reads, (te_distance){.shared = scope})) return true;
            continue;
        }
        for (const te_stmt *loop = s->loop; loop != scope; loop = loop->parent) {
            if (loop->kind == TE_LOOP && te_find_carried(e, loop, one, reads, false)) return true;
        }
    }
    return false;
}

/* No copy may read an element that has no value yet, or write back one that the iteration did not write. */
static bool plan_copies(const staging *s, te_body *before, te_body *after) {
    te_edit *e = s->e;
    te_accesses reads = te_accesses_in(e, s->loop->body, s->source, TE_READS);
    te_accesses plain = te_accesses_in(e, s->loop->body, s->source, TE_PLAIN_STORES);
    if (plain.count > 0) {
        if (reads_earlier_values(s, reads))
            return REFUSE(e,
                          "an iteration of loop %s starts some elements of %s, and may depend on others from "
                          "before it",
                          te_loop_name(s->loop), s->source->name);
        copy_accessed(s, plain, false, after);
    } else if (is_complete(s)) {
        te_push(e, before, copy_box(s));
    } else if (are_certain(e, reads)) {
        copy_accessed(s, reads, true, before);
        copy_accessed(s, te_accesses_in(e, s->loop->body, s->source, TE_WRITES), false, after);
    } else {
        return REFUSE(e,
                      "%s is only partly computed at loop %s, and which elements it reads depends on data or "
                      "conditions",
                      s->source->name, te_loop_name(s->loop));
    }
    return true;
}

static const te_buffer *cache_accesses(te_edit *e, const te_buffer *origin, const char *name, te_stmt *loop) {
    staging s = {.e = e, .loop = loop, .source = accessed_in(e, loop, origin, TE_ALL_ACCESSES)};
    if (!s.source) {
        (void)REFUSE(e, "loop %s does not access %s, or has a copy of its own", te_loop_name(loop),
                     origin->name);
        return NULL;
    }
    te_accesses all = te_accesses_in(e, loop->body, s.source, TE_ALL_ACCESSES);
    if (all.count == 0) return NULL;
    s.box = te_box_of(e, s.source, all, loop);
    s.cache = te_new_buffer(e->c, name, s.source->dtype, s.source->rank, s.box.sizes, NULL, NULL);
    te_body before = {0}, after = {0};
    te_push(e, &before, te_declare(e->c, s.cache));
    if (!s.cache || !plan_copies(&s, &before, &after)) return NULL;
    const te_stmt *first = loop->body.items[te_position_in(e, loop, all.items[0].store)];
    const te_stmt *last = loop->body.items[te_position_in(e, loop, all.items[all.count - 1].store)];
    te_redirect(e, loop->body, s.source, s.cache, s.box.first);
    te_insert_before(e, first, before);
    te_insert_after(e, last, after);
    return s.cache;
}

rush_status te_cache_accesses(te_nest *nest, const te_buffer *source, const char *name, te_stmt *loop,
                              const te_buffer **cache) {
    te_edit e = te_begin_edit(nest);
    const te_buffer *made = te_require_loop(&e, loop) ? cache_accesses(&e, source->origin, name, loop) : NULL;
    TRY(te_finish_edit(&e, "cache_accesses"));
    *cache = made;
    return RUSH_OK;
}

/* Whether no value of `temporary` passes into or out of an iteration of a statement of `list`. */
static bool keeps_to_itself(te_edit *e, te_body list, size_t position, const te_buffer *temporary) {
    te_stmt *s = list.items[position];
    if (s->kind == TE_STORE) return false;
    te_accesses own = te_accesses_in(e, JUST(s), temporary, TE_ALL_ACCESSES);
    for (size_t i = 0; i < list.count; i++) {
        te_accesses other = te_accesses_in(e, JUST(list.items[i]), temporary, TE_ALL_ACCESSES);
        if (i != position && te_find_conflict(e, own, other, (te_distance){.shared = s->parent}))
            return false;
    }
    return s->kind == TE_IF || !te_find_carried(e, s, own, own, false);
}

/* What is read has been written, so only a checked load can lie outside the stores. */
static te_accesses bounding_accesses(te_edit *e, te_body list, const te_buffer *temporary) {
    te_accesses all = te_accesses_in(e, list, temporary, TE_ALL_ACCESSES), bounding = {all.items, 0};
    for (size_t i = 0; i < all.count; i++) {
        if (!all.items[i].load || all.items[i].load->checked) bounding.items[bounding.count++] = all.items[i];
    }
    return bounding;
}

/* Gives each statement that can have one a copy of its own, such as a main loop and its tail. The rest share
 * one. */
static void declare_within(te_edit *e, te_stmt *scope, const te_buffer *temporary) {
    te_body list = *te_body_of(e, scope), sharing = {0};
    for (size_t i = 0; i < list.count; i++) {
        if (te_accesses_in(e, JUST(list.items[i]), temporary, TE_ALL_ACCESSES).count == 0) continue;
        if (keeps_to_itself(e, list, i, temporary))
            declare_within(e, list.items[i], temporary);
        else
            te_push(e, &sharing, list.items[i]);
    }
    if (sharing.count == 0) return;
    te_box box = te_box_of(e, temporary, bounding_accesses(e, sharing, temporary), scope);
    const te_buffer *part = te_stand_in(e, temporary, box.sizes);
    te_redirect(e, sharing, temporary, part, box.first);
    te_insert_before(e, sharing.items[0], JUST(te_declare(e->c, part)));
}

static bool compress(te_edit *e, const te_buffer *origin) {
    if (te_is_output(e, origin)) return REFUSE(e, "%s is an output", origin->name);
    bool is_found = false;
    for (size_t i = 0; i < e->statements.count; i++) {
        te_stmt *s = e->statements.items[i];
        if (s->kind != TE_DECLARE || s->buffer->origin != origin) continue;
        declare_within(e, s->parent, s->buffer);
        te_remove(e, s);
        is_found = true;
    }
    return is_found || REFUSE(e, "%s is not a temporary of the nest", origin->name);
}

rush_status te_compress_buffer(te_nest *nest, const te_buffer *temporary) {
    te_edit e = te_begin_edit(nest);
    compress(&e, temporary->origin);
    return te_finish_edit(&e, "compress_buffer");
}

typedef struct factoring {
    te_edit *e;
    te_stmt *loop;
    te_stmt *outermost; /* of the reduction's loops; the partial totals last for one run of it */
    const te_buffer *total, *partial;
    te_accesses stores;
} factoring;

static bool only_combines(const factoring *f, te_stmt *s) {
    return te_accesses_in(f->e, JUST(s), f->total, TE_LOADS | TE_PLAIN_STORES).count == 0;
}

static bool picks_elements(const factoring *f, const te_stmt *loop) {
    for (size_t i = 0; i < f->stores.count; i++) {
        if (te_indices_use(f->e, &f->stores.items[i], loop->variable)) return true;
    }
    return false;
}

static bool check_factoring(const factoring *f, const te_buffer *origin) {
    const char *name = te_loop_name(f->loop);
    if (f->stores.count == 0 || picks_elements(f, f->loop) || !only_combines(f, f->loop))
        return REFUSE(f->e, "loop %s is not a reduction loop of %s", name, origin->name);
    if (!f->stores.items[0].store->reducer->reorderable)
        return REFUSE(f->e, "the order of the reducer of %s must be kept", origin->name);
    if (f->total->rank == TE_MAX_RANK) return REFUSE(f->e, "%s has too many dimensions", origin->name);
    return true;
}

typedef enum partial_step { STEP_START = 1, STEP_COLLECT = 2 } partial_step;

/* Loops over the partial totals of the elements that one store reduces into. */
static te_stmt *visit_partials(const factoring *f, const te_access *a, unsigned wanted) {
    te_edit *e = f->e;
    const te_reducer *reducer = a->store->reducer;
    const te_expr *indices[TE_MAX_RANK] = {0};
    int axis = f->total->rank;
    for (int d = 0; d < axis; d++)
        indices[d] = a->indices[d];
    indices[axis] = te_derived_variable(e, te_loop_name(f->loop), wanted == STEP_START ? "start" : "collect");
    te_body work = {0};
    if (wanted & STEP_COLLECT)
        te_push(e, &work,
                te_store(e->c, f->total, indices, te_load(e->c, f->partial, indices, false), reducer));
    if (wanted & STEP_START) te_push(e, &work, te_store(e->c, f->partial, indices, reducer->identity, NULL));
    te_stmt *loop = te_looped(e, indices[axis], te_int(e->c, 0), f->partial->sizes[axis], work);
    return te_replay(e, loop, a->store, f->outermost->parent);
}

/* Whether the statements that start the partial totals, once in the nest, may visit one twice. */
static bool may_repeat(const factoring *f, te_body starts) {
    te_edit *e = f->e;
    te_accesses stores = te_accesses_in(e, starts, f->partial, TE_WRITES);
    for (size_t i = 0; i < stores.count; i++) {
        te_accesses one = {&stores.items[i], 1};
        const te_stmt *scope = f->outermost->parent;
        if (te_find_conflict(e, (te_accesses){stores.items, i}, one, (te_distance){.shared = scope}))
            return true;
        for (const te_stmt *s = one.items->store; s != scope; s = s->parent) {
            if (s->kind == TE_LOOP && te_find_carried(e, s, one, one, false)) return true;
        }
    }
    return false;
}

static bool declare_partial(factoring *f) {
    te_edit *e = f->e;
    const te_expr *sizes[TE_MAX_RANK] = {0};
    int axis = f->total->rank;
    for (int d = 0; d < axis; d++)
        sizes[d] = f->total->sizes[d];
    sizes[axis] = te_room_for(e, TE(e->c, FN_sub, f->loop->stop, f->loop->start), f->loop->parent, NULL);
    if (!sizes[axis])
        return REFUSE(e, "loop %s has no bound that is known beforehand", te_loop_name(f->loop));
    const char *name = arena_format(&e->scratch, "%.60s_partial", f->total->name);
    if (!name) te_fail_for_memory(e->c);
    f->partial = te_new_buffer(e->c, name ? name : "partial", f->total->dtype, axis + 1, sizes, NULL, NULL);
    const te_stmt *declaration = te_declaration_of(e, f->total);
    te_stmt *scope = declaration ? declaration->parent : NULL;
    const te_stmt *user = te_body_of(e, scope)->items[te_position_in(e, scope, f->loop)];
    te_insert_before(e, user, JUST(te_declare(e->c, f->partial)));
    return te_is_going_well(e);
}

static const te_buffer *rfactor(te_edit *e, const te_buffer *origin, te_stmt *loop) {
    factoring f = {e, loop, loop, accessed_in(e, loop, origin, TE_COMBINING_STORES), NULL, {0}};
    if (f.total) f.stores = te_accesses_in(e, loop->body, f.total, TE_COMBINING_STORES);
    if (!check_factoring(&f, origin) || !declare_partial(&f)) return NULL;
    for (te_stmt *s = loop->parent; s && only_combines(&f, s); s = s->parent) {
        if (s->kind == TE_LOOP && !picks_elements(&f, s)) f.outermost = s;
    }
    te_body starts = {0}, collections = {0};
    for (size_t i = 0; i < f.stores.count; i++)
        te_push(e, &starts, visit_partials(&f, &f.stores.items[i], STEP_START));
    te_insert_before(e, f.outermost, starts);
    /* A total that is emptied as it is collected cannot count twice. */
    unsigned collection = may_repeat(&f, starts) ? STEP_COLLECT | STEP_START : STEP_COLLECT;
    for (size_t i = 0; i < f.stores.count; i++) {
        te_stmt *store = f.stores.items[i].store;
        te_push(e, &collections, visit_partials(&f, &f.stores.items[i], collection));
        store->buffer = f.partial;
        store->indices[f.total->rank] = TE(e->c, FN_sub, loop->variable, loop->start);
    }
    te_insert_after(e, f.outermost, collections);
    return f.partial;
}

rush_status te_rfactor(te_nest *nest, const te_buffer *reduced, te_stmt *loop, const te_buffer **partial) {
    te_edit e = te_begin_edit(nest);
    const te_buffer *made = te_require_loop(&e, loop) ? rfactor(&e, reduced->origin, loop) : NULL;
    TRY(te_finish_edit(&e, "rfactor"));
    *partial = made;
    return RUSH_OK;
}
