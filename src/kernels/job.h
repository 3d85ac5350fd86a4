/* A search, as the kernels see it. */
#ifndef NZ_JOB_H
#define NZ_JOB_H

#include "base/watch.h"
#include "kernels/cloud.h"

enum nz_norm { NZ_L2, NZ_L1, NZ_LINF, NZ_LP };

/* From an unrooted distance to the one that is reported. */
enum nz_report {
    NZ_REPORT_ROOT,
    NZ_REPORT_SAME,
    NZ_REPORT_HALF,
    NZ_REPORT_ARC,        /* from a squared chord to metres on the Earth */
    NZ_REPORT_ARC_SINGLE, /* the same, rounded to float */
};

struct nz_space {
    size_t dims;
    enum nz_norm norm;
    enum nz_report report;
    double p;
    /* For LP: a distance beyond this may come out as anything else beyond it. */
    double horizon;
    /* One per axis and infinite on open ones, of the arithmetic's type; NULL if all are open.
     * Coordinates lie between 0 and their period. */
    const void *periods;
};

enum nz_question {
    NZ_NEAREST,
    NZ_COUNT, /* points within a radius */
    NZ_LIST,  /* the same points, once they have been counted */
    NZ_TALLY, /* pairs within each of several radii */
};

/* What becomes of a query's own point, if the queries are the index's points. */
enum nz_self {
    NZ_SELF_UNKNOWN, /* it is a point like any other */
    NZ_SELF_LEFT_OUT,
    NZ_SELF_FIRST,
    NZ_SELF_PAIRED, /* only higher ids count, and a hidden query finds nothing */
    /* Likewise with positions in a tree for the queries' ids and rows, which halves the work. */
    NZ_SELF_PAIRED_BY_PLACE,
};

enum nz_list_order { NZ_BY_DISTANCE, NZ_BY_ID, NZ_AS_FOUND };

/* Sums are of integers, so that they do not depend on the order in which pairs are met. */
struct nz_tally {
    const double *steps; /* rising limits, the last of which is the job's */
    /* By id, by row and by node. A pair counts as the product of its weights, or as 1 if NULL. */
    const int64_t *weights, *query_weights, *node_weights;
    uint64_t (*sums)[2]; /* 128 bits, low word first, for the first step that holds a pair */
};

/* Queries and distances have the arithmetic's type. Limits are unrooted and inclusive. */
struct nz_job {
    enum nz_question question;
    const struct nz_cloud *points;
    const struct nz_space *space;
    const uint8_t *mask;   /* by id, zero for a hidden point; may be NULL */
    const uint32_t *shown; /* as a tree's `live` is; may be NULL */
    bool summarised;       /* whether `shown` allows for the mask too */

    /* The queries are `count` of `rows`, or else those of `ordered` with ids from `first_id` on.
     * The first one's result is row `first_row`. */
    const void *rows;
    const struct nz_cloud *ordered;
    size_t first_id, count, first_row;
    size_t first_place; /* in a scan of its own points, `count` goes by rows from this one */
    enum nz_self self;

    double limit;
    const double *radii; /* if not NULL, a reported distance for each row in place of `limit` */
    /* NEAREST: how many to find, self included, from 1 to all. COUNT: where counting may stop.
     * LIST: the longest row. TALLY: the number of steps. */
    size_t wanted;

    void *distances; /* may be NULL in a LIST */
    int64_t *ids;
    size_t k;               /* NEAREST: slots in a row */
    int64_t *counts;        /* COUNT: by row */
    const int64_t *offsets; /* LIST: where each row begins */
    enum nz_list_order order;
    const struct nz_tally *tally;
};

/* One thread's part in a search. */
struct nz_worker {
    _Alignas(NZ_LINE) void *scratch;
    struct nz_watch *watch;
    size_t work;      /* coordinates compared so far */
    size_t next_poll; /* at this much work */
    size_t answered;  /* queries that the watch has not heard of yet */
    size_t counted;   /* the sum of the counts that it has written */
    bool miscounted;  /* a list did not have the length that its offsets gave it */
};

enum { NZ_WORK_BETWEEN_POLLS = 1 << 21 };

NZ_INLINE void nz_worker_report(struct nz_worker *worker) {
    nz_watch_advance(worker->watch, worker->answered);
    worker->answered = 0;
}

/* Polls now and then. Returns false once the call is cancelled. */
NZ_INLINE bool nz_worker_poll(struct nz_worker *worker) {
    if (worker->work < worker->next_poll)
        return true;
    nz_worker_report(worker);
    if (!nz_watch_poll(worker->watch))
        return false;
    worker->next_poll = worker->work + NZ_WORK_BETWEEN_POLLS;
    return true;
}

NZ_INLINE size_t result_row(const struct nz_job *job, size_t query) {
    return query - job->first_id + job->first_row;
}

#endif
