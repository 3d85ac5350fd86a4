/* Memory that the library allocated, as a Python object that NumPy can view. */
#ifndef NEARZ_PYTHON_BLOCK_H
#define NEARZ_PYTHON_BLOCK_H

#include "call.h"

bool make_block_type(void);

struct owned_array {
    void *memory;
    size_t count, item_bytes;
};

/* A tuple with a block for each array, or None for a NULL one. It takes them over, also on failure.
 */
PyObject *wrap_arrays(const struct owned_array *arrays, Py_ssize_t count);

#endif
