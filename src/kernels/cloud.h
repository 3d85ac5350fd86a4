/* How points lie in memory. Builders write this layout and kernels read it. */
#ifndef NZ_CLOUD_H
#define NZ_CLOUD_H

#include "base/common.h"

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

/* Points as small integers, for the scan's filter. codes.h has the layout, which depends on the
 * instruction set. */
struct nz_codes {
    unsigned bits; /* per coordinate: 8 or 16, or 0 if there are no codes */
    double scale;
    double *centre;
    void *blocks;
    size_t bytes;
};

/* A tree or a flat list of points.
 *
 * In a tree, a leaf of c points from position b starts at coords + b * dims and is stored by axis:
 * c first coordinates, then c second ones, and so on. A family of c nodes from number f has its
 * boxes at boxes + f * 2 * dims in the same way: dims columns of c lower bounds, then dims columns
 * of upper bounds. Children come before their parents.
 *
 * A flat cloud has no nodes and no ids: its coords are the input's rows. */
struct nz_cloud {
    size_t count, dims;
    void *coords;

    uint32_t *ids;
    struct nz_node *nodes;
    void *boxes;
    size_t node_count;
    nz_family top;

    double *norms; /* if not NULL, each row of a flat cloud is divided by its norm when read */
    struct nz_codes codes;
};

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
