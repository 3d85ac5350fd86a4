/* What all searches share: options, queries made ready for the kernels, and workers. */
#ifndef NZ_SEARCH_H
#define NZ_SEARCH_H

#include "api/index.h"

enum { NZ_LOCAL_VALUES = 512, NZ_LOCAL_SCRATCH = 6 << 10 };

/* One call. The local arrays keep a small one free of allocations. */
struct nz_search {
    const nearz_index *index;
    nearz_search_options options;
    const struct nz_search_kernels *kernels;
    nearz_points queries; /* checked, and of the arithmetic's type */
    struct nz_watch watch;

    struct nz_worker *workers;
    unsigned worker_count;
    size_t work; /* of the workers dismissed so far */

    void *converted;
    struct nz_worker local_worker;
    _Alignas(NZ_LINE) char local_scratch[NZ_LOCAL_SCRATCH];
    double local_values[NZ_LOCAL_VALUES];
};

/* `queries` is NULL where the index's own points are the queries; `total` is for progress.
 * On success, the search must be ended or freed. */
nearz_status nz_search_start(struct nz_search *search, const nearz_index *index,
                             const nearz_points *queries, const nearz_search_options *options,
                             size_t total);
nearz_status nz_search_end(struct nz_search *search, bool completed);
void nz_search_free(struct nz_search *search);

/* The team for about `nanoseconds` of work. */
struct nz_team nz_search_team(struct nz_search *search, size_t nanoseconds);

/* Replaces the workers by `count` new ones. */
bool nz_search_hire(struct nz_search *search, unsigned count, size_t scratch_bytes);

NZ_INLINE const void *nz_search_row(const struct nz_search *search, size_t row) {
    return (const char *)search->queries.data +
           row * search->queries.dims * search->kernels->real_bytes;
}

/* Puts `count` queries in the curve's order, as a tree whose ids count from `first`'s row as 0. */
bool nz_search_order(struct nz_search *search, size_t first, size_t count,
                     struct nz_cloud *ordered);

#endif
