#include "search/pair_counts.h"

#include "base/error.h"
#include "base/memory.h"
#include "kernels/pair_counts.h"
#include "search/run.h"

#include <stdlib.h>

struct step {
    double limit;
    size_t place; /* among the radii as they were given */
};

static int compare_steps(const void *a, const void *b) {
    const double first = ((const struct step *)a)->limit;
    const double second = ((const struct step *)b)->limit;
    return (first > second) - (first < second);
}

/* Weights as integers, in units of 2^exponent. */
struct weights {
    int64_t *values;
    int exponent;
};

struct tally {
    struct nz_search *search;
    nearz_radii radii;
    struct step *steps;
    double *limits;
    uint64_t (*sums)[2];
    struct weights own, other; /* without values where pairs are only counted */
    int64_t *node_weights;
    uint8_t *shown; /* by id, for a changed index: the mask, less the removed points */
};

/* The unit is as small as keeps any sum of the weights within 62 bits. Hidden points weigh nothing.
 */
static nearz_status fix_weights(struct nz_search *search, const double *given, size_t count,
                                const uint8_t *mask, struct weights *weights) {
    double total = 0;
    for (size_t i = 0; i < count; i++) {
        total += mask && !mask[i] ? 0 : given ? fabs(given[i]) : 1;
        if (!isfinite(total))
            return NZ_FAIL_AT(NEARZ_ERROR_VALUE, "weights", i, NZ_NO_COLUMN,
                              "is NaN, infinite or too large");
    }
    weights->exponent = total > 0x1p-960 ? ilogb(total) - 61 : -1021;
    if (!(weights->values = nz_alloc(count, sizeof *weights->values)))
        return nz_search_step(search, false);
    const double scale = ldexp(1, -weights->exponent);
    for (size_t i = 0; i < count; i++)
        weights->values[i] = mask && !mask[i] ? 0 : llrint((given ? given[i] : 1) * scale);
    return NEARZ_OK;
}

static void weigh_nodes(const struct nz_cloud *tree, const int64_t *weights, int64_t *sums) {
    for (size_t i = 0; i < tree->node_count; i++) {
        const struct nz_node *node = &tree->nodes[i];
        sums[i] = 0;
        for (size_t at = 0; nz_is_leaf(node) && at < node->count; at++)
            sums[i] += weights[tree->ids[node->begin + at]];
        for (size_t at = 0; !nz_is_leaf(node) && at < nz_family_size(node->children); at++)
            sums[i] += sums[nz_family_first(node->children) + at];
    }
}

static bool find_shown(struct tally *tally) {
    const nearz_index *index = tally->search->index;
    const uint8_t *mask = tally->search->options.mask;
    if (!(tally->shown = nz_alloc(index->cloud.id_count, 1)))
        return false;
    nz_index_mark_live(index, 0, index->cloud.id_count, tally->shown);
    for (size_t id = 0; mask && id < index->cloud.id_count; id++)
        tally->shown[id] &= mask[id] != 0;
    return true;
}

static nearz_status take_weights(struct tally *tally, const double *own, const double *other) {
    struct nz_search *search = tally->search;
    const struct nz_cloud *cloud = &search->index->cloud;
    nearz_status status =
        fix_weights(search, own, cloud->id_count,
                    tally->shown ? tally->shown : search->options.mask, &tally->own);
    if (!status && !search->own)
        status = fix_weights(search, other, search->queries.count, NULL, &tally->other);
    if (status || !(tally->node_weights = nz_alloc(cloud->node_count, sizeof *tally->node_weights)))
        return status ? status : nz_search_step(search, false);
    weigh_nodes(cloud, tally->own.values, tally->node_weights);
    search->options.mask = NULL;
    return NEARZ_OK;
}

static bool fill_sums(struct tally *tally) {
    struct nz_search *search = tally->search;
    const size_t count = tally->radii.count;
    tally->steps = nz_alloc(count, sizeof *tally->steps);
    tally->limits = nz_alloc(count, sizeof *tally->limits);
    tally->sums = nz_alloc_zeroed(count, sizeof *tally->sums);
    if (!tally->steps || !tally->limits || !tally->sums)
        return false;
    for (size_t i = 0; i < count; i++)
        tally->steps[i] = (struct step){nz_search_limit(search, tally->radii.values[i]), i};
    qsort(tally->steps, count, sizeof *tally->steps, compare_steps);

    const struct nz_pair_counts parameters = {count,
                                              tally->limits,
                                              tally->own.values,
                                              search->own ? tally->own.values : tally->other.values,
                                              tally->node_weights,
                                              tally->sums};
    struct nz_run run = {search, nz_search_question(search, 0, search->queries.count),
                         .neighbours = 32};
    run.question.kernels = search->kernels->pair_counts;
    run.question.parameters = &parameters;
    for (size_t i = 0; i < count; i++)
        run.question.limit = tally->limits[i] = tally->steps[i].limit;
    return !count || !run.question.count || !run.question.points->count || nz_run(&run);
}

/* Among the index's own points, each pair was met from both ends and each point met itself. */
static void write_totals(const struct tally *tally, int64_t *counts, double *sums) {
    const struct nz_search *search = tally->search;
    const int64_t *weights = tally->own.values;
    const uint8_t *mask = tally->shown ? tally->shown : search->options.mask;
    __int128 total = 0;
    for (size_t id = 0; search->own && id < search->queries.count; id++)
        total -= weights ? (__int128)weights[id] * weights[id] : !mask || mask[id];
    const int exponent = tally->own.exponent + (search->own ? tally->own : tally->other).exponent;
    for (size_t i = 0; i < tally->radii.count; i++) {
        total += (__int128)((unsigned __int128)tally->sums[i][1] << 64 | tally->sums[i][0]);
        const __int128 pairs = search->own ? total / 2 : total;
        if (sums)
            sums[tally->steps[i].place] = ldexp((double)pairs, exponent);
        else if (counts)
            counts[tally->steps[i].place] = (int64_t)pairs;
    }
}

nearz_status nz_count_pairs(struct nz_search *search, const double *weights,
                            const double *other_weights, nearz_radii radii, int64_t *counts,
                            double *sums) {
    struct tally tally = {.search = search, .radii = radii};
    nearz_status status = NEARZ_OK;
    if (search->index->changes && (sums || search->own))
        status = nz_search_step(tally.search, find_shown(&tally));
    if (!status && sums)
        status = take_weights(&tally, weights, other_weights);
    if (!status && fill_sums(&tally))
        write_totals(&tally, counts, sums);
    else if (!status)
        status = nz_search_step(tally.search, false);
    nz_free(tally.shown);
    nz_free(tally.steps);
    nz_free(tally.limits);
    nz_free(tally.sums);
    nz_free(tally.own.values);
    nz_free(tally.other.values);
    nz_free(tally.node_weights);
    return status;
}
