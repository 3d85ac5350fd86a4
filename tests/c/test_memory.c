/* Memory limits, leaks and failed allocations. The linker sends malloc and free through here. */
#include "base/memory.h"
#include "support/calls.h"
#include "support/saved.h"

#include <malloc.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static atomic_size_t calls, held, peak;
static atomic_size_t failing_call = SIZE_MAX;
static atomic_size_t free_bytes = SIZE_MAX / 2; /* what the system is made to report */

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names. */
void *__real_malloc(size_t bytes);
void __real_free(void *memory);

void *__wrap_malloc(size_t bytes) {
    void *memory = calls++ == failing_call ? NULL : __real_malloc(bytes);
    const size_t size = malloc_usable_size(memory);
    const size_t now = atomic_fetch_add(&held, size) + size;
    for (size_t most = peak; most < now && !atomic_compare_exchange_weak(&peak, &most, now);)
        continue;
    return memory;
}

void __wrap_free(void *memory) {
    held -= malloc_usable_size(memory);
    __real_free(memory);
}

size_t __wrap_nz_free_bytes(void) {
    return free_bytes;
}
/* NOLINTEND(bugprone-reserved-identifier) */

static void a_single_tree_query_allocates_nothing(void) {
    static const size_t dims[] = {1, 3, 6, 20, 512};
    for (size_t i = 0; i < 8 * COUNT_OF(dims); i++) {
        const enum shape shape = i % 3 ? UNIFORM : ALL_EQUAL;
        const nearz_points points =
            make_points(shape, i & 1 ? NEARZ_FLOAT32 : NEARZ_FLOAT64, 200, dims[i / 8]);
        const nearz_points query =
            make_queries(shape, i & 2 ? NEARZ_FLOAT32 : NEARZ_FLOAT64, 1, dims[i / 8]);
        describe_points(shape, &points);
        nearz_index *index = build(&points, i & 4 ? NEARZ_ENGINE_ZCURVE : NEARZ_ENGINE_KDTREE, 4);
        for (size_t k = 1; k <= 64; k *= 4) {
            const struct request request = query_request(&points, &query, k);
            const nearz_table table = make_table(&request);
            calls = 0;
            CHECK_OK(try_search(index, &request, &table));
            CHECK_THAT(calls == 0, "k = %zu allocates", k);
            free_table(&table);
        }
        nearz_index_free(index);
        free_points(&query);
        free_points(&points);
    }
}

static void check_footprint(const nearz_points *points, nearz_engine engine) {
    const size_t bytes = points->count * points->dims * bytes_of(points->type);
    const bool coded = engine == NEARZ_ENGINE_SCAN && points->dims >= 8;
    const size_t limit =
        coded ? bytes * 8 / 5 + 16 * points->count : bytes * 5 / 4 + 8 * points->count;
    const size_t before = held;
    peak = before;
    nearz_index *index = build(points, engine, 2);
    const size_t kept = held - before;
    const size_t reported = nearz_index_bytes(index);
    CHECK_THAT(kept <= limit, "%s keeps %zu bytes; the limit is %zu", engine_name(engine), kept,
               limit);
    CHECK_THAT(peak - before <= 2 * limit, "%s peaks at %zu bytes; the limit is %zu",
               engine_name(engine), peak - before, 2 * limit);
    /* Each array is padded, at worst to a page. */
    CHECK_THAT(reported <= kept && kept <= reported + 32768, "%s keeps %zu bytes but reports %zu",
               engine_name(engine), kept, reported);
    nearz_index_free(index);
    CHECK(held == before);
}

static void an_index_and_its_build_stay_within_the_limits(void) {
    static const size_t sizes[][2] = {{50000, 1}, {40000, 2}, {34000, 3}, {8500, 16}};
    for (size_t i = 0; i < SHAPE_COUNT * COUNT_OF(sizes); i++) {
        if (skip_case())
            continue;
        const enum shape shape = i / COUNT_OF(sizes);
        const size_t *size = sizes[i % COUNT_OF(sizes)];
        const nearz_type type = i % 2 ? NEARZ_FLOAT64 : NEARZ_FLOAT32;
        const nearz_points points = make_points(shape, type, size[0], size[1]);
        describe_points(shape, &points);
        for (nearz_engine engine = NEARZ_ENGINE_ZCURVE; engine <= NEARZ_ENGINE_SCAN; engine++)
            check_footprint(&points, engine);
        free_points(&points);
    }
}

