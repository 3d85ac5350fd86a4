/* Arrays on a GPU. A span passes for a buffer, so that calls take it like any array, but its
 * address is the device's: it must reach nothing but an index on that device. */
#ifndef NEARZ_PYTHON_SPANS_H
#define NEARZ_PYTHON_SPANS_H

#include "call.h"

extern PyType_Spec span_spec;
extern PyMethodDef span_functions[];

#endif
