/* Nearest neighbours of a packet of queries.
 *
 * The packet's lanes form groups of one integer vector each. A point that is within the limit of
 * some lane gets a slot in that lane's group, which holds its id and its exact distance to each of
 * the group's queries. Each lane keeps its best as sorted 32-bit keys: the leading bits of the
 * distance, then the slot's number. Inserting takes one min and one max per rank for a whole group,
 * in either precision.
 *
 * A key never falls as the distance rises, so keys whose leading bits differ are in the true order.
 * One more key than wanted is kept, so that knn_results.h can tell where that is not so. */
#ifndef NZ_KNN_PACKET_H
#define NZ_KNN_PACKET_H

#include "kernels/mask.h"
#include "kernels/packet.h"
#include "kernels/shortlist.h"

enum {
    PACKET_MOST_WANTED = 129, /* beyond this, inserting costs more than sorting */
    GROUPS = PACKET / INT_LANES,
    GROUP_VECTORS = INT_LANES / LANES,
    SLOTS = 1024,
    EMPTY_SLOT = SLOTS - 1,
    INSERT_BATCH = 4,
    INFINITY_BITS = 0x7f800000,
};

struct group {
    vreal distances[SLOTS][GROUP_VECTORS];
    vint best[PACKET_MOST_WANTED + 1];
    vreal floors[GROUP_VECTORS]; /* keys measure from here */
    uint32_t ids[SLOTS];
    size_t count, inserted;
    bool raised;         /* whether any floor is above 0 */
    real scale, unscale; /* a power of two that brings doubles into the range of float */
};

NZ_INLINE vint leading_bits(const struct group *group, size_t slot) {
    vreal distances[GROUP_VECTORS];
    NZ_UNROLL
    for (size_t v = 0; v < GROUP_VECTORS; v++) {
        distances[v] = group->distances[slot][v];
        if (NZ_UNLIKELY(group->raised))
            distances[v] = v_max(distances[v] - group->floors[v], v_splat(0));
    }
#if NZ_REAL_BITS == 64
    return (vint)v_narrow(distances[0] * group->scale, distances[1] * group->scale) & -SLOTS;
#else
    return (vint)distances[0] & -SLOTS;
#endif
}