/* Does something that allocates, and checks its answer if it has one. */
typedef nearz_status attempt_fn(const void *context);

/* Fails each allocation in turn. The library may do without, but must then be right. */
static void fail_in_turn(attempt_fn *attempt, const void *context) {
    size_t refusals = 0;
    for (size_t failing = 0, reached = 1; reached; failing++) {
        const size_t before = held;
        calls = 0;
        failing_call = failing;
        const nearz_status status = attempt(context);
        reached = calls > failing;
        failing_call = SIZE_MAX;
        CHECK_THAT(held == before, "a leak when allocation %zu fails", failing);
        CHECK(!status || (status == NEARZ_ERROR_MEMORY && strstr(nearz_error_message(), "memory")));
        refusals += status != NEARZ_OK;
    }
    CHECK(refusals > 0);
}

struct query_attempt {
    const struct request *request;
    nearz_engine engine;
    unsigned threads;
    nearz_table table, expected;
};

static nearz_status build_and_query(const void *context) {
    const struct query_attempt *attempt = context;
    const nearz_table *table = &attempt->table;
    memset(table->ids, 0xa5, table->rows * table->k * sizeof *table->ids);
    nearz_index *index = NULL;
    nearz_status status =
        try_build(attempt->request->points, attempt->engine, attempt->threads, &index);
    CHECK((status == NEARZ_OK) == (index != NULL));
    if (index && !(status = try_search(index, attempt->request, table)))
        check_same_table("after a failed allocation", table, &attempt->expected);
    nearz_index_free(index);
    return status;
}

static void check_failures(const struct request *request, nearz_engine engine, unsigned threads) {
    describe_case("%s on %u threads", engine_name(engine), threads);
    nearz_index *index = build(request->points, engine, threads);
    const struct query_attempt attempt = {request, engine, threads, make_table(request),
                                          search(index, request)};
    nearz_index_free(index);
    fail_in_turn(build_and_query, &attempt);
    free_table(&attempt.table);
    free_table(&attempt.expected);
}

static void a_failed_allocation_is_an_error_and_leaks_nothing(void) {
    for (unsigned threads = 1; threads <= 3; threads += 2) {
        const size_t count = threads > 1 && !is_thinned() ? 34000 : 5000;
        const nearz_points points = make_points(EQUAL_BLOCK, NEARZ_FLOAT64, count, 2);
        const nearz_points queries = make_queries(UNIFORM, NEARZ_FLOAT32, 300, 2);
        const struct request request = query_request(&points, &queries, 3);
        for (nearz_engine engine = NEARZ_ENGINE_ZCURVE; engine <= NEARZ_ENGINE_SCAN; engine++)
            check_failures(&request, engine, threads);
        free_points(&queries);
        free_points(&points);
    }
}

struct call_attempt {
    const struct setting *setting;
    enum call call;
    nearz_engine engine;
    uint64_t expected;
};

/* An index must still answer after a search of it has failed. */
static nearz_status build_and_call(const void *context) {
    const struct call_attempt *attempt = context;
    const struct setting *setting = attempt->setting;
    nearz_index *index = NULL;
    nearz_status status =
        try_build_in(setting->space, &setting->points, attempt->engine, 2, &index);
    uint64_t digest = 0;
    if (index && (status = try_call(index, attempt->call, setting, &digest)))
        CHECK_OK(try_call(index, attempt->call, setting, &digest));
    CHECK(!index || digest == attempt->expected);
    nearz_index_free(index);
    return status;
}

static void every_call_in_every_space_survives_failed_allocations(void) {
    for (size_t i = 0; i < (size_t)SETTING_COUNT * CALL_COUNT * 2; i++) {
        if (skip_case())
            continue;
        const struct setting setting = open_setting(i / 2 / CALL_COUNT);
        const enum call call = i / 2 % CALL_COUNT;
        const nearz_engine engine = i % 2 ? NEARZ_ENGINE_SCAN : NEARZ_ENGINE_ZCURVE;
        describe_case("setting %zu, call %d, %s", i / 2 / CALL_COUNT, call, engine_name(engine));
        fail_in_turn(build_and_call,
                     &(struct call_attempt){&setting, call, engine, serial_digest(call, &setting)});
        close_setting(&setting);
    }
}

