/* Reads each query's neighbours out of a searched packet. Where two of a lane's keys share their
 * leading bits, its order is found again from the exact distances and ids. */
#ifndef NZ_KERNELS_TREE_NEAREST_RESULTS_H
#define NZ_KERNELS_TREE_NEAREST_RESULTS_H

#include "kernels/tree/nearest_packet.h"

enum {
    MOST_RANKED = 4, /* the largest k for rank_lanes, whose ranks must stay in registers */
    /* Once most tied keys prove to be in the wrong order, checking them is wasted. This many
     * vectors are then sorted without a check. */
    UNCHECKED_VECTORS = 32,
};

/* A bit for each lane in which two keys share their leading bits. */
NZ_INLINE uint32_t find_ties(const struct lane_group *group, size_t wanted) {
    vint closest = (vint){0} + CANDIDATES;
    for (size_t rank = 0; rank < wanted; rank++)
        closest = i_min(closest, group->best[rank] ^ group->best[rank + 1]);
    return i_signs(closest - CANDIDATES);
}

/* Copies a lane's neighbours in the order of its keys. */
NZ_INLINE void read_keys(const struct lane_group *group, size_t lane, size_t wanted,
                         struct neighbours to) {
    for (size_t rank = 0; rank < wanted; rank++) {
        const size_t candidate =
            ((const uint32_t *)group->best)[rank * INT_LANES + lane] % CANDIDATES;
        to.distances[rank] = ((const real *)group->distances)[candidate * INT_LANES + lane];
        to.ids[rank] = group->ids[candidate];
    }
}

/* All ones where the first comes before the second. Distances order as integers, and a lower id
 * counts as one less. */
NZ_INLINE vsigned lanes_precede(vreal distance, vsigned id, vreal other, vsigned other_id) {
    return (vsigned)distance + (id < other_id) < (vsigned)other;
}

/* Equal points mostly become candidates in order of id, so their keys are right although they tie.
 * Returns a bit for each lane of the vector whose keys are not. */
static uint32_t check_keys(const struct lane_group *group, size_t vector, size_t wanted,
                           struct neighbours found) {
    vreal last;
    vsigned last_id;
    uint32_t wrong = 0;
    for (size_t lane = 0; lane < LANES; lane++) {
        const struct neighbours own = neighbours_from(found, lane * wanted);
        read_keys(group, vector * LANES + lane, wanted, own);
        last[lane] = own.distances[wanted - 1];
        last_id[lane] = (int32_t)own.ids[wanted - 1];
    }
    for (size_t lane = 0; lane < LANES; lane++) {
        const struct neighbours own = neighbours_from(found, lane * wanted);
        uint32_t disordered = 0;
        for (size_t rank = 0; rank + 1 < wanted; rank += LANES)
            disordered |= lanes_set(lanes_precede(
                              v_load(own.distances + rank + 1), v_load_ids(own.ids + rank + 1),
                              v_load(own.distances + rank), v_load_ids(own.ids + rank))) &
                          nz_first_bits(nz_min(wanted - 1 - rank, LANES));
        wrong |= (uint32_t)(disordered != 0) << lane;
    }
    vsigned before = {0};
    for (size_t candidate = 0; candidate < group->count; candidate++)
        before -= lanes_precede(group->distances[candidate][vector],
                                (vsigned){0} + (int32_t)group->ids[candidate], last, last_id);
    return wrong | lanes_set(before != (signed_bits)wanted - 1);
}

/* For a few neighbours and many ties: passes every candidate down the ranks of a whole vector of
 * lanes.
 */
static void rank_lanes(const struct lane_group *group, size_t vector, vreal limits, size_t wanted,
                       struct neighbours to) {
    uint16_t candidates[CANDIDATES];
    size_t count = 0;
    for (size_t candidate = 0; candidate < group->count; candidate++) {
        candidates[count] = (uint16_t)candidate;
        count += v_le(group->distances[candidate][vector], limits) != 0;
    }
    vreal distances[MOST_RANKED];
    vsigned ids[MOST_RANKED];
    for (size_t rank = 0; rank < wanted; rank++) {
        distances[rank] = v_splat(INFINITY);
        ids[rank] = (vsigned){0};
    }
    for (size_t i = 0; i < count; i++) {
        vreal distance = group->distances[candidates[i]][vector];
        vsigned id = (vsigned){0} + (int32_t)group->ids[candidates[i]];
        for (size_t rank = 0; rank < wanted; rank++) {
            const vreal held = distances[rank];
            const vsigned swap = lanes_precede(distance, id, held, ids[rank]) & (id ^ ids[rank]);
            distances[rank] = v_min(held, distance);
            distance = v_max(held, distance);
            ids[rank] ^= swap;
            id ^= swap;
        }
    }
    for (size_t rank = 0; rank < wanted; rank++) {
        for (size_t lane = 0; lane < LANES; lane++) {
            to.distances[lane * wanted + rank] = distances[rank][lane];
            to.ids[lane * wanted + rank] = (uint32_t)ids[rank][lane];
        }
    }
}

