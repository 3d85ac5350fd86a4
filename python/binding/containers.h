/* Results as Python's own lists, sets and dicts, which take longer to make than to find. */
#ifndef NEARZ_PYTHON_CONTAINERS_H
#define NEARZ_PYTHON_CONTAINERS_H

#include "call.h"

extern PyMethodDef container_functions[];

#endif
