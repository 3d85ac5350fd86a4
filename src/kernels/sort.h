/* Lists of neighbours. They are sorted by (unrooted distance, id) or by id alone, with hardly a
 * branch on the data. */
#ifndef NZ_SORT_H
#define NZ_SORT_H

#include "kernels/metric.h"
#include "kernels/scratch.h"

/* Both arrays can be read for SORT_SLACK entries past their last neighbour. */
struct neighbours {
    real *distances;
    uint32_t *ids;
};

enum { RANK_STEP = 16, RANK_MOST = 32, SORT_SLACK = RANK_MOST, SORT_BUCKETS = 256 };

NZ_INLINE struct neighbours neighbours_from(struct neighbours list, size_t first) {
    return (struct neighbours){list.distances + first, list.ids + first};
}

/* For each neighbour, counts those that come before it. Distances are not negative, so they order
 * as integers; the sign of a difference says which is less, and a borrow from the ids breaks ties.
 */
NZ_INLINE void count_ranks(struct neighbours list, size_t count, const bool by_id,
                           real_bits *ranks) {
    typedef uint32_t vids __attribute__((vector_size(LANES * 4)));
    enum { VECTORS = RANK_STEP / LANES, SIGN = NZ_REAL_BITS - 1 };
    for (size_t first = 0; first < count; first += RANK_STEP) {
        vbits distances[VECTORS];
        vbits ids[VECTORS];
        vbits before[VECTORS];
        NZ_UNROLL
        for (size_t v = 0; v < VECTORS; v++) {
            vids narrow;
            memcpy(&narrow, list.ids + first + v * LANES, sizeof narrow);
            ids[v] = __builtin_convertvector(narrow, vbits);
            distances[v] = (vbits)v_load(list.distances + first + v * LANES);
            before[v] = (vbits){0};
        }
        for (size_t i = 0; i < count; i++) {
            NZ_UNROLL
            for (size_t v = 0; v < VECTORS; v++) {
                const vbits borrow = ((real_bits)list.ids[i] - ids[v]) >> SIGN;
                before[v] +=
                    by_id ? borrow : (bits_of(list.distances[i]) - distances[v] - borrow) >> SIGN;
            }
        }
        memcpy(ranks + first, before, sizeof before);
    }
}

/* Sorts up to RANK_MOST neighbours from one list into another. */
static void rank_sort(struct neighbours from, struct neighbours to, size_t count, bool by_id) {
    real_bits ranks[RANK_MOST];
    if (by_id)
        count_ranks(from, count, true, ranks);
    else
        count_ranks(from, count, false, ranks);
    for (size_t i = 0; i < count; i++) {
        to.distances[ranks[i]] = from.distances[i];
        to.ids[ranks[i]] = from.ids[i];
    }
}

/* Room for `count` neighbours and one more leaf. */
NZ_INLINE struct neighbours neighbours_carve(struct scratch *scratch, size_t count) {
    struct neighbours list;
    list.distances = carve(scratch, count + NZ_LEAF + SORT_SLACK, sizeof *list.distances);
    list.ids = carve(scratch, count + NZ_LEAF + SORT_SLACK, sizeof *list.ids);
    return list;
}

/* Appends the chosen lanes to a list of `count`, which has room for a leaf more. */
NZ_INLINE size_t append_lanes(struct neighbours list, size_t count, const vreal *distances,
                              const size_t vectors, const uint32_t *ids, uint32_t lanes) {
    NZ_UNROLL
    for (size_t v = 0; v < vectors; v++) {
        const uint32_t chosen = lanes >> (v * LANES) & nz_first_bits(LANES);
        v_append(list.distances + count, list.ids + count, chosen, distances[v], ids + v * LANES);
        count += nz_bit_count(chosen);
    }
    return count;
}

NZ_INLINE void copy_neighbours(struct neighbours from, struct neighbours to, size_t count) {
    memcpy(to.distances, from.distances, count * sizeof *from.distances);
    memcpy(to.ids, from.ids, count * sizeof *from.ids);
}

enum deal_rule { BY_VALUE, BY_BITS, BY_ID };

/* Deals neighbours into buckets, in order. */
struct dealer {
    enum deal_rule rule;
    real low, scale;
    real_bits base;
    unsigned shift;
};

