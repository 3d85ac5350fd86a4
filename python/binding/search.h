/* The searches: nearest neighbours, radii and boxes. */
#ifndef NEARZ_PYTHON_SEARCH_H
#define NEARZ_PYTHON_SEARCH_H

#include "call.h"

extern PyMethodDef search_functions[];

/* Returns the list's three arrays, as wrap_arrays() does. */
PyObject *wrap_pairs(const struct call *call, const nearz_pair_list *list);

#endif
