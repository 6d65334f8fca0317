/* What the transformations share: a change to a nest that is checked as a whole, and undone if it fails. */
#ifndef RUSH_TE_SCHEDULE_EDIT_H
#define RUSH_TE_SCHEDULE_EDIT_H

#include "te/index/index.h"
#include "te/schedule/schedule.h"

/* Past these a compiler takes minutes. An unrolled loop counts once for each copy. */
#define TE_MAX_STATEMENTS 16384
#define TE_MAX_OPERATIONS 131072

/* A transformation refuses by failing the context, at any point, with the nest in any state. */
typedef struct te_edit {
    te_nest *nest;
    te_context *c;
    arena scratch; /* lasts until te_finish_edit */
    struct te_question *question;
    int64_t effort; /* systems of inequalities solved */

    te_body top, statements; /* as they were */
    te_stmt *saved;
} te_edit;

te_edit te_begin_edit(te_nest *nest);

/* Simplifies the expressions, and checks the nest's size and modes. On any failure, puts back every
 * statement. `name` starts the message. */
RUSH_MUST_USE rush_status te_finish_edit(te_edit *e, const char *name);

/* Has the value false. */
#define REFUSE(e, ...) (te_fail((e)->c, RUSH_INVALID_ARGUMENT, __VA_ARGS__), false)

static inline bool te_is_going_well(const te_edit *e) {
    return e->c->status == RUSH_OK;
}

/* These refuse what is not a loop of this nest, and a list with a repeat or with fewer than two. */
bool te_require_loop(te_edit *e, const te_stmt *loop);
bool te_require_loops(te_edit *e, te_body loops);

/* Refuses if a mode's promise is false, or modes nest in a way that no back end can run. */
bool te_check_modes(te_edit *e, te_body list);

/* Zeroed scratch memory; NULL on failure. */
void *te_scratch(te_edit *e, size_t count, size_t size);
/* Adds to a list in scratch memory. NULL is left out. */
void te_push(te_edit *e, te_body *list, te_stmt *s);

#define JUST(s) ((te_body){(te_stmt *[]){s}, 1})

static inline te_body te_part(te_body list, size_t start, size_t stop) {
    return (te_body){start > 0 ? list.items + start : list.items, stop - start};
}

/* These and all that they hold, in the order of the text. */
te_body te_statements_in(te_edit *e, te_body list);

/* `outer` is `inner` or holds it. NULL stands for the whole nest. */
bool te_encloses(const te_stmt *outer, const te_stmt *inner);

/* The body of `parent`, or the nest's for NULL. */
te_body *te_body_of(te_edit *e, te_stmt *parent);

/* The position, in `parent`'s body, of the statement that is `s` or holds it. */
size_t te_position_in(te_edit *e, te_stmt *parent, const te_stmt *s);

void te_set_body(te_edit *e, te_stmt *parent, te_body items);
void te_insert_before(te_edit *e, const te_stmt *s, te_body added);
void te_insert_after(te_edit *e, const te_stmt *s, te_body added);
/* Also removes the loops and ifs that this leaves empty. */
void te_remove(te_edit *e, const te_stmt *s);

/* As te_clone, but the copy declares temporaries of its own, so that each buffer has one declaration. */
te_stmt *te_duplicate(te_edit *e, const te_stmt *s);

/* The statement that declares a temporary; NULL for an argument. */
te_stmt *te_declaration_of(te_edit *e, const te_buffer *temporary);
bool te_is_output(const te_edit *e, const te_buffer *candidate);

/* A row-major buffer that stands for `model`. */
const te_buffer *te_stand_in(te_edit *e, const te_buffer *model, const te_expr *const *sizes);

/* Makes the accesses to `from` go to `to`. `corner`, unless NULL, is subtracted from their indices. */
void te_redirect(te_edit *e, te_body list, const te_buffer *from, const te_buffer *to,
                 const te_expr *const *corner);

void te_replace_variable(te_edit *e, te_body list, const te_expr *variable, const te_expr *value);
bool te_statement_uses(te_edit *e, const te_stmt *s, const te_expr *variable);

static inline const char *te_loop_name(const te_stmt *loop) {
    return loop->variable->name;
}

/* An index variable named `stem`_`suffix`, or just `stem` if the suffix is NULL. */
const te_expr *te_derived_variable(te_edit *e, const char *stem, const char *suffix);

static inline const te_expr *te_shifted(te_context *c, const te_expr *index, int64_t by) {
    return TE(c, FN_add, index, te_int(c, by));
}

/* The number of iterations, which is never negative. */
const te_expr *te_trip_count(te_edit *e, const te_stmt *loop);

/* Steps that are also parts of other transformations. */
te_stmt *te_split_masked(te_edit *e, te_stmt *loop, int64_t factor);
void te_start_at_zero(te_edit *e, te_stmt *loop);
/* Removes the temporaries that nothing reads, with their stores. */
void te_remove_unread(te_edit *e);

#endif
