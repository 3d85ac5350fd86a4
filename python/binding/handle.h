/* An index as Python holds it, with a read-write lock: any number of calls may read it, or one may
 * change it. Unlike the system's locks, this one can be waited for with Ctrl-C working, can be
 * taken again from a callback, and survives a fork. */
#ifndef NEARZ_PYTHON_HANDLE_H
#define NEARZ_PYTHON_HANDLE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <nearz/nearz.h>

#include <stdbool.h>

struct handle;

/* One call's lock on an index. */
struct index_lock {
    struct handle *handle;
    PyObject *capsule; /* which owns the handle */
    /* The lock of the enclosing call on this thread, if this call comes from Python code that runs
     * inside it, such as a callback or a signal handler. */
    struct index_lock *outer;
    bool changing;
};

/* Prepares locks for forks. Returns false with an exception set if it cannot. */
bool watch_forks(void);

/* Returns a capsule that owns the index. On failure the index is freed. */
PyObject *wrap_index(nearz_index *index);

/* Waits for the lock. Returns NULL with an exception set, or else unlock_index() must follow. */
nearz_index *lock_index(struct index_lock *lock, PyObject *capsule, bool changing);
void unlock_index(struct index_lock *lock);

#endif
