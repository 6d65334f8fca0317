/* Random nests in which threads pass values to one another, so that a missing barrier changes the result.
 * RUSHLIGHT_TEST_SCALE multiplies their number. */
#include "te_trial.h"

enum { NESTS = 4, TEMPORARIES = 2, MAX_DEPTH = 3 };

/* Rows of one width. A team writes only its own, and may also read one of its parent's. */
typedef struct team_rows {
    const te_buffer *own[TEMPORARIES], *inherited;
    int64_t width;
    unsigned taken_axes;
    expr salt; /* made of the variables of the loops round it */
    int depth;
} team_rows;

static void add_statements(team_rows rows);

static expr wrapped(expr index, int64_t limit) {
    return APPLY(remainder, APPLY(add, index, NUMBER(random_below(limit))), NUMBER(limit));
}

static expr mixed(expr a, expr b) {
    return APPLY(add_product, a, b, NUMBER(3));
}

static expr begin_threads(team_rows *rows, expr stop) {
    int axis = (int)random_below(3);
    for (int tries = 0; tries < 3 && rows->taken_axes >> axis & 1; tries++)
        axis = (axis + 1) % 3;
    rows->taken_axes |= 1U << axis;
    return threads(axis, stop);
}

/* Fills the open loop, whose iteration `i` computes target[i]. */
static void add_team(team_rows rows, const te_buffer *target, expr i) {
    int64_t inherited_width = rows.width;
    const int64_t widths[] = {2, 5, 37};
    rows.width = widths[random_below(rows.depth == 0 ? 3 : 2)];
    rows.salt = APPLY(add, rows.salt, i);
    rows.depth++;
    for (int k = 0; k < TEMPORARIES; k++) {
        rows.own[k] = temporary(RUSH_INT64, LIST(NUMBER(rows.width)));
        team_rows inside = rows;
        expr j = random_below(3) ? begin_threads(&inside, NUMBER(rows.width)) : serial(NUMBER(rows.width));
        STORE(rows.own[k], mixed(j, LOAD(rows.inherited, wrapped(APPLY(add, i, j), inherited_width))), j);
        end(1);
    }
    add_statements(rows);
    STORE(target, rows.salt, i);
    expr j = begin_threads(&rows, NUMBER(rows.width));
    expr digest = mixed(LOAD(rows.own[0], j), LOAD(rows.own[1], j));
    REDUCE(te_reducer_of(CONTEXT, FN_add, RUSH_INT64), target, APPLY(mul, digest, APPLY(add, j, NUMBER(1))),
           i);
    end(1);
}

static void add_statement(team_rows rows) {
    int64_t choice = random_below(TEMPORARIES);
    const te_buffer *to = rows.own[choice], *from = rows.own[1 - choice];
    expr some = wrapped(rows.salt, rows.width), extent = random_below(3) ? NUMBER(rows.width) : some,
         j = NULL;
    switch (random_below(rows.depth < MAX_DEPTH ? 6 : 3)) {
    case 0: STORE(to, mixed(LOAD(to, some), LOAD(from, wrapped(some, rows.width))), some); return;
    case 1:
        j = begin_threads(&rows, extent);
        STORE(to, mixed(LOAD(to, j), LOAD(from, wrapped(APPLY(sub, rows.salt, j), rows.width))), j);
        break;
    case 2:
        j = begin_threads(&rows, extent);
        REDUCE(te_reducer_of(CONTEXT, FN_add, RUSH_INT64), to, LOAD(from, j), some);
        break;
    case 3:
        rows.salt = APPLY(add, rows.salt, serial(wrapped(rows.salt, 4)));
        rows.depth++;
        add_statements(rows);
        break;
    case 4:
        begin_if(APPLY(gt, wrapped(rows.salt, 3), NUMBER(0)));
        rows.depth++;
        add_statements(rows);
        break;
    default:
        j = begin_threads(&rows, extent);
        rows.inherited = from;
        add_team(rows, to, j);
    }
    end(1);
}

static void add_statements(team_rows rows) {
    for (int64_t count = random_from(1, 3); count > 0; count--)
        add_statement(rows);
}

TEST(random_nests_agree_with_the_evaluator) {
    const char *scale = getenv("RUSHLIGHT_TEST_SCALE");
    for (long round = scale ? strtol(scale, NULL, 10) : 1; round > 0; round--) {
        const te_buffer *a = input(RUSH_INT64, LIST(NUMBER(7)), NULL);
        for (int k = 0; k < NESTS; k++) {
            team_rows rows = {.inherited = a, .width = 7, .salt = NUMBER(0)};
            expr count = NUMBER(3), i = k % 3 == 0   ? blocks(0, count)
                                        : k % 3 == 1 ? serial(count)
                                                     : begin_threads(&rows, count);
            add_team(rows, output(RUSH_INT64, LIST(count)), i);
            end(1);
        }
        AGREE({0});
        end_trial(NULL);
    }
}

RUN_TESTS(TRIAL(random_nests_agree_with_the_evaluator))
