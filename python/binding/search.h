/* The searches: nearest neighbours, radii and boxes. */
#ifndef NEARZ_PYTHON_SEARCH_H
#define NEARZ_PYTHON_SEARCH_H

#include "call.h"

extern PyMethodDef search_functions[];

#endif
