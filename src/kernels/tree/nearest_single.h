/* Nearest neighbours of single queries in a tree, with a leaf's points in the lanes.
 *
 * Each step of a walk waits for the one before, and often for memory. So unrelated queries go in a
 * relay: they take a step in turn, and each one's next node is fetched while the others work. */
#ifndef NZ_KERNELS_TREE_NEAREST_SINGLE_H
#define NZ_KERNELS_TREE_NEAREST_SINGLE_H

#include "kernels/collect/mask.h"
#include "kernels/collect/shortlist.h"
#include "kernels/tree/walk.h"

/* Enough queries to cover the latency of memory, and few enough for their stacks to stay in cache.
 */
enum { RELAY = 16 };

/* One query of a relay. */
struct single_search {
    struct shortlist list;
    const real *query;
    struct walk walk;
    const struct nz_node *node; /* the next to enter */
};

NZ_INLINE bool box_is_point(struct operand box, size_t dims) {
    const coord *bounds = box.at;
    for (size_t axis = 0; axis < dims; axis++)
        if (bounds[axis * box.stride] != bounds[(dims + axis) * box.stride])
            return false;
    return true;
}

/* Moves to the next node that may hold something better. Returns NULL at the end. */
NZ_INLINE const struct nz_node *next_node(struct nz_space space, const struct nz_question *question,
                                          struct walk *walk, struct shortlist *list,
                                          struct operand query) {
    for (struct visit visit; walk_next(walk, space, list->limit, true, &visit);) {
        /* Many equal points can be skipped by their ids only if the bound is their very distance.
         */
        if (bounds_have_slack(space) && box_is_point(visit.box, space.dims)) {
            vreal distance;
            measure(space, query, stored_one(visit.box.at, visit.box.stride), 1, &distance);
            if ((visit.bound = distance[0]) > list->limit)
                continue;
        }
        const bool admitted = shortlist_admits(list, visit.bound, &visit.node->least_id);
        if (admitted && !all_hidden(question, visit.node))
            return visit.node;
        if (!admitted && visit.least_of_ties && !bounds_have_slack(space))
            walk->top->pending = 0;
    }
    shortlist_trim(list);
    return NULL;
}

/* Returns whether the node is a leaf. */
NZ_INLINE bool enter_node(struct nz_space space, const struct nz_question *question,
                          struct walk *walk, struct shortlist *list, struct operand query,
                          const struct nz_node *node) {
    space.cutoff = list->limit;
    if (!nz_is_leaf(node)) {
        walk_open(walk, space, query, node->children, 0);
        return false;
    }
    const uint32_t *ids = walk->tree->ids + node->begin;
    __builtin_prefetch(ids);
    __builtin_prefetch(ids + node->count - 1);
    vreal distances[LEAF_VECTORS];
    measure(space, query, stored_lanes(leaf_coords(walk->tree, space.dims, node), node->count),
            LEAF_VECTORS, distances);
    uint32_t lanes = lanes_within(distances, LEAF_VECTORS, list->limit);
    if (NZ_UNLIKELY(list->sorting == SORT_TIED))
        lanes &= ~losing_ties(list, distances, LEAF_VECTORS, ids);
    lanes = shown_in_leaf(question, node, lanes);
    if (lanes)
        shortlist_offer(list, distances, LEAF_VECTORS, ids, lanes);
    return true;
}

NZ_INLINE void search_single_in(struct nz_space space, const struct nz_question *question,
                                struct nz_worker *worker, const real *row,
                                struct shortlist *restrict list) {
    const struct operand query = query_one(row, 1);
    walk_stack stack;
    struct walk walk = walk_start(stack, question->points, space, query);
    size_t leaves = 1;
    for (const struct nz_node *node; (node = next_node(space, question, &walk, list, query));) {
        leaves += enter_node(space, question, &walk, list, query, node);
        if (leaves >= NZ_FANOUT) {
            worker->work += leaves * NZ_LEAF * space.dims;
            leaves = 0;
            if (!nz_worker_poll(worker))
                return;
        }
    }
    worker->work += leaves * NZ_LEAF * space.dims;
}

/* Adds to a list that has been started, and leaves it sorted unless the call is cancelled. */
NZ_NOINLINE void search_single(const struct nz_question *question, const struct nz_space *space,
                               struct nz_worker *worker, const real *query,
                               struct shortlist *list) {
    SPECIALISE(search_single_in, *space, question, worker, query, list);
}

NZ_INLINE void search_relay_in(struct nz_space space, const struct nz_question *question,
                               struct nz_worker *worker, struct single_search *relay,
                               walk_stack *stacks, uint32_t running, size_t stride) {
    const struct nz_cloud *tree = question->points;
    size_t leaves = nz_bit_count(running);
    for (uint32_t left = running; left; left &= left - 1) {
        struct single_search *single = &relay[nz_lowest_bit(left)];
        single->walk =
            walk_start(stacks[nz_lowest_bit(left)], tree, space, query_one(single->query, stride));
    }
    /* Branches predict well while all the queries are at the same stage. In a changed tree each of
     * them goes back to the top for the added points, so there they wait for one another. */
    const ptrdiff_t waiting_depth = tree->live ? 1 : 0;
    for (uint32_t waiting = 0; running && nz_worker_poll(worker); leaves = 0) {
        for (uint32_t left = running; left; left &= left - 1) {
            struct single_search *single = &relay[nz_lowest_bit(left)];
            single->node = next_node(space, question, &single->walk, &single->list,
                                     query_one(single->query, stride));
            if (single->node) {
                prefetch_node(tree, space.dims, single->node);
                waiting |=
                    single->walk.top - single->walk.frames == waiting_depth ? left & -left : 0;
            } else {
                running ^= left & -left;
            }
        }
        if (!(running &= ~waiting)) {
            running = waiting;
            waiting = 0;
        }
        for (uint32_t left = running; left; left &= left - 1) {
            struct single_search *single = &relay[nz_lowest_bit(left)];
            leaves += enter_node(space, question, &single->walk, &single->list,
                                 query_one(single->query, stride), single->node);
        }
        worker->work += leaves * NZ_LEAF * space.dims;
    }
}

/* Works as search_single does, in plain sums, for each query that has a bit in `running`. */
NZ_NOINLINE void search_relay(const struct nz_question *question, struct nz_worker *worker,
                              struct single_search *relay, walk_stack *stacks, uint32_t running,
                              size_t stride) {
    const struct nz_space space = unrefined(*question->space);
    SPECIALISE(search_relay_in, space, question, worker, relay, stacks, running, stride);
}

#endif
