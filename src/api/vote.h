/* One query's vote or mean, built up a neighbour at a time, so that every k can be read off it. */
#ifndef NZ_VOTE_H
#define NZ_VOTE_H

#include "api/blocks.h"
#include "api/wide.h"

#include <float.h>

/* What the points have to say. It has labels or targets, not both. */
struct nz_electorate {
    nearz_voting voting;
    const int32_t *labels;
    const double *targets;
    size_t count, outputs, classes;
    bool single; /* whether distances are floats */
};

struct nz_tally_slot {
    struct nz_wide sum;
    size_t seniority; /* of tied classes the lowest wins; 0 until the class has a vote */
};

struct nz_vote {
    const struct nz_electorate *electorate;
    struct nz_neighbours neighbours;
    struct nz_tally_slot *slots; /* by class, or by output for a mean; zero between votes */
    struct nz_wide total;        /* of the weights so far */
    bool matched;                /* by a voter at distance 0, which silences the farther ones */
    int32_t leader;
};

NZ_INLINE struct nz_vote nz_vote_start(const struct nz_electorate *electorate,
                                       struct nz_neighbours neighbours,
                                       struct nz_tally_slot *slots) {
    return (struct nz_vote){electorate, neighbours, slots, {0, 0}, false, -1};
}

NZ_INLINE double nz_sample_weight(const struct nz_electorate *electorate, size_t id) {
    return electorate->voting.sample_weights ? electorate->voting.sample_weights[id] : 1;
}

NZ_INLINE bool nz_is_weight(double weight) {
    return weight >= 0 && weight <= DBL_MAX;
}

/* Whether a point's weight, and its labels or targets, are fit for use. */
NZ_INLINE bool nz_may_vote(const struct nz_electorate *electorate, size_t id) {
    bool fit = nz_is_weight(nz_sample_weight(electorate, id));
    for (size_t at = id * electorate->outputs; at < (id + 1) * electorate->outputs; at++)
        fit &= electorate->labels ? (size_t)electorate->labels[at] < electorate->classes
                                  : isfinite(electorate->targets[at]) != 0;
    return fit;
}

NZ_INLINE struct nz_wide nz_vote_weigh(struct nz_vote *vote, size_t rank) {
    const struct nz_electorate *electorate = vote->electorate;
    struct nz_wide weight = {1, 0};
    if (electorate->voting.sample_weights)
        weight = nz_wide_of(nz_sample_weight(electorate, (size_t)vote->neighbours.ids[rank]));
    if (electorate->voting.weighting == NEARZ_WEIGHT_DISTANCE && weight.value > 0) {
        const void *distances = vote->neighbours.distances;
        const double distance = electorate->single ? ((const float *)distances)[rank]
                                                   : ((const double *)distances)[rank];
        vote->matched |= distance == 0;
        if (distance > 0) {
            const struct nz_wide share = {!vote->matched, 0};
            weight = nz_wide_times(weight, nz_wide_over(share, nz_wide_of(distance)));
        }
    }
    vote->total = nz_wide_plus(vote->total, weight);
    return weight;
}

NZ_INLINE int32_t nz_vote_label(const struct nz_vote *vote, size_t rank, size_t output) {
    const struct nz_electorate *electorate = vote->electorate;
    return electorate->labels[(size_t)vote->neighbours.ids[rank] * electorate->outputs + output];
}

/* Sums only rise, so only the class that gets the vote can take the lead. */
NZ_INLINE void nz_vote_add_label(struct nz_vote *vote, size_t rank, size_t output) {
    const struct nz_wide weight = nz_vote_weigh(vote, rank);
    if (weight.value == 0)
        return;
    const int32_t label = nz_vote_label(vote, rank, output);
    struct nz_tally_slot *slot = &vote->slots[label];
    const bool by_rank = vote->electorate->voting.ties == NEARZ_TIES_NEAREST;
    const size_t seniority = 1 + (by_rank ? rank : (size_t)label);
    slot->seniority = slot->seniority ? slot->seniority : seniority;
    slot->sum = nz_wide_plus(slot->sum, weight);
    const int32_t leader = vote->leader < 0 ? label : vote->leader;
    const struct nz_tally_slot *best = &vote->slots[leader];
    const double lead = nz_wide_minus(slot->sum, best->sum).value;
    const bool leads = (lead > 0) | ((lead == 0) & (slot->seniority < best->seniority));
    vote->leader = leads ? label : leader;
}

/* Touches only the classes that occurred, however many there are. */
NZ_INLINE void nz_vote_clear_labels(const struct nz_vote *vote, size_t output) {
    for (size_t rank = 0; rank < vote->neighbours.count; rank++)
        vote->slots[nz_vote_label(vote, rank, output)] = (struct nz_tally_slot){0};
}

NZ_INLINE void nz_vote_add_targets(struct nz_vote *vote, size_t rank) {
    const size_t outputs = vote->electorate->outputs;
    const double *row = vote->electorate->targets + (size_t)vote->neighbours.ids[rank] * outputs;
    const struct nz_wide weight = nz_vote_weigh(vote, rank);
    for (size_t output = 0; output < outputs; output++) {
        struct nz_wide *sum = &vote->slots[output].sum;
        *sum = nz_wide_plus(*sum, nz_wide_times(weight, nz_wide_of(row[output])));
    }
}

/* An output's mean, or a class's share. NaN if nobody has voted. */
NZ_INLINE struct nz_wide nz_vote_mean(const struct nz_vote *vote, size_t slot) {
    return nz_wide_over(vote->slots[slot].sum, vote->total);
}

NZ_INLINE void nz_vote_clear_targets(const struct nz_vote *vote) {
    for (size_t output = 0; output < vote->electorate->outputs; output++)
        vote->slots[output] = (struct nz_tally_slot){0};
}

#endif
