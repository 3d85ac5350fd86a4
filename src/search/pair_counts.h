/* Pair counts at many radii, in a search that has been started. */
#ifndef NZ_SEARCH_PAIR_COUNTS_H
#define NZ_SEARCH_PAIR_COUNTS_H

#include "search/search.h"

#include <nearz/radius.h>

/* Writes either `counts` or, with the weights, `sums`. The radii have been checked. */
nearz_status nz_count_pairs(struct nz_search *search, const double *weights,
                            const double *other_weights, nearz_radii radii, int64_t *counts,
                            double *sums);

#endif
