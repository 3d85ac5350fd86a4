#include "jobs/predict.h"

#include "api/check.h"

void nearz_voting_init(nearz_voting *voting, size_t size) {
    static const nearz_voting defaults = {.k = 5, .power = 1};
    nz_write_options(voting, size, &defaults, sizeof defaults);
}

static struct nz_training from_labels(nearz_labels labels) {
    return (struct nz_training){.labels = labels.data,
                                .count = labels.count,
                                .outputs = labels.outputs,
                                .classes = labels.classes};
}

static struct nz_training from_targets(nearz_targets targets) {
    return (struct nz_training){
        .targets = targets.data, .count = targets.count, .outputs = targets.outputs};
}

static nearz_status check_training(const struct nz_training *training,
                                   const struct nz_search *search) {
    const nearz_voting *voting = &training->voting;
    const size_t points = search->index->cloud.id_count;
    if (training->count != points)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT,
                       "there are %zu rows of labels or targets, but the index has %zu points",
                       training->count, points);
    if (!training->labels && !training->targets)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "labels or targets must not be NULL");
    if (training->outputs == 0 || training->outputs > INT32_MAX)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "outputs must be from 1 to %d, not %zu", INT32_MAX,
                       training->outputs);
    if (training->classes > INT32_MAX)
        return NZ_FAIL(NEARZ_ERROR_LIMIT, "%zu classes are too many", training->classes);
    if ((unsigned)voting->weighting > NEARZ_WEIGHT_DISTANCE)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "%d is not a weighting", (int)voting->weighting);
    if (voting->weighting == NEARZ_WEIGHT_DISTANCE &&
        !(voting->power > 0 && isfinite(voting->power)))
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "power must be finite and above 0, not %g",
                       voting->power);
    if ((unsigned)voting->ties > NEARZ_TIES_SMALLEST)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "%d is not a rule for ties", (int)voting->ties);
    const nearz_status status = voting->weighting == NEARZ_WEIGHT_UNIFORM
                                    ? NEARZ_OK
                                    : nz_check_has_distances(search->index, "weights by distance");
    const nearz_radii limit = {&search->options.max_distance, 1};
    return status ? status : nz_check_thresholds(search->index, limit, 1);
}

/* Reads the rules of voting into the training data. On success, the search must be ended. */
static nearz_status start(struct nz_search *search, const nearz_index *index,
                          const nearz_points *queries, const nearz_search_options *options,
                          const nearz_voting *voting, struct nz_training *training,
                          bool has_result) {
    training->voting = nearz_voting_defaults();
    nearz_status status = nz_read_options(&training->voting, sizeof training->voting,
                                          NZ_SIZE_THROUGH(nearz_voting, block_bytes), voting);
    if (status ||
        (status = nz_check_and_choose(search, index, queries, options,
                                      (struct nz_workload){training->voting.k, NZ_MAX_DISTANCE})))
        return status;
    if (!(status = check_training(training, search)) && search->queries.count && !has_result)
        status = NZ_FAIL(NEARZ_ERROR_ARGUMENT, "the result must not be NULL");
    return status ? nz_search_end(search, status) : NEARZ_OK;
}

nearz_status nearz_classify(const nearz_index *index, const nearz_points *queries,
                            nearz_labels labels, const nearz_voting *voting,
                            const nearz_search_options *options, int32_t *winners,
                            double *probabilities) {
    NZ_USE_STANDARD_FLOAT_MODE;
    struct nz_training training = from_labels(labels);
    struct nz_search search;
    const nearz_status status =
        start(&search, index, queries, options, voting, &training, winners || probabilities);
    return status ? status
                  : nz_search_end(&search, nz_classify(&search, &training, winners, probabilities));
}

nearz_status nearz_regress(const nearz_index *index, const nearz_points *queries,
                           nearz_targets targets, const nearz_voting *voting,
                           const nearz_search_options *options, double *means) {
    NZ_USE_STANDARD_FLOAT_MODE;
    struct nz_training training = from_targets(targets);
    struct nz_search search;
    const nearz_status status = start(&search, index, queries, options, voting, &training, means);
    return status ? status : nz_search_end(&search, nz_regress(&search, &training, means));
}

static nearz_status score(const nearz_index *index, struct nz_training training,
                          const nearz_voting *voting, const nearz_search_options *options,
                          double *scores) {
    struct nz_search search;
    nearz_status status = start(&search, index, NULL, options, voting, &training, scores);
    if (status)
        return status;
    const size_t k = training.voting.k;
    if (k == 0)
        status = NZ_FAIL(NEARZ_ERROR_ARGUMENT, "k must be at least 1");
    else if (nz_times(k, training.outputs) > INT32_MAX)
        status = NZ_FAIL(NEARZ_ERROR_LIMIT, "scores for %zu values of k are too many", k);
    else if (scores)
        status = nz_score(&search, &training, scores);
    return nz_search_end(&search, status);
}

nearz_status nearz_score_labels(const nearz_index *index, nearz_labels labels,
                                const nearz_voting *voting, const nearz_search_options *options,
                                double *accuracies) {
    NZ_USE_STANDARD_FLOAT_MODE;
    return score(index, from_labels(labels), voting, options, accuracies);
}

nearz_status nearz_score_targets(const nearz_index *index, nearz_targets targets,
                                 const nearz_voting *voting, const nearz_search_options *options,
                                 double *squared_errors) {
    NZ_USE_STANDARD_FLOAT_MODE;
    return score(index, from_targets(targets), voting, options, squared_errors);
}
