/* The scan, which answers any kind of question through that kind's collector. */
#ifndef NZ_KERNELS_SCAN_H
#define NZ_KERNELS_SCAN_H

#include "kernels/question.h"

/* The most queries that go through the points together. More would read the points less often, but
 * push one another out of the cache. */
enum { NZ_SCAN_GROUP = 64 };

/* Rows of a flat cloud. They begin at a multiple of NZ_SCAN_GROUP. */
struct nz_stripe {
    size_t begin, end;
};

struct nz_scan_kernels {
    /* A worker keeps one group of queries in its scratch: start, then any points, then finish. */
    size_t (*scratch)(const struct nz_question *question, size_t queries);
    void (*start)(const struct nz_question *question, struct nz_worker *worker, size_t first,
                  size_t queries);
    nz_range_kernel *points; /* `begin` is a multiple of NZ_LEAF, and rises from call to call */
    /* Merges what `count` workers found for the same queries, and writes the result. */
    void (*finish)(const struct nz_question *question, struct nz_worker *workers, size_t count);

    /* These fill a question's `candidates`, for the nearest neighbours of all of a coded cloud's
     * own points. The first returns their size, or 0 if they would not pay. */
    size_t (*mutual_bytes)(const struct nz_question *question);
    nz_range_kernel *mutual_start; /* for each stripe */
    /* For each stripe with itself, and for each pair of stripes once. It writes to the lists of
     * both, and returns how many points it has had to give up on. */
    size_t (*mutual_tile)(const struct nz_question *question, struct nz_worker *worker,
                          struct nz_stripe queries, struct nz_stripe points);
};

#endif
