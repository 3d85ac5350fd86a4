/* The functions that loop over points, one table per type and instruction set.
 * Kernels take no locks and allocate nothing. */
#ifndef NZ_KERNELS_H
#define NZ_KERNELS_H

#include "kernels/job.h"
#include "kernels/key_plan.h"

/* Row-major points. */
struct nz_rows {
    const void *data;
    size_t count, dims;
};

/* An item is a key in the high half of a word and a row number in the low half. Where `items` may
 * be NULL, that stands for the rows from `first` on. */
struct nz_build_kernels {
    size_t coord_bytes;
    double scan_slowness; /* against a tree, compared with the widest vectors */
    /* The first value whose magnitude is not at most `bound`, or `count`. */
    size_t (*first_beyond)(const void *values, size_t count, double bound);
    /* Widens `box` (dims lower bounds, then dims upper bounds) to hold the rows. */
    void (*enclose)(const struct nz_rows *rows, const uint64_t *items, size_t first, size_t count,
                    double *box);
    void (*curve_keys)(const struct nz_rows *rows, const uint64_t *items, size_t first,
                       size_t count, const struct nz_key_plan *plan, uint64_t *keyed);
    /* Keys that rise along one axis, and are finest around `centre`. */
    void (*axis_keys)(const struct nz_rows *rows, uint64_t *items, size_t count, size_t axis,
                      double centre);
    /* Fills coordinates, boxes and least ids below `family`. Nodes before `done` have theirs. */
    void (*fill_tree)(const struct nz_rows *rows, const struct nz_cloud *tree, nz_family family,
                      size_t done);

    /* Sets the centre, the scale, the bits and the size of a flat cloud's codes. */
    size_t (*codes_scratch)(size_t dims);
    void (*plan_codes)(struct nz_cloud *flat, void *scratch);
    /* `begin` is a multiple of NZ_LEAF. */
    void (*fill_codes)(const struct nz_cloud *flat, size_t begin, size_t end, void *scratch);
};

typedef void nz_range_kernel(const struct nz_job *job, struct nz_worker *worker, size_t begin,
                             size_t end);

struct nz_tree_kernels {
    size_t (*scratch)(const struct nz_job *job);
    nz_range_kernel *rows;   /* for those of `job->rows`; NULL if queries must be ordered */
    nz_range_kernel *leaves; /* for the leaves among those nodes of `job->ordered` */
};

/* A scan keeps a group of queries in its scratch: start, then any points, then finish. */
enum { NZ_SCAN_GROUP = 64 };
struct nz_scan_kernels {
    size_t (*scratch)(const struct nz_job *job, size_t queries);
    void (*start)(const struct nz_job *job, struct nz_worker *worker, size_t first, size_t queries);
    nz_range_kernel *points; /* `begin` is a multiple of NZ_LEAF, and rises from call to call */
    /* Merges what `count` workers found for the same queries, and writes the result. */
    void (*finish)(const struct nz_job *job, struct nz_worker *workers, size_t count);
};

/* The points that lie between `low` and `high` on every axis. On an axis where `low` is the
 * greater, those that do not lie strictly between them. */
struct nz_box_job {
    const struct nz_job *job; /* for its points and mask */
    const double *low, *high;
    const double *hull; /* a plain box that holds all of that */
};

/* Which rows come within their limits of which boxes. Arrays have the arithmetic's type. */
struct nz_reach_job {
    const struct nz_space *space;
    const void *rows, *boxes;
    const void *limits; /* by row, beside `limit`; may be NULL */
    size_t count, box_count;
    double limit;
    uint8_t *reaching, *reached; /* by row and by box */
};

struct nz_reach_kernels {
    size_t (*scratch)(const struct nz_reach_job *job);
    void (*boxes)(const struct nz_reach_job *job, void *scratch);
};

struct nz_search_kernels {
    size_t real_bytes;
    /* The largest unrooted distance that is reported as at most `radius`. */
    double (*limit_for)(const struct nz_space *space, double radius);
    struct nz_tree_kernels tree[NZ_TALLY + 1]; /* by question */
    struct nz_scan_kernels scan;
    struct nz_reach_kernels reach;
    /* From unrooted distances to reported ones; infinity stays. */
    void (*report)(const struct nz_space *space, const void *unrooted, size_t count,
                   void *reported);
    /* Double arithmetic only. Returns the count, and writes the first `room` ids found. */
    size_t (*in_box)(const struct nz_box_job *box, int64_t *ids, size_t room);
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

#endif
