/* Nearest neighbours, within a search that has been started. */
#ifndef NZ_SEARCH_NEAREST_H
#define NZ_SEARCH_NEAREST_H

#include "kernels/nearest.h"
#include "search/run.h"

#include <nearz/nearest.h>

/* Completes a run's question as one for the k nearest within the search's max_distance. It keeps a
 * pointer to `nearest`, whose table the caller sets. */
void nz_ask_nearest(struct nz_run *run, struct nz_nearest *nearest, enum nz_self self, size_t k);

/* Fills a valid table for the search's queries from `first` on. Returns false if memory runs out or
 * the call is cancelled. */
bool nz_fill_table(struct nz_search *search, enum nz_self self, size_t first,
                   const nearz_table *table);

/* The same for all the queries, with unrooted distances in the type of the arithmetic. */
bool nz_fill_unrooted(struct nz_search *search, enum nz_self self, const nearz_table *table);

#endif
