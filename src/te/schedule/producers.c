/* Computing a tensor where it is used, or not at all. */
#include "te/schedule/box.h"
#include "te/schedule/questions.h"

void te_remove_unread(te_edit *e) {
    /* Readers come after declarations, so going backwards finds nearly all in one round. */
    for (bool has_changed = true; has_changed && te_is_going_well(e);) {
        has_changed = false;
        te_body all = te_statements_in(e, e->nest->body);
        for (size_t i = all.count; i-- > 0;) {
            te_stmt *s = all.items[i];
            if (s->kind != TE_DECLARE) continue;
            te_body scope = *te_body_of(e, s->parent);
            if (te_accesses_in(e, scope, s->buffer, TE_LOADS).count > 0) continue;
            te_accesses stores = te_accesses_in(e, scope, s->buffer, TE_WRITES);
            for (size_t j = 0; j < stores.count; j++)
                te_remove(e, stores.items[j].store);
            te_remove(e, s);
            has_changed = true;
        }
    }
}

static bool remove_unread_stores(te_edit *e, te_stmt *declaration) {
    const te_buffer *temporary = declaration->buffer;
    te_body scope = *te_body_of(e, declaration->parent);
    te_accesses stores = te_accesses_in(e, scope, temporary, TE_WRITES);
    te_accesses reads = te_accesses_in(e, scope, temporary, TE_READS);
    te_accesses loads = te_accesses_in(e, scope, temporary, TE_LOADS);
    te_body dead = {0};
    for (size_t i = 0; i < stores.count; i++) {
        te_stmt *store = stores.items[i].store;
        if (!te_find_conflict(e, (te_accesses){&stores.items[i], 1}, store->reducer ? loads : reads,
                              (te_distance){.shared = declaration->parent}))
            te_push(e, &dead, store);
    }
    /* What is left is only a part of the tensor, so it must not pass for the whole. */
    const te_buffer *part = dead.count > 0 ? te_stand_in(e, temporary, temporary->sizes) : NULL;
    if (!part) return false;
    te_redirect(e, scope, temporary, part, NULL);
    declaration->buffer = part;
    for (size_t i = 0; i < dead.count; i++)
        te_remove(e, dead.items[i]);
    return true;
}

rush_status te_eliminate_dead_stores(te_nest *nest) {
    te_edit e = te_begin_edit(nest);
    for (bool has_changed = true; has_changed && te_is_going_well(&e);) {
        has_changed = false;
        te_remove_unread(&e);
        te_body all = te_statements_in(&e, nest->body);
        for (size_t i = all.count; i-- > 0;)
            has_changed |= all.items[i]->kind == TE_DECLARE && remove_unread_stores(&e, all.items[i]);
    }
    return te_finish_edit(&e, "eliminate_dead_stores");
}

/* Inlining works from definitions, so it does not matter how the producer's own loops are arranged. */
typedef struct inliner {
    te_edit *e;
    const te_buffer *producer;
    te_accesses stores;
    const te_buffer *expanded; /* the tensor whose loads are being replaced, and its value */
    const te_expr *body;
    uint32_t first_id;
} inliner;

/* No index is in its range, so to load it is the fault that the inlined load would have been. */
static const te_expr *index_fault(te_edit *e, rush_dtype dtype, const te_expr *index) {
    te_body top = e->nest->body;
    const te_expr *zero = te_int(e->c, 0);
    for (size_t i = 0; i < top.count && top.items[i]->kind == TE_DECLARE; i++) {
        const te_buffer *empty = top.items[i]->buffer;
        if (empty->dtype == dtype && empty->rank == 1 && empty->sizes[0] == zero &&
            !empty->origin->definition)
            return te_load(e->c, empty, &index, true);
    }
    const te_buffer *empty = te_new_buffer(e->c, "out_of_range", dtype, 1, &zero, NULL, NULL);
    te_insert_before(e, top.items[0], JUST(te_declare(e->c, empty)));
    return te_load(e->c, empty, &index, true);
}