enum stage {
    THROUGH_FILE,
    FIRST_REMOVAL, /* rebuilds */
    LEAF_ADD,
    SUBTREE_ADD,
    SMALL_REMOVAL,
    OWN_PREDICTION,
    THROUGH_BYTES,
    LARGE_REMOVAL, /* rebuilds, if it can */
    LAST_ADD,
    COMPACTION,
    STAGE_COUNT,
};

enum { FIRST_POINTS = 300, MOST_POINTS = 400 };

struct life {
    struct setting setting;
    nearz_engine engine;
    uint64_t *digests; /* before each stage and at the end; the first run fills them in */
};

/* Replaces the index with what was saved, unless that fails. */
static nearz_status try_reload(nearz_index **index, enum way way) {
    nearz_file_options options = nearz_file_defaults();
    options.map = way == MAPPED;
    nearz_index *loaded = NULL;
    void *bytes = NULL;
    size_t count = 0;
    nearz_status status = way ? nearz_index_save(*index, own_path(), NULL)
                              : nearz_index_save_bytes(*index, NULL, &bytes, &count);
    if (!status)
        status = way ? nearz_index_load(own_path(), &options, &loaded)
                     : nearz_index_load_bytes(bytes, count, NULL, &loaded);
    CHECK(!status == (loaded != NULL));
    nearz_free(bytes);
    if (loaded) {
        nearz_index_free(*index);
        *index = loaded;
    }
    return status;
}

static nearz_status try_stage(const struct life *life, enum stage stage, nearz_index **index) {
    static const int32_t classes[MOST_POINTS];
    const size_t given = nearz_index_id_count(*index);
    const nearz_points *points = &life->setting.points;
    const nearz_points next = {(const float *)points->data + given * points->dims,
                               stage == SUBTREE_ADD ? 40 : 3, points->dims, points->type};
    int64_t ids[MOST_POINTS];
    int32_t winners[MOST_POINTS];
    nearz_index_points(*index, NULL, ids);
    switch (stage) {
    case THROUGH_FILE:
        return try_reload(index, life->engine == NEARZ_ENGINE_KDTREE ? FROM_FILE : MAPPED);
    case THROUGH_BYTES:
        return try_reload(index, FROM_BYTES);
    case FIRST_REMOVAL:
    case SMALL_REMOVAL:
    case LARGE_REMOVAL:
        return nearz_index_remove(*index, ids + 9, stage == LARGE_REMOVAL ? 120 : 2);
    case OWN_PREDICTION:
        return nearz_classify(*index, NULL, (nearz_labels){classes, given, 1, 1}, NULL, NULL,
                              winners, NULL);
    case COMPACTION:
        return nearz_index_compact(*index);
    default:
        return nearz_index_add(*index, &next);
    }
}

/* No allocation fails or counts while this looks. */
static void check_state(const struct life *life, enum stage stage, const nearz_index *index) {
    const size_t failing = atomic_exchange(&failing_call, SIZE_MAX);
    const size_t so_far = calls;
    nearz_points queries = life->setting.queries;
    queries.count = 4;
    const struct request request = query_request(&life->setting.points, &queries, 100);
    const nearz_table table = search(index, &request);
    uint64_t digest = nearz_index_count(index) * MOST_POINTS + nearz_index_id_count(index);
    absorb(&digest, table.ids, table.rows * table.k * sizeof *table.ids);
    if (!life->digests[stage])
        life->digests[stage] = digest;
    CHECK_THAT(digest == life->digests[stage], "wrong answers before stage %d", stage);
    free_table(&table);
    calls = so_far;
    failing_call = failing;
}

