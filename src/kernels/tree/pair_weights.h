/* Weighted pairs between a packet and the nodes of a tree.
 *
 * The queries are in the lanes, and each lane adds up the weights of its query's neighbours. The
 * queries' own weights come in only once, when the packet is finished. */
#ifndef NZ_KERNELS_TREE_PAIR_WEIGHTS_H
#define NZ_KERNELS_TREE_PAIR_WEIGHTS_H

#include "kernels/collect/bins.h"
#include "kernels/tree/packet.h"

/* Distances are compared as doubles, so that their lanes line up with those of the limbs. */
typedef double vdistance __attribute__((vector_size(VECTOR_BYTES)));

enum {
    LIMB_VECTORS = PACKET / LIMB_LANES,
    SUMS_IN_REGISTERS = 4, /* vectors of each limb */
};

/* A leaf whose pairs lie in the bins from a to b adds its whole weight to bin b's `whole`, and the
 * weight within each earlier limit to that bin's `within`. So a query's neighbours in a bin weigh
 * its `whole` and its `within`, less the `within` of the bin before. */
struct subtotal {
    struct {
        vlimb low[LIMB_VECTORS], high[LIMB_VECTORS];
    } within;
    struct nz_limbs whole;
    bool used;
};

struct weighing {
    struct nz_weight queries[PACKET]; /* 0 in spare and hidden lanes */
    size_t count;
    pair_sum *bins;
    struct subtotal *subtotals;           /* by bin, if subtotal_bins() allows */
    vdistance (*distances)[LIMB_VECTORS]; /* from each point of one leaf */
};

NZ_INLINE void weighing_carve(struct weighing *weighing, const struct nz_pair_counts *counts,
                              struct scratch *scratch) {
    weighing->subtotals = carve(scratch, subtotal_bins(counts), sizeof *weighing->subtotals);
    weighing->distances =
        carve(scratch, counts->weights ? NZ_LEAF : 0, sizeof *weighing->distances);
}

NZ_INLINE void weighing_start(struct weighing *weighing, const struct nz_question *question,
                              const struct packet *packet, uint32_t queries) {
    /* The weights lie scattered. Asking for them all first lets the cache misses overlap. */
    const double *given = counts_of(question)->weights->queries;
    for (size_t lane = 0; given && lane < packet->count; lane++)
        __builtin_prefetch(given + nz_result_row(question, packet->ids[lane]));
    weighing->count = packet->count;
    for (size_t lane = 0; lane < packet->count; lane++)
        weighing->queries[lane] = queries >> lane & 1 ? query_weight(question, packet->ids[lane])
                                                      : (struct nz_weight){{0, 0}, 0};
}

/* Adds the pairs of every query with points that together have that weight. */
NZ_INLINE void weigh_whole(const struct nz_pair_counts *counts, struct weighing *weighing,
                           size_t bin, struct nz_limbs weight) {
    if (subtotal_bins(counts)) {
        nz_add_limbs(&weighing->subtotals[bin].whole, weight);
        weighing->subtotals[bin].used = true;
        return;
    }
    pair_sum *sums = band_sums(counts, weighing->bins, bin, counts->weights->band);
    for (size_t lane = 0; lane < weighing->count; lane++)
        add_product(sums, weighing->queries[lane], weight);
}

NZ_INLINE vlimb add_where_within(vlimb sums, vdistance distances, double limit, int64_t limb) {
#if defined(__AVX512F__)
    return (vlimb)_mm512_mask_add_epi64(
        (__m512i)sums, _mm512_cmp_pd_mask(distances, _mm512_set1_pd(limit), _CMP_LE_OQ),
        (__m512i)sums, _mm512_set1_epi64(limb));
#else
    return sums + ((vlimb)(distances <= limit) & limb);
#endif
}

/* Adds the weight of each of `points` for the queries that have it within the limit. */
NZ_INLINE void weigh_within(const struct weighing *weighing, const struct nz_limbs *weights,
                            uint32_t points, double limit, struct subtotal *subtotal) {
    for (size_t first = 0; first < LIMB_VECTORS && first * LIMB_LANES < weighing->count;
         first += SUMS_IN_REGISTERS) {
        vlimb low[SUMS_IN_REGISTERS] = {{0}};
        vlimb high[SUMS_IN_REGISTERS] = {{0}};
        for (uint32_t left = points; left; left &= left - 1) {
            const unsigned point = nz_lowest_bit(left);
            NZ_UNROLL
            for (size_t v = 0; v < SUMS_IN_REGISTERS; v++) {
                const vdistance distances = weighing->distances[point][first + v];
                low[v] = add_where_within(low[v], distances, limit, weights[point].low);
                high[v] = add_where_within(high[v], distances, limit, weights[point].high);
            }
        }
        NZ_UNROLL
        for (size_t v = 0; v < SUMS_IN_REGISTERS; v++) {
            subtotal->within.low[first + v] += low[v];
            subtotal->within.high[first + v] += high[v];
        }
    }
}

/* Goes bin by bin. `bounds` has a lower bound on each point's distances. */
NZ_NOINLINE void weigh_by_bin(const struct nz_pair_counts *counts, const struct weighing *weighing,
                              const struct nz_limbs *weights, const vreal *bounds, uint32_t points,
                              size_t first, size_t last) {
    for (size_t bin = last; bin-- > first;) {
        if (!(points &= lanes_within(bounds, LEAF_VECTORS, (real)counts->limits[bin])))
            return;
        weighing->subtotals[bin].used = true;
        weigh_within(weighing, weights, points, counts->limits[bin], &weighing->subtotals[bin]);
    }
}