/* Lays out the distances of one vector of lanes with each lane's side by side. */
static void transpose_candidates(const struct lane_group *group, size_t vector, real *by_lane) {
    const size_t stride = nz_round_up(group->count, LANES);
    for (size_t first = 0; first < stride; first += LANES) {
        vreal tile[LANES];
        NZ_UNROLL
        for (size_t i = 0; i < LANES; i++)
            tile[i] = group->distances[first + i < group->count ? first + i : NO_CANDIDATE][vector];
        v_transpose(tile);
        NZ_UNROLL
        for (size_t lane = 0; lane < LANES; lane++)
            v_store(by_lane + lane * stride + first, tile[lane]);
    }
}

struct packet_results {
    struct neighbours
        found; /* `wanted` for each lane; an empty rank is beyond the question's limit */
    real *by_lane;
    struct shortlist list;
    unsigned unchecked; /* how many vectors with ties to sort before their keys are checked again */
};

NZ_INLINE void packet_results_carve(struct packet_results *results, struct scratch *scratch,
                                    size_t wanted) {
    results->found = neighbours_carve(scratch, PACKET * wanted);
    results->by_lane = carve(scratch, (size_t)LANES * CANDIDATES, sizeof(real));
    shortlist_carve(&results->list, scratch, CANDIDATES);
    results->unchecked = 0;
}

/* Sorts the candidates that are within the limit of one lane, once they have been transposed. */
static void sort_lane(struct packet_results *results, const struct lane_group *group, size_t lane,
                      real limit, size_t wanted, struct neighbours to) {
    const size_t stride = nz_round_up(group->count, LANES);
    const real *transposed = results->by_lane + lane * stride;
    struct shortlist *list = &results->list;
    const struct neighbours found = list->found;
    size_t count = 0;
    for (size_t first = 0; first < stride; first += LANES) {
        const vreal distances = v_load(transposed + first);
        count = append_lanes(found, count, &distances, 1, group->ids + first,
                             lanes_within(&distances, 1, limit));
    }
    shortlist_start(list, wanted, limit);
    list->count = count;
    list->sorting = SORT_TIED;
    shortlist_trim(list);
    copy_neighbours(list->found, to, list->count);
    for (size_t rank = list->count; rank < wanted; rank++)
        to.distances[rank] = INFINITY;
}

/* Reads a vector of lanes, of which some are `tied`. Returns how many had to be sorted one by one.
 */
static size_t read_tied(struct packet_results *results, const struct lane_group *group,
                        size_t vector, vreal limits, uint32_t tied, size_t wanted,
                        struct neighbours found) {
    const bool checked = results->unchecked == 0;
    const uint32_t wrong = checked ? tied & check_keys(group, vector, wanted, found) : tied;
    results->unchecked = !checked                                       ? results->unchecked - 1
                         : 2 * nz_bit_count(wrong) > nz_bit_count(tied) ? UNCHECKED_VECTORS
                                                                        : 0;
    if (!wrong)
        return 0;
    if (wanted <= MOST_RANKED && group->count * wanted <= 100 * nz_bit_count(wrong)) {
        rank_lanes(group, vector, limits, wanted, found);
        return 0;
    }
    transpose_candidates(group, vector, results->by_lane);
    for (size_t lane = 0; lane < LANES; lane++) {
        const struct neighbours to = neighbours_from(found, lane * wanted);
        if (wrong >> lane & 1)
            sort_lane(results, group, lane, limits[lane], wanted, to);
        else if (!checked)
            read_keys(group, vector * LANES + lane, wanted, to);
    }
    return nz_bit_count(wrong);
}

/* Returns the number of lanes that had to be sorted one by one. */
NZ_INLINE size_t read_packet(struct packet_results *results, const struct packet *packet,
                             const struct lane_group *groups, size_t wanted) {
    size_t sorted = 0;
    uint32_t ties = 0;
    for (size_t first = 0; first < packet->count; first += LANES, ties >>= LANES) {
        const struct lane_group *group = &groups[first / INT_LANES];
        const size_t vector = first % INT_LANES / LANES;
        const size_t lanes = nz_min(LANES, packet->count - first);
        const struct neighbours found = neighbours_from(results->found, first * wanted);
        if (vector == 0)
            ties = find_ties(group, wanted);
        const uint32_t tied = ties & nz_first_bits(lanes);
        if (NZ_UNLIKELY(tied))
            sorted += read_tied(results, group, vector, packet->limits[first / LANES], tied, wanted,
                                found);
        for (size_t lane = 0; !tied && lane < lanes; lane++)
            read_keys(group, vector * LANES + lane, wanted, neighbours_from(found, lane * wanted));
    }
    return sorted;
}

#endif
