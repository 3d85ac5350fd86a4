/* Nearest neighbours within a search that has been started. */
#ifndef NZ_NEAREST_H
#define NZ_NEAREST_H

#include "api/search.h"

nearz_status nz_check_table(const struct nz_search *search, const nearz_table *table);

/* Fills a valid table for the search's queries from `first` on. Returns false if memory runs out or
 * the call is cancelled. */
bool nz_fill_table(struct nz_search *search, enum nz_self self, size_t first,
                   const nearz_table *table);

#endif
