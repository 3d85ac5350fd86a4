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
NZ_INLINE size_t bins_bytes(const struct nz_pair_counts *counts) {
    return (counts->bins + 1) * counts->sums_per_bin * sizeof(pair_sum);
}

NZ_INLINE bool counts_own_pairs(const struct nz_question *question) {
    return question->self == NZ_SELF_PAIRED;
}

/* A bit for each id in `vectors` vectors that comes after `id`. Keeping only those counts a pair
 * once. Any fixed order will do for that, so ids are compared as signed numbers. */
NZ_INLINE uint32_t ids_after(const uint32_t *ids, const size_t vectors, uint32_t id) {
    uint32_t lanes = 0;
    NZ_UNROLL
    for (size_t v = 0; v < vectors; v++)
        lanes |= lanes_set(v_load_ids(ids + v * LANES) > (int32_t)id) << (v * LANES);
    return lanes;
}

/* For a distance that belongs in one of the bins from `first` to `last`. */
NZ_INLINE size_t bin_between(const struct nz_pair_counts *counts, real distance, size_t first,
                             size_t last) {
    for (size_t left = last - first + 1; left > 1; left -= left / 2)
        first += counts->limits[first + left / 2 - 1] < distance ? left / 2 : 0;
    return first;
}

/* Whether to find each pair's bin by itself, rather than to go through whole vectors bin by bin. */
NZ_INLINE bool bins_bisect(size_t first, size_t last) {
    return last - first > 4 * (size_t)LANES;
}

/* Adds the pairs in the chosen lanes. Inlined into a walk, its loop would run short of registers.
 */
NZ_NOINLINE void bin_each(const struct nz_pair_counts *counts, pair_sum *bins, size_t first,
                          size_t last, const vreal *distances, uint32_t lanes) {
    for (; lanes; lanes &= lanes - 1)
        bins[bin_between(counts, ((const real *)distances)[nz_lowest_bit(lanes)], first, last)]++;
}

/* Adds `pairs` distances, all of which belong in the bins from `first` to `last`. They lie in
 * rows of `vectors` vectors, whose other lanes are infinite. */
NZ_INLINE void bin_vectors(const struct nz_pair_counts *counts, pair_sum *bins, size_t first,
                           size_t last, const vreal *distances, size_t rows, const size_t vectors,
                           size_t pairs) {
    for (; last > first && pairs; last--) {
        const real limit = (real)counts->limits[last - 1];
        size_t nearer = 0;
        for (size_t v = 0; v < rows * vectors; v += vectors)
            nearer += nz_bit_count(lanes_within(distances + v, vectors, limit));
        bins[last] += pairs - nearer;
        pairs = nearer;
    }
    bins[last] += pairs;
}

/* Adds one thread's bins to the shared sums. */
NZ_INLINE void bins_finish(const struct nz_pair_counts *counts, const pair_sum *bins) {
    for (size_t i = 0; i < counts->bins * counts->sums_per_bin; i++) {
        if (!bins[i])
            continue;
        uint64_t *sum = counts->sums[i];
        const uint64_t low = (uint64_t)bins[i];
        const bool carry = __atomic_add_fetch(&sum[0], low, __ATOMIC_RELAXED) < low;
        __atomic_add_fetch(&sum[1], (uint64_t)(bins[i] >> 64) + carry, __ATOMIC_RELAXED);
    }
}

/* ---- Weights ---- */

typedef int64_t vlimb __attribute__((vector_size(VECTOR_BYTES)));
enum { LIMB_LANES = VECTOR_BYTES / sizeof(int64_t) };

/* Products are slow, so a query's neighbours' weights are first summed for each bin, and then
 * multiplied once. With more bins than this, those subtotals would spill out of the cache. */
enum { MOST_SUBTOTAL_BINS = 256 };

NZ_INLINE size_t subtotal_bins(const struct nz_pair_counts *counts) {
    return counts->weights && counts->bins <= MOST_SUBTOTAL_BINS ? counts->bins + 1 : 0;
}

/* For a query that is shown. */
NZ_INLINE struct nz_weight query_weight(const struct nz_question *question, size_t query) {
    const struct nz_pair_weights *weights = counts_of(question)->weights;
    return nz_split_weight(weights->query_format,
                           weights->queries ? weights->queries[nz_result_row(question, query)] : 1);
}

/* A bin's sums for the points of one band. */
NZ_INLINE pair_sum *band_sums(const struct nz_pair_counts *counts, pair_sum *bins, size_t bin,
                              size_t band) {
    return bins + bin * counts->sums_per_bin + band * NZ_PRODUCT_TERMS;
}

/* Adds a query's weight times that of some points to what band_sums gave. */
NZ_INLINE void add_product(pair_sum *sums, struct nz_weight query, struct nz_limbs points) {
    sums += query.band * NZ_PRODUCT_TERMS;
    sums[0] += (pair_sum)query.limbs.low * points.low;
    sums[1] += (pair_sum)query.limbs.low * points.high + (pair_sum)query.limbs.high * points.low;
    sums[2] += (pair_sum)query.limbs.high * points.high;
}

#endif
