#include "containers.h"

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

static struct ids take_ids(struct call *call) {
    const nearz_points array = take_array(call, 0);
    return (struct ids){array.data, array.dims};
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

static PyObject *make_lists(const struct ints *ints, struct ids offsets, struct ids ids) {
    PyObject *lists = PyList_New((Py_ssize_t)offsets.count - 1);
    for (size_t row = 0; lists && row + 1 < offsets.count; row++) {
        const size_t begin = (size_t)offsets.values[row];
        const size_t count = (size_t)offsets.values[row + 1] - begin;
        PyObject *found = PyList_New((Py_ssize_t)count);
        for (size_t at = 0; found && at < count; at++)
            found = with_item(found, at, int_at(ints, ids, begin + at));
        lists = with_item(lists, row, found);
    }
    return lists;
}

static PyObject *make_pair(const struct ints *ints, struct ids first, struct ids second,
                           size_t at) {
    PyObject *left = int_at(ints, first, at);
    PyObject *right = left ? int_at(ints, second, at) : NULL;
    PyObject *pair = right ? PyTuple_Pack(2, left, right) : NULL;
    Py_XDECREF(left);
    Py_XDECREF(right);
    if (pair && PyObject_GC_IsTracked(pair)) /* Two ints are never part of a cycle. */
        PyObject_GC_UnTrack(pair);
    return pair;
}

/* A set of the pairs or, with values, a dict. */
static PyObject *make_pairs(const struct ints *ints, struct ids first, struct ids second,
                            const nearz_points *values) {
    PyObject *pairs = values ? PyDict_New() : PySet_New(NULL);
    for (size_t at = 0; pairs && at < first.count; at++) {
        PyObject *pair = make_pair(ints, first, second, at);
        PyObject *value =
            pair && values ? PyFloat_FromDouble(((const double *)values->data)[at]) : NULL;
        if (values ? !value || PyDict_SetItem(pairs, pair, value) : !pair || PySet_Add(pairs, pair))
            Py_CLEAR(pairs);
        Py_XDECREF(pair);
        Py_XDECREF(value);
    }
    return pairs;
}

static PyObject *convert(PyObject *const *arguments, Py_ssize_t count, bool paired) {
    struct call call;
    start_call(&call, arguments, count);
    call.thread = NULL; /* The interpreter's lock is kept. */
    const size_t bound = take_size(&call);
    const struct ids first = take_ids(&call);
    const struct ids second = take_ids(&call);
    nearz_points storage;
    const nearz_points *values = paired ? take_queries(&call, &storage) : NULL;

    /* The collector would go through the growing result again and again, and find nothing. */
    const int collecting = PyGC_Disable();
    struct ints ints = {0};
    PyObject *result = NULL;
    if (!call.failed && make_ints(&ints, bound, paired ? 2 * second.count : second.count))
        result =
            paired ? make_pairs(&ints, first, second, values) : make_lists(&ints, first, second);
    free_ints(&ints);
    if (collecting)
        PyGC_Enable();
    finish_call(&call, NEARZ_OK);
    return result;
}

static PyObject *as_lists(PyObject *module, PyObject *const *arguments, Py_ssize_t count) {
    (void)module;
    return convert(arguments, count, false);
}

static PyObject *as_pairs(PyObject *module, PyObject *const *arguments, Py_ssize_t count) {
    (void)module;
    return convert(arguments, count, true);
}

bool add_container_functions(PyObject *module) {
    static PyMethodDef functions[] = {
        {"as_lists", (PyCFunction)(void (*)(void))as_lists, METH_FASTCALL, NULL},
        {"as_pairs", (PyCFunction)(void (*)(void))as_pairs, METH_FASTCALL, NULL},
        {NULL, NULL, 0, NULL},
    };
    return PyModule_AddFunctions(module, functions) == 0;
}
