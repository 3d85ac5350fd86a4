#include "build/forest.h"

#include "base/memory.h"
#include "layout/summary.h"

#include <string.h>

/* A larger ratio means fewer subtrees for each search to descend, and more rebuilding. */
enum { RATIO = 8 };

static char *box_of(const struct nz_forest *forest, size_t dims, size_t subtree) {
    return forest->boxes + subtree * 2 * dims * forest->coord_bytes;
}

static void keep_box(const struct nz_forest *forest, size_t dims, size_t subtree,
                     const double *box) {
    void *kept = box_of(forest, dims, subtree);
    for (size_t i = 0; i < 2 * dims; i++) {
        if (forest->coord_bytes == sizeof(float))
            ((float *)kept)[i] = (float)box[i];
        else
            ((double *)kept)[i] = box[i];
    }
}

/* `part` was built from the rows from `first` on, and numbers them from 0. */
static void record_positions(struct nz_forest *forest, struct nz_cloud *tree,
                             const struct nz_cloud *rows, const struct nz_cloud *part,
                             size_t first) {
    for (size_t i = 0; i < part->count; i++) {
        const size_t row = first + part->ids[i];
        forest->positions[row] = (uint32_t)(first + i);
        tree->ids[first + i] = rows->row_ids[row];
    }
}

/* Makes `part` the last subtree, from `first_node` on. It may be the tree itself. */
static void add_subtree(struct nz_forest *forest, struct nz_cloud *tree,
                        const struct nz_cloud *rows, const struct nz_cloud *part, size_t first,
                        size_t first_node) {
    struct nz_subtree *subtree = &forest->subtrees[forest->count++];
    uint32_t *live = forest->live + first_node;
    *subtree = (struct nz_subtree){{(uint32_t)first, (uint32_t)part->count, rows->row_ids[first],
                                    part->top + nz_family_of(first_node, 1)},
                                   0,
                                   first_node,
                                   first_node + part->node_count};
    nz_summarise_mask(part, (struct nz_mask_summary){rows->row_live + first, live});
    for (size_t i = 0; i < nz_family_size(part->top); i++)
        subtree->live +=
            (uint32_t)nz_subset_count(part, live, part->nodes + nz_family_first(part->top) + i);
    if (nz_is_leaf(&subtree->root))
        subtree->live = live[0];
    record_positions(forest, tree, rows, part, first);
    for (size_t i = 0; i < part->node_count; i++) {
        struct nz_node node = part->nodes[i];
        node.begin += (uint32_t)first;
        node.least_id = rows->row_ids[first + node.least_id];
        node.children += nz_is_leaf(&node) ? 0 : nz_family_of(first_node, 1);
        tree->nodes[first_node + i] = node;
    }
    if (nz_is_leaf(&subtree->root)) /* Its only node is the one in the top family. */
        subtree->end_node = first_node;

    nz_forest_join(forest, tree);
}

bool nz_forest_start(struct nz_forest *forest, struct nz_cloud *tree, const struct nz_cloud *rows,
                     size_t coord_bytes, const double *box) {
    forest->coord_bytes = coord_bytes;
    forest->boxes = nz_alloc(2 * tree->dims, NZ_FANOUT * coord_bytes);
    forest->positions = nz_alloc(tree->capacity, sizeof *forest->positions);
    forest->live = nz_alloc(tree->node_capacity, sizeof *forest->live);
    if (!forest->boxes || !forest->positions || !forest->live)
        return false;
    const struct nz_cloud whole = *tree;
    tree->live = forest->live;
    keep_box(forest, tree->dims, 0, box);
    add_subtree(forest, tree, rows, &whole, 0, 0);
    return true;
}

size_t nz_forest_merge_point(const struct nz_forest *forest, size_t added) {
    const struct nz_node *last = &forest->subtrees[forest->count - 1].root;
    size_t first = last->begin + last->count;
    for (size_t i = forest->count; --i > 0;) {
        const struct nz_node *before = &forest->subtrees[i].root;
        /* A few points first fill a leaf of their own, so that nothing larger is rebuilt. */
        if (!nz_is_leaf(before) && (added <= NZ_LEAF || before->count >= RATIO * added))
            break;
        first = before->begin;
        added += before->count;
    }
    return first;
}

