#include "space/range.h"

#include "base/error.h"

static const char *range_advice(nearz_type type) {
    return type == NEARZ_FLOAT32 ? "rescale the data or use float64" : "rescale the data";
}

nearz_status nz_check_shape(const nearz_points *points, const char *input) {
    if (!points || (!points->data && points->count))
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "%s must not be NULL", input);
    if (!nz_is_type(points->type))
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "%s have the type %d, not one such as NEARZ_FLOAT32",
                       input, (int)points->type);
    if (points->dims == 0)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "%s must have at least one dimension", input);
    if (points->dims > NEARZ_MAX_DIMS)
        return NZ_FAIL(NEARZ_ERROR_LIMIT, "%s have %zu dimensions; the limit is %d", input,
                       points->dims, NEARZ_MAX_DIMS);
    return NEARZ_OK;
}

nearz_status nz_refuse_value(const nearz_points *points, const char *input, size_t at) {
    const size_t column = at % points->dims;
    return NZ_FAIL_AT(NEARZ_ERROR_VALUE, input, at / points->dims, column, "has %s in column %zu",
                      isnan(nz_value_at(points, at)) ? "NaN" : "infinity", column);
}

static nearz_status refuse_overflow(const nearz_points *points, const char *input, size_t at) {
    const size_t column = at % points->dims;
    return NZ_FAIL_AT(NEARZ_ERROR_RANGE, input, at / points->dims, column,
                      "is out of range, with %g in column %zu: distances would overflow %s; %s",
                      nz_value_at(points, at), column, nz_describe_type(points->type)->name,
                      range_advice(points->type));
}

static size_t first_beyond(const nearz_points *points, double bound, bool *tiny) {
    return nz_kernels_of(points->type, points->type)
        ->build->first_beyond(points->data, points->count * points->dims, bound, tiny);
}

/* The largest term that, summed over the axes, leaves room for rounding. */
static double largest_term(size_t dims, nearz_type type) {
    return nz_describe_type(type)->largest / 4 / (double)dims;
}

/* The largest difference that, squared if need be and summed over the axes, leaves room for
 * rounding. */
static double widest_difference(const struct nz_space *space, nearz_type type) {
    const double term = largest_term(space->dims, type);
    return space->norm == NZ_L2 ? sqrt(term) : term;
}

/* The row with the largest magnitude on an axis. */
static size_t extreme_row(const nearz_points *points, size_t axis) {
    size_t extreme = 0;
    for (size_t row = 1; row < points->count; row++)
        if (fabs(nz_value_at(points, row * points->dims + axis)) >
            fabs(nz_value_at(points, extreme * points->dims + axis)))
            extreme = row;
    return extreme;
}

struct finite_loop {
    const nearz_points *points;
    atomic_bool found;
};

enum { FINITE_VALUES = 1 << 16 }; /* in one task */

/* NaN and infinity have every bit of the exponent set. */
static void find_not_finite(void *context, size_t part, unsigned thread) {
    (void)thread;
    struct finite_loop *loop = context;
    const nearz_points *points = loop->points;
    const size_t end = nz_min((part + 1) * FINITE_VALUES, points->count * points->dims);
    int found = 0;
    for (size_t at = part * FINITE_VALUES; points->type == NEARZ_FLOAT16 && at < end; at++)
        found |= (((const uint16_t *)points->data)[at] & 0x7c00) == 0x7c00;
    for (size_t at = part * FINITE_VALUES; points->type == NEARZ_FLOAT32 && at < end; at++)
        found |= !(fabsf(((const float *)points->data)[at]) <= FLT_MAX);
    if (found)
        loop->found = true;
}

nearz_status nz_check_narrow_points(const nearz_points *points, struct nz_team team, double *box) {
    struct finite_loop loop = {.points = points};
    const size_t values = nz_type_bytes(points->type) > 1 ? points->count * points->dims : 0;
    if (!nz_parallel(team, nz_ceil_div(values, FINITE_VALUES), find_not_finite, &loop))
        return nz_stopped(team.monitor);
    for (size_t at = 0; loop.found && at < values; at++)
        if (!isfinite(nz_value_at(points, at)))
            return nz_refuse_value(points, "points", at);
    for (size_t axis = 0; points->count && axis < points->dims; axis++)
        box[axis] = -(box[points->dims + axis] = nz_describe_type(points->type)->largest);
    return NEARZ_OK;
}

/* Inner products go by the magnitudes of the values, and not by their differences. */
static nearz_status check_point_products(const nearz_points *points, const double *box,
                                         bool partial) {
    const struct nz_type_info *type = nz_describe_type(points->type);
    const size_t dims = points->dims;
    size_t side = 0;
    for (size_t i = 1; i < 2 * dims; i++)
        side = fabs(box[i]) > fabs(box[side]) ? i : side;
    const double magnitude = fabs(box[side]);
    if (magnitude > sqrt(largest_term(dims, points->type)))
        return refuse_overflow(points, "points",
                               extreme_row(points, side % dims) * dims + side % dims);
    if (!partial && magnitude > 0 && magnitude < sqrt(type->least_normal))
        return NZ_FAIL(NEARZ_ERROR_RANGE,
                       "points: their largest value is only %g: products would underflow %s; %s",
                       magnitude, type->name, range_advice(points->type));
    return NEARZ_OK;
}

