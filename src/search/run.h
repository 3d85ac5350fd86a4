/* Runs one question on the index's engine, shared among threads. */
#ifndef NZ_SEARCH_RUN_H
#define NZ_SEARCH_RUN_H

#include "search/search.h"

struct nz_run {
    struct nz_search *search;
    struct nz_question question; /* from nz_search_question */

    /* Rough figures for each query, which decide only how many threads are woken: */
    size_t neighbours;        /* how many it finds */
    size_t extra_nanoseconds; /* spent on its result */

    /* Both may be NULL. The first is called on the calling thread before a worker starts, and
     * returns NULL if memory runs out. The second is called on any thread. */
    struct nz_sink *(*sink_for)(void *context, unsigned thread);
    void (*after_task)(void *context);
    void *context;

    /* Set by nz_run: a task calls `kernel` for `step` of `count` queries, nodes or points. */
    nz_range_kernel *kernel;
    size_t count, step;
};

/* There must be at least one query and one point. Returns false if memory runs out or the call is
 * cancelled. */
bool nz_run(struct nz_run *run);

#endif
