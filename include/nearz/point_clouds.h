/* Surface normals and outliers. search.h says how any search can fail.
 *
 * `queries` may be NULL, which stands for the index's own points, with a row for each id. A hidden
 * point is nobody's neighbour but still has its row. A removed point has no neighbours. */
#ifndef NEARZ_POINT_CLOUDS_H
#define NEARZ_POINT_CLOUDS_H

#include <nearz/search.h>

NEARZ_BEGIN_DECLARATIONS

/* The caller's arrays, with a row for each query. Any of them may be NULL. */
typedef struct nearz_normal_arrays {
    double *normals;     /* of length 1, or NaN with fewer neighbours than dimensions */
    double *eigenvalues; /* one for each dimension, rising, or NaN with no neighbours */
    int64_t *counts;     /* of the neighbours */
} nearz_normal_arrays;

/* Fits a plane, or in two dimensions a line, to each query's neighbours: the `k` nearest within
 * `options->max_distance` or, with k = 0, all within it. A point is one of its own neighbours.
 *
 * The eigenvalues are those of the neighbours' covariance, divided by their count, and the normal
 * is the eigenvector of the least. It faces the point `toward` or, if that is NULL, upward on the
 * last axis. In a periodic box, each point counts as its image nearest to the query.
 *
 * The index must have 2 or 3 dimensions, and the Euclidean or another Minkowski metric. Its points
 * are copied as doubles for the length of the call. */
NEARZ_API nearz_status nearz_normals(const nearz_index *index, const nearz_points *queries,
                                     size_t k, const double *toward,
                                     const nearz_search_options *options,
                                     nearz_normal_arrays result);

/* Writes each query's mean distance to its `k` nearest points within `options->max_distance`, or to
 * as many as there are. With none it is NaN. A point is not one of its own neighbours. */
NEARZ_API nearz_status nearz_mean_distances(const nearz_index *index, const nearz_points *queries,
                                            size_t k, const nearz_search_options *options,
                                            double *means);

NEARZ_END_DECLARATIONS

#endif
