/* Shows users an index's tree. */
#include "index/change.h"

struct listing {
    const nearz_index *index;
    nearz_node *nodes;
    double *boxes;
    size_t count;
};

static void list_family(struct listing *listing, nz_family family, int64_t depth) {
    const struct nz_cloud *tree = &listing->index->cloud;
    const size_t first = nz_family_first(family);
    const size_t size = nz_family_size(family);
    const nearz_points boxes = {tree->boxes, 0, 0, listing->index->stored_type};
    for (size_t i = 0; i < size; i++) {
        const struct nz_node *node = &tree->nodes[first + i];
        const size_t place = listing->count++;
        if (listing->nodes)
            listing->nodes[place] =
                (nearz_node){depth, node->begin, node->count,
                             nz_is_leaf(node) ? 0 : (int64_t)nz_family_size(node->children)};
        for (size_t bound = 0; listing->boxes && bound < 2 * tree->dims; bound++)
            listing->boxes[place * 2 * tree->dims + bound] =
                nz_value_at(&boxes, first * 2 * tree->dims + bound * size + i);
        if (!nz_is_leaf(node))
            list_family(listing, node->children, depth + 1);
    }
}

nearz_status nz_describe_tree(const nearz_index *index, size_t *count, nearz_node *nodes,
                              double *boxes, int64_t *order) {
    const struct nz_cloud *tree = &index->cloud;
    *count = 0;
    if (!tree->nodes || nz_index_count(index) != tree->count)
        return NEARZ_OK;
    const nearz_status status = nz_index_catch_up(index);
    if (status)
        return status;
    struct listing listing = {index, nodes, boxes, 0};
    if (tree->count > NZ_LEAF) { /* The tree keeps no node for its root, unless that is a leaf. */
        listing.count = 1;
        if (nodes)
            *nodes = (nearz_node){0, 0, (int64_t)tree->count, (int64_t)nz_family_size(tree->top)};
        if (boxes)
            memcpy(boxes, index->extent.box, 2 * tree->dims * sizeof *boxes);
    }
    list_family(&listing, tree->top, (int64_t)listing.count);
    for (size_t i = 0; order && i < tree->count; i++)
        order[i] = tree->ids[i];
    *count = listing.count;
    return NEARZ_OK;
}
