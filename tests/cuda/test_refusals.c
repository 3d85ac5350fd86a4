/* What an index on CUDA does not cover, and rows that no index takes. */
#include "gpu.h"

#include <stdio.h>

static const double line_rows[][2] = {{0, 1}, {1, 1}, {2, 1}, {3, 1}};
static const nearz_points line = {line_rows, 4, 2, NEARZ_FLOAT64};

#define CHECK_LACKED(call, words) CHECK_REFUSED(call, NEARZ_ERROR_ARGUMENT, words ", build one on")

static void other_spaces_and_engines(void) {
    nearz_index *index = NULL;
    nearz_build_options options = cuda_options(NEARZ_ENGINE_KDTREE);
    CHECK_LACKED(nearz_index_build(&line, &options, &index), "kdtree engine");
    options = cuda_options(NEARZ_ENGINE_ZCURVE);
    const nearz_points wide = {NULL, 0, 9, NEARZ_FLOAT32};
    CHECK_LACKED(nearz_index_build(&wide, &options, &index), "more than 8 dimensions");
    options.p = 3;
    for (options.metric = 1; options.metric <= NEARZ_METRIC_HAVERSINE; options.metric++)
        CHECK_LACKED(nearz_index_build(&line, &options, &index), "another metric");
    options = cuda_options(NEARZ_ENGINE_AUTO);
    options.periods = (const double[]){0, 5};
    CHECK_LACKED(nearz_index_build(&line, &options, &index), "periodic box");
    options = cuda_options(NEARZ_ENGINE_AUTO);
    options.device_number = 1000;
    CHECK_REFUSED(nearz_index_build(&line, &options, &index), NEARZ_ERROR_DEVICE, "device 1000");
    options.device = 2;
    CHECK_REFUSED(nearz_index_build(&line, &options, &index), NEARZ_ERROR_ARGUMENT, "not a device");
    CHECK(!index);
}

static void other_calls(void) {
    nearz_index *index = build_on_device(&line, NEARZ_ENGINE_AUTO);
    const nearz_radii unit = {(const double[]){1}, 1};
    int64_t counts[4] = {0};
    double values[8] = {0};
    int32_t winners[4] = {0};
    const nearz_labels labels = {winners, 4, 1, 1};
    const nearz_targets targets = {values, 4, 1};
    const nearz_table table = {values, counts, 4, 1, NEARZ_FLOAT64};
    nearz_lists lists;
    nearz_pair_list pairs;
    CHECK_LACKED(nearz_count(index, &line, unit, NULL, counts), "prediction");
    CHECK_LACKED(nearz_within(index, &line, unit, NULL, &lists), "prediction");
    CHECK_LACKED(nearz_within_chunk(index, &line, unit, counts, 0, 99, NULL, &lists), "prediction");
    CHECK_LACKED(nearz_pairs(index, 1, NULL, &pairs), "prediction");
    CHECK_LACKED(nearz_count_pairs(index, NULL, unit, NULL, counts), "prediction");
    CHECK_LACKED(nearz_in_box(index, line_rows[0], line_rows[1], NULL, &lists), "prediction");
    CHECK_LACKED(nearz_classify(index, &line, labels, NULL, NULL, winners, NULL), "prediction");
    CHECK_LACKED(nearz_score_targets(index, targets, NULL, NULL, values), "prediction");
    CHECK_LACKED(nearz_shard_nearest((nearz_shard){index, counts, 4}, NULL, NULL, &table),
                 "prediction");
    CHECK_LACKED(nearz_shard_map(index, &line, values), "prediction");
    CHECK_LACKED(nearz_index_add(index, &line), "adding points");
    CHECK_LACKED(nearz_index_remove(index, counts, 1), "removing points");
    void *bytes = NULL;
    size_t count = 0;
    CHECK_LACKED(nearz_index_save(index, "refused.nearz", NULL), "saving");
    CHECK_LACKED(nearz_index_save_bytes(index, NULL, &bytes, &count), "saving");
    CHECK(nearz_index_tree(index, NULL, NULL, NULL) == 0);
    CHECK_OK(nearz_index_compact(index));
    nearz_index_free(index);
}

static void bad_searches(void) {
    nearz_index *index = build_on_device(&line, NEARZ_ENGINE_AUTO);
    struct request request = graph_request(&line, NEARZ_CUDA_MAX_K + 1);
    nearz_table table = make_table(&request);
    CHECK_REFUSED(try_search(index, &request, &table), NEARZ_ERROR_LIMIT, "limit on CUDA is 1024");
    table.k = 1;
    request.options.max_distance = NAN;
    CHECK_REFUSED(try_search(index, &request, &table), NEARZ_ERROR_ARGUMENT, "max_distance");
    request.options = nearz_search_defaults();
    request.options.mask = (const uint8_t[]){1};
    CHECK_REFUSED(try_search(index, &request, &table), NEARZ_ERROR_ARGUMENT, "mask");
    const nearz_points narrow = {line_rows, 4, 1, NEARZ_FLOAT64};
    CHECK_REFUSED(nearz_query(index, &narrow, NULL, &table), NEARZ_ERROR_ARGUMENT, "dimensions");
    table.type = NEARZ_FLOAT32;
    CHECK_REFUSED(nearz_query(index, &line, NULL, &table), NEARZ_ERROR_ARGUMENT, "type");
    void *memory = &table;
    CHECK_REFUSED(nearz_device_alloc(-1, (size_t)1 << 50, &memory), NEARZ_ERROR_MEMORY,
                  "device is out of memory");
    CHECK(!memory);
    table.type = NEARZ_FLOAT64;
    CHECK_OK(nearz_query(index, &line, NULL, &table));
    free_table(&table);
    nearz_index_free(index);
}

