#include "space/metrics.h"

#include "base/error.h"

#include <math.h>

static const struct nz_metric metrics[] = {
    [NEARZ_METRIC_EUCLIDEAN] = {.info = {"euclidean", .p = 2, .takes_periods = true}},
    [NEARZ_METRIC_MANHATTAN] = {.info = {"manhattan", .p = 1, .takes_periods = true}},
    [NEARZ_METRIC_CHEBYSHEV] = {.info = {"chebyshev", .p = INFINITY, .takes_periods = true}},
    [NEARZ_METRIC_MINKOWSKI] = {.info = {"minkowski", .p = 0, .takes_periods = true}},
    [NEARZ_METRIC_COSINE] = {{"cosine", .p = 2, .maps = true}, NZ_MAP_UNIT, NZ_REPORT_HALF},
    [NEARZ_METRIC_HAVERSINE] = {{"haversine", .p = 2, .takes_unit = true, .maps = true, .dims = 2,
                                 .mapped_dims = 3, .mapped_type = NEARZ_FLOAT64},
                                NZ_MAP_SPHERE,
                                NZ_REPORT_ARC},
    [NEARZ_METRIC_INNER_PRODUCT] = {.info = {"inner_product", .p = 2, .is_signed = true}},
};

/* Each with the radius of the sphere in that unit. Files store the number, so add only at the end.
 */
static const struct {
    const char *name;
    double radius;
} units[] = {
    {"m", 6371008.8}, {"km", 6371.0088}, {"rad", 1}, {"deg", 180 / M_PI}, {"arcsec", 648000 / M_PI},
};

const struct nz_metric *nz_describe_metric(nearz_metric metric) {
    return (unsigned)metric < sizeof metrics / sizeof *metrics ? &metrics[metric] : NULL;
}

const char *nz_unit_name(size_t number) {
    return number < sizeof units / sizeof *units ? units[number].name : NULL;
}

size_t nz_unit_number(const char *name) {
    for (size_t number = 0; nz_unit_name(number); number++)
        if (!name || strcmp(name, units[number].name) == 0)
            return number;
    return SIZE_MAX;
}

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
    const struct nz_metric *metric = nz_describe_metric(options->metric);
    if (!metric)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "%d is not a metric", (int)options->metric);
    const nearz_metric_info *info = &metric->info;
    if (info->p == 0 && !(options->p >= 1))
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "p must be at least 1, not %g", options->p);
    if (metric->map == NZ_MAP_SPHERE && points->dims != info->dims)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT,
                       "%s needs two columns, latitude and longitude, not %zu", info->name,
                       points->dims);
    if (options->unit && !info->takes_unit)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "a unit does not apply to the %s metric", info->name);
    if (nz_unit_number(options->unit) == SIZE_MAX)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT,
                       "the unit must be m, km, rad, deg or arcsec, not \"%.32s\"", options->unit);
    if (options->periods && !info->takes_periods)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "a periodic box does not apply to the %s metric",
                       info->name);
    if (info->is_signed && options->engine != NEARZ_ENGINE_AUTO &&
        options->engine != NEARZ_ENGINE_SCAN)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT,
                       "a tree cannot search by %s, which is no distance; use the engine auto or "
                       "scan",
                       info->name);
    nearz_status status = NEARZ_OK;
    for (size_t axis = 0; options->periods && !status && axis < points->dims; axis++)
        status =
            check_period(options->periods[axis], axis, nz_arithmetic_type(options, points->type));
    return status;
}

struct nz_space nz_space_of(const nearz_build_options *options, size_t dims) {
    const struct nz_metric *metric = nz_describe_metric(options->metric);
    const double p = metric->info.p > 0 ? metric->info.p : options->p;
    /* Above 1e20, no double can tell a p-norm from the largest difference. */
    const enum nz_norm norm = metric->info.is_signed ? NZ_PRODUCT
                              : p == 2               ? NZ_L2
                              : p == 1               ? NZ_L1
                              : p > 1e20             ? NZ_LINF
                                                     : NZ_LP;
    return (struct nz_space){
        .dims = metric->info.mapped_dims ? metric->info.mapped_dims : dims,
        .norm = norm,
        .report =
            metric->report == NZ_REPORT_ROOT && norm != NZ_L2 ? NZ_REPORT_SAME : metric->report,
        .refine = metric->report == NZ_REPORT_ARC ? NZ_REFINE_ANTIPODAL : 0,
        .p = p,
        .diameter = 2 * units[nz_unit_number(options->unit)].radius,
        .cutoff = INFINITY,
    };
}

bool nz_is_periodic(const nearz_build_options *options, size_t dims) {
    bool periodic = false;
    for (size_t axis = 0; options->periods && axis < dims; axis++)
        periodic |= options->periods[axis] > 0;
    return periodic;
}

void nz_set_periods(struct nz_space *space, const double *lengths, nearz_type type,
                    struct nz_period *periods) {
    double shortest = INFINITY;
    for (size_t axis = 0; axis < space->dims; axis++) {
        const double length = lengths[axis] > 0 ? lengths[axis] : INFINITY;
        periods[axis] = (struct nz_period){
            length,
            {length * (1 - 4 * DBL_EPSILON), length * (1 + 4 * DBL_EPSILON)},
            {(float)(length * (1 - 4 * FLT_EPSILON)), (float)(length * (1 + 4 * FLT_EPSILON))}};
        shortest = fmin(shortest, length);
    }
    space->periods = periods;
    /* A difference across the seam can be as small as the last place of the period, which is a
     * double whatever the points are. */
    nz_allow_for_tiny(space,
                      shortest * DBL_EPSILON < 4 * sqrt(nz_describe_type(type)->least_normal));
    const double under_half = 0.49 * shortest;
    space->no_wrap_limit = shortest < nz_describe_type(type)->narrowest_extent ? -1
                           : space->norm == NZ_L2 ? under_half * under_half
                                                  : under_half;
}
