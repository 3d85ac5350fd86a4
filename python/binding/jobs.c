#include "jobs.h"

FUNCTION(clusters) {
    const nearz_index *index = take_index(call);
    const nearz_search_options options = take_options(call);
    const double radius = take_double(call);
    const size_t min_points = take_size(call);
    int64_t *labels = take_output(call);
    uint8_t *core = take_output(call);
    return none_if(RUN(call, nearz_clusters(index, radius, min_points, &options, labels, core)));
}

FUNCTION(normals) {
    const nearz_index *index = take_index(call);
    nearz_search_options options = take_options(call);
    nearz_points storage;
    const nearz_points *queries = take_queries(call, &storage);
    const size_t k = take_size(call);
    options.max_distance = take_double(call);
    const double *toward = take_array(call, 0).data;
    nearz_normal_arrays result;
    result.normals = take_output(call);
    result.eigenvalues = take_output(call);
    result.counts = take_output(call);
    return none_if(RUN(call, nearz_normals(index, queries, k, toward, &options, result)));
}

FUNCTION(mean_distances) {
    const nearz_index *index = take_index(call);
    const nearz_search_options options = take_options(call);
    nearz_points storage;
    const nearz_points *queries = take_queries(call, &storage);
    const size_t k = take_size(call);
    double *means = take_output(call);
    return none_if(RUN(call, nearz_mean_distances(index, queries, k, &options, means)));
}

PyMethodDef job_functions[] = {
    ENTRY(clusters),
    ENTRY(normals),
    ENTRY(mean_distances),
    {NULL, NULL, 0, NULL},
};
