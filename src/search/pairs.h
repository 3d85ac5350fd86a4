/* The pairs of an index's points within a radius, in a search that has been started. */
#ifndef NZ_SEARCH_PAIRS_H
#define NZ_SEARCH_PAIRS_H

#include "search/search.h"

#include <nearz/radius.h>

/* As nearz_pairs(), with the radius and the order checked. The result has to be freed even on
 * failure.
 */
nearz_status nz_list_pairs(struct nz_search *search, double radius, nearz_pair_list *result);

#endif
