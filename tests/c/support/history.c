#include "support/history.h"

#include "support/saved.h"

#include <stdlib.h>

enum { CLASSES = 3 };

static size_t least(size_t a, size_t b) {
    return a < b ? a : b;
}

/* A few of a scene's points may lie too close together for their type. */
static bool is_accepted(nearz_status status) {
    CHECK_THAT(!status || strstr(nearz_error_message(), "underflow"), "%s", nearz_error_message());
    return !status;
}

static void set_id_count(struct history *history, size_t count) {
    struct scene *scene = &history->scene;
    scene->points.count = count;
    if (!scene->ranking.queries)
        scene->ranking.table.rows = count;
}

void start_history(struct history *history, nearz_engine engine, size_t count) {
    struct scene *scene = &history->scene;
    history->supply = scene->points.count;
    history->live = memset(allocate(history->supply, 1), 1, history->supply);
    scene->ranking.live = history->live;
    set_id_count(history, least(count, history->supply));
    const unsigned threads = 1 + (unsigned)roll(scene, 3);
    while (
        !is_accepted(try_build_in(scene->space, &scene->points, engine, threads, &history->index)))
        set_id_count(history, 1);
}

void end_history(const struct history *history) {
    nearz_index_free(history->index);
    free(history->live);
    close_scene(&history->scene);
}

/* The next points, as they are or widened. */
static nearz_points next_points(struct history *history, size_t amount) {
    const nearz_points *points = &history->scene.points;
    const nearz_points next = {
        (const char *)points->data + points->count * points->dims * bytes_of(points->type),
        least(amount, history->supply - points->count), points->dims, points->type};
    return copy_points(&next, roll(&history->scene, 4) ? points->type : NEARZ_FLOAT64);
}

static void add(struct history *history, size_t amount) {
    const nearz_points next = next_points(history, amount);
    if (is_accepted(nearz_index_add(history->index, &next)))
        set_id_count(history, history->scene.points.count + next.count);
    free_points(&next);
}

static void add_with_nan(struct history *history, size_t amount) {
    const nearz_points next = next_points(history, amount);
    if (next.count) {
        set_value((void *)next.data, next.type, roll(&history->scene, next.count * next.dims), NAN);
        CHECK_REFUSED(nearz_index_add(history->index, &next), NEARZ_ERROR_VALUE, "NaN");
    }
    free_points(&next);
}

/* Rising, with room for one more. */
static int64_t *live_ids(const struct history *history, size_t *count) {
    int64_t *ids = allocate(history->supply + 1, sizeof *ids);
    *count = 0;
    for (size_t id = 0; id < history->scene.points.count; id++)
        if (history->live[id])
            ids[(*count)++] = (int64_t)id;
    return ids;
}

static void remove_some(struct history *history, enum change change, size_t amount) {
    size_t count = 0;
    int64_t *ids = live_ids(history, &count);
    amount = least(amount, count);
    for (size_t i = 0; change >= REMOVE_SCATTERED && i < amount; i++) {
        int64_t *other = ids + i + roll(&history->scene, count - i);
        const int64_t id = *other;
        *other = ids[i];
        ids[i] = id;
    }
    int64_t *chosen = change == REMOVE_NEWEST ? ids + count - amount : ids;
    if (change == REFUSED_REMOVE) {
        const int64_t bad[] = {-1, (int64_t)history->scene.points.count, chosen[0]};
        chosen[amount] = bad[roll(&history->scene, amount ? 3 : 2)];
        CHECK_REFUSED(nearz_index_remove(history->index, chosen, amount + 1), NEARZ_ERROR_VALUE,
                      chosen[amount] == bad[2] && amount ? "twice" : "never given out");
        amount = 0;
    }
    const size_t batch = change == REMOVE_SINGLY ? 1 : amount;
    for (size_t i = 0; i < amount; i += batch)
        CHECK_OK(nearz_index_remove(history->index, chosen + i, batch));
    for (size_t i = 0; i < amount; i++)
        history->live[chosen[i]] = 0;
    free(ids);
}

