/* Writes neighbours into the caller's table of k slots a row. */
#ifndef NZ_TABLE_H
#define NZ_TABLE_H

#include "kernels/report.h"
#include "kernels/sort.h"

/* Rows are written in no order, so each is a cache miss that is best started early. */
NZ_INLINE void prefetch_row(const struct nz_job *job, size_t query) {
    const size_t at = result_row(job, query) * job->k;
    const size_t count = nz_min(job->k, 32);
    const real *distances = (real *)job->distances + at;
    for (size_t i = 0; i < count - 1; i += NZ_LINE / sizeof *job->ids) {
        __builtin_prefetch(job->ids + at + i, 1);
        __builtin_prefetch(distances + i, 1);
    }
    __builtin_prefetch(job->ids + at + count - 1, 1);
    __builtin_prefetch(distances + count - 1, 1);
}

/* `found` is sorted and rooted. */
NZ_INLINE void write_row(const struct nz_job *job, size_t query, struct neighbours found,
                         size_t count) {
    const size_t k = job->k;
    real *restrict distances = (real *)job->distances + result_row(job, query) * k;
    int64_t *restrict ids = job->ids + result_row(job, query) * k;
    size_t slot = 0;
    size_t i = 0;
    if (job->self == NZ_SELF_FIRST) {
        distances[0] = 0;
        ids[slot++] = (int64_t)query;
    }
    if (job->self != NZ_SELF_UNKNOWN) {
        /* Equal points with lower ids come before self, and can push it off the list. */
        for (; i < count && slot < k && NZ_UNLIKELY(found.ids[i] != query); i++) {
            distances[slot] = found.distances[i];
            ids[slot++] = found.ids[i];
        }
        i++;
    }
    for (; i + 4 <= count && slot + 4 <= k; i += 4, slot += 4) {
        memcpy(distances + slot, found.distances + i, 4 * sizeof *distances);
        for (size_t j = 0; j < 4; j++)
            ids[slot + j] = found.ids[i + j];
    }
    for (; slot < k; slot++, i++) {
        distances[slot] = i < count ? found.distances[i] : INFINITY;
        ids[slot] = i < count ? found.ids[i] : (int64_t)job->points->id_count;
    }
}

#endif
