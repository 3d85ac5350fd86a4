/* The group of queries that one thread takes through a scan, and its dealings with the collector.
 */
#ifndef NZ_KERNELS_SCAN_GROUP_H
#define NZ_KERNELS_SCAN_GROUP_H

#include "kernels/collect/offer.h"
#include "kernels/collect/sort.h"
#include "kernels/scan/mutual.h"

/* At the start of a worker's scratch. */
struct scan {
    struct filter filter; /* first, as it has the strictest alignment */
    size_t count;
    size_t scanning; /* the first so many queries; the others have their candidates already */
    real *rows;      /* the queries */
    void *state;     /* the collector's */
    size_t ids[NZ_SCAN_GROUP];
    uint32_t own_rows[NZ_SCAN_GROUP]; /* where the queries are the index's points */
    real given_limits[NZ_SCAN_GROUP]; /* as the collector last gave them */
    real limits[NZ_SCAN_GROUP]; /* on the plain sums of points later than any offered so far */
    real rough_limits[NZ_SCAN_GROUP]; /* likewise, on the rough sums of a periodic box */
    real period_slack;
    bool offers_directly; /* whether sums need no refining, and rows are ids that all count */
    bool reaches_changed; /* since the filter last read them */

    char *codes; /* of the queries */
    struct candidate_lists lists;
    struct batch batch;
    uint64_t crowded; /* a bit for each query whose candidates will probably all be measured */
    size_t unfiltered, back_off; /* blocks to measure in full: now, and after the next poor one */
};

NZ_INLINE size_t scan_carve(const struct nz_question *question, size_t count, void *memory) {
    const struct nz_cloud *flat = question->points;
    const size_t coded = flat->codes.coding ? count : 0;
    struct scratch scratch = {memory, 0};
    struct scan measured;
    struct scan *scan = carve(&scratch, 1, sizeof *scan);
    scan = scan ? scan : &measured;
    scan->rows = carve(&scratch, count * flat->dims + LANES, sizeof(real));
    filter_carve(&scan->filter, flat, &scratch);
    scan->codes = carve(&scratch, nz_ceil_div(coded, BLOCK), query_block_bytes(flat));
    scan->lists = lists_carve(&scratch, coded, question->wanted, flat->dims);
    scan->state = carve(&scratch, question->kernels->collector.scratch(question, count), 1);
    return scratch.used;
}

static size_t scan_scratch(const struct nz_question *question, size_t queries) {
    return scan_carve(question, queries, NULL);
}

/* The next unrooted distance below this one. */
NZ_INLINE real next_nearer(const struct nz_space *space, real distance) {
    return distance == 0 && space->norm != NZ_PRODUCT ? NO_POINTS : just_below(distance);
}

/* How far the rough differences of add_term, in scan.h, can be from the exact ones in all. */
NZ_INLINE real period_slack(const struct nz_space *space) {
    double slack = 0;
    for (size_t axis = 0; space->periods && axis < space->dims; axis++)
        if (space->periods[axis].length < INFINITY)
            slack += space->periods[axis].length * (4 * REAL_EPSILON) + 4 * REAL_TRUE_MIN;
    return (real)slack;
}

/* A limit on rough sums that lets through all whose plain sum is within `limit`. */
NZ_INLINE real rough_limit(const struct nz_space *space, real slack, real limit) {
    const real dims = (real)space->dims;
    const real growth = 1 + (2 * dims + 16) * REAL_EPSILON;
    if (limit < 0 || space->norm != NZ_L2)
        return (limit + slack) * growth;
    const real distance = (real)sqrt((double)limit + dims * REAL_MIN) + slack;
    return distance * distance * growth * growth + dims * REAL_MIN;
}

NZ_NOINLINE void scan_set_limit(const struct nz_question *question, struct scan *scan, size_t q,
                                struct nz_limit limit) {
    const struct nz_space *space = question->space;
    const real distance = scan->given_limits[q] = (real)limit.distance;
    const real plain =
        plain_limit(space, limit.ties_lose ? next_nearer(space, distance) : distance);
    if (plain == scan->limits[q])
        return;
    scan->limits[q] = plain;
    if (space->periods)
        scan->rough_limits[q] = rough_limit(space, scan->period_slack, plain);
    if (question->points->codes.coding) {
        const float reach = reach_of(question->points, plain);
        float *own = scan->lists.reaches + q;
        *own = reach < *own ? reach : *own;
        scan->reaches_changed = true;
    }
}

NZ_INLINE void code_queries(const struct nz_question *question, struct scan *scan) {
    const struct nz_cloud *flat = question->points;
    const struct nz_cloud queries = {
        .count = scan->scanning, .dims = flat->dims, .coords = scan->rows, .row_type = REAL_TYPE};
    for (size_t first = 0; first < queries.count; first += BLOCK) {
        const size_t count = nz_round_up(nz_min(BLOCK, queries.count - first), INT_LANES);
        for (size_t lane = 0; lane < count; lane += LANES) {
            uint32_t rows[LANES];
            for (size_t i = 0; i < LANES; i++)
                rows[i] = (uint32_t)nz_min(first + lane + i, queries.count - 1);
            load_lanes(&queries, rows, scan->filter.block + lane, BLOCK);
        }
        encode_queries(flat, scan->filter.block, count,
                       (void *)(scan->codes + first / BLOCK * query_block_bytes(flat)));
    }
    filter_start(&scan->filter, flat, scan->codes, queries.count);
    for (size_t q = 0; q < queries.count; q++)
        candidates_start(&scan->lists, q);
    for (size_t q = 0; q < scan->count; q += INT_LANES)
        f_store(scan->lists.reaches + q, f_splat(INFINITY));
}

