/* A tree that takes changes.
 *
 * New points form subtrees of their own at the end of the tree's arrays, and one more family on top
 * joins them, so searches see a single tree. Each subtree covers a range of rows, and is several
 * times larger than the next: a new one absorbs those before it until that holds again. Removed
 * points only lose their bit in the tree's `live`. */
#ifndef NZ_BUILD_FOREST_H
#define NZ_BUILD_FOREST_H

#include "build/build.h"

struct nz_subtree {
    struct nz_node root;
    uint32_t live;
    size_t first_node, end_node;
};

struct nz_forest {
    struct nz_subtree subtrees[NZ_FANOUT];
    size_t count;
    size_t coord_bytes;
    char *boxes;         /* one per subtree */
    uint32_t *positions; /* by row: its position in the tree */
    uint32_t *live;
};

/* Takes over a tree that was built, with room to spare, from all of `rows`; `box` is around it. */
bool nz_forest_start(struct nz_forest *forest, struct nz_cloud *tree, const struct nz_cloud *rows,
                     size_t coord_bytes, const double *box);

/* The first row of the subtree that `added` more rows would be part of. The first subtree is never
 * absorbed. */
size_t nz_forest_merge_point(const struct nz_forest *forest, size_t added);

/* Makes one subtree of the source, which is the mapped `rows` from a merge point on. If memory runs
 * out, it returns false and has changed nothing. */
bool nz_forest_merge(struct nz_forest *forest, struct nz_cloud *tree, const struct nz_cloud *rows,
                     const struct nz_source *source, enum nz_cuts cuts);

/* After removals, nz_forest_join must follow. */
void nz_forest_remove(struct nz_forest *forest, const struct nz_cloud *tree, size_t row);
void nz_forest_join(const struct nz_forest *forest, struct nz_cloud *tree);

void nz_forest_free(struct nz_forest *forest);

#endif
