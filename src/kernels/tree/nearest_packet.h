/* Nearest neighbours of a packet of queries.
 *
 * The packet's lanes form groups of one integer vector each. A point that is within the limit of
 * some lane becomes a candidate of that lane's group, which keeps its id and its exact distance to
 * each of the group's queries. Each lane keeps its best as sorted 32-bit keys: the leading bits of
 * the distance, then the candidate's number. Inserting takes one min and one max per rank for a
 * whole group, in either precision.
 *
 * A key never falls as the distance rises, so keys whose leading bits differ are in the true order.
 * One more key than wanted is kept, so that nearest_results.h can tell where that is not so. */
#ifndef NZ_KERNELS_TREE_NEAREST_PACKET_H
#define NZ_KERNELS_TREE_NEAREST_PACKET_H

#include "kernels/collect/mask.h"
#include "kernels/collect/shortlist.h"
#include "kernels/collect/table.h"
#include "kernels/tree/packet.h"

enum {

    GROUPS = PACKET / INT_LANES,
    GROUP_VECTORS = INT_LANES / LANES,
    CANDIDATES = 1024, /* more would take bits from the distance in a key, and so make more ties */
    NO_CANDIDATE = CANDIDATES - 1,
    INSERT_BATCH = 4,
    INFINITY_BITS = 0x7f800000,
};

struct lane_group {
    vreal distances[CANDIDATES][GROUP_VECTORS];
    vint best[NZ_PACKET_MOST_WANTED + 1];
    vreal floors[GROUP_VECTORS]; /* keys measure from here */
    uint32_t ids[CANDIDATES];
    size_t count, inserted;
    bool raised;         /* whether any floor is above 0 */
    real scale, unscale; /* a power of two that brings doubles into the range of float */
};

NZ_INLINE vint leading_bits(const struct lane_group *group, size_t candidate) {
    vreal distances[GROUP_VECTORS];
    NZ_UNROLL
    for (size_t v = 0; v < GROUP_VECTORS; v++) {
        distances[v] = group->distances[candidate][v];
        if (NZ_UNLIKELY(group->raised))
            distances[v] = v_max(distances[v] - group->floors[v], v_splat(0));
    }
#if NZ_REAL_BITS == 64
    return (vint)v_narrow(distances[0] * group->scale, distances[1] * group->scale) & -CANDIDATES;
#else
    return (vint)distances[0] & -CANDIDATES;
#endif
}

/* Lowers each lane's limit to just above any distance with the leading bits of `key`. */
NZ_INLINE void lower_limits(const struct lane_group *group, vint key, vreal limits[GROUP_VECTORS]) {
    const vfloat above =
        (vfloat)(i_min(key | (CANDIDATES - 1), (vint){0} + (INFINITY_BITS - 1)) + 1);
#if NZ_REAL_BITS == 64
    NZ_UNROLL
    for (size_t v = 0; v < GROUP_VECTORS; v++)
        limits[v] = v_min(limits[v], v_widen((const float *)&above + v * LANES) * group->unscale +
                                         group->floors[v]);
#else
    limits[0] = v_min(limits[0], above + group->floors[0]);
#endif
}

NZ_INLINE void put_in_order(vint *lesser, vint *greater) {
    const vint first = *lesser;
    *lesser = i_min(first, *greater);
    *greater = i_max(first, *greater);
}

/* Passes four keys down `ranks` ranks, a multiple of four. Once they are sorted, Batcher's odd-even
 * merge takes them past four ranks in 9 steps rather than 16. */
NZ_INLINE void merge_keys(vint *best, size_t ranks, vint keys[INSERT_BATCH]) {
    static const uint8_t sorting[][2] = {{0, 1}, {2, 3}, {0, 2}, {1, 3}, {1, 2}};
    NZ_UNROLL
    for (size_t i = 0; i < sizeof sorting / sizeof *sorting; i++)
        put_in_order(&keys[sorting[i][0]], &keys[sorting[i][1]]);
    for (size_t rank = 0; rank < ranks; rank += 4) {
        vint held[4];
        NZ_UNROLL
        for (size_t i = 0; i < 4; i++) {
            held[i] = best[rank + i];
            put_in_order(&held[i], &keys[i]);
        }
        put_in_order(&held[2], &keys[0]);
        put_in_order(&held[3], &keys[1]);
        put_in_order(&held[1], &held[2]);
        put_in_order(&held[3], &keys[0]);
        put_in_order(&keys[1], &keys[2]);
        NZ_UNROLL
        for (size_t i = 0; i < 4; i++)
            best[rank + i] = held[i];
    }
}

