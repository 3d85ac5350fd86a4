#include "neighbor_list.h"

#include "buffer.h"

FUNCTION(neighbor_list) {
    const nearz_search_options common = take_options(call);
    const nearz_points points = take_array(call, 0);
    nearz_neighbor_options options = nearz_neighbor_defaults();
    options.threads = common.threads;
    options.progress = common.progress;
    options.progress_context = common.progress_context;
    options.radius = take_double(call);
    options.k = take_size(call);
    options.half = take_size(call) != 0;
    options.groups = take_array(call, 0).data;
    const nearz_points cells = take_array(call, 0);
    options.cells = cells.data;
    options.cell_type = cells.type;
    options.cell_count = take_size(call);
    options.periodic = take_array(call, 0).data;
    options.periodic_count = take_size(call);
    nearz_neighbor_pairs pairs = {0};
    if (!RUN(call, nearz_neighbor_list(&points, &options, &pairs)))
        return NULL;
    const struct owned_array arrays[] = {
        {pairs.first, pairs.count, sizeof *pairs.first},
        {pairs.second, pairs.count, sizeof *pairs.second},
        {pairs.shifts, pairs.count * points.dims, sizeof *pairs.shifts},
        {pairs.distances, pairs.count,
         pairs.type == NEARZ_FLOAT32 ? sizeof(float) : sizeof(double)}};
    return wrap_arrays(call, arrays, 4);
}

PyMethodDef neighbor_list_functions[] = {ENTRY(neighbor_list), {NULL, NULL, 0, NULL}};
