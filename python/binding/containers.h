/* Results as scipy gives them. Lists, sets and dicts take longer to make than to find. */
#ifndef NEARZ_PYTHON_CONTAINERS_H
#define NEARZ_PYTHON_CONTAINERS_H

#include "call.h"

extern PyMethodDef container_functions[];

#endif
