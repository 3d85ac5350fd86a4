/* DBSCAN, and friends-of-friends. */
#ifndef NZ_JOBS_CLUSTERS_H
#define NZ_JOBS_CLUSTERS_H

#include "search/search.h"

/* As nearz_clusters(), in a search of the index's own points. */
nearz_status nz_find_clusters(struct nz_search *search, double radius, size_t min_points,
                              int64_t *labels, uint8_t *core);

#endif
