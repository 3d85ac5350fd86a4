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
        sums[q][0] = sums[q][1] = empty_sum(norm);
    for (size_t axis = 0; axis < dims;) {
        for (const size_t stop = nz_min(axis + REJECT_AXES, dims); axis < stop; axis++) {
            NZ_UNROLL
            for (size_t q = 0; q < count; q++) {
                const struct operand query = query_one(queries + q * dims, 1);
                NZ_UNROLL
                for (size_t v = 0; v < OFFER_VECTORS; v++)
                    sums[q][v] = add_axis(norm, sums[q][v], gap(space, query, points, axis, v));
            }
        }
        uint32_t alive = 0;
        NZ_UNROLL
        for (size_t q = 0; q < count; q++)
            alive |= v_le(v_min(sums[q][1], sums[q][0]), v_splat(limits[q]));
        if (!alive)
            return false;
    }
    return true;
}

/* Returns how many queries it has dealt with: whole tiles only. */
NZ_INLINE size_t measure_tiles(const enum nz_norm norm, const struct nz_question *question,
                               struct scan *scan, const struct strip *strip) {
    const size_t dims = question->space->dims;
    size_t first = 0;
    for (; first + TILE_QUERIES <= scan->count; first += TILE_QUERIES) {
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

/* For the norms that have no tiles, and the queries that do not fill one. */
NZ_INLINE void measure_query(const struct nz_question *question, struct scan *scan, size_t q,
                             const struct strip *strip) {
    struct nz_space space = unrefined(*question->space);
    space.cutoff = scan->limits[q];
    const struct operand query = query_one(scan->rows + q * space.dims, 1);
    const struct operand points = query_lanes(strip->points, BLOCK);
    vreal sums[OFFER_VECTORS];
    if (space.periods) { /* A bound costs half as much, and rules out most points. */
        sum_by_norm(space, query, bound_only(points), OFFER_VECTORS, sums);
        if (!lanes_within(sums, OFFER_VECTORS, scan->limits[q]))
            return;
    }
    measure(space, query, points, OFFER_VECTORS, sums);
    offer_strip(question, scan, q, sums, strip, scan->limits[q]);
}

NZ_NOINLINE void measure_block(const struct nz_question *question, struct scan *scan, size_t first,
                               uint32_t shown) {
    const struct nz_space *space = question->space;
    uint32_t rows[BLOCK];
    load_block(question->points, first, 1, rows, scan->block);
    for (size_t i = 0; i < BLOCK; i += OFFER_POINTS) {
        const struct strip strip = {scan->block + i, BLOCK, rows + i, shown >> i};
        size_t q = space->periods || space->norm == NZ_LP ? 0
                   : space->norm == NZ_L2 ? measure_tiles(NZ_L2, question, scan, &strip)
                   : space->norm == NZ_L1 ? measure_tiles(NZ_L1, question, scan, &strip)
                                          : measure_tiles(NZ_LINF, question, scan, &strip);
        for (; q < scan->count; q++)
            measure_query(question, scan, q, &strip);
    }
}

static void scan_points(const struct nz_question *question, struct nz_worker *worker, size_t begin,
                        size_t end) {
    struct scan *scan = worker->scratch;
    for (; begin < end && nz_worker_poll(worker); begin += BLOCK) {
        const uint32_t shown = shown_rows(question, begin, nz_min(BLOCK, end - begin));
        worker->work += BLOCK * question->space->dims * scan->count;
        if (!shown)
            continue;
        if (scan->unfiltered) {
            scan->unfiltered--;
        } else if (question->points->codes.bits) {
            if (filter_and_measure(question, scan, begin, shown)) {
                scan->back_off = 0;
                continue;
            }
            scan->unfiltered = scan->back_off;
            scan->back_off = nz_min(2 * scan->back_off + 1, MOST_BACK_OFF);
        }
        measure_block(question, scan, begin, shown);
    }
    for (size_t q = 0; q < scan->count; q++)
        measure_rest(question, scan, q);
}

#endif
