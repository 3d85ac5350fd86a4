#include "handle.h"

#include <pthread.h>
#include <time.h>

static const char capsule_name[] = "nearz_index";

struct handle {
    nearz_index *index;
    size_t readers, waiting_changes;
    bool changing;
    unsigned generation;
};

/* Rises in a forked child, whose handles then forget the threads that did not come along. */
static unsigned generation;

static _Thread_local struct hold *innermost;

static void count_fork(void) {
    generation++;
}

bool watch_forks(void) {
    return pthread_atfork(NULL, NULL, count_fork) == 0 || PyErr_NoMemory();
}

static void free_handle(PyObject *capsule) {
    struct handle *handle = PyCapsule_GetPointer(capsule, capsule_name);
    if (!handle->changing) /* Otherwise a fork caught it half changed. */
        nearz_index_free(handle->index);
    PyMem_Free(handle);
}

PyObject *wrap_index(nearz_index *index) {
    struct handle *handle = PyMem_Malloc(sizeof *handle);
    if (handle)
        *handle = (struct handle){.index = index, .generation = generation};
    PyObject *capsule =
        handle ? PyCapsule_New(handle, capsule_name, free_handle) : PyErr_NoMemory();
    if (!capsule) {
        nearz_index_free(index);
        PyMem_Free(handle);
    }
    return capsule;
}

static size_t own_holds(const struct handle *handle) {
    size_t count = 0;
    for (const struct hold *hold = innermost; hold; hold = hold->outer)
        count += hold->handle == handle;
    return count;
}

static bool refuse(const char *message) {
    PyErr_SetString(PyExc_RuntimeError, message);
    return false;
}

static bool pause_briefly(void) {
    PyThreadState *thread = PyEval_SaveThread();
    (void)nanosleep(&(struct timespec){0, 50000}, NULL);
    PyEval_RestoreThread(thread);
    return PyErr_CheckSignals() == 0;
}

/* Changes go first, so that a stream of searches cannot shut them out. A nested call does not wait
 * for them, as they may be waiting for the call around it. */
static bool wait_for_turn(struct handle *handle, bool changing) {
    if (handle->generation != generation) {
        if (handle->changing)
            return refuse("another thread was changing this index when the process forked");
        *handle = (struct handle){handle->index, own_holds(handle), 0, false, generation};
    }
    if (changing && own_holds(handle))
        return refuse("an index cannot be changed from within one of its own calls");
    struct hold waiting = {NULL, innermost,
                           false}; /* so that a signal handler's calls are nested */
    const bool nested = innermost;
    bool patient = true;
    handle->waiting_changes += changing;
    innermost = &waiting;
    while (patient &&
           (handle->changing || (changing ? handle->readers : !nested && handle->waiting_changes)))
        patient = pause_briefly();
    innermost = waiting.outer;
    handle->waiting_changes -= changing;
    return patient;
}

nearz_index *hold_index(struct hold *hold, PyObject *object, bool changing) {
    struct handle *handle = PyCapsule_GetPointer(object, capsule_name);
    if (!handle || !wait_for_turn(handle, changing))
        return NULL;
    handle->changing = changing;
    handle->readers += !changing;
    *hold = (struct hold){handle, innermost, changing};
    innermost = hold;
    return handle->index;
}

void release_index(struct hold *hold) {
    hold->handle->changing = false;
    hold->handle->readers -= !hold->changing;
    innermost = hold->outer;
}
