/* Points that are hidden or removed. */
#ifndef NZ_MASK_H
#define NZ_MASK_H

#include "kernels/job.h"

#include <string.h>

/* Those of `lanes` whose ids the mask shows. */
static inline uint32_t shown_among(const uint8_t *mask, const uint32_t *ids, uint32_t lanes) {
    uint32_t shown = 0;
    for (; lanes; lanes &= lanes - 1)
        shown |= (uint32_t)(mask[ids[nz_lowest_bit(lanes)]] != 0) << nz_lowest_bit(lanes);
    return shown;
}

/* Those of `lanes` that are points of the leaf, and shown. */
NZ_INLINE uint32_t shown_in_leaf(const struct nz_job *job, const struct nz_node *leaf,
                                 uint32_t lanes) {
    lanes &= nz_first_bits(leaf->count);
    if (NZ_UNLIKELY(job->shown))
        lanes &= job->shown[leaf - job->points->nodes];
    if (NZ_UNLIKELY(job->mask) && !job->summarised)
        lanes = shown_among(job->mask, job->points->ids + leaf->begin, lanes);
    return lanes;
}

/* A bit for each of `count` rows of a flat cloud that is shown. */
NZ_INLINE uint32_t shown_rows(const struct nz_job *job, size_t first, size_t count) {
    const struct nz_cloud *flat = job->points;
    uint32_t shown = nz_first_bits(count);
    for (size_t i = 0; job->mask && i < count; i++)
        shown &= ~((uint32_t)!job->mask[nz_row_id(flat, first + i)] << i);
    for (size_t i = 0; flat->row_live && i < count; i += 8) {
        uint64_t bytes = 0; /* Each is 0 or 1, and the product lines them up in its top byte. */
        memcpy(&bytes, flat->row_live + first + i, sizeof bytes);
        shown &= ~(
            (uint32_t)((~bytes & UINT64_C(0x0101010101010101)) * UINT64_C(0x0102040810204080) >> 56)
            << i);
    }
    return shown;
}

NZ_INLINE bool all_hidden(const struct nz_job *job, const struct nz_node *node) {
    return NZ_UNLIKELY(job->shown) && !job->shown[node - job->points->nodes];
}

NZ_INLINE bool knows_shown_counts(const struct nz_job *job) {
    return !job->mask || job->summarised;
}

NZ_INLINE size_t count_shown(const struct nz_cloud *tree, const uint32_t *shown,
                             const struct nz_node *node) {
    if (!shown)
        return node->count;
    return nz_is_leaf(node) ? nz_bit_count(shown[node - tree->nodes]) : shown[node - tree->nodes];
}

/* Whether a query is one of the index's points, and is itself hidden. */
NZ_INLINE bool query_hidden(const struct nz_job *job, size_t query) {
    if (job->self == NZ_SELF_UNKNOWN || !job->mask)
        return false;
    return !job->mask[job->self == NZ_SELF_PAIRED_BY_PLACE ? job->points->ids[query] : query];
}

/* Fills a summary like the tree's `live`, of the points that are also shown. */
static inline void summarise_mask(const struct nz_cloud *tree, const uint8_t *mask,
                                  uint32_t *shown) {
    for (size_t i = 0; i < tree->node_count; i++) {
        const struct nz_node *node = &tree->nodes[i];
        if (nz_is_leaf(node)) {
            shown[i] = shown_among(mask, tree->ids + node->begin,
                                   tree->live ? tree->live[i] : nz_first_bits(node->count));
            continue;
        }
        const struct nz_node *children = tree->nodes + nz_family_first(node->children);
        shown[i] = 0;
        for (size_t child = 0; child < nz_family_size(node->children); child++)
            shown[i] += (uint32_t)count_shown(tree, shown, children + child);
    }
}

#endif
