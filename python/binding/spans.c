#include "spans.h"

#include "dlpack.h"

#include <stdatomic.h>
#include <stdlib.h>

static const char plain_name[] = "dltensor";
static const char versioned_name[] = "dltensor_versioned";

/* An array of our own. Other libraries may release it on any thread, without the GIL. */
struct owned {
    atomic_size_t users;
    struct dl_tensor tensor;
    int64_t shape[2], strides[2];
};

/* A span is an array on a GPU, which other functions of the binding read as a buffer. */
struct span {
    PyObject base;
    /* A borrowed span has the producer's capsule, and one of our own has `owned`. We never mark the
     * capsule as consumed, so its destructor frees the tensor. */
    PyObject *capsule;
    struct owned *owned;
    const struct dl_tensor *tensor;
    Py_ssize_t shape[2];
};

/* Freeing may wait for the device, so it is done without the GIL. The limited API cannot tell
 * whether this thread holds the GIL, so it is first taken. */
static void release_owned(struct owned *owned) {
    if (atomic_fetch_sub(&owned->users, 1) != 1)
        return;
    if (Py_IsInitialized()) {
        const PyGILState_STATE state = PyGILState_Ensure();
        PyThreadState *thread = PyEval_SaveThread();
        nearz_device_free(owned->tensor.data);
        PyEval_RestoreThread(thread);
        PyGILState_Release(state);
    } else {
        nearz_device_free(owned->tensor.data);
    }
    free(owned);
}

static void *start_of(const struct dl_tensor *tensor) {
    return tensor->data ? (char *)tensor->data + tensor->byte_offset : NULL;
}

static int view_span(PyObject *object, Py_buffer *view, int flags) {
    (void)flags;
    struct span *span = (struct span *)object;
    const Py_ssize_t item_bytes = span->tensor->bits / 8;
    *view = (Py_buffer){.buf = start_of(span->tensor),
                        .obj = Py_NewRef(object),
                        .len = span->shape[0] * span->shape[1] * item_bytes,
                        .itemsize = item_bytes,
                        .ndim = 2,
                        .shape = span->shape};
    return 0;
}

static void free_span(PyObject *object) {
    const struct span *span = (struct span *)object;
    Py_XDECREF(span->capsule);
    if (span->owned)
        release_owned(span->owned);
    free_instance(object);
}

/* A flat tensor is one row. */
static struct span *make_span(const struct call *call, const struct dl_tensor *tensor) {
    struct span *span = PyObject_New(struct span, (PyTypeObject *)state_of(call)->span_type);
    if (span)
        *span = (struct span){span->base, .tensor = tensor,
                              .shape = {tensor->ndim > 1 ? tensor->shape[0] : 1,
                                        tensor->ndim > 0 ? tensor->shape[tensor->ndim - 1] : 1}};
    return span;
}

static PyObject *as_tuple(const int64_t *values, int32_t count) {
    PyObject *tuple = PyTuple_New(count);
    for (int32_t i = 0; tuple && i < count; i++) {
        PyObject *value = PyLong_FromLongLong(values[i]);
        if (!value || PyTuple_SetItem(tuple, i, value) < 0)
            Py_CLEAR(tuple);
    }
    return tuple;
}

static const struct dl_tensor *tensor_in(PyObject *capsule) {
    if (!PyCapsule_IsValid(capsule, versioned_name)) {
        const struct dl_managed *managed = PyCapsule_GetPointer(capsule, plain_name);
        return managed ? &managed->tensor : NULL;
    }
    const struct dl_versioned *managed = PyCapsule_GetPointer(capsule, versioned_name);
    if (managed->major == 1)
        return &managed->tensor;
    PyErr_Format(PyExc_BufferError, "DLPack version %u is not supported", (unsigned)managed->major);
    return NULL;
}

FUNCTION(span_borrow) {
    PyObject *capsule = take(call);
    const struct dl_tensor *tensor = capsule ? tensor_in(capsule) : NULL;
    struct span *span = tensor ? make_span(call, tensor) : NULL;
    if (span)
        span->capsule = Py_NewRef(capsule);
    return (PyObject *)span;
}

