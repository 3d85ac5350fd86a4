#include "jobs/vote_stream.h"

#include "base/error.h"

enum { NANOSECONDS_PER_VOTE = 5, TYPICAL_VOTERS = 32 };

bool nz_check_voters(struct nz_voters *voters, const struct nz_batch *batch) {
    bool valid = true;
    for (size_t i = 0; i < batch->count; i++) {
        const nearz_neighborhood *neighbours = &batch->neighborhoods[i];
        for (size_t rank = 0; rank < neighbours->count; rank++)
            valid &= nz_may_vote(voters->training, (size_t)neighbours->ids[rank]);
    }
    if (!valid)
        voters->invalid = true;
    return valid;
}

/* Names the first point that cannot vote. There is one. */
static nearz_status refuse_voter(const struct nz_training *training) {
    size_t id = 0;
    while (nz_may_vote(training, id))
        id++;
    if (!nz_is_weight(nz_sample_weight(training, id)))
        return NZ_FAIL_AT(NEARZ_ERROR_VALUE, "sample weights", id, NZ_NO_COLUMN,
                          "has %g, but they must be finite and not negative",
                          nz_sample_weight(training, id));
    size_t output = 0;
    while (nz_is_valid_output(training, id * training->outputs + output))
        output++;
    if (training->labels)
        return NZ_FAIL_AT(NEARZ_ERROR_VALUE, "labels", id, output, "is not among the %zu classes",
                          training->classes);
    return NZ_FAIL_AT(NEARZ_ERROR_VALUE, "targets", id, output, "has NaN or infinity");
}

nearz_status nz_stream_votes(struct nz_search *search, struct nz_stream stream, size_t first,
                             size_t count) {
    struct nz_voters *voters = stream.context;
    const struct nz_training *training = voters->training;
    search->options.order = NEARZ_ORDER_DISTANCE;
    search->options.omit_distances = training->voting.weighting == NEARZ_WEIGHT_UNIFORM;
    stream.k = training->voting.k;
    stream.scratch_bytes += nz_vote_bytes(training);
    stream.nanoseconds += NANOSECONDS_PER_VOTE * training->outputs *
                          (stream.k ? nz_min(stream.k, training->count) : TYPICAL_VOTERS);
    const nearz_status status = nz_stream_neighborhoods(search, &stream, first, count);
    return voters->invalid ? refuse_voter(training) : status;
}
