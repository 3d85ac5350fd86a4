#include "support/ranking.h"

#include <float.h>

static const long double degree = 3.14159265358979323846264338327950288L / 180;
static const long double earth_radius = 6371008.8L;

static long double coordinate(const nearz_points *points, size_t row, size_t axis) {
    return value_at(points->data, points->type, row * points->dims + axis);
}

static long double minkowski(const struct request *request, size_t row, size_t id) {
    long double largest = DBL_TRUE_MIN;
    long double sum = 0;
    for (size_t axis = 0; axis < request->points->dims; axis++)
        largest = fmaxl(largest, gap_between(request, row, id, axis));
    for (size_t axis = 0; axis < request->points->dims; axis++)
        sum += powl(gap_between(request, row, id, axis) / largest, request->space.p);
    return sum > 0 ? largest * powl(sum, 1.0L / request->space.p) : 0;
}

static long double cosine(const struct request *request, size_t row, size_t id) {
    long double dot = 0;
    long double squares[2] = {0};
    for (size_t axis = 0; axis < request->points->dims; axis++) {
        const long double from = coordinate(request->queries, row, axis);
        const long double to = coordinate(request->points, id, axis);
        dot += from * to;
        squares[0] += from * from;
        squares[1] += to * to;
    }
    return 1 - dot / sqrtl(squares[0]) / sqrtl(squares[1]);
}

/* Vincenty's form, which is well conditioned at every distance. */
static long double great_circle(const struct request *request, size_t row, size_t id) {
    const long double from = coordinate(request->queries, row, 0) * degree;
    const long double to = coordinate(request->points, id, 0) * degree;
    const long double turn = degree * (fmodl(coordinate(request->queries, row, 1), 360) -
                                       fmodl(coordinate(request->points, id, 1), 360));
    const long double north = cosl(from) * sinl(to) - sinl(from) * cosl(to) * cosl(turn);
    return earth_radius * atan2l(hypotl(cosl(to) * sinl(turn), north),
                                 sinl(from) * sinl(to) + cosl(from) * cosl(to) * cosl(turn));
}

static void check_formula(const struct request *request, const nearz_table *table, size_t row,
                          size_t rank) {
    const size_t id = (size_t)table->ids[row * table->k + rank];
    const double found = value_at(table->distances, table->type, row * table->k + rank);
    const double epsilon = table->type == NEARZ_FLOAT32 ? FLT_EPSILON : DBL_EPSILON;
    const double relative = (2 * (double)request->points->dims + 8) * epsilon;
    long double precise = 0;
    double tolerance = relative * found;
    if (request->space.metric == NEARZ_METRIC_MINKOWSKI) {
        precise = minkowski(request, row, id);
        tolerance += table->type == NEARZ_FLOAT32 ? FLT_TRUE_MIN : DBL_TRUE_MIN;
    } else if (request->space.metric == NEARZ_METRIC_COSINE) {
        precise = cosine(request, row, id);
        tolerance += relative * (sqrt(found) + relative + (double)LDBL_EPSILON / epsilon);
    } else { /* Towards the antipode the chord says less about the arc, until it is refined. */
        precise = great_circle(request, row, id);
        tolerance += fmin(1e-8 / fabs(cos((double)(precise / earth_radius / 2))), 2e-5);
    }
    CHECK_THAT(fabsl(found - precise) <= tolerance, "from row %zu to %zu is %.17g, not %.17Lg", row,
               id, found, precise);
}

struct ranking rank_points(struct space space, const nearz_points *points,
                           const nearz_points *queries, size_t rows) {
    const nearz_points *source = queries ? queries : points;
    const nearz_points from = {source->data, rows, source->dims, source->type};
    struct request request = query_request(points, &from, points->count + !points->count);
    request.space = space;
    if (space.metric <= NEARZ_METRIC_CHEBYSHEV || space.metric == NEARZ_METRIC_INNER_PRODUCT)
        return (struct ranking){points, queries, naive_table(&request), NULL};

    const nearz_points wide =
        copy_points(points, from.type == NEARZ_FLOAT64 ? from.type : points->type);
    nearz_index *index = build_in(space, &wide, NEARZ_ENGINE_KDTREE, 1);
    const nearz_table table = search(index, &request);
    for (size_t i = 0; rows && points->count && i < 24; i++)
        check_formula(&request, &table, scramble(i) % rows, i < 4 ? 0 : scramble(~i) % table.k);
    nearz_index_free(index);
    free_points(&wide);
    return (struct ranking){points, queries, table, NULL};
}

bool is_live(const struct ranking *ranking, size_t id) {
    return id < ranking->points->count && (!ranking->live || ranking->live[id]);
}

double ranked_distance(const struct ranking *ranking, size_t row, size_t rank) {
    const nearz_table *table = &ranking->table;
    if (!ranking->points->count || !table->rows)
        return 1;
    return value_at(table->distances, table->type,
                    row * table->k + (rank < table->k ? rank : table->k - 1));
}

size_t ranked_within(const struct ranking *ranking, size_t row, double radius, const uint8_t *mask,
                     struct neighbour *found) {
    size_t count = 0;
    if (!ranking->queries && !is_live(ranking, row))
        return 0;
    for (size_t rank = 0; rank < ranking->table.k; rank++) {
        const struct neighbour next = {ranking->table.ids[row * ranking->table.k + rank],
                                       ranked_distance(ranking, row, rank)};
        if (next.distance > radius)
            break;
        if (is_live(ranking, (size_t)next.id) && (ranking->queries || next.id != (int64_t)row) &&
            (!mask || mask[next.id]))
            found[count++] = next;
    }
    return count;
}
