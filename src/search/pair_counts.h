/* Pair counts at many radii, in a search that has been started. */
#ifndef NZ_SEARCH_PAIR_COUNTS_H
#define NZ_SEARCH_PAIR_COUNTS_H

#include "search/search.h"

#include <nearz/radius.h>

struct nz_pair_request {
    nearz_radii radii;
    bool cumulative; /* whether a result also has the pairs of all the smaller radii */
    const double *weights, *other_weights;
    /* The results go to one of these. Weights count only for the sums. */
    int64_t *counts;
    double *sums;
};

/* The radii have been checked. */
nearz_status nz_count_pairs(struct nz_search *search, const struct nz_pair_request *request);

#endif
