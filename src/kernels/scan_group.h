/* The queries that one thread takes through a scan together, and what they have found. */
#ifndef NZ_SCAN_GROUP_H
#define NZ_SCAN_GROUP_H

#include "kernels/ball.h"
#include "kernels/filter.h"
#include "kernels/shortlist.h"
#include "kernels/table.h"
#include "kernels/tally.h"

/* Distances are offered this many vectors at a time. */
enum { OFFER_VECTORS = 2, OFFER_POINTS = OFFER_VECTORS * LANES };

/* Survivors of the filter that are probably no use. Most drop out as the limit falls, unmeasured.
 */
enum { MOST_PARKED = 512 };
struct parked {
    float cores[MOST_PARKED], errors[MOST_PARKED];
    uint32_t ids[MOST_PARKED];
};

NZ_INLINE bool scan_parks(const struct nz_job *job) {
    return job->question == NZ_NEAREST && keeps_cores(job->points->codes.bits, job->space->dims);
}

struct scan_query {
    union {
        struct shortlist list;
        struct ball ball;
    };
    size_t id;
    size_t waiting; /* rows that passed the filter and are yet to be measured */
    uint32_t ids[OFFER_POINTS];
    struct parked *parked;
    size_t parked_count;
};

/* At the start of a worker's scratch. */
struct scan {
    size_t count;
    real *rows;
    real *block;
    struct neighbours spare;
    tally_bin *bins;
    real limits[NZ_SCAN_GROUP]; /* for points with higher ids than any so far */
    struct filter filter;
    size_t unfiltered, back_off; /* blocks to measure in full: now, and after the next poor one */
    struct scan_query queries[];
};

NZ_INLINE size_t scan_carve(const struct nz_job *job, size_t count, void *memory) {
    const size_t dims = job->space->dims;
    struct scratch scratch = {memory, 0};
    struct scan measured;
    struct scan *scan = carve(&scratch, 1, sizeof *scan + count * sizeof *scan->queries);
    scan = scan ? scan : &measured;
    scan->rows = carve(&scratch, count * dims, sizeof(real));
    scan->block = block_carve(&scratch, dims);
    scan->filter.blocks = filter_carve(job->points, &scratch, count);
    scan->bins = job->question == NZ_TALLY ? tally_carve(job, &scratch) : NULL;
    scan->spare = neighbours_carve(&scratch, job->question == NZ_LIST ? job->wanted : 0);
    for (size_t q = 0; q < count; q++) {
        struct scan_query unplaced;
        struct scan_query *query = memory ? &scan->queries[q] : &unplaced;
        query->parked = carve(&scratch, scan_parks(job), sizeof *query->parked);
        if (job->question == NZ_NEAREST)
            shortlist_carve(&query->list, &scratch, 2 * job->wanted);
        else if (job->question == NZ_LIST)
            query->ball.found = neighbours_carve(&scratch, job->wanted + 1);
    }
    return scratch.used;
}

static size_t scan_scratch(const struct nz_job *job, size_t queries) {
    return scan_carve(job, queries, NULL);
}

NZ_INLINE void scan_set_limit(const struct nz_job *job, struct scan *scan, size_t q, real limit) {
    scan->limits[q] = limit;
    if (job->points->codes.bits)
        filter_set_limit(&scan->filter, job->points, q, limit);
}

NZ_INLINE void code_queries(const struct nz_job *job, struct scan *scan) {
    const size_t dims = job->space->dims;
    for (size_t first = 0; first < scan->count; first += BLOCK) {
        memset(scan->block, 0, dims * BLOCK * sizeof(real));
        for (size_t i = 0; i < nz_min(BLOCK, scan->count - first); i++)
            for (size_t axis = 0; axis < dims; axis++)
                scan->block[axis * BLOCK + i] = scan->rows[(first + i) * dims + axis];
        filter_take(&scan->filter, job->points, scan->block, first);
    }
}

