/* Walks over expressions and statements that meet each shared expression once. */
#include "base/address_map.h"
#include "te/ir/ir.h"

typedef struct walk {
    te_context *context;
    address_map seen;
    te_rule *rule;
    te_visitor *visit;
    void *state;
    uint32_t first_id; /* an expression older than this cannot hold what the walk looks for */
} walk;

static void remember(walk *w, const te_expr *e, const te_expr *result) {
    if (!address_map_put(&w->seen, e, (mapped_value){result})) te_fail_for_memory(w->context);
}

static const te_expr *rewritten(walk *w, const te_expr *e) {
    if (e->id < w->first_id || w->context->status != RUSH_OK) return e;
    const mapped_value *known = address_map_find(&w->seen, e);
    if (known) return known->pointer;
    const te_expr *operands[TE_MAX_RANK];
    for (int i = 0; i < e->operand_count; i++)
        operands[i] = rewritten(w, e->operands[i]);
    const te_expr *result = te_with_operands(w->context, e, operands);
    if (w->rule && w->context->status == RUSH_OK) result = w->rule(w->context, result, w->state);
    remember(w, e, result);
    return result;
}

const te_expr *te_rewrite(te_context *c, const te_expr *e, te_rule *rule, void *state) {
    walk w = {c, .rule = rule, .state = state};
    const te_expr *result = rewritten(&w, e);
    address_map_free(&w.seen);
    return result;
}

const te_expr *te_substitute(te_context *c, const te_expr *e, const te_expr *const *from,
                             const te_expr *const *to, size_t count) {
    walk w = {c, .first_id = UINT32_MAX};
    for (size_t i = 0; i < count; i++) {
        remember(&w, from[i], to[i]);
        if (from[i]->id < w.first_id) w.first_id = from[i]->id;
    }
    const te_expr *result = rewritten(&w, e);
    address_map_free(&w.seen);
    return result;
}

static void visit_once(walk *w, const te_expr *e) {
    if (e->id < w->first_id || w->context->status != RUSH_OK || address_map_find(&w->seen, e)) return;
    remember(w, e, e);
    for (int i = 0; i < e->operand_count; i++)
        visit_once(w, e->operands[i]);
    if (w->visit) w->visit(e, w->state);
}

void te_visit(te_context *c, const te_expr *e, te_visitor *visit, void *state) {
    walk w = {c, .visit = visit, .state = state};
    visit_once(&w, e);
    address_map_free(&w.seen);
}

bool te_uses(te_context *c, const te_expr *e, const te_expr *part) {
    if (e->depth <= part->depth) return e == part;
    walk w = {c, .first_id = part->id};
    visit_once(&w, e);
    bool found = address_map_find(&w.seen, part) != NULL;
    address_map_free(&w.seen);
    return found;
}

int te_stmt_expressions(te_stmt *s, const te_expr **places[TE_MAX_RANK + 1]) {
    int count = 0;
    if (s->kind == TE_LOOP) {
        places[count++] = &s->start;
        places[count++] = &s->stop;
    } else if (s->kind == TE_IF) {
        places[count++] = &s->condition;
    } else if (s->kind == TE_STORE) {
        for (int d = 0; d < s->buffer->rank; d++)
            places[count++] = &s->indices[d];
        places[count++] = &s->value;
    }
    return count;
}

static void rewrite_own(walk *w, te_stmt *s) {
    const te_expr **places[TE_MAX_RANK + 1];
    for (int i = 0, count = te_stmt_expressions(s, places); i < count; i++)
        *places[i] = rewritten(w, *places[i]);
}

static void rewrite_under(walk *w, te_stmt *s) {
    rewrite_own(w, s);
    for (size_t i = 0; i < s->body.count; i++)
        rewrite_under(w, s->body.items[i]);
}

void te_rewrite_stmt(te_context *c, te_stmt *s, te_rule *rule, void *state) {
    walk w = {c, .rule = rule, .state = state};
    if (s) rewrite_under(&w, s);
    address_map_free(&w.seen);
}

static void visit_under(walk *w, const te_stmt *s) {
    const te_expr **places[TE_MAX_RANK + 1];
    for (int i = 0, count = te_stmt_expressions((te_stmt *)s, places); i < count; i++)
        visit_once(w, *places[i]);
    for (size_t i = 0; i < s->body.count; i++)
        visit_under(w, s->body.items[i]);
}

void te_visit_stmt(te_context *c, const te_stmt *s, te_visitor *visit, void *state) {
    walk w = {c, .visit = visit, .state = state};
    if (s) visit_under(&w, s);
    address_map_free(&w.seen);
}

static te_stmt *cloned(walk *w, const te_stmt *s, te_stmt *parent) {
    te_context *c = w->context;
    te_stmt *copy = TE_NEW(c, te_stmt, 1);
    te_stmt **items = TE_NEW(c, te_stmt *, s->body.count);
    if (!copy || !items) return NULL;
    *copy = *s;
    copy->parent = parent;
    copy->body.items = items;
    rewrite_own(w, copy);
    if (s->kind == TE_LOOP) {
        copy->variable = te_variable(c, s->variable->name, RUSH_INT64);
        te_mark_index(copy->variable);
        remember(w, s->variable, copy->variable);
    }
    for (size_t i = 0; i < s->body.count; i++)
        items[i] = cloned(w, s->body.items[i], copy);
    return copy;
}

te_stmt *te_clone(te_context *c, const te_stmt *s) {
    walk w = {.context = c};
    te_stmt *copy = s ? cloned(&w, s, NULL) : NULL;
    address_map_free(&w.seen);
    return c->status == RUSH_OK ? copy : NULL;
}
