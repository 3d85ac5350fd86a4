/* The k best for one query. Points that pass a threshold are appended without a branch; only now
 * and then is the list sorted and cut back to k, which lowers the threshold. */
#ifndef NZ_KERNELS_COLLECT_SHORTLIST_H
#define NZ_KERNELS_COLLECT_SHORTLIST_H

#include "kernels/collect/sort.h"

struct shortlist {
    struct neighbours found, spare;
    size_t count, sorted, wanted;
    size_t due; /* the count at which to trim */
    real limit; /* nothing worse than (limit, limit_id) is of use */
    uint32_t limit_id;
    enum sorting sorting;
};

NZ_INLINE void shortlist_carve(struct shortlist *list, struct scratch *scratch, size_t count) {
    list->found = neighbours_carve(scratch, count);
    list->spare = neighbours_carve(scratch, count);
}

/* The list needs room for 2 * wanted neighbours. */
NZ_INLINE void shortlist_start(struct shortlist *list, size_t wanted, real limit) {
    list->count = list->sorted = 0;
    list->wanted = list->due = wanted;
    list->limit = limit;
    list->limit_id = UINT32_MAX;
    list->sorting = SORT_BY_DISTANCE;
}

/* Sorts the list and keeps the best. */
NZ_INLINE void shortlist_trim(struct shortlist *list) {
    if (list->count == list->sorted)
        return;
    const size_t keep = nz_min(list->count, list->wanted);
    list->sorting = sort_neighbours(&list->found, &list->spare, list->count, keep, list->sorting);
    list->count = list->sorted = keep;
    if (keep == list->wanted) {
        list->limit = list->found.distances[keep - 1];
        list->limit_id = list->found.ids[keep - 1];
        list->due = keep + keep / 2 + 1; /* Sooner would prune more, but sort more often. */
    }
}

/* Whether a node whose bound is at most the limit can still hold something better. */
NZ_INLINE bool shortlist_admits(const struct shortlist *list, real bound,
                                const uint32_t *least_id) {
    return bound < list->limit || *least_id < list->limit_id;
}

/* A bit for each point that is no nearer than the limit and loses by its id. */
NZ_INLINE uint32_t losing_ties(const struct shortlist *list, const vreal *distances,
                               const size_t vectors, const uint32_t *ids) {
    uint32_t no_nearer = 0;
    NZ_UNROLL
    for (size_t v = 0; v < vectors; v++)
        no_nearer |= v_le(v_splat(list->limit), distances[v]) << (v * LANES);
    return no_nearer & ~ids_between(ids, vectors * LANES, 0, list->limit_id & INT32_MAX);
}

/* Offers the chosen lanes, at least one and all within the limit, of up to a leaf of distances. */
NZ_INLINE void shortlist_offer(struct shortlist *list, const vreal *distances, const size_t vectors,
                               const uint32_t *ids, uint32_t lanes) {
    if (list->wanted == 1) { /* One neighbour needs no sorting. */
        const real least = least_among(distances, vectors, lanes);
        lanes &= lanes_within(distances, vectors, least);
        uint32_t id = least < list->limit ? UINT32_MAX : list->limit_id;
        for (; lanes; lanes &= lanes - 1)
            id = ids[nz_lowest_bit(lanes)] < id ? ids[nz_lowest_bit(lanes)] : id;
        list->found.distances[0] = list->limit = least;
        list->found.ids[0] = list->limit_id = id;
        list->count = list->sorted = 1;
        return;
    }
    list->count = append_lanes(list->found, list->count, distances, vectors, ids, lanes);
    if (list->count >= list->due)
        shortlist_trim(list);
}

#endif
