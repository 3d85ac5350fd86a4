/* Shares a search for nearest neighbours among threads. */
#ifndef NZ_KNN_H
#define NZ_KNN_H

#include "api/search.h"

/* Fills `table` for the search's queries from `first` on or, unless `self` is unknown, for the
 * index's points from that id on. Returns false if memory runs out or the call is cancelled. */
bool nz_knn_run(struct nz_search *search, enum nz_self self, size_t first,
                const nearz_table *table);

#endif
