/* Radius searches within a search that has been started. The radii have been checked. */
#ifndef NZ_WITHIN_H
#define NZ_WITHIN_H

#include "api/search.h"

/* Counts up to `most` for every query. Returns false if memory runs out or the call is cancelled.
 */
bool nz_fill_counts(struct nz_search *search, nearz_radii radii, size_t most, int64_t *counts);

/* Lists `rows` of the queries from `first` on. `counts` are those rows' own, or NULL if they are
 * not known. The result starts zeroed, and has to be freed even on failure. */
nearz_status nz_fill_lists(struct nz_search *search, nearz_radii radii, size_t first, size_t rows,
                           const int64_t *counts, nearz_lists *result);

#endif
