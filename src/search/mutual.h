/* A graph needs each dot product for both of its ends. So before the scan of a whole graph, one
 * pass over half of the pairs finds every point's candidates, and the scan only has to measure
 * those. */
#ifndef NZ_SEARCH_MUTUAL_H
#define NZ_SEARCH_MUTUAL_H

#include "search/search.h"

/* Sets the question's `candidates`, which the caller frees, if it is a whole graph and the pass
 * pays. The search must have the team's workers. Returns false if memory runs out or the call is
 * cancelled. */
bool nz_find_candidates(struct nz_search *search, const struct nz_scan_kernels *kernels,
                        struct nz_team team, struct nz_question *question);

#endif
