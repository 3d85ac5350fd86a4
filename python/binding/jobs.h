/* Clusters, normals and mean distances. */
#ifndef NEARZ_PYTHON_JOBS_H
#define NEARZ_PYTHON_JOBS_H

#include "call.h"

extern PyMethodDef job_functions[];

#endif
