/* The library's functions for shards, which nearz.dask uses. */
#ifndef NEARZ_PYTHON_SHARDS_H
#define NEARZ_PYTHON_SHARDS_H

#include "call.h"

extern PyMethodDef shard_functions[];

#endif
