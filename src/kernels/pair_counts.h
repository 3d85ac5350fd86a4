/* The parameters of the question "how many pairs are within each of these radii?" */
#ifndef NZ_KERNELS_PAIR_COUNTS_H
#define NZ_KERNELS_PAIR_COUNTS_H

#include "kernels/question.h"

/* Sums are of integers, so that they do not depend on the order in which pairs are met. */
struct nz_pair_counts {
    size_t bins;
    const double *limits; /* rising; the last is the question's limit */
    /* By id, by row and by node. A pair counts as the product of its weights, or as 1 if NULL. */
    const int64_t *weights, *query_weights, *node_weights;
    uint64_t (*sums)[2]; /* 128 bits, low word first, for the first bin that holds a pair */
};

#endif
