/* Checking shards, and listing their routes. */
#include "embedding/sharding/router.h"

#include "base/sized_struct.h"

#include <stdlib.h>

typedef struct sharded_table {
    const rush_shard *shards;
    int32_t count;
    bool is_cut_by_rows;
} sharded_table;

typedef struct table_list {
    size_t count;
    sharded_table *tables;
    table_view *views; /* of what their shards cover so far */
} table_list;

static rush_status extend_table(sharded_table *table, table_view *view, const rush_shard *s) {
    bool adds_rows = s->first_row == view->rows && s->first_column == 0 && s->columns == view->width;
    bool adds_columns = s->first_column == view->width && s->first_row == 0 && s->rows == view->rows;
    if (table->count == 1) table->is_cut_by_rows = adds_rows;
    REQUIRE(table->is_cut_by_rows ? adds_rows : adds_columns,
            "it must follow the one before along the table's rows or along its columns");
    REQUIRE(s->rank > table->shards[table->count - 1].rank, "its rank must be above that of the one before");
    REQUIRE(!adds_rows || checked_add(view->rows, s->rows, &view->rows), "the table has too many rows");
    view->width += adds_columns ? s->columns : 0;
    table->count++;
    return RUSH_OK;
}

static rush_status add_shard(table_list *list, const void *given, rush_shard *s) {
    *s = (rush_shard)RUSH_SHARD_INIT;
    TRY(read_sized_struct(given, SIZE_UP_TO(rush_shard, columns), s, sizeof *s, "RUSH_SHARD_INIT"));
    TRY(check_format(RUSH_ROWS_FP32, s->columns));
    REQUIRE(s->rank >= 0 && s->rows >= 0, "its rank and its number of rows must not be negative");
    if (list->count > 0 && (size_t)s->table == list->count - 1)
        return extend_table(&list->tables[s->table], &list->views[s->table], s);
    REQUIRE((size_t)s->table == list->count, "it is of table %d, but table %zu comes next", s->table,
            list->count);
    REQUIRE(s->first_row == 0 && s->first_column == 0, "a table's first shard must start at its corner");
    list->tables[list->count] = (sharded_table){s, 1};
    list->views[list->count++] = (table_view){.rows = s->rows, .width = s->columns};
    return RUSH_OK;
}

static int by_rank_and_feature(const void *first, const void *second) {
    const listed_route *a = first;
    const listed_route *b = second;
    return a->shard->rank != b->shard->rank ? a->shard->rank - b->shard->rank : a->feature - b->feature;
}

/* A feature's routes are in the order of their ranks both before and after the sort. */
static rush_status list_routes(rush_router *r, const table_list *list) {
    const rush_embeddings *e = r->whole;
    for (size_t f = 0; f < e->feature_count; f++)
        r->route_count += (size_t)list->tables[e->feature_tables[f]].count;
    REQUIRE(r->route_count <= INT32_MAX, "there must be under 2^31 routes, not %zu", r->route_count);
    r->routes = ARENA_NEW(&r->memory, listed_route, r->route_count);
    r->feature_routes = ARENA_NEW(&r->memory, feature_route, r->route_count);
    r->features = ARENA_NEW(&r->memory, routed_feature, e->feature_count);
    if (!r->routes || !r->feature_routes || !r->features) return RUSH_OUT_OF_MEMORY;
    int32_t next = 0;
    int64_t column = 0;
    for (size_t f = 0; f < e->feature_count; f++) {
        const sharded_table *table = &list->tables[e->feature_tables[f]];
        const table_view *view = &list->views[e->feature_tables[f]];
        bool by_rows = table->is_cut_by_rows;
        r->features[f] = (routed_feature){view->rows, next, 0, by_rows};
        for (int32_t i = 0; i < table->count; i++, next++) {
            const rush_shard *s = &table->shards[i];
            r->feature_routes[next].first_row = s->first_row;
            r->routes[next] =
                (listed_route){(int32_t)f, s, column + s->first_column, .opens = !by_rows || i == 0,
                               .closes = !by_rows || i + 1 == table->count};
            r->sends_wide_indices |= s->rows - 1 > INT32_MAX;
        }
        if (e->pooling != RUSH_POOL_NONE) column += view->width;
    }
    qsort(r->routes, r->route_count, sizeof *r->routes, by_rank_and_feature);
    for (size_t i = 0; i < r->route_count; i++) {
        routed_feature *f = &r->features[r->routes[i].feature];
        r->feature_routes[f->first_route + f->route_count++].route = (int64_t)i;
    }
    return RUSH_OK;
}

static rush_status fill(rush_router *r, const rush_shard *given, size_t count,
                        const rush_embeddings_options *options, rush_device device) {
    rush_shard *shards = ARENA_NEW(&r->memory, rush_shard, count);
    table_list list = {0, ARENA_NEW(&r->memory, sharded_table, count),
                       ARENA_NEW(&r->memory, table_view, count)};
    if (!shards || !list.tables || !list.views) return RUSH_OUT_OF_MEMORY;
    for (size_t i = 0; i < count; i++) {
        /* The caller's struct may be of another release. */
        rush_status status = add_shard(&list, (const char *)given + i * given->struct_size, &shards[i]);
        if (status != RUSH_OK) return FAIL(status, "shard %zu: %s", i, rush_last_error());
    }
    TRY(describe_embeddings(list.views, list.count, options, device, &r->whole));
    REQUIRE(r->whole->output_dtype == RUSH_FLOAT32, "the output's format must be FP32");
    return list_routes(r, &list);
}

rush_status rush_router_create(const rush_shard *shards, size_t shard_count,
                               const rush_embeddings_options *options, rush_device device,
                               rush_router **router) {
    rush_router *r = calloc(1, sizeof *r);
    if (!r) return out_of_memory();
    rush_status status = fill(r, shards, shard_count, options, device);
    if (status == RUSH_OK)
        *router = r;
    else
        rush_router_destroy(r);
    return status;
}

void rush_router_destroy(rush_router *router) {
    if (!router) return;
    rush_embeddings_destroy(router->whole);
    arena_free(&router->memory);
    free(router);
}

size_t rush_router_route_count(const rush_router *router) {
    return router->route_count;
}

const rush_shard *rush_router_route(const rush_router *router, size_t route, int32_t *feature) {
    if (route >= router->route_count) return NULL;
    *feature = router->routes[route].feature;
    return router->routes[route].shard;
}
