/* Bounds the pairs that survive the filter from both sides. Survivors are scattered, so they are
 * first gathered into a batch, whose bounds can then be worked out in vectors. */
#ifndef NZ_KERNELS_SCAN_BOUNDS_H
#define NZ_KERNELS_SCAN_BOUNDS_H

#include "kernels/scan/filter.h"

/* The pairs of a query and a lane that have a bit in `lanes[query]`. */
struct survivors {
    uint32_t *lanes;
    uint64_t queries; /* a bit for each that has any */
};

/* Only the `shown` lanes count. */
NZ_INLINE struct survivors survivors_of(uint32_t *lanes, size_t count, uint32_t shown) {
    uint64_t any = 0;
    for (size_t q = 0; count < INT_LANES && q < count; q++)
        any |= (uint64_t)((lanes[q] &= shown) != 0) << q;
    for (size_t q = 0; count >= INT_LANES && q < count; q += INT_LANES) {
        const vint kept = i_load(lanes + q) & (int32_t)shown;
        i_store(lanes + q, kept);
        any |= (uint64_t)i_signs(kept != 0) << q;
    }
    return (struct survivors){lanes, any & UINT64_MAX >> (64 - count)};
}

/* Batches are bounded once they have this many pairs. A round of gathering may add a group more. */
enum { BATCH_PAIRS = 2 * NZ_SCAN_GROUP, BATCH_ROOM = BATCH_PAIRS + NZ_SCAN_GROUP };

struct batch {
    float estimates[BATCH_ROOM]; /* the partial and the query's base */
    float bases[BATCH_ROOM];     /* of both ends together */
    float query_errors[BATCH_ROOM], point_errors[BATCH_ROOM];
    /* A pair is out of any reach below its lower bound. A reach of its upper bound holds it, and
     * every pair that the formula may rank before it. */
    float lowers[BATCH_ROOM], uppers[BATCH_ROOM];
    uint32_t owners[BATCH_ROOM], rows[BATCH_ROOM]; /* whose candidate it is, and which point */
    size_t count;
};

/* Moves survivors into the batch, until none are left or it is full. Queries are numbered from
 * `first_query`, and points from `first_point`. If `mirrored`, the point is the owner.
 *
 * Each round takes one lane of every query, as a loop over one query's lanes would end
 * unpredictably. So each query's points still come in rising order. */
NZ_INLINE void gather_survivors(struct batch *restrict batch, const struct filter *filter,
                                const struct code_block *points, struct survivors *survivors,
                                size_t first_query, size_t first_point, const bool mirrored) {
    size_t count = batch->count;
    uint64_t next_round = survivors->queries;
    while (next_round && count < BATCH_PAIRS) {
        for (uint64_t round = next_round; round; round &= round - 1, count++) {
            const size_t q = (size_t)__builtin_ctzll(round);
            const size_t lane = nz_lowest_bit(survivors->lanes[q]);
            const uint32_t rest = survivors->lanes[q] &= survivors->lanes[q] - 1;
            next_round ^= (uint64_t)!rest << q;
            batch->estimates[count] = ((const float *)filter->partials[q])[lane] + filter->bases[q];
            batch->bases[count] = points->bases[lane] + filter->bases[q];
            batch->query_errors[count] = filter->errors[q];
            batch->point_errors[count] = points->errors[lane];
            (mirrored ? batch->rows : batch->owners)[count] = (uint32_t)(first_query + q);
            (mirrored ? batch->owners : batch->rows)[count] = (uint32_t)(first_point + lane);
        }
    }
    survivors->queries = next_round;
    batch->count = count;
}

NZ_INLINE void bound_batch(struct batch *restrict batch, const struct filter *filter) {
    const bool products = filter->flat->codes.products;
    for (size_t i = 0; i < batch->count; i += INT_LANES) {
        const vfloat estimate = f_load(batch->estimates + i);
        const vfloat first = f_load(batch->query_errors + i);
        const vfloat second = f_load(batch->point_errors + i);
        vfloat lower = estimate - first * second;
        vfloat upper = estimate + first * second;
        if (!products) {
            const vfloat squares = first * first + second * second;
            const vfloat low = estimate + squares;
            const vfloat high = low + 3 * test_slack * (f_load(batch->bases + i) + 3 * squares);
            const vfloat margin = (first + second) * (1 + test_slack);
            lower = f_sqrt(f_max(low, f_splat(0))) * (1 - test_slack) - margin;
            upper = (f_sqrt(high) + margin) * filter->growth;
        }
        /* Nothing is known of a row that is too long to be coded. */
        f_store(batch->lowers + i, f_max(lower, f_splat(-(float)most_product)));
        f_store(batch->uppers + i,
                f_select(estimate > -INFINITY, upper + filter->floor, f_splat(INFINITY)));
    }
}

#endif