FUNCTION(span_new) {
    const int device = (int)take_size(call);
    const uint8_t code = (uint8_t)take_size(call);
    const size_t item_bytes = take_size(call);
    const size_t first = take_size(call);
    const bool flat = call->left == 0;
    const size_t second = flat ? 1 : take_size(call);
    size_t bytes = 0;
    if (__builtin_mul_overflow(first, second, &bytes) ||
        __builtin_mul_overflow(bytes, item_bytes, &bytes))
        bytes = SIZE_MAX;
    void *memory = NULL;
    call->uses_gpu = true;
    if (!RUN(call, nearz_device_alloc(device, bytes, &memory)))
        return NULL;
    struct owned *owned = malloc(sizeof *owned);
    if (!owned) {
        nearz_device_free(memory);
        return PyErr_NoMemory();
    }
    *owned = (struct owned){1,
                            {memory, DL_CUDA, device, flat ? 1 : 2, code, (uint8_t)(8 * item_bytes),
                             1, owned->shape, owned->strides, 0},
                            {(int64_t)first, (int64_t)second},
                            {(int64_t)second, 1}};
    struct span *span = make_span(call, &owned->tensor);
    if (span)
        span->owned = owned;
    else
        release_owned(owned);
    return (PyObject *)span;
}

static const struct span *take_span(struct call *call) {
    PyObject *object = take(call);
    if (object && (PyObject *)Py_TYPE(object) != state_of(call)->span_type) {
        PyErr_SetString(PyExc_TypeError, "expected a span");
        call->failed = true;
    }
    return call->failed ? NULL : (struct span *)object;
}

FUNCTION(span_layout) {
    const struct span *span = take_span(call);
    if (!span)
        return NULL;
    const struct dl_tensor *tensor = span->tensor;
    return Py_BuildValue("N(iii)NN", PyLong_FromVoidPtr(start_of(tensor)), tensor->code,
                         tensor->bits, tensor->lanes, as_tuple(tensor->shape, tensor->ndim),
                         as_tuple(tensor->strides, tensor->strides ? tensor->ndim : 0));
}

/* Each may be a span or an array on the host. */
FUNCTION(span_copy) {
    void *to = take_output(call);
    const void *from = take_array(call, 0).data;
    const size_t bytes = take_size(call);
    return none_if(RUN(call, nearz_device_copy(to, from, bytes)));
}

static void delete_plain(struct dl_managed *managed) {
    release_owned(managed->context);
    free(managed);
}

static void delete_versioned(struct dl_versioned *managed) {
    release_owned(managed->context);
    free(managed);
}

/* A consumer renames the capsule, so one that still has its name still owns its tensor. */
static void drop_capsule(PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, plain_name))
        delete_plain(PyCapsule_GetPointer(capsule, plain_name));
    else if (PyCapsule_IsValid(capsule, versioned_name))
        delete_versioned(PyCapsule_GetPointer(capsule, versioned_name));
}

FUNCTION(span_export) {
    const struct span *span = take_span(call);
    const bool versioned = take_size(call);
    const uint64_t flags = take_size(call) ? DL_IS_COPIED : 0;
    if (call->failed)
        return NULL;
    struct owned *owned = span->owned;
    if (!owned)
        return PyErr_Format(PyExc_BufferError, "a borrowed array cannot be passed on");
    union {
        struct dl_managed plain;
        struct dl_versioned versioned;
    } *managed = malloc(sizeof *managed);
    if (!managed)
        return PyErr_NoMemory();
    if (versioned)
        managed->versioned =
            (struct dl_versioned){1, 0, owned, delete_versioned, flags, owned->tensor};
    else
        managed->plain = (struct dl_managed){owned->tensor, owned, delete_plain};
    PyObject *capsule =
        PyCapsule_New(managed, versioned ? versioned_name : plain_name, drop_capsule);
    if (capsule)
        atomic_fetch_add(&owned->users, 1);
    else
        free(managed);
    return capsule;
}

static PyType_Slot slots[] = {
    {Py_bf_getbuffer, (void *)view_span}, {Py_tp_dealloc, (void *)free_span}, {0, NULL}};

PyType_Spec span_spec = {"nearz._core.Span", sizeof(struct span), 0,
                         Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};

PyMethodDef span_functions[] = {
    ENTRY(span_borrow), ENTRY(span_new),    ENTRY(span_layout),
    ENTRY(span_copy),   ENTRY(span_export), {NULL, NULL, 0, NULL},
};
