/* Weights in fixed point. Sums of them are exact, and so do not depend on the order of their terms.
 *
 * A weight is two signed integers, its limbs. They are short enough that 64 bits hold the sum of
 * one limb over all the points. Two limbs cover magnitudes within a factor of about 2^30 of each
 * other. Weights that range further are sorted by magnitude into bands, each with its own unit:
 *
 *     weight = (low + high * 2^limb_bits) * 2^(exponent + band * band_bits) */
#ifndef NZ_LAYOUT_WEIGHTS_H
#define NZ_LAYOUT_WEIGHTS_H

#include "base/common.h"

#include <float.h>
#include <string.h>

struct nz_limbs {
    int64_t low, high;
};

struct nz_weight {
    struct nz_limbs limbs;
    size_t band;
};

/* How one array of weights is held. */
struct nz_weight_format {
    unsigned limb_bits;
    int exponent;
    size_t bands;
};

/* A node's summary, of those of its points that are shown and whose weights are in one band. */
struct nz_node_weight {
    struct nz_limbs sum;
    uint32_t members; /* in a leaf, a bit for each of those; in a parent, nonzero if there is any */
};

/* As many as let a significand begin anywhere in a band and still fit in two limbs. */
NZ_INLINE unsigned nz_band_bits(unsigned limb_bits) {
    return 2 * limb_bits - (DBL_MANT_DIG - 1);
}

enum { NZ_LEAST_EXPONENT = DBL_MIN_EXP - DBL_MANT_DIG };

/* Writes the magnitude of a finite, nonzero value as odd * 2^exponent, and returns the odd part. */
NZ_INLINE uint64_t nz_odd_part(double value, int *exponent) {
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    const int biased = (int)(bits >> 52 & 0x7ff);
    const uint64_t significand = (bits & ((UINT64_C(1) << 52) - 1)) | (uint64_t)(biased > 0) << 52;
    const int zeros = __builtin_ctzll(significand);
    *exponent = NZ_LEAST_EXPONENT + biased - (biased > 0) + zeros;
    return significand >> zeros;
}

/* For one of the weights that the format was chosen for. */
NZ_INLINE struct nz_weight nz_split_weight(struct nz_weight_format format, double value) {
    if (value == 0)
        return (struct nz_weight){{0, 0}, 0};
    int exponent = 0;
    const uint64_t odd = nz_odd_part(value, &exponent);
    const unsigned place = (unsigned)(exponent - format.exponent);
    const unsigned band = format.bands > 1 ? place / nz_band_bits(format.limb_bits) : 0;
    const unsigned __int128 units = (unsigned __int128)odd
                                    << (place - band * nz_band_bits(format.limb_bits));
    const int64_t sign = 1 - 2 * (int64_t)(value < 0);
    return (struct nz_weight){{sign * (int64_t)(units & ((UINT64_C(1) << format.limb_bits) - 1)),
                               sign * (int64_t)(units >> format.limb_bits)},
                              band};
}

NZ_INLINE void nz_add_limbs(struct nz_limbs *sum, struct nz_limbs term) {
    sum->low += term.low;
    sum->high += term.high;
}

#endif
