/* What NEARZ_ENGINE_AUTO stands for. An index is built with the engine that its points suggest. Its
 * searches then try their own queries on both engines, and the other one is built once it would
 * repay that. docs/how-it-works.md has the reasoning. */
#ifndef NZ_BACKEND_ENGINE_H
#define NZ_BACKEND_ENGINE_H

#include "search/trial.h"

/* The first engine. It depends on nothing but the points, the metric and the instruction set. Bad
 * points, or a want of memory, are left for the build itself to report. */
nearz_engine nz_choose_engine(const nearz_points *points, const nearz_build_options *options);

/* Replaces *index by its companion if that answers this call more quickly. The call is for
 * `queries` or, if that is NULL, for `rows` of the index's own points. Fails only if it is
 * cancelled. */
nearz_status nz_choose_index(const nearz_index **index, const nearz_points *queries, size_t rows,
                             const nearz_search_options *options, struct nz_workload workload);

#endif
