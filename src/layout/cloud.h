/* How points lie in memory. Builders write this layout and kernels read it. */
#ifndef NZ_LAYOUT_CLOUD_H
#define NZ_LAYOUT_CLOUD_H

#include "base/common.h"

#include <nearz/common.h>

enum {
    NZ_LEAF = 32,   /* the most points in a leaf */
    NZ_FANOUT = 16, /* the most children of a node */
    NZ_MAX_DEPTH = 96,
};

/* The children of a node, which are consecutive: the first one's number * NZ_FANOUT + count - 1. */
typedef uint32_t nz_family;

struct nz_node {
    uint32_t begin, count; /* its points, by position */
    uint32_t least_id;
    nz_family children; /* unused in a leaf */
};

/* The integers that stand for coordinates in the scan's filter. */
enum nz_coding {
    NZ_UNCODED,
    NZ_CODES_16,
    NZ_CODES_8, /* for processors that sum products of bytes in 32 bits */
    NZ_CODES_7, /* bytes that are small enough for their products to be summed in 16 bits */
};

/* kernels/scan/codes.h has the layout, which depends on the instruction set. */
struct nz_codes {
    enum nz_coding coding;
    bool products; /* whether they bound inner products rather than Euclidean distances */
    int bias;      /* what is added to each of a point's codes */
    double scale;
    double *centre;
    void *blocks; /* NULL where a scan codes each block as it comes to it */
    size_t bytes;
};

/* A tree or a flat list of points.
 *
 * In a tree, a leaf of c points from position b starts at coords + b * dims and is stored by axis:
 * c first coordinates, then c second ones, and so on. A family of c nodes from number f has its
 * boxes at boxes + f * 2 * dims in the same way: dims columns of c lower bounds, then dims columns
 * of upper bounds. Children come before their parents.
 *
 * A flat cloud has no nodes: its coords are the input's rows. */
struct nz_cloud {
    size_t count, dims;
    size_t id_count; /* the ids given out, and the marker of a missing neighbour */
    size_t capacity, node_capacity;
    bool borrowed; /* whether coords, ids, nodes and boxes belong to someone else */
    void *coords;

    uint32_t *ids;
    struct nz_node *nodes;
    void *boxes;
    size_t node_count;
    nz_family top;

    /* Of a flat cloud: */
    nearz_type row_type;
    double *norms;             /* if not NULL, each row is divided by its norm when read */
    const uint32_t *selection; /* if not NULL, the cloud is only these rows of coords and norms */
    struct nz_codes codes;

    /* These are NULL until the index is changed, and belong to its record of changes. Removed
     * points keep their positions. */
    const uint32_t *live;    /* of a tree: the remaining points, as a subset (summary.h) */
    const uint32_t *row_ids; /* of a flat cloud, rising */
    const uint8_t *row_live;
};

NZ_INLINE size_t nz_row_id(const struct nz_cloud *flat, size_t row) {
    return flat->row_ids ? flat->row_ids[row] : row;
}

/* The first row whose id is at least `id`. Ids rise by at least one a row, so the distance from the
 * first id and from the last one narrow the binary search; without gaps they leave a single row. */
NZ_INLINE size_t nz_row_from_id(const struct nz_cloud *flat, size_t id) {
    if (!flat->row_ids || !flat->count || id <= flat->row_ids[0])
        return flat->row_ids ? 0 : id;
    size_t low = flat->count - nz_min(flat->row_ids[flat->count - 1] + 1 -
                                          nz_min(id, flat->row_ids[flat->count - 1] + 1),
                                      flat->count);
    for (size_t high = nz_min(id - flat->row_ids[0], flat->count); low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (flat->row_ids[middle] < id)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

NZ_INLINE nz_family nz_family_of(size_t first, size_t size) {
    return (nz_family)(first * NZ_FANOUT + size - 1);
}

NZ_INLINE size_t nz_family_first(nz_family family) {
    return family / NZ_FANOUT;
}

NZ_INLINE size_t nz_family_size(nz_family family) {
    return family % NZ_FANOUT + 1;
}

NZ_INLINE bool nz_is_leaf(const struct nz_node *node) {
    return node->count <= NZ_LEAF;
}

#endif
