/* The group of queries that one thread takes through a scan, and its dealings with the collector.
 */
#ifndef NZ_KERNELS_SCAN_GROUP_H
#define NZ_KERNELS_SCAN_GROUP_H

#include "kernels/collect/offer.h"
#include "kernels/scan/filter.h"

/* Survivors of the filter that are probably beyond the limit wait here. Most are ruled out as the
 * limit falls, and are never measured. */
enum { MOST_DEFERRED = 512 };
struct deferred {
    float partials[MOST_DEFERRED], errors[MOST_DEFERRED];
    uint32_t rows[MOST_DEFERRED];
};

NZ_INLINE bool scan_defers(const struct nz_question *question) {
    return question->kernels->collector.tighten &&
           keeps_partials(question->points->codes.bits, question->space->dims);
}

struct scan_query {
    real limit;     /* as the collector last gave it */
    size_t waiting; /* rows that passed the filter and are yet to be measured */
    uint32_t rows[OFFER_POINTS];
    struct deferred *deferred;
    size_t deferred_count;
};

/* At the start of a worker's scratch. */
struct scan {
    size_t count;
    real *rows; /* the queries */
    real *block;
    void *state; /* the collector's */
    size_t ids[NZ_SCAN_GROUP];
    real limits[NZ_SCAN_GROUP]; /* on the plain sums of points later than any offered so far */
    struct filter filter;
    size_t unfiltered, back_off; /* blocks to measure in full: now, and after the next poor one */
    struct scan_query queries[];
};

NZ_INLINE size_t scan_carve(const struct nz_question *question, size_t count, void *memory) {
    const size_t dims = question->space->dims;
    struct scratch scratch = {memory, 0};
    struct scan measured;
    struct scan *scan = carve(&scratch, 1, sizeof *scan + count * sizeof *scan->queries);
    scan = scan ? scan : &measured;
    scan->rows = carve(&scratch, count * dims, sizeof(real));
    scan->block = block_carve(&scratch, dims);
    scan->filter.blocks = filter_carve(question->points, &scratch, count);
    scan->state = carve(&scratch, question->kernels->collector.scratch(question, count), 1);
    for (size_t q = 0; q < count; q++) {
        struct deferred *deferred = carve(&scratch, scan_defers(question), sizeof *deferred);
        if (memory)
            scan->queries[q].deferred = deferred;
    }
    return scratch.used;
}

static size_t scan_scratch(const struct nz_question *question, size_t queries) {
    return scan_carve(question, queries, NULL);
}

/* The next unrooted distance below this one. */
NZ_INLINE real just_below(real distance) {
    if (distance == 0)
        return NO_POINTS;
    return real_of(distance > 0 ? bits_of(distance) - 1 : bits_of(distance) + 1);
}

NZ_INLINE void scan_set_limit(const struct nz_question *question, struct scan *scan, size_t q,
                              struct nz_limit limit) {
    const real distance = scan->queries[q].limit = (real)limit.distance;
    const real plain =
        plain_limit(question->space, limit.ties_lose ? just_below(distance) : distance);
    if (plain != scan->limits[q] && question->points->codes.bits)
        filter_set_limit(&scan->filter, question->points, q, plain);
    scan->limits[q] = plain;
}

NZ_INLINE void code_queries(const struct nz_question *question, struct scan *scan) {
    const size_t dims = question->space->dims;
    for (size_t first = 0; first < scan->count; first += BLOCK) {
        memset(scan->block, 0, dims * BLOCK * sizeof(real));
        for (size_t i = 0; i < nz_min(BLOCK, scan->count - first); i++)
            for (size_t axis = 0; axis < dims; axis++)
                scan->block[axis * BLOCK + i] = scan->rows[(first + i) * dims + axis];
        filter_take(&scan->filter, question->points, scan->block, first);
    }
}

static void scan_start(const struct nz_question *question, struct nz_worker *worker, size_t first,
                       size_t queries) {
    const struct nz_cloud *flat = question->points;
    const size_t dims = question->space->dims;
    scan_carve(question, queries, worker->scratch);
    struct scan *scan = worker->scratch;
    scan->count = 0;
    scan->unfiltered = scan->back_off = 0;
    first += question->first_position;
    for (size_t row = first; row < first + queries; row++) {
        real *to = scan->rows + scan->count * dims;
        if (question->rows)
            memcpy(to, (const real *)question->rows + row * dims, dims * sizeof *to);
        else if (!flat->row_live || flat->row_live[row])
            load_row(flat, row, to);
        else
            continue;
        scan->ids[scan->count++] = question->rows ? row : nz_row_id(flat, row);
    }
    if (flat->codes.bits)
        code_queries(question, scan);
    double limits[NZ_SCAN_GROUP];
    question->kernels->collector.start(question, scan->state, scan->ids, scan->count, limits);
    for (size_t q = 0; q < scan->count; q++) {
        scan->queries[q].waiting = scan->queries[q].deferred_count = 0;
        scan->limits[q] = INFINITY; /* no limit is this, so the filter's is set */
        scan_set_limit(question, scan, q, (struct nz_limit){limits[q], false});
    }
}

/* The points that are offered together: OFFER_POINTS of a block. */
struct strip {
    const real *points;
    size_t stride; /* from one axis to the next */
    const uint32_t *rows;
    uint32_t shown;
};

/* Offers the chosen lanes, which are shown and whose plain sums are within the query's limit. */
NZ_NOINLINE void scan_offer(const struct nz_question *question, struct scan *scan, size_t q,
                            vreal sums[OFFER_VECTORS], const struct strip *strip, uint32_t lanes) {
    const struct nz_space *space = question->space;
    if (NZ_UNLIKELY(space->refine)) {
        const size_t vectors = lanes >> LANES ? OFFER_VECTORS : 1;
        if (needs_refining(space, sums, OFFER_VECTORS, lanes))
            refine_sums(space, query_one(scan->rows + q * space->dims, 1),
                        query_lanes(strip->points, strip->stride), vectors, sums);
        if (!(lanes &= lanes_within(sums, OFFER_VECTORS, scan->queries[q].limit)))
            return;
    }
    const uint32_t *row_ids = question->points->row_ids;
    uint32_t ids[OFFER_POINTS];
    for (size_t i = 0; row_ids && i < OFFER_POINTS; i++)
        ids[i] = row_ids[strip->rows[lanes >> i & 1 ? i : 0]];
    scan_set_limit(question, scan, q,
                   question->kernels->collector.offer(question, scan->state, q, sums,
                                                      row_ids ? ids : strip->rows, lanes));
}

NZ_INLINE void offer_strip(const struct nz_question *question, struct scan *scan, size_t q,
                           const vreal sums[OFFER_VECTORS], const struct strip *strip, real limit) {
    const uint32_t lanes = lanes_within(sums, OFFER_VECTORS, limit) & strip->shown;
    if (lanes)
        scan_offer(question, scan, q, (vreal[OFFER_VECTORS]){sums[0], sums[1]}, strip, lanes);
}

static void scan_finish(const struct nz_question *question, struct nz_worker *workers,
                        size_t count) {
    const struct nz_collector *collector = &question->kernels->collector;
    const struct scan *scan = workers->scratch;
    for (size_t i = 1; i < count; i++)
        collector->merge(question, scan->state, ((struct scan *)workers[i].scratch)->state);
    collector->finish(question, scan->state, workers);
    workers->answered += scan->count;
}

#endif
