#include "te/schedule/edit.h"

#include "te/schedule/questions.h"

#include <string.h>

#define MAX_NESTING 48

void *te_scratch(te_edit *e, size_t count, size_t size) {
    void *memory = arena_allocate(&e->scratch, count ? count : 1, size);
    if (!memory) te_fail_for_memory(e->c);
    return memory;
}

void te_push(te_edit *e, te_body *list, te_stmt *s) {
    if (!s) return;
    te_stmt **items = arena_extend(&e->scratch, list->items, list->count, sizeof(te_stmt *));
    if (!items) {
        te_fail_for_memory(e->c);
        return;
    }
    items[list->count] = s;
    *list = (te_body){items, list->count + 1};
}

static void gather(te_edit *e, te_body list, te_body *all) {
    for (size_t i = 0; i < list.count; i++) {
        te_push(e, all, list.items[i]);
        gather(e, list.items[i]->body, all);
    }
}

te_body te_statements_in(te_edit *e, te_body list) {
    te_body all = {0};
    gather(e, list, &all);
    return all;
}

te_edit te_begin_edit(te_nest *nest) {
    te_edit e = {.nest = nest, .c = nest->context, .top = nest->body};
    te_body statements = te_statements_in(&e, nest->body);
    e.saved = te_scratch(&e, statements.count, sizeof(te_stmt));
    if (e.saved && te_is_going_well(&e)) e.statements = statements;
    for (size_t i = 0; i < e.statements.count; i++)
        e.saved[i] = *statements.items[i];
    return e;
}

typedef struct nest_size {
    int64_t statements, nodes, copies;
} nest_size;

static void count_node(const te_expr *node, void *state) {
    (void)node;
    nest_size *size = state;
    size->nodes += size->copies;
}

static bool check_size(te_edit *e, te_body list, int depth, int64_t copies, nest_size *size) {
    if (depth > MAX_NESTING) return REFUSE(e, "loops would nest more than %d deep", MAX_NESTING);
    for (size_t i = 0; i < list.count; i++) {
        const te_stmt *s = list.items[i];
        size->statements += copies;
        size->copies = copies;
        if (s->kind == TE_STORE) te_visit_stmt(e->c, s, count_node, size);
        if (size->statements > TE_MAX_STATEMENTS || size->nodes > TE_MAX_OPERATIONS)
            return REFUSE(e, "the nest would grow past %d statements or %d operations", TE_MAX_STATEMENTS,
                          TE_MAX_OPERATIONS);
        bool is_unrolled = s->kind == TE_LOOP && s->mode == TE_UNROLLED;
        if (!check_size(e, s->body, depth + 1, is_unrolled ? copies * s->factor : copies, size)) return false;
    }
    return true;
}

/* Unlike te_simplify, this keeps every loop, as the caller holds them. */
static void simplify_expressions(te_context *c, te_body list, const te_facts *facts) {
    for (size_t i = 0; i < list.count; i++) {
        te_stmt *s = list.items[i];
        te_facts inside = {.outer = facts};
        if (s->kind == TE_LOOP) {
            inside.variable = s->variable;
            inside.start = s->start = te_simplified(c, s->start, facts);
            inside.stop = s->stop = te_simplified(c, s->stop, facts);
        } else if (s->kind == TE_IF) {
            inside.condition = s->condition = te_simplified(c, s->condition, facts);
        } else if (s->kind == TE_STORE) {
            for (int d = 0; d < s->buffer->rank; d++)
                s->indices[d] = te_simplified(c, s->indices[d], facts);
            s->value = te_simplified(c, s->value, facts);
        }
        simplify_expressions(c, s->body, &inside);
    }
}

/* Whether `s` and all it holds are the saved statements from `*next` on. */
static bool is_unchanged(const te_edit *e, const te_stmt *s, size_t *next) {
    if (*next == e->statements.count || e->statements.items[*next] != s) return false;
    te_stmt *old = &e->saved[(*next)++];
    bool is_same = s->mode == old->mode && s->factor == old->factor && s->variable == old->variable &&
                   s->buffer == old->buffer && s->body.count == old->body.count;
    const te_expr **now[TE_MAX_RANK + 1], **before[TE_MAX_RANK + 1];
    te_stmt_expressions(old, before);
    for (int i = te_stmt_expressions((te_stmt *)s, now) - 1; is_same && i >= 0; i--)
        is_same = *now[i] == *before[i];
    for (size_t i = 0; is_same && i < s->body.count; i++)
        is_same = is_unchanged(e, s->body.items[i], next);
    return is_same;
}

