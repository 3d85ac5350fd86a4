/* Takes the points that pass the filter as candidates, and measures those that remain in reach. */
#ifndef NZ_KERNELS_SCAN_SURVIVORS_H
#define NZ_KERNELS_SCAN_SURVIVORS_H

#include "kernels/scan/group.h"

/* The limit for candidates. Later points may have been offered since, so these can win a tie. */
NZ_INLINE real candidate_limit(const struct nz_question *question, const struct scan *scan,
                               size_t q) {
    return plain_limit(question->space, scan->given_limits[q]);
}

NZ_INLINE float candidate_reach(const struct nz_question *question, const struct scan *scan,
                                size_t q, struct candidates list) {
    return bounded_reach(list, scan->lists.wanted,
                         reach_of(question->points, candidate_limit(question, scan, q)));
}

/* Measures up to a vector of rows. */
NZ_NOINLINE void measure_rows(const struct nz_question *question, struct scan *scan, size_t q,
                              uint32_t rows[OFFER_POINTS], size_t count) {
    real *block = scan->filter.block;
    const real *query = scan->rows + q * question->space->dims;
    const vreal sums[OFFER_VECTORS] = {measure_some(question->points, query, rows, count, block)};
    const struct strip strip = {block, LANES, rows, nz_first_bits(count)};
    offer_strip(question, scan, q, sums, &strip, candidate_limit(question, scan, q));
}

NZ_INLINE void prefetch_values(const struct nz_cloud *flat, size_t row) {
    const char *values = row_values(flat, row);
    const size_t bytes = nz_min(flat->dims * nz_type_bytes(flat->row_type), 8 * (size_t)NZ_LINE);
    for (size_t i = 0; i < bytes; i += NZ_LINE)
        __builtin_prefetch(values + i);
}

/* Measures the candidates that are out of the reach `done`, but in the reach `reach`. */
NZ_NOINLINE void measure_between(const struct nz_question *question, struct scan *scan, size_t q,
                                 struct candidates list, float done, float reach) {
    uint32_t rows[OFFER_POINTS] = {0};
    size_t count = 0;
    for (size_t first = 0; first < *list.count; first += INT_LANES) {
        uint32_t lanes = in_reach(list, first, reach) & ~in_reach(list, first, done);
        for (; lanes; lanes &= lanes - 1) {
            rows[count] = list.rows[first + nz_lowest_bit(lanes)];
            prefetch_values(question->points, rows[count]);
            if (++count == LANES) {
                measure_rows(question, scan, q, rows, count);
                count = 0;
            }
        }
    }
    if (count)
        measure_rows(question, scan, q, rows, count);
}

/* Empties a list. */
NZ_NOINLINE void measure_candidates(const struct nz_question *question, struct scan *scan, size_t q,
                                    struct candidates list) {
    const float reach = candidate_reach(question, scan, q, list);
    const float promising = promising_reach(list, scan->lists.wanted, reach);
    measure_between(question, scan, q, list, -INFINITY, promising);
    if (promising < reach) {
        scan_set_limit(question, scan, q, question->kernels->collector.tighten(scan->state, q));
        measure_between(question, scan, q, list, promising,
                        candidate_reach(question, scan, q, list));
    }
    *list.count = 0;
}

NZ_NOINLINE void make_room(const struct nz_question *question, struct scan *scan, size_t q) {
    struct candidates list = list_at(&scan->lists, q);
    if (scan->lists.wanted &&
        prune_candidates(&scan->lists, q, candidate_reach(question, scan, q, list)) < 8)
        return;
    scan->crowded |= UINT64_C(1) << q;
    measure_candidates(question, scan, q, list);
}

/* Costs are in shares of measuring a whole block: one share is one axis of one pair. Measuring a
 * survivor by itself takes several times its share, and just keeping it as a candidate takes about
 * as long as so many axes. */
enum { MEASURING_SHARES = 10, KEEPING_AXES = 56 };

NZ_INLINE bool too_many_survive(const struct scan *scan, struct survivors survivors, size_t dims) {
    const size_t block = BLOCK * (scan->scanning + 6) * dims;
    size_t cost = 0;
    uint64_t rest = survivors.queries;
    if (!(rest & scan->crowded) &&
        (size_t)__builtin_popcountll(rest) * BLOCK * KEEPING_AXES <= block)
        return false;
    for (; rest; rest &= rest - 1) {
        const size_t q = (size_t)__builtin_ctzll(rest);
        cost += nz_bit_count(survivors.lanes[q]) *
                (scan->crowded >> q & 1 ? MEASURING_SHARES * dims : KEEPING_AXES);
    }
    return cost > block;
}

/* Returns false, having done nothing, if measuring the whole block would be quicker. */
NZ_INLINE bool filter_and_keep(const struct nz_question *question, struct scan *scan, size_t first,
                               uint32_t shown) {
    struct filter *filter = &scan->filter;
    const struct code_block *points = codes_of_block(filter, first);
    if (scan->reaches_changed)
        filter_set_reaches(filter, scan->lists.reaches);
    filter_block(filter, points, false);
    struct survivors survivors = survivors_of(filter->survivors, scan->scanning, shown);
    scan->reaches_changed = survivors.queries;
    if (!survivors.queries)
        return true;
    if (too_many_survive(scan, survivors, question->space->dims))
        return false;
    const struct candidate_lists lists = scan->lists;
    struct batch *batch = &scan->batch;
    while (survivors.queries) {
        batch->count = 0;
        gather_survivors(batch, filter, points, &survivors, 0, first, false);
        bound_batch(batch, filter);
        for (size_t pair = 0; pair < batch->count; pair++)
            if (NZ_UNLIKELY(add_candidate(&lists, batch, pair)))
                make_room(question, scan, batch->owners[pair]);
    }
    return true;
}

/* Measures what a worker's queries have left. */
NZ_INLINE void measure_rest(const struct nz_question *question, struct scan *scan) {
    const struct mutual mutual = mutual_of(question);
    for (size_t q = 0; question->points->codes.coding && q < scan->count; q++)
        measure_candidates(question, scan, q,
                           q < scan->scanning ? list_at(&scan->lists, q)
                                              : list_at(&mutual.lists, scan->own_rows[q]));
}

#endif
