/* The points within a radius of one query: counted, or listed once their number is known. */
#ifndef NZ_BALL_H
#define NZ_BALL_H

#include "kernels/mask.h"
#include "kernels/report.h"
#include "kernels/sort.h"

struct ball {
    struct neighbours found;
    size_t count;
    size_t
        most; /* A count may stop here. A list has room for this many: one more than it should. */
    uint32_t query;
};

NZ_INLINE size_t listed_length(const struct nz_job *job, size_t query) {
    const int64_t *offset = job->offsets + result_row(job, query);
    return (size_t)(offset[1] - offset[0]);
}

/* A query's own point is always inside, so a count leaves it out by taking one off at the end. */
NZ_INLINE bool counts_self(const struct nz_job *job, size_t query) {
    return job->self == NZ_SELF_LEFT_OUT && !query_hidden(job, query);
}

/* Returns the query's limit, which is negative if there is nothing to find. */
NZ_INLINE real ball_start(struct ball *ball, const struct nz_job *job, size_t query) {
    const bool listing = job->question == NZ_LIST;
    ball->count = 0;
    ball->query = (uint32_t)query;
    ball->most = listing ? listed_length(job, query) + 1 : job->wanted + counts_self(job, query);
    if (job->self >= NZ_SELF_PAIRED && query_hidden(job, query))
        return -1;
    return (real)(job->radii ? limit_for(job->space, job->radii[result_row(job, query)])
                             : job->limit);
}

/* A bit for each id from `low` to `high`. Ids are below 2^31, so the differences' signs tell. */
NZ_INLINE uint32_t ids_between(const uint32_t *ids, const size_t count, uint32_t low,
                               uint32_t high) {
    typedef uint32_t vword __attribute__((vector_size(VECTOR_BYTES)));
    uint32_t lanes = 0;
    NZ_UNROLL
    for (size_t i = 0; i < count; i += INT_LANES) {
        const vword id = (vword)i_load(ids + i);
        lanes |= i_signs((vint) ~((id - low) | (high - id))) << i;
    }
    return lanes;
}

/* Offers the chosen lanes of up to a leaf of distances. `ids` can be read in whole vectors. */
NZ_INLINE void ball_offer(struct ball *ball, const struct nz_job *job, const vreal *distances,
                          const size_t vectors, const uint32_t *ids, uint32_t lanes) {
    const bool listing = job->question == NZ_LIST;
    if (job->self == NZ_SELF_PAIRED || (listing && job->self == NZ_SELF_LEFT_OUT))
        lanes &= ~ids_between(ids, vectors * LANES, job->self == NZ_SELF_PAIRED ? 0 : ball->query,
                              ball->query);
    if (listing)
        ball->count = nz_min(append_lanes(ball->found, ball->count, distances, vectors, ids, lanes),
                             ball->most);
    else
        ball->count += nz_bit_count(lanes);
}

NZ_INLINE void prefetch_ball(const struct nz_job *job, size_t query) {
    const size_t row = result_row(job, query);
    if (job->question == NZ_COUNT) {
        __builtin_prefetch(job->counts + row, 1);
        return;
    }
    const size_t begin = (size_t)job->offsets[row];
    const size_t length = nz_min(listed_length(job, query), 32);
    for (size_t i = 0; i < length + NZ_LINE / sizeof *job->ids; i += NZ_LINE / sizeof *job->ids) {
        __builtin_prefetch(job->ids + begin + nz_min(i, length), 1);
        if (job->distances)
            __builtin_prefetch((real *)job->distances + begin + nz_min(i, length), 1);
    }
}

/* `spare` is as roomy as the ball's list. */
static void ball_finish(const struct ball *ball, const struct nz_job *job, struct neighbours spare,
                        struct nz_worker *worker) {
    const size_t row = result_row(job, ball->query);
    if (job->question == NZ_COUNT) {
        const size_t count = nz_min(ball->count, ball->most);
        job->counts[row] = (int64_t)(count - (count && counts_self(job, ball->query)));
        worker->counted += (size_t)job->counts[row];
        return;
    }
    const size_t count = ball->count;
    if (count + 1 != ball->most) {
        worker->miscounted = true;
        return;
    }
    struct neighbours found = ball->found;
    if (job->order != NZ_AS_FOUND)
        sort_neighbours(&found, &spare, count, count,
                        job->order == NZ_BY_ID ? SORT_BY_ID : SORT_BY_DISTANCE);
    int64_t *restrict ids = job->ids + job->offsets[row];
    real *restrict distances = job->distances ? (real *)job->distances + job->offsets[row] : NULL;
    if (distances)
        take_roots(job->space, found.distances, count);
    /* Four at a time, with the last four overlapping, as short rows would mispredict a loop's tail.
     */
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
    worker->work += 16 * count;
}

#endif
