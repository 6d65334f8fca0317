#include "te/schedule/dependence.h"

#include "te/schedule/questions.h"

typedef struct collector {
    te_edit *e;
    const te_buffer *wanted;
    te_body declarations;
    te_stmt *store;
    te_accesses found;
} collector;

static void collect(collector *k, te_access a) {
    if (k->wanted && a.buffer != k->wanted) return;
    for (size_t i = 0; i < k->declarations.count; i++) {
        if (k->declarations.items[i]->buffer == a.buffer) return;
    }
    te_access *items = arena_extend(&k->e->scratch, k->found.items, k->found.count, sizeof a);
    if (!items) {
        te_fail_for_memory(k->e->c);
        return;
    }
    items[k->found.count] = a;
    k->found = (te_accesses){items, k->found.count + 1};
}

static void collect_load(const te_expr *node, void *state) {
    collector *k = state;
    if (node->kind == TE_LOAD) collect(k, (te_access){k->store, node, node->buffer, node->operands});
}

static void collect_in(collector *k, te_body list, te_access_kind kinds, bool is_inside) {
    for (size_t i = 0; i < list.count; i++) {
        te_stmt *s = list.items[i];
        collect_in(k, s->body, kinds, true);
        if (s->kind == TE_DECLARE && is_inside && !k->wanted) te_push(k->e, &k->declarations, s);
        if (s->kind != TE_STORE) continue;
        k->store = s;
        if (kinds & TE_LOADS) te_visit(k->e->c, s->value, collect_load, k);
        if (kinds & (s->reducer ? TE_COMBINING_STORES : TE_PLAIN_STORES))
            collect(k, (te_access){s, NULL, s->buffer, s->indices});
    }
}

te_accesses te_accesses_in(te_edit *e, te_body list, const te_buffer *accessed, te_access_kind kinds) {
    collector k = {.e = e, .wanted = accessed};
    if (te_is_going_well(e)) collect_in(&k, list, kinds, false);
    return k.found;
}

bool te_indices_use(te_edit *e, const te_access *a, const te_expr *variable) {
    for (int d = 0; d < a->buffer->rank; d++) {
        if (te_uses(e->c, a->indices[d], variable)) return true;
    }
    return false;
}

static bool commute(const te_access *a, const te_access *b) {
    const te_reducer *reducer = a->store->reducer;
    return !a->load && !b->load && reducer && reducer == b->store->reducer && reducer->reorderable;
}

bool te_may_conflict(te_edit *e, const te_access *first, const te_access *second, te_distance apart) {
    if (first->buffer != second->buffer || (first->load && second->load)) return false;
    if (apart.ignores_combining && commute(first, second)) return false;
    te_question *q = te_ask_about(e, first->store, second->store, apart.shared);
    if (!q) return true;
    for (size_t i = 0; i < apart.count; i++) {
        const te_expr *variable = apart.directions[i].loop->variable;
        int sign = apart.directions[i].sign;
        if (sign >= 0) te_suppose(q, variable, TE_FIRST, sign, variable, TE_SECOND);
        if (sign <= 0) te_suppose(q, variable, TE_SECOND, -sign, variable, TE_FIRST);
    }
    for (int d = 0; d < first->buffer->rank; d++) {
        te_suppose(q, first->indices[d], TE_FIRST, 0, second->indices[d], TE_SECOND);
        te_suppose(q, second->indices[d], TE_SECOND, 0, first->indices[d], TE_FIRST);
    }
    return !te_is_impossible(q);
}

const te_buffer *te_find_conflict(te_edit *e, te_accesses first, te_accesses second, te_distance apart) {
    for (size_t i = 0; i < first.count && te_is_going_well(e); i++) {
        for (size_t j = 0; j < second.count; j++) {
            if (te_may_conflict(e, &first.items[i], &second.items[j], apart)) return first.items[i].buffer;
        }
    }
    return NULL;
}

const te_buffer *te_find_carried(te_edit *e, const te_stmt *loop, te_accesses first, te_accesses second,
                                 bool ignores_combining) {
    te_direction later = {loop, 1};
    return te_find_conflict(e, first, second, (te_distance){loop->parent, &later, 1, ignores_combining});
}
