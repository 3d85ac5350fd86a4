/* The first pass of a graph: it finds every point's candidates, and uses each dot product for both
 * ends. search/mutual.c deals out the tiles so that no two threads touch one point's list. */
#ifndef NZ_KERNELS_SCAN_MUTUAL_H
#define NZ_KERNELS_SCAN_MUTUAL_H

#include "kernels/collect/mask.h"
#include "kernels/scan/candidates.h"

/* By row, in the memory that the question's `candidates` points to. */
struct mutual {
    char *queries;                /* blocks of codes */
    struct candidate_lists lists; /* a point that has dropped out has the reach minus infinity */
    size_t bytes;
};

NZ_INLINE struct mutual mutual_of(const struct nz_question *question) {
    const struct nz_cloud *flat = question->points;
    const size_t rows = nz_round_up(flat->count, NZ_SCAN_GROUP);
    struct scratch scratch = {question->candidates, 0};
    struct mutual mutual;
    mutual.queries = carve(&scratch, rows / BLOCK, query_block_bytes(flat));
    mutual.lists = lists_carve(&scratch, rows, question->wanted, flat->dims);
    mutual.bytes = scratch.used;
    return mutual;
}

static size_t mutual_bytes(const struct nz_question *question) {
    const struct mutual mutual = mutual_of(question);
    /* Points that were too crowded for the shortest codes would soon fill their lists. */
    const bool crowded =
        question->points->codes.coding != shortest_coding() && !has_byte_rows(question->points);
    return mutual.lists.wanted && !crowded ? mutual.bytes : 0;
}

/* Whether a point's list holds all of its answer. If not, it needs a scan of its own. */
NZ_INLINE bool list_is_whole(const struct mutual *mutual, size_t row) {
    return mutual->lists.reaches[row] > -INFINITY;
}

/* What a worker needs. Its scratch is large enough for any scan, which has all of these too. */
struct mutual_worker {
    struct filter filter;
    struct batch batch;
    real *row;
};

NZ_INLINE struct mutual_worker *mutual_worker(const struct nz_question *question,
                                              const struct nz_worker *worker) {
    struct scratch scratch = {worker->scratch, 0};
    struct mutual_worker *own = carve(&scratch, 1, sizeof *own);
    filter_carve(&own->filter, question->points, &scratch);
    own->row = carve(&scratch, question->points->dims + LANES, sizeof(real));
    return own;
}

static void mutual_start(const struct nz_question *question, struct nz_worker *worker, size_t begin,
                         size_t end) {
    const struct nz_cloud *flat = question->points;
    const struct mutual mutual = mutual_of(question);
    real *block = mutual_worker(question, worker)->filter.block;
    const float reach = reach_of(flat, plain_limit(question->space, (real)question->limit));
    for (size_t row = begin; row < nz_round_up(end, NZ_SCAN_GROUP); row++) {
        if (row % BLOCK == 0) {
            uint32_t rows[BLOCK];
            load_block(flat, row, 1, rows, block);
            encode_queries(flat, block, BLOCK,
                           (void *)(mutual.queries + row / BLOCK * query_block_bytes(flat)));
        }
        mutual.lists.reaches[row] = row < end ? reach : -INFINITY;
        candidates_start(&mutual.lists, row);
    }
}

/* Replaces a list's upper bounds by the measured values of its most promising candidates, which
 * halves the margin. */
NZ_INLINE void measure_uppers(const struct candidate_lists *lists, struct mutual_worker *own,
                              size_t owner) {
    const struct nz_cloud *flat = own->filter.flat;
    const struct candidates list = list_at(lists, owner);
    const float reach = promising_reach(list, lists->wanted, lists->reaches[owner]);
    load_row(flat, owner, own->row);
    forget_uppers(list, lists->wanted);
    for (size_t next = 0, done = 0; done < lists->wanted && next < *list.count;) {
        uint32_t rows[LANES];
        size_t count = 0;
        for (; count < LANES && next < *list.count; next++) {
            rows[count] = list.rows[next];
            count += list.lowers[next] <= reach;
        }
        const vreal sums = measure_some(flat, own->row, rows, count, own->filter.block);
        /* Sums of squares that underflow are ranked in another way, so each stands for them all. */
        for (size_t i = 0; i < count; i++, done++)
            insert_upper(
                list, lists->wanted,
                reach_of(flat, flat->codes.products || sums[i] > REAL_MIN ? sums[i] : REAL_MIN));
    }
    lists->reaches[owner] = bounded_reach(list, lists->wanted, lists->reaches[owner]);
}

