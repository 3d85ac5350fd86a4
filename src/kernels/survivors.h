/* Measures the points that pass the filter, a vector of them at a time. */
#ifndef NZ_SURVIVORS_H
#define NZ_SURVIVORS_H

#include "kernels/scan_group.h"

/* The waiting points may have lower ids than some that the query has seen since, so they can win a
 * tie. */
NZ_NOINLINE void measure_waiting(const struct nz_job *job, struct scan *scan, size_t q) {
    struct scan_query *query = &scan->queries[q];
    const size_t dims = job->space->dims;
    for (size_t i = query->waiting; i < LANES; i++)
        query->ids[i] = query->ids[0];
    load_lanes(job->points, query->ids, scan->block, LANES);
    const struct strip strip = {query_lanes(scan->block, LANES), query->ids,
                                nz_first_bits(query->waiting)};
    query->waiting = 0;
    vreal sums[OFFER_VECTORS] = {{0}};
    measure(euclidean(dims), query_one(scan->rows + q * dims, 1), strip.points, 1, sums);
    offer_strip(job, scan, q, sums, strip,
                job->question == NZ_NEAREST ? query->list.limit : scan->limits[q]);
}

NZ_INLINE void add_waiting(const struct nz_job *job, struct scan *scan, size_t q, size_t id) {
    struct scan_query *query = &scan->queries[q];
    const size_t row_bytes = job->space->dims * sizeof(coord);
    const char *row = (const char *)job->points->coords + id * row_bytes;
    for (size_t i = 0; i < nz_min(row_bytes, 8 * (size_t)NZ_LINE); i += NZ_LINE)
        __builtin_prefetch(row + i, 0, 2);
    query->ids[query->waiting++] = (uint32_t)id;
    if (query->waiting == LANES)
        measure_waiting(job, scan, q);
}

/* Tests the parked points again, and measures those that are left if they are more than `keep`. */
NZ_NOINLINE void review_parked(const struct nz_job *job, struct scan *scan, size_t q, size_t keep) {
    struct scan_query *query = &scan->queries[q];
    struct parked *parked = query->parked;
    shortlist_settle(&query->list);
    filter_set_limit(&scan->filter, job->points, q,
                     query->list.limit); /* These too can win a tie. */
    size_t count = 0;
    for (size_t first = 0; first < query->parked_count; first += INT_LANES) {
        uint32_t lanes = filter_test(&scan->filter, q, f_load(parked->cores + first),
                                     f_load(parked->errors + first));
        for (lanes &= nz_first_bits(nz_min(INT_LANES, query->parked_count - first)); lanes;
             lanes &= lanes - 1) {
            const size_t i = first + nz_lowest_bit(lanes);
            parked->cores[count] = parked->cores[i];
            parked->errors[count] = parked->errors[i];
            parked->ids[count++] = parked->ids[i];
        }
    }
    query->parked_count = count > keep ? 0 : count;
    for (size_t i = query->parked_count; i < count; i++)
        add_waiting(job, scan, q, parked->ids[i]);
}

NZ_INLINE void take_survivors(const struct nz_job *job, struct scan *scan, size_t q, size_t first,
                              uint32_t lanes) {
    struct scan_query *query = &scan->queries[q];
    const struct nz_cloud *flat = job->points;
    for (; lanes; lanes &= lanes - 1) {
        const unsigned lane = nz_lowest_bit(lanes);
        const float *core = (const float *)scan->filter.cores[q] + lane;
        if (!scan_parks(job) || *core < scan->filter.hopes[q]) {
            add_waiting(job, scan, q, first + lane);
            continue;
        }
        const size_t place = query->parked_count++;
        query->parked->cores[place] = *core;
        query->parked->errors[place] =
            code_block_at(flat->codes.blocks, flat->dims, 8, first)->errors[lane];
        query->parked->ids[place] = (uint32_t)(first + lane);
        if (query->parked_count == MOST_PARKED)
            review_parked(job, scan, q, MOST_PARKED * 3 / 4);
    }
}

/* Returns false, having done nothing, if measuring the whole block would be quicker. */
NZ_INLINE bool filter_and_measure(const struct nz_job *job, struct scan *scan, size_t first,
                                  uint32_t shown) {
    const uint64_t any = filter_block(&scan->filter, job->points, scan->count, first);
    size_t total = 0;
    for (uint64_t rest = any; rest; rest &= rest - 1)
        total += nz_bit_count(scan->filter.survivors[__builtin_ctzll(rest)] & shown);
    if (scan_parks(job) && first < job->points->count / 4) /* Few of these will be measured. */
        total /= 4;
    if (total * 10 > BLOCK * (scan->count + 6))
        return false;
    for (uint64_t rest = any; rest; rest &= rest - 1) {
        const size_t q = (size_t)__builtin_ctzll(rest);
        take_survivors(job, scan, q, first, scan->filter.survivors[q] & shown);
    }
    return true;
}

NZ_INLINE void measure_rest(const struct nz_job *job, struct scan *scan, size_t q) {
    if (scan->queries[q].waiting)
        measure_waiting(job, scan, q);
    if (scan->queries[q].parked_count)
        review_parked(job, scan, q, 0);
    if (scan->queries[q].waiting)
        measure_waiting(job, scan, q);
}

#endif