static nearz_status build_and_query(nearz_build_options options, const nearz_points *points,
                                    const nearz_points *queries) {
    const struct request request = query_request(points, queries, 1);
    const nearz_table table = make_table(&request);
    nearz_index *index = NULL;
    nearz_status status = nearz_index_build(points, &options, &index);
    if (!status)
        status = try_search(index, &request, &table);
    nearz_index_free(index);
    free_table(&table);
    return status;
}

/* Returns the status that both the CPU and the device gave, from either memory. */
static nearz_status check_same_outcome(const nearz_points *points, const nearz_points *queries) {
    const nearz_status status = build_and_query(nearz_build_defaults(), points, queries);
    char expected[400];
    (void)snprintf(expected, sizeof expected, "%s", status ? nearz_error_message() : "");
    const nearz_points resident[] = {upload_points(-1, points), upload_points(-1, queries)};
    const nearz_build_options options = cuda_options(NEARZ_ENGINE_AUTO);
    for (int there = 0; there < 2; there++) {
        CHECK(nearz_query(NULL, NULL, NULL, NULL)); /* Leaves another message. */
        CHECK_REFUSED(
            build_and_query(options, there ? resident : points, there ? resident + 1 : queries),
            status, expected);
    }
    nearz_device_free((void *)resident[0].data);
    nearz_device_free((void *)resident[1].data);
    return status;
}

static void bad_rows_are_named_as_on_the_cpu(void) {
    static const double values[] = {NAN, -NAN, INFINITY, -INFINITY, 3e38, -1e19, 1e200};
    size_t outcomes[NEARZ_ERROR_RANGE + 1] = {0};
    for (size_t number = 0; number < 16 * COUNT_OF(values); number++) {
        const size_t dims = number & 1 ? 11 : 3;
        const nearz_points sides[] = {
            make_points(UNIFORM, number & 2 ? NEARZ_FLOAT32 : NEARZ_FLOAT64, 150, dims),
            make_queries(UNIFORM, number & 4 ? NEARZ_FLOAT32 : NEARZ_FLOAT64, 70, dims)};
        const nearz_points *bad = &sides[number >> 3 & 1];
        describe_case("case %zu", number);
        set_value((void *)bad->data, bad->type, scramble(number) % (bad->count * dims),
                  values[number / 16]);
        outcomes[check_same_outcome(&sides[0], &sides[1])]++;
        free_points(&sides[0]);
        free_points(&sides[1]);
    }
    CHECK(outcomes[NEARZ_OK] && outcomes[NEARZ_ERROR_VALUE] && outcomes[NEARZ_ERROR_RANGE]);
    const nearz_points tiny = {(const float[]){0, 1e-30F}, 2, 1, NEARZ_FLOAT32};
    CHECK(check_same_outcome(&tiny, &tiny) == NEARZ_ERROR_RANGE);
    const nearz_points none = {NULL, 0, 1, NEARZ_FLOAT32};
    const nearz_points nan = {(const float[]){NAN}, 1, 1, NEARZ_FLOAT32};
    CHECK(check_same_outcome(&none, &nan) == NEARZ_ERROR_VALUE);
    const nearz_points far = {(const double[]){1e300}, 1, 1, NEARZ_FLOAT64};
    CHECK(check_same_outcome(&far, &tiny) == NEARZ_ERROR_RANGE);
}

static int cancel_at_end(void *context, size_t done, size_t total) {
    return !context || done == total;
}

static void cancelling(void) {
    nearz_index *index = build_on_device(&line, NEARZ_ENGINE_AUTO);
    struct request request = graph_request(&line, 1);
    const nearz_table table = make_table(&request);
    nearz_build_options options = cuda_options(NEARZ_ENGINE_AUTO);
    options.progress = request.options.progress = cancel_at_end;
    for (int late = 0; late < 2; late++) {
        options.progress_context = request.options.progress_context = late ? &request : NULL;
        nearz_index *cancelled = index;
        CHECK(nearz_index_build(&line, &options, &cancelled) == NEARZ_CANCELLED && !cancelled);
        CHECK(try_search(index, &request, &table) == NEARZ_CANCELLED);
    }
    free_table(&table);
    nearz_index_free(index);
}

void run_tests(void) {
    need_device();
    RUN(other_spaces_and_engines);
    RUN(other_calls);
    RUN(bad_searches);
    RUN(bad_rows_are_named_as_on_the_cpu);
    RUN(cancelling);
}
