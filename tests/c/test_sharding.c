/* <rushlight/sharding.h> on the CPU. */
#include "sharding_trial.h"

static const rush_device cpu = {RUSH_DEVICE_CPU};

TEST(each_route_gets_its_indices_and_gives_its_rows) {
    try_random_shards(cpu, 60, 2000);
}

TEST(bad_input_is_refused_or_repaired) {
    try_bad_input(cpu);
}

#define SHARD(...) ((rush_shard){sizeof(rush_shard), __VA_ARGS__})
#define REFUSES_SHARDS(words, ...)                                                                          \
    assert_refused(rush_router_create(COUNTED(rush_shard, __VA_ARGS__), NULL, cpu, &(rush_router *){NULL}), \
                   words)

TEST(shards_must_tile_their_tables) {
    rush_shard first = SHARD(0, 1, 0, 4, 0, 8);
    REFUSES_SHARDS("shard 0: it is of table 1", SHARD(1, 0, 0, 4, 0, 8));
    REFUSES_SHARDS("start at its corner", SHARD(0, 0, 1, 4, 0, 8));
    REFUSES_SHARDS("not be negative", SHARD(0, 0, 0, -1, 0, 8));
    REFUSES_SHARDS("width must be from 1", SHARD(0, 0, 0, 4, 0, 0));
    REFUSES_SHARDS("width must be from 1", first, SHARD(0, 2, 0, 4, 8, RUSH_MAX_ROW_WIDTH));
    REFUSES_SHARDS("shard 1: it must follow", first, SHARD(0, 2, 5, 4, 0, 8));
    REFUSES_SHARDS("shard 2: it must follow", first, SHARD(0, 2, 4, 4, 0, 8), SHARD(0, 3, 0, 8, 8, 1));
    REFUSES_SHARDS("rank must be above", first, SHARD(0, 1, 4, 4, 0, 8));
    REFUSES_SHARDS("too many rows", first, SHARD(0, 2, 4, INT64_MAX, 0, 8));
    REFUSES_SHARDS("RUSH_SHARD_INIT", (rush_shard){0});
    assert_refused(rush_router_create(&first, 0, NULL, cpu, &(rush_router *){NULL}), "there must be a table");
}

TEST(what_comes_back_must_suit_the_split) {
    rush_router *router = NULL;
    rush_split *split = NULL;
    rush_tensor *made = NEW(RUSH_FLOAT32, 2, 2).tensor;
    rush_value rows = NEW(RUSH_FLOAT32, 4);
    assert_ok(rush_router_create(&SHARD(0, 0, 0, 4, 0, 2), 1, NULL, cpu, &router));
    rush_bags bags = {sizeof bags, VECTOR(RUSH_INT64, 1, 3).tensor, VECTOR(RUSH_INT64, 0, 1, 2).tensor};
    assert_ok(rush_router_split(router, &bags, &split));
    assert_refused(rush_split_combine(split, NEW(RUSH_FLOAT32, 3).tensor, made), "must be float32[4]");
    assert_refused(rush_split_spread(split, NEW(RUSH_FLOAT32, 4).tensor, 1, 0, rows.tensor),
                   "must be float32[2, 2]");
    assert_refused(
        rush_split_spread(split, CALL("t.default", NEW(RUSH_FLOAT32, 2, 2)).tensor, 1, 0, rows.tensor),
        "adjacent");
    assert_refused(rush_split_weights_gradient(split, NEW(RUSH_FLOAT32, 2).tensor, made),
                   "no per_sample_weights");
    rush_value gradient = CALL("view.default", VECTOR(RUSH_FLOAT32, NAN, INFINITY, -3, 0.5), INTS(2, 2));
    assert_ok(rush_split_spread(split, gradient.tensor, 1, 2, rows.tensor));
    for (int64_t i = 0; i < 4; i++)
        assert_near(AT(rows, i), (double[]){NAN, 2, -2, 0.5}[i], 0);
    assert_refused(rush_split_spread(split, CALL("view.default", rows, INTS(2, 2)).tensor, 1, 0, rows.tensor),
                   "share memory");
    rush_split_destroy(split);
    rush_router_destroy(router);
}

TEST(an_owner_looks_up_into_its_own_buffer) {
    rush_value rows = VECTOR(RUSH_FLOAT32, 1, 10, 100, 1000);
    rush_table table = RUSH_TABLE_INIT;
    table.rows = CALL("view.default", rows, INTS(4, 1)).tensor;
    table.width = 1;
    rush_embeddings *owner = NULL;
    assert_ok(rush_embeddings_create(&table, 1, NULL, &owner));
    rush_bags bags = {sizeof bags,
                      VECTOR(RUSH_INT64, 1, 3, 2).tensor,
                      VECTOR(RUSH_INT64, 0, 2, 3).tensor,
                      NULL,
                      (int64_t[]){2},
                      1};
    rush_value buffer = VECTOR(RUSH_FLOAT32, 7, 7, 7, 7);
    assert_ok(rush_embeddings_lookup_into(owner, &bags,
                                          CALL("narrow.default", buffer, INT(0), INT(1), INT(2)).tensor));
    for (int64_t i = 0; i < 4; i++)
        assert_near(AT(buffer, i), (double[]){7, 1010, 100, 7}[i], 0);
    assert_refused(rush_embeddings_lookup_into(owner, &bags, buffer.tensor), "must be contiguous float32[2]");
    assert_refused(rush_embeddings_lookup_into(owner, &bags,
                                               CALL("narrow.default", rows, INT(0), INT(1), INT(2)).tensor),
                   "share memory");
    rush_embeddings_destroy(owner);
}

RUN_TESTS(CASE(an_owner_looks_up_into_its_own_buffer), CASE(each_route_gets_its_indices_and_gives_its_rows),
          CASE(bad_input_is_refused_or_repaired), CASE(shards_must_tile_their_tables),
          CASE(what_comes_back_must_suit_the_split))
