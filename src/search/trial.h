/* Times a few of a call's own queries on one engine, and throws their results away. */
#ifndef NZ_SEARCH_TRIAL_H
#define NZ_SEARCH_TRIAL_H

#include "search/search.h"

/* What a call asks of each query, as far as that decides its cost. */
struct nz_workload {
    size_t k;      /* the most neighbours, or 0 for all within the radius */
    double radius; /* as it is reported; may be infinite, or NaN if the cost is not known */
};

/* The nanoseconds of one thread that a query takes on the search's tree. It answers about `wanted`
 * of them, spread over all, but gives up after about `budget` nanoseconds: the time is then a lower
 * bound. Returns infinity if memory runs out. */
double nz_time_tree(struct nz_search *search, struct nz_workload workload, size_t wanted,
                    double budget);

/* The same for all of a search's queries on a scan. Writes how far each one had to look. */
double nz_time_scan(struct nz_search *search, struct nz_workload workload, double *radii);

#endif
