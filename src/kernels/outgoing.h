/* The parameters of the question "which is the lightest edge out of each component?", which is one
 * round of Boruvka's method.
 *
 * An edge weighs the largest of its reported length and the core distances of its ends. Edges are
 * ordered by weight, then by their lower id and then by their higher one, so no two tie.
 *
 * Points go by slot: their position in a tree, or their id in a scan. */
#ifndef NZ_KERNELS_OUTGOING_H
#define NZ_KERNELS_OUTGOING_H

#include "kernels/question.h"

#include <math.h>

#define NZ_NO_SLOT UINT32_MAX
#define NZ_NO_COMPONENT UINT32_MAX /* of a hidden point, or of a node that has only those */
#define NZ_SEVERAL_COMPONENTS (UINT32_MAX - 1)

struct nz_outgoing {
    /* By slot: */
    const uint32_t *ids;
    uint32_t *components;
    double *cores;
    /* The other end of the point's lightest edge out of its component, and that edge's weight.
     * While the partner is NZ_NO_SLOT, the weight is only a lower bound. */
    uint32_t *partners;
    double *weights;

    /* By node of a tree. A leaf starts as NZ_SEVERAL_COMPONENTS. */
    uint32_t *node_components;
    double *least_cores;

    /* By component: the point with the lightest edge so far, or NZ_NO_SLOT. A point that has been
     * proposed does not change for the rest of the round, so any thread may read it. */
    _Atomic uint32_t *leaders;
    uint32_t resting; /* a component that does not search in this round */
};

/* The ids of the ends of a point's edge, the lower one in the upper half. */
NZ_INLINE uint64_t nz_edge_ends(const struct nz_outgoing *outgoing, uint32_t slot) {
    const uint64_t id = outgoing->ids[slot];
    const uint64_t other = outgoing->ids[outgoing->partners[slot]];
    return id < other ? id << 32 | other : other << 32 | id;
}

/* No edge that weighs more than this can be the component's lightest. */
NZ_INLINE double nz_component_bound(const struct nz_outgoing *outgoing, uint32_t component) {
    const uint32_t leader =
        atomic_load_explicit(&outgoing->leaders[component], memory_order_acquire);
    return leader == NZ_NO_SLOT ? INFINITY : outgoing->weights[leader];
}

NZ_INLINE bool nz_takes_part(const struct nz_outgoing *outgoing, uint32_t slot) {
    const uint32_t component = outgoing->components[slot];
    return component != NZ_NO_COMPONENT && component != outgoing->resting;
}

/* Whether a point's edge is unknown, and may yet be the lightest of its component. */
NZ_INLINE bool nz_must_search(const struct nz_outgoing *outgoing, uint32_t slot) {
    return nz_takes_part(outgoing, slot) && outgoing->partners[slot] == NZ_NO_SLOT &&
           outgoing->weights[slot] <= nz_component_bound(outgoing, outgoing->components[slot]);
}

NZ_INLINE bool nz_edge_precedes(const struct nz_outgoing *outgoing, uint32_t slot, uint32_t other) {
    const double *weights = outgoing->weights;
    return weights[slot] < weights[other] ||
           (weights[slot] == weights[other] &&
            nz_edge_ends(outgoing, slot) < nz_edge_ends(outgoing, other));
}

/* Makes a point that has a partner the leader of its component, if its edge is the lightest. */
NZ_INLINE void nz_propose(const struct nz_outgoing *outgoing, uint32_t slot) {
    _Atomic uint32_t *leader = &outgoing->leaders[outgoing->components[slot]];
    uint32_t known = atomic_load_explicit(leader, memory_order_acquire);
    while (known == NZ_NO_SLOT || nz_edge_precedes(outgoing, slot, known))
        if (atomic_compare_exchange_weak(leader, &known, slot))
            return;
}

#endif
