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
    struct shortlist list; /* started by the caller, and left settled */
    const real *query;
    struct walk walk;
    const struct nz_node *node;
};

/* Moves to the next node that may hold something better. Returns false at the end. */
NZ_INLINE bool runner_advance(struct runner *runner, struct nz_space space,
                              const struct nz_job *job) {
    for (struct visit visit; walk_next(&runner->walk, space, runner->list.limit, true, &visit);) {
        runner->node = visit.node;
        if (shortlist_admits(&runner->list, visit.bound, &visit.node->least_id) &&
            !all_hidden(job, visit.node))
            return true;
    }
    shortlist_settle(&runner->list);
    return false;
}

/* Returns whether the node was a leaf. */
NZ_INLINE bool runner_enter(struct runner *runner, struct nz_space space, const struct nz_job *job,
                            size_t stride) {
    const struct nz_cloud *tree = job->points;
    const struct nz_node *node = runner->node;
    const struct operand query = query_one(runner->query, stride);
    space.horizon = runner->list.limit;
    if (!nz_is_leaf(node)) {
        walk_open(&runner->walk, space, query, node->children, 0);
        return false;
    }
    const uint32_t *ids = tree->ids + node->begin;
    __builtin_prefetch(ids);
    __builtin_prefetch(ids + node->count - 1);
    vreal distances[LEAF_VECTORS];
    measure(space, query, stored_lanes(leaf_coords(tree, space.dims, node), node->count),
            LEAF_VECTORS, distances);
    const uint32_t lanes =
        shown_in_leaf(job, node, lanes_within(distances, LEAF_VECTORS, runner->list.limit));
    if (lanes)
        shortlist_offer(&runner->list, distances, LEAF_VECTORS, ids, lanes);
    return true;
}

/* Both searches return the work done. */
NZ_INLINE size_t search_single_in(struct nz_space space, const struct nz_job *job,
                                  const real *query, struct shortlist *list) {
    walk_stack stack;
    struct runner runner = {*list, query,
                            walk_start(stack, job->points, space, query_one(query, 1)), NULL};
    size_t leaves = 1;
    while (runner_advance(&runner, space, job))
        leaves += runner_enter(&runner, space, job, 1);
    *list = runner.list;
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
    while (running) {
        for (uint32_t left = running; left; left &= left - 1) {
            struct runner *runner = &runners[nz_lowest_bit(left)];
            if (runner_advance(runner, space, job))
                prefetch_node(tree, space.dims, runner->node);
            else
                running ^= left & -left;
        }
        for (uint32_t left = running; left; left &= left - 1)
            leaves += runner_enter(&runners[nz_lowest_bit(left)], space, job, stride);
    }
    return leaves * NZ_LEAF * space.dims;
}

/* `running` has a bit for each runner that takes part. */
NZ_NOINLINE size_t search_relay(const struct nz_job *job, struct runner *runners,
                                walk_stack *stacks, uint32_t running, size_t stride) {
    return SPECIALISE(search_relay_in, *job->space, job, runners, stacks, running, stride);
}

#endif
