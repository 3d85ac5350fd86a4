/* Nearest neighbours without a tree: tiles of queries against blocks of points. */
#ifndef NZ_KNN_SCAN_H
#define NZ_KNN_SCAN_H

#include "kernels/table.h"

enum {
    TILE_QUERIES = 4,
    TILE_VECTORS = 2,
    REJECT_AXES = 8,         /* how often partial distances are checked */
    CACHED_BYTES = 24 << 10, /* the points that a group of queries works through at a time */
};

/* At the start of a worker's scratch. */
struct scan {
    size_t first, count;
    real *queries; /* by row */
    struct shortlist lists[];
};

NZ_INLINE size_t scan_carve(const struct nz_knn *job, size_t queries, void *memory) {
    struct scratch scratch = {memory, 0};
    struct scan *scan = carve(&scratch, 1, sizeof *scan + queries * sizeof *scan->lists);
    real *rows = carve(&scratch, queries * job->space->dims, sizeof(real));
    for (size_t q = 0; q < queries; q++) {
        struct shortlist measured;
        shortlist_carve(scan ? &scan->lists[q] : &measured, &scratch, 2 * job->wanted);
    }
    if (scan)
        scan->queries = rows;
    return scratch.used;
}

static size_t scan_scratch(const struct nz_knn *job, size_t queries) {
    return scan_carve(job, queries, NULL);
}

static void scan_start(const struct nz_knn *job, struct nz_worker *worker, size_t first,
                       size_t queries) {
    const size_t dims = job->space->dims;
    scan_carve(job, queries, worker->scratch);
    struct scan *scan = worker->scratch;
    scan->first = job->first_id + first;
    scan->count = queries;
    for (size_t q = 0; q < queries; q++) {
        const size_t id = scan->first + q;
        const size_t block = job->rows ? id : id - id % NZ_LEAF;
        const size_t stride = job->rows ? 1 : nz_min(NZ_LEAF, job->ordered->count - block);
        const real *from = (const real *)(job->rows ? job->rows : job->ordered->coords) +
                           block * dims + (id - block);
        for (size_t axis = 0; axis < dims; axis++)
            scan->queries[q * dims + axis] = from[axis * stride];
        shortlist_start(&scan->lists[q], job->wanted, (real)job->limit);
    }
}

/* Ids only rise in a scan, so once a list is full a tie with its last entry loses. */
NZ_INLINE real scan_limit(const struct shortlist *list) {
    if (list->limit_id == UINT32_MAX)
        return list->limit;
    return list->limit > 0 ? real_of(bits_of(list->limit) - 1) : -1;
}

NZ_NOINLINE real scan_offer(struct shortlist *list, const vreal *distances, size_t first_id,
                            uint32_t lanes) {
    uint32_t ids[TILE_VECTORS * LANES];
    for (uint32_t i = 0; i < TILE_VECTORS * LANES; i++)
        ids[i] = (uint32_t)first_id + i;
    shortlist_offer(list, distances, TILE_VECTORS, ids, lanes);
    return scan_limit(list);
}

/* Returns false as soon as every partial distance is past its query's limit. */
NZ_INLINE bool measure_tile(struct nz_space space, const real *queries, const size_t count,
                            struct operand points, const real *limits, vreal sums[][TILE_VECTORS]) {
    NZ_UNROLL
    for (size_t i = 0; i < count * TILE_VECTORS; i++)
        sums[i / TILE_VECTORS][i % TILE_VECTORS] = empty_sum();
    for (size_t axis = 0; axis < space.dims;) {
        for (const size_t stop = nz_min(axis + REJECT_AXES, space.dims); axis < stop; axis++) {
            NZ_UNROLL
            for (size_t q = 0; q < count; q++) {
                const struct operand query = query_one(queries + q * space.dims, 1);
                NZ_UNROLL
                for (size_t v = 0; v < TILE_VECTORS; v++)
                    sums[q][v] = add_axis(sums[q][v], gap(space, query, points, axis, v));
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

NZ_INLINE void scan_tiles(struct nz_space space, const struct nz_cloud *flat, struct scan *scan,
                          size_t first, const size_t count, size_t begin, size_t end) {
    const real *queries = scan->queries + first * space.dims;
    real limits[TILE_QUERIES];
    for (size_t q = 0; q < count; q++)
        limits[q] = scan_limit(&scan->lists[first + q]);
    for (size_t at = begin; at < end; at += TILE_VECTORS * LANES) {
        const size_t block = at - at % NZ_LEAF;
        const coord *points = (const coord *)flat->coords + block * space.dims + (at - block);
        vreal sums[TILE_QUERIES][TILE_VECTORS];
        if (!measure_tile(space, queries, count, stored_lanes(points, nz_min(NZ_LEAF, end - block)),
                          limits, sums))
            continue;
        const uint32_t present = nz_first_bits(nz_min(end - at, TILE_VECTORS * LANES));
        NZ_UNROLL
        for (size_t q = 0; q < count; q++) {
            const vreal distances[TILE_VECTORS] = {sums[q][0], sums[q][1]};
            const uint32_t lanes = lanes_within(distances, TILE_VECTORS, limits[q]) & present;
            if (lanes)
                limits[q] = scan_offer(&scan->lists[first + q], distances, at, lanes);
        }
    }
}

static void scan_points(const struct nz_knn *job, struct nz_worker *worker, size_t begin,
                        size_t end) {
    struct scan *scan = worker->scratch;
    const struct nz_space space = *job->space;
    const size_t step = nz_round_up(CACHED_BYTES / (space.dims * sizeof(coord)) + 1, NZ_LEAF);
    for (; begin < end && nz_worker_poll(worker); begin += step) {
        const size_t stop = nz_min(begin + step, end);
        size_t q = 0;
        for (; q + TILE_QUERIES <= scan->count; q += TILE_QUERIES)
            scan_tiles(space, job->points, scan, q, TILE_QUERIES, begin, stop);
        for (; q < scan->count; q++)
            scan_tiles(space, job->points, scan, q, 1, begin, stop);
        worker->work += (stop - begin) * space.dims * scan->count;
    }
}

static void scan_finish(const struct nz_knn *job, struct nz_worker *workers, size_t count) {
    struct scan *scan = workers[0].scratch;
    for (size_t q = 0; q < scan->count; q++) {
        struct shortlist *list = &scan->lists[q];
        shortlist_settle(list);
        for (size_t w = 1; w < count; w++) {
            struct shortlist *other = &((struct scan *)workers[w].scratch)->lists[q];
            shortlist_settle(other);
            copy_neighbours(other->found, neighbours_from(list->found, list->count), other->count);
            list->count += other->count;
            shortlist_settle(list);
        }
        take_roots(job->space, list->found.distances, list->count);
        write_row(job, scan->first + q, list->found, list->count);
    }
    nz_watch_advance(workers->watch, scan->count);
}

#endif
