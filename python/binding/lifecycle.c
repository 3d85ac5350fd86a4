#include "lifecycle.h"

#include "buffer.h"

FUNCTION(build) {
    nearz_points points = take_array(call, 0);
    nearz_build_options options = nearz_build_defaults();
    points.type = (nearz_type)take_size(call);
    options.double_precision = take_size(call) != 0;
    options.metric = (nearz_metric)take_size(call);
    options.p = take_double(call);
    options.periods = take_array(call, 0).data;
    options.unit = take_array(call, 0).data;
    options.engine = (nearz_engine)take_size(call);
    const nearz_search_options common = take_options(call);
    options.threads = common.threads;
    options.progress = common.progress;
    options.progress_context = common.progress_context;
    options.partial = take_size(call) != 0;
    if (call->left > 0)
        options.device = (nearz_device)take_size(call);
    if (call->left > 0)
        options.device_number = (int)take_size(call);
    call->uses_gpu = options.device != NEARZ_DEVICE_CPU;
    nearz_index *index = NULL;
    return RUN(call, nearz_index_build(&points, &options, &index)) ? wrap_index(index) : NULL;
}

FUNCTION(sizes) {
    const nearz_index *index = take_index(call);
    PyObject *sizes = index ? Py_BuildValue("nnn", (Py_ssize_t)nearz_index_count(index),
                                            (Py_ssize_t)nearz_index_id_count(index),
                                            (Py_ssize_t)nearz_index_bytes(index))
                            : NULL;
    finish_call(call, NEARZ_OK);
    return sizes;
}

/* What Python reads once for each index. It is a tuple, as a dict would slow down small builds. */
FUNCTION(describe) {
    const nearz_index *index = take_index(call);
    if (!index)
        return NULL;
    const nearz_build_options options = nearz_index_options(index);
    PyObject *description =
        Py_BuildValue("niii", (Py_ssize_t)nearz_index_dims(index), (int)nearz_index_type(index),
                      (int)options.metric, options.device_number);
    finish_call(call, NEARZ_OK);
    return description;
}

FUNCTION(build_options) {
    const nearz_index *index = take_index(call);
    if (!index)
        return NULL;
    const nearz_build_options options = nearz_index_options(index);
    const Py_ssize_t period_bytes = (Py_ssize_t)(nearz_index_dims(index) * sizeof(double));
    PyObject *fields = Py_BuildValue(
        "{sd sy# sz si sI}", "p", options.p, "periods", (const char *)options.periods, period_bytes,
        "unit", options.unit, "engine", (int)options.engine, "threads", options.threads);
    finish_call(call, NEARZ_OK);
    return fields;
}

FUNCTION(storage_type) {
    const nearz_index *index = take_index(call);
    PyObject *type = index ? PyLong_FromLong(nearz_index_storage_type(index)) : NULL;
    finish_call(call, NEARZ_OK);
    return type;
}

FUNCTION(metadata) {
    const nearz_index *index = take_index(call);
    size_t count = 0;
    const char *data = index ? nearz_index_metadata(index, &count) : NULL;
    PyObject *bytes = index ? PyBytes_FromStringAndSize(data, (Py_ssize_t)count) : NULL;
    finish_call(call, NEARZ_OK);
    return bytes;
}

/* Calls a function while no change can be made, so that the sizes it reads stay true. */
FUNCTION(with_read_lock) {
    (void)take_index(call);
    PyObject *function = take(call);
    PyObject *result = function ? PyObject_CallNoArgs(function) : NULL;
    finish_call(call, NEARZ_OK);
    return result;
}

FUNCTION(points) {
    const nearz_index *index = take_index(call);
    void *rows = take_output(call);
    int64_t *ids = take_output(call);
    return none_if(RUN(call, nearz_index_points(index, rows, ids)));
}

FUNCTION(tree) {
    const nearz_index *index = take_index(call);
    nearz_node *nodes = take_output(call);
    double *boxes = take_output(call);
    int64_t *order = take_output(call);
    size_t count = 0;
    return RUN(call, nearz_index_describe_tree(index, &count, nodes, boxes, order))
               ? PyLong_FromSize_t(count)
               : NULL;
}

FUNCTION(add) {
    const nearz_points added = take_array(call, 0);
    nearz_index *index = take_index_to_change(call);
    const size_t first = index ? nearz_index_id_count(index) : 0;
    return RUN(call, nearz_index_add(index, &added)) ? PyLong_FromSize_t(first) : NULL;
}

FUNCTION(remove_ids) {
    const nearz_points ids = take_array(call, 0);
    nearz_index *index = take_index_to_change(call);
    return none_if(RUN(call, nearz_index_remove(index, ids.data, ids.dims)));
}

FUNCTION(compact) {
    nearz_index *index = take_index_to_change(call);
    return none_if(RUN(call, nearz_index_compact(index)));
}

/* Takes the options and two more arguments. For a file, these are the user's path object and its
 * bytes, which end in a zero. For a file in memory, they are None and the file's contents. */
static nearz_points take_file(struct call *call, nearz_file_options *options) {
    const nearz_search_options common = take_options(call);
    *options = nearz_file_defaults();
    options->threads = common.threads;
    options->progress = common.progress;
    options->progress_context = common.progress_context;
    call->path = take(call);
    return take_array(call, 0);
}

FUNCTION(save) {
    const nearz_index *index = take_index(call);
    nearz_file_options options;
    const nearz_points path = take_file(call, &options);
    const nearz_points extra = take_array(call, 0);
    options.metadata = extra.data;
    options.metadata_bytes = extra.dims;
    if (call->path != Py_None)
        return none_if(RUN(call, nearz_index_save(index, path.data, &options)));
    struct owned_array bytes = {NULL, 0, 1};
    return RUN(call, nearz_index_save_bytes(index, &options, &bytes.memory, &bytes.count))
               ? wrap_arrays(call, &bytes, 1)
               : NULL;
}

FUNCTION(load) {
    nearz_file_options options;
    const nearz_points source = take_file(call, &options);
    options.map = take_size(call) != 0;
    nearz_index *index = NULL;
    return RUN(call, call->path == Py_None
                         ? nearz_index_load_bytes(source.data, source.dims, &options, &index)
                         : nearz_index_load(source.data, &options, &index))
               ? wrap_index(index)
               : NULL;
}

PyMethodDef lifecycle_functions[] = {
    ENTRY(build),        ENTRY(sizes),    ENTRY(describe),       ENTRY(build_options),
    ENTRY(storage_type), ENTRY(metadata), ENTRY(with_read_lock), ENTRY(points),
    ENTRY(tree),         ENTRY(add),      ENTRY(remove_ids),     ENTRY(compact),
    ENTRY(save),         ENTRY(load),     {NULL, NULL, 0, NULL},
};