/* Even steps in value suit ordinary distances. Steps in bit pattern serve a bucket that is still
 * crowded: each round uses up some bits, which bounds the depth. */
static struct dealer choose_dealer(struct neighbours list, size_t count, unsigned bits,
                                   enum deal_rule rule) {
    vreal lows = v_splat(list.distances[0]);
    vreal highs = lows;
    for (size_t i = 0; i < count; i += LANES) {
        const vreal values = v_load(list.distances + nz_min(i, count - LANES));
        lows = v_min(lows, values);
        highs = v_max(highs, values);
    }
    const real low = v_least(lows);
    const real high = -v_least(-highs);
    if (rule == BY_VALUE && high - low > SORT_BUCKETS / REAL_MAX)
        return (struct dealer){BY_VALUE, low, ((real)(1U << bits) - (real)0.5) / (high - low), 0,
                               0};
    struct dealer dealer = {.rule = BY_BITS, .base = bits_of(low)};
    real_bits last = bits_of(high);
    if (rule == BY_ID || low == high) {
        dealer.rule = BY_ID;
        dealer.base = last = list.ids[0];
        for (size_t i = 1; i < count; i++) {
            dealer.base = list.ids[i] < dealer.base ? list.ids[i] : dealer.base;
            last = list.ids[i] > last ? list.ids[i] : last;
        }
    }
    dealer.shift = (unsigned)nz_max(nz_bit_width(last - dealer.base), bits) - bits;
    return dealer;
}

NZ_INLINE size_t bucket_of(struct dealer dealer, struct neighbours list, size_t i) {
    if (dealer.rule == BY_VALUE)
        return (uint32_t)((list.distances[i] - dealer.low) * dealer.scale);
    const real_bits key = dealer.rule == BY_ID ? list.ids[i] : bits_of(list.distances[i]);
    return (key - dealer.base) >> dealer.shift;
}

/* Sorts more than RANK_MOST neighbours in place, as far as the first `keep`. */
static void bucket_sort(struct neighbours list, struct neighbours spare, size_t count, size_t keep,
                        enum deal_rule rule) {
    const unsigned bits = (unsigned)nz_min(nz_bit_width(count) - 2, nz_bit_width(SORT_BUCKETS - 1));
    const struct dealer dealer = choose_dealer(list, count, bits, rule);
    const size_t buckets = (size_t)1 << bits;
    uint32_t ends[SORT_BUCKETS];
    memset(ends, 0, buckets * sizeof *ends);
    for (size_t i = 0; i < count; i++)
        ends[bucket_of(dealer, list, i)]++;
    for (uint32_t bucket = 0, start = 0; bucket < buckets; bucket++) {
        const uint32_t size = ends[bucket];
        ends[bucket] = start;
        start += size;
    }
    for (size_t i = 0; i < count; i++) {
        const size_t place = ends[bucket_of(dealer, list, i)]++;
        spare.distances[place] = list.distances[i];
        spare.ids[place] = list.ids[i];
    }
    for (size_t begin = 0, bucket = 0; begin < keep; begin = ends[bucket++]) {
        while (bucket + 1 < buckets && ends[bucket + 1] - begin <= RANK_STEP)
            bucket++;
        const size_t size = ends[bucket] - begin;
        const struct neighbours run = neighbours_from(spare, begin);
        const struct neighbours home = neighbours_from(list, begin);
        if (size <= RANK_MOST) {
            rank_sort(run, home, size, dealer.rule == BY_ID);
        } else {
            copy_neighbours(run, home, size);
            bucket_sort(home, run, size, nz_min(size, keep - begin),
                        dealer.rule == BY_ID ? BY_ID : BY_BITS);
        }
    }
}

/* Sorts at least the first `keep` of `count` neighbours. The two lists may change places. */
NZ_INLINE void sort_neighbours(struct neighbours *list, struct neighbours *spare, size_t count,
                               size_t keep, bool by_id) {
    if (count > RANK_MOST) {
        bucket_sort(*list, *spare, count, keep, by_id ? BY_ID : BY_VALUE);
    } else if (count > 1) {
        const struct neighbours sorted = *spare;
        rank_sort(*list, sorted, count, by_id);
        *spare = *list;
        *list = sorted;
    }
}

#endif
