/* Pair counts on a tree. A packet and a node whose pairs all fall in one bin are counted at once.
 */
#ifndef NZ_TALLY_TREE_H
#define NZ_TALLY_TREE_H

#include "kernels/mask.h"
#include "kernels/packet.h"
#include "kernels/tally.h"

struct tally_search {
    struct packet packet;
    tally_bin *bins;
    vreal *distances; /* from the packet to one leaf */
};

NZ_INLINE size_t tally_search_carve(struct tally_search *search, const struct nz_job *job,
                                    void *memory) {
    struct scratch scratch = {memory, 0};
    packet_carve(&search->packet, &scratch, job->space->dims);
    search->bins = tally_carve(job, &scratch);
    search->distances = carve(&scratch, (size_t)PACKET * LEAF_VECTORS, sizeof(vreal));
    return scratch.used;
}

static size_t tally_scratch(const struct nz_job *job) {
    struct tally_search search;
    return tally_search_carve(&search, job, NULL);
}

/* For `queries`, whose pairs with the leaf belong in the bins from `first` to `last`. */
NZ_INLINE void tally_leaf(struct nz_space space, const struct nz_job *job,
                          struct tally_search *search, const struct nz_node *leaf, uint32_t queries,
                          size_t first, size_t last) {
    const struct operand points =
        stored_lanes(leaf_coords(job->points, space.dims, leaf), leaf->count);
    const uint32_t shown = shown_in_leaf(job, leaf, UINT32_MAX);
    const bool one_by_one = tally_bisects(job, first, last);
    vreal *row = search->distances;
    for (uint32_t lanes = queries; lanes; lanes &= lanes - 1, row += LEAF_VECTORS) {
        vreal distances[LEAF_VECTORS];
        measure(space, packet_query(&search->packet, nz_lowest_bit(lanes)), points, LEAF_VECTORS,
                distances);
        NZ_UNROLL
        for (size_t v = 0; v < LEAF_VECTORS; v++)
            row[v] = v_keep(shown >> (v * LANES), distances[v], INFINITY);
        if (one_by_one)
            tally_each(job, search->bins, first, last, search->packet.ids[nz_lowest_bit(lanes)],
                       row, job->points->ids + leaf->begin,
                       lanes_within(row, LEAF_VECTORS, (real)job->limit));
    }
    if (!one_by_one)
        tally_add(job, search->bins, first, last, search->distances,
                  (size_t)(row - search->distances), nz_bit_count(queries) * nz_bit_count(shown));
}

/* `weight` is that of all the queries together. Returns the work done. */
NZ_INLINE size_t tally_packet(struct nz_space space, const struct nz_job *job,
                              struct tally_search *search, uint32_t queries, int64_t weight) {
    const struct nz_cloud *tree = job->points;
    const struct packet *packet = &search->packet;
    const int64_t *node_weights = job->tally->node_weights;
    size_t work = 1;
    space.horizon = job->limit;
    walk_stack stack;
    struct walk walk = walk_start(stack, tree, space, packet_box(packet));
    for (struct visit visit; walk_next(&walk, space, (real)job->limit, false, &visit);) {
        const struct nz_node *node = visit.node;
        vreal nearest;
        vreal farthest;
        measure(space, packet_box(packet), visit.box, 1, &nearest);
        measure(space, packet_box(packet), far_side(visit.box), 1, &farthest);
        const size_t first = bin_of(job, nearest[0]);
        const size_t last = bin_between(job, farthest[0], first, job->wanted);
        if (first == last && knows_shown_counts(job)) {
            search->bins[first] +=
                (tally_bin)weight * (node_weights ? node_weights[node - tree->nodes]
                                                  : (int64_t)count_shown(tree, job->shown, node));
        } else if (!nz_is_leaf(node)) {
            walk_open(&walk, space, packet_box(packet), node->children, 0);
        } else {
            const uint32_t reach = queries & packet_reach(packet, space, visit.box);
            tally_leaf(space, job, search, node, reach, first, last);
            work += nz_bit_count(reach);
        }
    }
    return work * NZ_LEAF * space.dims;
}

static void tally_leaves(const struct nz_job *job, struct nz_worker *worker, size_t begin,
                         size_t end) {
    struct tally_search search;
    tally_search_carve(&search, job, worker->scratch);
    tally_start(job, search.bins);
    struct packet *packet = &search.packet;
    struct packer packer = packer_start(job, begin, end);

    while (nz_worker_poll(worker) && next_packet(&packer, packet)) {
        uint32_t queries = 0;
        int64_t weight = 0;
        for (size_t lane = 0; lane < packet->count; lane++) {
            const bool shown = !query_hidden(job, packet->ids[lane]);
            queries |= (uint32_t)shown << lane;
            weight += job->tally->weights ? query_weight(job, packet->ids[lane]) : shown;
        }
        packet_set_limits(packet, (real)job->limit);
        worker->work += job->space->norm == NZ_L2 && job->space->dims == 3 && !job->space->periods
                            ? tally_packet(euclidean(3), job, &search, queries, weight)
                            : tally_packet(*job->space, job, &search, queries, weight);
        worker->answered += packet->count;
    }
    tally_finish(job, search.bins);
}

#endif