static const te_expr *expand_load(te_context *c, const te_expr *node, void *state) {
    const inliner *in = state;
    const te_buffer *source = in->expanded;
    if (node->kind != TE_LOAD || node->buffer != source) return node;
    if (c->next_id - in->first_id > TE_MAX_OPERATIONS)
        (void)REFUSE(in->e, "the nest would grow past %d operations", TE_MAX_OPERATIONS);
    const te_expr *value =
        te_substitute(c, in->body, source->definition->axes, node->operands, (size_t)source->rank);
    for (int d = 0; node->checked && d < source->rank; d++) {
        const te_expr *index = node->operands[d];
        const te_expr *is_in_range =
            TE(c, FN_bitwise_and, TE(c, FN_le, te_int(c, 0), index), TE(c, FN_lt, index, source->sizes[d]));
        value = te_select(c, is_in_range, value, index_fault(in->e, source->dtype, index));
    }
    return value;
}

/* Whether a tensor that the producer's definition reads can still be read wherever the producer was. */
static bool is_available(const inliner *in, const te_buffer *source) {
    te_edit *e = in->e;
    if (!source->definition) return true;
    te_accesses stores = te_accesses_in(e, e->nest->body, source, TE_WRITES);
    if (stores.count == 0) return false;
    if (te_position_in(e, NULL, stores.items[stores.count - 1].store) <
        te_position_in(e, NULL, in->stores.items[0].store))
        return true;
    for (size_t i = 0; i < in->stores.count; i++) {
        if (te_accesses_in(e, JUST(in->stores.items[i].store), source, TE_LOADS).count == 0) return false;
    }
    return true;
}

/* Finds the newest of the tensors that are not available, so that each is expanded only once. */
static void note_unavailable(const te_expr *node, void *state) {
    inliner *in = state;
    if (node->kind != TE_LOAD || (in->expanded && in->expanded->id >= node->buffer->id)) return;
    if (!is_available(in, node->buffer)) in->expanded = node->buffer;
}

/* The producer's definition, with the tensors that have left the nest since expanded in turn. */
static const te_expr *current_value(inliner *in) {
    te_edit *e = in->e;
    const te_expr *value = in->producer->definition->body;
    while (te_is_going_well(e)) {
        in->expanded = NULL;
        te_visit(e->c, value, note_unavailable, in);
        if (!in->expanded) break;
        if (in->expanded->definition->reducer)
            (void)REFUSE(e, "%s reads the reduction %s, of which only parts are kept; inline it first",
                         in->producer->name, in->expanded->name);
        in->body = in->expanded->definition->body;
        value = te_rewrite(e->c, value, expand_load, in);
    }
    return value;
}

static bool compute_inline(te_edit *e, const te_buffer *producer) {
    if (!producer->definition) return REFUSE(e, "%s has no definition to inline", producer->name);
    if (producer->definition->reducer)
        return REFUSE(e, "%s is a reduction; use compute_at instead", producer->name);
    inliner in = {e,    producer, te_accesses_in(e, e->nest->body, producer, TE_WRITES),
                  NULL, NULL,     e->c->next_id};
    if (in.stores.count == 0)
        return REFUSE(e, "%s is not in the nest, or has already been inlined, moved or shrunk",
                      producer->name);
    te_accesses loads = te_accesses_in(e, e->nest->body, producer, TE_LOADS);
    if (loads.count == 0 && te_is_output(e, producer))
        return REFUSE(e, "%s is an output, and nothing reads it", producer->name);
    in.body = current_value(&in);
    in.expanded = producer;
    for (size_t i = 0; i < loads.count && te_is_going_well(e); i++) {
        te_stmt *reader = loads.items[i].store;
        if (i > 0 && reader == loads.items[i - 1].store) continue;
        const te_facts *facts = te_facts_inside(e->c, reader->parent);
        reader->value = te_rewrite(e->c, te_simplified(e->c, reader->value, facts), expand_load, &in);
        reader->value = te_simplified(e->c, reader->value, facts);
    }
    te_remove_unread(e);
    return true;
}

