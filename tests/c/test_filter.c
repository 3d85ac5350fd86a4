/* The scan's filter never rules out a neighbour. */
#include "index/index.h"
#include "support/judge.h"

#include <float.h>

enum { QUERIES = 11, AIMED_EVERY = 24 };

enum base {
    /* A few short rows lie on one ray from the centre, each a rounding nearer than the last, and
     * the queries on the opposite ray. What coding loses then points along the line between them,
     * so the triangle inequality has nothing to spare. The other rows are long, and so sparse that
     * the centre is zero. */
    OPPOSITE,
    CROWDED, /* the same, with the long rows in tight clusters, for which bytes are too coarse */
    PLANES,  /* two axes to a row, and neighbours within a step of the codes */
    TWINS,   /* dense rows, in groups that differ in the last places */
    BASE_COUNT,
};

enum twist {
    PLAIN,
    LONG_ROWS,
    SHORT_ROWS,
    VAST_ROWS,
    TINY_ROWS,
    UNEVEN_COLUMNS,
    OFFSET,
    ONE_LARGE_COLUMN, /* makes cosine rank as Euclidean does, so that the aim holds for it too */
    BYTES,
    DUPLICATES,
    ALL_TINY,
    ALL_VAST,
    TWIST_COUNT,
};

struct recipe {
    enum base base;
    enum twist twist;
    nearz_type type;
    size_t count, dims;
    uint64_t seed;
};

static double epsilon_of(const struct recipe *recipe) {
    return recipe->type == NEARZ_FLOAT32 ? FLT_EPSILON : DBL_EPSILON;
}

/* Rows from `count` on are the queries. Row 1 is like one, for the graph's sake. */
static double aimed_value(const struct recipe *recipe, size_t row, size_t axis) {
    const uint64_t seed = recipe->seed;
    const double ray = (axis == 1 ? 1 : 0.1 + 0.4 * draw(seed, 0, 0)) * (axis % 3 ? 1 : -1);
    if (row == 1 || row >= recipe->count)
        return ray * (0.25 + draw(seed, row, 0));
    if (row % AIMED_EVERY == 0)
        return -ray * (1 + (double)(recipe->count - row) * epsilon_of(recipe) / 4);
    const size_t like = recipe->base == CROWDED ? row % 13 : row;
    const double value = 12 + 8 * draw(seed + 1, like, axis) + 1e-2 * draw(seed + 2, row, axis);
    return (axis + like) % 4 ? 0 : draw(seed + 3, like, axis) < 0.5 ? value : -value;
}

static double base_value(const struct recipe *recipe, size_t row, size_t axis) {
    const double own = draw(recipe->seed, row, axis);
    const size_t plane = row % 7;
    if (recipe->base == PLANES)
        return axis == plane ? 1 : axis == plane + 1 ? own : 0;
    if (recipe->base == TWINS)
        return (draw(recipe->seed + 1, row % 97, axis) - 0.5) * (1 + 8 * own * epsilon_of(recipe));
    return aimed_value(recipe, row, axis);
}

static double twisted_value(const struct recipe *recipe, size_t row, size_t axis) {
    static const double factors[] = {
        [LONG_ROWS] = 1e4, [SHORT_ROWS] = 1e-4, [VAST_ROWS] = 1e15, [TINY_ROWS] = 1e-15};
    const double value = base_value(recipe, recipe->twist == DUPLICATES ? row % 50 : row, axis);
    const bool single = recipe->type == NEARZ_FLOAT32;
    switch (recipe->twist) {
    case LONG_ROWS:
    case SHORT_ROWS:
    case VAST_ROWS:
    case TINY_ROWS:
        return row % 61 == 3 || row == recipe->count + 2 ? value * factors[recipe->twist] : value;
    case UNEVEN_COLUMNS:
        return axis % 5 ? value : value * 1e5;
    case OFFSET:
        return value + (single ? 1e3 : 1e9);
    case ONE_LARGE_COLUMN:
        return axis ? value : 4096;
    case BYTES:
        return 128 + floor(value * 6);
    case ALL_TINY:
        return ldexp(value, single ? -38 : -457);
    case ALL_VAST:
        return ldexp(value, single ? 50 : 495);
    default:
        return value;
    }
}

