#include "api/space.h"

#include "api/check.h"
#include "api/error.h"
#include "base/memory.h"

#include <float.h>

static nearz_status check_period(double period, size_t axis, nearz_type type) {
    if (!(period >= 0 && period < INFINITY))
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT,
                       "the box's length on axis %zu must be finite and positive, or 0 for an "
                       "open axis, not %g",
                       axis, period);
    if (type == NEARZ_FLOAT32 && period > 0 && (period < FLT_MIN || period > FLT_MAX))
        return NZ_FAIL(NEARZ_ERROR_RANGE,
                       "the box's length on axis %zu is %g, out of the range of float32; use "
                       "float64, or 0 for an open axis",
                       axis, period);
    return NEARZ_OK;
}

nearz_status nz_check_metric(const nearz_build_options *options, const nearz_points *points) {
    const size_t dims = points->dims;
    const nearz_metric metric = options->metric;
    if ((unsigned)metric > NEARZ_METRIC_HAVERSINE)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "%d is not a metric", (int)metric);
    if (metric == NEARZ_METRIC_MINKOWSKI && !(options->p >= 1))
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "p must be at least 1, not %g", options->p);
    if (metric == NEARZ_METRIC_HAVERSINE && dims != 2)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT,
                       "haversine needs two columns, latitude and longitude, not %zu", dims);
    if (options->periods && metric >= NEARZ_METRIC_COSINE)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT,
                       "a periodic box does not apply to cosine or haversine");
    nearz_status status = NEARZ_OK;
    for (size_t axis = 0; options->periods && !status && axis < dims; axis++)
        status = check_period(options->periods[axis], axis, points->type);
    return status;
}

struct nz_space nz_space_of(const nearz_build_options *options, size_t dims) {
    const double p = options->metric == NEARZ_METRIC_MINKOWSKI   ? options->p
                     : options->metric == NEARZ_METRIC_MANHATTAN ? 1
                     : options->metric == NEARZ_METRIC_CHEBYSHEV ? INFINITY
                                                                 : 2;
    /* From here on, no double can tell a p-norm from the largest difference. */
    const enum nz_norm norm = p == 2 ? NZ_L2 : p == 1 ? NZ_L1 : p > 1e20 ? NZ_LINF : NZ_LP;
    struct nz_space space = {dims, norm,     norm == NZ_L2 ? NZ_REPORT_ROOT : NZ_REPORT_SAME,
                             p,    INFINITY, NULL};
    if (options->metric == NEARZ_METRIC_COSINE)
        space.report = NZ_REPORT_HALF;
    if (options->metric == NEARZ_METRIC_HAVERSINE) {
        space.report = NZ_REPORT_ARC;
        space.dims = 3;
    }
    return space;
}

/* Keeps the periods as they were given, and with infinity for zero in either type. */
static void keep_periods(nearz_index *index, const double *given) {
    const size_t dims = index->dims;
    double *copy = index->box + 2 * dims;
    double *wide = copy + dims;
    float *single = (float *)(wide + dims);
    for (size_t axis = 0; axis < dims; axis++) {
        copy[axis] = given[axis];
        wide[axis] = given[axis] > 0 ? given[axis] : INFINITY;
        single[axis] = (float)wide[axis];
    }
    index->options.periods = copy;
    index->space.periods = wide;
    index->single_periods = single;
    index->map = NZ_MAP_WRAP;
}

nearz_index *nz_index_alloc(const nearz_points *points, const nearz_build_options *options) {
    bool periodic = false;
    for (size_t axis = 0; options->periods && axis < points->dims; axis++)
        periodic |= options->periods[axis] > 0;
    const struct nz_space space = nz_space_of(options, points->dims);
    nearz_index *index = nz_alloc(1, sizeof *index);
    double *box = nz_alloc((periodic ? 5 : 2) * space.dims, sizeof *box);
    if (!index || !box) {
        nz_free(index);
        nz_free(box);
        return NULL;
    }
    const bool sphere = options->metric == NEARZ_METRIC_HAVERSINE;
    *index = (nearz_index){
        .options = *options,
        .type = points->type,
        .dims = points->dims,
        .stored_type = sphere ? NEARZ_FLOAT64 : points->type,
        .map = sphere                                   ? NZ_MAP_SPHERE
               : options->metric == NEARZ_METRIC_COSINE ? NZ_MAP_UNIT
                                                        : NZ_MAP_NONE,
        .space = space,
        .box = box,
    };
    index->options.progress = NULL;
    index->options.periods = NULL;
    if (periodic)
        keep_periods(index, options->periods);
    return index;
}

static nearz_status refuse_row(enum nz_map map, const nearz_points *points, const char *what,
                               size_t row) {
    bool zero = true;
    for (size_t at = row * points->dims; at < (row + 1) * points->dims; at++) {
        if (!isfinite(nz_value_at(points, at)))
            return nz_refuse_value(points, what, at);
        zero &= nz_value_at(points, at) == 0;
    }
    if (map == NZ_MAP_SPHERE)
        return NZ_FAIL(NEARZ_ERROR_VALUE,
                       "%s: row %zu has latitude %.10g, outside the range -90 to 90; the columns "
                       "may be swapped: latitude comes first, then longitude",
                       what, row, nz_value_at(points, row * 2));
    if (zero)
        return NZ_FAIL(NEARZ_ERROR_VALUE,
                       "%s: row %zu is a zero vector, which has no cosine distance", what, row);
    return NZ_FAIL(NEARZ_ERROR_RANGE,
                   "%s: row %zu has a length out of its type's range; rescale it", what, row);
}

nearz_status nz_map_points(const nearz_index *index, const struct nz_source *source,
                           struct nz_mapping *mapping, const char *what, nearz_points *points) {
    mapping->map = index->map;
    mapping->periods = index->space.periods;
    if (!nz_map_rows(source, mapping))
        return nz_outcome(source->team.watch, false);
    if (mapping->bad_row != SIZE_MAX)
        return refuse_row(index->map, points, what, mapping->bad_row);
    if (mapping->to) {
        points->data = mapping->to;
        points->dims = index->space.dims;
        points->type = index->map == NZ_MAP_SPHERE ? NEARZ_FLOAT64 : points->type;
    }
    return NEARZ_OK;
}
