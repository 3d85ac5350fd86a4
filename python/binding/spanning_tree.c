#include "spanning_tree.h"

#include "search.h"

FUNCTION(spanning_tree) {
    const nearz_index *index = take_index(call);
    const nearz_search_options options = take_options(call);
    const size_t min_points = take_size(call);
    nearz_pair_list edges = {0};
    return RUN(call, nearz_spanning_tree(index, min_points, &options, &edges))
               ? wrap_pairs(call, &edges)
               : NULL;
}

FUNCTION(hdbscan) {
    const nearz_index *index = take_index(call);
    const nearz_search_options options = take_options(call);
    nearz_hdbscan_settings settings;
    settings.min_points = take_size(call);
    settings.min_cluster_size = take_size(call);
    settings.max_cluster_size = take_size(call);
    settings.epsilon = take_double(call);
    settings.select_leaves = take_size(call) != 0;
    settings.allow_single_cluster = take_size(call) != 0;
    nearz_hdbscan_result result;
    result.labels = take_output(call);
    result.probabilities = take_output(call);
    result.merges = take_output(call);
    return none_if(RUN(call, nearz_hdbscan(index, &settings, &options, &result)));
}

PyMethodDef spanning_tree_functions[] = {
    ENTRY(spanning_tree),
    ENTRY(hdbscan),
    {NULL, NULL, 0, NULL},
};
