/* Searches without a tree: a group of queries against one block of points after another.
 *
 * Where the points have codes, a block goes through the filter and only the survivors are measured.
 * Otherwise, or if too many survive, all of it is measured, in tiles. */
#ifndef NZ_SCAN_H
#define NZ_SCAN_H

#include "kernels/survivors.h"

enum {
    TILE_QUERIES = 4,
    REJECT_AXES = 8, /* how often partial distances are checked */
    MOST_BACK_OFF = 64,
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
NZ_INLINE size_t measure_tiles(const enum nz_norm norm, const struct nz_job *job, struct scan *scan,
                               struct strip strip) {
    const size_t dims = job->space->dims;
    size_t first = 0;
    for (; first + TILE_QUERIES <= scan->count; first += TILE_QUERIES) {
        vreal sums[TILE_QUERIES][OFFER_VECTORS];
        if (!measure_tile(norm, dims, scan->rows + first * dims, TILE_QUERIES, strip.points,
                          scan->limits + first, sums))
            continue;
        NZ_UNROLL
        for (size_t q = 0; q < TILE_QUERIES; q++)
            offer_strip(job, scan, first + q, sums[q], strip, scan->limits[first + q]);
    }
    return first;
}

NZ_NOINLINE void measure_block(const struct nz_job *job, struct scan *scan, size_t first,
                               uint32_t shown) {
    struct nz_space space = *job->space;
    uint32_t ids[BLOCK];
    load_block(job->points, first, 1, ids, scan->block);
    for (size_t i = 0; i < BLOCK; i += OFFER_POINTS) {
        const struct strip strip = {query_lanes(scan->block + i, BLOCK), ids + i, shown >> i};
        size_t q = space.periods || space.norm == NZ_LP ? 0
                   : space.norm == NZ_L2                ? measure_tiles(NZ_L2, job, scan, strip)
                   : space.norm == NZ_L1                ? measure_tiles(NZ_L1, job, scan, strip)
                                                        : measure_tiles(NZ_LINF, job, scan, strip);
        for (; q < scan->count; q++) {
            vreal sums[OFFER_VECTORS];
            space.horizon = scan->limits[q];
            measure(space, query_one(scan->rows + q * space.dims, 1), strip.points, OFFER_VECTORS,
                    sums);
            offer_strip(job, scan, q, sums, strip, scan->limits[q]);
        }
    }
}

static void scan_points(const struct nz_job *job, struct nz_worker *worker, size_t begin,
                        size_t end) {
    struct scan *scan = worker->scratch;
    for (; begin < end && nz_worker_poll(worker); begin += BLOCK) {
        const uint32_t shown = shown_rows(job, begin, nz_min(BLOCK, end - begin));
        worker->work += BLOCK * job->space->dims * scan->count;
        if (!shown)
            continue;
        if (scan->unfiltered) {
            scan->unfiltered--;
        } else if (job->points->codes.bits) {
            if (filter_and_measure(job, scan, begin, shown)) {
                scan->back_off = 0;
                continue;
            }
            scan->unfiltered = scan->back_off;
            scan->back_off = nz_min(2 * scan->back_off + 1, MOST_BACK_OFF);
        }
        measure_block(job, scan, begin, shown);
    }
    for (size_t q = 0; q < scan->count; q++)
        measure_rest(job, scan, q);
}

#endif
