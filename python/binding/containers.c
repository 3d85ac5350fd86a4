#include "containers.h"

#include <string.h>

enum { LEAST_SHARED = 512, PREFETCHED = 16 };

/* Makes the ints for ids. Where ids repeat, each gets one object, which saves time and most of the
 * result's memory. */
struct ints {
    PyObject **shared;
    size_t count;
};

static void free_ints(struct ints *ints) {
    while (ints->count)
        Py_XDECREF(ints->shared[--ints->count]);
    PyMem_Free(ints->shared);
}

/* For `uses` ids below `bound`. */
static bool make_ints(struct ints *ints, size_t bound, size_t uses) {
    if (uses < LEAST_SHARED || uses < 2 * bound ||
        !(ints->shared = PyMem_Calloc(bound, sizeof(PyObject *))))
        return true;
    for (; ints->count < bound; ints->count++)
        if (!(ints->shared[ints->count] = PyLong_FromSize_t(ints->count)))
            return false;
    return true;
}

/* A flat array of ids. */
struct ids {
    const int64_t *values;
    size_t count;
};

/* The blocks of a search: offsets or first ids, ids, and distances if it has them. */
struct found {
    struct ids first, second;
    const double *distances;
};

static struct ids take_ids(struct call *call) {
    const nearz_points bytes = take_array(call, 0);
    return (struct ids){bytes.data, bytes.dims / sizeof(int64_t)};
}

static struct found take_found(struct call *call) {
    struct found found;
    found.first = take_ids(call);
    found.second = take_ids(call);
    found.distances = take_array(call, 0).data;
    return found;
}

static inline PyObject *int_at(const struct ints *ints, struct ids ids, size_t at) {
    if (!ints->count)
        return PyLong_FromLongLong(ids.values[at]);
    /* Both the table and the objects are read at random. */
    if (at + PREFETCHED < ids.count) {
        __builtin_prefetch(&ints->shared[ids.values[at + PREFETCHED]]);
        __builtin_prefetch(ints->shared[ids.values[at + PREFETCHED / 2]], 1);
    }
    return Py_NewRef(ints->shared[ids.values[at]]);
}

/* Takes over the item. If that is NULL the list is dropped, and NULL returned. */
static inline PyObject *with_item(PyObject *list, size_t at, PyObject *item) {
    if (item && PyList_SetItem(list, (Py_ssize_t)at, item) == 0)
        return list;
    Py_DECREF(list);
    return NULL;
}

static PyObject *make_lists(const struct ints *ints, struct found found) {
    const struct ids offsets = found.first;
    PyObject *lists = PyList_New((Py_ssize_t)offsets.count - 1);
    for (size_t row = 0; lists && row + 1 < offsets.count; row++) {
        const size_t begin = (size_t)offsets.values[row];
        const size_t count = (size_t)offsets.values[row + 1] - begin;
        PyObject *ball = PyList_New((Py_ssize_t)count);
        for (size_t at = 0; ball && at < count; at++)
            ball = with_item(ball, at, int_at(ints, found.second, begin + at));
        lists = with_item(lists, row, ball);
    }
    return lists;
}

/* Of `left`, which may be NULL after an error, and the id at `at`. */
static PyObject *make_pair(const struct ints *ints, PyObject *left, struct ids ids, size_t at) {
    PyObject *right = left ? int_at(ints, ids, at) : NULL;
    PyObject *pair = right ? PyTuple_Pack(2, left, right) : NULL;
    Py_XDECREF(right);
    if (pair && PyObject_GC_IsTracked(pair)) /* Two ints are never part of a cycle. */
        PyObject_GC_UnTrack(pair);
    return pair;
}

static PyObject *make_set(const struct ints *ints, struct found found) {
    PyObject *set = PySet_New(NULL);
    for (size_t at = 0; set && at < found.first.count; at++) {
        PyObject *left = int_at(ints, found.first, at);
        PyObject *pair = make_pair(ints, left, found.second, at);
        if (!pair || PySet_Add(set, pair))
            Py_CLEAR(set);
        Py_XDECREF(left);
        Py_XDECREF(pair);
    }
    return set;
}

static PyObject *make_dict(const struct ints *ints, struct found found) {
    PyObject *dict = PyDict_New();
    for (size_t row = 0, at = 0; dict && at < found.second.count; row++) {
        PyObject *left = PyLong_FromSize_t(row);
        if (!left)
            Py_CLEAR(dict);
        for (; dict && at < (size_t)found.first.values[row + 1]; at++) {
            PyObject *pair = make_pair(ints, left, found.second, at);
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

/* Keeps the interpreter's lock. Each entry takes `ids_each` of the shared ints. */
static PyObject *convert(struct call *call, PyObject *(*make)(const struct ints *, struct found),
                         size_t ids_each) {
    const size_t bound = take_size(call);
    const struct found found = take_found(call);
    /* The collector would go through the growing result again and again, and find nothing. */
    const int collecting = PyGC_Disable();
    struct ints ints = {0};
    PyObject *result = NULL;
    if (!call->failed && make_ints(&ints, bound, ids_each * found.second.count))
        result = make(&ints, found);
    free_ints(&ints);
    if (collecting)
        PyGC_Enable();
    finish_call(call, NEARZ_OK);
    return result;
}

FUNCTION(as_lists) {
    return convert(call, make_lists, 1);
}

FUNCTION(as_set) {
    return convert(call, make_set, 2);
}

FUNCTION(as_dict) {
    return convert(call, make_dict, 1);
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

/* A counting sort by id, which leaves each new row in order. `offsets` has one slot to spare. */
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
    if (leave_python(call))
        transpose(found, rows, offsets, ids, distances);
    return none_if(finish_call(call, NEARZ_OK));
}

PyMethodDef container_functions[] = {
    ENTRY(as_lists),     ENTRY(as_set),          ENTRY(as_dict),        ENTRY(fill_pairs),
    ENTRY(fill_entries), ENTRY(fill_transposed), {NULL, NULL, 0, NULL},
};
