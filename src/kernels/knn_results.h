/* Reads each query's neighbours out of a searched packet. Where two of a lane's keys share their
 * leading bits, its order is found again from the exact distances and ids. */
#ifndef NZ_KNN_RESULTS_H
#define NZ_KNN_RESULTS_H

#include "kernels/knn_packet.h"

enum { MOST_RANKED = 4 };

/* A bit for each lane in which two keys share their leading bits. */
NZ_INLINE uint32_t find_ties(const struct group *group, size_t wanted) {
    vint closest = (vint){0} + SLOTS;
    for (size_t rank = 0; rank < wanted; rank++)
        closest = i_min(closest, group->best[rank] ^ group->best[rank + 1]);
    return i_signs(closest - SLOTS);
}

/* Copies a lane's neighbours in the order of its keys. */
NZ_INLINE void read_keys(const struct group *group, size_t lane, size_t wanted,
                         struct neighbours to) {
    for (size_t rank = 0; rank < wanted; rank++) {
        const size_t slot = ((const uint32_t *)group->best)[rank * INT_LANES + lane] % SLOTS;
        to.distances[rank] = ((const real *)group->distances)[slot * INT_LANES + lane];
        to.ids[rank] = group->ids[slot];
    }
}

/* For a few neighbours and many ties: passes every slot down the ranks of a whole vector of lanes.
 * Distances order as integers, and a lower id counts as one less. */
static void rank_lanes(const struct group *group, size_t vector, vreal limits, size_t wanted,
                       struct neighbours to) {
    uint16_t slots[SLOTS];
    size_t count = 0;
    for (size_t slot = 0; slot < group->count; slot++) {
        slots[count] = (uint16_t)slot;
        count += v_le(group->distances[slot][vector], limits) != 0;
    }
    vreal distances[MOST_RANKED];
    vsigned ids[MOST_RANKED];
    for (size_t rank = 0; rank < wanted; rank++) {
        distances[rank] = v_splat(INFINITY);
        ids[rank] = (vsigned){0};
    }
    for (size_t i = 0; i < count; i++) {
        vreal distance = group->distances[slots[i]][vector];
        vsigned id = (vsigned){0} + (int32_t)group->ids[slots[i]];
        for (size_t rank = 0; rank < wanted; rank++) {
            const vreal held = distances[rank];
            const vsigned swap =
                ((vsigned)distance + (id < ids[rank]) < (vsigned)held) & (id ^ ids[rank]);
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
static void turn_slots(const struct group *group, size_t vector, real *by_lane) {
    const size_t stride = nz_round_up(group->count, LANES);
    for (size_t first = 0; first < stride; first += LANES) {
        vreal tile[LANES];
        NZ_UNROLL
        for (size_t i = 0; i < LANES; i++)
            tile[i] = group->distances[first + i < group->count ? first + i : EMPTY_SLOT][vector];
        v_transpose(tile);
        NZ_UNROLL
        for (size_t lane = 0; lane < LANES; lane++)
            v_store(by_lane + lane * stride + first, tile[lane]);
    }
}

struct packet_results {
    struct neighbours found; /* `wanted` for each lane; an empty rank is beyond the job's limit */
    real *by_lane;
    struct shortlist list;
};

NZ_INLINE void packet_results_carve(struct packet_results *results, struct scratch *scratch,
                                    size_t wanted) {
    results->found = neighbours_carve(scratch, PACKET * wanted);
    results->by_lane = carve(scratch, (size_t)LANES * SLOTS, sizeof(real));
    shortlist_carve(&results->list, scratch, SLOTS);
}

/* Sorts the slots that are within the limit of one lane, once they have been turned. */
static void sort_lane(struct packet_results *results, const struct group *group, size_t lane,
                      real limit, size_t wanted, struct neighbours to) {
    const size_t stride = nz_round_up(group->count, LANES);
    const real *turned = results->by_lane + lane * stride;
    struct shortlist *list = &results->list;
    const struct neighbours found = list->found;
    size_t count = 0;
    for (size_t first = 0; first < stride; first += LANES) {
        const vreal distances = v_load(turned + first);
        count = append_lanes(found, count, &distances, 1, group->ids + first,
                             lanes_within(&distances, 1, limit));
    }
    shortlist_start(list, wanted, limit);
    list->count = count;
    list->sorting = SORT_TIED;
    shortlist_settle(list);
    copy_neighbours(list->found, to, list->count);
    for (size_t rank = list->count; rank < wanted; rank++)
        to.distances[rank] = INFINITY;
}

/* Returns the number of lanes that had to be sorted one by one. */
NZ_INLINE size_t read_packet(struct packet_results *results, const struct packet *packet,
                             const struct group *groups, size_t wanted) {
    size_t sorted = 0;
    uint32_t ties = 0;
    for (size_t first = 0; first < packet->count; first += LANES, ties >>= LANES) {
        const struct group *group = &groups[first / INT_LANES];
        const size_t vector = first % INT_LANES / LANES;
        const size_t lanes = nz_min(LANES, packet->count - first);
        const struct neighbours found = neighbours_from(results->found, first * wanted);
        if (vector == 0)
            ties = find_ties(group, wanted);
        const uint32_t tied = ties & nz_first_bits(lanes);
        if (NZ_UNLIKELY(tied)) {
            if (wanted <= MOST_RANKED && group->count * wanted <= 100 * nz_bit_count(tied)) {
                rank_lanes(group, vector, packet->limits[first / LANES], wanted, found);
                continue;
            }
            turn_slots(group, vector, results->by_lane);
            sorted += nz_bit_count(tied);
        }
        for (size_t lane = 0; lane < lanes; lane++) {
            const struct neighbours to = neighbours_from(found, lane * wanted);
            if (NZ_UNLIKELY(tied >> lane & 1))
                sort_lane(results, group, lane, packet_limit(packet, first + lane), wanted, to);
            else
                read_keys(group, vector * LANES + lane, wanted, to);
        }
    }
    return sorted;
}

#endif