static nearz_status check_query_products(const struct nz_extent *extent,
                                         const nearz_points *queries) {
    const struct nz_type_info *type = nz_describe_type(queries->type);
    const size_t dims = queries->dims;
    bool small = !nz_is_ordinary(extent->magnitude);
    const double most = fmin(largest_term(dims, queries->type) / extent->magnitude, type->largest);
    const size_t at = first_beyond(queries, most, &small);
    if (at < queries->count * dims)
        return isfinite(nz_value_at(queries, at)) ? refuse_overflow(queries, "queries", at)
                                                  : nz_refuse_value(queries, "queries", at);
    small &= !extent->partial && extent->magnitude > 0;
    for (size_t row = 0; small && row < queries->count; row++) {
        double largest = 0;
        for (size_t axis = 0; axis < dims; axis++)
            largest = fmax(largest, fabs(nz_value_at(queries, row * dims + axis)));
        if (largest > 0 && largest * extent->magnitude < type->least_normal)
            return NZ_FAIL_AT(NEARZ_ERROR_RANGE, "queries", row, NZ_NO_COLUMN,
                              "has no value above %g: all its products would underflow %s; %s",
                              largest, type->name, range_advice(queries->type));
    }
    return NEARZ_OK;
}

nearz_status nz_check_points(const struct nz_space *space, const nearz_points *points,
                             const double *box, bool partial) {
    const struct nz_type_info *type = nz_describe_type(points->type);
    const size_t dims = points->dims;
    if (points->count == 0)
        return NEARZ_OK;
    if (isinf(box[0])) {
        const size_t at = first_beyond(points, type->largest, &(bool){false});
        /* The box may be partly a file's, so it does not prove that these points hold the value. */
        if (at < points->count * dims)
            return nz_refuse_value(points, "points", at);
    }
    if (space->norm == NZ_PRODUCT)
        return check_point_products(points, box, partial);
    size_t widest = 0;
    for (size_t axis = 1; axis < dims; axis++)
        if (box[dims + axis] - box[axis] > box[dims + widest] - box[widest])
            widest = axis;
    const double extent = box[dims + widest] - box[widest];
    if (extent > widest_difference(space, points->type))
        return refuse_overflow(points, "points", extreme_row(points, widest) * dims + widest);
    if (space->norm == NZ_L2 && !partial && extent > 0 && extent < type->narrowest_extent)
        return NZ_FAIL(NEARZ_ERROR_RANGE,
                       "points: their range is only %g: distances would underflow %s; %s", extent,
                       type->name, range_advice(points->type));
    return NEARZ_OK;
}

/* Values in a task of the screening: about ten microseconds of reading. */
enum { SCREENED_VALUES = 1 << 15 };

struct screening {
    const nearz_points *queries;
    double bound;
    size_t step; /* rows */
    atomic_bool beyond, tiny;
};

static void screen_part(void *context, size_t part, unsigned thread) {
    (void)thread;
    struct screening *screening = context;
    const size_t first = part * screening->step;
    const nearz_points rows = nz_points_from(
        screening->queries, first, nz_min(screening->step, screening->queries->count - first));
    bool tiny = false;
    if (first_beyond(&rows, screening->bound, &tiny) < rows.count * rows.dims)
        screening->beyond = true;
    if (tiny)
        screening->tiny = true;
}

/* Whether no value is beyond the bound. Only then is *tiny complete. */
static bool all_within(const nearz_points *queries, double bound, unsigned threads, bool *tiny) {
    struct screening screening = {queries, bound,
                                  .step = nz_ceil_div(SCREENED_VALUES, queries->dims)};
    struct nz_monitor silent; /* Reading the queries once is too quick to need cancelling. */
    nz_monitor_start(&silent, NULL, NULL, 0);
    const struct nz_team team = {nz_threads_for(threads, queries->count * queries->dims / 4),
                                 &silent};
    nz_parallel(team, nz_ceil_div(queries->count, screening.step), screen_part, &screening);
    *tiny |= screening.tiny;
    return !screening.beyond;
}

nearz_status nz_check_queries(const struct nz_space *space, const struct nz_extent *extent,
                              const nearz_points *queries, unsigned threads, bool *tiny) {
    const size_t dims = queries->dims;
    if (nz_surely_in_range(extent, queries))
        return NEARZ_OK;
    if (space->norm == NZ_PRODUCT)
        return check_query_products(extent, queries);
    const double widest = widest_difference(space, queries->type);
    if (all_within(queries, widest - extent->magnitude, threads, tiny))
        return NEARZ_OK;
    size_t at = first_beyond(queries, widest - extent->magnitude, tiny);
    first_beyond(queries, INFINITY, tiny); /* Tiny values may follow the large one. */
    for (; at < queries->count * dims; at++) {
        const double value = nz_value_at(queries, at);
        const double *low = extent->box + at % dims;
        if (!isfinite(value))
            return nz_refuse_value(queries, "queries", at);
        if (value - *low > widest || low[dims] - value > widest)
            return refuse_overflow(queries, "queries", at);
    }
    return NEARZ_OK;
}
