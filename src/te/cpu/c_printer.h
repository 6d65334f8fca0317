/* What the files of the C printer share. */
#ifndef RUSH_TE_CPU_C_PRINTER_H
#define RUSH_TE_CPU_C_PRINTER_H

#include "te/print/printer.h"

enum { MAX_STAGED_LOADS = 4 };

/* The built-in functions that a unit calls, in order of first use. */
typedef struct c_imports {
    int count;
    struct {
        pointwise_function function;
        rush_dtype computed_as;
    } items[2 * FN_COUNT];
} c_imports;

/* The vectorised loop that is being printed. A value has `parts` times the printer's width of lanes. */
typedef struct c_lanes {
    const te_stmt *loop; /* NULL in scalar code */
    int parts;
    const char *left;      /* in the tail, the number of iterations to go; otherwise NULL */
    const te_expr *guard;  /* the conditions of the ifs round here that differ between lanes, or NULL */
    const te_expr *active; /* the guard, less the lanes past the end; or NULL */
} c_lanes;

typedef enum c_total_kind {
    TOTAL_ELEMENT, /* the element itself, or a vector of elements */
    TOTAL_LANES,   /* a partial result in each lane, to be combined into the element */
    TOTAL_CHUNKS,  /* the sum of the chunks so far, as a double */
} c_total_kind;

/* Where a reduction's store goes while its element is not in memory. */
typedef struct c_total {
    struct c_total *outer;
    const te_stmt *store, *vector_loop;
    int parts;
    c_total_kind kind;
    const char *name;
} c_total;

/* A loop's variable or a temporary, which a parallel loop must hand to its function. */
typedef struct c_local {
    struct c_local *outer;
    const char *name;
    const te_buffer *temporary; /* NULL for a variable */
    bool is_padded;             /* an array on the stack, with a part's worth of room after it */
} c_local;

/* A temporary's stretch of the workspace. */
typedef struct c_reservation {
    struct c_reservation *earlier;
    const te_expr *bytes;
    const te_expr *bound; /* a float64: the largest step in computing the bytes, had none wrapped round */
    bool is_per_thread;
} c_reservation;

typedef struct c_printer {
    te_printer text;
    const te_function *function;
    const char *name;
    int width; /* 32-bit lanes in a vector */
    c_imports *imports;
    te_text *outlined; /* the functions of parallel loops */

    c_lanes lanes;
    c_total *totals;
    c_local *locals;
    bool in_parallel;
    int staged_count;
    struct {
        const te_expr *load, *copy;
    } staged[MAX_STAGED_LOADS];

    uint64_t read_back; /* the buffers that the function loads or reduces into */
    int64_t stack_bytes;
    c_reservation *reservations;
    int reservation_count;
} c_printer;

/* c_unit.c */

/* The first and last lines of each C function. */
void c_print_arguments(c_printer *cp);
void c_print_return(c_printer *cp);
/* Whether the buffer is an output that is only written, and may be far larger than the cache. If so, the bool
 * NAME_streams says whether to write it past the cache. */
bool c_may_stream(c_printer *cp, const te_buffer *target);
/* The import that computes `function`, or NULL if the prelude does. */
const char *c_import_for(c_printer *cp, pointwise_function function, rush_dtype dtype);

/* c_statements.c */

void c_print_body(c_printer *cp, te_body body);
/* The body of a loop or an if, with its facts. */
void c_print_inside(c_printer *cp, const te_stmt *s);
/* Opens a scope that is entered only if the loop runs at all, and gives its start and its stop. */
const char *c_open_loop(c_printer *cp, const te_stmt *loop, const char **stop);
void c_add_local(c_printer *cp, const char *name, const te_buffer *temporary);
/* With `copies` elements in place of each. */
void c_declare(c_printer *cp, const te_buffer *temporary, int copies);
bool c_holds_mode(const te_stmt *s, te_loop_mode mode);
bool c_declares(const te_stmt *s, const te_buffer *temporary);
/* The most iterations that the loop can have, if the facts give a constant; otherwise INT64_MAX. */
int64_t c_most_iterations(c_printer *cp, const te_stmt *loop);

static inline te_facts c_facts_inside(const te_facts *outer, const te_stmt *s) {
    if (s->kind == TE_IF) return (te_facts){.outer = outer, .condition = s->condition};
    return (te_facts){.outer = outer, .variable = s->variable, .start = s->start, .stop = s->stop};
}

/* c_parallel.c */

void c_print_parallel_loop(c_printer *cp, const te_stmt *loop);
/* About how many instructions a statement's expressions take. */
int64_t c_instructions_in(c_printer *cp, const te_stmt *s);

/* c_vector_loop.c */

/* How many parts the loop's values have; 0 if it must run in order. */
int c_parts_for(c_printer *cp, const te_stmt *loop);
void c_print_vector_loop(c_printer *cp, const te_stmt *loop, int parts);
/* An if whose condition differs between lanes. */
void c_print_masked_if(c_printer *cp, const te_stmt *s);

/* c_tiles.c */

/* Prints the serial loop, and gives true, if it is the outer one of a tile that transposes. */
bool c_print_transposing_tile(c_printer *cp, const te_stmt *loop);

/* c_reductions.c */

#define CHUNK_ELEMENTS 4096

/* Each gives new totals for some of the reductions in the loop. c_finish_totals ends them. */
void c_keep_elements(c_printer *cp, const te_stmt *loop);
void c_start_lane_totals(c_printer *cp, const te_stmt *vector_loop, int parts);
/* Gives true if there are any, and the loop must go in chunks. */
bool c_start_chunk_totals(c_printer *cp, const te_stmt *vector_loop);
void c_finish_totals(c_printer *cp, const c_total *until);
/* Whether the store's element is the same throughout the loop, and in range if the loop runs at all. */
bool c_element_is_fixed(c_printer *cp, const te_stmt *loop, const te_stmt *store);
/* A store of any kind, in scalar or vector code. */
void c_print_store(c_printer *cp, const te_stmt *store);

/* c_values.c. These are for vector code. A vector's name is that of its pieces, which are native vectors. */

bool c_varies(c_printer *cp, const te_expr *e);
/* How much the int64 `e` grows from one lane to the next; NULL if that is not the same throughout. */
const te_expr *c_step_of(c_printer *cp, const te_expr *e);
/* The int64 `e` computed in int32, if all that it is made of fits; otherwise NULL. */
const te_expr *c_narrowed(c_printer *cp, const te_expr *e);

/* "f32", "f64", "i32" or "i64". */
const char *c_lane_type(rush_dtype dtype);
int c_piece_count(const c_printer *cp, rush_dtype dtype);
const char *c_piece(c_printer *cp, const char *name, int piece);
/* The bitwise or of the pieces of an int32 or a bool. */
const char *c_union_of_pieces(c_printer *cp, const char *name);
void c_define_piece(c_printer *cp, rush_dtype dtype, const char *name, int piece, const char *text);

/* As te_print_scalar and te_scalar_name. */
const char *c_print_lanes(c_printer *cp, const te_expr *e);
const char *c_lanes_name(c_printer *cp, const te_expr *e);

/* c_memory.c */

const char *c_load_lanes(c_printer *cp, const te_expr *load);
void c_store_lanes(c_printer *cp, const te_buffer *target, const te_expr *const *indices, const te_expr *e);

#endif
