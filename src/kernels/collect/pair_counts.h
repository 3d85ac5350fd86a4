/* The scan's collector for pair counts: one histogram for the whole group of queries. */
#ifndef NZ_KERNELS_COLLECT_PAIR_COUNTS_H
#define NZ_KERNELS_COLLECT_PAIR_COUNTS_H

#include "kernels/collect/bins.h"
#include "kernels/collect/mask.h"
#include "kernels/collect/offer.h"

struct histogram {
    const size_t *ids;
    pair_sum bins[];
};

static size_t histogram_scratch(const struct nz_question *question, size_t queries) {
    (void)queries;
    return sizeof(struct histogram) + (counts_of(question)->bins + 1) * sizeof(pair_sum);
}

static void histogram_start(const struct nz_question *question, void *state, const size_t *ids,
                            size_t queries, double *limits) {
    struct histogram *histogram = state;
    histogram->ids = ids;
    bins_start(counts_of(question), histogram->bins);
    for (size_t q = 0; q < queries; q++)
        limits[q] = query_hidden(question, ids[q]) ? NO_POINTS : question->limit;
}

static struct nz_limit histogram_offer(const struct nz_question *question, void *state,
                                       size_t query, const void *distances, const uint32_t *ids,
                                       uint32_t lanes) {
    const struct nz_pair_counts *counts = counts_of(question);
    struct histogram *histogram = state;
    const vreal *offered = distances;
    const size_t last = counts->bins - 1;
    const vreal chosen[OFFER_VECTORS] = {v_keep(lanes, offered[0], INFINITY),
                                         v_keep(lanes >> LANES, offered[1], INFINITY)};
    if (bins_bisect(counts, 0, last))
        bin_each(counts, histogram->bins, 0, last, query_weight(question, histogram->ids[query]),
                 offered, ids, lanes);
    else
        bin_vectors(counts, histogram->bins, 0, last, chosen, OFFER_VECTORS, nz_bit_count(lanes));
    return (struct nz_limit){question->limit, false};
}

static void histogram_merge(const struct nz_question *question, void *state, void *other) {
    (void)state;
    bins_finish(counts_of(question), ((struct histogram *)other)->bins);
}

static void histogram_finish(const struct nz_question *question, void *state,
                             struct nz_worker *worker) {
    (void)worker;
    bins_finish(counts_of(question), ((struct histogram *)state)->bins);
}

#endif
