/* Shares a job among threads. */
#ifndef NZ_RUN_H
#define NZ_RUN_H

#include "api/search.h"

struct nz_run {
    struct nz_search *search;
    struct nz_job job; /* from nz_search_job, with at least one query and one point */

    /* If not 0, a count is for lists of this many bytes an entry, and stops once they cannot fit.
     */
    size_t entry_bytes;
    atomic_size_t counted;
    atomic_bool too_large, miscounted;

    nz_range_kernel *kernel;
    size_t count, step;
};

/* Returns false if memory runs out, the call is cancelled or `too_large` is set. */
bool nz_run(struct nz_run *run);

#endif