static nearz_points make_rows(const struct recipe *recipe, size_t first, size_t count,
                              nearz_type type) {
    void *data = allocate(count * recipe->dims, bytes_of(type));
    for (size_t at = 0; at < count * recipe->dims; at++)
        set_value(data, type, at,
                  twisted_value(recipe, first + at / recipe->dims, at % recipe->dims));
    return (nearz_points){data, count, recipe->dims, type};
}

static void judge_scan(const nearz_index *index, const struct ranking *ranking, uint64_t dice) {
    struct trial trial = {index, ranking, nearz_search_defaults()};
    trial.options.threads = 1 + dice % 2;
    judge_nearest(&trial, 1, NEARZ_SELF_LEFT_OUT);
    judge_nearest(&trial, 2 + dice % 11, NEARZ_SELF_LEFT_OUT);
    double radii[QUERIES] = {0};
    for (size_t row = 0; row < ranking->table.rows; row++)
        radii[row] = ranked_distance(ranking, row, scramble(dice + row) % 24);
    if (ranking->queries)
        judge_lists(&trial, (nearz_radii){radii, ranking->table.rows});
    trial.options.max_distance = radii[1];
    const bool self_is_at_0 = index->space.norm != NZ_PRODUCT;
    judge_nearest(&trial, 30, self_is_at_0 ? NEARZ_SELF_FIRST : NEARZ_SELF_LEFT_OUT);
}

static enum nz_coding check_recipe(const struct recipe *recipe, nearz_metric metric,
                                   nearz_type query_type) {
    const struct space space = {.metric = metric};
    const nearz_points points = make_rows(recipe, 0, recipe->count, recipe->type);
    const nearz_points queries = make_rows(recipe, recipe->count, QUERIES, query_type);
    nearz_index *index = build_in(space, &points, NEARZ_ENGINE_SCAN, 2);
    const enum nz_coding coding = index->cloud.codes.coding;
    describe_case("base %d, twist %d, metric %d, %zu x %zu float%zu, float%zu queries, coding %d",
                  recipe->base, recipe->twist, metric, points.count, points.dims,
                  8 * bytes_of(points.type), 8 * bytes_of(query_type), coding);
    for (size_t own = 0; own < 2; own++) {
        const struct ranking ranking =
            rank_points(space, &points, own ? NULL : &queries, own ? 4 : QUERIES);
        judge_scan(index, &ranking, scramble(recipe->seed + own));
        free_table(&ranking.table);
    }
    nearz_index_free(index);
    free_points(&queries);
    free_points(&points);
    return coding;
}

static const nearz_metric metrics[] = {NEARZ_METRIC_EUCLIDEAN, NEARZ_METRIC_COSINE,
                                       NEARZ_METRIC_INNER_PRODUCT};

static enum nz_coding check_case(size_t number, enum twist twist, size_t count, size_t dims) {
    const size_t precision = number / BASE_COUNT % 3; /* single, double, mixed */
    const struct recipe recipe = {
        number % BASE_COUNT, twist, precision == 1 ? NEARZ_FLOAT64 : NEARZ_FLOAT32, count, dims,
        4 * number};
    return check_recipe(&recipe, metrics[number / BASE_COUNT / 3 % COUNT_OF(metrics)],
                        precision ? NEARZ_FLOAT64 : NEARZ_FLOAT32);
}

enum { CASES_PER_TWIST = BASE_COUNT * 3 * COUNT_OF(metrics) };

static enum nz_coding shortest_coding(void) {
#ifdef TEST_WIDE
    return NZ_CODES_8;
#else
    const char *name = nearz_instruction_set();
    return strcmp(name, "sse2") == 0 || strcmp(name, "neon") == 0 ? NZ_CODES_16
           : strcmp(name, "avx2") == 0                            ? NZ_CODES_7
                                                                  : NZ_CODES_8;
#endif
}

static void near_ties_under_every_twist(void) {
    static const size_t dims[] = {8, 9, 10, 11, 16, 31, 50, 100};
    unsigned codings = 0;
    for (size_t i = 0; i < (size_t)TWIST_COUNT * CASES_PER_TWIST; i++) {
        if (skip_case())
            continue;
        codings |= 1U << check_case(i, i / CASES_PER_TWIST, 256 + scramble(i) % 1200,
                                    dims[scramble(~i) % COUNT_OF(dims)]);
    }
    CHECK(codings == (1U << NZ_CODES_16 | 1U << shortest_coding()));
}

