/* What NEARZ_ENGINE_AUTO stands for. */
#ifndef NZ_BACKEND_ENGINE_H
#define NZ_BACKEND_ENGINE_H

#include "index/index.h"

/* Depends on nothing but the points, the metric and the instruction set. Bad points, or a want of
 * memory, are left for the build itself to report. */
nearz_engine nz_choose_engine(const nearz_points *points, const nearz_build_options *options);

#endif
