/* Turns results into the lists, sets and dicts that scipy returns. Making those takes longer than
 * the search, so it is done in C. */
#ifndef NEARZ_PYTHON_CONTAINERS_H
#define NEARZ_PYTHON_CONTAINERS_H

#include "call.h"

extern PyMethodDef container_functions[];

#endif
