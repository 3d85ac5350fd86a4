#include "call.h"

#include "base/memory.h"

#include <errno.h>
#include <string.h>

void start_call(struct call *call, PyObject *module, PyObject *const *arguments, Py_ssize_t count) {
    call->module = module;
    call->arguments = arguments;
    call->left = count;
    call->failed = call->reported = call->uses_gpu = false;
    call->index = NULL;
    call->buffer_count = 0;
    call->lock.handle = NULL;
    call->path = NULL;
    call->thread = NULL;
}

PyObject *take(struct call *call) {
    if (!call->failed && call->left-- == 0) {
        PyErr_SetString(PyExc_TypeError, "too few arguments");
        call->failed = true;
    }
    return call->failed ? NULL : *call->arguments++;
}

static size_t read_size(struct call *call, PyObject *object) {
    const size_t value = object ? PyLong_AsSize_t(object) : 0;
    call->failed |= value == (size_t)-1 && PyErr_Occurred();
    return value;
}

size_t take_size(struct call *call) {
    return read_size(call, take(call));
}

double take_double(struct call *call) {
    PyObject *object = take(call);
    const double value = object ? PyFloat_AsDouble(object) : 0;
    call->failed |= value == -1 && PyErr_Occurred();
    return value;
}

static nearz_index *take_locked(struct call *call, bool changing) {
    PyObject *object = take(call);
    nearz_index *index = object ? lock_index(&call->lock, object, changing) : NULL;
    call->failed |= !index;
    call->index = index;
    return index;
}

const nearz_index *take_index(struct call *call) {
    return take_locked(call, false);
}

nearz_index *take_index_to_change(struct call *call) {
    return take_locked(call, true);
}

PyObject *refuse_size(size_t bytes) {
    return PyErr_Format(PyExc_MemoryError, "there is not enough free memory for another %zu MB",
                        bytes / 1000000);
}

/* An output comes from NumPy, which has not touched its pages, so it may not fit in memory. */
static nearz_points read_array(struct call *call, PyObject *object, int flags) {
    if (object == Py_None)
        return (nearz_points){0};
    Py_buffer *view = &call->buffers[call->buffer_count];
    if (!object || PyObject_GetBuffer(object, view, flags | PyBUF_C_CONTIGUOUS) < 0) {
        call->failed = true;
        return (nearz_points){0};
    }
    if (flags & PyBUF_WRITABLE && !nz_reserve(view->buf, (size_t)view->len)) {
        refuse_size((size_t)view->len);
        PyBuffer_Release(view);
        call->failed = true;
        return (nearz_points){0};
    }
    call->is_output[call->buffer_count++] = flags & PyBUF_WRITABLE;
    return (nearz_points){view->buf, view->ndim > 1 ? (size_t)view->shape[0] : 1,
                          view->ndim > 0 ? (size_t)view->shape[view->ndim - 1] : 1,
                          view->itemsize == sizeof(float) ? NEARZ_FLOAT32 : NEARZ_FLOAT64};
}

nearz_points take_array(struct call *call, int flags) {
    return read_array(call, take(call), flags);
}

const nearz_points *take_queries(struct call *call, nearz_points *storage) {
    *storage = take_array(call, 0);
    return storage->type ? storage : NULL;
}

nearz_radii take_radii(struct call *call) {
    if (call->left > 0 && PyFloat_CheckExact(*call->arguments)) {
        call->radius = take_double(call);
        return (nearz_radii){&call->radius, 1};
    }
    const nearz_points radii = take_array(call, 0);
    return (nearz_radii){radii.data, radii.dims};
}

static nearz_table table_of(nearz_points distances, nearz_points ids) {
    return (nearz_table){(void *)distances.data, (int64_t *)ids.data, distances.count,
                         distances.dims, distances.type};
}

nearz_table take_table(struct call *call) {
    const nearz_points distances = take_array(call, PyBUF_WRITABLE);
    return table_of(distances, take_array(call, PyBUF_WRITABLE));
}

/* The items of the tuple that take_new_table() makes a result with. */
enum { RESULT_CLASS, EMPTY, FLOAT32_DTYPE, FLOAT64_DTYPE, INT64_DTYPE };

/* (m, k) if the last array taken has m rows, and k if it is flat. */
static PyObject *result_shape(const struct call *call, PyObject *k) {
    const Py_buffer *queries = &call->buffers[call->buffer_count - 1];
    if (queries->ndim < 2)
        return Py_NewRef(k);
    PyObject *rows = PyLong_FromSsize_t(queries->shape[0]);
    PyObject *shape = rows ? PyTuple_Pack(2, rows, k) : NULL;
    Py_XDECREF(rows);
    return shape;
}

