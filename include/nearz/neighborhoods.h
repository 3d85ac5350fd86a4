/* Handing each query's neighbours to a callback as they are found, without storing them all. */
#ifndef NEARZ_NEIGHBORHOODS_H
#define NEARZ_NEIGHBORHOODS_H

#include <nearz/search.h>

NEARZ_BEGIN_DECLARATIONS

typedef struct nearz_neighborhood {
    size_t query; /* its row among the queries, or its id if it is one of the index's points */
    size_t count;
    const int64_t *ids;
    const double *distances; /* NULL if they are omitted; float32 results are widened exactly */
} nearz_neighborhood;

/* Gets a few finished neighbourhoods, which are valid until it returns. Return nonzero to cancel.
 *
 * It runs on several threads at once. `thread` is below the most threads that the search may use,
 * and no two calls have the same one at the same time, so it can index per-thread memory. Threads
 * other than the caller's have 1 MiB of stack. */
typedef int (*nearz_reducer)(void *context, const nearz_neighborhood *neighborhoods, size_t count,
                             unsigned thread);

/* Hands each query's neighbourhood to `reducer`, once. Queries come in no fixed order, but each
 * neighbourhood is the same for any engine and any number of threads.
 *
 * A neighbourhood is the `k` nearest points within `options->max_distance`, nearest first. With
 * k = 0, it is all the points within that distance, in `options->order`. If `queries` is NULL, they
 * are the index's own remaining points, and `self` applies. search.h says how it can fail. */
NEARZ_API nearz_status nearz_for_each_neighborhood(const nearz_index *index,
                                                   const nearz_points *queries, size_t k,
                                                   nearz_self self,
                                                   const nearz_search_options *options,
                                                   nearz_reducer reducer, void *context);

NEARZ_END_DECLARATIONS

#endif