/* Makes room in a full list. If its candidates are too alike for that, the point drops out, and
 * this returns true. */
NZ_NOINLINE bool prune_or_drop(const struct candidate_lists *lists, struct mutual_worker *own,
                               size_t owner) {
    if (prune_candidates(lists, owner, lists->reaches[owner]) <= 5)
        return false;
    measure_uppers(lists, own, owner);
    if (prune_candidates(lists, owner, lists->reaches[owner]) < 8)
        return false;
    lists->reaches[owner] = -INFINITY;
    lists->counts[owner] = 0;
    return true;
}

/* Empties the batch. Returns how many points have dropped out. */
NZ_NOINLINE size_t share_batch(const struct candidate_lists *all, struct mutual_worker *own) {
    const struct candidate_lists lists = *all;
    struct batch *batch = &own->batch;
    for (size_t pair = 0; pair < batch->count; pair++)
        __builtin_prefetch(list_at(&lists, batch->owners[pair]).uppers, 1);
    bound_batch(batch, &own->filter);
    size_t dropped = 0;
    for (size_t pair = 0; pair < batch->count; pair++)
        if (NZ_UNLIKELY(add_candidate(&lists, batch, pair)))
            dropped += prune_or_drop(all, own, batch->owners[pair]);
    batch->count = 0;
    return dropped;
}

NZ_INLINE uint32_t shown_in_block(const struct nz_question *question, size_t first) {
    const size_t count = question->points->count;
    return first < count ? shown_rows(question, first, nz_min(BLOCK, count - first)) : 0;
}

/* Takes a group of queries through the points from `begin` to `end`. */
NZ_INLINE size_t mutual_group(const struct nz_question *question, const struct mutual *mutual,
                              struct mutual_worker *own, size_t first, size_t begin, size_t end) {
    struct filter *filter = &own->filter;
    const struct nz_cloud *flat = question->points;
    filter_start(filter, flat, mutual->queries + first / BLOCK * query_block_bytes(flat),
                 NZ_SCAN_GROUP);
    uint64_t shown_queries = 0;
    for (size_t q = 0; q < NZ_SCAN_GROUP; q += BLOCK)
        shown_queries |= (uint64_t)shown_in_block(question, first + q) << q;
    size_t dropped = 0;
    for (size_t row = begin; row < end; row += BLOCK) {
        const struct code_block *points = codes_of_block(filter, row);
        filter_set_reaches(filter, mutual->lists.reaches + first);
        filter_set_point_reaches(filter, points, mutual->lists.reaches + row);
        filter_block(filter, points, true);
        struct survivors forward =
            survivors_of(filter->survivors, NZ_SCAN_GROUP, shown_in_block(question, row));
        struct survivors backward = survivors_of(filter->mirrored, NZ_SCAN_GROUP, UINT32_MAX);
        /* Two rows of the same group meet twice, once in each part. */
        backward.queries &= row / NZ_SCAN_GROUP == first / NZ_SCAN_GROUP ? 0 : shown_queries;
        while (forward.queries | backward.queries) {
            gather_survivors(&own->batch, filter, points, &forward, first, row, false);
            gather_survivors(&own->batch, filter, points, &backward, first, row, true);
            if (own->batch.count >= BATCH_PAIRS)
                dropped += share_batch(&mutual->lists, own);
        }
    }
    return dropped + share_batch(&mutual->lists, own);
}

static size_t mutual_tile(const struct nz_question *question, struct nz_worker *worker,
                          struct nz_stripe queries, struct nz_stripe points) {
    const struct mutual mutual = mutual_of(question);
    struct mutual_worker *own = mutual_worker(question, worker);
    own->batch.count = 0;
    size_t dropped = 0;
    for (size_t first = queries.begin; first < queries.end; first += NZ_SCAN_GROUP) {
        const size_t begin = queries.begin == points.begin ? first : points.begin;
        dropped += mutual_group(question, &mutual, own, first, begin, points.end);
    }
    return dropped;
}

#endif
