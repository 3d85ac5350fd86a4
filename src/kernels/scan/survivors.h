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
                                size_t q, const struct candidates *list) {
    return bounded_reach(&scan->lists, list,
                         reach_of(question->points, candidate_limit(question, scan, q)));
}

/* Measures up to a vector of rows. */
NZ_NOINLINE void measure_rows(const struct nz_question *question, struct scan *scan, size_t q,
                              uint32_t rows[OFFER_POINTS], size_t count) {
    const struct nz_cloud *flat = question->points;
    for (size_t i = 0; i < LANES; i++)
        rows[i] = rows[i < count ? i : 0];
    real *block = scan->filter.block;
    load_lanes(flat, rows, block, LANES);
    const struct strip strip = {block, LANES, rows, nz_first_bits(count)};
    vreal sums[OFFER_VECTORS] = {{0}};
    measure_lanes(flat, scan->rows + q * flat->dims, block, LANES, 1, sums);
    offer_strip(question, scan, q, sums, &strip, candidate_limit(question, scan, q));
}

NZ_INLINE void prefetch_values(const struct nz_cloud *flat, size_t row) {
    const char *values = row_values(flat, row);
    const size_t bytes = nz_min(flat->dims * nz_type_bytes(flat->row_type), 8 * (size_t)NZ_LINE);
    for (size_t i = 0; i < bytes; i += NZ_LINE)
        __builtin_prefetch(values + i);
}

/* Measures the candidates that are out of the reach `done`, but in the reach `reach`. */
NZ_INLINE void measure_between(const struct nz_question *question, struct scan *scan, size_t q,
                               const struct candidates *list, float done, float reach) {
    const struct candidate_lists *lists = &scan->lists;
    uint32_t rows[OFFER_POINTS] = {0};
    size_t count = 0;
    for (size_t first = 0; first < list->count; first += INT_LANES) {
        uint32_t lanes = in_reach(lists, list, first, reach) & ~in_reach(lists, list, first, done);
        for (; lanes; lanes &= lanes - 1) {
            rows[count] = rows_of(lists, list)[first + nz_lowest_bit(lanes)];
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
                                    struct candidates *list) {
    float done = -INFINITY;
    float reach = candidate_reach(question, scan, q, list);
    for (float next = promising_reach(&scan->lists, list, reach); done < next; next = reach) {
        measure_between(question, scan, q, list, done, next);
        done = next;
        if (done < reach) {
            scan_set_limit(question, scan, q, question->kernels->collector.tighten(scan->state, q));
            reach = candidate_reach(question, scan, q, list);
        }
    }
    list->count = 0;
}

NZ_NOINLINE void make_room(const struct nz_question *question, struct scan *scan, size_t q) {
    struct candidates *list = list_at(&scan->lists, q);
    if (scan->lists.wanted &&
        prune_candidates(&scan->lists, list, candidate_reach(question, scan, q, list)))
        return;
    scan->crowded |= UINT64_C(1) << q;
    measure_candidates(question, scan, q, list);
}

/* Costs are counted in shares of a whole block's. Measuring a survivor by itself takes about ten,
 * and just keeping it as a candidate about as long as a share of 160 axes. */
NZ_INLINE bool too_many_survive(const struct scan *scan, struct survivors survivors, size_t dims) {
    const size_t block = BLOCK * (scan->scanning + 6) * dims;
    size_t cost = 0;
    uint64_t rest = survivors.this_round;
    if (!(rest & scan->crowded) && (size_t)__builtin_popcountll(rest) * BLOCK * 160 <= block)
        return false;
    for (; rest; rest &= rest - 1) {
        const size_t q = (size_t)__builtin_ctzll(rest);
        cost += nz_bit_count(survivors.lanes[q]) * (scan->crowded >> q & 1 ? 10 * dims : 160);
    }
    return cost > block;
}

/* Returns false, having done nothing, if measuring the whole block would be quicker. */
NZ_INLINE bool filter_and_keep(const struct nz_question *question, struct scan *scan, size_t first,
                               uint32_t shown) {
    struct filter *filter = &scan->filter;
    const struct code_block *points = codes_of_block(filter, first);
    if (scan->reaches_changed)
        filter_set_reaches(filter, scan->reaches);
    filter_block(filter, points, false);
    struct survivors survivors = survivors_of(filter->survivors, scan->scanning, shown);
    scan->reaches_changed = survivors.this_round;
    if (!survivors.this_round)
        return true;
    if (too_many_survive(scan, survivors, question->space->dims))
        return false;
    const bool products = question->points->codes.products;
    const struct candidate_lists lists = scan->lists;
    while (next_survivor(&survivors)) {
        const size_t q = survivors.query;
        if (NZ_UNLIKELY(add_candidate(&lists, list_at(&lists, q), first + survivors.lane,
                                      bounds_of(filter, products, points, q, survivors.lane),
                                      scan->reaches + q)))
            make_room(question, scan, q);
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
