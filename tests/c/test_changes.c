/* After any changes, an index answers as a fresh one of the remaining points would. */
#include "support/history.h"

#include <stdlib.h>

static void take_step(struct history *history, enum change change, size_t amount) {
    describe_case("%s, by %s: change %d of %zu to %zu points with %zu ids", history->scene.name,
                  engine_name(nearz_index_engine(history->index)), change, amount,
                  nearz_index_count(history->index), history->scene.points.count);
    make_change(history, change, amount);
    check_history(history);
}

/* Each space with each engine, AUTO among them. */
static bool begin(struct history *history, size_t number, size_t supply, size_t queries,
                  size_t count) {
    if (skip_case())
        return false;
    open_scene(&history->scene, number, scramble(number) % SHAPE_COUNT, supply, queries);
    start_history(history, number / SPACE_COUNT % 4, count);
    return true;
}

static void take_any_steps(struct history *history, size_t steps, size_t most) {
    struct scene *scene = &history->scene;
    while (steps-- > 0) {
        const size_t change = roll(scene, CHANGE_COUNT + 4);
        take_step(history, change < CHANGE_COUNT ? change : change % 2,
                  1 + roll(scene, roll(scene, 3) ? most : 4));
    }
}

static void from_empty_to_empty_and_on(void) {
    static const size_t steps[][2] = {{RELOAD, 2},         {ADD_SINGLY, 1},     {REMOVE_OLDEST, 1},
                                      {ADD_SINGLY, 32},    {ADD_SINGLY, 1},     {ADD_BATCH, 40},
                                      {REMOVE_SINGLY, 72}, {REMOVE_NEWEST, 1},  {COMPACT, 0},
                                      {RELOAD, 1},         {REFUSED_ADD, 2},    {ADD_BATCH, 45},
                                      {REMOVE_OLDEST, 5},  {REMOVE_OLDEST, 40}, {ADD_SINGLY, 3}};
    struct history history;
    for (size_t i = 0; i < 8 * (size_t)SPACE_COUNT; i++) {
        if (!begin(&history, i, 125, i < 4 * (size_t)SPACE_COUNT ? 0 : 9, 0))
            continue;
        for (size_t step = 0; step < COUNT_OF(steps); step++)
            take_step(&history, steps[step][0], steps[step][1]);
        end_history(&history);
    }
}

static void any_changes_with_the_own_points_as_queries(void) {
    struct history history;
    for (size_t i = 0; i < 4 * (size_t)SPACE_COUNT; i++) {
        if (!begin(&history, i, 200, 0, i % 5 * 25))
            continue;
        take_any_steps(&history, is_thinned() ? 5 : 12, 40);
        end_history(&history);
    }
}

/* Enough points for several subtrees between rebuilds, and for a scan to have codes. */
static void any_changes_to_a_larger_index(void) {
    struct history history;
    for (size_t i = 0; i < 4 * (size_t)SPACE_COUNT; i++) {
        if (!begin(&history, i, 2000, i % 5 < 4 ? 1 + i % 7 : 64, i % 7 < 6 ? 1300 : 230))
            continue;
        take_any_steps(&history, is_thinned() ? 12 : 24, 90);
        end_history(&history);
    }
}

/* The reference is a fresh index of every point, with those outside the window hidden. */
static void check_window(const nearz_index *index, const nearz_points *points, size_t first) {
    uint8_t *mask = allocate(points->count, 1);
    memset(mask, 0, first);
    nearz_index *fresh = build(points, NEARZ_ENGINE_KDTREE, 1);
    struct request request = graph_request(points, 4);
    request.rows = 300;
    request.first = points->count - request.rows;
    struct request masked = request;
    masked.options.mask = mask;
    masked.options.mask_count = points->count;
    const nearz_table expected = search(fresh, &masked);
    check_search("a window", index, &request, &expected);
    free_table(&expected);
    nearz_index_free(fresh);
    free(mask);
}

