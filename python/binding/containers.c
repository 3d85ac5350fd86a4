#include "containers.h"

#include "base/memory.h"
#include "base/os.h"

#include <string.h>

enum {
    LEAST_SHARED = 512, /* With fewer ids than this, a table of ints costs more than it saves. */
    PREFETCHED = 16,    /* Entries ahead: enough to hide a cache miss. */
    /* Reading the clock this rarely costs nothing, and is still many times for each pause. */
    STEPS_PER_CLOCK = 4096,
    /* Trades the delay of Ctrl-C against the time lost to other threads that want the GIL. */
    NANOSECONDS_BETWEEN_PAUSES = 20 * 1000 * 1000,
    /* What CPython takes for an int, and for a pair in a set or a dict whose table is growing. */
    INT_BYTES = 32,
    SET_ENTRY_BYTES = 144,
    DICT_ENTRY_BYTES = 176,
};

/* The state of one conversion. Where ids repeat, `ints` has one Python int for each, which saves
 * time and most of the result's memory. */
struct builder {
    PyObject **ints;
    size_t int_count;
    size_t steps;
    uint64_t last_pause;
};

/* Lets other threads and signal handlers run. Returns false if a handler raised an exception. */
static bool pause_if_due(struct builder *builder) {
    const uint64_t now = nz_now();
    if (now - builder->last_pause < NANOSECONDS_BETWEEN_PAUSES)
        return true;
    builder->last_pause = now;
    PyEval_RestoreThread(PyEval_SaveThread());
    return PyErr_CheckSignals() == 0;
}

/* Every loop that makes objects calls this for each one, and stops if it returns false. */
static inline bool step(struct builder *builder) {
    return ++builder->steps % STEPS_PER_CLOCK || pause_if_due(builder);
}

static void free_ints(struct builder *builder) {
    while (builder->int_count)
        Py_XDECREF(builder->ints[--builder->int_count]);
    PyMem_Free(builder->ints);
}

/* Whether a result with `uses` ids below `bound` would repeat them enough to gain from a table. */
static bool shares_ints(size_t bound, size_t uses) {
    return uses >= LEAST_SHARED && uses >= 2 * bound;
}

static bool make_ints(struct builder *builder, size_t bound, size_t uses) {
    if (!shares_ints(bound, uses) || !(builder->ints = PyMem_Calloc(bound, sizeof(PyObject *))))
        return true;
    for (size_t id = 0; id < bound; builder->int_count = ++id)
        if (!step(builder) || !(builder->ints[id] = PyLong_FromSize_t(id)))
            return false;
    return true;
}

/* A flat array of ids. */
struct ids {
    const int64_t *values;
    size_t count;
};

/* The three arrays of lists or of pairs. `first` holds the offsets of lists, or the first ids of
 * pairs. `distances` is NULL if they were left out. */
struct found {
    struct ids first, second;
    const double *distances;
};

/* Takes an int64 array, or one of our own buffers, which counts in bytes. It is never None. */
static struct ids take_ids(struct call *call) {
    const int64_t *values = take_array(call, 0).data;
    const size_t bytes = call->failed ? 0 : (size_t)call->buffers[call->buffer_count - 1].len;
    return (struct ids){values, bytes / sizeof *values};
}

static struct found take_found(struct call *call) {
    struct found found;
    found.first = take_ids(call);
    found.second = take_ids(call);
    found.distances = take_array(call, 0).data;
    return found;
}

static inline PyObject *int_at(struct builder *builder, struct ids ids, size_t at) {
    if (!step(builder))
        return NULL;
    if (!builder->int_count)
        return PyLong_FromLongLong(ids.values[at]);
    /* Both the table and the objects are read at random. */
    if (at + PREFETCHED < ids.count) {
        __builtin_prefetch(&builder->ints[ids.values[at + PREFETCHED]]);
        __builtin_prefetch(builder->ints[ids.values[at + PREFETCHED / 2]], 1);
    }
    return Py_NewRef(builder->ints[ids.values[at]]);
}

/* Puts the item in the list, which then owns it. If the item is NULL, frees the list and returns
 * NULL. */
static inline PyObject *with_item(PyObject *list, size_t at, PyObject *item) {
    if (item && PyList_SetItem(list, (Py_ssize_t)at, item) == 0)
        return list;
    Py_DECREF(list);
    return NULL;
}

static PyObject *make_lists(struct builder *builder, struct found found) {
    const struct ids offsets = found.first;
    PyObject *lists = PyList_New((Py_ssize_t)offsets.count - 1);
    for (size_t row = 0; lists && row + 1 < offsets.count; row++) {
        const size_t begin = (size_t)offsets.values[row];
        const size_t count = (size_t)offsets.values[row + 1] - begin;
        PyObject *ball = step(builder) ? PyList_New((Py_ssize_t)count) : NULL;
        for (size_t at = 0; ball && at < count; at++)
            ball = with_item(ball, at, int_at(builder, found.second, begin + at));
        lists = with_item(lists, row, ball);
    }
    return lists;
}

