/* Memory that the library allocated, as a Python object that NumPy can view and that frees it. */
#ifndef NEARZ_PYTHON_BUFFER_H
#define NEARZ_PYTHON_BUFFER_H

#include "call.h"

extern PyType_Spec buffer_spec;

struct owned_array {
    void *memory;
    size_t count, item_bytes;
};

/* Returns a tuple with a buffer for each array, or None for a NULL one. The buffers own the arrays.
 * On failure the arrays are freed. */
PyObject *wrap_arrays(const struct call *call, const struct owned_array *arrays, Py_ssize_t count);

#endif
