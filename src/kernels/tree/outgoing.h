/* Edges out of components, on a tree. The points of a leaf that must search share a walk, which
 * passes over every node that lies wholly in their own component. */
#ifndef NZ_KERNELS_TREE_OUTGOING_H
#define NZ_KERNELS_TREE_OUTGOING_H

#include "kernels/collect/lightest.h"
#include "kernels/tree/nearest_single.h"
#include "kernels/tree/packet.h"

struct edge_search {
    struct packet packet;
    struct lightest best[PACKET];
    uint32_t components[PACKET]; /* the same as in `best`, for vectors */
};

static size_t outgoing_scratch(const struct nz_question *question) {
    struct packet packet;
    struct scratch scratch = {NULL, 0};
    packet_carve(&packet, &scratch, question->space->dims);
    return scratch.used;
}

/* A bit for each of NZ_LEAF values that is this component. */
NZ_INLINE uint32_t lanes_in(const uint32_t *components, uint32_t component) {
    uint32_t lanes = 0;
    NZ_UNROLL
    for (size_t i = 0; i < NZ_LEAF; i += INT_LANES)
        lanes |= i_signs(i_load(components + i) == (int32_t)component) << i;
    return lanes;
}

/* One lane's edge bounds every lane of its component. A lane whose own edge is heavier drops it,
 * because its search no longer goes far enough to prove that edge its lightest. */
NZ_INLINE void share_bound(struct edge_search *search, size_t lane) {
    const struct lightest *found = &search->best[lane];
    uint32_t lanes =
        lanes_in(search->components, found->component) & nz_first_bits(search->packet.count);
    for (; lanes; lanes &= lanes - 1) {
        struct lightest *best = &search->best[nz_lowest_bit(lanes)];
        if (found->weight < best->weight) {
            best->weight = found->weight;
            best->partner = best->partner_id = NZ_NO_SLOT;
            best->limit = best->core > found->weight ? NO_POINTS : found->limit;
        }
        ((real *)search->packet.limits)[nz_lowest_bit(lanes)] = best->limit;
    }
}

/* Offers the chosen points of a leaf. The nearest goes first, as it usually rules out the rest. */
NZ_NOINLINE void offer_points(const struct nz_question *question, struct edge_search *search,
                              size_t lane, const vreal *distances, uint32_t begin,
                              uint32_t points) {
    struct lightest *best = &search->best[lane];
    const double before = best->weight;
    const real least = least_among(distances, LEAF_VECTORS, points);
    unsigned point = nz_lowest_bit(points & lanes_within(distances, LEAF_VECTORS, least));
    for (;; point = nz_lowest_bit(points)) {
        lightest_offer(question, best, ((const real *)distances)[point], begin + point);
        points &= ~(UINT32_C(1) << point) & lanes_within(distances, LEAF_VECTORS, best->limit);
        if (!points)
            break;
    }
    if (best->weight < before)
        share_bound(search, lane);
}

NZ_INLINE void search_leaf(struct nz_space space, const struct nz_question *question,
                           struct edge_search *search, const struct nz_node *leaf, uint32_t lanes) {
    const uint32_t *components = outgoing_of(question)->components + leaf->begin;
    const uint32_t shown = nz_first_bits(leaf->count) & ~lanes_in(components, NZ_NO_COMPONENT);
    const struct operand points =
        stored_lanes(leaf_coords(question->points, space.dims, leaf), leaf->count);
    for (; lanes; lanes &= lanes - 1) {
        const size_t lane = nz_lowest_bit(lanes);
        vreal distances[LEAF_VECTORS];
        measure(space, packet_query(&search->packet, lane), points, LEAF_VECTORS, distances);
        const uint32_t near = lanes_within(distances, LEAF_VECTORS, search->best[lane].limit) &
                              shown & ~lanes_in(components, search->components[lane]);
        if (near)
            offer_points(question, search, lane, distances, leaf->begin, near);
    }
}

