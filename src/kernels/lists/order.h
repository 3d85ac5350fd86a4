/* Puts a row of a neighbour list in order.
 *
 * Such rows are longer than those that collect/sort.h is tuned for, and in a crystal most of their
 * distances tie or nearly so. Counting the distances below each one takes quadratic time, but has
 * no branch and costs the same however many tie. */
#ifndef NZ_KERNELS_LISTS_ORDER_H
#define NZ_KERNELS_LISTS_ORDER_H

#include "kernels/collect/sort.h"
#include "kernels/geometry/report.h"
#include "kernels/lists.h"

enum {
    MOST_COUNTED = 24 * LANES, /* beyond this, buckets are quicker than counting */
    COUNTED_VECTORS = 4,       /* ranked in one pass over the list, in registers */
};

/* Distances are not negative, so they order as integers, and a difference's sign says which of two
 * is less. */
NZ_INLINE void rank_vectors(const real *distances, size_t count, size_t first, const size_t vectors,
                            real_bits *ranks) {
    vbits keys[COUNTED_VECTORS];
    vbits below[COUNTED_VECTORS];
    NZ_UNROLL
    for (size_t v = 0; v < vectors; v++) {
        keys[v] = (vbits)v_load(distances + first + v * LANES);
        below[v] = (vbits){0};
    }
    for (size_t i = 0; i < count; i++) {
        NZ_UNROLL
        for (size_t v = 0; v < vectors; v++)
            below[v] += (bits_of(distances[i]) - keys[v]) >> (NZ_REAL_BITS - 1);
    }
    NZ_UNROLL
    for (size_t v = 0; v < vectors; v++)
        memcpy(ranks + first + v * LANES, &below[v], sizeof *below);
}

/* For each distance, how many are less. */
NZ_INLINE void rank_distances(const real *distances, size_t count, real_bits *ranks) {
    size_t first = 0;
    for (; first + 3 * (size_t)LANES < count; first += 4 * (size_t)LANES)
        rank_vectors(distances, count, first, 4, ranks);
    if (first + 2 * (size_t)LANES < count)
        rank_vectors(distances, count, first, 3, ranks);
    else if (first + LANES < count)
        rank_vectors(distances, count, first, 2, ranks);
    else if (first < count)
        rank_vectors(distances, count, first, 1, ranks);
}

/* Writes the places of the ids in rising order of id. */
NZ_INLINE void order_ids(const uint32_t *ids, size_t count, uint32_t *order) {
    uint32_t ranks[MOST_COUNTED + NZ_LIST_SLACK];
    for (size_t first = 0; first < count; first += 2 * (size_t)INT_LANES) {
        const vword keys[2] = {(vword)i_load(ids + first), (vword)i_load(ids + first + INT_LANES)};
        vword below[2] = {{0}, {0}};
        for (size_t i = 0; i < count; i++) {
            below[0] += (ids[i] - keys[0]) >> 31;
            below[1] += (ids[i] - keys[1]) >> 31;
        }
        memcpy(ranks + first, below, sizeof below);
    }
    for (size_t i = 0; i < count; i++)
        order[ranks[i]] = (uint32_t)i;
}

NZ_INLINE void sort_by_counting(struct neighbours from, struct neighbours to, size_t count,
                                bool by_id) {
    real_bits ranks[MOST_COUNTED + LANES];
    rank_distances(from.distances, count, ranks);
    size_t sum = 0;
    for (size_t i = 0; i < count; i++) {
        to.distances[ranks[i]] = from.distances[i];
        to.ids[ranks[i]] = from.ids[i];
        sum += ranks[i];
    }
    if (2 * sum == count * (count - 1))
        return;
    /* Equal distances share a rank, and take the places from there on in order of id. */
    uint32_t order[MOST_COUNTED];
    uint16_t taken[MOST_COUNTED] = {0};
    if (!by_id)
        order_ids(from.ids, count, order);
    for (size_t next = 0; next < count; next++) {
        const size_t i = by_id ? next : order[next];
        const size_t place = ranks[i] + taken[ranks[i]]++;
        to.distances[place] = from.distances[i];
        to.ids[place] = from.ids[i];
    }
}

static void write_nearest(const struct nz_candidates *list, size_t keep, double *distances,
                          uint32_t *ids) {
    struct neighbours found = {list->distances, list->ids};
    struct neighbours spare = {list->spare_distances, list->spare_ids};
    const struct nz_space space = {.report = NZ_REPORT_ROOT,
                                   .refine = list->tiny ? NZ_REFINE_TINY : 0};
    if (list->tiny || list->count > MOST_COUNTED) {
        sort_neighbours(&found, &spare, list->count, keep, sorting_for(&space));
    } else {
        sort_by_counting(found, spare, list->count, list->by_id);
        found = spare;
    }
    report_distances(&space, found.distances, keep);
    for (size_t first = 0; first < keep; first += LANES) {
        typedef double widened __attribute__((vector_size(LANES * sizeof(double))));
        const widened values = __builtin_convertvector(v_load(found.distances + first), widened);
        memcpy(distances + first, &values, sizeof values);
    }
    for (size_t first = 0; first < keep; first += INT_LANES)
        memcpy(ids + first, found.ids + first, sizeof(vword));
}

#endif
