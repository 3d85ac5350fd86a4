#include "block.h"

struct block {
    PyObject base;
    void *memory;
    Py_ssize_t bytes;
};

static PyTypeObject *block_type;

static int view_block(PyObject *object, Py_buffer *view, int flags) {
    const struct block *block = (struct block *)object;
    return PyBuffer_FillInfo(view, object, block->memory, block->bytes, 0, flags);
}

static void free_block(PyObject *object) {
    nearz_free(((struct block *)object)->memory);
    PyObject_Free(object);
    Py_DECREF(block_type);
}

bool make_block_type(void) {
    static PyType_Slot slots[] = {
        {Py_bf_getbuffer, (void *)view_block}, {Py_tp_dealloc, (void *)free_block}, {0, NULL}};
    static PyType_Spec spec = {"nearz._core.Block", sizeof(struct block), 0,
                               Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    block_type = (PyTypeObject *)PyType_FromSpec(&spec);
    return block_type != NULL;
}

PyObject *wrap_arrays(const struct owned_array *arrays, Py_ssize_t count) {
    PyObject *tuple = PyTuple_New(count);
    for (Py_ssize_t i = 0; i < count; i++) {
        struct block *block =
            tuple && arrays[i].memory ? PyObject_New(struct block, block_type) : NULL;
        if (block) {
            block->memory = arrays[i].memory;
            block->bytes = (Py_ssize_t)(arrays[i].count * arrays[i].item_bytes);
        } else if (arrays[i].memory) {
            nearz_free(arrays[i].memory);
            Py_CLEAR(tuple);
        }
        if (tuple)
            (void)PyTuple_SetItem(tuple, i, block ? (PyObject *)block : Py_NewRef(Py_None));
    }
    return tuple;
}