/* A bit for each lane that may find a better edge in the node. Of a parent, only the first. */
NZ_INLINE uint32_t lanes_for_node(struct nz_space space, const struct nz_question *question,
                                  const struct edge_search *search, const struct visit *visit) {
    const struct nz_outgoing *outgoing = outgoing_of(question);
    const struct nz_node *node = visit->node;
    const uint32_t component = outgoing->node_components[node - question->points->nodes];
    uint32_t lanes = nz_first_bits(search->packet.count) & ~lanes_in(search->components, component);
    if (!lanes || component == NZ_NO_COMPONENT)
        return 0;
    const struct operand queries = query_lanes(search->packet.coords, PACKET_STRIDE);
    vreal bounds[PACKET_VECTORS];
    /* Many equal points can be skipped by their ids only if the bound is their very distance. */
    if (bounds_have_slack(space) && box_is_point(visit->box, space.dims))
        measure(space, queries, stored_one(visit->box.at, visit->box.stride), PACKET_VECTORS,
                bounds);
    else
        measure(space, queries, visit->box, PACKET_VECTORS, bounds);
    uint32_t reach = 0;
    NZ_UNROLL
    for (size_t v = 0; v < PACKET_VECTORS; v++)
        reach |= v_le(bounds[v], search->packet.limits[v]) << (v * LANES);
    const double core = outgoing->least_cores[node - question->points->nodes];
    uint32_t chosen = 0;
    for (lanes &= reach; lanes && (!chosen || nz_is_leaf(node)); lanes &= lanes - 1) {
        const size_t lane = nz_lowest_bit(lanes);
        chosen |= (uint32_t)!lightest_rejects(&search->best[lane], ((const real *)bounds)[lane],
                                              core, node->least_id)
                  << lane;
    }
    return chosen;
}

/* Returns false if the call is cancelled. */
NZ_INLINE bool search_edges(struct nz_space space, const struct nz_question *question,
                            struct nz_worker *worker, struct edge_search *search) {
    const struct packet *packet = &search->packet;
    real limit = packet_largest_limit(packet);
    walk_stack stack;
    struct walk walk = walk_start(stack, question->points, space, packet_box(packet));
    for (struct visit visit; walk_next(&walk, space, limit, true, &visit);) {
        space.cutoff = limit;
        const uint32_t lanes = lanes_for_node(space, question, search, &visit);
        if (!lanes)
            continue;
        worker->work += nz_bit_count(lanes) * NZ_LEAF * space.dims;
        if (nz_is_leaf(visit.node)) {
            search_leaf(space, question, search, visit.node, lanes);
            limit = packet_largest_limit(packet);
        } else if (nz_worker_poll(worker)) {
            walk_open(&walk, space, packet_box(packet), visit.node->children, 0);
        } else {
            return false;
        }
    }
    return true;
}

/* Makes a packet of the points of a leaf that must search. Returns false if there are none. */
NZ_INLINE bool take_searchers(const struct nz_question *question, struct edge_search *search,
                              const struct nz_node *leaf) {
    const struct nz_outgoing *outgoing = outgoing_of(question);
    struct packet *packet = &search->packet;
    uint32_t wanted = 0;
    for (uint32_t i = 0; i < leaf->count; i++)
        wanted |= (uint32_t)nz_must_search(outgoing, leaf->begin + i) << i;
    if (!wanted)
        return false;
    packet->count = 0;
    packet_take(packet, &(struct packer){.queries = question->points, .node = leaf}, wanted);
    packet_seal(packet, question->space->dims);
    packet_set_limits(packet, NO_POINTS);
    for (size_t lane = 0; wanted; wanted &= wanted - 1, lane++) {
        const uint32_t slot = leaf->begin + nz_lowest_bit(wanted);
        const uint32_t component = search->components[lane] = outgoing->components[slot];
        search->best[lane] =
            lightest_start(question, slot, nz_component_bound(outgoing, component));
        ((real *)packet->limits)[lane] = search->best[lane].limit;
    }
    return true;
}

static void outgoing_leaves(const struct nz_question *question, struct nz_worker *worker,
                            size_t begin, size_t end) {
    const struct nz_outgoing *outgoing = outgoing_of(question);
    const struct nz_space space = *question->space;
    const bool plain = !space.periods && !space.refine;
    struct edge_search search = {0};
    packet_carve(&search.packet, &(struct scratch){worker->scratch, 0}, space.dims);
    for (size_t number = begin; number < end && nz_worker_poll(worker); number++) {
        const struct nz_node *node = &question->points->nodes[number];
        if (!nz_is_leaf(node) || outgoing->node_components[number] == outgoing->resting ||
            !take_searchers(question, &search, node))
            continue;
        const bool finished = plain && IS_EUCLIDEAN(space, 3)
                                  ? search_edges(euclidean(3), question, worker, &search)
                              : plain && IS_EUCLIDEAN(space, 2)
                                  ? search_edges(euclidean(2), question, worker, &search)
                                  : search_edges(space, question, worker, &search);
        for (size_t lane = 0; finished && lane < search.packet.count; lane++)
            lightest_finish(outgoing, &search.best[lane]);
    }
}

#endif
