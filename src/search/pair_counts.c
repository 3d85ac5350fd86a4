#include "search/pair_counts.h"

#include "base/exact_sum.h"
#include "base/memory.h"
#include "search/pair_weights.h"
#include "search/run.h"

#include <stdlib.h>

/* A bin's outer edge. */
struct edge {
    double radius;
    size_t place; /* among the radii as they were given */
};

static int compare_edges(const void *a, const void *b) {
    const struct edge *first = a;
    const struct edge *second = b;
    if (first->radius != second->radius)
        return first->radius < second->radius ? -1 : 1;
    return (first->place > second->place) - (first->place < second->place);
}

struct histogram {
    struct edge *edges; /* rising */
    double *limits;
    struct nz_pair_counts counts;
};

static bool make_histogram(struct histogram *histogram, const struct nz_search *search,
                           nearz_radii radii, const struct nz_weights *weights) {
    struct nz_pair_counts *counts = &histogram->counts;
    counts->bins = radii.count;
    counts->weights = weights ? &weights->for_kernels : NULL;
    counts->sums_per_bin =
        weights ? NZ_PRODUCT_TERMS *
                      (weights->format.bands + weights->for_kernels.query_format.bands - 1)
                : 1;
    counts->sums = nz_alloc_zeroed(radii.count, counts->sums_per_bin * sizeof *counts->sums);
    counts->limits = histogram->limits = nz_alloc(radii.count, sizeof *histogram->limits);
    histogram->edges = nz_alloc(radii.count, sizeof *histogram->edges);
    if (!counts->sums || !histogram->limits || !histogram->edges)
        return false;
    for (size_t i = 0; i < radii.count; i++)
        histogram->edges[i] = (struct edge){radii.values[i], i};
    qsort(histogram->edges, radii.count, sizeof *histogram->edges, compare_edges);
    for (size_t i = 0; i < radii.count; i++)
        histogram->limits[i] = nz_search_limit(search, histogram->edges[i].radius);
    return true;
}

static bool run_kernels(struct nz_search *search, const struct nz_pair_counts *counts) {
    struct nz_run run = {search, nz_search_question(search, 0, search->queries.count),
                         .neighbours = 32};
    run.question.kernels = search->kernels->pair_counts;
    run.question.parameters = counts;
    run.question.limit = counts->limits[counts->bins - 1];
    run.question.self = search->own ? NZ_SELF_PAIRED : NZ_SELF_UNKNOWN;
    return nz_run(&run);
}

/* A tree is walked once for each band that has weights, and each walk measures only that band's
 * points. Ordinary weights are all in one band. */
static bool fill_histogram(struct nz_search *search, const struct nz_pair_counts *counts,
                           struct nz_weights *weights) {
    if (!counts->bins || !search->queries.count || !search->index->cloud.count)
        return true;
    if (!weights || !weights->nodes)
        return run_kernels(search, counts);
    size_t walks = 0;
    for (size_t band = 0; band < weights->format.bands; band++)
        walks += nz_weights_have_band(weights, band);
    search->monitor.passes = walks;
    for (size_t band = 0; band < weights->format.bands; band++) {
        if (!nz_weights_have_band(weights, band))
            continue;
        nz_weights_choose_band(weights, band);
        if (!run_kernels(search, counts))
            return false;
    }
    return true;
}

static void write_counts(const struct histogram *histogram, bool cumulative, int64_t *results) {
    uint64_t total = 0;
    for (size_t bin = 0; bin < histogram->counts.bins; bin++) {
        total = (cumulative ? total : 0) + histogram->counts.sums[bin][0];
        results[histogram->edges[bin].place] = (int64_t)total;
    }
}

/* How far up one of a bin's sums lies, in bits. */
static size_t shift_of(const struct nz_weights *weights, size_t sum) {
    const unsigned limb_bits = weights->format.limb_bits;
    return sum / NZ_PRODUCT_TERMS * nz_band_bits(limb_bits) + sum % NZ_PRODUCT_TERMS * limb_bits;
}

/* This is the only place where a weighted count is rounded. */
static void write_sums(const struct histogram *histogram, const struct nz_weights *weights,
                       bool cumulative, double *results) {
    const struct nz_pair_counts *counts = &histogram->counts;
    const int exponent = weights->format.exponent + weights->for_kernels.query_format.exponent;
    struct nz_exact_sum total;
    for (size_t bin = 0; bin < counts->bins; bin++) {
        if (!bin || !cumulative)
            nz_exact_sum_start(&total, shift_of(weights, counts->sums_per_bin - 1));
        for (size_t i = 0; i < counts->sums_per_bin; i++) {
            const uint64_t *words = counts->sums[bin * counts->sums_per_bin + i];
            nz_exact_sum_add(&total, (__int128)((unsigned __int128)words[1] << 64 | words[0]),
                             shift_of(weights, i));
        }
        results[histogram->edges[bin].place] = nz_exact_sum_round(&total, exponent);
    }
}

/* `weights` is NULL for plain counts. */
static bool count(struct nz_search *search, const struct nz_pair_request *request,
                  struct nz_weights *weights) {
    struct histogram histogram = {0};
    const bool done = make_histogram(&histogram, search, request->radii, weights) &&
                      fill_histogram(search, &histogram.counts, weights);
    if (done && weights)
        write_sums(&histogram, weights, request->cumulative, request->sums);
    else if (done)
        write_counts(&histogram, request->cumulative, request->counts);
    nz_free(histogram.edges);
    nz_free(histogram.limits);
    nz_free(histogram.counts.sums);
    return done;
}

nearz_status nz_count_pairs(struct nz_search *search, const struct nz_pair_request *request) {
    if (!request->sums)
        return nz_search_step(search, count(search, request, NULL));
    struct nz_weights weights = {0};
    nearz_status status =
        nz_weights_prepare(&weights, search, request->weights, request->other_weights);
    if (!status)
        status = nz_search_step(search, count(search, request, &weights));
    nz_weights_free(&weights);
    return status;
}
