/* Nearest neighbours of one query in a tree, with a leaf's points in the lanes. */
#ifndef NZ_KNN_SINGLE_H
#define NZ_KNN_SINGLE_H

#include "kernels/mask.h"
#include "kernels/shortlist.h"
#include "kernels/walk.h"

/* Adds to a started list, and leaves it settled. Returns the work done. */
NZ_INLINE size_t search_single_in(struct nz_space space, const struct nz_job *job, const real *at,
                                  size_t stride, struct shortlist *result) {
    const struct nz_cloud *tree = job->points;
    const struct operand query = query_one(at, stride);
    struct shortlist list = *result;
    size_t leaves = 0;
    walk_stack stack;
    struct walk walk = walk_start(stack, tree, space, query);
    for (struct visit visit; walk_next(&walk, space, list.limit, true, &visit);) {
        const struct nz_node *node = visit.node;
        space.horizon = list.limit;
        if (!shortlist_admits(&list, visit.bound, node->least_id) || all_hidden(job, node))
            continue;
        if (!nz_is_leaf(node)) {
            walk_open(&walk, space, query, node->children, 0);
            continue;
        }
        const uint32_t *ids = tree->ids + node->begin;
        __builtin_prefetch(ids);
        __builtin_prefetch(ids + node->count - 1);
        vreal distances[LEAF_VECTORS];
        measure(space, query, stored_lanes(leaf_coords(tree, space.dims, node), node->count),
                LEAF_VECTORS, distances);
        const uint32_t lanes =
            shown_in_leaf(job, node, lanes_within(distances, LEAF_VECTORS, list.limit));
        if (lanes)
            shortlist_offer(&list, distances, LEAF_VECTORS, ids, lanes);
        leaves++;
    }
    shortlist_settle(&list);
    *result = list;
    return (leaves + 1) * NZ_LEAF * space.dims;
}

NZ_NOINLINE size_t search_single(const struct nz_job *job, const real *query, size_t stride,
                                 struct shortlist *list) {
    return SPECIALISE(search_single_in, *job->space, job, query, stride, list);
}

#endif