static void near_ties_in_thousands_of_dimensions(void) {
    static const size_t dims[] = {257, 768, 1537, 4096, 4090};
    for (size_t i = 0; i < CASES_PER_TWIST; i++)
        if (!skip_case())
            CHECK(check_case(i, i / BASE_COUNT / 3 == 1 ? ONE_LARGE_COLUMN : PLAIN, 300,
                             dims[i % COUNT_OF(dims)]));
}

/* Every value is one of a type's two extremes, so dot products come as near to overflow as they
 * can. In a row of `twins`, nearly all are the same extreme. */
static nearz_points make_extremes(nearz_type type, size_t count, size_t dims, bool twins) {
    double *values = allocate(count * dims, sizeof *values);
    for (size_t at = 0; at < count * dims; at++) {
        const size_t row = at / dims;
        const bool high = at % dims == row % dims || draw(1, row, at % dims) < (!twins    ? 0.5
                                                                                : row % 2 ? 0.02
                                                                                          : 0.98);
        values[at] = type == NEARZ_UINT8 ? high * 255 : high ? 127 : -128;
    }
    return (nearz_points){values, count, dims, NEARZ_FLOAT64};
}

static nearz_points narrowed(const nearz_points *points, nearz_type type) {
    void *values = allocate(points->count * points->dims, nz_type_bytes(type));
    CHECK(nz_convert(points, type, values) == points->count * points->dims);
    return (nearz_points){values, points->count, points->dims, type};
}

static void extremes_in_every_type(void) {
    static const nearz_type types[] = {NEARZ_INT8, NEARZ_UINT8, NEARZ_FLOAT16, NEARZ_FLOAT64};
    static const size_t dims[] = {9, 64, 130, 515};
    for (size_t i = 0; i < COUNT_OF(types) * COUNT_OF(metrics) * COUNT_OF(dims); i++) {
        if (skip_case())
            continue;
        const nearz_type type = types[i % COUNT_OF(types)];
        const struct space space = {.metric = metrics[i / COUNT_OF(types) % COUNT_OF(metrics)]};
        const nearz_points wide = make_extremes(
            type, 300, dims[i / COUNT_OF(types) / COUNT_OF(metrics)], scramble(i) % 2);
        const nearz_points narrow = narrowed(&wide, type);
        describe_case("type %d, metric %d, %zu dimensions", type, space.metric, wide.dims);
        nearz_index *index = build_in(space, &narrow, NEARZ_ENGINE_SCAN, 2);
        CHECK(nearz_index_storage_type(index) == type && nearz_index_type(index) == NEARZ_FLOAT64);
        const nearz_points queries = nz_points_from(&wide, 0, QUERIES);
        struct ranking ranking = rank_points(space, &wide, &queries, QUERIES);
        const nearz_points narrow_queries = nz_points_from(&narrow, 0, QUERIES);
        ranking.queries = &narrow_queries;
        judge_scan(index, &ranking, scramble(i));
        free_table(&ranking.table);
        nearz_index_free(index);
        free_points(&narrow);
        free_points(&wide);
    }
}

/* A whole graph tests each pair from both ends at once, and a part of one does not. */
static void whole_graphs_agree_with_their_parts(void) {
    for (size_t i = 0; i < (size_t)TWIST_COUNT * COUNT_OF(metrics); i++) {
        if (skip_case())
            continue;
        const struct recipe recipe = {scramble(i) % BASE_COUNT,
                                      i % TWIST_COUNT,
                                      scramble(~i) % 2 ? NEARZ_FLOAT32 : NEARZ_FLOAT64,
                                      1030 + i,
                                      24 + i,
                                      i};
        const nearz_points points = make_rows(&recipe, 0, recipe.count, recipe.type);
        struct request request = graph_request(&points, 1 + i % 12);
        request.space.metric = metrics[i / TWIST_COUNT];
        describe_case("base %d, twist %d, metric %d", recipe.base, recipe.twist,
                      request.space.metric);
        nearz_index *index = build_in(request.space, &points, NEARZ_ENGINE_SCAN, 1 + i % 3);
        nearz_table whole = search(index, &request);
        whole.rows = --request.rows;
        check_search("all but the last row", index, &request, &whole);
        free_table(&whole);
        nearz_index_free(index);
        free_points(&points);
    }
}

void run_tests(void) {
    RUN(near_ties_under_every_twist);
    RUN(near_ties_in_thousands_of_dimensions);
    RUN(extremes_in_every_type);
    RUN(whole_graphs_agree_with_their_parts);
}