/* Of those at the top. No other has anything new to simplify or check. */
static te_body changed_statements(te_edit *e) {
    te_body changed = {0};
    for (size_t i = 0; i < e->nest->body.count; i++) {
        te_stmt *s = e->nest->body.items[i];
        size_t next = 0;
        while (next < e->statements.count && (e->statements.items[next] != s || e->saved[next].parent))
            next++;
        if (!is_unchanged(e, s, &next)) te_push(e, &changed, s);
    }
    return changed;
}

static void undo(te_edit *e) {
    e->nest->body = e->top;
    for (size_t i = 0; i < e->statements.count; i++)
        *e->statements.items[i] = e->saved[i];
}

rush_status te_simplify_or_undo(te_nest *nest) {
    te_edit e = te_begin_edit(nest);
    rush_status status = te_simplify(nest);
    if (status != RUSH_OK) undo(&e);
    arena_free(&e.scratch);
    return status;
}

rush_status te_finish_edit(te_edit *e, const char *name) {
    if (te_is_going_well(e) && check_size(e, e->nest->body, 0, 1, &(nest_size){0})) {
        te_body changed = changed_statements(e);
        simplify_expressions(e->c, changed, NULL);
        if (te_is_going_well(e)) te_check_modes(e, changed);
    }
    if (!te_is_going_well(e)) undo(e);
    te_free_question(e);
    arena_free(&e->scratch);
    return error_in(te_take_status(e->c), name);
}

bool te_require_loop(te_edit *e, const te_stmt *loop) {
    if (!loop || loop->kind != TE_LOOP) return REFUSE(e, "expected a loop");
    for (size_t i = 0; i < e->statements.count; i++) {
        if (e->statements.items[i] == loop) return te_is_going_well(e);
    }
    return REFUSE(e, "loop %s is not in the nest; a transformation may have removed it", te_loop_name(loop));
}

bool te_require_loops(te_edit *e, te_body loops) {
    if (loops.count < 2) return REFUSE(e, "expected at least two loops, but got %zu", loops.count);
    for (size_t i = 0; i < loops.count; i++) {
        if (!te_require_loop(e, loops.items[i])) return false;
        for (size_t j = 0; j < i; j++) {
            if (loops.items[j] == loops.items[i])
                return REFUSE(e, "loop %s is given twice", te_loop_name(loops.items[i]));
        }
    }
    return true;
}

bool te_encloses(const te_stmt *outer, const te_stmt *inner) {
    while (inner && inner != outer)
        inner = inner->parent;
    return inner == outer;
}

te_body *te_body_of(te_edit *e, te_stmt *parent) {
    return parent ? &parent->body : &e->nest->body;
}

size_t te_position_in(te_edit *e, te_stmt *parent, const te_stmt *s) {
    while (s && s->parent != parent)
        s = s->parent;
    const te_body *list = te_body_of(e, parent);
    size_t position = 0;
    while (position < list->count && list->items[position] != s)
        position++;
    return position;
}

static void splice(te_edit *e, te_stmt *parent, size_t position, size_t removed, te_body added) {
    if (te_is_going_well(e)) te_splice(e->c, te_body_of(e, parent), parent, position, removed, added);
}

void te_set_body(te_edit *e, te_stmt *parent, te_body items) {
    if (parent) splice(e, parent, 0, parent->body.count, items);
}

void te_insert_before(te_edit *e, const te_stmt *s, te_body added) {
    splice(e, s->parent, te_position_in(e, s->parent, s), 0, added);
}

void te_insert_after(te_edit *e, const te_stmt *s, te_body added) {
    splice(e, s->parent, te_position_in(e, s->parent, s) + 1, 0, added);
}

void te_remove(te_edit *e, const te_stmt *s) {
    while (s->parent && s->parent->body.count == 1)
        s = s->parent;
    splice(e, s->parent, te_position_in(e, s->parent, s), 1, (te_body){0});
}

