/* Searches without a tree: a group of queries against one block of points after another.
 *
 * Where the points have codes, a block goes through the filter and only the survivors are measured.
 * Otherwise, or if too many survive, all of it is measured, in tiles. */
#ifndef NZ_KERNELS_SCAN_SCAN_H
#define NZ_KERNELS_SCAN_SCAN_H

#include "kernels/collect/mask.h"
#include "kernels/scan/survivors.h"

enum {
    TILE_QUERIES = 4,   /* as many as leave the sums in registers */
    REJECT_AXES = 8,    /* between checks of the partial sums: fewer stop sooner, but cost more */
    MOST_BACK_OFF = 64, /* the most blocks between tries of a filter that is doing badly */
};

/* In a periodic box the difference is only rough, at half of the cost of making it exact. Past a
 * whole period it comes out negative, but still has the right magnitude. */
NZ_INLINE vreal add_term(const enum nz_norm norm, const struct nz_period *period, vreal sum,
                         real query, vreal points) {
    if (norm == NZ_PRODUCT)
        return subtract_product(sum, v_splat(query), points);
    if (!period)
        return add_axis(norm, sum, query - points);
    const vreal direct = v_abs(query - points);
    return add_axis(norm, sum, v_min(direct, (real)period->length - direct));
}

/* Returns false as soon as every partial distance is past its query's limit. */
NZ_INLINE bool measure_tile(const enum nz_norm norm, const bool periodic,
                            const struct nz_space *space, const struct scan *scan, size_t first,
                            const size_t count, const real *points, vreal sums[][OFFER_VECTORS]) {
    const size_t dims = space->dims;
    const real *queries = scan->rows + first * dims;
    const real *limits = (periodic ? scan->rough_limits : scan->limits) + first;
    NZ_UNROLL
    for (size_t q = 0; q < count; q++)
        sums[q][0] = sums[q][1] = norm == NZ_PRODUCT ? v_splat(0) : empty_sum(norm);
    for (size_t axis = 0; axis < dims;) {
        for (const size_t stop = nz_min(axis + REJECT_AXES, dims); axis < stop; axis++) {
            const struct nz_period period = periodic ? space->periods[axis] : (struct nz_period){0};
            NZ_UNROLL
            for (size_t q = 0; q < count; q++) {
                NZ_UNROLL
                for (size_t v = 0; v < OFFER_VECTORS; v++)
                    sums[q][v] = add_term(norm, periodic ? &period : NULL, sums[q][v],
                                          queries[q * dims + axis],
                                          v_load(points + axis * BLOCK + v * LANES));
            }
        }
        uint32_t alive = 0;
        NZ_UNROLL
        for (size_t q = 0; q < count; q++)
            alive |= v_le(v_min(sums[q][1], sums[q][0]), v_splat(limits[q]));
        if (!alive && norm != NZ_PRODUCT) /* A later product may bring a sum back. */
            return false;
    }
    return true;
}

/* By the one formula of any metric. */
NZ_NOINLINE void measure_query(const struct nz_question *question, struct scan *scan, size_t q,
                               const struct strip *strip) {
    struct nz_space space = unrefined(*question->space);
    space.cutoff = scan->limits[q];
    const real *query = scan->rows + q * space.dims;
    vreal sums[OFFER_VECTORS];
    if (space.norm == NZ_PRODUCT)
        measure_lanes(question->points, query, strip->points, BLOCK, OFFER_VECTORS, sums);
    else
        measure(space, query_one(query, 1), query_lanes(strip->points, BLOCK), OFFER_VECTORS, sums);
    offer_strip(question, scan, q, sums, strip, scan->limits[q]);
}

/* Takes the queries from `first` on, as far as they fill tiles of `count`. Returns where it
 * stopped.
 */
NZ_INLINE size_t measure_tiles(const enum nz_norm norm, const bool periodic,
                               const struct nz_question *question, struct scan *scan, size_t first,
                               const size_t count, const struct strip *strip) {
    for (; first + count <= scan->scanning; first += count) {
        vreal sums[TILE_QUERIES][OFFER_VECTORS];
        if (!measure_tile(norm, periodic, question->space, scan, first, count, strip->points, sums))
            continue;
        NZ_UNROLL
        for (size_t i = 0; i < count; i++) {
            const size_t q = first + i;
            if (!periodic)
                offer_strip(question, scan, q, sums[i], strip, scan->limits[q]);
            else if (lanes_within(sums[i], OFFER_VECTORS, scan->rough_limits[q]))
                measure_query(question, scan, q, strip);
        }
    }
    return first;
}

