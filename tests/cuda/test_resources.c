/* What only an emulated device shows: work done, bytes moved, and failures at every step. */
#include "emulated/controls.h"
#include "gpu.h"

#include <stdio.h>
#include <stdlib.h>

struct cost {
    size_t launches, barriers;
};

static struct cost cost_of(const struct request *request) {
    emulator.launches = emulator.barriers = 0;
    nearz_index *index = build_on_device(request->points, NEARZ_ENGINE_AUTO);
    const nearz_table table = search(index, request);
    if (!request->options.mask)
        check_against_naive("counted", request, &table, 4);
    free_table(&table);
    nearz_index_free(index);
    return (struct cost){emulator.launches, emulator.barriers};
}

static void no_shape_costs_much_more(void) {
    enum { COUNT = 20000 };
    size_t uniform = 0;
    for (enum shape shape = UNIFORM; shape <= SATELLITES; shape++) {
        const nearz_points points =
            make_points(shape, shape == MANY_SCALES ? NEARZ_FLOAT64 : NEARZ_FLOAT32, COUNT, 3);
        describe_points(shape, &points);
        const struct request request = graph_request(&points, 8);
        const struct cost cost = cost_of(&request);
        uniform = uniform ? uniform : cost.barriers;
        printf("  %s: %zu launches, %zu barriers\n", case_name(), cost.launches, cost.barriers);
        /* The last two are made to leave few points in a leaf, and so idle lanes in a warp. */
        CHECK(cost.barriers <= (shape >= MANY_SCALES ? 4 : 3) * uniform && cost.launches < 200);
        free_points(&points);
    }
    CHECK(uniform < 25 * (size_t)COUNT); /* A scan has some 100 for each point. */
}

static void a_million_equal_points_are_cheap(void) {
    const nearz_points points = make_points(ALL_EQUAL, NEARZ_FLOAT32, 1000000, 2);
    struct request request = graph_request(&points, 5);
    request.first = 900000;
    request.rows = 32000;
    const size_t barriers = cost_of(&request).barriers;
    CHECK_THAT(barriers < 10 * request.rows, "%zu barriers", barriers); /* not 10,000 times */
    free_points(&points);
}

/* Neither few queries, nor ones far from the points, nor a mask that hides most. */
static void no_query_reads_every_point(void) {
    const nearz_points points = make_points(CLUSTERS, NEARZ_FLOAT64, 100000, 3);
    for (enum shape shape = UNIFORM; shape <= HEAVY_TAIL; shape++) {
        const nearz_points queries = make_queries(shape, NEARZ_FLOAT64, 200, 3);
        describe_points(shape, &queries);
        struct request request = query_request(&points, &queries, 8);
        const size_t unmasked = cost_of(&request).barriers;
        uint8_t *mask = memset(allocate(points.count, 1), 0, points.count);
        mask[7] = mask[50001] = 1;
        request.options.mask = mask;
        request.options.mask_count = points.count;
        const size_t masked = cost_of(&request).barriers;
        CHECK_THAT(unmasked < 400 * queries.count && masked < 400 * queries.count,
                   "%zu barriers, and %zu with the mask", unmasked, masked);
        free(mask);
        free_points(&queries);
    }
    free_points(&points);
}

static void device_arrays_stay_there(void) {
    for (size_t dims = 3; dims < 20; dims += 9) {
        const nearz_points points = make_points(EQUAL_BLOCK, NEARZ_FLOAT32, 400, dims);
        const nearz_points resident = upload_points(1, &points);
        const struct request request = query_request(&points, &points, 3);
        emulator.bytes_to_host = 0;
        nearz_index *index = build_on_device(&resident, NEARZ_ENGINE_AUTO);
        CHECK(nearz_index_options(index).device_number == 1);
        const nearz_table table = search_in_place(index, &request);
        CHECK(emulator.bytes_to_host - points.count * 3 * (4 + 8) < 500); /* boxes and counts */
        check_against_naive("device 1", &request, &table, 20);
        nearz_index_free(index);

        index = build_on_device(&points, NEARZ_ENGINE_AUTO);
        CHECK(nearz_index_options(index).device_number == 0);
        CHECK_REFUSED(nearz_query(index, &resident, NULL, &table), NEARZ_ERROR_ARGUMENT,
                      "queries: the array is on CUDA device 1, but the index is on 0");
        const nearz_build_options options = nearz_index_options(index);
        nearz_index_free(index);
        CHECK_REFUSED(nearz_index_build(&resident, &options, &index), NEARZ_ERROR_ARGUMENT,
                      "points: the array is on CUDA device 1");
        nearz_device_free((void *)resident.data);
        free_table(&table);
        free_points(&points);
    }
    CHECK(emulator.bytes_in_use == 0);
}

