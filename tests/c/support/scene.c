#include "support/scene.h"

#include <stdio.h>
#include <stdlib.h>

enum box { OPEN, TIGHT_BOX /* most points must be wrapped, and floats round */, ROOMY_BOX };

static const struct {
    nearz_metric metric;
    enum box box;
    double p;
} spaces[SPACE_COUNT] = {
    {NEARZ_METRIC_EUCLIDEAN, OPEN, 0},      {NEARZ_METRIC_EUCLIDEAN, TIGHT_BOX, 0},
    {NEARZ_METRIC_EUCLIDEAN, ROOMY_BOX, 0}, {NEARZ_METRIC_MANHATTAN, OPEN, 0},
    {NEARZ_METRIC_MANHATTAN, TIGHT_BOX, 0}, {NEARZ_METRIC_CHEBYSHEV, OPEN, 0},
    {NEARZ_METRIC_CHEBYSHEV, ROOMY_BOX, 0}, {NEARZ_METRIC_MINKOWSKI, OPEN, 1.5},
    {NEARZ_METRIC_MINKOWSKI, OPEN, 400},    {NEARZ_METRIC_MINKOWSKI, TIGHT_BOX, 3},
    {NEARZ_METRIC_COSINE, OPEN, 0},         {NEARZ_METRIC_HAVERSINE, OPEN, 0},
};

size_t roll(struct scene *scene, size_t sides) {
    return scramble(scene->dice++) % sides;
}

/* Cosine takes no zero vectors, and haversine no latitudes beyond the poles. */
static void fit_to_metric(nearz_metric metric, const nearz_points *points) {
    for (size_t at = 0; at < points->count * points->dims; at++) {
        double value = value_at(points->data, points->type, at);
        if (metric == NEARZ_METRIC_HAVERSINE)
            value = at % 2 ? value * 180 : remainder(value * 45, 180);
        if (metric == NEARZ_METRIC_COSINE && at % points->dims == 0 && fabs(value) < 1e-30)
            value = -1;
        set_value((void *)points->data, points->type, at, value);
    }
}

static void choose_periods(struct scene *scene, enum box box) {
    const nearz_points *points = &scene->points;
    const size_t open_axis = 1 + roll(scene, 2 * points->dims);
    for (size_t axis = 0; axis < points->dims; axis++) {
        double largest = 0;
        for (size_t at = axis; at < points->count * points->dims; at += points->dims)
            largest = fmax(largest, fabs(value_at(points->data, points->type, at)));
        const double period = box == TIGHT_BOX ? 0.3 * largest : exp2(ceil(log2(largest)));
        scene->periods[axis] = axis == open_axis ? 0 : period;
    }
    scene->space.periods = scene->periods;
}

/* Mostly a reported distance, which must find its neighbour, or the next double below. */
static double choose_radius(struct scene *scene, const struct ranking *ranking, size_t row) {
    const size_t kind = roll(scene, 16);
    const double reported =
        ranked_distance(ranking, row, roll(scene, kind % 3 ? 12 : 1 + scene->points.count));
    return kind == 0 ? 0 : kind == 1 ? INFINITY : kind < 6 ? nextafter(reported, 0) : reported;
}

static nearz_search_options choose_options(struct scene *scene, uint8_t *mask) {
    static const size_t caps[] = {SIZE_MAX, SIZE_MAX, SIZE_MAX, 0, 1, 5, 40};
    static const double shown[] = {0, 0.03, 0.2, 0.5, 0.5, 0.97};
    nearz_search_options options = nearz_search_defaults();
    const double share = shown[roll(scene, COUNT_OF(shown))];
    for (size_t id = 0; id < scene->points.count; id++)
        mask[id] = draw(3, id, 0) < share ? 1 + id % 255 : 0;
    options.mask = roll(scene, 2) ? mask : NULL;
    options.mask_count = scene->points.count;
    options.max_count = caps[roll(scene, COUNT_OF(caps))];
    options.order = roll(scene, 3);
    options.omit_distances = !roll(scene, 4);
    options.threads = 1 + roll(scene, 4);
    return options;
}

static void ask_by_distance(struct scene *scene, const nearz_index *index) {
    const struct ranking *ranking = &scene->ranking;
    static const size_t ks[] = {1, 2, 5, 16, 33, 140};
    const size_t rows = ranking->table.rows;
    uint8_t *mask = allocate(scene->points.count, 1);
    double *each = allocate(rows, sizeof *each);
    for (size_t row = 0; row < rows; row++)
        each[row] = choose_radius(scene, ranking, row);
    double steps[5];
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        steps[i] = choose_radius(scene, ranking, roll(scene, rows + !rows));
    const nearz_radii radii[] = {{steps, 1}, {each, rows}};

    struct trial trial = {index, ranking, choose_options(scene, mask)};
    trial.options.max_distance = roll(scene, 3) ? INFINITY : steps[1];
    judge_nearest(&trial, ks[roll(scene, COUNT_OF(ks))], roll(scene, 2));
    judge_counts(&trial, radii[roll(scene, 2)]);
    judge_neighborhoods(&trial, roll(scene, 2) * ks[roll(scene, COUNT_OF(ks))], roll(scene, 2));
    judge_lists(&trial, radii[roll(scene, 2)]);
    trial.options = choose_options(scene, mask);
    judge_chunks(&trial, radii[roll(scene, 2)], (size_t)1 << roll(scene, 22));
    judge_pair_counts(&trial, (nearz_radii){steps, roll(scene, 1 + COUNT_OF(steps))});
    if (!ranking->queries)
        judge_pairs(&trial, steps[2]);
    free(each);
    free(mask);
}

