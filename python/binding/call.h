/* One call from Python into the library: its arguments, the interpreter's lock, and its outcome.
 * The Python side has already made every array C-contiguous, aligned, native and of the right type.
 */
#ifndef NEARZ_PYTHON_CALL_H
#define NEARZ_PYTHON_CALL_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <nearz/nearz.h>

#include <stdbool.h>

enum { MOST_BUFFERS = 8 };

/* Arguments are taken in order. After an error, the rest are skipped. */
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

void start_call(struct call *call, PyObject *const *arguments, Py_ssize_t count);

size_t take_size(struct call *call);
double take_double(struct call *call);
const nearz_index *take_index(struct call *call);

/* A flat array is one row, and None has no data. */
nearz_points take_array(struct call *call, int flags);
/* NULL for None. */
const nearz_points *take_queries(struct call *call, nearz_points *storage);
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

/* Takes over the index, also on failure. */
PyObject *wrap_index(nearz_index *index);

#endif
