/* What predicting and scoring share: a stream of neighbourhoods whose points may all vote. */
#ifndef NZ_JOBS_VOTE_STREAM_H
#define NZ_JOBS_VOTE_STREAM_H

#include "jobs/vote.h"
#include "search/stream.h"

/* The first member of a reducer's context. */
struct nz_voters {
    const struct nz_training *training;
    atomic_bool invalid; /* whether a point was met whose label, target or weight is bad */
};

/* A thread's scratch begins with the sums that a vote needs. */
NZ_INLINE size_t nz_vote_bytes(const struct nz_training *training) {
    return (training->labels ? training->classes : training->outputs) * sizeof(struct nz_vote_sum);
}

/* A reducer's first step. Checking a whole batch also fetches its scattered labels many at a time.
 */
bool nz_check_voters(struct nz_voters *voters, const struct nz_batch *batch);

/* Completes the stream from the training data, and runs it for a range of the queries. */
nearz_status nz_stream_votes(struct nz_search *search, struct nz_stream stream, size_t first,
                             size_t count);

#endif
