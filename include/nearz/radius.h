/* Searches within a radius or a box. search.h says how any search can fail.
 *
 * A point is inside when its distance, as reported, is at most the radius. `queries` may be NULL,
 * which stands for the points of the index, each leaving itself out. */
#ifndef NEARZ_RADIUS_H
#define NEARZ_RADIUS_H

#include <nearz/search.h>

NEARZ_BEGIN_DECLARATIONS

/* One radius for all queries, or one for each. None may be negative or NaN. */
typedef struct nearz_radii {
    const double *values;
    size_t count;
} nearz_radii;

/* Counts the points inside for each query, without listing them. */
NEARZ_API nearz_status nearz_count(const nearz_index *index, const nearz_points *queries,
                                   nearz_radii radii, const nearz_search_options *options,
                                   int64_t *counts);

/* Row r has the entries from offsets[r] up to offsets[r + 1]. The library allocates the arrays;
 * give each to nearz_free(), or the whole to nearz_lists_free(). After a failure there are none. */
typedef struct nearz_lists {
    size_t rows;
    int64_t *offsets;
    int64_t *ids;
    void *distances; /* NULL if they were omitted */
    nearz_type type; /* of the distances, as nearz_result_type() gives it */
} nearz_lists;

/* Lists the points inside for each query. A result beyond the free memory is refused with
 * NEARZ_ERROR_MEMORY before it is allocated. */
NEARZ_API nearz_status nearz_within(const nearz_index *index, const nearz_points *queries,
                                    nearz_radii radii, const nearz_search_options *options,
                                    nearz_lists *result);

/* The same in chunks: lists the queries from `first` on, as many as fit in `max_bytes` but at least
 * one. `counts` is what nearz_count() gave for all the queries, with the same radii and mask; other
 * counts fail with NEARZ_ERROR_ARGUMENT.
 *
 *     for (size_t first = 0; first < queries.count; first += rows) {
 *         if (nearz_within_chunk(index, &queries, radii, counts, first, budget, NULL, &lists)) ...
 *         rows = lists.rows;
 *         ...
 *         nearz_lists_free(&lists);
 *     }
 */
NEARZ_API nearz_status nearz_within_chunk(const nearz_index *index, const nearz_points *queries,
                                          nearz_radii radii, const int64_t *counts, size_t first,
                                          size_t max_bytes, const nearz_search_options *options,
                                          nearz_lists *result);

/* Frees the arrays, and leaves the lists empty. */
NEARZ_API void nearz_lists_free(nearz_lists *lists);

/* Allocated as nearz_lists are. */
typedef struct nearz_pair_list {
    size_t count;
    int64_t *first;
    int64_t *second;
    void *distances;
    nearz_type type;
} nearz_pair_list;

/* Lists each pair of the index's points within `radius` once, with first < second, in order of
 * first and then of second (unless the order is ANY). A mask must show both. Fails as
 * nearz_within() does. */
NEARZ_API nearz_status nearz_pairs(const nearz_index *index, double radius,
                                   const nearz_search_options *options, nearz_pair_list *result);

/* Frees the arrays, and leaves the list empty. */
NEARZ_API void nearz_pair_list_free(nearz_pair_list *pairs);

/* For each radius, in any order, counts the pairs within it: between the index and `others` (for a
 * second index, see nearz_index_points) or, if that is NULL, the pairs that nearz_pairs() lists. */
NEARZ_API nearz_status nearz_count_pairs(const nearz_index *index, const nearz_points *others,
                                         nearz_radii radii, const nearz_search_options *options,
                                         int64_t *counts);

/* The same, with each pair counting as the product of its points' weights. `weights` goes by id and
 * `other_weights` by row of `others`; either may be NULL for weights of 1. Each sum is exact until
 * it is rounded, once, to the nearest double; one beyond the largest double is infinite. Fails with
 * NEARZ_ERROR_VALUE for a weight that is not finite, unless its point is hidden or removed. */
NEARZ_API nearz_status nearz_weigh_pairs(const nearz_index *index, const double *weights,
                                         const nearz_points *others, const double *other_weights,
                                         nearz_radii radii, const nearz_search_options *options,
                                         double *sums);

/* These two give a histogram in place of running totals: each pair counts only for the smallest
 * radius that holds it, and among equal radii for the first. They fail as the two above do. */
NEARZ_API nearz_status nearz_count_pairs_by_bin(const nearz_index *index,
                                                const nearz_points *others, nearz_radii radii,
                                                const nearz_search_options *options,
                                                int64_t *counts);
NEARZ_API nearz_status nearz_weigh_pairs_by_bin(const nearz_index *index, const double *weights,
                                                const nearz_points *others,
                                                const double *other_weights, nearz_radii radii,
                                                const nearz_search_options *options, double *sums);

/* Finds the points whose coordinates are from `low` to `high` on every axis, inclusive, as one row
 * of rising ids without distances. Bounds may be infinite. On a periodic axis and for longitudes
 * they are wrapped, and `low` may exceed `high` to cross the seam; elsewhere that is an error. */
NEARZ_API nearz_status nearz_in_box(const nearz_index *index, const double *low, const double *high,
                                    const nearz_search_options *options, nearz_lists *result);

NEARZ_END_DECLARATIONS

#endif
