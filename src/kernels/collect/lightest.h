/* One point's lightest edge out of its component, while it is being searched for.
 *
 * Edges go by reported distances, which several unrooted ones can share. So unrooted distances only
 * rule points out, and the few that remain are reported before they are compared. */
#ifndef NZ_KERNELS_COLLECT_LIGHTEST_H
#define NZ_KERNELS_COLLECT_LIGHTEST_H

#include "kernels/geometry/report.h"
#include "kernels/outgoing.h"

struct lightest {
    uint32_t slot, component;
    double core;
    /* Nothing worse than (weight, partner_id) is of use. A bound that came from another point of
     * the component has NZ_NO_SLOT for both the partner and its id. */
    double weight;
    uint32_t partner, partner_id;
    real limit;     /* beyond this unrooted distance, every edge is heavier */
    real tied_from; /* from this one on, no edge is lighter */
};

NZ_INLINE const struct nz_outgoing *outgoing_of(const struct nz_question *question) {
    return question->parameters;
}

/* At least limit_for(weight), and much quicker to find. The margin covers the rounding of a root or
 * an arcsine, except among tiny distances and on the far half of a sphere. */
NZ_INLINE real limit_above(const struct nz_space *space, double weight) {
    const bool rooted = space->report == NZ_REPORT_ROOT;
    if (rooted && weight == 0)
        return zero_distance(space);
    const double estimate =
        (rooted ? weight * weight : estimate_limit(space, weight)) * (1 + 32 * REAL_EPSILON);
    const double most = rooted || space->report == NZ_REPORT_SAME ? REAL_MAX : 2;
    return (real)(estimate >= 4 * REAL_MIN && estimate < most ? estimate
                                                              : limit_for(space, weight));
}

NZ_INLINE double reported_distance(const struct nz_space *space, real unrooted) {
    if (space->report == NZ_REPORT_ROOT && unrooted >= 0)
        return (real)sqrt((double)unrooted);
    real value[LANES];
    v_store(value, v_splat(unrooted));
    report_distances(space, value, 1);
    return value[0];
}

NZ_INLINE struct lightest lightest_start(const struct nz_question *question, uint32_t slot,
                                         double bound) {
    const struct nz_outgoing *outgoing = outgoing_of(question);
    return (struct lightest){
        .slot = slot,
        .component = outgoing->components[slot],
        .core = outgoing->cores[slot],
        .weight = bound,
        .partner = NZ_NO_SLOT,
        .partner_id = NZ_NO_SLOT,
        .limit = bound == INFINITY ? REAL_MAX : limit_above(question->space, bound),
        .tied_from = INFINITY,
    };
}

/* Whether a point or a node, at this unrooted distance or more, is ruled out. */
NZ_INLINE bool lightest_rejects(const struct lightest *best, real unrooted, double core,
                                uint32_t id) {
    return (unrooted > best->limit) | (core > best->weight) |
           ((id >= best->partner_id) & ((unrooted >= best->tied_from) | (core == best->weight)));
}

/* Offers a point of another component. */
NZ_INLINE void lightest_offer(const struct nz_question *question, struct lightest *best,
                              real unrooted, uint32_t slot) {
    const struct nz_outgoing *outgoing = outgoing_of(question);
    const double core = outgoing->cores[slot];
    const uint32_t id = outgoing->ids[slot];
    if (lightest_rejects(best, unrooted, core, id))
        return;
    const double distance = reported_distance(question->space, unrooted);
    const double larger_core = core > best->core ? core : best->core;
    const double weight = distance > larger_core ? distance : larger_core;
    if (NZ_PRECEDES(weight, id, best->weight, best->partner_id)) {
        if (weight < best->weight)
            best->limit = limit_above(question->space, weight);
        best->weight = weight;
        best->partner = slot;
        best->partner_id = id;
    }
    if (best->weight == best->core)
        best->tied_from = NO_POINTS;
    else if (distance >= best->weight && unrooted < best->tied_from)
        best->tied_from = unrooted;
}

/* Records the edge or, if none was within the bound, that bound for later rounds. */
NZ_INLINE void lightest_finish(const struct nz_outgoing *outgoing, const struct lightest *best) {
    if (best->weight > outgoing->weights[best->slot])
        outgoing->weights[best->slot] = best->weight;
    outgoing->partners[best->slot] = best->partner;
    if (best->partner != NZ_NO_SLOT)
        nz_propose(outgoing, best->slot);
}

#endif
