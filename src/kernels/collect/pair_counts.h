/* The scan's collector for pair counts: one histogram for the whole group of queries. */
#ifndef NZ_KERNELS_COLLECT_PAIR_COUNTS_H
#define NZ_KERNELS_COLLECT_PAIR_COUNTS_H

#include "kernels/collect/bins.h"
#include "kernels/collect/mask.h"
#include "kernels/collect/offer.h"

struct histogram {
    const size_t *ids;
    size_t queries;
    pair_sum *bins;
    struct nz_weight *weights;  /* by query */
    struct nz_limbs *subtotals; /* by query, then by bin */
};

/* Weights from different bands cannot share a subtotal. */
NZ_INLINE size_t subtotals_per_query(const struct nz_pair_counts *counts) {
    return counts->weights && counts->weights->bands ? 0 : subtotal_bins(counts);
}

NZ_INLINE size_t histogram_carve(struct histogram *histogram, const struct nz_pair_counts *counts,
                                 size_t queries, void *memory) {
    struct scratch scratch = {memory, 0};
    carve(&scratch, 1, sizeof *histogram);
    histogram->bins = carve(&scratch, bins_bytes(counts), 1);
    histogram->weights = carve(&scratch, counts->weights ? queries : 0, sizeof(struct nz_weight));
    histogram->subtotals =
        carve(&scratch, queries * subtotals_per_query(counts), sizeof(struct nz_limbs));
    return scratch.used;
}

static size_t histogram_scratch(const struct nz_question *question, size_t queries) {
    struct histogram histogram;
    return histogram_carve(&histogram, counts_of(question), queries, NULL);
}

static void histogram_start(const struct nz_question *question, void *state, const size_t *ids,
                            size_t queries, double *limits) {
    const struct nz_pair_counts *counts = counts_of(question);
    struct histogram *histogram = memset(state, 0, histogram_scratch(question, queries));
    histogram_carve(histogram, counts, queries, state);
    histogram->ids = ids;
    histogram->queries = queries;
    for (size_t q = 0; q < queries; q++) {
        const bool hidden = query_hidden(question, ids[q]);
        limits[q] = hidden ? NO_POINTS : question->limit;
        if (counts->weights && !hidden)
            histogram->weights[q] = query_weight(question, ids[q]);
    }
}

/* The sum of the chosen ones of OFFER_POINTS weights. */
NZ_INLINE struct nz_limbs sum_chosen(const struct nz_limbs *weights, uint32_t chosen) {
    vlimb sums = {0};
    NZ_UNROLL
    for (size_t first = 0; first < OFFER_POINTS; first += LIMB_LANES / 2) {
        vword bits; /* of the weight that each word is a part of */
        NZ_UNROLL
        for (size_t i = 0; i < INT_LANES; i++)
            bits[i] = UINT32_C(1) << (first + i / 4);
        sums += (vlimb)(i_load(weights + first) & ((bits & chosen) != 0));
    }
    struct nz_limbs sum = {0, 0};
    NZ_UNROLL
    for (size_t i = 0; i < LIMB_LANES; i += 2)
        nz_add_limbs(&sum, (struct nz_limbs){sums[i], sums[i + 1]});
    return sum;
}

/* Takes an offer that has at least one lane. */
NZ_NOINLINE void histogram_weigh(const struct nz_question *question, struct histogram *histogram,
                                 size_t query, const vreal *distances, const uint32_t *ids,
                                 uint32_t lanes) {
    const struct nz_pair_counts counts = *counts_of(question);
    const struct nz_pair_weights weights = *counts.weights;
    const struct nz_cloud *flat = question->points;
    const size_t subtotals = subtotals_per_query(&counts);
    struct nz_limbs *of_query = histogram->subtotals + query * subtotals;

    /* Rows rise from lane to lane. If they have no gaps, their weights can be read as vectors,
     * which pays with a few pairs to each bin. */
    const unsigned lowest = nz_lowest_bit(lanes);
    const unsigned highest = nz_bit_width(lanes) - 1;
    const size_t first_row = nz_row_from_id(flat, ids[lowest]);
    const bool gapless = nz_row_from_id(flat, ids[highest]) - first_row == highest - lowest;
    if (subtotals && gapless && nz_bit_count(lanes) >= 3 * counts.bins) {
        for (size_t bin = 0; lanes; bin++) {
            const uint32_t in_bin =
                lanes & lanes_within(distances, OFFER_VECTORS, (real)counts.limits[bin]);
            nz_add_limbs(of_query + bin, sum_chosen(weights.limbs + first_row, in_bin >> lowest));
            lanes ^= in_bin;
        }
    }
    for (; lanes; lanes &= lanes - 1) {
        const unsigned lane = nz_lowest_bit(lanes);
        const size_t row = gapless ? first_row + lane - lowest : nz_row_from_id(flat, ids[lane]);
        const size_t bin =
            bin_between(&counts, ((const real *)distances)[lane], 0, counts.bins - 1);
        if (subtotals)
            nz_add_limbs(of_query + bin, weights.limbs[row]);
        else
            add_product(
                band_sums(&counts, histogram->bins, bin, weights.bands ? weights.bands[row] : 0),
                histogram->weights[query], weights.limbs[row]);
    }
}

static struct nz_limit histogram_offer(const struct nz_question *question, void *state,
                                       size_t query, const void *distances, const uint32_t *ids,
                                       uint32_t lanes) {
    const struct nz_pair_counts *counts = counts_of(question);
    struct histogram *histogram = state;
    const vreal *offered = distances;
    const size_t last = counts->bins - 1;
    if (counts_own_pairs(question))
        lanes &= ids_after(ids, OFFER_VECTORS, (uint32_t)histogram->ids[query]);
    if (lanes && counts->weights) {
        histogram_weigh(question, histogram, query, offered, ids, lanes);
    } else if (bins_bisect(0, last)) {
        bin_each(counts, histogram->bins, 0, last, offered, lanes);
    } else if (lanes) {
        const vreal chosen[OFFER_VECTORS] = {v_keep(lanes, offered[0], INFINITY),
                                             v_keep(lanes >> LANES, offered[1], INFINITY)};
        bin_vectors(counts, histogram->bins, 0, last, chosen, 1, OFFER_VECTORS,
                    nz_bit_count(lanes));
    }
    return (struct nz_limit){question->limit, false};
}

static void histogram_finish(const struct nz_question *question, void *state,
                             struct nz_worker *worker) {
    (void)worker;
    const struct nz_pair_counts *counts = counts_of(question);
    const struct histogram *histogram = state;
    const size_t subtotals = subtotals_per_query(counts);
    for (size_t q = 0; q < histogram->queries; q++)
        for (size_t bin = 0; bin < subtotals; bin++)
            add_product(band_sums(counts, histogram->bins, bin, 0), histogram->weights[q],
                        histogram->subtotals[q * subtotals + bin]);
    bins_finish(counts, histogram->bins);
}

static void histogram_merge(const struct nz_question *question, void *state, void *other) {
    (void)state;
    histogram_finish(question, other, NULL);
}

#endif
