/* The functions of clusters.h, point_clouds.h and spanning_tree.h. */
#include "api/check.h"
#include "jobs/clusters.h"
#include "jobs/hdbscan.h"
#include "jobs/mean_distances.h"
#include "jobs/normals.h"
#include "jobs/spanning_tree.h"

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
    const nearz_metric_info *metric = &nz_describe_metric(index->options.metric)->info;
    if (metric->maps || metric->is_signed)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "normals have no meaning under the %s metric",
                       metric->name);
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

static nearz_status start_tree(struct nz_search *search, const nearz_index *index,
                               size_t min_points, const nearz_search_options *options) {
    if (min_points == 0)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "min_points must be at least 1");
    /* The job begins with a search for a few more neighbours than that. */
    const struct nz_workload workload = {nz_min(min_points, NEARZ_MAX_POINTS) + 8, INFINITY};
    nearz_status status = nz_check_and_choose(search, index, NULL, options, workload);
    if (!status && (status = check_job(search, "spanning trees", INFINITY, true)))
        return nz_search_end(search, status);
    return status;
}

nearz_status nearz_spanning_tree(const nearz_index *index, size_t min_points,
                                 const nearz_search_options *options, nearz_pair_list *result) {
    NZ_USE_STANDARD_FLOAT_MODE;
    if (!result)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "result must not be NULL");
    *result = (nearz_pair_list){0};
    struct nz_search search;
    nearz_status status = start_tree(&search, index, min_points, options);
    if (status)
        return status;
    if ((status = nz_search_end(&search, nz_spanning_tree(&search, min_points, result))))
        nearz_pair_list_free(result);
    return status;
}

nearz_status nearz_hdbscan(const nearz_index *index, const nearz_hdbscan_settings *settings,
                           const nearz_search_options *options,
                           const nearz_hdbscan_result *result) {
    NZ_USE_STANDARD_FLOAT_MODE;
    if (!settings || !result || !result->labels || !result->probabilities || !result->merges)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "settings, result and its arrays must not be NULL");
    if (settings->min_cluster_size < 2)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "min_cluster_size must be at least 2");
    if (!(settings->epsilon >= 0))
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "epsilon must not be negative or NaN, but is %g",
                       settings->epsilon);
    struct nz_search search;
    const nearz_status status = start_tree(&search, index, settings->min_points, options);
    return status ? status : nz_search_end(&search, nz_hdbscan(&search, settings, result));
}