/* A stage that fails must have changed nothing, and succeeds when it is tried again. */
static nearz_status live_through(const void *context) {
    const struct life *life = context;
    nearz_points first = life->setting.points;
    first.count = FIRST_POINTS;
    nearz_index *index = NULL;
    nearz_status worst = try_build_in(life->setting.space, &first, life->engine, 1, &index);
    for (enum stage stage = 0; index && stage <= STAGE_COUNT; stage++) {
        check_state(life, stage, index);
        const nearz_status status = stage < STAGE_COUNT ? try_stage(life, stage, &index) : NEARZ_OK;
        if (status) {
            worst = status;
            check_state(life, stage, index);
            CHECK_OK(try_stage(life, stage, &index));
        }
    }
    nearz_index_free(index);
    return worst;
}

static void changing_and_saving_survive_failed_allocations(void) {
    for (size_t i = 0; i < 2 * (size_t)SETTING_COUNT; i++) {
        if (skip_case())
            continue;
        uint64_t digests[STAGE_COUNT + 1] = {0};
        const nearz_engine engine = i % 2 ? NEARZ_ENGINE_SCAN : NEARZ_ENGINE_ZCURVE + i / 2 % 2;
        const struct life life = {open_setting(SETTING_COUNT - 1 - i / 2), engine, digests};
        describe_case("life %zu", i);
        CHECK_OK(live_through(&life));
        fail_in_turn(live_through, &life);
        close_setting(&life.setting);
    }
    CHECK(unlink(own_path()) == 0);
}

static void ten_thousand_builds_hold_nothing(void) {
    const nearz_points points = make_points(UNIFORM, NEARZ_FLOAT64, is_thinned() ? 40 : 200, 2);
    const size_t before = held;
    for (size_t cycle = 0; cycle < 10000; cycle++) {
        const bool spoilt = cycle % 7 == 0;
        set_value((void *)points.data, points.type, 70, spoilt ? NAN : 0.5);
        nearz_index *index = NULL;
        CHECK(try_build(&points, cycle % 4, 2, &index) == (spoilt ? NEARZ_ERROR_VALUE : NEARZ_OK));
        nearz_index_free(index);
        CHECK(held == before);
    }
    free_points(&points);
}

static nearz_status sort_by_z_value(const void *rows) {
    int64_t order[3];
    const nearz_status status =
        nearz_morton_argsort((nearz_morton_format){1, NEARZ_SIGNED, 4, 32}, rows, 3, order);
    CHECK(status || (order[0] == 1 && order[1] == 2 && order[2] == 0));
    return status;
}

static void sorting_z_values_survives_failed_allocations(void) {
    fail_in_turn(sort_by_z_value, (const int32_t[]){5, -5, 0});
}

struct list_attempt {
    nearz_points points;
    nearz_neighbor_options options;
    size_t pairs; /* 0 until the first attempt has found them */
};

static nearz_status list_neighbors(const void *context) {
    struct list_attempt *attempt = (struct list_attempt *)context;
    nearz_neighbor_pairs pairs;
    const nearz_status status = nearz_neighbor_list(&attempt->points, &attempt->options, &pairs);
    attempt->pairs = attempt->pairs ? attempt->pairs : pairs.count;
    CHECK(status ? !pairs.first : pairs.count == attempt->pairs);
    nearz_neighbor_pairs_free(&pairs);
    return status;
}

static void neighbor_lists_survive_failed_allocations(void) {
    enum { LISTED = 2600 };
    static double values[2 * LISTED];
    static int64_t groups[LISTED];
    for (size_t i = 0; i < COUNT_OF(values); i++)
        values[i] = (double)(scramble(i) % 1024) / 8;
    for (size_t i = 0; i < LISTED; i += 200)
        groups[i] = 1;
    for (size_t i = 0; i < 4; i++) {
        struct list_attempt attempt = {
            {values, LISTED, 2, NEARZ_FLOAT64}, nearz_neighbor_defaults(), 0};
        attempt.options.radius = i & 1 ? INFINITY : 1;
        attempt.options.k = i & 1;
        attempt.options.cells = i & 2 ? (const double[]){128, 0, 400, 128} : NULL;
        attempt.options.groups = groups;
        attempt.options.half = 1;
        attempt.options.threads = 2;
        CHECK_OK(list_neighbors(&attempt));
        fail_in_turn(list_neighbors, &attempt);
    }
}