/* Takes those of the index's own rows that have their candidates already, or those that do not. */
NZ_INLINE void take_own_rows(const struct nz_question *question, struct scan *scan, size_t first,
                             size_t count, bool listed) {
    const struct nz_cloud *own = question->ordered;
    const struct mutual mutual = mutual_of(question);
    for (size_t row = first; row < first + count; row++) {
        if ((own->row_live && !own->row_live[row]) ||
            listed != (question->candidates && list_is_whole(&mutual, row)))
            continue;
        load_row(own, row, scan->rows + scan->count * own->dims);
        scan->own_rows[scan->count] = (uint32_t)row;
        scan->ids[scan->count++] = nz_row_id(own, row);
    }
}

/* Collectors take it that a point is within any limit of itself. By inner product it need not be.
 */
NZ_INLINE bool hides_self(const struct nz_question *question) {
    return question->self == NZ_SELF_LEFT_OUT && question->space->norm == NZ_PRODUCT;
}

static void scan_start(const struct nz_question *question, struct nz_worker *worker, size_t first,
                       size_t queries) {
    const size_t dims = question->space->dims;
    scan_carve(question, queries, worker->scratch);
    struct scan *scan = worker->scratch;
    scan->count = scan->unfiltered = scan->back_off = 0;
    scan->crowded = scan->lists.wanted ? 0 : UINT64_MAX;
    scan->period_slack = period_slack(question->space);
    scan->offers_directly =
        !question->space->refine && !question->points->row_ids && !hides_self(question);
    first += question->first_position;
    if (question->rows) {
        memcpy(scan->rows, (const real *)question->rows + first * dims,
               queries * dims * sizeof(real));
        for (; scan->count < queries; scan->count++)
            scan->ids[scan->count] = first + scan->count;
    } else {
        take_own_rows(question, scan, first, queries, false);
    }
    scan->scanning = scan->count;
    if (question->candidates)
        take_own_rows(question, scan, first, queries, true);
    if (question->points->codes.coding)
        code_queries(question, scan);
    double limits[NZ_SCAN_GROUP];
    question->kernels->collector.start(question, scan->state, scan->ids, scan->count, limits);
    for (size_t q = 0; q < scan->count; q++) {
        scan->limits[q] = INFINITY; /* No limit is this, so the new one counts as a change. */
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

NZ_INLINE void offer_to_collector(const struct nz_question *question, struct scan *scan, size_t q,
                                  const vreal *sums, const uint32_t *ids, uint32_t lanes) {
    const struct nz_limit limit =
        question->kernels->collector.offer(question, scan->state, q, sums, ids, lanes);
    if (limit.ties_lose || limit.distance != scan->given_limits[q])
        scan_set_limit(question, scan, q, limit);
}

/* Offers the chosen lanes, which are shown and whose plain sums are within the query's limit. */
NZ_NOINLINE void scan_offer(const struct nz_question *question, struct scan *scan, size_t q,
                            vreal sums[OFFER_VECTORS], const struct strip *strip, uint32_t lanes) {
    const struct nz_space *space = question->space;
    if (NZ_UNLIKELY(space->refine)) {
        const size_t vectors = lanes >> LANES ? OFFER_VECTORS : 1;
        if (needs_refining(space, sums, OFFER_VECTORS, lanes))
            refine_sums(space, query_one(scan->rows + q * space->dims, 1),
                        query_lanes(strip->points, strip->stride), vectors, sums);
        lanes &= lanes_within(sums, OFFER_VECTORS, scan->given_limits[q]);
    }
    const uint32_t *row_ids = question->points->row_ids;
    uint32_t looked_up[OFFER_POINTS];
    for (size_t i = 0; row_ids && i < OFFER_POINTS; i++)
        looked_up[i] = row_ids[strip->rows[lanes >> i & 1 ? i : 0]];
    const uint32_t *ids = row_ids ? looked_up : strip->rows;
    if (hides_self(question))
        lanes &= ~ids_between(ids, OFFER_POINTS, (uint32_t)scan->ids[q], (uint32_t)scan->ids[q]);
    if (lanes)
        offer_to_collector(question, scan, q, sums, ids, lanes);
}

NZ_INLINE void offer_strip(const struct nz_question *question, struct scan *scan, size_t q,
                           const vreal sums[OFFER_VECTORS], const struct strip *strip, real limit) {
    const uint32_t lanes = lanes_within(sums, OFFER_VECTORS, limit) & strip->shown;
    if (!lanes)
        return;
    vreal copies[OFFER_VECTORS] = {sums[0], sums[1]};
    if (scan->offers_directly)
        offer_to_collector(question, scan, q, copies, strip->rows, lanes);
    else
        scan_offer(question, scan, q, copies, strip, lanes);
}

#endif
