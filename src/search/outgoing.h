/* The lightest edges out of components, within a search of the index's own points. */
#ifndef NZ_SEARCH_OUTGOING_H
#define NZ_SEARCH_OUTGOING_H

#include "kernels/outgoing.h"
#include "search/search.h"

/* Searches from every point that must, after which each component but the resting one has its true
 * leader. On a tree, this also updates the nodes' components. Returns false if memory runs out or
 * the call is cancelled. */
bool nz_find_outgoing(struct nz_search *search, const struct nz_outgoing *outgoing);

#endif