te_stmt *te_duplicate(te_edit *e, const te_stmt *s) {
    te_stmt *copy = te_clone(e->c, s);
    if (!copy || !te_is_going_well(e)) return NULL;
    te_body all = te_statements_in(e, copy->body);
    for (size_t i = 0; i < all.count; i++) {
        const te_buffer *declared = all.items[i]->buffer;
        if (all.items[i]->kind != TE_DECLARE) continue;
        const te_buffer *own = te_stand_in(e, declared, declared->sizes);
        if (!own) return NULL;
        all.items[i]->buffer = own;
        te_redirect(e, all.items[i]->parent->body, declared, own, NULL);
    }
    return copy;
}

te_stmt *te_declaration_of(te_edit *e, const te_buffer *temporary) {
    te_body all = te_statements_in(e, e->nest->body);
    for (size_t i = 0; i < all.count; i++) {
        if (all.items[i]->kind == TE_DECLARE && all.items[i]->buffer == temporary) return all.items[i];
    }
    return NULL;
}

bool te_is_output(const te_edit *e, const te_buffer *candidate) {
    for (size_t i = 0; i < e->nest->output_count; i++) {
        if (e->nest->outputs[i] == candidate) return true;
    }
    return false;
}

const te_buffer *te_stand_in(te_edit *e, const te_buffer *model, const te_expr *const *sizes) {
    te_buffer *made = te_new_buffer(e->c, model->name, model->dtype, model->rank, sizes, NULL, NULL);
    if (made) made->origin = model->origin;
    return made;
}

typedef struct redirection {
    const te_buffer *from, *to;
    const te_expr *const *corner;
} redirection;

static void shift_indices(te_context *c, const redirection *r, const te_expr *const *indices,
                          const te_expr **shifted) {
    for (int d = 0; d < r->from->rank; d++)
        shifted[d] = r->corner ? TE(c, FN_sub, indices[d], r->corner[d]) : indices[d];
}

static const te_expr *redirect_load(te_context *c, const te_expr *node, void *state) {
    const redirection *r = state;
    if (node->kind != TE_LOAD || node->buffer != r->from) return node;
    const te_expr *indices[TE_MAX_RANK] = {0};
    shift_indices(c, r, node->operands, indices);
    return te_load(c, r->to, indices, node->checked);
}

void te_redirect(te_edit *e, te_body list, const te_buffer *from, const te_buffer *to,
                 const te_expr *const *corner) {
    redirection r = {from, to, corner};
    for (size_t i = 0; i < list.count && te_is_going_well(e); i++) {
        te_stmt *s = list.items[i];
        te_redirect(e, s->body, from, to, corner);
        if (s->kind != TE_STORE) continue;
        s->value = te_rewrite(e->c, s->value, redirect_load, &r);
        if (s->buffer != from) continue;
        s->buffer = to;
        shift_indices(e->c, &r, s->indices, s->indices);
    }
}

static const te_expr *replace_node(te_context *c, const te_expr *node, void *state) {
    (void)c;
    const te_expr **pair = state;
    return node == pair[0] ? pair[1] : node;
}

void te_replace_variable(te_edit *e, te_body list, const te_expr *variable, const te_expr *value) {
    for (size_t i = 0; i < list.count && te_is_going_well(e); i++)
        te_rewrite_stmt(e->c, list.items[i], replace_node, (const te_expr *[]){variable, value});
}

static void cross_out(const te_expr *node, void *state) {
    const te_expr **wanted = state;
    if (node == *wanted) *wanted = NULL;
}

bool te_statement_uses(te_edit *e, const te_stmt *s, const te_expr *variable) {
    te_visit_stmt(e->c, s, cross_out, &variable);
    return !variable;
}

const te_expr *te_derived_variable(te_edit *e, const char *stem, const char *suffix) {
    const char *name = suffix ? arena_format(&e->scratch, "%.60s_%s", stem, suffix) : stem;
    if (!name) te_fail_for_memory(e->c);
    const te_expr *variable = te_variable(e->c, name ? name : stem, RUSH_INT64);
    te_mark_index(variable);
    return variable;
}

const te_expr *te_trip_count(te_edit *e, const te_stmt *loop) {
    const te_expr *extent = TE(e->c, FN_sub, loop->stop, loop->start);
    if (!te_is_at_most(e, loop->parent, loop->start, loop->stop))
        extent = TE(e->c, FN_maximum, extent, te_int(e->c, 0));
    return te_simplified(e->c, extent, te_facts_inside(e->c, loop->parent));
}
