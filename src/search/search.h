/* What all searches share: options, queries made ready for the kernels, and workers. */
#ifndef NZ_SEARCH_SEARCH_H
#define NZ_SEARCH_SEARCH_H

#include "index/index.h"

#include <nearz/search.h>

#define NZ_SEARCH_DEFAULTS                                                                         \
    { .size = sizeof(nearz_search_options), .max_distance = INFINITY, .max_count = SIZE_MAX }

/* Room on the stack, which keeps a small search free of allocations. */
enum {
    NZ_LOCAL_VALUES = 512,
    NZ_LOCAL_SCRATCH = 6 << 10,
    NZ_LOCAL_K = 64, /* one query for this many fits in that scratch */
};

/* One call. It may ask the kernels several questions. */
struct nz_search {
    const nearz_index *index; /* may be a companion of the one that was asked */
    nearz_search_options options;
    struct nz_space space;
    const struct nz_kernels *kernels;
    nearz_type result_type;
    bool own;             /* whether the queries are the index's points */
    nearz_points queries; /* mapped, checked and in the type of the arithmetic; no data if `own` */
    struct nz_monitor monitor;

    struct nz_worker *workers;
    unsigned worker_count;
    size_t work; /* coordinates compared by the workers that have been freed */

    /* Kept from one question to the next: */
    struct nz_cloud ordered; /* a tree of some of the queries */
    size_t ordered_first;
    _Atomic(uint32_t *) shown; /* the mask's summary (mask.h) */
    atomic_bool summarising;
    struct nz_cloud shown_tree; /* see shown_tree.h */

    void *widened, *mapped;
    struct nz_worker local_worker;
    _Alignas(NZ_LINE) char local_scratch[NZ_LOCAL_SCRATCH];
    double local_widened[NZ_LOCAL_VALUES], local_mapped[NZ_LOCAL_VALUES];
};

/* The index is on the CPU, and the queries and the mask have its shape. `queries` is NULL where
 * they are the index's own points. On success, the search must be ended. */
nearz_status nz_search_start(struct nz_search *search, const nearz_index *index,
                             const nearz_points *queries, const nearz_search_options *options);

/* Frees the search and returns `status`, unless that is OK and the last report is cancelled. */
nearz_status nz_search_end(struct nz_search *search, nearz_status status);

/* The status of a step that has completed, or else ran out of memory or was cancelled. */
nearz_status nz_search_step(struct nz_search *search, bool completed);

/* The largest unrooted distance that is reported as at most `radius`. */
NZ_INLINE double nz_search_limit(const struct nz_search *search, double radius) {
    return search->kernels->geometry->limit_for(&search->space, radius);
}

/* A question for `count` of the queries from `first` on, with results from row 0. The caller adds
 * its kernels, parameters and limit. */
struct nz_question nz_search_question(struct nz_search *search, size_t first, size_t count);

/* The team for about `nanoseconds` of work. */
struct nz_team nz_search_team(struct nz_search *search, size_t nanoseconds);

/* Replaces the workers by `count` new ones, whose `poll` the caller sets. */
bool nz_search_make_workers(struct nz_search *search, unsigned count, size_t scratch_bytes);

/* Builds a tree of at least one finite point, for this call. On failure it is left empty. */
bool nz_search_build_tree(struct nz_search *search, const nearz_points *points,
                          struct nz_cloud *tree);

/* Makes `search->ordered` a tree of `count` queries from `first` on, with ids from 0. */
bool nz_search_order(struct nz_search *search, size_t first, size_t count);

/* Whether kernels write doubles where the user gets floats, as they do for haversine. */
NZ_INLINE bool nz_search_narrows(const struct nz_search *search) {
    return search->result_type != search->queries.type;
}

#endif
