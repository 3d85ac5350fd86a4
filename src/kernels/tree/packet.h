/* A packet: nearby queries, one per lane, that share a walk through the tree.
 *
 * Near the top, each box is tested against every query's own limit at once. Further down only a few
 * queries reach a node, so those take their turn with its children or its points in the lanes. */
#ifndef NZ_KERNELS_TREE_PACKET_H
#define NZ_KERNELS_TREE_PACKET_H

#include "kernels/question.h"
#include "kernels/scratch.h"
#include "kernels/tree/walk.h"

enum {
    PACKET = 32,
    PACKET_VECTORS = PACKET / LANES,
    /* Up to this many queries, testing each against a whole family is quicker than testing all of
     * them against each child that their box reaches. */
    FEW_LANES = PACKET / 2,
    FEW_LANES_DIMS = 4, /* in fewer, a packet's box reaches too few children for that to pay */
    PACKET_STRIDE = PACKET + LANES, /* from axis to axis, with room to append a vector */
};

struct packet {
    vreal limits[PACKET_VECTORS]; /* NO_POINTS in spare lanes */
    real *coords;                 /* by axis; spare lanes repeat the first query */
    real *box;                    /* lower bounds, then upper bounds */
    uint32_t ids[PACKET_STRIDE];
    size_t count;
    size_t end; /* the position after its last leaf */
};

/* Makes packets of the queries in the leaves among a range of a tree's nodes. */
struct packer {
    const struct nz_cloud *queries;
    const struct nz_node *node, *end;
    size_t first_id, count; /* the ids to take */
};

NZ_INLINE struct packer packer_start(const struct nz_question *question, size_t begin, size_t end) {
    const struct nz_node *nodes = question->ordered->nodes;
    return (struct packer){question->ordered, nodes + begin, nodes + end, question->first_id,
                           question->count};
}

NZ_INLINE void packet_carve(struct packet *packet, struct scratch *scratch, size_t dims) {
    packet->coords = carve(scratch, dims * PACKET_STRIDE, sizeof(real));
    packet->box = carve(scratch, 2 * dims, sizeof(real));
}

NZ_INLINE struct operand packet_query(const struct packet *packet, size_t lane) {
    return query_one(packet->coords + lane, PACKET_STRIDE);
}

NZ_INLINE struct operand packet_box(const struct packet *packet) {
    return as_box(query_one(packet->box, 1));
}

NZ_INLINE real packet_limit(const struct packet *packet, size_t lane) {
    return ((const real *)packet->limits)[lane];
}

NZ_INLINE real packet_largest_limit(const struct packet *packet) {
    vreal largest = packet->limits[0];
    NZ_UNROLL
    for (size_t v = 1; v < PACKET_VECTORS; v++)
        largest = v_max(largest, packet->limits[v]);
    return -v_least(-largest);
}

/* A bit for each query whose limit reaches that side of the box. */
NZ_INLINE uint32_t packet_reach(const struct packet *packet, struct nz_space space,
                                struct operand box) {
    vreal bounds[PACKET_VECTORS];
    measure(space, query_lanes(packet->coords, PACKET_STRIDE), box, PACKET_VECTORS, bounds);
    uint32_t lanes = 0;
    NZ_UNROLL
    for (size_t v = 0; v < PACKET_VECTORS; v++)
        lanes |= v_le(bounds[v], packet->limits[v]) << (v * LANES);
    return lanes;
}

/* Goes down into a family that only the queries in `lanes` reach. If they are few, each is tested
 * against all the boxes at once. That settles which reach each child, and drops the children that
 * none does. Otherwise the packet's box is tested here, and the queries when a child is visited. */
NZ_INLINE void packet_open(struct walk *walk, struct nz_space space, const struct packet *packet,
                           nz_family family, uint32_t lanes) {
    if (space.dims < FEW_LANES_DIMS || nz_bit_count(lanes) > FEW_LANES) {
        walk_open(walk, space, packet_box(packet), family, lanes);
        return;
    }
    enum { WORDS = NZ_FANOUT / INT_LANES };
    const struct operand boxes = family_lanes(walk, space.dims, family);
    vreal least[FAMILY_VECTORS];
    vint reach[WORDS] = {{0}};
    uint32_t reached = 0;
    NZ_UNROLL
    for (size_t v = 0; v < FAMILY_VECTORS; v++)
        least[v] = v_splat(INFINITY);
    for (; lanes; lanes &= lanes - 1) {
        const unsigned lane = nz_lowest_bit(lanes);
        vreal bounds[FAMILY_VECTORS];
        measure_below(space, packet_query(packet, lane), boxes, FAMILY_VECTORS, bounds);
        const uint32_t children = lanes_within(bounds, FAMILY_VECTORS, packet_limit(packet, lane));
        reached |= children;
        NZ_UNROLL
        for (size_t v = 0; v < FAMILY_VECTORS; v++)
            least[v] = v_min(least[v], bounds[v]);
        NZ_UNROLL
        for (size_t word = 0; word < WORDS; word++)
            reach[word] |= i_from_bits(children >> (word * INT_LANES)) & (int32_t)(lanes & -lanes);
    }
    struct frame *frame = walk_push(walk, family, least, 0);
    frame->pending &= reached;
    memcpy(frame->reach, reach, sizeof reach);
}

