/* A question, as the kernels see it: the points, the queries, and how far to look. What is
 * particular to one kind of question is in that kind's own header, such as nearest.h. */
#ifndef NZ_KERNELS_QUESTION_H
#define NZ_KERNELS_QUESTION_H

#include "layout/cloud.h"
#include "layout/space.h"

#include <stdatomic.h>

/* What becomes of a query's own point, if the queries are the index's points. */
enum nz_self {
    NZ_SELF_UNKNOWN, /* it is a point like any other */
    NZ_SELF_LEFT_OUT,
    NZ_SELF_FIRST,
    NZ_SELF_PAIRED, /* only higher ids count, and a hidden query finds nothing */
    /* Likewise, but queries go by their position in the tree, which lets a walk skip half of it. */
    NZ_SELF_PAIRED_BY_POSITION,
};

/* Queries and distances have the type of the arithmetic. Limits are unrooted and inclusive. */
struct nz_question {
    const struct nz_question_kernels *kernels;
    const void *parameters; /* of the type that those kernels expect */

    const struct nz_cloud *points;
    const struct nz_space *space;
    const uint8_t *mask;   /* by id, zero for a hidden point; may be NULL */
    const uint32_t *shown; /* a subset's summary (layout/summary.h); may be NULL */
    bool summarised;       /* whether `shown` allows for the mask, and not only for removals */

    /* The queries are `count` of `rows`, or else those of `ordered` with ids from `first_id` on.
     * The first one's result is row `first_row`. */
    const void *rows;
    const struct nz_cloud *ordered;
    size_t first_id, count, first_row;
    size_t first_position; /* in a scan of its own points, `count` goes by rows from this one */
    enum nz_self self;

    double limit;

    /* If not 0, only so many of the nearest points are of use to each query, so a scan may drop a
     * point as soon as it knows of that many nearer ones. */
    size_t wanted;
    void *candidates; /* for a scan: what the pass in search/mutual.h has left, or NULL */
};

NZ_INLINE size_t nz_result_row(const struct nz_question *question, size_t query) {
    return query - question->first_id + question->first_row;
}

/* Where one query's neighbours are written. */
struct nz_row {
    int64_t *ids;
    void *distances; /* NULL if they are omitted */
};

/* Takes one thread's rows in place of the caller's arrays, for the neighbourhood stream. It also
 * owns the memory for them, as kernels allocate nothing. If memory runs out, it cancels the call
 * and returns NULL. */
struct nz_sink {
    /* Room for the `count` neighbours of one result row. All earlier rows must be written. */
    struct nz_row (*reserve)(struct nz_sink *sink, size_t row, size_t count);
    /* Scratch for a list that outgrew the worker's own. It replaces any that was given before. */
    void *(*more_scratch)(struct nz_sink *sink, size_t bytes);
    /* Hands on the rows that have been written. */
    void (*flush)(struct nz_sink *sink);
};

/* One thread's part in a search. */
struct nz_worker {
    _Alignas(NZ_LINE) void *scratch;

    struct nz_sink *sink; /* may be NULL */
    size_t work;          /* coordinates compared so far */
    size_t next_poll;     /* at this much work */
    size_t answered;      /* queries since the last poll */
    /* Reports progress and sets `next_poll`. It may also give the question a summary of its mask.
     * Returns false to stop, and then does so whenever it is called again. */
    bool (*poll)(struct nz_worker *worker);
    void *context; /* for `poll` */
};

/* Kernels call this often, and give up if it returns false. */
NZ_INLINE bool nz_worker_poll(struct nz_worker *worker) {
    return !NZ_UNLIKELY(worker->work >= worker->next_poll) || worker->poll(worker);
}

typedef void nz_range_kernel(const struct nz_question *question, struct nz_worker *worker,
                             size_t begin, size_t end);

/* How far a query of a scan still has to look. */
struct nz_limit {
    double distance; /* minus infinity once it needs nothing more */
    bool ties_lose;  /* a point at that very distance is of no use if it comes later in the scan */
};

/* What a scan does with the points that it finds. It takes a group of queries at a time, numbered
 * from 0, and keeps their findings in `state`. */
struct nz_collector {
    /* The bytes of state for that many queries. */
    size_t (*scratch)(const struct nz_question *question, size_t queries);
    /* Starts the queries that have those ids, and writes each one's first limit. */
    void (*start)(const struct nz_question *question, void *state, const size_t *ids,
                  size_t queries, double *limits);
    /* Takes the chosen lanes of OFFER_VECTORS vectors of distances. There is at least one, and all
     * are shown and within the query's limit. */
    struct nz_limit (*offer)(const struct nz_question *question, void *state, size_t query,
                             const void *distances, const uint32_t *ids, uint32_t lanes);
    /* Brings a limit that lags behind the offers up to date. NULL if limits do not shrink. */
    struct nz_limit (*tighten)(void *state, size_t query);
    /* Takes in what another thread found for the same queries. */
    void (*merge)(const struct nz_question *question, void *state, void *other);
    /* Writes the results. */
    void (*finish)(const struct nz_question *question, void *state, struct nz_worker *worker);
};

/* One kind of question, on each engine. */
struct nz_question_kernels {
    /* On a tree: */
    size_t (*scratch)(const struct nz_question *question);
    nz_range_kernel *rows;   /* answers those of `rows`; NULL if queries must be ordered */
    nz_range_kernel *leaves; /* answers the queries in the leaves among those nodes of `ordered` */
    bool relays;             /* whether even a few queries gain from being ordered */

    /* In a scan: */
    struct nz_collector collector;
};

#endif
