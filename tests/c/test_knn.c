/* Every engine and thread count returns the bits of the naive loop. */
#include "support/naive.h"

#include <stdio.h>

enum { NAIVE_ROWS = 24, MOST_INDEXES = 6, MOST_SCANNED = 1 << 28 };

/* Of the points and of the queries. */
static const nearz_type precisions[][2] = {{NEARZ_FLOAT32, NEARZ_FLOAT32},
                                           {NEARZ_FLOAT64, NEARZ_FLOAT64},
                                           {NEARZ_FLOAT32, NEARZ_FLOAT64},
                                           {NEARZ_FLOAT64, NEARZ_FLOAT32}};

/* One set of points under each engine, with one thread and with several. */
struct scene {
    enum shape shape;
    nearz_type query_type;
    nearz_points points;
    nearz_index *indexes[MOST_INDEXES];
    unsigned threads[MOST_INDEXES];
};

static struct scene open_scene(enum shape shape, size_t precision, size_t count, size_t dims) {
    const nearz_type *types = precisions[precision % COUNT_OF(precisions)];
    struct scene scene = {shape, types[1], .points = make_points(shape, types[0], count, dims)};
    describe_points(shape, &scene.points);
    for (size_t i = 0; i < MOST_INDEXES; i++) {
        scene.threads[i] = i % 2 ? 2 + (count + i) % 4 : 1;
        scene.indexes[i] = build(&scene.points, NEARZ_ENGINE_ZCURVE + i / 2, scene.threads[i]);
    }
    return scene;
}

static void close_scene(const struct scene *scene) {
    for (size_t i = 0; i < MOST_INDEXES; i++)
        nearz_index_free(scene->indexes[i]);
    free_points(&scene->points);
}

/* The naive loop judges a sample of the first answer, and all others must equal that one in full.
 */
static void check_request(const struct scene *scene, const struct request *request) {
    const nearz_table first = search(scene->indexes[0], request);
    for (size_t i = 0; i < MOST_INDEXES; i++) {
        const nearz_engine engine = nearz_index_engine(scene->indexes[i]);
        char who[128];
        (void)snprintf(who, sizeof who, "%s by %s on %u threads, float%zu, within %g",
                       request->queries ? "query" : "graph", engine_name(engine), scene->threads[i],
                       8 * bytes_of(first.type), request->options.max_distance);
        if (i == 0)
            check_against_naive(who, request, &first, NAIVE_ROWS);
        else if (engine != NEARZ_ENGINE_SCAN || request->rows * scene->points.count < MOST_SCANNED)
            check_search(who, scene->indexes[i], request, &first);
    }
    free_table(&first);
}

static void check_queries(const struct scene *scene, size_t count, size_t k) {
    const nearz_points queries =
        make_queries(scene->shape, scene->query_type, count, scene->points.dims);
    const struct request request = query_request(&scene->points, &queries, k);
    check_request(scene, &request);
    free_points(&queries);
}

static void check_graph(const struct scene *scene, size_t k, size_t variant) {
    struct request request = graph_request(&scene->points, k);
    request.self = variant % 2 ? NEARZ_SELF_FIRST : NEARZ_SELF_LEFT_OUT;
    check_request(scene, &request);
}

static void every_shape_type_and_dimension(void) {
    static const size_t dims[] = {1, 2, 3, 4, 5, 6, 9, 35};
    static const size_t ks[] = {1, 1, 2, 3, 5, 8, 12, 16, 33};
    for (size_t i = 0; i < SHAPE_COUNT * COUNT_OF(dims) * 3; i++) {
        if (skip_case())
            continue;
        const uint64_t dice = scramble(i + 1000);
        const struct scene scene = open_scene(i / 3 / COUNT_OF(dims), i % 3, 400 + dice % 500,
                                              dims[i / 3 % COUNT_OF(dims)]);
        const size_t k = ks[(dice >> 16) % COUNT_OF(ks)];
        if (scene.query_type == scene.points.type)
            check_graph(&scene, k, dice >> 32);
        check_queries(&scene, 1, k);
        check_queries(&scene, 7, k);
        check_queries(&scene, scene.query_type == scene.points.type ? 150 : 600, k);
        close_scene(&scene);
    }
}

