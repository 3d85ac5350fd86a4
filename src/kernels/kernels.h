/* The functions that loop over points, one table per type and instruction set.
 * Kernels take no locks and allocate nothing. */
#ifndef NZ_KERNELS_H
#define NZ_KERNELS_H

#include "base/watch.h"
#include "kernels/cloud.h"

/* Row-major points. */
struct nz_rows {
    const void *data;
    size_t count, dims;
};

/* How to make Z-values inside a box: each axis is scaled to an integer, and key bit b, counted
 * from the top, is bit `source_bit[b]` of the integer of `axes[source_axis[b]]`. */
enum { NZ_KEY_BITS = 32 };
struct nz_key_plan {
    size_t axis_count;
    struct {
        size_t axis;
        double low, scale;
    } axes[NZ_KEY_BITS];
    uint8_t source_axis[NZ_KEY_BITS], source_bit[NZ_KEY_BITS];
};

/* An item is a key in the high half of a word and a row number in the low half. Where `items` may
 * be NULL, that stands for the rows from `first` on. */
struct nz_build_kernels {
    size_t coord_bytes;
    /* The first value whose magnitude is not at most `bound`, or `count`. */
    size_t (*first_beyond)(const void *values, size_t count, double bound);
    /* Widens `box` (dims lower bounds, then dims upper bounds) to hold the rows. */
    void (*enclose)(const struct nz_rows *rows, const uint64_t *items, size_t first, size_t count,
                    double *box);
    void (*curve_keys)(const struct nz_rows *rows, const uint64_t *items, size_t first,
                       size_t count, const struct nz_key_plan *plan, uint64_t *keyed);
    /* Keys that rise along one axis, and are finest around `centre`. */
    void (*axis_keys)(const struct nz_rows *rows, uint64_t *items, size_t count, size_t axis,
                      double centre, double scale);
    /* Fills coordinates, boxes and least ids below `family`. Nodes before `done` have theirs. */
    void (*fill_tree)(const struct nz_rows *rows, const struct nz_cloud *tree, nz_family family,
                      size_t done);
    void (*fill_flat)(const struct nz_rows *rows, const struct nz_cloud *flat, size_t begin,
                      size_t end);
};

struct nz_space {
    size_t dims;
};

enum nz_self { NZ_SELF_UNKNOWN, NZ_SELF_LEFT_OUT, NZ_SELF_FIRST };

/* One search for nearest neighbours. Queries have the arithmetic's type. */
struct nz_knn {
    const struct nz_cloud *points;
    const struct nz_space *space;
    /* The queries are `rows` or else, in `ordered`, those with ids from `first_id` on. */
    const void *rows;
    const struct nz_cloud *ordered;
    size_t first_id, count;
    enum nz_self self;
    size_t k;      /* slots in a row of the result */
    size_t wanted; /* neighbours to find, self included; from 1 to the number of points */
    double limit;  /* unrooted and inclusive */
    void *distances;
    int64_t *ids;
};

/* One thread's part in a search. */
struct nz_worker {
    _Alignas(NZ_LINE) void *scratch;
    struct nz_watch *watch;
    size_t work;      /* coordinates compared so far */
    size_t next_poll; /* at this much work */
};

struct nz_search_kernels {
    size_t real_bytes;
    /* The largest unrooted distance that is reported as at most `radius`. */
    double (*limit_for)(const struct nz_space *space, double radius);

    /* Scratch bytes for knn_rows and knn_leaves. */
    size_t (*knn_scratch)(const struct nz_knn *job);
    void (*knn_rows)(const struct nz_knn *job, struct nz_worker *worker, size_t begin, size_t end);
    /* Searches for the queries in the leaves among those nodes of `job->ordered`. */
    void (*knn_leaves)(const struct nz_knn *job, struct nz_worker *worker, size_t begin,
                       size_t end);

    /* A scan keeps a group of queries in its scratch: start, then any points, then finish. */
    size_t (*scan_scratch)(const struct nz_knn *job, size_t queries);
    void (*scan_start)(const struct nz_knn *job, struct nz_worker *worker, size_t first,
                       size_t queries);
    /* `begin` is a multiple of NZ_LEAF, and rises from call to call. */
    void (*scan_points)(const struct nz_knn *job, struct nz_worker *worker, size_t begin,
                        size_t end);
    /* Merges what `count` workers found for the same queries, and writes the result. */
    void (*scan_finish)(const struct nz_knn *job, struct nz_worker *workers, size_t count);
};

enum nz_precision {
    NZ_SINGLE,
    NZ_DOUBLE,
    NZ_MIXED, /* float points, double arithmetic; it has no build kernels */
};

struct nz_kernels {
    struct nz_build_kernels build;
    struct nz_search_kernels search;
};

/* NULL if NEARZ_ISA names an instruction set that this processor lacks. */
const struct nz_kernels *nz_kernels_for(enum nz_precision precision);
const char *nz_kernels_isa(void);

enum { NZ_WORK_BETWEEN_POLLS = 1 << 21 };

/* Polls now and then. Returns false once the call is cancelled. */
NZ_INLINE bool nz_worker_poll(struct nz_worker *worker) {
    if (worker->work < worker->next_poll)
        return true;
    if (!nz_watch_poll(worker->watch))
        return false;
    worker->next_poll = worker->work + NZ_WORK_BETWEEN_POLLS;
    return true;
}

#endif
