/* A scan under a selective mask goes through a cloud of only the points that the mask shows. */
#ifndef NZ_SEARCH_SHOWN_H
#define NZ_SEARCH_SHOWN_H

#include "search/search.h"

/* Fills `shown` if that would repay itself for the question, and otherwise leaves it without a
 * selection. It has its own codes, but reads the index's rows. Returns false if memory runs out or
 * the call is cancelled. Either way, it must be freed. */
bool nz_select_shown(struct nz_search *search, const struct nz_question *question,
                     struct nz_cloud *shown);
void nz_shown_free(struct nz_cloud *shown);

#endif
