/* Shards that are searched, routed and merged give the bits of one index. */
#include "support/request.h"

#include <stdlib.h>

enum { POINTS = 900, QUERIES = 150, SHARDS = 3, K = 5, MOST_DIMS = 3 };

static const int64_t first_id = INT64_C(1) << 40;

struct part {
    nearz_index *index;
    int64_t ids[POINTS];
    double box[2 * MOST_DIMS]; /* room for either type */
};

static nearz_points map_rows(const nearz_index *whole, bool sphere, const nearz_points *rows) {
    const nearz_points mapped = {allocate(rows->count * MOST_DIMS, sizeof(double)), rows->count,
                                 sphere ? 3 : rows->dims, sphere ? NEARZ_FLOAT64 : rows->type};
    CHECK_OK(nearz_shard_map(whole, rows, (void *)mapped.data));
    return mapped;
}

/* Two of the points serve as pivots. */
static void assign(const nearz_points *mapped, int32_t *shards) {
    const int64_t axes[] = {0, 1};
    const int64_t ids[] = {first_id + POINTS / 3, first_id + 2 * POINTS / 3};
    double pivots[2 * MOST_DIMS];
    for (size_t at = 0; at < 2 * mapped->dims; at++)
        pivots[at] = value_at(mapped->data, mapped->type, at);
    CHECK_OK(nearz_shard_assign(mapped, first_id, (nearz_cuts){2, axes, pivots, ids}, shards));
}

static void build_part(struct part *part, struct space space, const nearz_points *points,
                       const nearz_points *mapped, const int32_t *shards, int32_t number) {
    const size_t dims = mapped->dims;
    const size_t row_bytes = points->dims * bytes_of(points->type);
    char *rows = allocate(POINTS, row_bytes);
    size_t count = 0;
    for (size_t row = 0; row < POINTS; row++) {
        if (shards[row] != number)
            continue;
        for (size_t i = 0; i < 2 * dims; i++) {
            const size_t axis = i < dims ? i : i - dims;
            const double value = value_at(mapped->data, mapped->type, row * dims + axis);
            const double side = count ? value_at(part->box, mapped->type, i) : value;
            set_value(part->box, mapped->type, i, i < dims ? fmin(side, value) : fmax(side, value));
        }
        memcpy(rows + count * row_bytes, (const char *)points->data + row * row_bytes, row_bytes);
        part->ids[count++] = first_id + (int64_t)row;
    }
    const nearz_points own = {rows, count, points->dims, points->type};
    nearz_build_options options = nearz_build_defaults();
    options.metric = space.metric;
    options.p = space.p;
    options.periods = space.periods;
    options.engine = (nearz_engine)(number + 1);
    options.partial = 1;
    CHECK_OK(nearz_index_build(&own, &options, &part->index));
    double box[2 * MOST_DIMS];
    CHECK_OK(nearz_shard_box(part->index, &own, box));
    for (size_t i = 0; i < 2 * dims; i++)
        CHECK(box[i] == (count      ? value_at(part->box, mapped->type, i)
                         : i < dims ? INFINITY
                                    : -INFINITY));
    free(rows);
}

static nearz_table unrooted_table(nearz_type type) {
    return (nearz_table){allocate((size_t)QUERIES * K, bytes_of(type)),
                         allocate((size_t)QUERIES * K, sizeof(int64_t)), QUERIES, K, type};
}

/* Merges the part's answers for only those queries that reach its box. */
static void consult(const struct part *part, const nearz_points *mapped, const nearz_table *more,
                    const nearz_table *best) {
    double limits[QUERIES];
    uint8_t reaching[QUERIES];
    uint8_t reached = 0;
    for (size_t row = 0; row < QUERIES; row++)
        set_value(limits, best->type, row, value_at(best->distances, best->type, row * K + K - 1));
    const nearz_reach reach = {part->box, 1, limits, INFINITY, reaching, &reached};
    CHECK_OK(nearz_shard_reach(part->index, mapped, &reach));
    CHECK(reached == (memchr(reaching, 1, QUERIES) != NULL));
    for (int64_t row = 0; row < QUERIES; row++) {
        const nearz_table one = {(char *)more->distances + (size_t)row * K * bytes_of(more->type),
                                 more->ids + row * K, reaching[row], K, more->type};
        CHECK_OK(nearz_shard_merge(best, &one, &row));
    }
}

