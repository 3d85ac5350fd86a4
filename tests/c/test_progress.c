/* Progress reports and cancellation. */
#include "support/calls.h"
#include "support/naive.h"

#include <pthread.h>

struct log {
    pthread_t caller;
    size_t total;
    size_t cancel_from;  /* cancels at the first report of at least this much */
    size_t most_reports; /* and otherwise at this one */
    size_t reports, done;
    bool cancelled;
};

static int record(void *context, size_t done, size_t total) {
    struct log *log = context;
    CHECK(pthread_equal(log->caller, pthread_self()));
    CHECK(!log->cancelled);
    CHECK(total == log->total && done <= total);
    CHECK(log->reports == 0 || (done >= log->done && log->done < total));
    log->reports++;
    log->done = done;
    log->cancelled = done >= log->cancel_from || log->reports == log->most_reports;
    return log->cancelled;
}

static struct log start_log(size_t total, size_t cancel_from) {
    return (struct log){pthread_self(), total, .cancel_from = cancel_from};
}

static void check_ending(const struct log *log, nearz_status status) {
    if (log->cancel_from > log->total && !log->most_reports)
        CHECK(status == NEARZ_OK && log->reports >= 2 && log->done == log->total);
    else
        CHECK(status == NEARZ_CANCELLED && log->cancelled);
    CHECK(log->cancel_from > 0 || log->reports == 1);
}

static nearz_status watched_search(const nearz_index *index, struct request request,
                                   struct log *log) {
    request.options.progress = record;
    request.options.progress_context = log;
    const nearz_table table = make_table(&request);
    const nearz_status status = try_search(index, &request, &table);
    if (status == NEARZ_OK)
        check_against_naive("a watched search", &request, &table, 5);
    free_table(&table);
    return status;
}

/* Cancels at the start, at the end, and last never: the index must still be of use. */
static void check_searches(const nearz_index *index, struct request request) {
    const size_t stops[] = {0, request.rows, SIZE_MAX};
    for (size_t i = 0; i < COUNT_OF(stops); i++) {
        struct log log = start_log(request.rows, stops[i]);
        check_ending(&log, watched_search(index, request, &log));
    }
}

static nearz_index *watched_build(const nearz_points *points, nearz_engine engine, unsigned threads,
                                  struct log log) {
    nearz_build_options options = nearz_build_defaults();
    options.engine = engine;
    options.threads = threads;
    options.progress = record;
    options.progress_context = &log;
    nearz_index *index = NULL;
    check_ending(&log, nearz_index_build(points, &options, &index));
    CHECK(log.cancelled == (index == NULL));
    return index;
}

static void every_call_reports_and_can_be_cancelled(void) {
    const nearz_points points = make_points(UNIFORM, NEARZ_FLOAT32, 6000, 3);
    for (nearz_engine engine = NEARZ_ENGINE_ZCURVE; engine <= NEARZ_ENGINE_SCAN; engine++) {
        for (unsigned threads = 1; threads <= 3; threads += 2) {
            describe_case("%s on %u threads", engine_name(engine), threads);
            CHECK(!watched_build(&points, engine, threads, start_log(points.count, 0)));
            CHECK(!watched_build(&points, engine, threads, start_log(points.count, points.count)));
            nearz_index *index =
                watched_build(&points, engine, threads, start_log(points.count, SIZE_MAX));
            struct request graph = graph_request(&points, 3);
            graph.rows = 500;
            check_searches(index, graph);
            for (size_t count = 1; count < 1000; count *= 20) {
                const nearz_points queries = {points.data, count, points.dims, points.type};
                check_searches(index, query_request(&points, &queries, 3));
            }
            nearz_index_free(index);
        }
    }
    free_points(&points);
}