PyObject *take_new_table(struct call *call, nearz_type type, nearz_table *table) {
    PyObject *k = take(call);
    PyObject *makers = take(call);
    PyObject *shape = makers ? result_shape(call, k) : NULL;
    PyObject *result = NULL;
    if (shape && PyTuple_GetItem(makers, INT64_DTYPE))
        result = PyType_GenericAlloc((PyTypeObject *)PyTuple_GetItem(makers, RESULT_CLASS), 2);
    call->failed |= !result;
    const int dtypes[] = {type == NEARZ_FLOAT32 ? FLOAT32_DTYPE : FLOAT64_DTYPE, INT64_DTYPE};
    nearz_points arrays[2] = {{0}};
    for (int i = 0; i < 2 && !call->failed; i++) {
        PyObject *array = PyObject_CallFunctionObjArgs(PyTuple_GetItem(makers, EMPTY), shape,
                                                       PyTuple_GetItem(makers, dtypes[i]), NULL);
        const bool owned = array && PyTuple_SetItem(result, i, array) == 0;
        arrays[i] = read_array(call, owned ? array : NULL, PyBUF_WRITABLE);
    }
    Py_XDECREF(shape);
    *table = table_of(arrays[0], arrays[1]);
    return result;
}

/* Runs signal handlers and the user's callback. An exception from either cancels the call. */
static int report_progress(void *context, size_t done, size_t total) {
    struct call *call = context;
    const bool midway = call->reported && done < total;
    call->reported = true;
    /* A short call reports only its start and its end, and so need not wait for the GIL. */
    if (call->progress == Py_None && !midway)
        return 0;
    PyEval_RestoreThread(call->thread);
    call->failed = PyErr_CheckSignals() < 0;
    if (!call->failed && call->progress != Py_None) {
        PyObject *result =
            PyObject_CallFunction(call->progress, "nn", (Py_ssize_t)done, (Py_ssize_t)total);
        call->failed = !result;
        Py_XDECREF(result);
    }
    call->thread = PyEval_SaveThread();
    return call->failed;
}

nearz_search_options take_options(struct call *call) {
    nearz_search_options options = nearz_search_defaults();
    PyObject *tuple = take(call);
    call->failed |= !tuple || !PyTuple_GetItem(tuple, 2);
    if (call->failed)
        return options;
    options.threads = (unsigned)read_size(call, PyTuple_GetItem(tuple, 0));
    call->progress = PyTuple_GetItem(tuple, 1);
    options.progress = report_progress;
    options.progress_context = call;
    const nearz_points mask = read_array(call, call->failed ? NULL : PyTuple_GetItem(tuple, 2), 0);
    options.mask = mask.data;
    options.mask_count = mask.dims;
    return options;
}

bool release_gil(struct call *call) {
    call->thread = call->failed ? NULL : PyEval_SaveThread();
    return !call->failed;
}

static void raise_row_error(const struct call *call, const nearz_error *error) {
    PyObject *type = state_of(call)->row_error;
    PyObject *column = error->column < 0 ? Py_NewRef(Py_None) : PyLong_FromLongLong(error->column);
    /* Given a tuple, Python calls the type with it as the arguments. */
    PyObject *arguments =
        Py_BuildValue("sLsN", error->input, (long long)error->row, error->detail, column);
    if (arguments)
        PyErr_SetObject(type, arguments);
    Py_XDECREF(arguments);
}

/* PyErr_SetFromErrno would not do: on Windows, Python's C library and its errno may not be ours. */
static void raise_os_error(const struct call *call, int reason) {
    PyObject *words = PyUnicode_DecodeLocale(strerror(reason), "surrogateescape");
    PyObject *error = PyObject_CallFunction(PyExc_OSError, "iNO", reason, words,
                                            call->path ? call->path : Py_None);
    if (error)
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
}

static void raise_error(const struct call *call, nearz_status status) {
    const nearz_error *error = nearz_last_error();
    if (status == NEARZ_ERROR_IO)
        raise_os_error(call, errno);
    else if (status == NEARZ_ERROR_MEMORY)
        PyErr_SetString(call->uses_gpu ? state_of(call)->device_memory_error : PyExc_MemoryError,
                        error->message);
    else if (status == NEARZ_ERROR_DEVICE)
        PyErr_SetString(state_of(call)->device_error, error->message);
    else if (error->input && error->row >= 0)
        raise_row_error(call, error);
    else
        PyErr_SetString(PyExc_ValueError, error->message);
}

bool finish_call(struct call *call, nearz_status status) {
    const int reason = errno;
    if (call->thread)
        PyEval_RestoreThread(call->thread);
    if (status == NEARZ_ERROR_MEMORY && call->index)
        call->uses_gpu = nearz_index_options(call->index).device != NEARZ_DEVICE_CPU;
    if (call->lock.handle)
        unlock_index(&call->lock);
    while (call->buffer_count) {
        Py_buffer *view = &call->buffers[--call->buffer_count];
        if (call->is_output[call->buffer_count])
            nz_unreserve(view->buf, (size_t)view->len);
        PyBuffer_Release(view);
    }
    errno = reason;
    if (status != NEARZ_OK && !call->failed)
        raise_error(call, status);
    return status == NEARZ_OK && !call->failed;
}
