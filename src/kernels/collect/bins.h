/* Counts pairs in bins: each pair goes into the first bin whose limit holds it. */
#ifndef NZ_KERNELS_COLLECT_BINS_H
#define NZ_KERNELS_COLLECT_BINS_H

#include "kernels/geometry/measure.h"
#include "kernels/pair_counts.h"
#include "kernels/scratch.h"

typedef __int128 pair_sum;

NZ_INLINE const struct nz_pair_counts *counts_of(const struct nz_question *question) {
    return question->parameters;
}

/* There is one more bin than there are limits, for the pairs beyond them all. */
NZ_INLINE pair_sum *bins_carve(const struct nz_pair_counts *counts, struct scratch *scratch) {
    return carve(scratch, counts->bins + 1, sizeof(pair_sum));
}

NZ_INLINE void bins_start(const struct nz_pair_counts *counts, pair_sum *bins) {
    memset(bins, 0, (counts->bins + 1) * sizeof *bins);
}

/* For a distance that belongs in one of the bins from `first` to `last`. */
NZ_INLINE size_t bin_between(const struct nz_pair_counts *counts, real distance, size_t first,
                             size_t last) {
    for (size_t left = last - first + 1; left > 1; left -= left / 2)
        first += counts->limits[first + left / 2 - 1] < distance ? left / 2 : 0;
    return first;
}

NZ_INLINE int64_t query_weight(const struct nz_question *question, size_t query) {
    const int64_t *weights = counts_of(question)->query_weights;
    return weights ? weights[nz_result_row(question, query)] : 1;
}

/* Whether to find each pair's bin by itself, rather than to count whole vectors bin by bin. */
NZ_INLINE bool bins_bisect(const struct nz_pair_counts *counts, size_t first, size_t last) {
    return counts->weights || last - first > 4 * (size_t)LANES;
}

/* Adds the pairs of one query, of that weight, with the chosen lanes. */
NZ_INLINE void bin_each(const struct nz_pair_counts *counts, pair_sum *bins, size_t first,
                        size_t last, int64_t weight, const vreal *distances, const uint32_t *ids,
                        uint32_t lanes) {
    const int64_t *weights = counts->weights;
    for (; lanes; lanes &= lanes - 1) {
        const unsigned i = nz_lowest_bit(lanes);
        bins[bin_between(counts, ((const real *)distances)[i], first, last)] +=
            weights ? (pair_sum)weight * weights[ids[i]] : 1;
    }
}

/* Adds `pairs` distances, all of which belong in the bins from `first` to `last`. The other lanes
 * of the vectors are infinite. */
NZ_INLINE void bin_vectors(const struct nz_pair_counts *counts, pair_sum *bins, size_t first,
                           size_t last, const vreal *distances, size_t vectors, size_t pairs) {
    for (; last > first && pairs; last--) {
        const real limit = (real)counts->limits[last - 1];
        size_t nearer = 0;
        for (size_t v = 0; v < vectors; v += 2)
            nearer += nz_bit_count(lanes_within(distances + v, 2, limit));
        bins[last] += pairs - nearer;
        pairs = nearer;
    }
    bins[last] += pairs;
}

/* Adds one thread's bins to the shared sums. */
NZ_INLINE void bins_finish(const struct nz_pair_counts *counts, const pair_sum *bins) {
    for (size_t bin = 0; bin < counts->bins; bin++) {
        uint64_t *sum = counts->sums[bin];
        const uint64_t low = (uint64_t)bins[bin];
        const bool carry = __atomic_add_fetch(&sum[0], low, __ATOMIC_RELAXED) < low;
        __atomic_add_fetch(&sum[1], (uint64_t)(bins[bin] >> 64) + carry, __ATOMIC_RELAXED);
    }
}

#endif
