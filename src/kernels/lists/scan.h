/* Compares one point with all the others of a set that is too small to repay an index. */
#ifndef NZ_KERNELS_LISTS_SCAN_H
#define NZ_KERNELS_LISTS_SCAN_H

#include "kernels/collect/sort.h"
#include "kernels/lists.h"

NZ_INLINE void scan_columns(struct nz_space space, const real *columns, size_t count, real limit,
                            struct nz_candidates *list) {
    enum { VECTORS = INT_LANES / LANES };
    const struct neighbours found = {list->distances, list->ids};
    const size_t own = list->own;
    size_t first = list->half ? own + 1 : 0;
    vword next;
    NZ_UNROLL
    for (size_t i = 0; i < INT_LANES; i++)
        next[i] = (uint32_t)(first + i);
    size_t listed = 0;
    for (; first < count; first += INT_LANES, next += INT_LANES) {
        vreal distances[VECTORS];
        measure(space, query_one(columns + own, count), query_lanes(columns + first, count),
                VECTORS, distances);
        uint32_t lanes = lanes_within(distances, VECTORS, limit) &
                         nz_first_bits(nz_min(count - first, INT_LANES));
        lanes &= ~(uint32_t)(UINT64_C(1) << nz_min(own - first, INT_LANES));
        uint32_t ids[INT_LANES];
        memcpy(ids, &next, sizeof ids);
        listed = append_lanes(found, listed, distances, VECTORS, ids, lanes);
    }
    list->count = listed;
}

static void scan_set(const struct nz_space *space, const void *columns, size_t count, double limit,
                     struct nz_candidates *list) {
    SPECIALISE(scan_columns, *space, columns, count, (real)limit, list);
    list->by_id = true;
    list->tiny = refines_tiny(space);
}

#endif
