/* The entry points for classification, regression and choosing k. */
#include "api/check.h"
#include "api/error.h"
#include "api/vote.h"
#include "base/memory.h"

/* A task's rows do not depend on the threads, so neither do the sums of scores. */
enum { TASK_ROWS = 512, NANOSECONDS_PER_VOTE = 5 };

struct prediction {
    struct nz_electorate electorate;
    struct nz_blocks blocks;
    struct nz_tally_slot *slots; /* `slot_count` for each seat */
    size_t slot_count;
    atomic_bool unfit; /* some point could not vote */

    int32_t *winners;
    double *probabilities, *means, *scores;
    /* For each task of a block and then for all so far: a sum for each score, and their weight. */
    struct nz_wide *sums;
    size_t sum_count;
};

static void classify_row(const struct prediction *prediction, struct nz_vote start, size_t query) {
    const size_t outputs = prediction->electorate.outputs;
    const size_t classes = prediction->electorate.classes;
    for (size_t output = 0; output < outputs; output++) {
        struct nz_vote vote = start;
        for (size_t rank = 0; rank < vote.neighbours.count; rank++)
            nz_vote_add_label(&vote, rank, output);
        if (prediction->winners)
            prediction->winners[query * outputs + output] = vote.leader;
        if (prediction->probabilities) {
            double *shares = prediction->probabilities + (query * outputs + output) * classes;
            memset(shares, 0, classes * sizeof *shares);
            for (size_t rank = 0; rank < vote.neighbours.count && vote.total.value > 0; rank++) {
                const int32_t label = nz_vote_label(&vote, rank, output);
                shares[label] = nz_wide_to_double(nz_vote_mean(&vote, (size_t)label));
            }
        }
        nz_vote_clear_labels(&vote, output);
    }
}

static void regress_row(const struct prediction *prediction, struct nz_vote vote, size_t query) {
    const size_t outputs = prediction->electorate.outputs;
    for (size_t rank = 0; rank < vote.neighbours.count; rank++)
        nz_vote_add_targets(&vote, rank);
    for (size_t output = 0; output < outputs; output++) {
        /* Rounding can take a mean of the largest doubles just past them. */
        const double mean = nz_wide_to_double(nz_vote_mean(&vote, output));
        prediction->means[query * outputs + output] = isnan(mean)   ? NAN
                                                      : isinf(mean) ? copysign(DBL_MAX, mean)
                                                                    : mean;
    }
    nz_vote_clear_targets(&vote);
}

static void score_labels(struct nz_vote start, size_t id, struct nz_wide weight,
                         struct nz_wide *sums) {
    const struct nz_electorate *electorate = start.electorate;
    const size_t outputs = electorate->outputs;
    for (size_t output = 0; output < outputs; output++) {
        struct nz_vote vote = start;
        const int32_t truth = electorate->labels[id * outputs + output];
        for (size_t rank = 0; rank < electorate->voting.k; rank++) {
            if (rank < vote.neighbours.count)
                nz_vote_add_label(&vote, rank, output);
            const struct nz_wide hit = {weight.value * (vote.leader == truth), weight.exponent};
            sums[rank * outputs + output] = nz_wide_plus(sums[rank * outputs + output], hit);
        }
        nz_vote_clear_labels(&vote, output);
    }
}

static void score_targets(struct nz_vote vote, size_t id, struct nz_wide weight,
                          struct nz_wide *sums) {
    const struct nz_electorate *electorate = vote.electorate;
    const size_t outputs = electorate->outputs;
    const double *truth = electorate->targets + id * outputs;
    for (size_t rank = 0; rank < electorate->voting.k; rank++) {
        if (rank < vote.neighbours.count)
            nz_vote_add_targets(&vote, rank);
        for (size_t output = 0; output < outputs; output++) {
            const struct nz_wide error =
                nz_wide_minus(nz_vote_mean(&vote, output), nz_wide_of(truth[output]));
            const struct nz_wide loss = nz_wide_times(nz_wide_times(weight, error), error);
            sums[rank * outputs + output] = nz_wide_plus(sums[rank * outputs + output], loss);
        }
    }
    nz_vote_clear_targets(&vote);
}

static bool score_row(const struct prediction *prediction, struct nz_vote vote, size_t id,
                      struct nz_wide *sums) {
    const struct nz_electorate *electorate = &prediction->electorate;
    const uint8_t *mask = prediction->blocks.search->options.mask;
    if (vote.neighbours.count == 0 || (mask && !mask[id]) || nz_sample_weight(electorate, id) == 0)
        return true;
    if (!nz_may_vote(electorate, id))
        return false;
    const struct nz_wide weight = nz_wide_of(nz_sample_weight(electorate, id));
    if (electorate->labels)
        score_labels(vote, id, weight, sums);
    else
        score_targets(vote, id, weight, sums);
    sums[prediction->sum_count - 1] = nz_wide_plus(sums[prediction->sum_count - 1], weight);
    return true;
}

