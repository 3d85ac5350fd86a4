#include "handle.h"

#include "base/os.h"

#include <stdatomic.h>

/* The GIL guards a handle's counts. In a build without the GIL, a critical section on the capsule
 * does the same: it too is released while a thread waits, and by all other threads at a fork. */
#ifdef Py_GIL_DISABLED
#define BEGIN_GUARD(capsule) Py_BEGIN_CRITICAL_SECTION(capsule)
#define END_GUARD() Py_END_CRITICAL_SECTION()
#else
#define BEGIN_GUARD(capsule) {
#define END_GUARD() }
#endif

static const char capsule_name[] = "nearz_index";

struct handle {
    nearz_index *index;
    size_t readers, waiting_readers, waiting_changes;
    bool changing;
    bool readers_turn; /* from the end of a change until all who waited for it have started */
    unsigned generation;
};

/* Counts forks. A handle from an earlier generation may count threads that this process lacks. */
static unsigned generation;

static _Thread_local struct index_lock *innermost;

static void count_fork(void) {
    generation++;
}

bool watch_forks(void) {
    static atomic_bool watching;
    if (atomic_exchange(&watching, true) || nz_at_fork(NULL, NULL, count_fork))
        return true;
    watching = false;
    PyErr_NoMemory();
    return false;
}

static void free_handle(PyObject *capsule) {
    struct handle *handle = PyCapsule_GetPointer(capsule, capsule_name);
    /* An index that another thread was changing at a fork is not safe to free. */
    if (!handle->changing) {
        /* Freeing an index on a GPU waits for the device. */
        const bool waits = nearz_index_options(handle->index).device != NEARZ_DEVICE_CPU;
        PyThreadState *thread = waits ? PyEval_SaveThread() : NULL;
        nearz_index_free(handle->index);
        if (waits)
            PyEval_RestoreThread(thread);
    }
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

static size_t locks_of_this_thread(const struct handle *handle) {
    size_t count = 0;
    for (const struct index_lock *lock = innermost; lock; lock = lock->outer)
        count += lock->handle == handle;
    return count;
}

static bool refuse(const char *message) {
    PyErr_SetString(PyExc_RuntimeError, message);
    return false;
}

/* Polling lets signal handlers run. */
static bool pause_briefly(void) {
    PyThreadState *thread = PyEval_SaveThread();
    nz_pause();
    PyEval_RestoreThread(thread);
    return PyErr_CheckSignals() == 0;
}

/* Changes and searches take turns, so that a stream of either cannot shut the other out. A nested
 * call goes ahead of the waiting ones, since they may be waiting for the call that encloses it. */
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
        *handle =
            (struct handle){handle->index, locks_of_this_thread(handle), .generation = generation};
    }
    if (changing && locks_of_this_thread(handle))
        return refuse("an index cannot be changed from within one of its own calls");
    /* This placeholder makes the calls of a signal handler count as nested while we wait. */
    struct index_lock waiting = {.outer = innermost};
    size_t *queue = changing ? &handle->waiting_changes : &handle->waiting_readers;
    bool uninterrupted = true;
    ++*queue;
    innermost = &waiting;
    while (uninterrupted && must_wait(handle, changing, waiting.outer))
        uninterrupted = pause_briefly();
    innermost = waiting.outer;
    --*queue;
    handle->readers_turn &= handle->waiting_readers > 0;
    return uninterrupted;
}

nearz_index *lock_index(struct index_lock *lock, PyObject *capsule, bool changing) {
    struct handle *handle = PyCapsule_GetPointer(capsule, capsule_name);
    if (!handle)
        return NULL;
    nearz_index *index = NULL;
    BEGIN_GUARD(capsule);
    if (wait_for_turn(handle, changing)) {
        handle->changing = changing;
        handle->readers += !changing;
        *lock = (struct index_lock){handle, capsule, innermost, changing};
        innermost = lock;
        index = handle->index;
    }
    END_GUARD();
    return index;
}

void unlock_index(struct index_lock *lock) {
    struct handle *handle = lock->handle;
    BEGIN_GUARD(lock->capsule);
    handle->changing = false;
    handle->readers_turn |= lock->changing && handle->waiting_readers;
    handle->readers -= !lock->changing;
    END_GUARD();
    innermost = lock->outer;
}
