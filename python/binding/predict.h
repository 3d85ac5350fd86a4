/* Classification, regression and the scores for choosing k. */
#ifndef NEARZ_PYTHON_PREDICT_H
#define NEARZ_PYTHON_PREDICT_H

#include "call.h"

extern PyMethodDef predict_functions[];

#endif
