/* Neighbour lists: checks the points and the cells, and shares the groups among threads. */
#ifndef NZ_JOBS_NEIGHBOR_LIST_H
#define NZ_JOBS_NEIGHBOR_LIST_H

#include "index/index.h"

#include <nearz/neighbor_list.h>

/* As nearz_neighbor_list(), once the shapes, the radius and the groups have been checked. The
 * result has to be freed even on failure. */
nearz_status nz_neighbor_list(const nearz_points *points, const nearz_neighbor_options *options,
                              nz_engine_chooser *choose_engine, nearz_neighbor_pairs *result);

#endif
