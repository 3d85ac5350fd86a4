/* DBSCAN on a tree. Each leaf in turn is a packet, whose lanes are its points in order.
 *
 * No step looks at every pair. Counting stops at min_points and takes in whole nodes. Linking
 * passes over a node whose core points are all in the query's set already. */
#ifndef NZ_KERNELS_TREE_CLUSTERS_H
#define NZ_KERNELS_TREE_CLUSTERS_H

#include "kernels/clusters.h"
#include "kernels/collect/mask.h"
#include "kernels/tree/packet.h"

struct cluster_search {
    struct packet packet;
    const struct nz_question *question;
    struct nz_clusters clusters;
    const struct nz_cloud *tree;
    const struct nz_node *leaf; /* the packet's */
    struct nz_worker *worker;
    real limit;
};

static size_t clusters_scratch(const struct nz_question *question) {
    struct scratch scratch = {NULL, 0};
    struct packet packet;
    packet_carve(&packet, &scratch, question->space->dims);
    return scratch.used;
}

/* A bit for each place in `leaf` that is within the radius of one of the packet's queries. */
NZ_INLINE uint32_t points_near(struct nz_space space, const struct cluster_search *search,
                               unsigned lane, const struct nz_node *leaf) {
    vreal distances[LEAF_VECTORS];
    measure(space, packet_query(&search->packet, lane),
            stored_lanes(leaf_coords(search->tree, space.dims, leaf), leaf->count), LEAF_VECTORS,
            distances);
    return lanes_within(distances, LEAF_VECTORS, search->limit);
}

/* Moves to the next node in reach of the packet's box. Stops early if the call is cancelled. */
NZ_INLINE bool next_node(struct nz_space space, const struct cluster_search *search,
                         struct walk *walk, struct visit *visit) {
    search->worker->work += (size_t)4 * NZ_LEAF * space.dims;
    return nz_worker_poll(search->worker) && walk_next(walk, space, search->limit, false, visit);
}

/* ---- Finding the core points ---- */

/* Adds the points of other leaves to the counts of the `open` lanes, and returns those that still
 * fall short. A node's tag has the lanes that have not counted the whole of it. */
NZ_INLINE uint32_t count_beyond_leaf(struct nz_space space, const struct cluster_search *search,
                                     uint32_t open, size_t counts[PACKET]) {
    const struct nz_question *question = search->question;
    const struct packet *packet = &search->packet;
    walk_stack stack;
    struct walk walk = walk_start(stack, search->tree, space, packet_box(packet));
    for (struct visit visit; open && next_node(space, search, &walk, &visit);) {
        const struct nz_node *node = visit.node;
        if (node == search->leaf || all_hidden(question, node))
            continue;
        uint32_t reach = open & visit.tag & packet_reach(packet, space, visit.box);
        if (!reach)
            continue;
        const bool is_leaf = nz_is_leaf(node);
        const uint32_t shown = is_leaf ? shown_in_leaf(question, node, UINT32_MAX) : 0;
        if (!is_leaf) {
            const bool holds_packet = search->leaf->begin - node->begin < node->count;
            const uint32_t whole = holds_packet || !knows_shown_counts(question)
                                       ? 0
                                       : reach & packet_reach(packet, space, far_side(visit.box));
            if (reach != whole)
                walk_open(&walk, space, packet_box(packet), node->children, reach ^ whole);
            reach = whole;
        }
        for (; reach; reach &= reach - 1) {
            const unsigned lane = nz_lowest_bit(reach);
            counts[lane] += is_leaf ? nz_bit_count(shown & points_near(space, search, lane, node))
                                    : count_shown(question, node);
            open &= ~((uint32_t)(counts[lane] >= search->clusters.min_points) << lane);
        }
    }
    return open;
}

