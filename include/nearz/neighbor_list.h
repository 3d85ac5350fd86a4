/* Neighbour lists for crystals, molecules and batches of them. docs/neighbor-lists.md has more.
 *
 * The vector of a pair is points[second] - points[first] + shifts * cell. Each component is summed
 * exactly and rounded once, and the distance is that vector's Euclidean length. Every periodic
 * image counts, a point's own included. */
#ifndef NEARZ_NEIGHBOR_LIST_H
#define NEARZ_NEIGHBOR_LIST_H

#include <nearz/common.h>

#include <math.h> /* for INFINITY, which stands for no radius */

#define NEARZ_MAX_CELL_DIMS 8

NEARZ_BEGIN_DECLARATIONS

typedef struct nearz_neighbor_options {
    size_t size;
    double radius; /* inclusive */
    size_t k;      /* list only the k nearest within the radius or, with 0, all of them */
    /* List a pair but not its mirror image (second, first, -shifts). Where both would be listed,
     * the one that stays has first < second or, for a point's own image, a positive first nonzero
     * shift. */
    int half;

    /* NULL, or a number from 0 for each point. Pairs never cross groups. */
    const int64_t *groups;

    /* NULL for open space, or `dims` vectors of `dims` values for each cell. */
    const void *cells;
    nearz_type cell_type;
    size_t cell_count; /* one for each group, or 0 if all groups share one cell */
    /* NULL if all of a cell's vectors are periodic, or rows of `dims` flags. */
    const uint8_t *periodic;
    size_t periodic_count; /* a row for each group, or 0 if all groups share one row */

    unsigned threads;        /* 0 stands for nearz_default_threads() */
    nearz_progress progress; /* counts points */
    void *progress_context;
} nearz_neighbor_options;

/* Fills options of `size` bytes with the defaults: a full list of one group in open space, with
 * no radius and no k. Cells are NEARZ_FLOAT64. */
NEARZ_API void nearz_neighbor_options_init(nearz_neighbor_options *options, size_t size);

/* Returns those defaults. */
static inline nearz_neighbor_options nearz_neighbor_defaults(void) {
    nearz_neighbor_options options;
    nearz_neighbor_options_init(&options, sizeof options);
    return options;
}

/* Pairs in order of first, then of distance, then of second, and then of shifts. The library
 * allocates the arrays; give each to nearz_free(), or the whole to nearz_neighbor_pairs_free(). */
typedef struct nearz_neighbor_pairs {
    size_t count;
    int64_t *first, *second;
    int32_t *shifts; /* `dims` for each pair, or NULL if there are no cells */
    void *distances;
    nearz_type type; /* of the distances: NEARZ_FLOAT32 if the points and any cells are */
} nearz_neighbor_pairs;

/* Lists the neighbours of every point. After a failure the result has no arrays.
 *
 * Fails with NEARZ_ERROR_VALUE for NaN or infinity, a group without a cell, or periodic vectors
 * that are not independent; with NEARZ_ERROR_RANGE if distances or shifts would overflow; with
 * NEARZ_ERROR_LIMIT past NEARZ_MAX_POINTS or NEARZ_MAX_CELL_DIMS; and with NEARZ_ERROR_MEMORY for a
 * result beyond the free memory. */
NEARZ_API nearz_status nearz_neighbor_list(const nearz_points *points,
                                           const nearz_neighbor_options *options,
                                           nearz_neighbor_pairs *result);

/* Frees a result's arrays and empties it. Accepts NULL. */
NEARZ_API void nearz_neighbor_pairs_free(nearz_neighbor_pairs *pairs);

NEARZ_END_DECLARATIONS

#endif
