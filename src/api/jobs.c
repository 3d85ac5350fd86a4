/* The functions of clusters.h and point_clouds.h. */
#include "api/check.h"
#include "jobs/clusters.h"
#include "jobs/mean_distances.h"
#include "jobs/normals.h"

/* Checks what a job with one radius and one array of results needs. */
static nearz_status check_job(const struct nz_search *search, const char *job, double radius,
                              bool has_result) {
    const nearz_status status = nz_check_has_distances(search->index, job);
    if (status)
        return status;
    if (search->queries.count && !has_result)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "the result must not be NULL");
    return nz_check_radii((nearz_radii){&radius, 1}, 1);
}

nearz_status nearz_clusters(const nearz_index *index, double radius, size_t min_points,
                            const nearz_search_options *options, int64_t *labels, uint8_t *core) {
    NZ_USE_STANDARD_FLOAT_MODE;
    if (min_points == 0)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "min_points must be at least 1");
    struct nz_search search;
    nearz_status status =
        nz_check_and_choose(&search, index, NULL, options, (struct nz_workload){0, radius});
    if (status)
        return status;
    if (!(status = check_job(&search, "clusters", radius, labels)))
        status = nz_find_clusters(&search, radius, min_points, labels, core);
    return nz_search_end(&search, status);
}

static nearz_status check_normals(const nearz_index *index, const double *toward) {
    if (index->options.metric > NEARZ_METRIC_MINKOWSKI)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "normals have no meaning under the %s metric",
                       nz_describe_metric(index->options.metric)->info.name);
    if (index->dims != 2 && index->dims != 3)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT,
                       "normals need 2 or 3 dimensions, but the index has %zu", index->dims);
    for (size_t axis = 0; toward && axis < index->dims; axis++)
        if (!isfinite(toward[axis]))
            return NZ_FAIL(NEARZ_ERROR_VALUE, "toward must be finite, but is %g on axis %zu",
                           toward[axis], axis);
    return NEARZ_OK;
}

nearz_status nearz_normals(const nearz_index *index, const nearz_points *queries, size_t k,
                           const double *toward, const nearz_search_options *options,
                           nearz_normal_arrays result) {
    NZ_USE_STANDARD_FLOAT_MODE;
    struct nz_search search;
    nearz_status status = nz_check_and_choose(&search, index, queries, options,
                                              (struct nz_workload){k, NZ_MAX_DISTANCE});
    if (status)
        return status;
    if (!(status = check_normals(index, toward)) &&
        !(status = check_job(&search, "normals", search.options.max_distance,
                             result.normals || result.eigenvalues || result.counts)))
        status = nz_find_normals(&search, k, toward, result);
    return nz_search_end(&search, status);
}

nearz_status nearz_mean_distances(const nearz_index *index, const nearz_points *queries, size_t k,
                                  const nearz_search_options *options, double *means) {
    NZ_USE_STANDARD_FLOAT_MODE;
    if (k == 0)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "k must be at least 1");
    struct nz_search search;
    nearz_status status = nz_check_and_choose(&search, index, queries, options,
                                              (struct nz_workload){k, NZ_MAX_DISTANCE});
    if (status)
        return status;
    if (!(status = check_job(&search, "mean distances", search.options.max_distance, means)))
        status = nz_mean_distances(&search, k, means);
    return nz_search_end(&search, status);
}
