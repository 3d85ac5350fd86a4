/* nearz._core: passes buffers to the library. The Python side has already made every array
 * C-contiguous, aligned, native and of the right type. */
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <nearz/nearz.h>

#include <stdbool.h>

static const char capsule_name[] = "nearz_index";

enum { MOST_BUFFERS = 6 };

/* One call into the library. After an error, further arguments are skipped. */
struct call {
    PyObject *const *arguments;
    Py_ssize_t left;
    bool failed;
    Py_buffer buffers[MOST_BUFFERS];
    int buffer_count;
    PyObject *progress;
    bool reported;
    PyThreadState *thread;
};

static void start_call(struct call *call, PyObject *const *arguments, Py_ssize_t count) {
    call->arguments = arguments;
    call->left = count;
    call->failed = call->reported = false;
    call->buffer_count = 0;
}

static PyObject *take(struct call *call) {
    if (!call->failed && call->left-- == 0) {
        PyErr_SetString(PyExc_TypeError, "too few arguments");
        call->failed = true;
    }
    return call->failed ? NULL : *call->arguments++;
}

static size_t take_size(struct call *call) {
    PyObject *object = take(call);
    const size_t value = object ? PyLong_AsSize_t(object) : 0;
    call->failed |= value == (size_t)-1 && PyErr_Occurred();
    return value;
}

static double take_double(struct call *call) {
    PyObject *object = take(call);
    const double value = object ? PyFloat_AsDouble(object) : 0;
    call->failed |= value == -1 && PyErr_Occurred();
    return value;
}

static nearz_index *take_index(struct call *call) {
    PyObject *object = take(call);
    nearz_index *index = object ? PyCapsule_GetPointer(object, capsule_name) : NULL;
    call->failed |= !index;
    return index;
}

/* A flat array is one row. */
static nearz_points take_array(struct call *call, int flags) {
    PyObject *object = take(call);
    Py_buffer *view = &call->buffers[call->buffer_count];
    if (!object || PyObject_GetBuffer(object, view, flags | PyBUF_C_CONTIGUOUS) < 0) {
        call->failed = true;
        return (nearz_points){0};
    }
    call->buffer_count++;
    return (nearz_points){view->buf, view->ndim > 1 ? (size_t)view->shape[0] : 1,
                          view->ndim > 0 ? (size_t)view->shape[view->ndim - 1] : 1,
                          view->itemsize == sizeof(float) ? NEARZ_FLOAT32 : NEARZ_FLOAT64};
}

static nearz_table take_table(struct call *call) {
    const nearz_points distances = take_array(call, PyBUF_WRITABLE);
    const nearz_points ids = take_array(call, PyBUF_WRITABLE);
    return (nearz_table){(void *)distances.data, (int64_t *)ids.data, distances.count,
                         distances.dims, distances.type};
}

/* Runs signal handlers and the user's callback. An exception from either cancels the call. */
static int report_progress(void *context, size_t done, size_t total) {
    struct call *call = context;
    const bool midway = call->reported && done < total;
    call->reported = true;
    if (call->progress == Py_None && !midway) /* Short calls never take the lock back. */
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

static nearz_search_options take_search_options(struct call *call) {
    nearz_search_options options = nearz_search_defaults();
    options.threads = (unsigned)take_size(call);
    call->progress = take(call);
    options.progress = report_progress;
    options.progress_context = call;
    return options;
}

/* Releases the interpreter's lock, unless the arguments were wrong. */
static bool leave_python(struct call *call) {
    call->thread = call->failed ? NULL : PyEval_SaveThread();
    return !call->failed;
}

/* Returns None, or NULL with an exception. */
static PyObject *finish_call(struct call *call, nearz_status status) {
    if (call->thread)
        PyEval_RestoreThread(call->thread);
    while (call->buffer_count)
        PyBuffer_Release(&call->buffers[--call->buffer_count]);
    if (call->failed)
        return NULL;
    if (status == NEARZ_OK)
        return Py_NewRef(Py_None);
    PyErr_SetString(status == NEARZ_ERROR_MEMORY ? PyExc_MemoryError : PyExc_ValueError,
                    nearz_error_message());
    return NULL;
}

static void free_index(PyObject *capsule) {
    nearz_index_free(PyCapsule_GetPointer(capsule, capsule_name));
}

static PyObject *build(PyObject *module, PyObject *const *arguments, Py_ssize_t count) {
    (void)module;
    struct call call;
    start_call(&call, arguments, count);
    const nearz_points points = take_array(&call, 0);
    nearz_build_options options = nearz_build_defaults();
    options.engine = (nearz_engine)take_size(&call);
    options.threads = take_search_options(&call).threads;
    options.progress = report_progress;
    options.progress_context = &call;

    nearz_index *index = NULL;
    PyObject *none =
        finish_call(&call, leave_python(&call) ? nearz_index_build(&points, &options, &index) : 0);
    PyObject *capsule = none ? PyCapsule_New(index, capsule_name, free_index) : NULL;
    Py_XDECREF(none);
    if (!capsule)
        nearz_index_free(index);
    return capsule;
}

static PyObject *describe(PyObject *module, PyObject *capsule) {
    (void)module;
    const nearz_index *index = PyCapsule_GetPointer(capsule, capsule_name);
    if (!index)
        return NULL;
    return Py_BuildValue("iin", (int)nearz_index_engine(index),
                         nearz_index_type(index) == NEARZ_FLOAT32 ? 4 : 8,
                         (Py_ssize_t)nearz_index_bytes(index));
}

static PyObject *query(PyObject *module, PyObject *const *arguments, Py_ssize_t count) {
    (void)module;
    struct call call;
    start_call(&call, arguments, count);
    const nearz_index *index = take_index(&call);
    const nearz_points queries = take_array(&call, 0);
    const nearz_table table = take_table(&call);
    nearz_search_options options = take_search_options(&call);
    options.max_distance = take_double(&call);
    return finish_call(&call,
                       leave_python(&call) ? nearz_query(index, &queries, &options, &table) : 0);
}

static PyObject *graph(PyObject *module, PyObject *const *arguments, Py_ssize_t count) {
    (void)module;
    struct call call;
    start_call(&call, arguments, count);
    const nearz_index *index = take_index(&call);
    const nearz_self self = take_size(&call) ? NEARZ_SELF_FIRST : NEARZ_SELF_LEFT_OUT;
    const size_t first = take_size(&call);
    const nearz_table table = take_table(&call);
    nearz_search_options options = take_search_options(&call);
    options.max_distance = take_double(&call);
    return finish_call(&call,
                       leave_python(&call) ? nearz_graph(index, self, first, &options, &table) : 0);
}

static PyObject *instruction_set(PyObject *module, PyObject *unused) {
    (void)module;
    (void)unused;
    return Py_BuildValue("z", nearz_instruction_set());
}

#define FASTCALL(name)                                                                             \
    { #name, (PyCFunction)(void (*)(void))(name), METH_FASTCALL, NULL }

static PyMethodDef functions[] = {
    FASTCALL(build),
    FASTCALL(query),
    FASTCALL(graph),
    {"describe", describe, METH_O, NULL},
    {"instruction_set", instruction_set, METH_NOARGS, NULL},
    {NULL, NULL, 0, NULL},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "nearz._core",
                                 .m_methods = functions};

PyMODINIT_FUNC PyInit__core(void) {
    PyObject *module = PyModule_Create(&definition);
    if (module && PyModule_AddStringConstant(module, "__version__", nearz_version()) < 0)
        Py_CLEAR(module);
    return module;
}
