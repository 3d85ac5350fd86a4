#include "predict.h"

/* The arguments that predictions start with. */
struct prediction {
    const nearz_index *index;
    nearz_search_options options;
    nearz_points storage;
    const nearz_points *queries;
    nearz_voting voting;
    nearz_points responses; /* labels or targets, a row for each point */
};

static void take_prediction(struct call *call, struct prediction *prediction) {
    prediction->index = take_index(call);
    prediction->options = take_options(call);
    prediction->queries = take_queries(call, &prediction->storage);
    prediction->options.max_distance = take_double(call);
    prediction->voting = nearz_voting_defaults();
    prediction->voting.k = take_size(call);
    prediction->voting.weighting = (nearz_weighting)take_size(call);
    prediction->voting.sample_weights = take_array(call, 0).data;
    prediction->responses = take_array(call, 0);
}

FUNCTION(classify) {
    struct prediction prediction;
    take_prediction(call, &prediction);
    const nearz_labels labels = {prediction.responses.data, prediction.responses.count,
                                 prediction.responses.dims, take_size(call)};
    prediction.voting.ties = (nearz_ties)take_size(call);
    int32_t *winners = take_output(call);
    double *shares = take_output(call);
    double *scores = take_output(call);
    return none_if(RUN(
        call, scores ? nearz_score_labels(prediction.index, labels, &prediction.voting,
                                          &prediction.options, scores)
                     : nearz_classify(prediction.index, prediction.queries, labels,
                                      &prediction.voting, &prediction.options, winners, shares)));
}

FUNCTION(regress) {
    struct prediction prediction;
    take_prediction(call, &prediction);
    const nearz_targets targets = {prediction.responses.data, prediction.responses.count,
                                   prediction.responses.dims};
    prediction.voting.power = take_double(call);
    double *means = take_output(call);
    double *scores = take_output(call);
    return none_if(
        RUN(call, scores ? nearz_score_targets(prediction.index, targets, &prediction.voting,
                                               &prediction.options, scores)
                         : nearz_regress(prediction.index, prediction.queries, targets,
                                         &prediction.voting, &prediction.options, means)));
}

PyMethodDef predict_functions[] = {
    ENTRY(classify),
    ENTRY(regress),
    {NULL, NULL, 0, NULL},
};