/* Makes a set of each group of the leaf's core points. `near` has each one's neighbours. */
NZ_INLINE void form_groups(const struct cluster_search *search, uint32_t core,
                           const uint32_t near[PACKET]) {
    const struct nz_clusters *clusters = &search->clusters;
    const uint32_t *ids = search->packet.ids;
    uint32_t member = NZ_NO_CORE;
    for (uint32_t left = core; left;) {
        uint32_t group = left & -left;
        for (uint32_t seen = 0; group != seen && group != left;) {
            const unsigned lane = nz_lowest_bit(group & ~seen);
            seen |= UINT32_C(1) << lane;
            group |= near[lane] & left;
        }
        uint32_t least = UINT32_MAX;
        for (uint32_t lanes = group; lanes; lanes &= lanes - 1)
            least = ids[nz_lowest_bit(lanes)] < least ? ids[nz_lowest_bit(lanes)] : least;
        for (uint32_t lanes = group; lanes; lanes &= lanes - 1) {
            clusters->groups[search->leaf->begin + nz_lowest_bit(lanes)] = group;
            atomic_store_explicit(&clusters->parents[ids[nz_lowest_bit(lanes)]], least,
                                  memory_order_relaxed);
        }
        member = group == core ? least : NZ_SEVERAL_SETS;
        left ^= group;
    }
    const size_t number = (size_t)(search->leaf - search->tree->nodes);
    clusters->core_lanes[number] = core;
    atomic_store_explicit(&clusters->members[number], member, memory_order_relaxed);
}

NZ_INLINE void find_cores(struct nz_space space, const struct cluster_search *search,
                          uint32_t shown) {
    const struct operand box = packet_box(&search->packet);
    vreal diagonal;
    measure(space, box, far_side(box), 1, &diagonal);
    const bool all_near = diagonal[0] <= search->limit;
    uint32_t near[PACKET];
    size_t counts[PACKET];
    uint32_t short_of = 0;
    for (uint32_t lanes = shown; lanes; lanes &= lanes - 1) {
        const unsigned lane = nz_lowest_bit(lanes);
        near[lane] = all_near ? shown : shown & points_near(space, search, lane, search->leaf);
        counts[lane] = nz_bit_count(near[lane]);
        short_of |= (uint32_t)(counts[lane] < search->clusters.min_points) << lane;
    }
    if (short_of)
        short_of = count_beyond_leaf(space, search, short_of, counts);
    form_groups(search, shown & ~short_of, near);
}

/* ---- Linking them, and labelling the rest ---- */

NZ_INLINE uint32_t known_member(const struct cluster_search *search, size_t node) {
    return atomic_load_explicit(&search->clusters.members[node], memory_order_relaxed);
}

/* Takes one more member, or its absence, into what is known of a node. */
NZ_INLINE uint32_t common_root(nz_set_parent *parents, uint32_t root, uint32_t member) {
    if (member >= NZ_SEVERAL_SETS)
        return member == NZ_NO_CORE ? root : member;
    member = nz_set_root(parents, member);
    return root == NZ_NO_CORE || root == member ? member : NZ_SEVERAL_SETS;
}

/* Looks whether a leaf's groups, or a parent's children, have become one set by now. */
NZ_NOINLINE uint32_t update_member(const struct cluster_search *search, size_t number) {
    const struct nz_clusters *clusters = &search->clusters;
    const struct nz_node *node = &search->tree->nodes[number];
    uint32_t root = NZ_NO_CORE;
    if (nz_is_leaf(node)) {
        for (uint32_t left = clusters->core_lanes[number]; left && root != NZ_SEVERAL_SETS;) {
            const size_t position = node->begin + nz_lowest_bit(left);
            root = common_root(clusters->parents, root, search->tree->ids[position]);
            left ^= clusters->groups[position];
        }
    } else {
        const size_t first = nz_family_first(node->children);
        for (size_t i = 0; i < nz_family_size(node->children) && root != NZ_SEVERAL_SETS; i++)
            root = common_root(clusters->parents, root, known_member(search, first + i));
    }
    if (root != NZ_SEVERAL_SETS)
        atomic_store_explicit(&clusters->members[number], root, memory_order_relaxed);
    return root;
}

