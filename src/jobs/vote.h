/* One query's vote or mean, built up a neighbour at a time, so that every k can be read off it. */
#ifndef NZ_JOBS_VOTE_H
#define NZ_JOBS_VOTE_H

#include "jobs/extended.h"

#include <float.h>
#include <nearz/neighborhoods.h>
#include <nearz/predict.h>

/* The labels or else the targets of the points, and the rules of voting. */
struct nz_training {
    nearz_voting voting;
    const int32_t *labels;
    const double *targets;
    size_t count, outputs, classes;
};

/* The weight for one class, or the weighted sum of one output. */
struct nz_vote_sum {
    struct nz_extended sum;
    size_t tie_rank; /* of tied classes the lowest wins; 0 until the class has a vote */
};

struct nz_vote {
    const struct nz_training *training;
    nearz_neighborhood neighbours;
    struct nz_vote_sum *sums; /* by class, or by output for a mean; zero between votes */
    struct nz_extended total; /* of the weights so far */
    bool matched;             /* by a voter at distance 0, after which farther ones have no vote */
    int32_t leader;
    double nearest; /* the distance of the first voter, once there is one */
};

NZ_INLINE struct nz_vote nz_vote_start(const struct nz_training *training,
                                       nearz_neighborhood neighbours, struct nz_vote_sum *sums) {
    return (struct nz_vote){training, neighbours, sums, {0, 0}, false, -1, 0};
}

NZ_INLINE double nz_sample_weight(const struct nz_training *training, size_t id) {
    return training->voting.sample_weights ? training->voting.sample_weights[id] : 1;
}

NZ_INLINE bool nz_is_weight(double weight) {
    return weight >= 0 && weight <= DBL_MAX;
}

NZ_INLINE bool nz_is_valid_output(const struct nz_training *training, size_t at) {
    return training->labels ? (size_t)training->labels[at] < training->classes
                            : isfinite(training->targets[at]) != 0;
}

/* Whether a point's weight, and its labels or targets, are valid. */
NZ_INLINE bool nz_may_vote(const struct nz_training *training, size_t id) {
    bool valid = nz_is_weight(nz_sample_weight(training, id));
    for (size_t at = id * training->outputs; at < (id + 1) * training->outputs; at++)
        valid &= nz_is_valid_output(training, at);
    return valid;
}

/* In proportion to 1 / distance^power, for a distance above 0. Other powers than 1 are taken of the
 * ratio to the first voter's distance, so that however high they are, that voter keeps a weight. */
NZ_INLINE struct nz_extended nz_vote_closeness(struct nz_vote *vote, double distance) {
    const double power = vote->training->voting.power;
    if (vote->matched || power == 1)
        return nz_extended_over((struct nz_extended){!vote->matched, 0}, nz_extended_of(distance));
    vote->nearest = vote->nearest > 0 ? vote->nearest : distance;
    return nz_extended_power(
        nz_extended_over(nz_extended_of(vote->nearest), nz_extended_of(distance)), power);
}

NZ_INLINE struct nz_extended nz_vote_weigh(struct nz_vote *vote, size_t rank) {
    const struct nz_training *training = vote->training;
    struct nz_extended weight = {1, 0};
    if (training->voting.sample_weights)
        weight = nz_extended_of(nz_sample_weight(training, (size_t)vote->neighbours.ids[rank]));
    if (training->voting.weighting == NEARZ_WEIGHT_DISTANCE && weight.value > 0) {
        const double distance = vote->neighbours.distances[rank];
        vote->matched |= distance == 0;
        if (distance > 0)
            weight = nz_extended_times(weight, nz_vote_closeness(vote, distance));
    }
    vote->total = nz_extended_plus(vote->total, weight);
    return weight;
}

NZ_INLINE int32_t nz_vote_label(const struct nz_vote *vote, size_t rank, size_t output) {
    const struct nz_training *training = vote->training;
    return training->labels[(size_t)vote->neighbours.ids[rank] * training->outputs + output];
}

/* Sums only rise, so only the class that gets the vote can take the lead. */
NZ_INLINE void nz_vote_add_label(struct nz_vote *vote, size_t rank, size_t output) {
    const struct nz_extended weight = nz_vote_weigh(vote, rank);
    if (weight.value == 0)
        return;
    const int32_t label = nz_vote_label(vote, rank, output);
    struct nz_vote_sum *entry = &vote->sums[label];
    const bool by_rank = vote->training->voting.ties == NEARZ_TIES_NEAREST;
    const size_t tie_rank = 1 + (by_rank ? rank : (size_t)label);
    entry->tie_rank = entry->tie_rank ? entry->tie_rank : tie_rank;
    entry->sum = nz_extended_plus(entry->sum, weight);
    const int32_t leader = vote->leader < 0 ? label : vote->leader;
    const struct nz_vote_sum *best = &vote->sums[leader];
    const double lead = nz_extended_minus(entry->sum, best->sum).value;
    const bool leads = (lead > 0) | ((lead == 0) & (entry->tie_rank < best->tie_rank));
    vote->leader = leads ? label : leader;
}

/* Touches only the classes that occurred, however many there are. */
NZ_INLINE void nz_vote_clear_labels(const struct nz_vote *vote, size_t output) {
    for (size_t rank = 0; rank < vote->neighbours.count; rank++)
        vote->sums[nz_vote_label(vote, rank, output)] = (struct nz_vote_sum){0};
}

NZ_INLINE void nz_vote_add_targets(struct nz_vote *vote, size_t rank) {
    const size_t outputs = vote->training->outputs;
    const double *row = vote->training->targets + (size_t)vote->neighbours.ids[rank] * outputs;
    const struct nz_extended weight = nz_vote_weigh(vote, rank);
    for (size_t output = 0; output < outputs; output++) {
        struct nz_extended *sum = &vote->sums[output].sum;
        *sum = nz_extended_plus(*sum, nz_extended_times(weight, nz_extended_of(row[output])));
    }
}

/* An output's mean, or a class's share. NaN if nobody has voted. */
NZ_INLINE struct nz_extended nz_vote_mean(const struct nz_vote *vote, size_t which) {
    return nz_extended_over(vote->sums[which].sum, vote->total);
}

NZ_INLINE void nz_vote_clear_targets(const struct nz_vote *vote) {
    for (size_t output = 0; output < vote->training->outputs; output++)
        vote->sums[output] = (struct nz_vote_sum){0};
}

#endif
