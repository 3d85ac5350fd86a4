/* Neighbour lists for crystals, molecules and batches. */
#ifndef NEARZ_PYTHON_NEIGHBOR_LIST_H
#define NEARZ_PYTHON_NEIGHBOR_LIST_H

#include "call.h"

extern PyMethodDef neighbor_list_functions[];

#endif
