#include "gpu.h"

#include <stdio.h>
#include <stdlib.h>

void need_device(void) {
    void *memory = NULL;
    if (nearz_device_alloc(-1, 0, &memory) == NEARZ_OK)
        return;
    printf("skipped: %s\n", nearz_error_message());
    exit(EXIT_SKIPPED);
}

nearz_build_options cuda_options(nearz_engine engine) {
    nearz_build_options options = nearz_build_defaults();
    options.device = NEARZ_DEVICE_CUDA;
    options.engine = engine;
    return options;
}

nearz_index *build_on_device(const nearz_points *points, nearz_engine engine) {
    const nearz_build_options options = cuda_options(engine);
    nearz_index *index = NULL;
    CHECK_OK(nearz_index_build(points, &options, &index));
    return index;
}

void *upload(int device, const void *from, size_t bytes) {
    void *memory = NULL;
    CHECK_OK(nearz_device_alloc(device, bytes, &memory));
    CHECK_OK(nearz_device_copy(memory, from, bytes));
    return memory;
}

nearz_points upload_points(int device, const nearz_points *points) {
    nearz_points copy = *points;
    copy.data = upload(device, points->data, points->count * points->dims * bytes_of(points->type));
    return copy;
}

nearz_table search_in_place(const nearz_index *index, const struct request *request) {
    const int device = nearz_index_options(index).device_number;
    const nearz_table table = make_table(request);
    const size_t slots = table.rows * table.k;
    nearz_table there = table;
    there.distances = upload(device, table.distances, slots * bytes_of(table.type));
    there.ids = upload(device, table.ids, slots * sizeof *table.ids);
    struct request moved = *request;
    nearz_points queries = {0};
    if (request->queries) {
        queries = upload_points(device, request->queries);
        moved.queries = &queries;
    }
    if (request->options.mask)
        moved.options.mask = upload(device, request->options.mask, request->options.mask_count);
    CHECK_OK(try_search(index, &moved, &there));
    CHECK_OK(nearz_device_copy(table.distances, there.distances, slots * bytes_of(table.type)));
    CHECK_OK(nearz_device_copy(table.ids, there.ids, slots * sizeof *table.ids));
    nearz_device_free(there.distances);
    nearz_device_free(there.ids);
    nearz_device_free((void *)queries.data);
    nearz_device_free((void *)moved.options.mask);
    return table;
}
