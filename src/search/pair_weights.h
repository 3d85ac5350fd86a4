/* Prepares the weights of a pair count for the kernels. layout/weights.h has their form. */
#ifndef NZ_SEARCH_PAIR_WEIGHTS_H
#define NZ_SEARCH_PAIR_WEIGHTS_H

#include "kernels/pair_counts.h"
#include "search/search.h"

enum { NZ_EXPONENTS = DBL_MAX_EXP - NZ_LEAST_EXPONENT };

/* What one array of weights spans. */
struct nz_weight_range {
    int lowest, highest;     /* every set bit is worth from 2^lowest to under 2^highest */
    bool ends[NZ_EXPONENTS]; /* whether a weight's lowest bit is there, from NZ_LEAST_EXPONENT on */
};

struct nz_weights {
    struct nz_search *search;
    const double *given; /* the points', by id; NULL for weights of 1 */
    struct nz_weight_range range;
    struct nz_weight_format format;

    struct nz_pair_weights for_kernels; /* which borrows these arrays: */
    struct nz_limbs *limbs;
    uint16_t *bands;
    struct nz_node_weight *nodes;
};

/* Checks the weights of the points that are shown and of the queries, and splits the former into
 * limbs. `weights` starts as zeros, and must be freed even if this fails. */
nearz_status nz_weights_prepare(struct nz_weights *weights, struct nz_search *search,
                                const double *of_points, const double *of_queries);

/* Whether the weight of any point is in that band. */
bool nz_weights_have_band(const struct nz_weights *weights, size_t band);

/* Makes the next walk through the tree take the points of that band. */
void nz_weights_choose_band(struct nz_weights *weights, size_t band);

void nz_weights_free(struct nz_weights *weights);

#endif