/* Whether packet_open has already tested each query against the node. */
NZ_INLINE bool reach_is_known(struct nz_space space, const struct visit *visit) {
    return space.dims >= FEW_LANES_DIMS && !visit->tag;
}

/* A bit for each query that may reach a node, in a walk whose families packet_open opens. */
NZ_INLINE uint32_t visit_reach(const struct packet *packet, struct nz_space space,
                               const struct visit *visit) {
    return reach_is_known(space, visit) ? *visit->reach
                                        : visit->tag & packet_reach(packet, space, visit->box);
}

/* A bit for each query that differs from the one before. */
NZ_INLINE uint32_t packet_distinct(const struct packet *packet, size_t dims) {
    uint32_t repeats = nz_first_bits(packet->count - 1);
    for (size_t axis = 0; repeats && axis < dims; axis++) {
        const real *column = packet->coords + axis * PACKET_STRIDE;
        uint32_t same = 0;
        NZ_UNROLL
        for (size_t i = 0; i < PACKET; i += LANES)
            same |= v_le(v_abs(v_load(column + i + 1) - v_load(column + i)), v_splat(0)) << i;
        repeats &= same;
    }
    return nz_first_bits(packet->count) & ~(repeats << 1);
}

/* A bit for each point of the current node that is one of the queries. */
NZ_INLINE uint32_t packer_wants(const struct packer *packer) {
    const struct nz_node *leaf = packer->node;
    if (!nz_is_leaf(leaf))
        return 0;
    const struct nz_cloud *queries = packer->queries;
    const uint32_t live =
        queries->live ? queries->live[leaf - queries->nodes] : nz_first_bits(leaf->count);
    if (packer->count == queries->id_count)
        return live;
    uint32_t wanted = 0;
    for (size_t i = 0; i < leaf->count; i++)
        wanted |= (uint32_t)(queries->ids[leaf->begin + i] - packer->first_id < packer->count) << i;
    return wanted & live;
}

NZ_INLINE void packet_take(struct packet *packet, const struct packer *packer, uint32_t wanted) {
    const struct nz_cloud *queries = packer->queries;
    const struct nz_node leaf = *packer->node;
    const real *from = (const real *)queries->coords + leaf.begin * queries->dims;
    for (size_t i = 0; i < NZ_LEAF; i += LANES) {
        const uint32_t lanes = wanted >> i & nz_first_bits(LANES);
        for (size_t axis = 0; axis < queries->dims; axis++)
            v_append(packet->coords + axis * PACKET_STRIDE + packet->count,
                     packet->ids + packet->count, lanes, v_load(from + axis * leaf.count + i),
                     queries->ids + leaf.begin + i);
        packet->count += nz_bit_count(lanes);
    }
}

/* Fills the spare lanes and finds the box. */
NZ_INLINE void packet_seal(struct packet *packet, size_t dims) {
    const uint32_t used = nz_first_bits(packet->count);
    for (size_t axis = 0; axis < dims; axis++) {
        real *column = packet->coords + axis * PACKET_STRIDE;
        const real first = column[0];
        vreal low = v_splat(first);
        vreal high = low;
        NZ_UNROLL
        for (size_t i = 0; i < PACKET; i += LANES) {
            const vreal lanes = v_keep(used >> i, v_load(column + i), first);
            v_store(column + i, lanes);
            low = v_min(low, lanes);
            high = v_max(high, lanes);
        }
        packet->box[axis] = v_least(low);
        packet->box[dims + axis] = -v_least(-high);
    }
}

NZ_INLINE void packet_set_limits(struct packet *packet, real limit) {
    for (size_t v = 0; v < PACKET_VECTORS; v++)
        packet->limits[v] =
            v_keep(nz_first_bits(packet->count) >> (v * LANES), v_splat(limit), NO_POINTS);
}

/* Takes whole leaves, for as long as they follow one another on the curve and fit. */
NZ_NOINLINE bool next_packet(struct packer *packer, struct packet *packet) {
    packet->count = 0;
    for (; packer->node < packer->end; packer->node++) {
        if (packet->count && packer->node->begin != packet->end)
            break;
        const uint32_t wanted = packer_wants(packer);
        if (packet->count + nz_bit_count(wanted) > PACKET)
            break;
        if (wanted)
            packet_take(packet, packer, wanted);
        packet->end = packer->node->begin + (nz_is_leaf(packer->node) ? packer->node->count : 0);
    }
    if (packet->count)
        packet_seal(packet, packer->queries->dims);
    return packet->count > 0;
}

#endif
