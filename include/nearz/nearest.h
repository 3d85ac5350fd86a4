/* The k nearest neighbours. search.h says how any search can fail. */
#ifndef NEARZ_NEAREST_H
#define NEARZ_NEAREST_H

#include <nearz/search.h>

NEARZ_BEGIN_DECLARATIONS

/* The caller's arrays for a result: `rows` rows of `k` slots each, nearest first. A slot with no
 * neighbour gets the distance infinity and the id nearz_index_id_count(). */
typedef struct nearz_table {
    void *distances;
    int64_t *ids;
    size_t rows;
    size_t k;
    nearz_type type; /* of the distances, as nearz_result_type() gives it */
} nearz_table;

/* Finds the k nearest points to each query; `result->rows` must be the number of queries.
 *
 * One query on an unchanged tree allocates nothing if it has no mask, k is at most 64, there are at
 * most 512 dimensions, and it needs no float64 copy of the index (see docs/exactness.md). Fails
 * with NEARZ_ERROR_LIMIT if the table is too large to address.
 */
NEARZ_API nearz_status nearz_query(const nearz_index *index, const nearz_points *queries,
                                   const nearz_search_options *options, const nearz_table *result);

/* Finds the k nearest points to each of the index's own points with ids from `first` on, as many as
 * `result` has rows. A removed point's row has no neighbours. Fails as nearz_query() does. */
NEARZ_API nearz_status nearz_graph(const nearz_index *index, nearz_self self, size_t first,
                                   const nearz_search_options *options, const nearz_table *result);

NEARZ_END_DECLARATIONS

#endif
