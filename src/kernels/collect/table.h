/* Writes nearest neighbours in rows of k slots: into the caller's table, or into a sink. */
#ifndef NZ_KERNELS_COLLECT_TABLE_H
#define NZ_KERNELS_COLLECT_TABLE_H

#include "kernels/collect/sort.h"
#include "kernels/geometry/report.h"
#include "kernels/nearest.h"
#include "layout/values.h"

NZ_INLINE const struct nz_nearest *nearest_of(const struct nz_question *question) {
    return question->parameters;
}

NZ_INLINE struct nz_row table_row(const struct nz_question *question, size_t query) {
    const struct nz_nearest *nearest = nearest_of(question);
    const size_t at = nz_result_row(question, query) * nearest->k;
    return (struct nz_row){nearest->table.ids + at, (real *)nearest->table.distances + at};
}

/* Rows are written in no order, so each is a cache miss that is best started early. */
NZ_INLINE void prefetch_row(const struct nz_question *question, size_t query) {
    const struct nz_row row = table_row(question, query);
    const size_t count = nz_min(nearest_of(question)->k, 32);
    const real *distances = row.distances;
    for (size_t i = 0; i < count - 1; i += NZ_LINE / sizeof *row.ids) {
        __builtin_prefetch(row.ids + i, 1);
        __builtin_prefetch(distances + i, 1);
    }
    __builtin_prefetch(row.ids + count - 1, 1);
    __builtin_prefetch(distances + count - 1, 1);
}

/* `found` is sorted, and its distances are as they are reported. */
NZ_INLINE void write_row(const struct nz_question *question, struct nz_sink *sink, size_t query,
                         struct neighbours found, size_t count) {
    const size_t k = nearest_of(question)->k;
    const struct nz_row row =
        sink ? sink->reserve(sink, nz_result_row(question, query), k) : table_row(question, query);
    if (sink && !row.ids)
        return;
    real *restrict distances = row.distances;
    int64_t *restrict ids = row.ids;
    size_t slot = 0;
    size_t i = 0;
    if (question->self == NZ_SELF_FIRST) {
        distances[0] = NZ_UNLIKELY(question->space->norm == NZ_PRODUCT)
                           ? (real)nz_own_product(question->ordered, query, NZ_REAL_BITS == 32)
                           : 0;
        ids[slot++] = (int64_t)query;
    }
    if (question->self != NZ_SELF_UNKNOWN) {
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
        ids[slot] = i < count ? found.ids[i] : (int64_t)question->points->id_count;
    }
}

#endif
