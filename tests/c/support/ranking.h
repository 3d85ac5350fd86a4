/* Every point in order of distance from each query. The answer to any question follows from it. */
#ifndef TEST_RANKING_H
#define TEST_RANKING_H

#include "support/naive.h"

struct ranking {
    const nearz_points *points;
    const nearz_points *queries; /* NULL for the first rows of the points themselves */
    nearz_table table;           /* with no point hidden or left out */
    /* NULL, or whether each id remains. The table may then also rank ids not yet given out. */
    const uint8_t *live;
};

bool is_live(const struct ranking *ranking, size_t id);

/* L1, L2, L-infinity and inner products come from the naive loop. The other metrics come from a
 * search that can prune nothing, of points in the result's type, and a sample is checked against a
 * precise formula.
 */
struct ranking rank_points(struct space space, const nearz_points *points,
                           const nearz_points *queries, size_t rows);

/* The distance of a rank, or of the last if there are too few. 1 if there are no points. */
double ranked_distance(const struct ranking *ranking, size_t row, size_t rank);

struct neighbour {
    int64_t id;
    double distance;
};

/* Writes those that are shown and not the query itself, nearest first. Returns how many. */
size_t ranked_within(const struct ranking *ranking, size_t row, double radius, const uint8_t *mask,
                     struct neighbour *found);

#endif
