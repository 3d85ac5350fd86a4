#include "handle.h"

#include <pthread.h>
#include <time.h>

static const char capsule_name[] = "nearz_index";

struct handle {
    nearz_index *index;
    size_t readers, waiting_readers, waiting_changes;
    bool changing;
    bool readers_turn; /* from the end of a change until all who waited for it have started */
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

/* Changes and searches take turns, so that a stream of either cannot shut the other out. A nested
 * call waits for no waiting call, which may itself be waiting for the call around it. */
static bool must_wait(const struct handle *handle, bool changing, bool nested) {
    if (handle->changing || (changing && handle->readers))
        return true;
    return !nested &&
           (changing ? handle->readers_turn : handle->waiting_changes && !handle->readers_turn);
}

static bool wait_for_turn(struct handle *handle, bool changing) {
    if (handle->generation != generation) {
        if (handle->changing)
            return refuse("another thread was changing this index when the process forked");
        *handle = (struct handle){handle->index, own_holds(handle), .generation = generation};
    }
    if (changing && own_holds(handle))
        return refuse("an index cannot be changed from within one of its own calls");
    /* A hold of nothing, so that a signal handler's calls count as nested. */
    struct hold waiting = {NULL, innermost, false};
    size_t *queue = changing ? &handle->waiting_changes : &handle->waiting_readers;
    bool patient = true;
    ++*queue;
    innermost = &waiting;
    while (patient && must_wait(handle, changing, waiting.outer))
        patient = pause_briefly();
    innermost = waiting.outer;
    --*queue;
    handle->readers_turn &= handle->waiting_readers > 0;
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
    hold->handle->readers_turn |= hold->changing && hold->handle->waiting_readers;
    hold->handle->readers -= !hold->changing;
    innermost = hold->outer;
}
