/* An exact sum of products of doubles, held as one long fixed-point number (a superaccumulator). */
#ifndef NZ_BASE_EXACT_SUM_H
#define NZ_BASE_EXACT_SUM_H

#include "base/common.h"

/* Two doubles span 2 * 2,098 bits. The rest is room for 128-bit terms at the top of that range. */
enum { NZ_EXACT_SUM_BITS = 4736, NZ_EXACT_SUM_WORDS = NZ_EXACT_SUM_BITS / 64 };

/* In two's complement, low word first. Only `used` words are kept, so ordinary sums are quick. */
struct nz_exact_sum {
    size_t used;
    uint64_t words[NZ_EXACT_SUM_WORDS];
};

/* Makes it 0, with room for sums of terms that are shifted by at most `most_shift`. */
void nz_exact_sum_start(struct nz_exact_sum *sum, size_t most_shift);

/* Adds term * 2^shift. */
void nz_exact_sum_add(struct nz_exact_sum *sum, __int128 term, size_t shift);

/* The double nearest to sum * 2^exponent, with ties to even. It is infinite if that overflows. */
double nz_exact_sum_round(const struct nz_exact_sum *sum, int exponent);

#endif
