/* The CUDA back end against the naive loop, bit for bit. */
#include "gpu.h"
#include "support/judge.h"

#include <pthread.h>
#include <stdlib.h>

static const nearz_type types[] = {NEARZ_FLOAT32, NEARZ_FLOAT64};
static uint64_t dice;

static size_t roll(size_t sides) {
    return sides ? scramble(++dice) % sides : 0;
}

/* Every row is compared with the CPU's, and some with the loop itself, which is slower. */
static void check_request(const nearz_index *index, const struct request *request) {
    const nearz_table found = roll(2) ? search(index, request) : search_in_place(index, request);
    const char *who = engine_name(nearz_index_engine(index));
    if (!request->options.mask && found.rows)
        check_against_naive(who, request, &found, 24);
    nearz_index *on_cpu = build(request->points, NEARZ_ENGINE_AUTO, 1);
    const nearz_table expected = search(on_cpu, request);
    check_same_table(who, &found, &expected);
    nearz_index_free(on_cpu);
    free_table(&expected);
    free_table(&found);
}

static void check_shape(enum shape shape, nearz_type type, size_t count, size_t dims,
                        nearz_engine engine) {
    static const size_t ks[] = {1, 2, 7, 8, 9, 16, 30, 32, 33, 70};
    const nearz_points points = make_points(shape, type, count, dims);
    /* Only float64 can hold the queries for some shapes of float64 points. */
    const bool may_mix = type == NEARZ_FLOAT32 || (shape != VAST && shape != MANY_SCALES);
    const nearz_type query_type = may_mix && !roll(3) ? types[type == NEARZ_FLOAT32] : type;
    const nearz_points queries = make_queries(shape, query_type, 1 + roll(200), dims);
    describe_points(shape, &points);
    const nearz_points resident = upload_points(-1, &points);
    nearz_index *index = build_on_device(roll(2) ? &points : &resident, engine);
    nearz_device_free((void *)resident.data);

    struct request request = graph_request(&points, ks[roll(COUNT_OF(ks))]);
    request.self = roll(2);
    check_request(index, &request);
    request = query_request(&points, &queries, ks[roll(COUNT_OF(ks))]);
    check_request(index, &request);
    nearz_index_free(index);
    free_points(&queries);
    free_points(&points);
}

static void trees_of_every_shape(void) {
    for (size_t number = 0; number < SHAPE_COUNT * 8; number++)
        if (!skip_case())
            check_shape(number / 8, types[roll(2)], 200 + roll(number % 8 < 3 ? 1500 : 500),
                        1 + number % 8, NEARZ_ENGINE_AUTO);
}

static void scans_of_every_shape(void) {
    static const size_t dims[] = {1, 8, 9, 16, 17, 35};
    for (size_t number = 0; number < SHAPE_COUNT * 2; number++)
        if (!skip_case())
            check_shape(number / 2, types[number % 2], 100 + roll(500), dims[roll(COUNT_OF(dims))],
                        NEARZ_ENGINE_SCAN);
}

/* Several levels, and several rounds of keys. */
static void larger_trees(void) {
    static const enum shape shapes[] = {UNIFORM, HEAVY_TAIL, MANY_SCALES, REPEATED};
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        if (!skip_case())
            check_shape(shapes[i], types[i / 2], 8000, 2 + i % 2, NEARZ_ENGINE_ZCURVE);
}

/* Every bit of every key parts one point from the rest, so cells nest deeper than a search's stack.
 */
static void a_chain_of_cells(void) {
    const nearz_points points = make_points(UNIFORM, NEARZ_FLOAT64, (size_t)8 * 72, 8);
    for (size_t row = 0; row < points.count; row++)
        for (size_t axis = 0; axis < 8; axis++)
            set_value((void *)points.data, points.type, 8 * row + axis,
                      1 + ldexp(axis == row % 8 ? 1.5 : 0, 20 - (int)(row / 8)));
    nearz_index *index = build_on_device(&points, NEARZ_ENGINE_AUTO);
    const struct request request = graph_request(&points, 12);
    check_request(index, &request);
    nearz_index_free(index);
    free_points(&points);
}

