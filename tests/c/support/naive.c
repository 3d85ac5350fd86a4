#include "support/naive.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

struct candidate {
    double unrooted;
    size_t id;
    bool tiny; /* its plain sum underflowed, and `unrooted` is that of the scaled differences */
};

/* A double has enough bits that rounding its sum or product of floats gives float arithmetic. */
static double rounded(double value, bool single) {
    return single ? (float)value : value;
}

static double wrapped(double value, double period, bool single) {
    return rounded(value >= -period / 2 && value < period ? value : remainder(value, period),
                   single);
}

/* The lesser of high - low and its distance from the period, each rounded once. */
static double nearest_image(double high, double low, double period, bool single) {
    const double direct = high - low;
    const double lost = single                    ? 0
                        : fabs(high) >= fabs(low) ? (high - direct) - low
                                                  : high - (direct + low);
    return rounded(fmin(direct, fabs((direct - period) + lost)), single);
}

double gap_between(const struct request *request, size_t row, size_t id, size_t axis) {
    const nearz_points *points = request->points;
    const nearz_points *queries = request->queries ? request->queries : points;
    const bool single = points->type == NEARZ_FLOAT32 && queries->type == NEARZ_FLOAT32;
    const double period = request->space.periods ? request->space.periods[axis] : 0;
    double from = value_at(queries->data, queries->type, row * points->dims + axis);
    double to = value_at(points->data, points->type, id * points->dims + axis);
    if (period == 0)
        return rounded(fabs(from - to), single);
    from = wrapped(from, period, single);
    to = wrapped(to, period, single);
    return nearest_image(fmax(from, to), fmin(from, to), period, single);
}

static double minus_product(const struct request *request, size_t row, size_t id, bool single) {
    const nearz_points *points = request->points;
    const nearz_points *queries = request->queries ? request->queries : points;
    double sum = 0;
    for (size_t axis = 0; axis < points->dims; axis++) {
        const double product = value_at(queries->data, queries->type, row * points->dims + axis) *
                               value_at(points->data, points->type, id * points->dims + axis);
        sum = rounded(sum - rounded(product, single), single);
    }
    return sum;
}

static double unrooted_between(const struct request *request, size_t row, size_t id, bool single,
                               double scale) {
    const nearz_metric metric = request->space.metric;
    if (metric == NEARZ_METRIC_INNER_PRODUCT)
        return minus_product(request, row, id, single);
    double sum = 0;
    for (size_t axis = 0; axis < request->points->dims; axis++) {
        const double gap = gap_between(request, row, id, axis) * scale;
        const double term = metric == NEARZ_METRIC_EUCLIDEAN ? rounded(gap * gap, single) : gap;
        sum = metric == NEARZ_METRIC_CHEBYSHEV ? fmax(sum, term) : rounded(sum + term, single);
    }
    return sum;
}

static double tiny_scale(bool single) {
    return single ? 0x1p86 : 0x1p563;
}

static struct candidate measure(const struct request *request, size_t row, size_t id, bool single) {
    const double least = single ? FLT_MIN : DBL_MIN;
    const double scale = tiny_scale(single);
    const double plain = unrooted_between(request, row, id, single, 1);
    if (request->space.metric != NEARZ_METRIC_EUCLIDEAN || plain >= least)
        return (struct candidate){plain, id, false};
    const double scaled = unrooted_between(request, row, id, single, scale);
    return (struct candidate){fmin(scaled, least * scale * scale), id, true};
}

static double reported(const struct request *request, struct candidate found, bool single) {
    if (request->space.metric != NEARZ_METRIC_EUCLIDEAN)
        return found.unrooted;
    return rounded(sqrt(found.unrooted) / (found.tiny ? tiny_scale(single) : 1), single);
}

static bool is_farther(struct candidate a, struct candidate b) {
    return a.tiny == b.tiny ? a.unrooted > b.unrooted : b.tiny;
}

/* Keeps the k best in order, in room for one more. Ids rise, so a tie stays behind. */
static size_t insert(struct candidate *best, size_t count, size_t k, struct candidate candidate) {
    size_t place = count;
    while (place > 0 && is_farther(best[place - 1], candidate))
        place--;
    if (place == k)
        return count;
    memmove(best + place + 1, best + place, (count - place) * sizeof *best);
    best[place] = candidate;
    return count < k ? count + 1 : k;
}

static void answer_row(const struct request *request, size_t row, const nearz_table *answer) {
    const nearz_points *points = request->points;
    const bool single = answer->type == NEARZ_FLOAT32;
    const size_t self = request->queries ? SIZE_MAX : request->first + row;
    struct candidate *best = allocate(request->k + 1, sizeof *best);
    size_t count = 0;
    if (!request->queries && request->self == NEARZ_SELF_FIRST)
        best[count++] = (struct candidate){0, self, true};
    for (size_t id = 0; id < points->count; id++) {

        if (id != self)
            count =
                insert(best, count, request->k, measure(request, request->first + row, id, single));
    }
    for (size_t rank = 0; rank < request->k; rank++) {
        const double distance = rank < count ? reported(request, best[rank], single) : INFINITY;
        const bool present = rank < count && distance <= request->options.max_distance;
        set_value(answer->distances, answer->type, rank, present ? distance : INFINITY);
        answer->ids[rank] = (int64_t)(present ? best[rank].id : points->count);
    }
    free(best);
}

nearz_table naive_table(const struct request *request) {
    const nearz_table table = make_table(request);
    for (size_t row = 0; row < table.rows; row++) {
        nearz_table one_row = table;
        one_row.distances = (char *)table.distances + row * table.k * bytes_of(table.type);
        one_row.ids += row * table.k;
        answer_row(request, row, &one_row);
    }
    return table;
}

void check_against_naive(const char *who, const struct request *request, const nearz_table *table,
                         size_t rows) {
    struct request one_row = *request;
    one_row.rows = 1;
    const nearz_table answer = make_table(&one_row);
    const size_t step = table->rows / rows + 1;
    for (size_t row = (table->rows + step - 1) % step; row < table->rows; row += step) {
        answer_row(request, row, &answer);
        check_same_row(who, table, row, &answer, 0);
    }
    free_table(&answer);
}