static void predict_rows(void *context, size_t task, unsigned seat) {
    struct prediction *prediction = context;
    const struct nz_electorate *electorate = &prediction->electorate;
    const struct nz_blocks *blocks = &prediction->blocks;
    const size_t end = nz_min((task + 1) * TASK_ROWS, blocks->lists.rows);
    /* Checking comes first, as it also fetches the scattered labels many at a time. */
    bool fit = true;
    for (size_t row = task * TASK_ROWS; row < end; row++) {
        const struct nz_neighbours voters = nz_blocks_row(blocks, row, (int64_t)electorate->count);
        for (size_t rank = 0; rank < voters.count; rank++)
            fit &= nz_may_vote(electorate, (size_t)voters.ids[rank]);
    }
    for (size_t row = task * TASK_ROWS; row < end && fit; row++) {
        const struct nz_vote vote =
            nz_vote_start(electorate, nz_blocks_row(blocks, row, (int64_t)electorate->count),
                          prediction->slots + seat * prediction->slot_count);
        if (prediction->scores)
            fit = score_row(prediction, vote, blocks->first + row,
                            prediction->sums + (task + 1) * prediction->sum_count);
        else if (electorate->labels)
            classify_row(prediction, vote, blocks->first + row);
        else
            regress_row(prediction, vote, blocks->first + row);
    }
    if (!fit)
        prediction->unfit = true;
}

/* Names the first point that cannot vote. There is one. */
static nearz_status refuse_voter(const struct nz_electorate *electorate) {
    size_t id = 0;
    while (nz_may_vote(electorate, id))
        id++;
    if (!nz_is_weight(nz_sample_weight(electorate, id)))
        return NZ_FAIL(NEARZ_ERROR_VALUE,
                       "sample weights: row %zu has %g, but they must be finite and not negative",
                       id, nz_sample_weight(electorate, id));
    if (electorate->labels)
        return NZ_FAIL(NEARZ_ERROR_VALUE, "labels: row %zu is not among the %zu classes", id,
                       electorate->classes);
    return NZ_FAIL(NEARZ_ERROR_VALUE, "targets: row %zu has NaN or infinity", id);
}

static nearz_status predict_block(struct prediction *prediction, struct nz_team team) {
    struct nz_blocks *blocks = &prediction->blocks;
    const nearz_status status = nz_blocks_next(blocks);
    if (status)
        return status;
    const size_t tasks = nz_ceil_div(blocks->lists.rows, TASK_ROWS);
    if (!nz_parallel(team, tasks, predict_rows, prediction))
        return nz_search_step(blocks->search, false);
    for (size_t task = 1; task <= tasks && prediction->scores; task++) {
        struct nz_wide *sums = prediction->sums + task * prediction->sum_count;
        for (size_t at = 0; at < prediction->sum_count; at++) {
            prediction->sums[at] = nz_wide_plus(prediction->sums[at], sums[at]);
            sums[at] = (struct nz_wide){0, 0};
        }
    }
    return prediction->unfit ? refuse_voter(&prediction->electorate) : NEARZ_OK;
}

static nearz_status predict_blocks(struct prediction *prediction) {
    const struct nz_electorate *electorate = &prediction->electorate;
    struct nz_blocks *blocks = &prediction->blocks;
    const size_t shares = prediction->probabilities ? electorate->classes / 8 : 0;
    const size_t votes = blocks->entries + nz_times(blocks->search->queries.count, shares);
    const struct nz_team team =
        nz_search_team(blocks->search, nz_times(votes, NANOSECONDS_PER_VOTE * electorate->outputs));
    /* With a gap, so that seats share no cache line. */
    prediction->slot_count = (electorate->labels ? electorate->classes : electorate->outputs) +
                             nz_ceil_div(2 * (size_t)NZ_LINE, sizeof *prediction->slots);
    prediction->slots =
        nz_alloc_zeroed(team.threads, prediction->slot_count * sizeof *prediction->slots);
    if (prediction->scores) {
        prediction->sum_count = electorate->voting.k * electorate->outputs + 1;
        prediction->sums = nz_alloc_zeroed(nz_ceil_div(blocks->most_rows, TASK_ROWS) + 1,
                                           prediction->sum_count * sizeof *prediction->sums);
    }
    if (!prediction->slots || (prediction->scores && !prediction->sums))
        return nz_search_step(blocks->search, false);

    nearz_status status = NEARZ_OK;
    while (!status && nz_blocks_left(blocks))
        status = predict_block(prediction, team);
    for (size_t at = 0; !status && prediction->scores && at + 1 < prediction->sum_count; at++) {
        const struct nz_wide weight = prediction->sums[prediction->sum_count - 1];
        prediction->scores[at] = nz_wide_to_double(nz_wide_over(prediction->sums[at], weight));
    }
    return status;
}