/* Passes the new candidates down the ranks, a few at a time. */
NZ_INLINE void insert_candidates(struct lane_group *group, size_t wanted, vreal *limits) {
    const size_t count = group->count;
    for (size_t candidate = group->inserted; candidate < count; candidate += INSERT_BATCH) {
        vint keys[INSERT_BATCH];
        NZ_UNROLL
        for (size_t i = 0; i < INSERT_BATCH; i++) {
            const int32_t filler = -(int32_t)(candidate + i >= count) & INT32_MAX;
            keys[i] = leading_bits(group, nz_min(candidate + i, count - 1)) |
                      ((int32_t)(candidate + i) | filler);
        }
        const size_t merged = (wanted + 1) / 4 * 4;
        if (merged)
            merge_keys(group->best, merged, keys);
        for (size_t rank = merged; rank <= wanted; rank++) {
            vint best = group->best[rank];
            NZ_UNROLL
            for (size_t i = 0; i < INSERT_BATCH; i++)
                put_in_order(&best, &keys[i]);
            group->best[rank] = best;
        }
    }
    group->inserted = count;
    lower_limits(group, group->best[wanted - 1], limits);
}

/* A bit for each of the leaf's points that may be within the limit of one of `lanes`. */
NZ_INLINE uint32_t points_within_limits(const struct packet *packet, struct nz_space space,
                                        uint32_t lanes, const coord *points, size_t size) {
    vreal excess[LEAF_VECTORS];
    NZ_UNROLL
    for (size_t v = 0; v < LEAF_VECTORS; v++)
        excess[v] = v_splat(1);
    for (; lanes; lanes &= lanes - 1) {
        const unsigned lane = nz_lowest_bit(lanes);
        vreal sums[LEAF_VECTORS];
        measure_excess(space, packet_query(packet, lane), stored_lanes(points, size),
                       packet_limit(packet, lane), LEAF_VECTORS, sums);
        NZ_UNROLL
        for (size_t v = 0; v < LEAF_VECTORS; v++)
            excess[v] = v_min(excess[v], sums[v]);
    }
    return lanes_within(excess, LEAF_VECTORS, 0);
}

NZ_INLINE void fill_candidates(struct lane_group *group, struct nz_space space, const real *queries,
                               const coord *points, const uint32_t *ids, size_t size,
                               uint32_t chosen) {
    size_t candidate = group->count;
    for (; chosen; chosen &= chosen - 1, candidate++) {
        const unsigned i = nz_lowest_bit(chosen);
        vreal distances[GROUP_VECTORS];
        measure(space, query_lanes(queries, PACKET_STRIDE), stored_one(points + i, size),
                GROUP_VECTORS, distances);
        NZ_UNROLL
        for (size_t v = 0; v < GROUP_VECTORS; v++)
            group->distances[candidate][v] = distances[v];
        group->ids[candidate] = ids[i];
    }
    group->count = candidate;
}

/* `extent` is a typical unrooted distance. Empty keys lie above infinity, and none of them tie. */
NZ_INLINE void group_start(struct lane_group *group, size_t wanted, real extent) {
#if NZ_REAL_BITS == 64
    group->unscale = real_of(bits_of(extent + 0x1p-800) & bits_of(INFINITY));
    group->scale = 1 / group->unscale;
#else
    (void)extent;
#endif
    for (size_t rank = 0; rank <= wanted; rank++)
        group->best[rank] =
            (vint){0} + (int32_t)(INFINITY_BITS + (rank + 1) * CANDIDATES + NO_CANDIDATE);
    for (size_t v = 0; v < GROUP_VECTORS; v++) {
        group->distances[NO_CANDIDATE][v] = v_splat(INFINITY);
        group->floors[v] = v_splat(0);
    }
    group->ids[NO_CANDIDATE] = 0;
    group->count = group->inserted = 0;
    group->raised = false;
}

/* From far outside the tree all distances begin with the same bits, and keys would tie. So each
 * lane's keys then measure from a floor: its least bound on any distance. */
NZ_NOINLINE void raise_floors(const struct nz_question *question, const struct packet *packet,
                              struct lane_group *groups) {
    const size_t size = nz_family_size(question->points->top);
    const coord *boxes =
        family_boxes(question->points, question->space->dims, question->points->top);
    for (size_t child = 0; child < size; child++) {
        vreal bounds[PACKET_VECTORS];
        measure(unrefined(*question->space), query_lanes(packet->coords, PACKET_STRIDE),
                as_box(stored_one(boxes + child, size)), PACKET_VECTORS, bounds);
        for (size_t v = 0; v < PACKET_VECTORS; v++) {
            vreal *floor = &groups[v / GROUP_VECTORS].floors[v % GROUP_VECTORS];
            *floor = child ? v_min(*floor, bounds[v]) : bounds[v];
            groups[v / GROUP_VECTORS].raised = true;
        }
    }
}