void make_change(struct history *history, enum change change, size_t amount) {
    const size_t bytes = nearz_index_bytes(history->index);
    if (change == ADD_BATCH)
        add(history, amount);
    else if (change == ADD_SINGLY)
        while (amount-- > 0)
            add(history, 1);
    else if (change == REFUSED_ADD)
        add_with_nan(history, amount);
    else if (change == COMPACT)
        CHECK_OK(nearz_index_compact(history->index));
    else if (change == RELOAD)
        history->index = reload(history->index, amount % WAY_COUNT);
    else
        remove_some(history, change, amount);
    CHECK(change < REFUSED_ADD || nearz_index_bytes(history->index) == bytes);
}

struct forecast {
    int32_t *winners;
    double *means;
    double accuracies[5];
};

/* Each row's label and value follow from `ids[row]`, or without those from the row's number. */
static struct forecast predict(const nearz_index *index, const nearz_points *queries,
                               const int64_t *ids, const nearz_voting *voting) {
    const size_t count = nearz_index_id_count(index);
    const size_t rows = queries ? queries->count : count;
    int32_t *classes = allocate(count, sizeof *classes);
    double *values = allocate(count, sizeof *values);
    for (size_t row = 0; row < count; row++) {
        values[row] = draw(5, ids ? (size_t)ids[row] : row, 0);
        classes[row] = (int32_t)(values[row] * CLASSES);
    }
    const nearz_labels labels = {classes, count, 1, CLASSES};
    struct forecast made = {allocate(rows, sizeof(int32_t)), allocate(rows, sizeof(double)), {0}};
    CHECK_OK(nearz_classify(index, queries, labels, voting, NULL, made.winners, NULL));
    CHECK_OK(
        nearz_regress(index, queries, (nearz_targets){values, count, 1}, voting, NULL, made.means));
    if (!queries)
        CHECK_OK(nearz_score_labels(index, labels, voting, NULL, made.accuracies));
    free(values);
    free(classes);
    return made;
}

static bool are_same(double a, double b) {
    return a == b || (isnan(a) && isnan(b));
}

static void compare_predictions(struct history *history, const nearz_index *fresh,
                                const int64_t *ids) {
    const struct ranking *ranking = &history->scene.ranking;
    nearz_voting voting = nearz_voting_defaults();
    voting.weighting = roll(&history->scene, 2);
    const struct forecast found = predict(history->index, ranking->queries, NULL, &voting);
    const struct forecast expected = predict(fresh, ranking->queries, ids, &voting);
    for (size_t row = 0, place = 0; row < ranking->table.rows; row++) {
        const bool asked = ranking->queries || history->live[row];
        CHECK_THAT(found.winners[row] == (asked ? expected.winners[place] : -1) &&
                       are_same(found.means[row], asked ? expected.means[place] : NAN),
                   "the prediction for row %zu differs", row);
        place += asked;
    }
    for (size_t i = 0; i < COUNT_OF(found.accuracies); i++)
        CHECK(are_same(found.accuracies[i], expected.accuracies[i]));
    free(found.winners);
    free(found.means);
    free(expected.winners);
    free(expected.means);
}

void check_history(struct history *history) {
    struct scene *scene = &history->scene;
    size_t count = 0;
    int64_t *ids = live_ids(history, &count);
    CHECK(nearz_index_count(history->index) == count &&
          nearz_index_id_count(history->index) == scene->points.count);
    ask_everything(scene, history->index);

    const size_t row_bytes = scene->points.dims * bytes_of(scene->points.type);
    char *rows = allocate(count, row_bytes);
    int64_t *listed = allocate(count, sizeof *listed);
    nearz_index_points(history->index, rows, listed);
    const bool may_wrap = scene->space.periods || scene->space.metric == NEARZ_METRIC_HAVERSINE;
    for (size_t i = 0; i < count; i++) {
        const char *given = (const char *)scene->points.data + (size_t)ids[i] * row_bytes;
        CHECK(listed[i] == ids[i]);
        CHECK(may_wrap || memcmp(rows + i * row_bytes, given, row_bytes) == 0);
        memcpy(rows + i * row_bytes, given, row_bytes);
    }
    const nearz_points remaining = {rows, count, scene->points.dims, scene->points.type};
    nearz_index *fresh = NULL;
    if (is_accepted(try_build_in(scene->space, &remaining, NEARZ_ENGINE_KDTREE, 1, &fresh)))
        compare_predictions(history, fresh, ids);
    nearz_index_free(fresh);
    free(listed);
    free(rows);
    free(ids);
}