NZ_INLINE void measure_periodic(const enum nz_norm norm, const struct nz_question *question,
                                struct scan *scan, const struct strip *strip) {
    const size_t rest = measure_tiles(norm, true, question, scan, 0, TILE_QUERIES, strip);
    measure_tiles(norm, true, question, scan, rest, 1, strip);
}

NZ_INLINE size_t measure_open(const enum nz_norm norm, const struct nz_question *question,
                              struct scan *scan, const struct strip *strip) {
    return measure_tiles(norm, false, question, scan, 0, TILE_QUERIES, strip);
}

NZ_INLINE void measure_strip(const struct nz_question *question, struct scan *scan,
                             const struct strip *strip) {
    const enum nz_norm norm = question->space->norm;
    if (!question->space->periods) {
        size_t q = norm == NZ_L2        ? measure_open(NZ_L2, question, scan, strip)
                   : norm == NZ_L1      ? measure_open(NZ_L1, question, scan, strip)
                   : norm == NZ_LINF    ? measure_open(NZ_LINF, question, scan, strip)
                   : norm == NZ_PRODUCT ? measure_open(NZ_PRODUCT, question, scan, strip)
                                        : 0;
        for (; q < scan->scanning; q++)
            measure_query(question, scan, q, strip);
    } else if (norm == NZ_L2) {
        measure_periodic(NZ_L2, question, scan, strip);
    } else if (norm == NZ_L1) {
        measure_periodic(NZ_L1, question, scan, strip);
    } else { /* The largest difference bounds every p-norm. */
        measure_periodic(NZ_LINF, question, scan, strip);
    }
}

NZ_NOINLINE void measure_block(const struct nz_question *question, struct scan *scan, size_t first,
                               uint32_t shown) {
    uint32_t rows[BLOCK];
    load_block(question->points, first, 1, rows, scan->filter.block);
    for (size_t i = 0; i < BLOCK; i += OFFER_POINTS)
        measure_strip(question, scan,
                      &(struct strip){scan->filter.block + i, BLOCK, rows + i, shown >> i});
}

/* Whether to filter the next block. Coding float16 rows for it takes several queries to repay. */
NZ_INLINE bool tries_filter(const struct nz_cloud *flat, struct scan *scan) {
    if (scan->unfiltered) {
        scan->unfiltered--;
        return false;
    }
    return flat->codes.coding && (flat->codes.blocks || has_byte_rows(flat) || scan->scanning > 4);
}

static void scan_points(const struct nz_question *question, struct nz_worker *worker, size_t begin,
                        size_t end) {
    const struct nz_cloud *flat = question->points;
    struct scan *scan = worker->scratch;
    /* A pair is found from its lower id, so the points before the first query are of no use. */
    if (question->self == NZ_SELF_PAIRED && scan->scanning)
        begin = nz_max(begin, nz_row_from_id(flat, scan->ids[0]) / NZ_LEAF * NZ_LEAF);
    for (; scan->scanning && begin < end && nz_worker_poll(worker); begin += BLOCK) {
        const size_t count = nz_min(BLOCK, end - begin);
        const uint32_t shown =
            flat->selection ? nz_first_bits(count) : shown_rows(question, begin, count);
        worker->work += BLOCK * flat->dims * scan->scanning;
        if (!shown)
            continue;
        if (tries_filter(flat, scan)) {
            if (filter_and_keep(question, scan, begin, shown)) {
                scan->back_off = 0;
                continue;
            }
            scan->unfiltered = scan->back_off;
            scan->back_off = nz_min(2 * scan->back_off + 1, MOST_BACK_OFF);
        }
        measure_block(question, scan, begin, shown);
    }
}

static void scan_finish(const struct nz_question *question, struct nz_worker *workers,
                        size_t count) {
    const struct nz_collector *collector = &question->kernels->collector;
    struct scan *scan = workers->scratch;
    measure_rest(question, scan);
    for (size_t i = 1; i < count; i++) {
        struct scan *other = workers[i].scratch;
        /* What is beyond one thread's limit is beyond the answer's. */
        for (size_t q = 0; scan->lists.wanted && q < scan->count; q++) {
            const struct nz_limit own = collector->tighten(scan->state, q);
            if (own.distance < other->given_limits[q])
                other->given_limits[q] = (real)own.distance;
        }
        measure_rest(question, other);
        collector->merge(question, scan->state, other->state);
    }
    collector->finish(question, scan->state, workers);
    workers->answered += scan->count;
}

#endif
