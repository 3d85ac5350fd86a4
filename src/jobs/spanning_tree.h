/* The minimum spanning tree of an index's points. */
#ifndef NZ_JOBS_SPANNING_TREE_H
#define NZ_JOBS_SPANNING_TREE_H

#include "search/search.h"

#include <nearz/radius.h>

/* As nearz_spanning_tree(). On failure, the caller frees whatever `edges` holds. */
nearz_status nz_spanning_tree(struct nz_search *search, size_t min_points, nearz_pair_list *edges);

#endif
