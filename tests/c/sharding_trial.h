/* Random shards and batches, checked on one device against loops over each route. */
#ifndef RUSH_TESTS_SHARDING_TRIAL_H
#define RUSH_TESTS_SHARDING_TRIAL_H

#include "support.h"

enum { TABLES = 3, FEATURES = 4, RANKS = 5 };

static const int32_t feature_tables[FEATURES] = {0, 2, 1, 2};

typedef struct listed_route {
    rush_shard shard;
    int64_t feature, column;
} listed_route;

typedef struct trial {
    rush_device device;
    rush_embeddings_options options;
    rush_shard shards[TABLES * RANKS];
    listed_route routes[FEATURES * RANKS];
    size_t shard_count, route_count;
    int64_t rows[TABLES], widths[TABLES];
    int64_t batch;
    rush_value indices, offsets, weights; /* on the CPU */
    rush_router *router;
} trial;

static inline rush_value on_host_as(const rush_tensor *t, rush_dtype dtype) {
    rush_value on_host = moved_to(rush_value_tensor((rush_tensor *)t), (rush_device){RUSH_DEVICE_CPU});
    return CALL("to.dtype", on_host, rush_value_dtype(dtype));
}

/* `row_unit` scales the rows, which take no memory. */
static inline void cut_at_random(trial *t, int32_t table, int64_t row_unit) {
    bool by_rows = random_below(2);
    int64_t rows = t->rows[table] = random_from(1, 9) * row_unit;
    int64_t width = t->widths[table] = t->options.pooling == RUSH_POOL_NONE ? 7 : random_from(1, 35);
    int64_t extent = by_rows ? rows : width;
    for (int64_t rank = random_below(2), first = 0; first < extent; rank += random_from(1, 2)) {
        int64_t size = rank + 2 >= RANKS ? extent - first : 1 + random_below(extent - first);
        t->shards[t->shard_count++] =
            by_rows ? (rush_shard){sizeof(rush_shard), table, (int32_t)rank, first, size, 0, width}
                    : (rush_shard){sizeof(rush_shard), table, (int32_t)rank, 0, rows, first, size};
        first += size;
    }
}

static inline void list_routes_of(trial *t, int32_t rank) {
    for (int64_t feature = 0, column = 0; feature < FEATURES;
         column += t->widths[feature_tables[feature++]]) {
        for (const rush_shard *s = t->shards; s < t->shards + t->shard_count; s++) {
            if (s->rank == rank && s->table == feature_tables[feature])
                t->routes[t->route_count++] = (listed_route){*s, feature, column};
        }
    }
}

/* The first index and the last are in no bag. */
static inline trial start_trial(rush_device device, rush_pooling pooling, rush_bounds bounds, int64_t batch,
                                int64_t row_unit) {
    trial t = {device, {sizeof t.options, feature_tables, FEATURES, pooling, bounds}, .batch = batch};
    for (int32_t table = 0; table < TABLES; table++)
        cut_at_random(&t, table, row_unit);
    for (int32_t rank = 0; rank < RANKS; rank++)
        list_routes_of(&t, rank);
    t.offsets = NEW(RUSH_INT64, FEATURES * batch + 1);
    int64_t *offsets = data_of(t.offsets);
    for (int64_t bag = 0; bag <= FEATURES * batch; bag++)
        offsets[bag] = bag ? offsets[bag - 1] + random_below(12) : 1;
    t.weights = RANDOM(RUSH_FLOAT32, offsets[FEATURES * batch] + 1);
    t.indices = RANDOM(RUSH_INT64, offsets[FEATURES * batch] + 1);
    int64_t *indices = data_of(t.indices);
    for (int64_t f = 0; f < FEATURES; f++) {
        for (int64_t i = offsets[f * batch]; i < offsets[(f + 1) * batch]; i++)
            indices[i] = random_below(t.rows[feature_tables[f]] / row_unit) * row_unit + row_unit - 1;
    }
    assert_ok(rush_router_create(t.shards, t.shard_count, &t.options, device, &t.router));
    return t;
}

