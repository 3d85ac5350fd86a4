/* Points that a mask hides, or that have been removed. */
#ifndef NZ_KERNELS_COLLECT_MASK_H
#define NZ_KERNELS_COLLECT_MASK_H

#include "kernels/question.h"
#include "layout/summary.h"

#include <string.h>

/* Those of `lanes` that are points of the leaf, and shown. */
NZ_INLINE uint32_t shown_in_leaf(const struct nz_question *question, const struct nz_node *leaf,
                                 uint32_t lanes) {
    lanes &= nz_first_bits(leaf->count);
    if (NZ_UNLIKELY(question->shown))
        lanes &= question->shown[leaf - question->points->nodes];
    if (NZ_UNLIKELY(question->mask) && !question->summarised)
        lanes = nz_shown_among(question->mask, question->points->ids + leaf->begin, lanes);
    return lanes;
}

/* A bit for each of `count` rows of a flat cloud that is shown. */
NZ_INLINE uint32_t shown_rows(const struct nz_question *question, size_t first, size_t count) {
    const struct nz_cloud *flat = question->points;
    uint32_t shown = nz_first_bits(count);
    for (size_t i = 0; question->mask && i < count; i++)
        shown &= ~((uint32_t)!question->mask[nz_row_id(flat, first + i)] << i);
    for (size_t i = 0; flat->row_live && i < count; i += 8) {
        uint64_t bytes = 0;
        memcpy(&bytes, flat->row_live + first + i, sizeof bytes);
        /* Each byte is 0 or 1, and the product lines up their eight bits in its top byte. */
        const uint64_t removed =
            (~bytes & UINT64_C(0x0101010101010101)) * UINT64_C(0x0102040810204080);
        shown &= ~((uint32_t)(removed >> 56) << i);
    }
    return shown;
}

NZ_INLINE bool all_hidden(const struct nz_question *question, const struct nz_node *node) {
    return NZ_UNLIKELY(question->shown) && !question->shown[node - question->points->nodes];
}

/* Whether count_shown is right, so that a node can be counted without visiting its points. */
NZ_INLINE bool knows_shown_counts(const struct nz_question *question) {
    return !question->mask || question->summarised;
}

NZ_INLINE size_t count_shown(const struct nz_question *question, const struct nz_node *node) {
    return nz_subset_count(question->points, question->shown, node);
}

/* Whether a query is one of the index's points, and is itself hidden. */
NZ_INLINE bool query_hidden(const struct nz_question *question, size_t query) {
    if (question->self == NZ_SELF_UNKNOWN || !question->mask)
        return false;
    const bool by_position = question->self == NZ_SELF_PAIRED_BY_POSITION;
    return !question->mask[by_position ? question->points->ids[query] : query];
}

#endif
