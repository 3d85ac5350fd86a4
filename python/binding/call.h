/* One call from Python into the library: reading its arguments, releasing the GIL, and turning its
 * status into an exception. The Python side has already made every array C-contiguous, aligned,
 * native and of the right type. */
#ifndef NEARZ_PYTHON_CALL_H
#define NEARZ_PYTHON_CALL_H

#include "handle.h"
#include "state.h"

enum { MOST_BUFFERS = 8 };

/* The take functions read the arguments in order. Once one fails, it sets `failed` and an
 * exception, and the later ones return zeros, so callers need not check after each. */
struct call {
    PyObject *module;
    PyObject *const *arguments;
    Py_ssize_t left;
    bool failed;
    Py_buffer buffers[MOST_BUFFERS];
    bool is_output[MOST_BUFFERS];
    int buffer_count;
    double radius; /* storage for a radius that came as a float */
    struct index_lock lock;
    const nearz_index *index; /* the locked one, if any */
    bool uses_gpu;            /* set by the calls that use a GPU without an index */
    PyObject *path;           /* to name in an OSError */
    PyObject *progress;
    bool reported;         /* whether the library has reported progress yet */
    PyThreadState *thread; /* set while the GIL is released */
};

void start_call(struct call *call, PyObject *module, PyObject *const *arguments, Py_ssize_t count);

static inline struct module_state *state_of(const struct call *call) {
    return PyModule_GetState(call->module);
}

PyObject *take(struct call *call);
size_t take_size(struct call *call);
double take_double(struct call *call);
/* These lock the index, for reading or for changing, until finish_call(). */
const nearz_index *take_index(struct call *call);
nearz_index *take_index_to_change(struct call *call);

/* Takes any buffer as rows. A flat array is one row, and None gives NULL data. */
nearz_points take_array(struct call *call, int flags);
/* Returns `storage` filled in, or NULL for None. */
const nearz_points *take_queries(struct call *call, nearz_points *storage);
/* Takes one float, or a float64 array. */
nearz_radii take_radii(struct call *call);
/* Takes two arguments: the arrays for distances and for ids. */
nearz_table take_table(struct call *call);
/* Follows the queries, which must not be None. Takes k, and a tuple of the class Neighbors,
 * numpy.empty and the dtypes float32, float64 and int64. Returns a new Neighbors whose arrays are
 * `table`'s. If the call has failed, the result may be incomplete or NULL. */
PyObject *take_new_table(struct call *call, nearz_type type, nearz_table *table);
/* Takes a tuple of threads, a progress callback and a mask. */
nearz_search_options take_options(struct call *call);

/* Raises MemoryError for something that nz_memory_fits() has refused, and returns NULL. */
PyObject *refuse_size(size_t bytes);

/* Releases the GIL and returns true, unless an argument was wrong. */
bool release_gil(struct call *call);
/* Takes the GIL back, and releases the index and the buffers. Returns false with an exception set
 * if an argument was wrong or `status` is an error. */
bool finish_call(struct call *call, nearz_status status);

/* Makes a library call without the GIL, and is true if it succeeded. */
#define RUN(call, expression) finish_call(call, release_gil(call) ? (expression) : NEARZ_OK)

/* Defines a function of the module, whose body reads its arguments from `call`. */
#define FUNCTION(name)                                                                             \
    static PyObject *name(struct call *call);                                                      \
    static PyObject *name##_entry(PyObject *module, PyObject *const *arguments,                    \
                                  Py_ssize_t count) {                                              \
        struct call call;                                                                          \
        start_call(&call, module, arguments, count);                                               \
        return name(&call);                                                                        \
    }                                                                                              \
    static PyObject *name(struct call *call)

/* The row of a method table for such a function. */
#define ENTRY(name)                                                                                \
    { #name, (PyCFunction)(void (*)(void))name##_entry, METH_FASTCALL, NULL }

static inline PyObject *none_if(bool succeeded) {
    return succeeded ? Py_NewRef(Py_None) : NULL;
}

/* The last step of a deallocator. An instance of a heap type owns a reference to its type. */
static inline void free_instance(PyObject *object) {
    PyObject *type = (PyObject *)Py_TYPE(object);
    PyObject_Free(object);
    Py_DECREF(type);
}

static inline void *take_output(struct call *call) {
    return (void *)take_array(call, PyBUF_WRITABLE).data;
}

#endif
