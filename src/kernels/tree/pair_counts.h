/* Pair counts on a tree. If all the pairs between a packet and a node fall in one bin, they are
 * counted at once. Among the tree's own points, a packet skips all that lie before it. */
#ifndef NZ_KERNELS_TREE_PAIR_COUNTS_H
#define NZ_KERNELS_TREE_PAIR_COUNTS_H

#include "kernels/collect/mask.h"
#include "kernels/tree/pair_weights.h"

struct pair_search {
    struct packet packet;
    uint32_t queries;  /* a bit for each that is shown */
    size_t begin, end; /* the queries' positions in the tree, or both 0 if they are other points */
    struct nz_worker *worker;
    pair_sum *bins;
    vreal *distances; /* from the packet to one leaf */
    struct weighing weighing;
};

NZ_INLINE size_t pair_search_carve(struct pair_search *search, const struct nz_question *question,
                                   void *memory) {
    const struct nz_pair_counts *counts = counts_of(question);
    struct scratch scratch = {memory, 0};
    packet_carve(&search->packet, &scratch, question->space->dims);
    search->weighing.bins = search->bins = carve(&scratch, bins_bytes(counts), 1);
    search->distances =
        carve(&scratch, counts->weights ? 0 : (size_t)PACKET * LEAF_VECTORS, sizeof(vreal));
    weighing_carve(&search->weighing, counts, &scratch);
    return scratch.used;
}

static size_t pair_counts_scratch(const struct nz_question *question) {
    struct pair_search search;
    return pair_search_carve(&search, question, NULL);
}

/* Like weigh_leaf, without weights. Returns how many queries were measured. */
NZ_INLINE size_t count_leaf(struct nz_space space, const struct nz_question *question,
                            struct pair_search *search, const struct visit *visit, bool in_packet,
                            size_t first, size_t last) {
    const struct nz_pair_counts *counts = counts_of(question);
    const struct packet *packet = &search->packet;
    const struct nz_node *leaf = visit->node;
    const struct operand points =
        stored_lanes(leaf_coords(question->points, space.dims, leaf), leaf->count);
    const uint32_t queries = search->queries & packet_reach(packet, space, visit->box);
    const uint32_t shown = shown_in_leaf(question, leaf, UINT32_MAX);
    const bool by_pair = bins_bisect(first, last);
    vreal *row = search->distances;
    for (uint32_t left = queries; left; left &= left - 1, row += LEAF_VECTORS) {
        const unsigned lane = nz_lowest_bit(left);
        vreal distances[LEAF_VECTORS];
        measure(space, packet_query(packet, lane), points, LEAF_VECTORS, distances);
        uint32_t paired = shown;
        if (in_packet)
            paired &=
                ids_after(question->points->ids + leaf->begin, LEAF_VECTORS, packet->ids[lane]);
        NZ_UNROLL
        for (size_t v = 0; v < LEAF_VECTORS; v++)
            row[v] = v_keep(paired >> (v * LANES), distances[v], INFINITY);
        if (by_pair)
            bin_each(counts, search->bins, first, last, row,
                     lanes_within(row, LEAF_VECTORS, (real)question->limit));
    }
    if (!by_pair)
        bin_vectors(counts, search->bins, first, last, search->distances, nz_bit_count(queries),
                    LEAF_VECTORS, nz_bit_count(queries) * nz_bit_count(shown));
    return nz_bit_count(queries);
}

NZ_INLINE void count_packet(struct nz_space space, const struct nz_question *question,
                            struct pair_search *search) {
    const struct nz_pair_counts *counts = counts_of(question);
    const struct nz_node_weight *weights = counts->weights ? counts->weights->nodes : NULL;
    const struct nz_cloud *tree = question->points;
    const struct packet *packet = &search->packet;
    search->worker->work += NZ_LEAF * space.dims;
    walk_stack stack;
    struct walk walk = walk_start(stack, tree, space, packet_box(packet));
    for (struct visit visit; walk_next(&walk, space, (real)question->limit, false, &visit);) {
        const struct nz_node *node = visit.node;
        if (node->begin + node->count <= search->begin ||
            (weights ? !weights[node - tree->nodes].members : all_hidden(question, node)))
            continue;
        vreal nearest;
        vreal farthest;
        measure(space, packet_box(packet), visit.box, 1, &nearest);
        measure(space, packet_box(packet), far_side(visit.box), 1, &farthest);
        /* Pairs within the packet are met from both ends. One is put beyond the last limit. */
        const bool in_packet = node->begin < search->end;
        const size_t first = bin_between(counts, nearest[0], 0, counts->bins);
        const size_t last =
            in_packet ? counts->bins : bin_between(counts, farthest[0], first, counts->bins);
        if (first == last && weights) {
            weigh_whole(counts, &search->weighing, first, weights[node - tree->nodes].sum);
        } else if (first == last && knows_shown_counts(question)) {
            search->bins[first] +=
                (pair_sum)nz_bit_count(search->queries) * count_shown(question, node);
        } else if (!nz_is_leaf(node)) {
            if (!nz_worker_poll(search->worker))
                return;
            walk_open(&walk, space, packet_box(packet), node->children, 0);
        } else {
            const size_t measured =
                weights ? weigh_leaf(space, question, &search->weighing, packet, node, in_packet,
                                     first, last)
                        : count_leaf(space, question, search, &visit, in_packet, first, last);
            search->worker->work += measured * NZ_LEAF * space.dims;
        }
    }
}

/* Takes the next packet, and notes which of its queries are shown and where they lie. */
NZ_INLINE bool next_queries(struct pair_search *search, const struct nz_question *question,
                            struct packer *packer) {
    struct packet *packet = &search->packet;
    while (packer->node < packer->end && !packer_wants(packer))
        packer->node++;
    const struct nz_node *first_leaf = packer->node;
    if (!next_packet(packer, packet))
        return false;
    search->begin = counts_own_pairs(question) ? first_leaf->begin : 0;
    search->end = counts_own_pairs(question) ? packet->end : 0;
    search->queries = 0;
    for (size_t lane = 0; lane < packet->count; lane++)
        search->queries |= (uint32_t)!query_hidden(question, packet->ids[lane]) << lane;
    packet_set_limits(packet, (real)question->limit);
    return true;
}

static void pair_counts_leaves(const struct nz_question *question, struct nz_worker *worker,
                               size_t begin, size_t end) {
    const struct nz_pair_counts *counts = counts_of(question);
    struct pair_search search = {.worker = worker};
    memset(worker->scratch, 0, pair_search_carve(&search, question, worker->scratch));
    const struct nz_space space = space_within(*question->space, (real)question->limit);
    struct packer packer = packer_start(question, begin, end);
    while (nz_worker_poll(worker) && next_queries(&search, question, &packer)) {
        worker->answered += search.packet.count;
        if (!search.queries)
            continue;
        if (counts->weights)
            weighing_start(&search.weighing, question, &search.packet, search.queries);
        const struct nz_space nearby = space_around(
            space, question->points, packet_box(&search.packet), (real)question->limit);
        SPECIALISE(count_packet, nearby, question, &search);
        if (counts->weights)
            weighing_finish(counts, &search.weighing);
    }
    bins_finish(counts, search.bins);
}

#endif
