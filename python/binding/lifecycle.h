/* The functions that build, describe, change, save and load an index. */
#ifndef NEARZ_PYTHON_LIFECYCLE_H
#define NEARZ_PYTHON_LIFECYCLE_H

#include "call.h"

extern PyMethodDef lifecycle_functions[];

#endif