NZ_INLINE uint32_t member_of(const struct cluster_search *search, const struct nz_node *node) {
    const size_t number = (size_t)(node - search->tree->nodes);
    const uint32_t member = known_member(search, number);
    return member == NZ_SEVERAL_SETS ? update_member(search, number) : member;
}

/* Those of the packet's core `lanes` that are not known to be in the set of `member`. */
NZ_INLINE uint32_t lanes_outside(const struct cluster_search *search, uint32_t lanes,
                                 uint32_t member) {
    nz_set_parent *parents = search->clusters.parents;
    const uint32_t root = nz_set_root(parents, member);
    for (uint32_t left = lanes; left;) {
        const unsigned lane = nz_lowest_bit(left);
        const uint32_t group = search->clusters.groups[search->leaf->begin + lane];
        lanes &= nz_set_root(parents, search->packet.ids[lane]) == root ? ~group : UINT32_MAX;
        left &= ~group;
    }
    return lanes;
}

/* Joins each group among `lanes` to the groups of `leaf` that it reaches. If those are all
 * `one_set`, a single link is enough. */
NZ_INLINE void link_to_leaf(struct nz_space space, const struct cluster_search *search,
                            uint32_t lanes, const struct nz_node *leaf, bool one_set) {
    const struct nz_clusters *clusters = &search->clusters;
    const uint32_t core = clusters->core_lanes[leaf - search->tree->nodes];
    while (lanes) {
        const unsigned first = nz_lowest_bit(lanes);
        uint32_t group = lanes & clusters->groups[search->leaf->begin + first];
        lanes ^= group;
        uint32_t reached = 0;
        for (; group && !(one_set && reached); group &= group - 1)
            reached |= core & points_near(space, search, nz_lowest_bit(group), leaf);
        while (reached) {
            const size_t position = leaf->begin + nz_lowest_bit(reached);
            nz_sets_join(clusters->parents, search->packet.ids[first], search->tree->ids[position]);
            reached &= one_set ? 0 : ~clusters->groups[position];
        }
    }
}

/* Each pair of leaves is linked by the later one. The earlier part of the tree has then mostly been
 * linked already, so large nodes of it are one set. */
NZ_INLINE void link_cores(struct nz_space space, const struct cluster_search *search,
                          uint32_t core) {
    const struct packet *packet = &search->packet;
    const uint32_t begin = search->leaf->begin;
    walk_stack stack;
    struct walk walk = walk_start(stack, search->tree, space, packet_box(packet));
    for (struct visit visit; next_node(space, search, &walk, &visit);) {
        const struct nz_node *node = visit.node;
        if (node->begin >= begin)
            continue;
        uint32_t lanes = core;
        uint32_t member = NZ_SEVERAL_SETS;
        if (node->begin + node->count <= begin) {
            if (!(lanes &= packet_reach(packet, space, visit.box)))
                continue;
            member = member_of(search, node);
        }
        if (member == NZ_NO_CORE ||
            (member != NZ_SEVERAL_SETS && !(lanes = lanes_outside(search, lanes, member))))
            continue;
        if (nz_is_leaf(node))
            link_to_leaf(space, search, lanes, node, member != NZ_SEVERAL_SETS);
        else
            walk_open(&walk, space, packet_box(packet), node->children, 0);
    }
}

/* Returns the lowest of `label` and the labels of the `reached` core points of a leaf. */
NZ_INLINE int64_t lowest_label(const struct cluster_search *search, const struct nz_node *leaf,
                               uint32_t reached, int64_t label) {
    while (reached) {
        const size_t position = leaf->begin + nz_lowest_bit(reached);
        const int64_t other = search->clusters.labels[search->tree->ids[position]];
        label = nz_label_precedes(other, label) ? other : label;
        reached &= ~search->clusters.groups[position];
    }
    return label;
}

