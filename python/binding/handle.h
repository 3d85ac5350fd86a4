/* An index as Python holds it. Any number of calls may read it, or one may change it. The counts
 * that arrange this are guarded by the interpreter's lock. */
#ifndef NEARZ_PYTHON_HANDLE_H
#define NEARZ_PYTHON_HANDLE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <nearz/nearz.h>

#include <stdbool.h>

struct handle;

/* One call's use of an index. */
struct hold {
    struct handle *handle;
    struct hold *outer; /* on this thread, if the call comes from a callback or a signal handler */
    bool changing;
};

bool watch_forks(void);

/* Takes over the index, also on failure. */
PyObject *wrap_index(nearz_index *index);

/* Waits for its turn. Returns NULL with an exception set, or else release_index must follow. */
nearz_index *hold_index(struct hold *hold, PyObject *object, bool changing);
void release_index(struct hold *hold);

#endif