/* Each of these graphs is some 10^11 operations, so reports must come long before its end. */
static void a_long_search_stops_midway(void) {
    const nearz_points points = make_points(UNIFORM, NEARZ_FLOAT64, 40000, 32);
    for (nearz_engine engine = NEARZ_ENGINE_ZCURVE; engine <= NEARZ_ENGINE_SCAN; engine++) {
        if (skip_case())
            continue;
        nearz_index *index = build(&points, engine, 2);
        for (unsigned threads = 1; threads <= 3; threads += 2) {
            describe_case("%s on %u threads", engine_name(engine), threads);
            struct request request = graph_request(&points, 2);
            request.options.threads = threads;
            struct log log = start_log(points.count, SIZE_MAX);
            log.most_reports = 3;
            check_ending(&log, watched_search(index, request, &log));
            CHECK_THAT(log.done < log.total / 2, "the third report was of %zu", log.done);
        }
        nearz_index_free(index);
    }
    free_points(&points);
}

/* Wherever in the build the report falls, nothing is left behind for a leak checker to find. */
static void a_long_build_stops_midway(void) {
    const nearz_points points = make_points(HEAVY_TAIL, NEARZ_FLOAT64, 500000, 3);
    for (unsigned i = 0; i < 4; i++) {
        struct log log = start_log(points.count, points.count);
        log.most_reports = 2 + i;
        CHECK(!watched_build(&points, NEARZ_ENGINE_ZCURVE + i % 2, 1 + i / 2, log));
    }
    free_points(&points);
}

static size_t total_of(enum call call, const struct setting *setting) {
    if (call == PAIRS || call == COUNT_PAIRS || call == SPANNING_TREE || call == FIND_CLUSTERS)
        return setting->points.count;
    return call == IN_BOX ? 1 : setting->queries.count - (call == WITHIN_CHUNK ? CHUNK_START : 0);
}

static void every_search_in_every_space_can_be_cancelled(void) {
    for (size_t i = 0; i < (size_t)SETTING_COUNT * CALL_COUNT * 2; i++) {
        if (skip_case())
            continue;
        struct setting setting = open_setting(i / 2 / CALL_COUNT);
        const enum call call = i / 2 % CALL_COUNT;
        const nearz_engine engine = i % 2 ? NEARZ_ENGINE_SCAN : NEARZ_ENGINE_ZCURVE;
        describe_case("setting %zu, call %d, %s", i / 2 / CALL_COUNT, call, engine_name(engine));
        const uint64_t expected = serial_digest(call, &setting);
        nearz_index *index = build_in(setting.space, &setting.points, engine, 1 + i % 3);
        const size_t stops[] = {0, total_of(call, &setting), SIZE_MAX};
        uint64_t digest = 0;
        for (size_t stop = 0; stop < COUNT_OF(stops); stop++) {
            struct log log = start_log(stops[1], stops[stop]);
            setting.options.progress = record;
            setting.options.progress_context = &log;
            check_ending(&log, try_call(index, call, &setting, &digest));
        }
        CHECK(digest == expected);
        nearz_index_free(index);
        close_setting(&setting);
    }
}

/* The radius is too short to list much, and too long for a tree to prune. */
static void a_long_radius_search_stops_midway(void) {
    struct setting setting = {make_points(UNIFORM, NEARZ_FLOAT64, 60000, 32), .radius = 1,
                              .options = nearz_search_defaults()};
    setting.options.progress = record;
    for (nearz_engine engine = NEARZ_ENGINE_KDTREE; engine <= NEARZ_ENGINE_SCAN; engine++) {
        if (skip_case())
            continue;
        nearz_index *index = build(&setting.points, engine, 2);
        for (enum call call = PAIRS; call <= COUNT_PAIRS; call++) {
            describe_case("call %d, %s", call, engine_name(engine));
            struct log log = start_log(setting.points.count, SIZE_MAX);
            log.most_reports = 3;
            setting.options.progress_context = &log;
            uint64_t digest = 0;
            check_ending(&log, try_call(index, call, &setting, &digest));
            CHECK_THAT(log.done < log.total / 2, "the third report was of %zu", log.done);
        }
        nearz_index_free(index);
    }
    close_setting(&setting);
}

void run_tests(void) {
    RUN(every_search_in_every_space_can_be_cancelled);
    RUN(a_long_radius_search_stops_midway);
    RUN(every_call_reports_and_can_be_cancelled);
    RUN(a_long_search_stops_midway);
    RUN(a_long_build_stops_midway);
}
