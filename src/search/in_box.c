#include "search/in_box.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/sort.h"
#include "index/companion.h"

struct interval {
    double from, to;
};

static double period_of(const nearz_index *index, size_t axis) {
    if (index->map == NZ_MAP_SPHERE)
        return axis == 1 ? 360 : INFINITY;
    return index->space.periods ? index->space.periods[axis].length : INFINITY;
}

/* In a periodic box, an infinite bound stands for that end of the box from 0 to the period. */
static struct interval within_period(struct interval given, double period) {
    if (given.to < 0 || given.from >= period)
        return (struct interval){INFINITY, INFINITY};
    if (given.from <= 0 && given.to >= period)
        return (struct interval){-INFINITY, INFINITY};
    return (struct interval){fmax(given.from, 0), given.to < period ? given.to : -DBL_TRUE_MIN};
}

/* As struct nz_box_question takes it: from minus half the period to half of it. */
static struct interval centred(struct interval given, double period) {
    if (!isfinite(period) || !isfinite(given.from) || !isfinite(given.to))
        return given;
    if (given.to - given.from >= period)
        return (struct interval){-INFINITY, INFINITY};
    return (struct interval){nz_centre(given.from, period), nz_centre(given.to, period)};
}

/* Fills `bounds` with the low ends, the high ends and the hull. */
static nearz_status read_bounds(const nearz_index *index, const double *low, const double *high,
                                double *bounds) {
    const size_t dims = index->dims;
    for (size_t axis = 0; axis < dims; axis++) {
        const double period = period_of(index, axis);
        struct interval range = {low[axis], high[axis]};
        const bool wraps = isfinite(period) && isfinite(range.from) && isfinite(range.to);
        if (!wraps && !(range.from <= range.to))
            return NZ_FAIL(NEARZ_ERROR_ARGUMENT,
                           "the box runs from %g to %g on axis %zu, but low must not exceed high, "
                           "and neither may be NaN",
                           range.from, range.to, axis);
        if (!wraps && index->space.periods && isfinite(period))
            range = within_period(range, period);
        range = centred(range, period);
        bounds[axis] = range.from;
        bounds[dims + axis] = range.to;
        /* The hull is kept finite, as a periodic bound subtracts it from a length that may not be.
         */
        const double *extent = index->extent.box + axis;
        bounds[2 * dims + axis] = isinf(range.from) ? extent[0] : range.from;
        bounds[3 * dims + axis] = isinf(range.to)          ? extent[index->space.dims]
                                  : range.from <= range.to ? range.to
                                                           : range.to + period;
    }
    return NEARZ_OK;
}

static bool find_ids(struct nz_search *search, const nearz_index *index, const double *bounds,
                     nearz_lists *result) {
    enum { LOCAL_IDS = 1024 }; /* A larger result is counted first, and then found again. */
    if (!nz_monitor_poll(&search->monitor))
        return false;
    const struct nz_cloud *cloud =
        index->map != NZ_MAP_WRAP && index->given.coords ? &index->given : &index->cloud;
    const struct nz_geometry_kernels *kernels = nz_kernels_of(index->type, NEARZ_FLOAT64)->geometry;
    const struct nz_question question = {.points = cloud,
                                         .space = &index->space,
                                         .mask = search->options.mask,
                                         .shown = cloud->live};
    const struct nz_box_question box = {&question, bounds, bounds + index->dims,
                                        bounds + 2 * index->dims};
    int64_t local[LOCAL_IDS];
    size_t count = kernels->in_box(&box, local, LOCAL_IDS);
    *result = (nearz_lists){1, nz_alloc_zeroed(2, sizeof(int64_t)),
                            nz_alloc(count, sizeof(int64_t)), NULL, search->result_type};
    if (!result->offsets || !result->ids)
        return false;
    if (count <= LOCAL_IDS)
        memcpy(result->ids, local, count * sizeof *local);
    else
        count = nz_min(count, kernels->in_box(&box, result->ids, count));
    result->offsets[1] = (int64_t)count;
    return !cloud->nodes || nz_sort(nz_search_team(search, 4 * count), (uint64_t *)result->ids,
                                    count, nz_bit_width(cloud->id_count));
}

nearz_status nz_find_in_box(struct nz_search *search, const double *low, const double *high,
                            nearz_lists *result) {
    const nearz_index *index = search->index;
    search->monitor.total = 1;
    double *bounds = nz_alloc(4 * index->dims, sizeof *bounds);
    nearz_status status = nz_search_step(search, bounds != NULL);
    if (!status && index->map == NZ_MAP_WRAP)
        status = nz_index_for_doubles(index, &index);
    if (bounds && !status && !(status = read_bounds(index, low, high, bounds)))
        status = nz_search_step(search, find_ids(search, index, bounds, result));
    nz_free(bounds);
    return status;
}
