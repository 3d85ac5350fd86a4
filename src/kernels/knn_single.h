/* Nearest neighbours of single queries in a tree, with a leaf's points in the lanes.
 *
 * Each step of a walk waits for the one before, and often for memory. So unrelated queries go in a
 * relay: they take a step in turn, and each fetches its next node while the others work. */
#ifndef NZ_KNN_SINGLE_H
#define NZ_KNN_SINGLE_H

#include "kernels/mask.h"
#include "kernels/shortlist.h"
#include "kernels/walk.h"

enum { RELAY = 16 };

struct runner {
    struct shortlist list;
    const real *query;
    struct walk walk;
    const struct nz_node *node;
};

/* Moves to the next node that may hold something better. Returns NULL at the end. */
NZ_INLINE const struct nz_node *next_node(struct nz_space space, const struct nz_job *job,
                                          struct walk *walk, struct shortlist *list) {
    for (struct visit visit; walk_next(walk, space, list->limit, true, &visit);)
        if (shortlist_admits(list, visit.bound, &visit.node->least_id) &&
            !all_hidden(job, visit.node))
            return visit.node;
    shortlist_settle(list);
    return NULL;
}

/* Returns whether the node is a leaf. */
NZ_INLINE bool enter_node(struct nz_space space, const struct nz_job *job, struct walk *walk,
                          struct shortlist *list, struct operand query,
                          const struct nz_node *node) {
    space.horizon = list->limit;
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
    const uint32_t lanes =
        shown_in_leaf(job, node, lanes_within(distances, LEAF_VECTORS, list->limit));
    if (lanes)
        shortlist_offer(list, distances, LEAF_VECTORS, ids, lanes);
    return true;
}

/* Both searches add to started lists, leave them settled, and return the work done. */
NZ_INLINE size_t search_single_in(struct nz_space space, const struct nz_job *job,
                                  const real *query, struct shortlist *restrict list) {
    walk_stack stack;
    struct walk walk = walk_start(stack, job->points, space, query_one(query, 1));
    size_t leaves = 1;
    for (const struct nz_node *node; (node = next_node(space, job, &walk, list));)
        leaves += enter_node(space, job, &walk, list, query_one(query, 1), node);
    return leaves * NZ_LEAF * space.dims;
}

NZ_NOINLINE size_t search_single(const struct nz_job *job, const real *query,
                                 struct shortlist *list) {
    return SPECIALISE(search_single_in, *job->space, job, query, list);
}

NZ_INLINE size_t search_relay_in(struct nz_space space, const struct nz_job *job,
                                 struct runner *runners, walk_stack *stacks, uint32_t running,
                                 size_t stride) {
    const struct nz_cloud *tree = job->points;
    size_t leaves = nz_bit_count(running);
    for (uint32_t left = running; left; left &= left - 1) {
        struct runner *runner = &runners[nz_lowest_bit(left)];
        runner->walk =
            walk_start(stacks[nz_lowest_bit(left)], tree, space, query_one(runner->query, stride));
    }
    /* Runners that are in step take the same branches. A changed tree sends them all back to its
     * top for the added points, so there they wait for one another. */
    const ptrdiff_t meeting = tree->live ? 1 : 0;
    for (uint32_t waiting = 0; running;) {
        for (uint32_t left = running; left; left &= left - 1) {
            struct runner *runner = &runners[nz_lowest_bit(left)];
            if ((runner->node = next_node(space, job, &runner->walk, &runner->list))) {
                prefetch_node(tree, space.dims, runner->node);
                waiting |= runner->walk.top - runner->walk.frames == meeting ? left & -left : 0;
            } else {
                running ^= left & -left;
            }
        }
        if (!(running &= ~waiting)) {
            running = waiting;
            waiting = 0;
        }
        for (uint32_t left = running; left; left &= left - 1) {
            struct runner *runner = &runners[nz_lowest_bit(left)];
            leaves += enter_node(space, job, &runner->walk, &runner->list,
                                 query_one(runner->query, stride), runner->node);
        }
    }
    return leaves * NZ_LEAF * space.dims;
}

/* `running` has a bit for each runner that takes part. */
NZ_NOINLINE size_t search_relay(const struct nz_job *job, struct runner *runners,
                                walk_stack *stacks, uint32_t running, size_t stride) {
    return SPECIALISE(search_relay_in, *job->space, job, runners, stacks, running, stride);
}

#endif
