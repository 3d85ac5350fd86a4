/* Cuts a range of points in two. The two tree engines differ in nothing else. */
#ifndef NZ_BUILD_CUT_H
#define NZ_BUILD_CUT_H

#include "build/build.h"

enum nz_rule {
    NZ_RULE_UNKEYED, /* on the curve, but without keys so far */
    NZ_RULE_CURVE,
    NZ_RULE_MEDIAN,
    NZ_RULE_EQUAL, /* all the points are the same */
};

/* Positions in the tree's order. Their items are ordered only as far as cuts have needed. */
struct nz_range {
    uint32_t begin, count;
    uint8_t rule;
    uint8_t depth;
    uint8_t side;    /* which buffer holds the items */
    uint8_t sorted;  /* on the curve, items are in order from this bit up */
    uint8_t keyings; /* how many times the points have been given keys */
};

struct nz_cutter {
    struct nz_source source;
    uint64_t *items[2];
    double *box; /* scratch; for an unkeyed range, the box around all rows */
};

NZ_INLINE uint64_t *nz_range_items(const struct nz_cutter *cutter, const struct nz_range *range) {
    return cutter->items[range->side] + range->begin;
}

/* Each returns the size of the first part, having updated what both parts inherit from `range`.
 * Zero means that memory ran out, that the call was cancelled, or that the rule has changed. */
size_t nz_cut_curve(const struct nz_cutter *cutter, struct nz_range *range);
size_t nz_cut_median(const struct nz_cutter *cutter, struct nz_range *range);

#endif
