/* The functions of nearz/index.h and nearz/changes.h. */
#include "api/check.h"
#include "index/change.h"
#include "index/make.h"

void nearz_build_options_init(nearz_build_options *options, size_t size) {
    static const nearz_build_options defaults = {.p = 2, .device_number = -1};
    nz_write_options(options, size, &defaults, sizeof defaults);
}

nearz_status nearz_index_build(const nearz_points *points, const nearz_build_options *options,
                               nearz_index **index) {
    NZ_USE_STANDARD_FLOAT_MODE;
    if (!index)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "index must not be NULL");
    *index = NULL;
    nearz_build_options settings = nearz_build_defaults();
    nearz_status status = nz_read_options(
        &settings, sizeof settings, NZ_SIZE_THROUGH(nearz_build_options, device_number), options);
    if (status || (status = nz_check_build(points, &settings)))
        return status;
    const struct nz_backend *backend = nz_backend_for(settings.device);
    if (!backend)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "%d is not a device", (int)settings.device);
    if (settings.double_precision && settings.device != NEARZ_DEVICE_CPU)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "double_precision is for the CPU; give a GPU float64");
    struct nz_monitor monitor;
    nz_monitor_start(&monitor, settings.progress, settings.progress_context, points->count);
    return backend->build(points, &settings, &monitor, index);
}

void nearz_index_free(nearz_index *index) {
    if (index)
        nz_backend_of(index)->free(index);
}

size_t nearz_index_count(const nearz_index *index) {
    return nz_index_count(index);
}

size_t nearz_index_id_count(const nearz_index *index) {
    return index->cloud.id_count;
}

size_t nearz_index_dims(const nearz_index *index) {
    return index->dims;
}

nearz_type nearz_index_type(const nearz_index *index) {
    return index->type;
}

nearz_type nearz_index_storage_type(const nearz_index *index) {
    return index->row_type;
}

nearz_engine nearz_index_engine(const nearz_index *index) {
    return index->options.engine;
}

size_t nearz_index_bytes(const nearz_index *index) {
    return nz_backend_of(index)->bytes(index);
}

void nearz_index_get_options(const nearz_index *index, nearz_build_options *options, size_t size) {
    nz_write_options(options, size, &index->options, sizeof index->options);
}

nearz_status nearz_index_points(const nearz_index *index, void *rows, int64_t *ids) {
    nz_index_copy_points(index, NULL, ids, sizeof *ids);
    return rows ? nz_backend_of(index)->copy_rows(index, rows) : NEARZ_OK;
}

nearz_status nearz_index_describe_tree(const nearz_index *index, size_t *count, nearz_node *nodes,
                                       double *boxes, int64_t *order) {
    NZ_USE_STANDARD_FLOAT_MODE;
    if (!index || !count)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "index and count must not be NULL");
    return nz_describe_tree(index, count, nodes, boxes, order);
}

size_t nearz_index_tree(const nearz_index *index, nearz_node *nodes, double *boxes,
                        int64_t *order) {
    size_t count = 0;
    return nearz_index_describe_tree(index, &count, nodes, boxes, order) ? 0 : count;
}

nearz_status nearz_index_add(nearz_index *index, const nearz_points *points) {
    NZ_USE_STANDARD_FLOAT_MODE;
    nearz_status status = nz_check_on_cpu(index, "adding points");
    if (status || (status = nz_check_rows(index, points, "points")))
        return status;
    return nz_index_add(index, points);
}

nearz_status nearz_index_remove(nearz_index *index, const int64_t *ids, size_t count) {
    NZ_USE_STANDARD_FLOAT_MODE;
    if (count && !ids)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "ids must not be NULL");
    const nearz_status status = nz_check_on_cpu(index, "removing points");
    return status ? status : nz_index_remove(index, ids, count);
}

nearz_status nearz_index_compact(nearz_index *index) {
    NZ_USE_STANDARD_FLOAT_MODE;
    if (!index)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "index must not be NULL");
    return nz_index_compact(index);
}