rush_status te_compute_inline(te_nest *nest, const te_buffer *producer) {
    te_edit e = te_begin_edit(nest);
    compute_inline(&e, producer->origin);
    return te_finish_edit(&e, "compute_inline");
}

/* The index that every write under the loop has in dimension `d` of `target`, if the loop decides it and
 * writes nothing else; or NULL. */
static const te_expr *index_decided_by(te_edit *e, te_stmt *loop, const te_buffer *target, int d) {
    te_accesses writes = te_accesses_in(e, JUST(loop), NULL, TE_WRITES);
    for (size_t i = 0; i < writes.count; i++) {
        const te_access *a = &writes.items[i];
        if (a->buffer != target || a->indices[d] != writes.items[0].indices[d]) return NULL;
        for (const te_stmt *s = a->store; s != loop; s = s->parent) {
            if (s->kind == TE_LOOP && te_uses(e->c, a->indices[d], s->variable)) return NULL;
        }
    }
    return writes.count > 0 ? writes.items[0].indices[d] : NULL;
}

/* Skips the writes to `target` that lie outside the box in dimension `d`. */
static void confine(te_edit *e, te_stmt *s, const te_buffer *target, const te_box *box, int d) {
    te_context *c = e->c;
    const te_expr *index = s->kind == TE_LOOP ? index_decided_by(e, s, target, d) : NULL;
    if (index && te_tighten(e, s, TE(c, FN_sub, index, box->first[d])) &&
        te_tighten(e, s, TE(c, FN_sub, box->last[d], index)))
        return;
    te_body inside = s->body;
    for (size_t i = 0; i < inside.count; i++)
        confine(e, inside.items[i], target, box, d);
    if (s->kind != TE_STORE || s->buffer != target) return;
    const te_expr *ascending[] = {box->first[d], s->indices[d], box->last[d]};
    for (int i = 0; i < 2 && te_is_going_well(e); i++) {
        te_stmt *parent = s->parent;
        if (te_is_at_most(e, parent, ascending[i], ascending[i + 1])) continue;
        size_t position = te_position_in(e, parent, s);
        te_stmt *guard = te_guarded(e, TE(c, FN_le, ascending[i], ascending[i + 1]), JUST(s));
        if (guard) te_splice(c, te_body_of(e, parent), parent, position, 1, JUST(guard));
    }
}

/* `span` runs from a statement that computes `source` to the one that holds `loop`. */
static bool can_move(te_edit *e, te_body span, const te_buffer *source, const te_stmt *loop) {
    if (te_encloses(span.items[0], loop))
        return REFUSE(e,
                      "%s is computed in the same loops as loop %s; distribute them, or use compress_buffer",
                      source->name, te_loop_name(loop));
    te_accesses all = te_accesses_in(e, te_part(span, 0, 1), NULL, TE_ALL_ACCESSES);
    te_accesses writes = te_accesses_in(e, span, NULL, TE_WRITES);
    for (size_t i = 0; i < all.count; i++) {
        const te_access *a = &all.items[i];
        if (!a->load && a->buffer != source)
            return REFUSE(e, "%s shares its loops with %s; distribute them first", source->name,
                          a->buffer->name);
        for (size_t j = 0; a->load && j < writes.count; j++) {
            if (writes.items[j].buffer == a->buffer)
                return REFUSE(e, "the loops of %s read %s, which changes before loop %s ends", source->name,
                              a->buffer->name, te_loop_name(loop));
        }
    }
    return true;
}

/* The statements that compute `source`, if they can run inside `loop` instead. */
static te_body producing_statements(te_edit *e, const te_buffer *source, te_stmt *scope, te_stmt *loop) {
    te_body list = *te_body_of(e, scope), found = {0};
    size_t consumer = te_position_in(e, scope, loop);
    for (size_t i = 0; i < list.count; i++) {
        if (te_accesses_in(e, JUST(list.items[i]), source, TE_WRITES).count == 0) continue;
        if (i > consumer)
            (void)REFUSE(e, "%s is not complete before loop %s", source->name, te_loop_name(loop));
        if (i > consumer || !can_move(e, te_part(list, i, consumer + 1), source, loop)) break;
        te_push(e, &found, list.items[i]);
    }
    return found;
}

