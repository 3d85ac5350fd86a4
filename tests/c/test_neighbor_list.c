/* Neighbour lists. Coordinates are small multiples of 1/8, so a plain loop is exact and many
 * distances tie. The Python tests cover rounding. */
#include "support/check.h"

#include <stdlib.h>

enum { MOST_SHIFT = 9 };

static const double slanted[9] = {2, 0, 0, 4.5, 2, 0, -1, 0.5, 2.5};

static double *scatter(size_t count, size_t eighths) {
    double *values = allocate(3 * count, sizeof *values);
    for (size_t i = 0; i < 3 * count; i++)
        values[i] = (double)(scramble(i + count) % eighths) / 8 - 1;
    return values;
}

static double distance_of(const double *points, const double *cell, int64_t first, int64_t second,
                          const int32_t *shifts) {
    double sum = 0;
    for (size_t axis = 0; axis < 3; axis++) {
        double part = points[3 * second + axis] - points[3 * first + axis];
        for (size_t i = 0; i < 3; i++)
            part += shifts[i] * cell[3 * i + axis];
        sum += part * part;
    }
    return sqrt(sum);
}

/* Counts a point's neighbours, where no shift beyond `most` can bring one within the radius. */
static size_t count_plainly(const nearz_points *points, const nearz_neighbor_options *options,
                            int64_t first, int32_t most) {
    const int32_t side = 2 * most + 1;
    size_t count = 0;
    for (int64_t second = 0; second < (int64_t)points->count; second++) {
        for (int32_t i = 0; i < side * side * side; i++) {
            const int32_t shifts[3] = {i / side / side - most, i / side % side - most,
                                       i % side - most};
            bool allowed = !options->groups || options->groups[first] == options->groups[second];
            for (size_t axis = 0; options->periodic && axis < 3; axis++)
                allowed &= options->periodic[axis] || !shifts[axis];
            count += allowed && distance_of(points->data, options->cells, first, second, shifts) <=
                                    options->radius;
        }
    }
    return count - 1;
}

static bool comes_after_the_last(const nearz_neighbor_pairs *pairs, size_t i) {
    const double *distances = pairs->distances;
    if (distances[i - 1] != distances[i])
        return distances[i - 1] < distances[i];
    if (pairs->second[i - 1] != pairs->second[i])
        return pairs->second[i - 1] < pairs->second[i];
    for (size_t at = 3 * i; at < 3 * i + 3; at++)
        if (pairs->shifts[at - 3] != pairs->shifts[at])
            return pairs->shifts[at - 3] < pairs->shifts[at];
    return false;
}

static void check_same_pairs(const nearz_neighbor_pairs *a, size_t from,
                             const nearz_neighbor_pairs *b, size_t to, size_t count) {
    CHECK(from + count <= a->count && to + count <= b->count);
    CHECK(!memcmp(a->first + from, b->first + to, count * sizeof *a->first));
    CHECK(!memcmp(a->second + from, b->second + to, count * sizeof *a->second));
    CHECK(!memcmp(a->shifts + 3 * from, b->shifts + 3 * to, 3 * count * sizeof *a->shifts));
    for (size_t i = 0; i < count; i++)
        CHECK(((double *)a->distances)[from + i] == ((double *)b->distances)[to + i]);
}

static void check_list(const nearz_points *points, nearz_neighbor_options options, int32_t most) {
    enum { K = 6 };
    nearz_neighbor_pairs full;
    nearz_neighbor_pairs other;
    options.threads = 1;
    CHECK_OK(nearz_neighbor_list(points, &options, &full));
    options.threads = 4;
    CHECK_OK(nearz_neighbor_list(points, &options, &other));
    CHECK(full.count > 0 && other.count == full.count && full.type == NEARZ_FLOAT64);
    check_same_pairs(&full, 0, &other, 0, full.count);
    nearz_neighbor_pairs_free(&other);
    options.half = 1;
    CHECK_OK(nearz_neighbor_list(points, &options, &other));
    CHECK(2 * other.count == full.count);
    nearz_neighbor_pairs_free(&other);
    options.half = 0;
    options.k = K;
    CHECK_OK(nearz_neighbor_list(points, &options, &other));

    size_t at = 0;
    size_t nearest_at = 0;
    for (int64_t first = 0; first < (int64_t)points->count; first++) {
        const size_t begin = at;
        for (; at < full.count && full.first[at] == first; at++) {
            const double distance = ((double *)full.distances)[at];
            CHECK(distance <= options.radius && (at == begin || comes_after_the_last(&full, at)));
            CHECK(distance == distance_of(points->data, options.cells, first, full.second[at],
                                          full.shifts + 3 * at));
        }
        if (first % ((int64_t)points->count / 8 + 1) == 0)
            CHECK(at - begin == count_plainly(points, &options, first, most));
        const size_t kept = at - begin < K ? at - begin : K;
        check_same_pairs(&full, begin, &other, nearest_at, kept);
        nearest_at += kept;
    }
    CHECK(at == full.count && nearest_at == other.count);
    nearz_neighbor_pairs_free(&other);
    nearz_neighbor_pairs_free(&full);
}

