/* The kernels that make one point's row of a neighbour list. */
#ifndef NZ_KERNELS_LISTS_H
#define NZ_KERNELS_LISTS_H

#include "layout/images.h"
#include "layout/space.h"

/* Kernels work in whole vectors, so each array of a list needs room for this many more entries. */
enum { NZ_LIST_SLACK = 64 };

/* The points or images that may be the neighbours of one of them. */
struct nz_candidates {
    uint32_t own; /* its id, which is never listed */
    bool half;    /* whether lower ids are left out too */
    size_t count;
    uint32_t *ids, *spare_ids;
    void *distances, *spare_distances; /* unrooted, in the type of the arithmetic */
    bool by_id;                        /* whether the ids rise */
    bool tiny;                         /* whether any distance may be tiny (geometry/refine.h) */
    unsigned rows_with_ties;           /* kept from row to row as a hint, which changes no result */
};

/* Limits are unrooted and inclusive, and the space is open and Euclidean. */
struct nz_list_kernels {
    /* Lists those of `count` points that are within the limit. They are stored by axis. */
    void (*scan)(const struct nz_space *space, const void *columns, size_t count, double limit,
                 struct nz_candidates *list);
    /* Double arithmetic only. Measures the listed images, and keeps those within the limit. */
    void (*measure_images)(const struct nz_images *images, double limit,
                           struct nz_candidates *list);
    /* Writes the `keep` nearest in order, with their distances as they are reported. It may write
     * NZ_LIST_SLACK more entries, and leaves the list in no order. */
    void (*write_nearest)(struct nz_candidates *list, size_t keep, double *distances,
                          uint32_t *ids);
};

#endif