static void scan_start(const struct nz_job *job, struct nz_worker *worker, size_t first,
                       size_t queries) {
    const size_t dims = job->space->dims;
    scan_carve(job, queries, worker->scratch);
    struct scan *scan = worker->scratch;
    scan->count = 0;
    scan->unfiltered = scan->back_off = 0;
    for (size_t row = job->first_place + first; row < job->first_place + first + queries; row++) {
        real *to = scan->rows + scan->count * dims;
        if (job->rows)
            memcpy(to, (const real *)job->rows + row * dims, dims * sizeof *to);
        else if (!job->points->row_live || job->points->row_live[row])
            load_row(job->points, row, to);
        else
            continue;
        scan->queries[scan->count++].id = job->rows ? row : nz_row_id(job->points, row);
    }
    if (job->points->codes.bits)
        code_queries(job, scan);
    if (job->question == NZ_TALLY)
        tally_start(job, scan->bins);
    for (size_t q = 0; q < scan->count; q++) {
        struct scan_query *query = &scan->queries[q];
        real limit = (real)job->limit;
        if (job->question == NZ_NEAREST)
            shortlist_start(&query->list, job->wanted, limit);
        else if (job->question != NZ_TALLY)
            limit = ball_start(&query->ball, job, scan->queries[q].id);
        else if (query_hidden(job, scan->queries[q].id))
            limit = -1;
        query->waiting = query->parked_count = 0;
        scan_set_limit(job, scan, q, limit);
    }
}

/* Offers the chosen lanes, which are shown and within the query's limit. */
NZ_NOINLINE void scan_offer(const struct nz_job *job, struct scan *scan, size_t q,
                            const vreal *distances, const uint32_t *rows, uint32_t lanes) {
    uint32_t looked_up[OFFER_POINTS];
    const uint32_t *ids = job->points->row_ids ? looked_up : rows;
    for (size_t i = 0; job->points->row_ids && i < OFFER_POINTS; i++)
        looked_up[i] = job->points->row_ids[rows[lanes >> i & 1 ? i : 0]];
    if (job->question == NZ_NEAREST) {
        struct shortlist *list = &scan->queries[q].list;
        shortlist_offer(list, distances, OFFER_VECTORS, ids, lanes);
        /* Once the list is full, a later point that ties with its last entry loses. */
        if (list->count == list->sorted && list->count == list->wanted)
            scan_set_limit(job, scan, q, list->limit > 0 ? real_of(bits_of(list->limit) - 1) : -1);
    } else if (job->question == NZ_TALLY) {
        const vreal chosen[OFFER_VECTORS] = {v_keep(lanes, distances[0], INFINITY),
                                             v_keep(lanes >> LANES, distances[1], INFINITY)};
        if (tally_bisects(job, 0, job->wanted - 1))
            tally_each(job, scan->bins, 0, job->wanted - 1, scan->queries[q].id, distances, ids,
                       lanes);
        else
            tally_add(job, scan->bins, 0, job->wanted - 1, chosen, OFFER_VECTORS,
                      nz_bit_count(lanes));
    } else {
        struct ball *ball = &scan->queries[q].ball;
        ball_offer(ball, job, distances, OFFER_VECTORS, ids, lanes);
        if (ball->count >= ball->most)
            scan_set_limit(job, scan, q, -1);
    }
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

NZ_INLINE void merge_query(const struct nz_job *job, struct scan_query *into,
                           struct scan_query *other) {
    if (job->question == NZ_NEAREST) {
        struct shortlist *list = &into->list;
        shortlist_settle(&other->list);
        copy_neighbours(other->list.found, neighbours_from(list->found, list->count),
                        other->list.count);
        list->count += other->list.count;
        shortlist_settle(list);
        return;
    }
    struct ball *ball = &into->ball;
    const size_t count = nz_min(ball->count + other->ball.count, ball->most);
    if (job->question == NZ_LIST)
        copy_neighbours(other->ball.found, neighbours_from(ball->found, ball->count),
                        count - ball->count);
    ball->count = count;
}

static void scan_finish(const struct nz_job *job, struct nz_worker *workers, size_t count) {
    struct scan *scan = workers->scratch;
    for (size_t w = 0; job->question == NZ_TALLY && w < count; w++)
        tally_finish(job, ((struct scan *)workers[w].scratch)->bins);
    for (size_t q = 0; job->question != NZ_TALLY && q < scan->count; q++) {
        struct scan_query *query = &scan->queries[q];
        if (job->question == NZ_NEAREST)
            shortlist_settle(&query->list);
        for (size_t w = 1; w < count; w++)
            merge_query(job, query, &((struct scan *)workers[w].scratch)->queries[q]);
        if (job->question == NZ_NEAREST) {
            take_roots(job->space, query->list.found.distances, query->list.count);
            write_row(job, scan->queries[q].id, query->list.found, query->list.count);
        } else {
            ball_finish(&query->ball, job, scan->spare, workers);
        }
    }
    workers->answered += scan->count;
}

#endif