static void few_points_or_none(void) {
    static const size_t counts[] = {0, 1, 2, 31, 32, 33, 257};
    for (size_t i = 0; i < 2 * COUNT_OF(counts); i++) {
        const nearz_points points = make_points(TENTHS, types[roll(2)], counts[i / 2], 2);
        nearz_points queries = make_queries(TENTHS, points.type, 33, 2);
        describe_points(TENTHS, &points);
        nearz_index *index = build_on_device(&points, i % 2 ? NEARZ_ENGINE_SCAN : 0);
        CHECK(nearz_index_count(index) == points.count);
        for (size_t k = 1; k < 300 && !skip_case(); k = 6 * k + 1) {
            struct request request = graph_request(&points, k);
            request.self = roll(2);
            check_request(index, &request);
            queries.count = roll(4) ? 33 : roll(2);
            request = query_request(&points, &queries, k);
            check_request(index, &request);
        }
        nearz_index_free(index);
        free_points(&queries);
        free_points(&points);
    }
}

static void the_largest_k(void) {
    const nearz_points points = make_points(LATTICE, NEARZ_FLOAT32, 1500, 3);
    const nearz_points queries = make_queries(LATTICE, NEARZ_FLOAT32, 5, 3);
    for (int scan = 0; scan < 2 && !skip_case(); scan++) {
        nearz_index *index = build_on_device(&points, scan ? NEARZ_ENGINE_SCAN : 0);
        struct request request = query_request(&points, &queries, NEARZ_CUDA_MAX_K);
        check_request(index, &request);
        request = graph_request(&points, 128);
        request.rows = 200;
        check_request(index, &request);
        nearz_index_free(index);
    }
    free_points(&queries);
    free_points(&points);
}

/* Limits that are reported distances or just below, masks, and parts of a graph. */
static void check_options(const nearz_index *index, const struct ranking *ranking) {
    static const double shown[] = {0, 0.03, 0.5, 0.97};
    const nearz_points *points = ranking->points;
    uint8_t *mask = allocate(points->count, 1);
    const double share = shown[roll(COUNT_OF(shown))];
    for (size_t id = 0; id < points->count; id++)
        mask[id] = draw(dice, id, 0) < share ? 1 + id % 255 : 0;
    struct trial trial = {index, ranking, nearz_search_defaults()};
    trial.options.mask = roll(2) ? mask : NULL;
    trial.options.mask_count = points->count;
    const double reported = ranked_distance(ranking, roll(ranking->table.rows), roll(50));
    const double limits[] = {INFINITY, 0, reported, reported, nextafter(reported, 0)};
    trial.options.max_distance = limits[roll(COUNT_OF(limits))];
    judge_nearest(&trial, 1 + roll(50), roll(2));

    struct request part = graph_request(points, 1 + roll(12));
    part.options = trial.options;
    part.self = roll(2);
    part.first = roll(points->count);
    part.rows = roll(points->count - part.first + 1);
    check_request(index, &part);
    free(mask);
}

static void options_of_searches(void) {
    static const enum shape shapes[] = {UNIFORM, LATTICE, TENTHS, EQUAL_BLOCK, OUTLIER, NEAR_ZERO};
    for (size_t number = 0; number < 4 * COUNT_OF(shapes); number++) {
        if (skip_case())
            continue;
        const enum shape shape = shapes[number / 4];
        const nearz_points points = make_points(shape, types[roll(2)], 600, 2 + roll(3));
        const nearz_points queries = make_queries(shape, types[roll(2)], 90, points.dims);
        describe_points(shape, &points);
        const bool own = number % 2;
        const struct ranking ranking = rank_points(
            (struct space){0}, &points, own ? NULL : &queries, own ? 150 : queries.count);
        nearz_index *index = build_on_device(&points, number & 2 ? NEARZ_ENGINE_SCAN : 0);
        for (int round = 0; round < 3; round++)
            check_options(index, &ranking);
        nearz_index_free(index);
        free_table(&ranking.table);
        free_points(&queries);
        free_points(&points);
    }
}