/* Returns the tuple of `left` and the id at `at`, or NULL if `left` is NULL after an error. */
static PyObject *make_pair(struct builder *builder, PyObject *left, struct ids ids, size_t at) {
    PyObject *right = left ? int_at(builder, ids, at) : NULL;
    PyObject *pair = right ? PyTuple_Pack(2, left, right) : NULL;
    Py_XDECREF(right);
    if (pair && PyObject_GC_IsTracked(pair)) /* Two ints are never part of a cycle. */
        PyObject_GC_UnTrack(pair);
    return pair;
}

static PyObject *make_set(struct builder *builder, struct found found) {
    PyObject *set = PySet_New(NULL);
    for (size_t at = 0; set && at < found.first.count; at++) {
        PyObject *left = int_at(builder, found.first, at);
        PyObject *pair = make_pair(builder, left, found.second, at);
        if (!pair || PySet_Add(set, pair))
            Py_CLEAR(set);
        Py_XDECREF(left);
        Py_XDECREF(pair);
    }
    return set;
}

static PyObject *make_dict(struct builder *builder, struct found found) {
    PyObject *dict = PyDict_New();
    for (size_t row = 0, at = 0; dict && at < found.second.count; row++) {
        PyObject *left = PyLong_FromSize_t(row);
        if (!left)
            Py_CLEAR(dict);
        for (; dict && at < (size_t)found.first.values[row + 1]; at++) {
            PyObject *pair = make_pair(builder, left, found.second, at);
            PyObject *value = pair ? PyFloat_FromDouble(found.distances[at]) : NULL;
            if (!value || PyDict_SetItem(dict, pair, value))
                Py_CLEAR(dict);
            Py_XDECREF(pair);
            Py_XDECREF(value);
        }
        Py_XDECREF(left);
    }
    return dict;
}

/* Runs `make`, which for each entry uses `ids_each` ints and about `bytes_each` other bytes. */
static PyObject *convert(struct call *call, PyObject *(*make)(struct builder *, struct found),
                         size_t ids_each, size_t bytes_each) {
    const size_t bound = take_size(call);
    const struct found found = take_found(call);
    /* The garbage collector would go through the growing result again and again, and find nothing.
     */
    const int collecting = PyGC_Disable();
    struct builder builder = {0};
    PyObject *result = NULL;
    const size_t uses = ids_each * found.second.count;
    const size_t bytes =
        found.second.count * bytes_each + (shares_ints(bound, uses) ? bound : uses) * INT_BYTES;
    if (!call->failed && !nz_memory_fits(bytes))
        refuse_size(bytes);
    else if (!call->failed && make_ints(&builder, bound, uses))
        result = make(&builder, found);
    free_ints(&builder);
    if (collecting)
        PyGC_Enable();
    finish_call(call, NEARZ_OK);
    return result;
}

FUNCTION(as_lists) {
    return convert(call, make_lists, 1, sizeof(PyObject *));
}

FUNCTION(as_set) {
    return convert(call, make_set, 2, SET_ENTRY_BYTES);
}

FUNCTION(as_dict) {
    return convert(call, make_dict, 1, DICT_ENTRY_BYTES);
}

FUNCTION(fill_pairs) {
    int64_t *rows = take_output(call);
    const struct found found = take_found(call);
    for (size_t at = 0; !call->failed && at < found.first.count; at++) {
        rows[2 * at] = found.first.values[at];
        rows[2 * at + 1] = found.second.values[at];
    }
    return none_if(finish_call(call, NEARZ_OK));
}

struct entry {
    int64_t row, column;
    double distance;
};

FUNCTION(fill_entries) {
    struct entry *entries = take_output(call);
    const struct found found = take_found(call);
    for (int64_t row = 0, at = 0; !call->failed && (size_t)at < found.second.count; row++)
        for (const int64_t end = found.first.values[row + 1]; at < end; at++)
            entries[at] = (struct entry){row, found.second.values[at], found.distances[at]};
    return none_if(finish_call(call, NEARZ_OK));
}

/* A counting sort by id, which leaves each new row in order. `offsets` needs rows + 2 slots. */
static void transpose(struct found found, size_t rows, int64_t *offsets, int64_t *ids,
                      double *distances) {
    memset(offsets, 0, (rows + 2) * sizeof *offsets);
    for (size_t at = 0; at < found.second.count; at++)
        offsets[found.second.values[at] + 2]++;
    for (size_t row = 2; row <= rows; row++)
        offsets[row] += offsets[row - 1];
    for (int64_t row = 0, at = 0; (size_t)at < found.second.count; row++)
        for (const int64_t end = found.first.values[row + 1]; at < end; at++) {
            const int64_t place = offsets[found.second.values[at] + 1]++;
            ids[place] = row;
            if (found.distances)
                distances[place] = found.distances[at];
        }
}

FUNCTION(fill_transposed) {
    const size_t rows = take_size(call);
    int64_t *offsets = take_output(call);
    int64_t *ids = take_output(call);
    double *distances = take_output(call);
    const struct found found = take_found(call);
    if (release_gil(call))
        transpose(found, rows, offsets, ids, distances);
    return none_if(finish_call(call, NEARZ_OK));
}

PyMethodDef container_functions[] = {
    ENTRY(as_lists),     ENTRY(as_set),          ENTRY(as_dict),        ENTRY(fill_pairs),
    ENTRY(fill_entries), ENTRY(fill_transposed), {NULL, NULL, 0, NULL},
};