/* The keys of up to three neighbours seldom tie even from afar, so those go without floors. */
NZ_INLINE void raise_floors_if_far(const struct nz_question *question, const struct packet *packet,
                                   const struct frame *top, struct lane_group *groups) {
    if (nearest_of(question)->wanted > 3 &&
        !(top->pending & lanes_within(top->bounds, FAMILY_VECTORS, 0)))
        raise_floors(question, packet, groups);
}

/* Offers a leaf's points to each group that has lanes in `reach`, and lowers the largest `limit`.
 * Returns false if a group has no room for more candidates. */
NZ_INLINE bool offer_leaf(struct nz_space space, const struct nz_question *question,
                          struct packet *packet, struct lane_group *groups,
                          const struct nz_node *leaf, uint32_t reach, bool starts_limited,
                          real *limit) {
    const size_t wanted = nearest_of(question)->wanted;
    const coord *points = leaf_coords(question->points, space.dims, leaf);
    while (reach) {
        const size_t number = nz_lowest_bit(reach) / INT_LANES;
        const uint32_t lanes = reach & nz_first_bits(INT_LANES) << (number * INT_LANES);
        reach ^= lanes;
        struct lane_group *group = &groups[number];
        const uint32_t near = starts_limited || group->count >= wanted
                                  ? points_within_limits(packet, space, lanes, points, leaf->count)
                                  : UINT32_MAX;
        if (group->count + NZ_LEAF > NO_CANDIDATE)
            return false;
        fill_candidates(group, space, packet->coords + number * INT_LANES, points,
                        question->points->ids + leaf->begin, leaf->count,
                        shown_in_leaf(question, leaf, near));
        if (group->count >= group->inserted + INSERT_BATCH - 1) {
            insert_candidates(group, wanted, packet->limits + number * GROUP_VECTORS);
            *limit = packet_largest_limit(packet);
        }
    }
    return true;
}

/* Returns false if the call is cancelled, if the worker's work passes `most_work`, or if there are
 * too many candidates, as there are among many ties or if the queries lie far apart. */
NZ_INLINE bool search_packet_in(struct nz_space space, const struct nz_question *question,
                                struct nz_worker *worker, size_t most_work, struct packet *packet,
                                struct lane_group *groups) {
    const struct nz_cloud *tree = question->points;
    const size_t wanted = nearest_of(question)->wanted;
    real limit = packet_limit(packet, 0);
    const bool starts_limited = limit < REAL_MAX;
    /* For a few neighbours of the tree's own points, their own leaf gives nearly the final limit.
     * The other leaves are then not worth putting in order. */
    const bool any_order = question->ordered == tree && wanted <= 8;
    walk_stack stack;
    struct walk walk = walk_start(stack, tree, space, packet_box(packet));
    raise_floors_if_far(question, packet, walk.top, groups);
    for (struct visit visit;
         walk_next(&walk, space, limit, !any_order || groups->count < wanted, &visit);) {
        const struct nz_node *node = visit.node;
        space.cutoff = limit;
        if (all_hidden(question, node))
            continue;
        if (!nz_is_leaf(node)) {
            if (worker->work > most_work || !nz_worker_poll(worker))
                return false;
            const uint32_t lanes =
                limit == REAL_MAX ? UINT32_MAX : visit_reach(packet, space, &visit);
            if (lanes)
                packet_open(&walk, space, packet, node->children, lanes);
            continue;
        }
        /* A leaf is fetched while the queries are tested against it or, if that is done already,
         * the next one while this one is measured. */
        if (!reach_is_known(space, &visit))
            prefetch_leaf(tree, space.dims, node);
        else
            prefetch_sibling(&walk, space.dims);
        const uint32_t reach = visit_reach(packet, space, &visit);
        worker->work += (nz_bit_count(reach) + 1) * NZ_LEAF * space.dims;
        if (!offer_leaf(space, question, packet, groups, node, reach, starts_limited, &limit))
            return false;
    }
    for (size_t number = 0; number * INT_LANES < packet->count; number++)
        insert_candidates(&groups[number], wanted, packet->limits + number * GROUP_VECTORS);
    return true;
}

/* Compares plain sums. All the packet's queries start with the same limit. */
NZ_NOINLINE bool search_packet(const struct nz_question *question, const struct nz_space *given,
                               struct nz_worker *worker, size_t most_work, struct packet *packet,
                               struct lane_group *groups) {
    const struct nz_space space = unrefined(*given);
    return SPECIALISE(search_packet_in, space, question, worker, most_work, packet, groups);
}

#endif