NZ_INLINE void label_borders(struct nz_space space, const struct cluster_search *search,
                             uint32_t others) {
    const struct packet *packet = &search->packet;
    int64_t *labels = search->clusters.labels;
    int64_t lowest[PACKET];
    memset(lowest, -1, sizeof lowest);
    walk_stack stack;
    struct walk walk = walk_start(stack, search->tree, space, packet_box(packet));
    for (struct visit visit; next_node(space, search, &walk, &visit);) {
        const struct nz_node *node = visit.node;
        const size_t number = (size_t)(node - search->tree->nodes);
        uint32_t lanes = others & packet_reach(packet, space, visit.box);
        const uint32_t member = !lanes             ? NZ_NO_CORE
                                : nz_is_leaf(node) ? known_member(search, number)
                                                   : member_of(search, node);
        if (member == NZ_NO_CORE)
            continue;
        for (uint32_t left = member == NZ_SEVERAL_SETS ? 0 : lanes; left; left &= left - 1)
            lanes ^=
                nz_label_precedes(labels[member], lowest[nz_lowest_bit(left)]) ? 0 : left & -left;
        if (lanes && !nz_is_leaf(node))
            walk_open(&walk, space, packet_box(packet), node->children, 0);
        for (; lanes && nz_is_leaf(node); lanes &= lanes - 1) {
            const unsigned lane = nz_lowest_bit(lanes);
            const uint32_t reached =
                search->clusters.core_lanes[number] & points_near(space, search, lane, node);
            lowest[lane] = lowest_label(search, node, reached, lowest[lane]);
        }
    }
    for (; others; others &= others - 1)
        labels[packet->ids[nz_lowest_bit(others)]] = lowest[nz_lowest_bit(others)];
}

NZ_INLINE void take_step(struct nz_space space, const struct cluster_search *search,
                         uint32_t lanes) {
    if (search->clusters.step == NZ_FIND_CORES)
        find_cores(space, search, lanes);
    else if (search->clusters.step == NZ_LINK_CORES)
        link_cores(space, search, lanes);
    else
        label_borders(space, search, lanes);
}

/* Makes the packet of the search's leaf, and takes the current step for the lanes that need it. */
NZ_INLINE void cluster_leaf(struct nz_space space, struct cluster_search *search) {
    const struct nz_node *leaf = search->leaf;
    const enum nz_cluster_step step = search->clusters.step;
    const uint32_t core =
        step == NZ_FIND_CORES ? 0 : search->clusters.core_lanes[leaf - search->tree->nodes];
    const uint32_t lanes =
        step == NZ_LINK_CORES ? core : shown_in_leaf(search->question, leaf, ~core);
    if (!lanes && step != NZ_FIND_CORES)
        return;
    struct packet *packet = &search->packet;
    packet->count = 0;
    packet_take(packet, &(struct packer){.queries = search->tree, .node = leaf},
                nz_first_bits(leaf->count));
    packet_seal(packet, space.dims);
    packet_set_limits(packet, search->limit);
    space = space_around(space, search->tree, packet_box(packet), search->limit);
    /* Only the spaces of point clouds and maps are worth code of their own. */
    const bool plain = !space.refine && !space.periods;
    if (plain && IS_EUCLIDEAN(space, 3))
        take_step(euclidean(3), search, lanes);
    else if (plain && IS_EUCLIDEAN(space, 2))
        take_step(euclidean(2), search, lanes);
    else
        take_step(space, search, lanes);
}

static void clusters_leaves(const struct nz_question *question, struct nz_worker *worker,
                            size_t begin, size_t end) {
    struct cluster_search search = {.question = question,
                                    .clusters = *nz_clusters_of(question),
                                    .tree = question->points,
                                    .worker = worker,
                                    .limit = (real)question->limit};
    const struct nz_space space = space_within(*question->space, search.limit);
    packet_carve(&search.packet, &(struct scratch){worker->scratch, 0}, space.dims);
    for (size_t node = begin; node < end && nz_worker_poll(worker); node++) {
        search.leaf = &search.tree->nodes[node];
        if (!nz_is_leaf(search.leaf))
            continue;
        cluster_leaf(space, &search);
        worker->answered += search.leaf->count;
    }
}

#endif