static inline rush_status split_trial(const trial *t, rush_split **split) {
    rush_bags bags = {sizeof bags, moved_to(t->indices, t->device).tensor,
                      moved_to(t->offsets, t->device).tensor, moved_to(t->weights, t->device).tensor};
    return rush_router_split(t->router, &bags, split);
}

/* What the library gave, what it should have, and how far the routes so far reach. All are on the CPU. */
typedef struct findings {
    rush_value lengths, indices, weights, wire, gradient, spread, routed;
    rush_value wanted_output, wanted_weights_gradient;
    int64_t route, sent, floats;
} findings;

static inline void add_to(rush_value v, int64_t index, double x) {
    ((double *)data_of(v))[index] += x;
}

static inline void check_row(findings *f, const rush_shard *s, int64_t row, int64_t column, double divisor) {
    for (int64_t c = column; c < column + s->columns; c++, f->floats++) {
        add_to(f->wanted_output, row * f->gradient.tensor->sizes[1] + c, AT(f->wire, f->floats) / divisor);
        assert_near(AT(f->spread, f->floats), fmin(fmax(AT(f->gradient, row, c) / 2, -0.25), 0.25) / divisor,
                    1e-7);
    }
}

static inline void check_route(const trial *t, findings *f, const rush_shard *s, int64_t feature,
                               int64_t column) {
    const int64_t *offsets = (const int64_t *)data_of(t->offsets) + feature * t->batch;
    bool is_pooled = t->options.pooling != RUSH_POOL_NONE;
    for (int64_t bag = 0; bag < t->batch; bag++) {
        int64_t length = 0;
        for (int64_t i = offsets[bag]; i < offsets[bag + 1]; i++) {
            int64_t row = (int64_t)AT(t->indices, i) - s->first_row;
            if (row < 0 || row >= s->rows) continue;
            assert_int_equal(AT(f->indices, f->sent), row);
            assert_near(AT(f->weights, f->sent), AT(t->weights, i), 0);
            add_to(f->wanted_weights_gradient, i, AT(f->routed, f->sent++));
            if (!is_pooled) check_row(f, s, i, s->first_column, 1);
            length++;
        }
        assert_int_equal(AT(f->lengths, f->route * t->batch + bag), length);
        int64_t divisor =
            t->options.pooling == RUSH_POOL_MEAN ? max64(offsets[bag + 1] - offsets[bag], 1) : 1;
        if (is_pooled) check_row(f, s, bag, column + s->first_column, (double)divisor);
    }
    f->route++;
}

static inline void check_routes(const trial *t, findings *f, const rush_split_parts *parts) {
    for (const listed_route *r = t->routes; r < t->routes + t->route_count; r++) {
        int32_t feature = -1;
        assert_memory_equal(rush_router_route(t->router, (size_t)(r - t->routes), &feature), &r->shard,
                            sizeof r->shard);
        assert_int_equal(feature, r->feature);
        int64_t before = f->sent;
        check_route(t, f, &r->shard, r->feature, r->column);
        assert_int_equal(parts->counts[r - t->routes], f->sent - before);
    }
    assert_int_equal(f->route, rush_router_route_count(t->router));
    assert_int_equal(f->sent, parts->indices->sizes[0]);
    assert_int_equal(f->floats, f->wire.tensor->sizes[0]);
}

static inline void assert_combines(__typeof__(rush_split_combine) *combine, const trial *t,
                                   const rush_split *split, rush_value sent, rush_value wanted) {
    rush_value made = moved_to(randomize(on_host_as(wanted.tensor, RUSH_FLOAT32)), t->device);
    assert_ok(combine(split, moved_to(sent, t->device).tensor, made.tensor));
    const double *got = data_of(on_host_as(made.tensor, RUSH_FLOAT64));
    for (int64_t i = 0; i < tensor_numel(made.tensor); i++)
        assert_near(got[i], ((double *)data_of(wanted))[i], rounding_in(RUSH_FLOAT32, RANKS));
}

