/* One call from Python into the library: its arguments, the interpreter's lock, and its outcome.
 * The Python side has already made every array C-contiguous, aligned, native and of the right type.
 */
#ifndef NEARZ_PYTHON_CALL_H
#define NEARZ_PYTHON_CALL_H

#include "handle.h"

enum { MOST_BUFFERS = 8 };

/* Arguments are taken in order. After an error, the rest are skipped. */
struct call {
    PyObject *const *arguments;
    Py_ssize_t left;
    bool failed;
    Py_buffer buffers[MOST_BUFFERS];
    int buffer_count;
    double radius; /* where it came as a float */
    struct hold hold;
    PyObject *path; /* to name in an OSError */
    PyObject *progress;
    bool reported;
    PyThreadState *thread;
};

bool add_device_error(PyObject *module);

void start_call(struct call *call, PyObject *const *arguments, Py_ssize_t count);

PyObject *take(struct call *call);
size_t take_size(struct call *call);
double take_double(struct call *call);
/* Each holds the index until the call finishes. */
const nearz_index *take_index(struct call *call);
nearz_index *take_index_to_change(struct call *call);

/* A flat array is one row, and None has no data. */
nearz_points take_array(struct call *call, int flags);
/* NULL for None. */
const nearz_points *take_queries(struct call *call, nearz_points *storage);
/* A float, or an array. */
nearz_radii take_radii(struct call *call);
/* Distances, then ids. */
nearz_table take_table(struct call *call);
/* A tuple of threads, a progress callback and a mask. */
nearz_search_options take_options(struct call *call);

/* Releases the interpreter's lock, unless the arguments were wrong. */
bool leave_python(struct call *call);
/* Takes it back. Returns false with an exception set if anything failed. */
bool finish_call(struct call *call, nearz_status status);

/* Makes a library call without the lock. */
#define RUN(call, expression) finish_call(call, leave_python(call) ? (expression) : NEARZ_OK)

#define FUNCTION(name)                                                                             \
    static PyObject *name(struct call *call);                                                      \
    static PyObject *name##_entry(PyObject *module, PyObject *const *arguments,                    \
                                  Py_ssize_t count) {                                              \
        (void)module;                                                                              \
        struct call call;                                                                          \
        start_call(&call, arguments, count);                                                       \
        return name(&call);                                                                        \
    }                                                                                              \
    static PyObject *name(struct call *call)

#define ENTRY(name)                                                                                \
    { #name, (PyCFunction)(void (*)(void))name##_entry, METH_FASTCALL, NULL }

static inline PyObject *none_if(bool succeeded) {
    return succeeded ? Py_NewRef(Py_None) : NULL;
}

static inline void *take_output(struct call *call) {
    return (void *)take_array(call, PyBUF_WRITABLE).data;
}

#endif
