/* The neighbourhood stream. Each thread hands the neighbourhoods that it has finished to a reducer,
 * a few at a time, so a job never stores all the lists.
 *
 * On a tree, nearby queries come together. Which thread gets which queries, and when, is not fixed.
 * So a reducer's result must not depend on that: it writes one row for each query, or adds up
 * integers. */
#ifndef NZ_SEARCH_STREAM_H
#define NZ_SEARCH_STREAM_H

#include "search/search.h"

#include <nearz/neighborhoods.h>

/* What a reducer is given. It is valid until the reducer returns. */
struct nz_batch {
    const nearz_neighborhood *neighborhoods;
    size_t count;
    unsigned thread;
    void *scratch; /* this thread's own, zero at first and kept from batch to batch */
};

/* The search's options give the radius (max_distance), the mask, whether distances are omitted and,
 * where k is 0, the order. */
struct nz_stream {
    size_t k;          /* the most neighbours, or 0 for all within the radius */
    nearz_self self;   /* if the queries are the index's points */
    bool with_removed; /* whether a removed point is then a query too, with no neighbours */

    /* Returns false to stop the search, which then counts as cancelled. */
    bool (*reduce)(void *context, const struct nz_batch *batch);
    /* Called at the end, on the calling thread, for each thread's scratch. May be NULL. */
    void (*gather)(void *context, void *scratch);
    void *context;
    size_t scratch_bytes;
    size_t nanoseconds; /* roughly what reducing one neighbourhood takes */
};

/* Streams `count` of the search's queries from `first` on. */
nearz_status nz_stream_neighborhoods(struct nz_search *search, const struct nz_stream *stream,
                                     size_t first, size_t count);

#endif
