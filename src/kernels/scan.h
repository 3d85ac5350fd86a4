/* Searches without a tree: a group of queries against one block of points after another.
 *
 * Where the points have codes, a block goes through the filter and only the survivors are measured.
 * Otherwise, or if too many survive, all of it is measured, in tiles. */
#ifndef NZ_SCAN_H
#define NZ_SCAN_H

#include "kernels/scan_group.h"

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

/* Some points of the block. */
struct strip {
    struct operand points;
    const uint32_t *ids;
    uint32_t shown;
};

NZ_INLINE void offer_strip(const struct nz_job *job, struct scan *scan, size_t q,
                           const vreal sums[OFFER_VECTORS], struct strip strip, real limit) {
    const vreal distances[OFFER_VECTORS] = {sums[0], sums[1]};
    const uint32_t lanes = lanes_within(distances, OFFER_VECTORS, limit) & strip.shown;
    if (lanes)
        scan_offer(job, scan, q, distances, strip.ids, lanes);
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
    const struct nz_space space = *job->space;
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
            measure(space, query_one(scan->rows + q * space.dims, 1), strip.points, OFFER_VECTORS,
                    sums);
            offer_strip(job, scan, q, sums, strip, scan->limits[q]);
        }
    }
}

/* Measures up to a vector of the points that wait for a query. They may have lower ids than some
 * that it has seen since, so they can win a tie. */
NZ_NOINLINE void measure_waiting(const struct nz_job *job, struct scan *scan, size_t q) {
    struct scan_query *query = &scan->queries[q];
    const size_t dims = job->space->dims;
    const size_t count = nz_min(query->waiting, LANES);
    query->waiting -= count;
    uint32_t *ids = query->ids + query->waiting;
    for (size_t i = count; i < LANES; i++)
        ids[i] = ids[0];
    load_lanes(job->points, ids, scan->block, LANES);
    const struct strip strip = {query_lanes(scan->block, LANES), ids, nz_first_bits(count)};
    vreal sums[OFFER_VECTORS] = {{0}};
    measure(euclidean(dims), query_one(scan->rows + q * dims, 1), strip.points, 1, sums);
    offer_strip(job, scan, q, sums, strip,
                job->question == NZ_NEAREST ? query->list.limit : scan->limits[q]);
}

/* Returns false, having done nothing, if measuring the survivors one by one would be the slower. */
NZ_INLINE bool filter_and_measure(const struct nz_job *job, struct scan *scan, size_t first,
                                  uint32_t shown) {
    const uint64_t any = filter_block(&scan->filter, job->points, scan->count, first);
    size_t total = 0;
    for (uint64_t rest = any; rest; rest &= rest - 1)
        total += nz_bit_count(scan->filter.survivors[__builtin_ctzll(rest)] & shown);
    if (total * 10 > BLOCK * (scan->count + 6))
        return false;
    const size_t row_bytes = job->space->dims * sizeof(coord);
    for (uint64_t rest = any; rest; rest &= rest - 1) {
        const size_t q = (size_t)__builtin_ctzll(rest);
        struct scan_query *query = &scan->queries[q];
        for (uint32_t lanes = scan->filter.survivors[q] & shown; lanes; lanes &= lanes - 1) {
            const size_t id = first + nz_lowest_bit(lanes);
            query->ids[query->waiting++] = (uint32_t)id;
            const char *row = (const char *)job->points->coords + id * row_bytes;
            for (size_t i = 0; i < nz_min(row_bytes, 8 * (size_t)NZ_LINE); i += NZ_LINE)
                __builtin_prefetch(row + i, 0, 2);
        }
        while (query->waiting >= LANES)
            measure_waiting(job, scan, q);
    }
    return true;
}

static void scan_points(const struct nz_job *job, struct nz_worker *worker, size_t begin,
                        size_t end) {
    struct scan *scan = worker->scratch;
    for (; begin < end && nz_worker_poll(worker); begin += BLOCK) {
        uint32_t shown = nz_first_bits(nz_min(BLOCK, end - begin));
        for (size_t i = 0; job->mask && i < nz_min(BLOCK, end - begin); i++)
            shown &= ~((uint32_t)!job->mask[begin + i] << i);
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
        if (scan->queries[q].waiting)
            measure_waiting(job, scan, q);
}

#endif
