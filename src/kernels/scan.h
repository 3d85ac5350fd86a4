/* The scan, which answers any kind of question through that kind's collector. */
#ifndef NZ_KERNELS_SCAN_H
#define NZ_KERNELS_SCAN_H

#include "kernels/question.h"

/* The most queries that go through the points together. More would read the points less often, but
 * push one another out of the cache. */
enum { NZ_SCAN_GROUP = 64 };

/* A worker keeps one group of queries in its scratch: start, then any points, then finish. */
struct nz_scan_kernels {
    size_t (*scratch)(const struct nz_question *question, size_t queries);
    void (*start)(const struct nz_question *question, struct nz_worker *worker, size_t first,
                  size_t queries);
    nz_range_kernel *points; /* `begin` is a multiple of NZ_LEAF, and rises from call to call */
    /* Merges what `count` workers found for the same queries, and writes the result. */
    void (*finish)(const struct nz_question *question, struct nz_worker *workers, size_t count);
};

#endif