static void slide_window(const nearz_points *all, nearz_engine engine, size_t width, size_t step) {
    const size_t row_bytes = all->dims * bytes_of(all->type);
    nearz_points given = {all->data, width, all->dims, all->type};
    nearz_index *index = build(&given, engine, 2);
    const size_t fresh_bytes = nearz_index_bytes(index);
    int64_t *ids = allocate(step, sizeof *ids);
    for (; given.count + step <= all->count; given.count += step) {
        const char *next = (const char *)all->data + given.count * row_bytes;
        for (size_t i = 0; i < step; i++)
            ids[i] = (int64_t)(given.count - width + i);
        CHECK_OK(nearz_index_add(index, &(nearz_points){next, step, all->dims, all->type}));
        CHECK_OK(nearz_index_remove(index, ids, step));
        CHECK_THAT(nearz_index_bytes(index) < 4 * fresh_bytes, "%zu bytes have become %zu",
                   fresh_bytes, nearz_index_bytes(index));
    }
    check_window(index, &given, given.count - width);
    free(ids);
    nearz_index_free(index);
}

static void memory_follows_a_sliding_window(void) {
    static const size_t sizes[][2] = {{1000, 1}, {2000, 150}, {40000, 37}};
    const nearz_points all = make_points(SORTED, NEARZ_FLOAT32, is_thinned() ? 8000 : 60000, 3);
    for (size_t i = 0; i < 3 * COUNT_OF(sizes) && sizes[i / 3][0] < all.count; i++) {
        const nearz_engine engine = NEARZ_ENGINE_ZCURVE + i % 3;
        describe_case("%s, %zu at a time", engine_name(engine), sizes[i / 3][1]);
        if (!skip_case())
            slide_window(&all, engine, sizes[i / 3][0], sizes[i / 3][1]);
    }
    free_points(&all);
}

static void bad_changes_are_named(void) {
    const nearz_points points = make_points(UNIFORM, NEARZ_FLOAT32, 100, 1);
    nearz_index *index = build(&points, NEARZ_ENGINE_ZCURVE, 1);
    const struct {
        nearz_points points;
        nearz_status status;
        const char *words;
    } adds[] = {
        {{points.data, 1, 2, NEARZ_FLOAT32}, NEARZ_ERROR_ARGUMENT, "2 dimensions"},
        {{NULL, 1, 1, NEARZ_FLOAT32}, NEARZ_ERROR_ARGUMENT, "NULL"},
        {{(const double[]){0.5, 0.1}, 2, 1, NEARZ_FLOAT64}, NEARZ_ERROR_VALUE, "row 1 has 0.1"},
        {{(const float[]){0, INFINITY}, 2, 1, NEARZ_FLOAT32}, NEARZ_ERROR_VALUE, "row 1 has inf"},
        {{(const float[]){1e30F}, 1, 1, NEARZ_FLOAT32}, NEARZ_ERROR_RANGE, "overflow"},
        {{points.data, NEARZ_MAX_POINTS - 99, 1, NEARZ_FLOAT32}, NEARZ_ERROR_LIMIT, "too many"},
    };
    for (size_t i = 0; i < COUNT_OF(adds); i++)
        CHECK_REFUSED(nearz_index_add(index, &adds[i].points), adds[i].status, adds[i].words);
    CHECK_OK(nearz_index_remove(index, (const int64_t[]){7}, 1));
    CHECK_REFUSED(nearz_index_remove(index, (const int64_t[]){8, 7}, 2), NEARZ_ERROR_VALUE,
                  "row 1 has the id 7, which is already removed");
    CHECK_REFUSED(nearz_index_remove(index, NULL, 1), NEARZ_ERROR_ARGUMENT, "NULL");
    CHECK_REFUSED(nearz_index_add(NULL, &points), NEARZ_ERROR_ARGUMENT, "NULL");
    CHECK_REFUSED(nearz_index_compact(NULL), NEARZ_ERROR_ARGUMENT, "NULL");
    CHECK(nearz_index_count(index) == 99 && nearz_index_id_count(index) == 100);
    nearz_index_free(index);
    free_points(&points);
}

void run_tests(void) {
    RUN(bad_changes_are_named);
    RUN(from_empty_to_empty_and_on);
    RUN(any_changes_with_the_own_points_as_queries);
    RUN(any_changes_to_a_larger_index);
    RUN(memory_follows_a_sliding_window);
}