/* Squares below the normal range must not be flushed to zero, and minus zero equals zero. */
static void the_smallest_differences(void) {
    for (size_t i = 0; i < 4; i++) {
        const nearz_points points = make_points(UNIFORM, types[i % 2], 300, 2);
        const double unit = i % 2 ? 0x1p-530 : 0x1p-68;
        for (size_t at = 2; at < 2 * points.count; at++)
            set_value((void *)points.data, points.type, at,
                      copysign(floor(draw(4, at, 0) * 4) * unit, draw(5, at, 0) - 0.5));
        nearz_index *index = build_on_device(&points, i / 2 ? NEARZ_ENGINE_SCAN : 0);
        const struct request request = graph_request(&points, 40);
        check_request(index, &request);
        nearz_index_free(index);
        free_points(&points);
    }
}

/* The points are ordinary, so only the queries show that distances need refining. */
static void tiny_queries(void) {
    for (size_t i = 0; i < 8; i++) {
        const nearz_points points = make_points(LATTICE, types[i % 2], 200, 2);
        const nearz_points queries = make_points(NEAR_ZERO, types[i / 2 % 2], 70, 2);
        set_value((void *)points.data, points.type, 10, 0);
        set_value((void *)points.data, points.type, 11, 0);
        nearz_index *index = build_on_device(&points, i / 4 ? NEARZ_ENGINE_SCAN : 0);
        const struct request request = query_request(&points, &queries, 3);
        check_request(index, &request);
        nearz_index_free(index);
        free_points(&queries);
        free_points(&points);
    }
}

static void points_come_back(void) {
    for (size_t i = 0; i < 4; i++) {
        const nearz_points points = make_points(CLUSTERS, types[i % 2], 500, i / 2 ? 9 : 8);
        const size_t bytes = points.count * points.dims * bytes_of(points.type);
        nearz_index *index = build_on_device(&points, NEARZ_ENGINE_AUTO);
        CHECK(nearz_index_engine(index) == (i / 2 ? NEARZ_ENGINE_SCAN : NEARZ_ENGINE_ZCURVE));
        CHECK(nearz_index_options(index).device == NEARZ_DEVICE_CUDA);
        CHECK(nearz_index_bytes(index) > bytes && nearz_index_bytes(index) < 2 * bytes);
        void *rows = allocate(bytes, 1);
        int64_t ids[500];
        CHECK_OK(nearz_index_points(index, rows, ids));
        CHECK(memcmp(rows, points.data, bytes) == 0 && ids[0] == 0 && ids[499] == 499);
        free(rows);
        nearz_index_free(index);
        free_points(&points);
    }
}

struct search_thread {
    const nearz_index *index;
    struct request request;
    pthread_t thread;
};

static void *run_search_thread(void *context) {
    const struct search_thread *own = context;
    const nearz_table table = search_in_place(own->index, &own->request);
    check_against_naive("a thread", &own->request, &table, 50);
    free_table(&table);
    return NULL;
}

static void threads_share_an_index(void) {
    const nearz_points points = make_points(UNIFORM, NEARZ_FLOAT32, 500, 3);
    nearz_index *index = build_on_device(&points, NEARZ_ENGINE_AUTO);
    struct search_thread threads[4];
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        threads[i] =
            (struct search_thread){index, .request = query_request(&points, &points, 1 + 5 * i)};
        CHECK(pthread_create(&threads[i].thread, NULL, run_search_thread, &threads[i]) == 0);
    }
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        CHECK(pthread_join(threads[i].thread, NULL) == 0);
    nearz_index_free(index);
    free_points(&points);
}

void run_tests(void) {
    need_device();
    RUN(few_points_or_none);
    RUN(trees_of_every_shape);
    RUN(scans_of_every_shape);
    RUN(larger_trees);
    RUN(a_chain_of_cells);
    RUN(the_largest_k);
    RUN(options_of_searches);
    RUN(the_smallest_differences);
    RUN(tiny_queries);
    RUN(points_come_back);
    RUN(threads_share_an_index);
}
