/* The points inside a box, in a search that has been started without queries. */
#ifndef NZ_SEARCH_IN_BOX_H
#define NZ_SEARCH_IN_BOX_H

#include "search/search.h"

#include <nearz/radius.h>

/* As nearz_in_box(). The result starts zeroed, and has to be freed even on failure. */
nearz_status nz_find_in_box(struct nz_search *search, const double *low, const double *high,
                            nearz_lists *result);

#endif