/* On both sides of each change of method: rank sort, bucket sort, packets, guessed radii. */
static void large_k(void) {
    static const size_t ks[] = {64, 31, 32, 65, 128, 129, 130, 300, 1100, 1300};
    static const enum shape shapes[] = {UNIFORM, LATTICE, EQUAL_BLOCK, MANY_SCALES, CLUSTERS};
    for (size_t i = 0; i < COUNT_OF(ks) * COUNT_OF(shapes); i++) {
        if (skip_case())
            continue;
        const size_t k = ks[i % COUNT_OF(ks)];
        const struct scene scene =
            open_scene(shapes[i / COUNT_OF(ks)], scramble(i), 1200, 2 + i % 3);
        struct request request = graph_request(&scene.points, k);
        request.rows = k > 300 ? 100 : request.rows / 2;
        check_request(&scene, &request);
        check_queries(&scene, 1, k);
        check_queries(&scene, 3, k);
        check_queries(&scene, 70, k);
        close_scene(&scene);
    }
}

/* From no points to a few leaves, with k on both sides of their number. */
static void few_points(void) {
    for (size_t count = 0; count <= 70; count++) {
        if (skip_case())
            continue;
        const struct scene scene = open_scene(count % 3 ? UNIFORM : TENTHS, count, count, 2);
        const size_t ks[] = {1, count > 1 ? count - 1 : 2, count + !count, count + 3};
        for (size_t i = 0; i < COUNT_OF(ks); i++) {
            check_graph(&scene, ks[i], 0);
            check_graph(&scene, ks[i], 1);
            check_queries(&scene, i % 2 ? 1 : 80, ks[i]);
        }
        close_scene(&scene);
    }
}

/* Enough for parallel sorts and cuts, keying again, and ties that overflow a packet's slots. */
static void many_points(void) {
    for (size_t shape = 0; shape < SHAPE_COUNT; shape++) {
        if (skip_case())
            continue;
        const struct scene scene = open_scene(shape, scramble(shape) % 3, 40000, 2 + shape % 2);
        check_graph(&scene, 1 + shape % 5, shape);
        check_queries(&scene, 300, 6);
        check_queries(&scene, 200, 20); /* relays with a guessed radius */
        close_scene(&scene);
    }
}

/* Few queries make a scan share its points among threads; many put a tree's queries in order. */
static void batch_sizes(void) {
    static const size_t sizes[] = {1, 0, 2, 3, 4, 5, 19, 20, 63, 64, 65, 129, 1000};
    for (size_t precision = 0; precision < COUNT_OF(precisions); precision++) {
        const struct scene scene =
            open_scene(precision % 2 ? TENTHS : UNIFORM, precision, is_thinned() ? 3001 : 9001, 5);
        for (size_t i = 0; i < COUNT_OF(sizes); i++)
            if (!skip_case())
                check_queries(&scene, sizes[i], i % 2 ? 4 : 40);
        close_scene(&scene);
    }
}

/* The library orders about two million queries at a time. */
static void queries_beyond_one_block(void) {
    if (is_thinned())
        return;
    const nearz_points points = make_points(UNIFORM, NEARZ_FLOAT32, 100, 1);
    const nearz_points queries = make_queries(UNIFORM, NEARZ_FLOAT32, (1 << 21) + 3, 1);
    nearz_index *index = build(&points, NEARZ_ENGINE_ZCURVE, 2);
    const struct request request = query_request(&points, &queries, 2);
    const nearz_table table = search(index, &request);
    check_against_naive("query", &request, &table, 5000);
    free_table(&table);
    nearz_index_free(index);
    free_points(&queries);
    free_points(&points);
}

