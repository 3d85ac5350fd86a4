/* The mean distance to the nearest points, by which outliers are told. */
#ifndef NZ_JOBS_MEAN_DISTANCES_H
#define NZ_JOBS_MEAN_DISTANCES_H

#include "search/search.h"

/* As nearz_mean_distances(), once its arguments have been checked. */
nearz_status nz_mean_distances(struct nz_search *search, size_t k, double *means);

#endif