static void only_the_chosen_device_is_used(void) {
    const nearz_points points = make_points(UNIFORM, NEARZ_FLOAT32, 100, 2);
    const struct request request = query_request(&points, &points, 3);
    emulator.devices_used = 0;
    const nearz_points resident = upload_points(1, &points);
    nearz_index *index = build_on_device(&resident, NEARZ_ENGINE_AUTO);
    const nearz_table table = search_in_place(index, &request);
    nearz_index_free(index);
    nearz_device_free((void *)resident.data);
    CHECK(emulator.devices_used == 1 << 1);
    free_table(&table);
    free_points(&points);
}

static void freeing_is_safe_during_a_capture(void) {
    const nearz_points points = make_points(UNIFORM, NEARZ_FLOAT32, 100, 2);
    const nearz_points resident = upload_points(1, &points);
    nearz_index *index = build_on_device(&resident, NEARZ_ENGINE_AUTO);
    emulator.capturing = 1;
    nearz_index_free(index);
    nearz_device_free((void *)resident.data);
    emulator.capturing = 0;
    CHECK(emulator.bytes_in_use == 0);
    free_points(&points);
}

/* Distances that all underflow to 0 would leave the tree nothing to prune by. */
static void tiny_distances_are_pruned(void) {
    const nearz_points points = make_points(UNIFORM, NEARZ_FLOAT32, 10000, 3);
    const struct request request = graph_request(&points, 8);
    const size_t ordinary = cost_of(&request).barriers;
    for (size_t at = 3; at < 3 * points.count; at++)
        ((float *)points.data)[at] *= 0x1p-100F;
    const size_t tiny = cost_of(&request).barriers;
    CHECK_THAT(tiny < 2 * ordinary, "%zu barriers against %zu", tiny, ordinary);
    free_points(&points);
}

static void queries_stream_through_little_memory(void) {
    for (size_t number = 0; number < 4; number++) {
        const nearz_points points = make_points(TENTHS, NEARZ_FLOAT32, 700, number / 2 ? 9 : 2);
        const nearz_points queries = make_queries(TENTHS, NEARZ_FLOAT64, 777, points.dims);
        nearz_index *index = build_on_device(&points, NEARZ_ENGINE_AUTO);
        struct request request =
            number % 2 ? query_request(&points, &queries, 10) : graph_request(&points, 10);
        request.first = number % 2 ? 0 : 9;
        request.rows -= request.first;
        request.self = NEARZ_SELF_FIRST;
        emulator.capacity = emulator.bytes_in_use + 50000; /* less than the result */
        const nearz_table table = search(index, &request);
        check_against_naive("batches", &request, &table, table.rows + 1);
        if (request.queries) {
            set_value((void *)queries.data, queries.type, 700 * queries.dims + 1, NAN);
            CHECK_REFUSED(try_search(index, &request, &table), NEARZ_ERROR_VALUE,
                          "row 700 has NaN in column 1");
        }
        emulator.capacity = emulator.bytes_in_use + 500;
        CHECK_REFUSED(try_search(index, &request, &table), NEARZ_ERROR_MEMORY, "out of memory");
        emulator.capacity = 0;
        free_table(&table);
        nearz_index_free(index);
        free_points(&queries);
        free_points(&points);
    }
}

/* A failure is reported, or else the answer is right; and either way nothing leaks. */
static void fail_at_each_step(const struct request *request) {
    const nearz_build_options options = cuda_options(NEARZ_ENGINE_AUTO);
    size_t step = 0;
    do {
        describe_case("step %zu", ++step);
        emulator.steps_to_failure = step;
        const nearz_table table = make_table(request);
        nearz_index *index = NULL;
        nearz_status status = nearz_index_build(request->points, &options, &index);
        CHECK(!status == !!index);
        if (!status && !(status = try_search(index, request, &table)))
            check_against_naive("after a failure", request, &table, 10);
        CHECK(!status || strstr(nearz_error_message(), "the emulated device has failed"));
        nearz_index_free(index);
        free_table(&table);
        CHECK(emulator.bytes_in_use == 0);
    } while (emulator.steps_to_failure == 0);
    CHECK(step > 15);
    emulator.steps_to_failure = 0;
}

static void any_step_may_fail(void) {
    uint8_t mask[300];
    for (size_t dims = 2; dims < 10; dims += 7) {
        const nearz_points points = make_points(EQUAL_BLOCK, NEARZ_FLOAT32, sizeof mask, dims);
        struct request request = graph_request(&points, 3);
        request.rows = 40;
        request.options.mask = memset(mask, 1, sizeof mask);
        request.options.mask_count = sizeof mask;
        fail_at_each_step(&request);
        free_points(&points);
    }
}

void run_tests(void) {
    RUN(no_shape_costs_much_more);
    RUN(a_million_equal_points_are_cheap);
    RUN(no_query_reads_every_point);
    RUN(device_arrays_stay_there);
    RUN(only_the_chosen_device_is_used);
    RUN(freeing_is_safe_during_a_capture);
    RUN(tiny_distances_are_pruned);
    RUN(queries_stream_through_little_memory);
    RUN(any_step_may_fail);
}