static void many_dimensions(void) {
    static const size_t dims[] = {64, 7, 8, 17, 513, 9000};
    for (size_t i = 0; i < COUNT_OF(dims) * COUNT_OF(precisions); i++) {
        if (skip_case())
            continue;
        const size_t count = 40 + 20000 / (20 + dims[i / 4]);
        const struct scene scene = open_scene(i % 3 ? UNIFORM : CLUSTERS, i, count, dims[i / 4]);
        check_graph(&scene, 5, i);
        check_queries(&scene, i % 3 ? 1 : 66, 5);
        close_scene(&scene);
    }
}

static void graph_row_ranges(void) {
    static const size_t ranges[][2] = {{31, 66}, {0, 0},    {0, 1},     {5, 3},
                                       {999, 1}, {1000, 0}, {300, 700}, {1, 998}};
    for (size_t i = 0; i < 4 * COUNT_OF(ranges); i++) {
        if (skip_case())
            continue;
        const struct scene scene = open_scene(i % 2 ? REPEATED : UNIFORM, i / 4, 1000, 3);
        struct request request = graph_request(&scene.points, 4);
        request.self = i % 4 < 2 ? NEARZ_SELF_LEFT_OUT : NEARZ_SELF_FIRST;
        request.first = ranges[i / 4][0];
        request.rows = ranges[i / 4][1];
        check_request(&scene, &request);
        close_scene(&scene);
    }
}

/* A cap at a reported distance keeps that neighbour, and the next double below drops it. */
static void check_caps(const struct scene *scene, struct request request) {
    const nearz_table table = search(scene->indexes[0], &request);
    const double reported =
        value_at(table.distances, table.type, table.rows * table.k - 1 - table.k / 2);
    const double caps[] = {reported, nextafter(reported, 0), 0, 1e300};
    for (size_t i = 0; i < COUNT_OF(caps); i++) {
        request.options.max_distance = caps[i];
        check_request(scene, &request);
    }
    free_table(&table);
}

static void max_distance(void) {
    for (size_t i = 0; i < (size_t)SHAPE_COUNT * 3; i++) {
        if (skip_case())
            continue;
        const struct scene scene = open_scene(i / 3, i % 3, 300, 3);
        const nearz_points queries = make_queries(scene.shape, scene.query_type,
                                                  i % 4 == 1 ? 1
                                                  : i % 2    ? 9
                                                             : 99,
                                                  3);
        const size_t k = i % 5 ? 6 : 140;
        struct request graph = graph_request(&scene.points, k);
        graph.self = i % 2 ? NEARZ_SELF_FIRST : NEARZ_SELF_LEFT_OUT;
        check_caps(&scene, graph);
        check_caps(&scene, query_request(&scene.points, &queries, k));
        free_points(&queries);
        close_scene(&scene);
    }
}

/* So far off that all distances begin with the same bits, and many are the same altogether. */
static void far_queries(void) {
    static const enum shape shapes[] = {UNIFORM, LATTICE, REPEATED};
    static const size_t ks[] = {3, 10, 100};
    for (size_t i = 0; i < COUNT_OF(shapes) * COUNT_OF(ks) * 3; i++) {
        if (skip_case())
            continue;
        const struct scene scene = open_scene(shapes[i / 9], i % 3, 1500, 1 + scramble(i) % 3);
        const nearz_points queries =
            make_queries(UNIFORM, scene.query_type, 300, scene.points.dims);
        for (size_t at = 0; at < queries.count * queries.dims; at++) {
            if (queries.type == NEARZ_FLOAT32)
                ((float *)queries.data)[at] += 3000;
            else
                ((double *)queries.data)[at] += 3000;
        }
        const struct request request = query_request(&scene.points, &queries, ks[i / 3 % 3]);
        check_caps(&scene, request);
        free_points(&queries);
        close_scene(&scene);
    }
}

void run_tests(void) {
    RUN(few_points);
    RUN(every_shape_type_and_dimension);
    RUN(large_k);
    RUN(many_points);
    RUN(batch_sizes);
    RUN(queries_beyond_one_block);
    RUN(many_dimensions);
    RUN(graph_row_ranges);
    RUN(max_distance);
    RUN(far_queries);
}
