/* The first pass of a graph: it finds every point's candidates, and uses each dot product for both
 * ends. search/mutual.c deals out the tiles so that no two threads touch one point's list. */
#ifndef NZ_KERNELS_SCAN_MUTUAL_H
#define NZ_KERNELS_SCAN_MUTUAL_H

#include "kernels/collect/mask.h"
#include "kernels/scan/candidates.h"

/* By row, in the memory that the question's `candidates` points to. */
struct mutual {
    float *reaches; /* minus infinity for a point that has dropped out */
    char *queries;  /* blocks of codes */
    struct candidate_lists lists;
    size_t bytes;
};

NZ_INLINE struct mutual mutual_of(const struct nz_question *question) {
    const struct nz_cloud *flat = question->points;
    const size_t rows = nz_round_up(flat->count, NZ_SCAN_GROUP);
    struct scratch scratch = {question->candidates, 0};
    struct mutual mutual = {.lists = plan_lists(question->wanted, flat->dims)};
    mutual.reaches = carve(&scratch, rows, sizeof(float));
    mutual.queries = carve(&scratch, rows / BLOCK, query_block_bytes(flat));
    mutual.lists.memory = carve(&scratch, rows, mutual.lists.bytes);
    mutual.bytes = scratch.used;
    return mutual;
}

static size_t mutual_bytes(const struct nz_question *question) {
    const struct mutual mutual = mutual_of(question);
    return mutual.lists.wanted ? mutual.bytes : 0;
}

/* Whether a point's list holds all of its answer. If not, it needs a scan of its own. */
NZ_INLINE bool list_is_whole(const struct mutual *mutual, size_t row) {
    return mutual->reaches[row] > -INFINITY;
}

/* A worker's scratch is large enough for any scan, which has a filter too. */
NZ_INLINE struct filter *mutual_filter(const struct nz_question *question,
                                       const struct nz_worker *worker) {
    struct scratch scratch = {worker->scratch, 0};
    struct filter *filter = carve(&scratch, 1, sizeof *filter);
    filter_carve(filter, question->points, &scratch);
    return filter;
}

static void mutual_start(const struct nz_question *question, struct nz_worker *worker, size_t begin,
                         size_t end) {
    const struct nz_cloud *flat = question->points;
    const struct mutual mutual = mutual_of(question);
    real *block = mutual_filter(question, worker)->block;
    const float reach = reach_of(flat, plain_limit(question->space, (real)question->limit));
    for (size_t row = begin; row < nz_round_up(end, NZ_SCAN_GROUP); row++) {
        if (row % BLOCK == 0) {
            uint32_t rows[BLOCK];
            load_block(flat, row, 1, rows, block);
            encode_queries(flat, block, BLOCK,
                           (void *)(mutual.queries + row / BLOCK * query_block_bytes(flat)));
        }
        mutual.reaches[row] = row < end ? reach : -INFINITY;
        candidates_start(&mutual.lists, list_at(&mutual.lists, row));
    }
}

/* Gives each survivor to the query's list or, if `mirrored`, the query to the survivor's list.
 * Returns how many points have dropped out, with too many candidates that are too alike. */
NZ_INLINE size_t share_survivors(const struct mutual *mutual, const struct filter *filter,
                                 const struct code_block *points, size_t first_query,
                                 size_t first_point, struct survivors survivors,
                                 const bool mirrored) {
    const bool products = filter->flat->codes.products;
    const struct candidate_lists lists = mutual->lists;
    size_t dropped = 0;
    while (next_survivor(&survivors)) {
        const size_t query = first_query + survivors.query;
        const size_t point = first_point + survivors.lane;
        struct candidates *list = list_at(&lists, mirrored ? point : query);
        float *reach = mutual->reaches + (mirrored ? point : query);
        const struct bounds bounds =
            bounds_of(filter, products, points, survivors.query, survivors.lane);
        if (NZ_UNLIKELY(add_candidate(&lists, list, mirrored ? query : point, bounds, reach)) &&
            !prune_candidates(&mutual->lists, list, *reach)) {
            *reach = -INFINITY;
            list->count = 0;
            dropped++;
        }
    }
    return dropped;
}

NZ_INLINE uint32_t shown_in_block(const struct nz_question *question, size_t first) {
    const size_t count = question->points->count;
    return first < count ? shown_rows(question, first, nz_min(BLOCK, count - first)) : 0;
}

/* Takes a group of queries through the points from `begin` to `end`. */
NZ_INLINE size_t mutual_group(const struct nz_question *question, const struct mutual *mutual,
                              struct filter *filter, size_t first, size_t begin, size_t end) {
    const struct nz_cloud *flat = question->points;
    filter_start(filter, flat, mutual->queries + first / BLOCK * query_block_bytes(flat),
                 NZ_SCAN_GROUP);
    uint64_t shown_queries = 0;
    for (size_t q = 0; q < NZ_SCAN_GROUP; q += BLOCK)
        shown_queries |= (uint64_t)shown_in_block(question, first + q) << q;
    size_t dropped = 0;
    for (size_t row = begin; row < end; row += BLOCK) {
        const struct code_block *points = codes_of_block(filter, row);
        filter_set_reaches(filter, mutual->reaches + first);
        filter_set_point_reaches(filter, points, mutual->reaches + row);
        filter_block(filter, points, true);
        const struct survivors own =
            survivors_of(filter->survivors, NZ_SCAN_GROUP, shown_in_block(question, row));
        dropped += share_survivors(mutual, filter, points, first, row, own, false);
        struct survivors others = survivors_of(filter->mirrored, NZ_SCAN_GROUP, UINT32_MAX);
        /* Two rows of the same group meet twice, once in each part. */
        others.this_round &= row / NZ_SCAN_GROUP == first / NZ_SCAN_GROUP ? 0 : shown_queries;
        dropped += share_survivors(mutual, filter, points, first, row, others, true);
    }
    return dropped;
}

static size_t mutual_tile(const struct nz_question *question, struct nz_worker *worker,
                          struct nz_stripe queries, struct nz_stripe points) {
    const struct mutual mutual = mutual_of(question);
    struct filter *filter = mutual_filter(question, worker);
    size_t dropped = 0;
    for (size_t first = queries.begin; first < queries.end; first += NZ_SCAN_GROUP) {
        const size_t begin = queries.begin == points.begin ? first : points.begin;
        dropped += mutual_group(question, &mutual, filter, first, begin, points.end);
    }
    return dropped;
}

#endif