/* Writes the leaf straight into the tree, with none of a build's allocations. */
static void merge_leaf(struct nz_forest *forest, struct nz_cloud *tree, const struct nz_cloud *rows,
                       const struct nz_source *source, size_t first, size_t first_node) {
    const size_t count = source->rows.count;
    uint32_t ids[2 * NZ_LEAF] = {0};
    for (uint32_t i = 0; i < NZ_LEAF; i++)
        ids[i] = i;
    struct nz_node leaf = {0, (uint32_t)count, 0, 0};
    const struct nz_cloud part = {.count = count,
                                  .dims = tree->dims,
                                  .ids = ids,
                                  .nodes = &leaf,
                                  .node_count = 1,
                                  .coords = (char *)tree->coords +
                                            first * tree->dims * forest->coord_bytes,
                                  .boxes = box_of(forest, tree->dims, forest->count)};
    source->kernels->fill_tree(&source->rows, &part, part.top, 0);
    add_subtree(forest, tree, rows, &part, first, first_node);
}

bool nz_forest_merge(struct nz_forest *forest, struct nz_cloud *tree, const struct nz_cloud *rows,
                     const struct nz_source *source, enum nz_cuts cuts) {
    const size_t first = rows->count - source->rows.count;
    const size_t row_bytes = tree->dims * forest->coord_bytes;
    size_t kept = forest->count;
    while (forest->subtrees[kept - 1].root.begin >= first)
        kept--;
    const size_t first_node = forest->subtrees[kept - 1].end_node;
    if (source->rows.count <= NZ_LEAF) {
        forest->count = kept;
        merge_leaf(forest, tree, rows, source, first, first_node);
        return true;
    }
    struct nz_cloud part = {0};
    double *box = nz_alloc(2 * tree->dims, sizeof *box);
    bool built = box && nz_box_of_rows(source, box, &(bool){false}) &&
                 nz_build_tree(source, cuts, box, &part);
    if (built && part.node_count > part.count / 4) {
        /* The tree has spare room for only so many nodes. Median cuts always make few enough. */
        nz_cloud_free(&part);
        built = nz_build_tree(source, NZ_CUT_MEDIAN, box, &part);
    }
    if (built) {
        memcpy((char *)tree->coords + first * row_bytes, part.coords, part.count * row_bytes);
        memcpy((char *)tree->boxes + first_node * 2 * row_bytes, part.boxes,
               part.node_count * 2 * row_bytes);
        forest->count = kept;
        keep_box(forest, tree->dims, kept, box);
        add_subtree(forest, tree, rows, &part, first, first_node);
    }
    nz_free(box);
    nz_cloud_free(&part);
    return built;
}

void nz_forest_remove(struct nz_forest *forest, const struct nz_cloud *tree, size_t row) {
    const uint32_t position = forest->positions[row];
    struct nz_subtree *subtree = &forest->subtrees[forest->count - 1];
    while (subtree->root.begin > position)
        subtree--;
    const struct nz_node *node = &subtree->root;
    uint32_t *live = &subtree->live;
    while (!nz_is_leaf(node)) {
        --*live;
        const struct nz_node *children = tree->nodes + nz_family_first(node->children);
        size_t child = 0;
        for (size_t i = 1; i < nz_family_size(node->children); i++)
            child += children[i].begin <= position;
        node = children + child;
        live = forest->live + (node - tree->nodes);
    }
    *live &= ~(UINT32_C(1) << (position - node->begin));
}

NZ_INLINE void join_boxes(const struct nz_forest *forest, size_t dims, const size_t size,
                          char *to) {
    for (size_t bound = 0; bound < 2 * dims; bound++)
        for (size_t i = 0; i < forest->count; i++, to += size)
            memcpy(to, forest->boxes + (i * 2 * dims + bound) * size, size);
}

void nz_forest_join(const struct nz_forest *forest, struct nz_cloud *tree) {
    const size_t first = forest->subtrees[forest->count - 1].end_node;
    if (forest->count == 1 && first > 0) {
        tree->top = forest->subtrees->root.children;
        tree->node_count = first;
        return;
    }
    for (size_t i = 0; i < forest->count; i++) {
        tree->nodes[first + i] = forest->subtrees[i].root;
        forest->live[first + i] = forest->subtrees[i].live;
    }
    char *boxes = (char *)tree->boxes + first * 2 * tree->dims * forest->coord_bytes;
    if (forest->coord_bytes == sizeof(float))
        join_boxes(forest, tree->dims, sizeof(float), boxes);
    else
        join_boxes(forest, tree->dims, sizeof(double), boxes);
    tree->top = nz_family_of(first, forest->count);
    tree->node_count = first + forest->count;
}

void nz_forest_free(struct nz_forest *forest) {
    nz_free(forest->boxes);
    nz_free(forest->positions);
    nz_free(forest->live);
}
