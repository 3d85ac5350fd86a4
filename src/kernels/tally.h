/* Counts pairs by the first of several rising limits that holds them. */
#ifndef NZ_TALLY_H
#define NZ_TALLY_H

#include "kernels/metric.h"
#include "kernels/scratch.h"

typedef __int128 tally_bin;

/* One bin per step, and a last one for pairs beyond them all. */
NZ_INLINE tally_bin *tally_carve(const struct nz_job *job, struct scratch *scratch) {
    return carve(scratch, job->wanted + 1, sizeof(tally_bin));
}

NZ_INLINE void tally_start(const struct nz_job *job, tally_bin *bins) {
    memset(bins, 0, (job->wanted + 1) * sizeof *bins);
}

/* For a distance that belongs in one of the bins from `first` to `last`. */
NZ_INLINE size_t bin_between(const struct nz_job *job, real distance, size_t first, size_t last) {
    for (size_t left = last - first + 1; left > 1; left -= left / 2)
        first += job->tally->steps[first + left / 2 - 1] < distance ? left / 2 : 0;
    return first;
}

NZ_INLINE size_t bin_of(const struct nz_job *job, real distance) {
    return bin_between(job, distance, 0, job->wanted);
}

NZ_INLINE int64_t query_weight(const struct nz_job *job, size_t query) {
    return job->tally->query_weights[result_row(job, query)];
}

/* Whether to find each pair's bin by itself, rather than to count whole vectors bin by bin. */
NZ_INLINE bool tally_bisects(const struct nz_job *job, size_t first, size_t last) {
    return job->tally->weights || last - first > 4 * (size_t)LANES;
}

/* Adds one query's pairs with the chosen lanes. */
NZ_INLINE void tally_each(const struct nz_job *job, tally_bin *bins, size_t first, size_t last,
                          size_t query, const vreal *distances, const uint32_t *ids,
                          uint32_t lanes) {
    const int64_t *weights = job->tally->weights;
    const int64_t weight = weights ? query_weight(job, query) : 1;
    for (; lanes; lanes &= lanes - 1) {
        const unsigned i = nz_lowest_bit(lanes);
        bins[bin_between(job, ((const real *)distances)[i], first, last)] +=
            weights ? (tally_bin)weight * weights[ids[i]] : 1;
    }
}

/* Adds `pairs` distances, all of which belong in the bins from `first` to `last`. The other lanes
 * of the vectors are infinite. */
NZ_INLINE void tally_add(const struct nz_job *job, tally_bin *bins, size_t first, size_t last,
                         const vreal *distances, size_t vectors, size_t pairs) {
    for (; last > first && pairs; last--) {
        const real step = (real)job->tally->steps[last - 1];
        size_t nearer = 0;
        for (size_t v = 0; v < vectors; v += 2)
            nearer += nz_bit_count(lanes_within(distances + v, 2, step));
        bins[last] += pairs - nearer;
        pairs = nearer;
    }
    bins[last] += pairs;
}

NZ_INLINE void tally_finish(const struct nz_job *job, const tally_bin *bins) {
    for (size_t bin = 0; bin < job->wanted; bin++) {
        uint64_t *sum = job->tally->sums[bin];
        const uint64_t low = (uint64_t)bins[bin];
        const bool carry = __atomic_add_fetch(&sum[0], low, __ATOMIC_RELAXED) < low;
        __atomic_add_fetch(&sum[1], (uint64_t)(bins[bin] >> 64) + carry, __ATOMIC_RELAXED);
    }
}

#endif