/* The budget covers the result; beyond it, a search has only its threads' scratch. */
static void a_chunk_stays_near_its_budget(void) {
    enum { BUDGET = 4 << 20, SCRATCH = 1 << 20 };
    const nearz_points points = make_points(UNIFORM, NEARZ_FLOAT32, 20000, 2);
    const nearz_points queries = make_queries(UNIFORM, NEARZ_FLOAT64, 100000, 2);
    int64_t *counts = allocate(queries.count, sizeof *counts);
    nearz_index *index = build(&points, NEARZ_ENGINE_ZCURVE, 2);
    for (size_t dense = 0; dense < 2; dense++) {
        const nearz_radii radii = {&(double){dense ? 0.03 : 0.001}, 1};
        CHECK_OK(nearz_count(index, &queries, radii, NULL, counts));
        const size_t before = held;
        peak = before;
        nearz_lists lists;
        CHECK_OK(nearz_within_chunk(index, &queries, radii, counts, 0, BUDGET, NULL, &lists));
        CHECK_THAT(peak - before > BUDGET / 4 && peak - before <= BUDGET + SCRATCH,
                   "the peak is %zu", peak - before);
        nearz_lists_free(&lists);
    }
    nearz_index_free(index);
    free(counts);
    free_points(&queries);
    free_points(&points);
}

static void predictions_hold_one_block_and_survive_failed_allocations(void) {
    enum { POINTS = 3000, K = 100 };
    static double values[POINTS];
    static double results[POINTS];
    const nearz_points points = make_points(UNIFORM, NEARZ_FLOAT64, POINTS, 2);
    nearz_index *index = build(&points, NEARZ_ENGINE_AUTO, 1);
    const nearz_targets targets = {values, POINTS, 1};
    nearz_voting voting = nearz_voting_defaults();
    voting.block_bytes = 1 << 20;
    nearz_search_options options = nearz_search_defaults();
    options.max_distance = 0.1;
    for (voting.k = 0; voting.k <= K; voting.k += K) {
        nearz_status status = NEARZ_ERROR_MEMORY;
        for (size_t failing = 0; status == NEARZ_ERROR_MEMORY; failing++) {
            const size_t before = held;
            peak = before;
            calls = 0;
            failing_call = failing;
            status = voting.k ? nearz_score_targets(index, targets, &voting, &options, results)
                              : nearz_regress(index, &points, targets, &voting, &options, results);
            failing_call = SIZE_MAX;
            CHECK(held == before && peak - before < 2 * voting.block_bytes);
        }
        CHECK(status == NEARZ_OK && results[0] == 0);
    }
    nearz_index_free(index);
    free_points(&points);
}

/* The arrays are too large for malloc to recycle, so their pages start untouched. */
static void arrays_that_fit_only_one_at_a_time_are_refused(void) {
    enum { MB = 1 << 20 };
    const size_t plenty = atomic_exchange(&free_bytes, 100 * MB);
    CHECK(!nz_alloc(100, MB));
    char *first = nz_alloc(50, MB);
    CHECK(first && !nz_alloc(50, MB) && !nz_memory_fits(50 * (size_t)MB) &&
          nz_memory_fits(9 * (size_t)MB));
    /* Once it is filled, the system itself counts the first array. */
    memset(first, 1, 50 * (size_t)MB);
    char *second = nz_alloc(50, MB);
    CHECK(second && !nz_alloc(50, MB));
    nz_free(second);
    CHECK(nz_memory_fits(50 * (size_t)MB));
    nz_free(first);
    free_bytes = plenty;
}

void run_tests(void) {
    RUN(arrays_that_fit_only_one_at_a_time_are_refused);
    RUN(changing_and_saving_survive_failed_allocations);
    RUN(ten_thousand_builds_hold_nothing);
    RUN(predictions_hold_one_block_and_survive_failed_allocations);
    RUN(every_call_in_every_space_survives_failed_allocations);
    RUN(sorting_z_values_survives_failed_allocations);
    RUN(neighbor_lists_survive_failed_allocations);
    RUN(a_chunk_stays_near_its_budget);
    RUN(a_single_tree_query_allocates_nothing);
    RUN(a_failed_allocation_is_an_error_and_leaks_nothing);
    RUN(an_index_and_its_build_stay_within_the_limits);
}
