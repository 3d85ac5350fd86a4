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

/* Returns false as soon as every partial distance is past its query's limit. */
NZ_INLINE bool measure_tile(const enum nz_norm norm, size_t dims, const real *queries,
                            const size_t count, struct operand points, const real *limits,
                            vreal sums[][OFFER_VECTORS]) {
    const struct nz_space space = {.dims = dims, .norm = norm};
    NZ_UNROLL
    for (size_t q = 0; q < count; q++)
        sums[q][0] = sums[q][1] = norm == NZ_PRODUCT ? v_splat(0) : empty_sum(norm);
    for (size_t axis = 0; axis < dims;) {
        for (const size_t stop = nz_min(axis + REJECT_AXES, dims); axis < stop; axis++) {
            NZ_UNROLL
            for (size_t q = 0; q < count; q++) {
                const struct operand query = query_one(queries + q * dims, 1);
                NZ_UNROLL
                for (size_t v = 0; v < OFFER_VECTORS; v++)
                    sums[q][v] =
                        norm == NZ_PRODUCT
                            ? subtract_product(sums[q][v], fetch(query, axis, 0),
                                               fetch(points, axis, v))
                            : add_axis(norm, sums[q][v], gap(space, query, points, axis, v));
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

/* Returns how many queries it has dealt with: whole tiles only. */
NZ_INLINE size_t measure_tiles(const enum nz_norm norm, const struct nz_question *question,
                               struct scan *scan, const struct strip *strip) {
    const size_t dims = question->space->dims;
    size_t first = 0;
    for (; first + TILE_QUERIES <= scan->scanning; first += TILE_QUERIES) {
        vreal sums[TILE_QUERIES][OFFER_VECTORS];
        if (!measure_tile(norm, dims, scan->rows + first * dims, TILE_QUERIES,
                          query_lanes(strip->points, BLOCK), scan->limits + first, sums))
            continue;
        NZ_UNROLL
        for (size_t q = 0; q < TILE_QUERIES; q++)
            offer_strip(question, scan, first + q, sums[q], strip, scan->limits[first + q]);
    }
    return first;
}

/* Sums the differences to the nearest images without making them exact, at half of the cost. */
NZ_INLINE void sum_roughly(const enum nz_norm norm, const struct nz_space *space, const real *query,
                           const real *points, vreal sums[OFFER_VECTORS]) {
    sums[0] = sums[1] = empty_sum(norm);
    for (size_t axis = 0; axis < space->dims; axis++) {
        const real period = (real)space->periods[axis].length;
        NZ_UNROLL
        for (size_t v = 0; v < OFFER_VECTORS; v++) {
            /* Past a whole period the lesser is negative, but still has the right magnitude. */
            const vreal direct = v_abs(v_load(points + axis * BLOCK + v * LANES) - query[axis]);
            sums[v] = add_axis(norm, sums[v], v_min(direct, period - direct));
        }
    }
}

/* For the norms that have no tiles, and the queries that do not fill one. */
NZ_INLINE void measure_query(const struct nz_question *question, struct scan *scan, size_t q,
                             const struct strip *strip) {
    const enum nz_norm norm = question->space->norm;
    const real *query = scan->rows + q * question->space->dims;
    vreal sums[OFFER_VECTORS];
    if (question->space->periods) {
        if (norm == NZ_L2)
            sum_roughly(NZ_L2, question->space, query, strip->points, sums);
        else if (norm == NZ_L1)
            sum_roughly(NZ_L1, question->space, query, strip->points, sums);
        else
            sum_roughly(NZ_LINF, question->space, query, strip->points, sums);
        if (!lanes_within(sums, OFFER_VECTORS, scan->rough_limits[q]))
            return;
    }
    struct nz_space space = unrefined(*question->space);
    space.cutoff = scan->limits[q];
    if (norm == NZ_PRODUCT)
        measure_lanes(question->points, query, strip->points, BLOCK, OFFER_VECTORS, sums);
    else
        measure(space, query_one(query, 1), query_lanes(strip->points, BLOCK), OFFER_VECTORS, sums);
    offer_strip(question, scan, q, sums, strip, scan->limits[q]);
}

NZ_NOINLINE void measure_block(const struct nz_question *question, struct scan *scan, size_t first,
                               uint32_t shown) {
    const struct nz_space *space = question->space;
    uint32_t rows[BLOCK];
    load_block(question->points, first, 1, rows, scan->filter.block);
    for (size_t i = 0; i < BLOCK; i += OFFER_POINTS) {
        const struct strip strip = {scan->filter.block + i, BLOCK, rows + i, shown >> i};
        size_t q = space->periods || space->norm == NZ_LP ? 0
                   : space->norm == NZ_L2   ? measure_tiles(NZ_L2, question, scan, &strip)
                   : space->norm == NZ_L1   ? measure_tiles(NZ_L1, question, scan, &strip)
                   : space->norm == NZ_LINF ? measure_tiles(NZ_LINF, question, scan, &strip)
                                            : measure_tiles(NZ_PRODUCT, question, scan, &strip);
        for (; q < scan->scanning; q++)
            measure_query(question, scan, q, &strip);
    }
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