/* Lowers each lane's limit to just above any distance with the leading bits of `key`. */
NZ_INLINE void lower_limits(const struct group *group, vint key, vreal limits[GROUP_VECTORS]) {
    const vfloat above = (vfloat)(i_min(key | (SLOTS - 1), (vint){0} + (INFINITY_BITS - 1)) + 1);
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

/* Passes the new slots down the ranks, a few at a time. */
NZ_INLINE void insert_slots(struct group *group, size_t wanted, vreal *limits) {
    const size_t count = group->count;
    for (size_t slot = group->inserted; slot < count; slot += INSERT_BATCH) {
        vint keys[INSERT_BATCH];
        NZ_UNROLL
        for (size_t i = 0; i < INSERT_BATCH; i++) {
            const int32_t filler = -(int32_t)(slot + i >= count) & INT32_MAX;
            keys[i] =
                leading_bits(group, nz_min(slot + i, count - 1)) | ((int32_t)(slot + i) | filler);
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
NZ_INLINE uint32_t points_of_use(const struct packet *packet, struct nz_space space, uint32_t lanes,
                                 const coord *points, size_t size) {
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

NZ_INLINE void fill_slots(struct group *group, struct nz_space space, const real *queries,
                          const coord *points, const uint32_t *ids, size_t size, uint32_t chosen) {
    size_t slot = group->count;
    for (; chosen; chosen &= chosen - 1, slot++) {
        const unsigned i = nz_lowest_bit(chosen);
        vreal distances[GROUP_VECTORS];
        measure(space, query_lanes(queries, PACKET_STRIDE), stored_one(points + i, size),
                GROUP_VECTORS, distances);
        NZ_UNROLL
        for (size_t v = 0; v < GROUP_VECTORS; v++)
            group->distances[slot][v] = distances[v];
        group->ids[slot] = ids[i];
    }
    group->count = slot;
}

/* `extent` is a typical unrooted distance. Empty keys lie above infinity, and none of them tie. */
NZ_INLINE void group_start(struct group *group, size_t wanted, real extent) {
#if NZ_REAL_BITS == 64
    group->unscale = real_of(bits_of(extent + 0x1p-800) & bits_of(INFINITY));
    group->scale = 1 / group->unscale;
#else
    (void)extent;
#endif
    for (size_t rank = 0; rank <= wanted; rank++)
        group->best[rank] = (vint){0} + (int32_t)(INFINITY_BITS + (rank + 1) * SLOTS + EMPTY_SLOT);
    for (size_t v = 0; v < GROUP_VECTORS; v++) {
        group->distances[EMPTY_SLOT][v] = v_splat(INFINITY);
        group->floors[v] = v_splat(0);
    }
    group->ids[EMPTY_SLOT] = 0;
    group->count = group->inserted = 0;
    group->raised = false;
}

/* From far outside the tree all distances begin with the same bits, and keys would tie. So each
 * lane's keys then measure from its least bound. */
NZ_NOINLINE void raise_floors(const struct nz_job *job, const struct packet *packet,
                              struct group *groups) {
    const size_t size = nz_family_size(job->points->top);
    const coord *boxes = family_boxes(job->points, job->space->dims, job->points->top);
    for (size_t child = 0; child < size; child++) {
        vreal bounds[PACKET_VECTORS];
        measure(*job->space, query_lanes(packet->coords, PACKET_STRIDE),
                as_box(stored_one(boxes + child, size)), PACKET_VECTORS, bounds);
        for (size_t v = 0; v < PACKET_VECTORS; v++) {
            vreal *floor = &groups[v / GROUP_VECTORS].floors[v % GROUP_VECTORS];
            *floor = child ? v_min(*floor, bounds[v]) : bounds[v];
            groups[v / GROUP_VECTORS].raised = true;
        }
    }
}

/* A few neighbours seldom tie even there. */
NZ_INLINE void allow_for_distance(const struct nz_job *job, const struct packet *packet,
                                  const struct frame *top, struct group *groups) {
    if (job->wanted > 3 && !(top->pending & lanes_within(top->bounds, FAMILY_VECTORS, 0)))
        raise_floors(job, packet, groups);
}

/* Returns false if slots run out, as they do among many ties or if the queries lie far apart. */
NZ_INLINE bool search_packet_in(struct nz_space space, const struct nz_job *job,
                                struct packet *packet, struct group *groups, size_t *work) {
    const struct nz_cloud *tree = job->points;
    const size_t wanted = job->wanted;
    real limit = (real)job->limit;
    /* A few neighbours of the tree's own points are nearly settled by their home leaf, and the
     * order of the other leaves is then not worth finding. */
    const bool settles_early = job->ordered == tree && wanted <= 8;
    walk_stack stack;
    struct walk walk = walk_start(stack, tree, space, packet_box(packet));
    allow_for_distance(job, packet, walk.top, groups);
    for (struct visit visit;
         walk_next(&walk, space, limit, !settles_early || groups->count < wanted, &visit);) {
        const struct nz_node *node = visit.node;
        space.horizon = limit;
        if (all_hidden(job, node))
            continue;
        if (!nz_is_leaf(node)) {
            if (limit == REAL_MAX || packet_reach(packet, space, visit.box))
                walk_open(&walk, space, packet_box(packet), node->children, 0);
            continue;
        }
        const coord *points = leaf_coords(tree, space.dims, node);
        prefetch_leaf(tree, space.dims, node);
        uint32_t reach = packet_reach(packet, space, visit.box);
        *work += nz_bit_count(reach) * NZ_LEAF * space.dims;
        while (reach) {
            const size_t number = nz_lowest_bit(reach) / INT_LANES;
            const uint32_t lanes = reach & nz_first_bits(INT_LANES) << (number * INT_LANES);
            reach ^= lanes;
            struct group *group = &groups[number];
            const bool limited = group->count >= wanted || job->limit < REAL_MAX;
            const uint32_t chosen = shown_in_leaf(
                job, node,
                limited ? points_of_use(packet, space, lanes, points, node->count) : UINT32_MAX);
            if (group->count + NZ_LEAF > EMPTY_SLOT)
                return false;
            fill_slots(group, space, packet->coords + number * INT_LANES, points,
                       tree->ids + node->begin, node->count, chosen);
            if (group->count >= group->inserted + INSERT_BATCH - 1) {
                insert_slots(group, wanted, packet->limits + number * GROUP_VECTORS);
                limit = packet_largest_limit(packet);
            }
        }
    }
    for (size_t number = 0; number * INT_LANES < packet->count; number++)
        insert_slots(&groups[number], wanted, packet->limits + number * GROUP_VECTORS);
    return true;
}

NZ_NOINLINE bool search_packet(const struct nz_job *job, struct packet *packet,
                               struct group *groups, size_t *work) {
    return SPECIALISE(search_packet_in, *job->space, job, packet, groups, work);
}

#endif