/* The image nearest to zero, which is exact. */
static double on_circle(double value, double period) {
    const double rest = remainder(value, period);
    return rest == period / 2 ? -rest : rest;
}

static bool is_between(double value, double low, double high, double period) {
    if (period == 0 || isinf(high))
        return low <= value && value <= high;
    value = on_circle(value, period);
    const double from = on_circle(low, period);
    const double to = on_circle(high, period);
    const bool above = value >= from;
    const bool below = value <= to;
    const bool crosses_seam = from > to;
    return high - low >= period || (crosses_seam ? above || below : above && below);
}

/* Bounds are coordinates of points, to show that they are inclusive. */
static void ask_in_box(struct scene *scene, const nearz_index *index) {
    const nearz_points *points = &scene->points;
    const size_t dims = points->dims;
    double low[MOST_DIMS];
    double high[MOST_DIMS];
    for (size_t axis = 0; axis < dims; axis++) {
        const bool bounded = points->count && roll(scene, dims) < 2;
        double ends[2] = {-INFINITY, INFINITY};
        for (size_t i = 0; bounded && i < 2; i++)
            ends[i] =
                value_at(points->data, points->type, roll(scene, points->count) * dims + axis);
        const bool swapped = scene->periods[axis] == 0 && ends[0] > ends[1];
        low[axis] = ends[swapped];
        high[axis] = ends[!swapped];
    }
    uint8_t *mask = allocate(points->count, 1);
    const nearz_search_options options = choose_options(scene, mask);
    nearz_lists lists;
    CHECK_OK(nearz_in_box(index, low, high, &options, &lists));
    int64_t count = 0;
    for (size_t id = 0; id < points->count; id++) {
        bool inside = is_live(&scene->ranking, id) && (!options.mask || mask[id]);
        for (size_t axis = 0; axis < dims; axis++)
            inside &= is_between(value_at(points->data, points->type, id * dims + axis), low[axis],
                                 high[axis], scene->periods[axis]);
        CHECK_THAT(!inside || (count < lists.offsets[1] && lists.ids[count++] == (int64_t)id),
                   "the box lacks point %zu", id);
    }
    CHECK(lists.rows == 1 && lists.offsets[0] == 0 && lists.offsets[1] == count &&
          !lists.distances);
    nearz_lists_free(&lists);
    free(mask);
}

void ask_everything(struct scene *scene, const nearz_index *index) {
    ask_by_distance(scene, index);
    ask_in_box(scene, index);
}

void open_scene(struct scene *scene, size_t number, enum shape shape, size_t count,
                size_t queries) {
    static const size_t all_dims[] = {1, 2, 2, 3, 3, 4, 5, 6, 9, MOST_DIMS};
    const size_t kind = number % SPACE_COUNT;
    const nearz_metric metric = spaces[kind].metric;
    *scene = (struct scene){{metric, spaces[kind].p, NULL}, .dice = scramble(number << 20 | count)};
    const size_t dims =
        metric == NEARZ_METRIC_HAVERSINE ? 2 : all_dims[roll(scene, COUNT_OF(all_dims))];
    scene->points = make_points(shape, roll(scene, 3) ? NEARZ_FLOAT32 : NEARZ_FLOAT64, count, dims);
    scene->queries =
        make_queries(shape, roll(scene, 2) ? NEARZ_FLOAT32 : NEARZ_FLOAT64, queries, dims);
    fit_to_metric(metric, &scene->points);
    fit_to_metric(metric, &scene->queries);
    if (spaces[kind].box)
        choose_periods(scene, spaces[kind].box);
    if (metric == NEARZ_METRIC_HAVERSINE)
        scene->periods[1] = 360;
    describe_points(shape, &scene->points);
    (void)snprintf(scene->name, sizeof scene->name,
                   "scene %zu: space %zu, %.60s, %zu float%zu queries", number, kind, case_name(),
                   queries, 8 * bytes_of(scene->queries.type));
    describe_case("%s", scene->name);
    scene->ranking = rank_points(scene->space, &scene->points, queries ? &scene->queries : NULL,
                                 queries ? queries : count);
}

void close_scene(const struct scene *scene) {
    free_table(&scene->ranking.table);
    free_points(&scene->queries);
    free_points(&scene->points);
}
