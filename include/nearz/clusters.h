/* Clustering by density. search.h says how any search can fail. */
#ifndef NEARZ_CLUSTERS_H
#define NEARZ_CLUSTERS_H

#include <nearz/search.h>

NEARZ_BEGIN_DECLARATIONS

/* Exact DBSCAN or, with min_points = 1, friends-of-friends. Writes a label for each id and, unless
 * `core` is NULL, a 1 or a 0 for whether it is a core point.
 *
 * A core point has at least `min_points` points within `radius`, itself included. Core points that
 * are within the radius of each other are in one cluster, and clusters are numbered from 0 in order
 * of their lowest core id. Any other point takes the lowest label of a core point within the
 * radius, or else -1. Hidden and removed points take no part, and get -1.
 *
 * It needs about 9 bytes a point besides the result, however many pairs are within the radius. */
NEARZ_API nearz_status nearz_clusters(const nearz_index *index, double radius, size_t min_points,
                                      const nearz_search_options *options, int64_t *labels,
                                      uint8_t *core);

NEARZ_END_DECLARATIONS

#endif
