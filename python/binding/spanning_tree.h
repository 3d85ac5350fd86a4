/* The spanning tree, and HDBSCAN. */
#ifndef NEARZ_PYTHON_SPANNING_TREE_H
#define NEARZ_PYTHON_SPANNING_TREE_H

#include "call.h"

extern PyMethodDef spanning_tree_functions[];

#endif
