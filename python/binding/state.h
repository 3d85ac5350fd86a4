/* The module's own Python objects. Each import of the module makes a new set, so that results from
 * an earlier import stay valid. */
#ifndef NEARZ_PYTHON_STATE_H
#define NEARZ_PYTHON_STATE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

struct module_state {
    PyObject *buffer_type, *span_type;
    PyObject *device_error, *device_memory_error, *row_error;
};

#endif
