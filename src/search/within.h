/* Counts and lists within a radius, in a search that has been started. The radii and the
 * order have been checked. */
#ifndef NZ_SEARCH_WITHIN_H
#define NZ_SEARCH_WITHIN_H

#include "kernels/radius.h"
#include "search/run.h"

#include <nearz/radius.h>

/* Completes a run's question as one about those radii. It keeps a pointer to `radius`, in which the
 * caller sets whether to count or to list. */
void nz_ask_radius(struct nz_run *run, struct nz_radius *radius, nearz_radii radii);

/* Counts up to `most` for `rows` of the queries from `first` on. Returns false if memory runs out
 * or the call is cancelled. */
bool nz_fill_counts(struct nz_search *search, nearz_radii radii, size_t first, size_t rows,
                    size_t most, int64_t *counts);

/* Turns the counts of `rows` rows into where each row begins, and returns the largest. `counts` may
 * be `offsets + 1`. */
size_t nz_counts_to_offsets(const int64_t *counts, size_t rows, int64_t *offsets);

/* Lists `rows` of the queries from `first` on. `counts` are those rows' own, or NULL if they are
 * not known. The result starts zeroed, and has to be freed even on failure. */
nearz_status nz_fill_lists(struct nz_search *search, nearz_radii radii, size_t first, size_t rows,
                           const int64_t *counts, nearz_lists *result);

/* The same for a run whose question the caller has adjusted. `entry_bytes` is what an entry will
 * cost in all. */
nearz_status nz_list_balls(struct nz_run run, nearz_radii radii, const int64_t *counts,
                           size_t entry_bytes, nearz_lists *result);

/* Fails for a result that does not fit in memory. */
nearz_status nz_refuse_size(size_t entries, size_t bytes_each);

NZ_INLINE size_t nz_distance_bytes(const struct nz_search *search) {
    return search->options.omit_distances ? 0 : search->kernels->geometry->real_bytes;
}

#endif
