/* Pair counts on a tree. If all the pairs between a packet and a node fall in one bin, they are
 * counted at once. */
#ifndef NZ_KERNELS_TREE_PAIR_COUNTS_H
#define NZ_KERNELS_TREE_PAIR_COUNTS_H

#include "kernels/collect/bins.h"
#include "kernels/collect/mask.h"
#include "kernels/tree/packet.h"

struct pair_search {
    struct packet packet;
    struct nz_worker *worker;
    pair_sum *bins;
    vreal *distances; /* from the packet to one leaf */
};

NZ_INLINE size_t pair_search_carve(struct pair_search *search, const struct nz_question *question,
                                   void *memory) {
    struct scratch scratch = {memory, 0};
    packet_carve(&search->packet, &scratch, question->space->dims);
    search->bins = bins_carve(counts_of(question), &scratch);
    search->distances = carve(&scratch, (size_t)PACKET * LEAF_VECTORS, sizeof(vreal));
    return scratch.used;
}

static size_t pair_counts_scratch(const struct nz_question *question) {
    struct pair_search search;
    return pair_search_carve(&search, question, NULL);
}

/* For `queries`, whose pairs with the leaf belong in the bins from `first` to `last`. */
NZ_INLINE void count_leaf(struct nz_space space, const struct nz_question *question,
                          struct pair_search *search, const struct nz_node *leaf, uint32_t queries,
                          size_t first, size_t last) {
    const struct nz_pair_counts *counts = counts_of(question);
    const struct operand points =
        stored_lanes(leaf_coords(question->points, space.dims, leaf), leaf->count);
    const uint32_t shown = shown_in_leaf(question, leaf, UINT32_MAX);
    const bool one_by_one = bins_bisect(counts, first, last);
    vreal *row = search->distances;
    for (uint32_t lanes = queries; lanes; lanes &= lanes - 1, row += LEAF_VECTORS) {
        vreal distances[LEAF_VECTORS];
        measure(space, packet_query(&search->packet, nz_lowest_bit(lanes)), points, LEAF_VECTORS,
                distances);
        NZ_UNROLL
        for (size_t v = 0; v < LEAF_VECTORS; v++)
            row[v] = v_keep(shown >> (v * LANES), distances[v], INFINITY);
        if (one_by_one)
            bin_each(counts, search->bins, first, last,
                     query_weight(question, search->packet.ids[nz_lowest_bit(lanes)]), row,
                     question->points->ids + leaf->begin,
                     lanes_within(row, LEAF_VECTORS, (real)question->limit));
    }
    if (!one_by_one)
        bin_vectors(counts, search->bins, first, last, search->distances,
                    (size_t)(row - search->distances), nz_bit_count(queries) * nz_bit_count(shown));
}

/* `weight` is that of all the queries together. */
NZ_INLINE void count_packet(struct nz_space space, const struct nz_question *question,
                            struct pair_search *search, uint32_t queries, int64_t weight) {
    const struct nz_pair_counts *counts = counts_of(question);
    const struct nz_cloud *tree = question->points;
    const struct packet *packet = &search->packet;
    search->worker->work += NZ_LEAF * space.dims;
    walk_stack stack;
    struct walk walk = walk_start(stack, tree, space, packet_box(packet));
    for (struct visit visit; walk_next(&walk, space, (real)question->limit, false, &visit);) {
        const struct nz_node *node = visit.node;
        vreal nearest;
        vreal farthest;
        measure(space, packet_box(packet), visit.box, 1, &nearest);
        measure(space, packet_box(packet), far_side(visit.box), 1, &farthest);
        const size_t first = bin_between(counts, nearest[0], 0, counts->bins);
        const size_t last = bin_between(counts, farthest[0], first, counts->bins);
        if (first == last && knows_shown_counts(question)) {
            search->bins[first] +=
                (pair_sum)weight * (counts->node_weights ? counts->node_weights[node - tree->nodes]
                                                         : (int64_t)count_shown(question, node));
        } else if (!nz_is_leaf(node)) {
            if (!nz_worker_poll(search->worker))
                return;
            walk_open(&walk, space, packet_box(packet), node->children, 0);
        } else {
            const uint32_t reach = queries & packet_reach(packet, space, visit.box);
            count_leaf(space, question, search, node, reach, first, last);
            search->worker->work += nz_bit_count(reach) * NZ_LEAF * space.dims;
        }
    }
}

static void pair_counts_leaves(const struct nz_question *question, struct nz_worker *worker,
                               size_t begin, size_t end) {
    struct pair_search search;
    search.worker = worker;
    pair_search_carve(&search, question, worker->scratch);
    bins_start(counts_of(question), search.bins);
    const struct nz_space space = space_within(*question->space, (real)question->limit);
    struct packet *packet = &search.packet;
    struct packer packer = packer_start(question, begin, end);

    while (nz_worker_poll(worker) && next_packet(&packer, packet)) {
        uint32_t queries = 0;
        int64_t weight = 0;
        for (size_t lane = 0; lane < packet->count; lane++) {
            const bool shown = !query_hidden(question, packet->ids[lane]);
            queries |= (uint32_t)shown << lane;
            weight += shown ? query_weight(question, packet->ids[lane]) : 0;
        }
        packet_set_limits(packet, (real)question->limit);
        if (IS_EUCLIDEAN(space, 3) && !space.periods && !space.refine)
            count_packet(euclidean(3), question, &search, queries, weight);
        else
            count_packet(space, question, &search, queries, weight);
        worker->answered += packet->count;
    }
    bins_finish(counts_of(question), search.bins);
}

#endif
