/* HDBSCAN's clusters, from a spanning tree. */
#ifndef NZ_JOBS_HDBSCAN_H
#define NZ_JOBS_HDBSCAN_H

#include "search/search.h"

#include <nearz/spanning_tree.h>

/* As nearz_hdbscan(), with checked arguments. */
nearz_status nz_hdbscan(struct nz_search *search, const nearz_hdbscan_settings *settings,
                        const nearz_hdbscan_result *result);

#endif