/* Makes the body of `scope` compute, and read, just the box of `source`, which `part` holds. */
static void shrink_to(te_edit *e, te_stmt *scope, const te_buffer *source, const te_box *box,
                      const te_buffer *part) {
    for (int d = 0; d < source->rank && te_is_going_well(e); d++) {
        te_body inside = *te_body_of(e, scope);
        for (size_t i = 0; box->sizes[d] != source->sizes[d] && i < inside.count; i++)
            confine(e, inside.items[i], source, box, d);
    }
    te_redirect(e, *te_body_of(e, scope), source, part, box->first);
}

/* Such as the tail of a split loop, which needs only the end of the tensor. */
static void shrink_for_other_readers(te_edit *e, te_stmt *declaration) {
    const te_buffer *source = declaration->buffer;
    te_stmt *scope = declaration->parent;
    te_box box = te_box_of(e, source, te_accesses_in(e, *te_body_of(e, scope), source, TE_LOADS), scope);
    bool is_whole = true;
    for (int d = 0; d < source->rank; d++)
        is_whole &= box.sizes[d] == source->sizes[d];
    if (is_whole) return;
    const te_buffer *part = te_stand_in(e, source, box.sizes);
    shrink_to(e, scope, source, &box, part);
    declaration->buffer = part;
}

/* The producer's own loops move, so they keep their schedule. They are copied if others read it too. */
static void move_producer(te_edit *e, const te_buffer *source, te_stmt *loop) {
    te_stmt *declaration = te_declaration_of(e, source), *scope = declaration ? declaration->parent : NULL;
    te_body producers = producing_statements(e, source, scope, loop), moved = {0};
    te_accesses loads = te_accesses_in(e, loop->body, source, TE_LOADS);
    if (loads.count == 0) return;
    bool is_kept = !declaration || te_accesses_in(e, e->nest->body, source, TE_LOADS).count > loads.count;
    te_box box = te_box_of(e, source, loads, loop);
    const te_buffer *part = te_stand_in(e, source, box.sizes);
    te_push(e, &moved, te_declare(e->c, part));
    for (size_t i = 0; i < producers.count; i++) {
        if (!is_kept) te_remove(e, producers.items[i]);
        te_push(e, &moved, is_kept ? te_duplicate(e, producers.items[i]) : producers.items[i]);
    }
    if (!is_kept) te_remove(e, declaration);
    te_insert_before(e, loop->body.items[te_position_in(e, loop, loads.items[0].store)], moved);
    shrink_to(e, loop, source, &box, part);
    if (is_kept && declaration) shrink_for_other_readers(e, declaration);
}

static bool compute_at(te_edit *e, const te_buffer *producer, te_stmt *loop) {
    te_accesses loads = te_accesses_in(e, JUST(loop), NULL, TE_LOADS);
    for (size_t i = 0; i < loads.count; i++) {
        const te_buffer *source = loads.items[i].buffer;
        if (source->origin != producer) continue;
        if (te_accesses_in(e, e->nest->body, source, TE_WRITES).count == 0)
            return REFUSE(e, "the nest does not compute %s; use cache_accesses for an input", source->name);
        move_producer(e, source, loop);
        return true;
    }
    return REFUSE(e,
                  "loop %s does not read %s, or computes it already; if it needs it through another tensor, "
                  "move or inline that one first",
                  te_loop_name(loop), producer->name);
}

rush_status te_compute_at(te_nest *nest, const te_buffer *producer, te_stmt *loop) {
    te_edit e = te_begin_edit(nest);
    if (te_require_loop(&e, loop)) compute_at(&e, producer->origin, loop);
    return te_finish_edit(&e, "compute_at");
}
