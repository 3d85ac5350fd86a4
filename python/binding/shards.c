#include "shards.h"

FUNCTION(shard_nearest) {
    nearz_shard shard;
    shard.index = take_index(call);
    shard.ids = take_array(call, 0).data;
    shard.missing = (int64_t)take_size(call);
    nearz_search_options options = take_options(call);
    nearz_points storage;
    const nearz_points *queries = take_queries(call, &storage);
    options.max_distance = take_double(call);
    const nearz_table table = take_table(call);
    return none_if(RUN(call, nearz_shard_nearest(shard, queries, &options, &table)));
}

FUNCTION(shard_merge) {
    const nearz_table best = take_table(call);
    const nearz_points distances = take_array(call, 0);
    const nearz_table more = {(void *)distances.data, (int64_t *)take_array(call, 0).data,
                              distances.count, distances.dims, distances.type};
    const int64_t *rows = take_array(call, 0).data;
    return none_if(RUN(call, nearz_shard_merge(&best, &more, rows)));
}

FUNCTION(shard_report) {
    const nearz_index *space = take_index(call);
    const nearz_points unrooted = take_array(call, 0);
    void *distances = take_output(call);
    return none_if(RUN(
        call, nearz_shard_report(space, unrooted.data, unrooted.count * unrooted.dims, distances)));
}

FUNCTION(shard_map) {
    const nearz_index *space = take_index(call);
    const nearz_points points = take_array(call, 0);
    void *mapped = take_output(call);
    return none_if(RUN(call, nearz_shard_map(space, &points, mapped)));
}

FUNCTION(shard_assign) {
    const nearz_points mapped = take_array(call, 0);
    const int64_t first_id = (int64_t)take_size(call);
    const nearz_points axes = take_array(call, 0);
    nearz_cuts cuts = {.count = axes.dims, .axes = axes.data};
    cuts.pivots = take_array(call, 0).data;
    cuts.ids = take_array(call, 0).data;
    int32_t *shards = take_output(call);
    return none_if(RUN(call, nearz_shard_assign(&mapped, first_id, cuts, shards)));
}

FUNCTION(shard_reach) {
    const nearz_index *space = take_index(call);
    const nearz_points mapped = take_array(call, 0);
    const nearz_points boxes = take_array(call, 0);
    nearz_reach reach = {.boxes = boxes.data, .box_count = boxes.count};
    reach.limits = take_array(call, 0).data;
    reach.radius = take_double(call);
    reach.reaching = take_output(call);
    reach.reached = take_output(call);
    return none_if(RUN(call, nearz_shard_reach(space, &mapped, &reach)));
}

PyMethodDef shard_functions[] = {
    ENTRY(shard_nearest), ENTRY(shard_merge), ENTRY(shard_report),   ENTRY(shard_map),
    ENTRY(shard_assign),  ENTRY(shard_reach), {NULL, NULL, 0, NULL},
};
