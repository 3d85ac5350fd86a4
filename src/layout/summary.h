/* Summaries of a tree: one value for each node, about the points below it. With one, a search can
 * skip a whole node, or take it in without visiting its points. */
#ifndef NZ_LAYOUT_SUMMARY_H
#define NZ_LAYOUT_SUMMARY_H

#include "layout/cloud.h"

/* How to fill a summary, which is an array by node number that `context` leads to. */
struct nz_summariser {
    /* Sets a leaf's value from its points. */
    void (*leaf)(void *context, const struct nz_cloud *tree, size_t node);
    /* Sets a parent's value from those of its `count` children, from number `first` on. */
    void (*parent)(void *context, const struct nz_cloud *tree, size_t node, size_t first,
                   size_t count);
};

/* Children come before their parents, so one pass in order of number fills a summary. */
NZ_INLINE void nz_summarise(const struct nz_cloud *tree, struct nz_summariser how, void *context) {
    for (size_t i = 0; i < tree->node_count; i++) {
        const struct nz_node *node = &tree->nodes[i];
        if (nz_is_leaf(node))
            how.leaf(context, tree, i);
        else
            how.parent(context, tree, i, nz_family_first(node->children),
                       nz_family_size(node->children));
    }
}

/* ---- Subsets of the points ----
 *
 * A subset's summary has a bit for each member in a leaf, and for a parent the number of members
 * below it. The points that remain after removals are one subset, and those that a mask shows are
 * another. NULL stands for all the points. */

NZ_INLINE size_t nz_subset_count(const struct nz_cloud *tree, const uint32_t *subset,
                                 const struct nz_node *node) {
    if (!subset)
        return node->count;
    const uint32_t value = subset[node - tree->nodes];
    return nz_is_leaf(node) ? nz_bit_count(value) : value;
}

/* Those of `lanes` whose ids the mask shows. */
static inline uint32_t nz_shown_among(const uint8_t *mask, const uint32_t *ids, uint32_t lanes) {
    uint32_t shown = 0;
    for (; lanes; lanes &= lanes - 1)
        shown |= (uint32_t)(mask[ids[nz_lowest_bit(lanes)]] != 0) << nz_lowest_bit(lanes);
    return shown;
}

struct nz_mask_summary {
    const uint8_t *mask;
    uint32_t *subset;
};

static inline void nz_mask_leaf(void *context, const struct nz_cloud *tree, size_t node) {
    const struct nz_mask_summary *summary = context;
    const struct nz_node *leaf = &tree->nodes[node];
    const uint32_t remaining = tree->live ? tree->live[node] : nz_first_bits(leaf->count);
    const uint32_t *ids = tree->ids + leaf->begin;
    uint32_t shown = 0;
    for (size_t i = leaf->count; i-- > 0;)
        shown = 2 * shown + (summary->mask[ids[i]] != 0);
    summary->subset[node] = shown & remaining;
}

static inline void nz_mask_parent(void *context, const struct nz_cloud *tree, size_t node,
                                  size_t first, size_t count) {
    uint32_t *subset = ((const struct nz_mask_summary *)context)->subset;
    subset[node] = 0;
    for (size_t child = first; child < first + count; child++)
        subset[node] += (uint32_t)nz_subset_count(tree, subset, tree->nodes + child);
}

/* Fills the summary of the points that remain in the tree and that the mask shows. */
static inline void nz_summarise_mask(const struct nz_cloud *tree, struct nz_mask_summary summary) {
    nz_summarise(tree, (struct nz_summariser){nz_mask_leaf, nz_mask_parent}, &summary);
}

#endif