/* Goes pair by pair, for one point and the chosen queries. */
NZ_NOINLINE void weigh_each(const struct nz_pair_counts *counts, const struct weighing *weighing,
                            struct nz_limbs weight, const double *distances, uint32_t queries,
                            size_t first, size_t last) {
    for (; queries; queries &= queries - 1) {
        const unsigned lane = nz_lowest_bit(queries);
        const size_t bin = bin_between(counts, (real)distances[lane], first, last);
        add_product(band_sums(counts, weighing->bins, bin, counts->weights->band),
                    weighing->queries[lane], weight);
    }
}

/* For a leaf whose pairs belong in the bins from `first` to `last`. If it is `in_packet`, some of
 * the queries are its points. Returns how many of its points were measured. */
NZ_INLINE size_t weigh_leaf(struct nz_space space, const struct nz_question *question,
                            struct weighing *weighing, const struct packet *packet,
                            const struct nz_node *leaf, bool in_packet, size_t first, size_t last) {
    const struct nz_pair_counts *counts = counts_of(question);
    const struct nz_cloud *tree = question->points;
    const struct nz_node_weight *summary = &counts->weights->nodes[leaf - tree->nodes];
    const struct nz_limbs *weights = counts->weights->limbs + leaf->begin;
    const coord *coords = leaf_coords(tree, space.dims, leaf);
    const bool by_pair = !subtotal_bins(counts) || bins_bisect(first, last);
    const real limit = (real)(by_pair ? question->limit : counts->limits[last - 1]);
    vreal bounds[LEAF_VECTORS];
    measure(space, packet_box(packet), stored_lanes(coords, leaf->count), LEAF_VECTORS, bounds);
    const uint32_t points = summary->members & lanes_within(bounds, LEAF_VECTORS, limit);

    for (uint32_t left = points; left; left &= left - 1) {
        const unsigned point = nz_lowest_bit(left);
        vreal distances[PACKET_VECTORS];
        measure(space, query_lanes(packet->coords, PACKET_STRIDE),
                stored_one(coords + point, leaf->count), PACKET_VECTORS, distances);
        if (in_packet) {
            const uint32_t after =
                ids_after(packet->ids, PACKET_VECTORS, tree->ids[leaf->begin + point]);
            NZ_UNROLL
            for (size_t v = 0; v < PACKET_VECTORS; v++)
                distances[v] = v_keep(after >> (v * LANES), distances[v], INFINITY);
        }
        double *row = (double *)weighing->distances[point];
        NZ_UNROLL
        for (size_t v = 0; v < PACKET_VECTORS; v++)
            for (size_t lane = 0; lane < LANES; lane++)
                row[v * LANES + lane] = distances[v][lane];
        if (last - first > 2) /* A tighter bound costs about as much as it saves in two bins. */
            ((real *)bounds)[point] = least_among(distances, PACKET_VECTORS, UINT32_MAX);
        if (by_pair)
            weigh_each(counts, weighing, weights[point], row,
                       nz_first_bits(packet->count) &
                           lanes_within(distances, PACKET_VECTORS, limit),
                       first, last);
    }
    if (!by_pair) {
        weigh_whole(counts, weighing, last, summary->sum);
        weigh_by_bin(counts, weighing, weights, bounds, points, first, last);
    }
    return nz_bit_count(points);
}

/* Adds the products of each query's weight with that of its neighbours in one bin. With few
 * neighbours and many bins, most queries have none there and are skipped. */
NZ_INLINE void weigh_queries(const struct nz_pair_counts *counts, const struct weighing *weighing,
                             size_t bin, const vlimb *low, const vlimb *high) {
    uint64_t lanes = 0; /* two bits for each, as a limb is two words */
    NZ_UNROLL
    for (size_t v = 0; v < LIMB_VECTORS; v++)
        lanes |= (uint64_t)i_signs((vint)((low[v] | high[v]) != 0)) << (v * INT_LANES);
    lanes &= UINT64_C(0x5555555555555555) >> 2 * (PACKET - weighing->count);
    pair_sum *sums = band_sums(counts, weighing->bins, bin, counts->weights->band);
    for (; lanes; lanes &= lanes - 1) {
        const size_t lane = (size_t)__builtin_ctzll(lanes) / 2;
        add_product(sums, weighing->queries[lane],
                    (struct nz_limbs){((const int64_t *)low)[lane], ((const int64_t *)high)[lane]});
    }
}

/* Multiplies the subtotals by the queries' weights, and clears them for the next packet. */
NZ_NOINLINE void weighing_finish(const struct nz_pair_counts *counts,
                                 const struct weighing *weighing) {
    static const struct subtotal none;
    for (size_t bin = subtotal_bins(counts); bin-- > 0;) {
        struct subtotal *subtotal = &weighing->subtotals[bin];
        if (!subtotal->used)
            continue;
        const struct subtotal *before = bin ? subtotal - 1 : &none;
        vlimb low[LIMB_VECTORS];
        vlimb high[LIMB_VECTORS];
        NZ_UNROLL
        for (size_t v = 0; v < LIMB_VECTORS; v++) {
            low[v] = subtotal->whole.low + subtotal->within.low[v] - before->within.low[v];
            high[v] = subtotal->whole.high + subtotal->within.high[v] - before->within.high[v];
            subtotal->within.low[v] = subtotal->within.high[v] = (vlimb){0};
        }
        subtotal->whole = (struct nz_limbs){0, 0};
        subtotal->used = false;
        if (bin < counts->bins)
            weigh_queries(counts, weighing, bin, low, high);
    }
}

#endif
