/* The parameters of the question "how many pairs are within each of these radii?"
 *
 * Each pair goes into the first bin whose limit holds it. Among the index's own points, a pair is
 * counted from only one of its ends. */
#ifndef NZ_KERNELS_PAIR_COUNTS_H
#define NZ_KERNELS_PAIR_COUNTS_H

#include "kernels/question.h"
#include "layout/weights.h"

/* A product of two weights has three terms: low by low, low by high, and high by high. */
enum { NZ_PRODUCT_TERMS = 3 };

struct nz_pair_weights {
    /* The points', by position in a tree and by row in a flat cloud. NZ_LEAF more can be read. */
    const struct nz_limbs *limbs;
    const uint16_t *bands; /* NULL if there is only one */
    /* A walk through a tree takes the points of one band. A scan takes all at once. */
    size_t band;
    const struct nz_node_weight *nodes;

    const double *queries; /* by result row; NULL for weights of 1 */
    struct nz_weight_format query_format;
};

struct nz_pair_counts {
    size_t bins;
    const double *limits;                  /* rising; the last is the question's limit */
    const struct nz_pair_weights *weights; /* NULL if each pair counts as 1 */
    /* Without weights, a bin has one sum. With them, it has a product's terms for each value that
     * the two weights' bands can add up to. */
    size_t sums_per_bin;
    uint64_t (*sums)[2]; /* 128 bits, low word first */
};

#endif