static inline int64_t floats_on_wire(const trial *t, const rush_split_parts *parts) {
    int64_t floats = 0;
    for (size_t r = 0; r < t->route_count; r++)
        floats +=
            (t->options.pooling == RUSH_POOL_NONE ? parts->counts[r] : t->batch) * t->routes[r].shard.columns;
    return floats;
}

static inline void check_split(const trial *t, const rush_split *split) {
    const rush_split_parts *parts = rush_split_get_parts(split);
    bool is_pooled = t->options.pooling != RUSH_POOL_NONE;
    int64_t width = is_pooled ? t->widths[0] + t->widths[1] + 2 * t->widths[2] : t->widths[0];
    rush_value wider = RANDOM(RUSH_FLOAT32, is_pooled ? t->batch : t->indices.tensor->sizes[0], width + 3);
    findings f = {on_host_as(parts->lengths, RUSH_INT64), on_host_as(parts->indices, RUSH_INT64),
                  on_host_as(parts->weights, RUSH_FLOAT32),
                  .gradient = CALL("narrow.default", wider, INT(1), INT(2), INT(width))};
    rush_value gradient = CALL("narrow.default", moved_to(wider, t->device), INT(1), INT(2), INT(width));
    f.wire = RANDOM(RUSH_FLOAT32, floats_on_wire(t, parts));
    rush_value spread = moved_to(NEW(RUSH_FLOAT32, f.wire.tensor->sizes[0]), t->device);
    assert_ok(rush_split_spread(split, gradient.tensor, 0.5, 0.25, spread.tensor));
    f.spread = on_host_as(spread.tensor, RUSH_FLOAT32);
    f.routed = RANDOM(RUSH_FLOAT32, parts->indices->sizes[0]);
    f.wanted_output = CALL("zeros_like.default", on_host_as(f.gradient.tensor, RUSH_FLOAT64));
    f.wanted_weights_gradient = CALL("zeros_like.default", on_host_as(t->weights.tensor, RUSH_FLOAT64));
    check_routes(t, &f, parts);
    assert_combines(rush_split_combine, t, split, f.wire, f.wanted_output);
    assert_combines(rush_split_weights_gradient, t, split, f.routed, f.wanted_weights_gradient);
}

static inline void try_random_shards(rush_device device, int trials, int64_t large_batch) {
    for (int i = 0; i < trials; i++) {
        const int64_t batches[] = {0, 1, 19, large_batch};
        int64_t row_unit = i % 5 == 4 ? INT64_C(1) << 33 : 1;
        trial t = start_trial(device, (rush_pooling)(i % 3), RUSH_BOUNDS_FATAL, batches[i < 12 ? i % 4 : 2],
                              row_unit);
        rush_split *split = NULL;
        assert_ok(split_trial(&t, &split));
        check_split(&t, split);
        rush_split_destroy(split);
        rush_router_destroy(t.router);
        release_kept(NULL);
    }
}

static inline void try_bad_input(rush_device device) {
    for (int bounds = RUSH_BOUNDS_FATAL; bounds <= RUSH_BOUNDS_IGNORE; bounds++) {
        trial t = start_trial(device, RUSH_POOL_MEAN, (rush_bounds)bounds, 9, 1);
        int64_t *indices = data_of(t.indices);
        int64_t *last_offset = (int64_t *)data_of(t.offsets) + FEATURES * t.batch;
        rush_split *split = NULL;
        indices[2] = t.rows[0];
        indices[*last_offset] = -1;
        if (bounds == RUSH_BOUNDS_FATAL)
            assert_refused(split_trial(&t, &split), "at position [2] is out of range");
        *last_offset += 5;
        if (bounds == RUSH_BOUNDS_FATAL) {
            assert_refused(split_trial(&t, &split), "offsets[36]");
        } else {
            assert_ok(split_trial(&t, &split));
            assert_int_equal(rush_split_get_parts(split)->warnings, bounds == RUSH_BOUNDS_WARNING ? 3 : 0);
            *last_offset -= 4;
            indices[2] = indices[*last_offset - 1] = 0;
            check_split(&t, split);
        }
        rush_split_destroy(split);
        rush_router_destroy(t.router);
    }
}

#endif
