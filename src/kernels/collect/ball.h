/* The points within a radius of one query, counted or listed. */
#ifndef NZ_KERNELS_COLLECT_BALL_H
#define NZ_KERNELS_COLLECT_BALL_H

#include "kernels/collect/mask.h"
#include "kernels/collect/sort.h"
#include "kernels/geometry/report.h"
#include "kernels/radius.h"

struct ball {
    size_t count; /* of the points found so far, even if the list has no room for them all */
    size_t most;  /* the search may stop at this count */
    struct neighbours found;
    size_t room; /* in that list */
    uint32_t query;
};

NZ_INLINE const struct nz_radius *radius_of(const struct nz_question *question) {
    return question->parameters;
}

/* The length that the offsets give a query's list. */
NZ_INLINE size_t listed_length(const struct nz_question *question, size_t query) {
    const int64_t *offset = radius_of(question)->offsets + nz_result_row(question, query);
    return (size_t)(offset[1] - offset[0]);
}

/* A query's own point is at distance 0, so a count leaves it out by taking one off at the end. By
 * inner product it may be anywhere, and the scan never offers it. */
NZ_INLINE bool counts_self(const struct nz_question *question, size_t query) {
    return question->self == NZ_SELF_LEFT_OUT && question->space->norm != NZ_PRODUCT &&
           !query_hidden(question, query);
}

/* Returns the query's limit. A list must also be given its room. */
NZ_INLINE real ball_start(struct ball *ball, const struct nz_question *question, size_t query) {
    const struct nz_radius *radius = radius_of(question);
    ball->count = 0;
    ball->query = (uint32_t)query;
    ball->most = radius->counts ? radius->most + counts_self(question, query) : SIZE_MAX;
    if (question->self >= NZ_SELF_PAIRED && query_hidden(question, query))
        return NO_POINTS;
    return (real)(radius->radii
                      ? limit_for(question->space, radius->radii[nz_result_row(question, query)])
                      : question->limit);
}

/* Offers the chosen lanes of up to a leaf of distances. `ids` can be read in whole vectors. */
NZ_INLINE void ball_offer(struct ball *ball, enum nz_self self, bool listing,
                          const vreal *distances, const size_t vectors, const uint32_t *ids,
                          uint32_t lanes) {
    if (self == NZ_SELF_PAIRED || (listing && self == NZ_SELF_LEFT_OUT))
        lanes &= ~ids_between(ids, vectors * LANES, self == NZ_SELF_PAIRED ? 0 : ball->query,
                              ball->query);
    const size_t kept = nz_min(ball->count, ball->room);
    ball->count += listing ? append_lanes(ball->found, kept, distances, vectors, ids, lanes) - kept
                           : nz_bit_count(lanes);
}

/* Results are written in no order, so each is a cache miss that is best started early. */
NZ_INLINE void prefetch_ball(const struct nz_question *question, size_t query) {
    const struct nz_radius *radius = radius_of(question);
    const size_t row = nz_result_row(question, query);
    if (radius->counts)
        __builtin_prefetch(radius->counts + row, 1);
    if (!radius->lists.ids)
        return;
    enum { STEP = NZ_LINE / sizeof(int64_t) };
    const size_t begin = (size_t)radius->offsets[row];
    const size_t length = nz_min(listed_length(question, query), 32);
    for (size_t i = 0; i < length + STEP; i += STEP) {
        __builtin_prefetch(radius->lists.ids + begin + nz_min(i, length), 1);
        if (radius->lists.distances)
            __builtin_prefetch((real *)radius->lists.distances + begin + nz_min(i, length), 1);
    }
}

NZ_INLINE void copy_to_row(struct neighbours found, size_t count, struct nz_row row) {
    int64_t *restrict ids = row.ids;
    real *restrict distances = row.distances;
    /* Four at a time with the last four overlapping, as short rows would mispredict a tail loop. */
    for (size_t i = 0; count >= 4 && i < count; i += 4) {
        const size_t at = nz_min(i, count - 4);
        for (size_t j = 0; j < 4; j++)
            ids[at + j] = found.ids[at + j];
        if (distances)
            memcpy(distances + at, found.distances + at, 4 * sizeof *distances);
    }
    for (size_t i = 0; count < 4 && i < count; i++) {
        ids[i] = found.ids[i];
        if (distances)
            distances[i] = found.distances[i];
    }
}

NZ_INLINE struct nz_row listed_row(const struct nz_radius *radius, size_t row) {
    const int64_t begin = radius->offsets[row];
    real *distances = radius->lists.distances;
    return (struct nz_row){radius->lists.ids + begin, distances ? distances + begin : NULL};
}

/* Writes a count or a list, and returns its size. `spare` has as much room as the ball's list. */
static size_t ball_finish(const struct ball *ball, const struct nz_question *question,
                          struct neighbours spare, struct nz_worker *worker) {
    const struct nz_radius *radius = radius_of(question);
    const size_t row = nz_result_row(question, ball->query);
    size_t count = nz_min(ball->count, ball->most);
    if (radius->counts) {
        count -= count && counts_self(question, ball->query);
        radius->counts[row] = (int64_t)count;
        return count;
    }
    if (radius->offsets && count != ball->room) {
        atomic_store(radius->miscounted, true);
        return 0;
    }
    struct neighbours found = ball->found;
    if (radius->order != NZ_AS_FOUND)
        sort_neighbours(&found, &spare, count, count,
                        radius->order == NZ_BY_ID ? SORT_BY_ID : sorting_for(question->space));
    const struct nz_row to =
        worker->sink ? worker->sink->reserve(worker->sink, row, count) : listed_row(radius, row);
    if (to.distances)
        report_distances(question->space, found.distances, count);
    if (to.ids)
        copy_to_row(found, count, to);
    worker->work +=
        16 * count; /* Sorting and writing cost about as much as that many coordinates. */
    return count;
}

NZ_INLINE void add_to_counted(const struct nz_question *question, size_t count) {
    if (radius_of(question)->counted)
        atomic_fetch_add_explicit(radius_of(question)->counted, count, memory_order_relaxed);
}

#endif