static void check_shards(struct space space, enum shape shape, nearz_type type) {
    const bool sphere = space.metric == NEARZ_METRIC_HAVERSINE;
    const nearz_points points = make_points(shape, type, POINTS, sphere ? 2 : 3);
    const nearz_points queries = make_queries(shape, type, QUERIES, points.dims);
    describe_case("metric %d, shape %d, type %d", (int)space.metric, (int)shape, (int)type);
    nearz_index *whole = build_in(space, &points, NEARZ_ENGINE_AUTO, 1);
    const nearz_points mapped = map_rows(whole, sphere, &points);
    const nearz_points asking = map_rows(whole, sphere, &queries);
    int32_t shards[POINTS];
    assign(&mapped, shards);

    const nearz_table best = unrooted_table(mapped.type);
    const nearz_table more = unrooted_table(mapped.type);
    for (int32_t number = 0; number < SHARDS; number++) {
        struct part part = {0};
        build_part(&part, space, &points, &mapped, shards, number);
        const nearz_shard shard = {part.index, part.ids, first_id + POINTS};
        CHECK_OK(nearz_shard_nearest(shard, &queries, NULL, number ? &more : &best));
        if (number)
            consult(&part, &asking, &more, &best);
        nearz_index_free(part.index);
    }

    const struct request request = query_request(&points, &queries, K);
    const nearz_table found = make_table(&request);
    CHECK_OK(nearz_shard_report(whole, best.distances, (size_t)QUERIES * K, found.distances));
    for (size_t slot = 0; slot < (size_t)QUERIES * K; slot++)
        found.ids[slot] = best.ids[slot] - first_id;
    check_search("one index", whole, &request, &found);
    free_table(&found);
    free_table(&best);
    free_table(&more);
    nearz_index_free(whole);
    const nearz_points all[] = {points, queries, mapped, asking};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        free_points(&all[i]);
}

static void test_every_space(void) {
    const double periods[] = {0.7, 0, 3};
    const struct space spaces[] = {{NEARZ_METRIC_EUCLIDEAN, 2, NULL},
                                   {NEARZ_METRIC_MANHATTAN, 1, periods},
                                   {NEARZ_METRIC_CHEBYSHEV, 2, NULL},
                                   {NEARZ_METRIC_MINKOWSKI, 2.5, periods}};
    for (nearz_type type = NEARZ_FLOAT32; type <= NEARZ_FLOAT64; type++) {
        for (size_t i = 0; i < COUNT_OF(spaces); i++)
            for (enum shape shape = UNIFORM; shape <= OUTLIER; shape++)
                if (!skip_case())
                    check_shards(spaces[i], shape, type);
        check_shards((struct space){NEARZ_METRIC_COSINE, 2, NULL}, UNIFORM, type);
        check_shards((struct space){NEARZ_METRIC_HAVERSINE, 2, NULL}, TENTHS, type);
    }
}

static void test_a_tiny_shard(void) {
    const nearz_points points = {(const double[]){0, 1e-300}, 2, 1, NEARZ_FLOAT64};
    nearz_build_options options = nearz_build_defaults();
    nearz_index *index = NULL;
    CHECK_REFUSED(nearz_index_build(&points, &options, &index), NEARZ_ERROR_RANGE, "underflow");
    options.partial = 1;
    CHECK_OK(nearz_index_build(&points, &options, &index));
    nearz_index_free(index);
}

static void test_misuse(void) {
    double values[2] = {0, 1};
    int64_t ids[2] = {0, 1};
    int32_t shards[2];
    const nearz_points points = {values, 2, 1, NEARZ_FLOAT64};
    const nearz_table table = {values, ids, 1, 2, NEARZ_FLOAT64};
    nearz_index *index = build(&points, NEARZ_ENGINE_AUTO, 1);
    const nearz_status bad = NEARZ_ERROR_ARGUMENT;
    CHECK_REFUSED(nearz_shard_nearest((nearz_shard){index, ids, 2}, NULL, NULL, &table), bad,
                  "row");
    CHECK_REFUSED(nearz_shard_merge(&table, NULL, NULL), bad, "two tables");
    CHECK_REFUSED(nearz_shard_merge(&table, &table, &ids[1]), bad, "beyond");
    CHECK_REFUSED(nearz_shard_report(NULL, values, 2, values), bad, "index");
    nearz_index *wrapped = build_in((struct space){NEARZ_METRIC_EUCLIDEAN, 2, (const double[]){3}},
                                    &points, NEARZ_ENGINE_AUTO, 1);
    CHECK_REFUSED(nearz_shard_map(wrapped, &points, NULL), bad, "room");
    nearz_index_free(wrapped);
    CHECK_OK(nearz_shard_map(index, &points, NULL));
    CHECK_REFUSED(nearz_shard_box(index, &points, NULL), bad, "room");
    CHECK_REFUSED(nearz_shard_assign(&points, 0, (nearz_cuts){1, &ids[1], values, ids}, shards),
                  bad, "axes");
    CHECK_REFUSED(nearz_shard_reach(index, &points, &(nearz_reach){0}), bad, "room");
    nearz_index_free(index);
}

void run_tests(void) {
    RUN(test_every_space);
    RUN(test_a_tiny_shard);
    RUN(test_misuse);
}