static nearz_status check_prediction(const struct prediction *prediction,
                                     const struct nz_search *search) {
    const struct nz_electorate *electorate = &prediction->electorate;
    const nearz_voting *voting = &electorate->voting;
    const size_t points = nearz_index_id_count(search->index);
    if (electorate->count != points)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT,
                       "there are %zu rows of labels or targets, but the index has %zu points",
                       electorate->count, points);
    if (!electorate->labels && !electorate->targets)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "labels or targets must not be NULL");
    if (electorate->outputs == 0 || electorate->outputs > INT32_MAX)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "outputs must be from 1 to %d, not %zu", INT32_MAX,
                       electorate->outputs);
    if (electorate->classes > INT32_MAX)
        return NZ_FAIL(NEARZ_ERROR_LIMIT, "%zu classes are too many", electorate->classes);
    if ((unsigned)voting->weighting > NEARZ_WEIGHT_DISTANCE)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "%d is not a weighting", (int)voting->weighting);
    if ((unsigned)voting->ties > NEARZ_TIES_SMALLEST)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "%d is not a rule for ties", (int)voting->ties);
    if (prediction->scores && voting->k == 0)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "k must be at least 1");
    if (prediction->scores && nz_times(voting->k, electorate->outputs) > INT32_MAX)
        return NZ_FAIL(NEARZ_ERROR_LIMIT, "scores for %zu values of k are too many", voting->k);
    if (search->queries.count && !prediction->winners && !prediction->probabilities &&
        !prediction->means && !prediction->scores)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "the result must not be NULL");
    return NEARZ_OK;
}

static nearz_status predict(struct prediction *prediction, const nearz_index *index,
                            const nearz_points *queries, const nearz_voting *given,
                            const nearz_search_options *options) {
    nearz_voting *voting = &prediction->electorate.voting;
    *voting = nearz_voting_defaults();
    struct nz_search search;
    nearz_status status = nz_read_options(voting, sizeof *voting, given);
    if (status || (status = nz_search_start(&search, index, queries, options)))
        return status;
    prediction->electorate.single = search.result_type == NEARZ_FLOAT32;
    search.options.omit_distances = voting->weighting == NEARZ_WEIGHT_UNIFORM;
    status = check_prediction(prediction, &search);
    if (!status)
        status = nz_blocks_start(&prediction->blocks, &search, voting->k, voting->block_bytes);
    if (!status)
        status = predict_blocks(prediction);
    nz_blocks_free(&prediction->blocks);
    nz_free(prediction->slots);
    nz_free(prediction->sums);
    return nz_search_end(&search, status);
}

static struct prediction from_labels(nearz_labels labels) {
    return (struct prediction){.electorate = {.labels = labels.data,
                                              .count = labels.count,
                                              .outputs = labels.outputs,
                                              .classes = labels.classes}};
}

static struct prediction from_targets(nearz_targets targets) {
    return (struct prediction){.electorate = {.targets = targets.data,
                                              .count = targets.count,
                                              .outputs = targets.outputs}};
}

nearz_status nearz_classify(const nearz_index *index, const nearz_points *queries,
                            nearz_labels labels, const nearz_voting *voting,
                            const nearz_search_options *options, int32_t *winners,
                            double *probabilities) {
    struct prediction prediction = from_labels(labels);
    prediction.winners = winners;
    prediction.probabilities = probabilities;
    return predict(&prediction, index, queries, voting, options);
}

nearz_status nearz_regress(const nearz_index *index, const nearz_points *queries,
                           nearz_targets targets, const nearz_voting *voting,
                           const nearz_search_options *options, double *means) {
    struct prediction prediction = from_targets(targets);
    prediction.means = means;
    return predict(&prediction, index, queries, voting, options);
}

nearz_status nearz_score_labels(const nearz_index *index, nearz_labels labels,
                                const nearz_voting *voting, const nearz_search_options *options,
                                double *accuracies) {
    struct prediction prediction = from_labels(labels);
    prediction.scores = accuracies;
    return predict(&prediction, index, NULL, voting, options);
}

nearz_status nearz_score_targets(const nearz_index *index, nearz_targets targets,
                                 const nearz_voting *voting, const nearz_search_options *options,
                                 double *squared_errors) {
    struct prediction prediction = from_targets(targets);
    prediction.scores = squared_errors;
    return predict(&prediction, index, NULL, voting, options);
}
