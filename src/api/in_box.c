/* The entry point for the points inside a box. */
#include "api/change.h"
#include "api/error.h"
#include "api/search.h"
#include "base/memory.h"
#include "base/sort.h"

static double period_of(const nearz_index *index, size_t axis) {
    if (index->map == NZ_MAP_SPHERE)
        return axis == 1 ? 360 : INFINITY;
    return index->space.periods ? ((const double *)index->space.periods)[axis] : INFINITY;
}

static double wrap_bound(const nearz_index *index, double value, double period) {
    return index->map == NZ_MAP_SPHERE ? nz_wrap_longitude(value) : nz_wrap(value, period);
}

/* Fills `bounds` with the low ends, the high ends and the hull, as struct nz_box_job takes them. */
static nearz_status read_bounds(const nearz_index *index, const double *low, const double *high,
                                double *bounds) {
    const size_t dims = index->dims;
    for (size_t axis = 0; axis < dims; axis++) {
        const double period = period_of(index, axis);
        double from = low[axis];
        double to = high[axis];
        const bool wraps = isfinite(period) && isfinite(from) && isfinite(to);
        if (!wraps && !(from <= to))
            return NZ_FAIL(NEARZ_ERROR_ARGUMENT,
                           "the box runs from %g to %g on axis %zu, but low must not exceed high, "
                           "and neither may be NaN",
                           from, to, axis);
        if (wraps && to - from >= period) {
            from = -INFINITY;
            to = INFINITY;
        } else if (wraps) {
            from = wrap_bound(index, from, period);
            to = wrap_bound(index, to, period);
        }
        bounds[axis] = from;
        bounds[dims + axis] = to;
        bounds[2 * dims + axis] = from <= to ? from : -INFINITY;
        bounds[3 * dims + axis] = from <= to ? to : INFINITY;
    }
    return NEARZ_OK;
}

static bool find_ids(struct nz_search *search, const struct nz_cloud *cloud, nearz_type type,
                     const double *bounds, nearz_lists *result) {
    enum { LOCAL_IDS = 1024 };
    if (!nz_watch_poll(&search->watch))
        return false;
    const struct nz_search_kernels *kernels =
        &nz_kernels_for(type == NEARZ_FLOAT32 ? NZ_MIXED : NZ_DOUBLE)->search;
    const struct nz_job job = {.points = cloud, .mask = search->options.mask, .shown = cloud->live};
    const struct nz_box_job box = {&job, bounds, bounds + cloud->dims, bounds + 2 * cloud->dims};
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

nearz_status nearz_in_box(const nearz_index *index, const double *low, const double *high,
                          const nearz_search_options *options, nearz_lists *result) {
    if (result)
        *result = (nearz_lists){0};
    if (!low || !high || !result)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "low, high and result must not be NULL");
    struct nz_search search;
    nearz_status status = nz_search_start(&search, index, NULL, options);
    if (status)
        return status;
    search.watch.total = 1;
    double *bounds = nz_alloc(4 * index->dims, sizeof *bounds);
    status = bounds ? read_bounds(index, low, high, bounds) : nz_search_step(&search, false);
    if (!status && index->map == NZ_MAP_WRAP)
        status = nz_index_for_doubles(index, &index);
    if (!status) {
        const struct nz_cloud *cloud =
            index->map != NZ_MAP_WRAP && index->given.coords ? &index->given : &index->cloud;
        status = nz_search_step(&search, find_ids(&search, cloud, index->type, bounds, result));
    }
    nz_free(bounds);
    status = nz_search_end(&search, status);
    if (status)
        nearz_lists_free(result);
    return status;
}