static void small_cells_have_every_image(void) {
    for (unsigned flags = 0; flags < 8; flags++) {
        const uint8_t periodic[3] = {flags & 1, flags & 2, flags & 4};
        describe_case("periodic flags %u", flags);
        double *values = scatter(4 + flags, 24);
        nearz_neighbor_options options = nearz_neighbor_defaults();
        options.radius = 3;
        options.cells = slanted;
        options.periodic = periodic;
        check_list(&(nearz_points){values, 4 + flags, 3, NEARZ_FLOAT64}, options, MOST_SHIFT);
        free(values);
    }
}

static void large_and_small_groups_share_the_threads(void) {
    enum { COUNT = 6000 };
    static const double cell[9] = {16, 0, 0, 3, 16, 0, -2, 1, 16};
    double *values = scatter(COUNT, 128);
    int64_t *groups = allocate(COUNT, sizeof *groups);
    for (size_t i = 0; i < COUNT; i++)
        groups[i] = i % 4 ? 5 : (int64_t)(scramble(i) % 20 * 2);
    for (uint8_t flag = 0; flag < 2; flag++) {
        nearz_neighbor_options options = nearz_neighbor_defaults();
        options.radius = 2;
        options.cells = cell;
        options.periodic = (const uint8_t[]){flag, flag, flag};
        options.groups = groups;
        check_list(&(nearz_points){values, COUNT, 3, NEARZ_FLOAT64}, options, 2);
    }
    free(groups);
    free(values);
}

static void narrow_points_count_as_doubles(void) {
    const nearz_points points = {(const int8_t[]){-128, 0, 127}, 3, 1, NEARZ_INT8};
    nearz_neighbor_options options = nearz_neighbor_defaults();
    options.k = 1;
    nearz_neighbor_pairs pairs;
    CHECK_OK(nearz_neighbor_list(&points, &options, &pairs));
    CHECK(pairs.count == 3 && pairs.type == NEARZ_FLOAT64 && !pairs.shifts);
    CHECK(((double *)pairs.distances)[0] == 128 && pairs.second[1] == 2);
    nearz_neighbor_pairs_free(&pairs);
}

static int cancel_when_due(void *reports_left, size_t done, size_t total) {
    CHECK(done <= total);
    return (*(size_t *)reports_left)-- == 0;
}

static void a_cancelled_call_has_no_result(void) {
    double *values = scatter(3000, 24);
    nearz_neighbor_options options = nearz_neighbor_defaults();
    options.radius = 0.2;
    options.cells = slanted;
    options.progress = cancel_when_due;
    for (size_t report = 0; report < 2; report++) {
        size_t left = report;
        options.progress_context = &left;
        nearz_neighbor_pairs pairs;
        CHECK_REFUSED(
            nearz_neighbor_list(&(nearz_points){values, 3000, 3, NEARZ_FLOAT64}, &options, &pairs),
            NEARZ_CANCELLED, "cancelled");
        CHECK(!pairs.count && !pairs.first && !pairs.second && !pairs.shifts && !pairs.distances);
    }
    free(values);
}

static void misuse_is_refused(void) {
    const nearz_points points = {(const double[6]){0}, 2, 3, NEARZ_FLOAT64};
    nearz_neighbor_options options = nearz_neighbor_defaults();
    nearz_neighbor_pairs pairs;
    CHECK_REFUSED(nearz_neighbor_list(NULL, &options, &pairs), NEARZ_ERROR_ARGUMENT, "points");
    CHECK_REFUSED(nearz_neighbor_list(&points, NULL, &pairs), NEARZ_ERROR_ARGUMENT, "options");
    CHECK_REFUSED(nearz_neighbor_list(&points, &options, NULL), NEARZ_ERROR_ARGUMENT, "result");
    options.cell_count = 1;
    CHECK_REFUSED(nearz_neighbor_list(&points, &options, &pairs), NEARZ_ERROR_ARGUMENT, "a cell");
    options.cells = slanted;
    CHECK_REFUSED(nearz_neighbor_list(&points, &options, &pairs), NEARZ_ERROR_MEMORY, "radius");
    options.groups = (const int64_t[]){0, 1};
    CHECK_REFUSED(nearz_neighbor_list(&points, &options, &pairs), NEARZ_ERROR_VALUE, "groups");
    CHECK(nearz_last_error()->row == 1);
    options.cell_type = 0;
    CHECK_REFUSED(nearz_neighbor_list(&points, &options, &pairs), NEARZ_ERROR_ARGUMENT, "cells");
    nearz_neighbor_pairs_free(NULL);
}

void run_tests(void) {
    RUN(small_cells_have_every_image);
    RUN(large_and_small_groups_share_the_threads);
    RUN(narrow_points_count_as_doubles);
    RUN(a_cancelled_call_has_no_result);
    RUN(misuse_is_refused);
}
