/* Finds the neighbours within one group of a neighbour list, and stores its rows. */
#ifndef NZ_JOBS_GROUP_SEARCH_H
#define NZ_JOBS_GROUP_SEARCH_H

#include "index/index.h"
#include "jobs/lattice.h"
#include "jobs/pair_store.h"

/* What all the groups of a call share. The points are finite, and their distances are in range. */
struct nz_list_job {
    const nearz_points *points;
    size_t k;
    double radius;
    bool half; /* by radius alone; a list of the k nearest is halved once it is complete */
    bool tiny; /* whether any coordinate is, as first_beyond means it */
    nz_engine_chooser *choose_engine;
    struct nz_pair_store store;
    atomic_size_t too_far; /* the first point whose shifts overflow, or SIZE_MAX */
};

struct nz_group {
    struct nz_list_job *job;
    const int32_t *members; /* the ids of its points, rising; there is at least one */
    size_t count;
    /* It may use this many of the store's workers, from the first one on. */
    unsigned first_thread, threads;
};

/* Both return false once the call is stopped. The first is for a group without periodic vectors. */
bool nz_search_open_group(const struct nz_group *group);
bool nz_search_periodic_group(const struct nz_group *group, const struct nz_lattice *lattice);

#endif
