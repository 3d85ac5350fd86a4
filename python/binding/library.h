/* The functions that need no index: Z-values, and facts about the library. */
#ifndef NEARZ_PYTHON_LIBRARY_H
#define NEARZ_PYTHON_LIBRARY_H

#include "call.h"

extern PyMethodDef library_functions[];

#endif
