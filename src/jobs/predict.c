/* Predicts a class or a value for each query. */
#include "jobs/predict.h"

#include "jobs/vote_stream.h"

struct prediction {
    struct nz_voters voters;
    int32_t *winners;
    double *probabilities, *means;
};

static void write_shares(const struct nz_vote *vote, size_t output, double *shares) {
    memset(shares, 0, vote->training->classes * sizeof *shares);
    for (size_t rank = 0; rank < vote->neighbours.count && vote->total.value > 0; rank++) {
        const int32_t label = nz_vote_label(vote, rank, output);
        shares[label] = nz_extended_to_double(nz_vote_mean(vote, (size_t)label));
    }
}

static void classify_row(const struct prediction *prediction, struct nz_vote start) {
    const struct nz_training *training = start.training;
    for (size_t output = 0; output < training->outputs; output++) {
        const size_t at = start.neighbours.query * training->outputs + output;
        struct nz_vote vote = start;
        for (size_t rank = 0; rank < vote.neighbours.count; rank++)
            nz_vote_add_label(&vote, rank, output);
        if (prediction->winners)
            prediction->winners[at] = vote.leader;
        if (prediction->probabilities)
            write_shares(&vote, output, prediction->probabilities + at * training->classes);
        nz_vote_clear_labels(&vote, output);
    }
}

static void regress_row(const struct prediction *prediction, struct nz_vote vote) {
    const size_t outputs = vote.training->outputs;
    double *means = prediction->means + vote.neighbours.query * outputs;
    for (size_t rank = 0; rank < vote.neighbours.count; rank++)
        nz_vote_add_targets(&vote, rank);
    for (size_t output = 0; output < outputs; output++) {
        /* Rounding can take a mean of the largest doubles just past them. */
        const double mean = nz_extended_to_double(nz_vote_mean(&vote, output));
        means[output] = isnan(mean) ? NAN : isinf(mean) ? copysign(DBL_MAX, mean) : mean;
    }
    nz_vote_clear_targets(&vote);
}

static bool predict_batch(void *context, const struct nz_batch *batch) {
    struct prediction *prediction = context;
    const struct nz_training *training = prediction->voters.training;
    if (!nz_check_voters(&prediction->voters, batch))
        return false;
    for (size_t i = 0; i < batch->count; i++) {
        const struct nz_vote vote =
            nz_vote_start(training, batch->neighborhoods[i], batch->scratch);
        if (training->labels)
            classify_row(prediction, vote);
        else
            regress_row(prediction, vote);
    }
    return true;
}

static nearz_status predict(struct nz_search *search, struct prediction *prediction) {
    const struct nz_training *training = prediction->voters.training;
    const struct nz_stream stream = {
        .with_removed = true,
        .reduce = predict_batch,
        .context = prediction,
        .nanoseconds = prediction->probabilities ? training->outputs * training->classes / 2 : 0};
    return nz_stream_votes(search, stream, 0, search->queries.count);
}

nearz_status nz_classify(struct nz_search *search, const struct nz_training *training,
                         int32_t *winners, double *probabilities) {
    struct prediction prediction = {.voters.training = training};
    prediction.winners = winners;
    prediction.probabilities = probabilities;
    return predict(search, &prediction);
}

nearz_status nz_regress(struct nz_search *search, const struct nz_training *training,
                        double *means) {
    struct prediction prediction = {.voters.training = training};
    prediction.means = means;
    return predict(search, &prediction);
}
