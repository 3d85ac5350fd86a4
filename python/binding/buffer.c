#include "buffer.h"

struct buffer {
    PyObject base;
    void *memory;
    Py_ssize_t bytes;
};

static int view_buffer(PyObject *object, Py_buffer *view, int flags) {
    const struct buffer *buffer = (struct buffer *)object;
    return PyBuffer_FillInfo(view, object, buffer->memory, buffer->bytes, 0, flags);
}

static void free_buffer(PyObject *object) {
    nearz_free(((struct buffer *)object)->memory);
    free_instance(object);
}

static PyType_Slot slots[] = {
    {Py_bf_getbuffer, (void *)view_buffer}, {Py_tp_dealloc, (void *)free_buffer}, {0, NULL}};

PyType_Spec buffer_spec = {"nearz._core.Buffer", sizeof(struct buffer), 0,
                           Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};

PyObject *wrap_arrays(const struct call *call, const struct owned_array *arrays, Py_ssize_t count) {
    PyTypeObject *type = (PyTypeObject *)state_of(call)->buffer_type;
    PyObject *tuple = PyTuple_New(count);
    for (Py_ssize_t i = 0; i < count; i++) {
        struct buffer *buffer =
            tuple && arrays[i].memory ? PyObject_New(struct buffer, type) : NULL;
        if (buffer) {
            buffer->memory = arrays[i].memory;
            buffer->bytes = (Py_ssize_t)(arrays[i].count * arrays[i].item_bytes);
        } else if (arrays[i].memory) {
            nearz_free(arrays[i].memory);
            Py_CLEAR(tuple);
        }
        if (tuple)
            (void)PyTuple_SetItem(tuple, i, buffer ? (PyObject *)buffer : Py_NewRef(Py_None));
    }
    return tuple;
}
