/* Measures the points that pass the filter, a vector of them at a time. */
#ifndef NZ_KERNELS_SCAN_SURVIVORS_H
#define NZ_KERNELS_SCAN_SURVIVORS_H

#include "kernels/scan/group.h"

/* The limit for points that have waited. Later ones have been offered since, so these can win a
 * tie.
 */
NZ_INLINE real waiting_limit(const struct nz_question *question, const struct scan *scan,
                             size_t q) {
    return plain_limit(question->space, scan->queries[q].limit);
}

NZ_NOINLINE void measure_waiting(const struct nz_question *question, struct scan *scan, size_t q) {
    struct scan_query *query = &scan->queries[q];
    const size_t dims = question->space->dims;
    for (size_t i = query->waiting; i < LANES; i++)
        query->rows[i] = query->rows[0];
    load_lanes(question->points, query->rows, scan->block, LANES);
    const struct strip strip = {scan->block, LANES, query->rows, nz_first_bits(query->waiting)};
    query->waiting = 0;
    vreal sums[OFFER_VECTORS] = {{0}};
    measure(euclidean(dims), query_one(scan->rows + q * dims, 1), query_lanes(scan->block, LANES),
            1, sums);
    offer_strip(question, scan, q, sums, &strip, waiting_limit(question, scan, q));
}

NZ_INLINE void add_waiting(const struct nz_question *question, struct scan *scan, size_t q,
                           size_t row) {
    struct scan_query *query = &scan->queries[q];
    const size_t row_bytes = question->space->dims * sizeof(coord);
    const char *values = (const char *)question->points->coords + row * row_bytes;
    for (size_t i = 0; i < nz_min(row_bytes, 8 * (size_t)NZ_LINE); i += NZ_LINE)
        __builtin_prefetch(values + i, 0, 2);
    query->rows[query->waiting++] = (uint32_t)row;
    if (query->waiting == LANES)
        measure_waiting(question, scan, q);
}

/* Tests the deferred points again, and measures those that are left if they are more than `keep`.
 */
NZ_NOINLINE void review_deferred(const struct nz_question *question, struct scan *scan, size_t q,
                                 size_t keep) {
    struct scan_query *query = &scan->queries[q];
    struct deferred *deferred = query->deferred;
    scan_set_limit(question, scan, q, question->kernels->collector.tighten(scan->state, q));
    filter_set_limit(&scan->filter, question->points, q, waiting_limit(question, scan, q));
    size_t count = 0;
    for (size_t first = 0; first < query->deferred_count; first += INT_LANES) {
        uint32_t lanes = filter_test(&scan->filter, q, f_load(deferred->partials + first),
                                     f_load(deferred->errors + first));
        for (lanes &= nz_first_bits(nz_min(INT_LANES, query->deferred_count - first)); lanes;
             lanes &= lanes - 1) {
            const size_t i = first + nz_lowest_bit(lanes);
            deferred->partials[count] = deferred->partials[i];
            deferred->errors[count] = deferred->errors[i];
            deferred->rows[count++] = deferred->rows[i];
        }
    }
    query->deferred_count = count > keep ? 0 : count;
    for (size_t i = query->deferred_count; i < count; i++)
        add_waiting(question, scan, q, deferred->rows[i]);
}

NZ_INLINE void take_survivors(const struct nz_question *question, struct scan *scan, size_t q,
                              size_t first, uint32_t lanes) {
    struct scan_query *query = &scan->queries[q];
    const struct nz_cloud *flat = question->points;
    for (; lanes; lanes &= lanes - 1) {
        const unsigned lane = nz_lowest_bit(lanes);
        const float *partial = (const float *)scan->filter.partials[q] + lane;
        if (!scan_defers(question) || *partial < scan->filter.likely_below[q]) {
            add_waiting(question, scan, q, first + lane);
            continue;
        }
        const size_t place = query->deferred_count++;
        query->deferred->partials[place] = *partial;
        query->deferred->errors[place] =
            code_block_at(flat->codes.blocks, flat->dims, 8, first)->errors[lane];
        query->deferred->rows[place] = (uint32_t)(first + lane);
        if (query->deferred_count == MOST_DEFERRED)
            review_deferred(question, scan, q, MOST_DEFERRED * 3 / 4);
    }
}

/* Returns false, having done nothing, if measuring the whole block would be quicker. */
NZ_INLINE bool filter_and_measure(const struct nz_question *question, struct scan *scan,
                                  size_t first, uint32_t shown) {
    const uint64_t any = filter_block(&scan->filter, question->points, scan->count, first);
    size_t total = 0;
    for (uint64_t rest = any; rest; rest &= rest - 1)
        total += nz_bit_count(scan->filter.survivors[__builtin_ctzll(rest)] & shown);
    if (scan_defers(question) && first < question->points->count / 4)
        total /= 4; /* Early on, most survivors are deferred and never measured. */
    /* Measuring a survivor by itself costs about ten times its share of a whole block. */
    if (total * 10 > BLOCK * (scan->count + 6))
        return false;
    for (uint64_t rest = any; rest; rest &= rest - 1) {
        const size_t q = (size_t)__builtin_ctzll(rest);
        take_survivors(question, scan, q, first, scan->filter.survivors[q] & shown);
    }
    return true;
}

NZ_INLINE void measure_rest(const struct nz_question *question, struct scan *scan, size_t q) {
    if (scan->queries[q].waiting)
        measure_waiting(question, scan, q);
    if (scan->queries[q].deferred_count)
        review_deferred(question, scan, q, 0);
    if (scan->queries[q].waiting)
        measure_waiting(question, scan, q);
}

#endif
