/* Lists of neighbours. They are sorted by (unrooted distance, id) or by id alone, with hardly a
 * branch on the data. */
#ifndef NZ_KERNELS_COLLECT_SORT_H
#define NZ_KERNELS_COLLECT_SORT_H

#include "kernels/geometry/measure.h"
#include "kernels/scratch.h"

/* Both arrays can be read for SORT_SLACK entries past their last neighbour. */
struct neighbours {
    real *distances;
    uint32_t *ids;
};

/* Counting ranks takes quadratic time but has no branch, so it is the quickest for up to RANK_MOST
 * neighbours. Longer lists are first spread over buckets. */
enum { RANK_STEP = 16, RANK_MOST = 32, SORT_SLACK = RANK_MOST, SORT_BUCKETS = 256 };

enum sorting {
    SORT_BY_DISTANCE,
    SORT_TIED,   /* the same, where some distances are known to be equal or nearly so */
    SORT_SIGNED, /* the same, where some may be negative: inner products, or tiny distances */
    SORT_BY_ID,
};

NZ_INLINE enum sorting sorting_for(const struct nz_space *space) {
    return refines_tiny(space) || space->norm == NZ_PRODUCT ? SORT_SIGNED : SORT_BY_DISTANCE;
}

NZ_INLINE struct neighbours neighbours_from(struct neighbours list, size_t first) {
    return (struct neighbours){list.distances + first, list.ids + first};
}

/* Sorts into `to` by counting, for each neighbour, the 32-bit keys below its own. The keys are the
 * ids, or the distances as floats. Returns false if two are the same. */
NZ_INLINE bool sort_by_keys(struct neighbours from, struct neighbours to, size_t count,
                            const size_t room, bool by_id) {

    enum { VECTORS = RANK_MOST / INT_LANES, AT_ONCE = 4 };
    vint place;
    NZ_UNROLL
    for (int i = 0; i < INT_LANES; i++)
        place[i] = i;
    vword keys[VECTORS];
    vword ranks[VECTORS];
    NZ_UNROLL
    for (size_t v = 0; v < room / INT_LANES; v++) {
        const vint key = by_id ? i_load(from.ids + v * INT_LANES)
                               : (vint)f_load_reals(from.distances + v * INT_LANES);
        const vint spare = place + (int32_t)(v * INT_LANES) >= (int32_t)count;
        keys[v] = (vword)((key | spare) & INT32_MAX); /* Spare entries all get the rank `count`. */
        ranks[v] = (vword){0};
    }
    uint32_t words[RANK_MOST];
    memcpy(words, keys, room * sizeof *words);
    for (size_t first = 0; first < count; first += AT_ONCE) {
        NZ_UNROLL
        for (size_t i = 0; i < AT_ONCE; i++) {
            NZ_UNROLL
            for (size_t v = 0; v < room / INT_LANES; v++)
                ranks[v] += (words[first + i] - keys[v]) >> 31;
        }
    }
    memcpy(words, ranks, room * sizeof *words);
    uint64_t taken = UINT64_C(1) << count;
    for (size_t first = 0; first < count; first += AT_ONCE) {
        NZ_UNROLL
        for (size_t i = 0; i < AT_ONCE; i++) {
            const uint32_t rank = words[first + i];
            to.distances[rank] = from.distances[first + i];
            to.ids[rank] = from.ids[first + i];
            taken |= UINT64_C(1) << rank;
        }
    }
    return taken + 1 == UINT64_C(2) << count;
}

/* Likewise from whole distances and ids. Distances are not negative, so they order as integers; the
 * sign of a difference says which is less, and a borrow from the ids breaks ties. */
NZ_INLINE void sort_exactly(struct neighbours from, struct neighbours to, size_t count) {
    enum { VECTORS = RANK_STEP / LANES, SIGN = NZ_REAL_BITS - 1 };
    real_bits ranks[RANK_MOST];
    for (size_t first = 0; first < count; first += RANK_STEP) {
        vbits distances[VECTORS];
        vbits ids[VECTORS];
        vbits before[VECTORS];
        NZ_UNROLL
        for (size_t v = 0; v < VECTORS; v++) {
            ids[v] = (vbits)v_load_ids(from.ids + first + v * LANES);
            distances[v] = (vbits)v_load(from.distances + first + v * LANES);
            before[v] = (vbits){0};
        }
        for (size_t i = 0; i < count; i++) {
            NZ_UNROLL
            for (size_t v = 0; v < VECTORS; v++) {
                const vbits borrow = ((real_bits)from.ids[i] - ids[v]) >> SIGN;
                before[v] += (bits_of(from.distances[i]) - distances[v] - borrow) >> SIGN;
            }
        }
        memcpy(ranks + first, before, sizeof before);
    }
    for (size_t i = 0; i < count; i++) {
        to.distances[ranks[i]] = from.distances[i];
        to.ids[ranks[i]] = from.ids[i];
    }
}

/* Sorts up to RANK_MOST neighbours from one list into another, and may overwrite the entry after
 * them. Data that has ties usually has many, so the sorts return how the next one should go. */
NZ_NOINLINE enum sorting rank_sort(struct neighbours from, struct neighbours to, size_t count,
                                   enum sorting sorting) {
    const bool by_id = sorting == SORT_BY_ID;
    if (sorting != SORT_TIED &&
        (count <= RANK_STEP ? sort_by_keys(from, to, count, RANK_STEP, by_id)
                            : sort_by_keys(from, to, count, RANK_MOST, by_id)))
        return sorting;
    sort_exactly(from, to, count);
    return SORT_TIED;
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

/* A bit for each id from `low` to `high`. Ids are below 2^31, so an id is outside just where one of
 * the two differences is negative. */
NZ_INLINE uint32_t ids_between(const uint32_t *ids, const size_t count, uint32_t low,
                               uint32_t high) {
    uint32_t lanes = 0;
    NZ_UNROLL
    for (size_t i = 0; i < count; i += INT_LANES) {
        const vword id = (vword)i_load(ids + i);
        lanes |= i_signs((vint) ~((id - low) | (high - id))) << i;
    }
    return lanes;
}

NZ_INLINE void copy_neighbours(struct neighbours from, struct neighbours to, size_t count) {
    memcpy(to.distances, from.distances, count * sizeof *from.distances);
    memcpy(to.ids, from.ids, count * sizeof *from.ids);
}

enum bucket_rule { BY_VALUE, BY_BITS, BY_ID };

/* Assigns neighbours to buckets, keeping their order from one bucket to the next. */
struct bucketing {
    enum bucket_rule rule;
    real low, scale;
    real_bits base;
    unsigned shift;
};

/* Even steps in value suit ordinary distances. Steps in bit pattern serve a bucket that is still
 * crowded: each round uses up some bits, which bounds the depth. */
NZ_NOINLINE struct bucketing choose_buckets(struct neighbours list, size_t count, unsigned bits,
                                            enum bucket_rule rule) {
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
        return (struct bucketing){BY_VALUE, low, ((real)(1U << bits) - (real)0.5) / (high - low), 0,
                                  0};
    struct bucketing bucketing = {.rule = BY_BITS, .base = bits_of(low)};
    real_bits last = bits_of(high);
    if (rule == BY_ID || low == high) {
        bucketing.rule = BY_ID;
        bucketing.base = last = list.ids[0];
        for (size_t i = 1; i < count; i++) {
            bucketing.base = list.ids[i] < bucketing.base ? list.ids[i] : bucketing.base;
            last = list.ids[i] > last ? list.ids[i] : last;
        }
    }
    bucketing.shift = (unsigned)nz_max(nz_bit_width(last - bucketing.base), bits) - bits;
    return bucketing;
}

NZ_INLINE size_t bucket_of(struct bucketing bucketing, struct neighbours list, size_t i) {
    if (bucketing.rule == BY_VALUE)
        return (uint32_t)((list.distances[i] - bucketing.low) * bucketing.scale);
    const real_bits key = bucketing.rule == BY_ID ? list.ids[i] : bits_of(list.distances[i]);
    return (key - bucketing.base) >> bucketing.shift;
}

/* Sorts more than RANK_MOST neighbours in place, as far as the first `keep`. */
NZ_NOINLINE enum sorting bucket_sort(struct neighbours list, struct neighbours spare, size_t count,
                                     size_t keep, enum bucket_rule rule, enum sorting sorting) {
    const unsigned bits = (unsigned)nz_min(nz_bit_width(count) - 2, nz_bit_width(SORT_BUCKETS - 1));
    const struct bucketing bucketing = choose_buckets(list, count, bits, rule);
    const size_t buckets = (size_t)1 << bits;
    uint32_t ends[SORT_BUCKETS];
    memset(ends, 0, buckets * sizeof *ends);
    for (size_t i = 0; i < count; i++)
        ends[bucket_of(bucketing, list, i)]++;
    for (uint32_t bucket = 0, start = 0; bucket < buckets; bucket++) {
        const uint32_t size = ends[bucket];
        ends[bucket] = start;
        start += size;
    }
    for (size_t i = 0; i < count; i++) {
        const size_t place = ends[bucket_of(bucketing, list, i)]++;
        spare.distances[place] = list.distances[i];
        spare.ids[place] = list.ids[i];
    }
    for (size_t begin = 0, bucket = 0; begin < keep; begin = ends[bucket++]) {
        while (bucket + 1 < buckets && ends[bucket + 1] - begin <= RANK_STEP)
            bucket++;
        const size_t size = ends[bucket] - begin;
        const struct neighbours run = neighbours_from(spare, begin);
        const struct neighbours home = neighbours_from(list, begin);
        if (size <= RANK_MOST && bucketing.rule == BY_ID) {
            rank_sort(run, home, size, SORT_BY_ID);
        } else if (size <= RANK_MOST) {
            sorting = rank_sort(run, home, size, sorting);
        } else {
            copy_neighbours(run, home, size);
            sorting = bucket_sort(home, run, size, nz_min(size, keep - begin),
                                  bucketing.rule == BY_ID ? BY_ID : BY_BITS, sorting);
        }
    }
    return sorting;
}

/* Sorts distances that are not negative, and leaves the entries after them alone. */
NZ_NOINLINE void sort_in_place(struct neighbours list, struct neighbours spare, size_t count,
                               size_t keep) {
    const real next_distance = list.distances[count];
    const uint32_t next_id = list.ids[count];
    if (count > RANK_MOST) {
        bucket_sort(list, spare, count, keep, BY_VALUE, SORT_BY_DISTANCE);
    } else if (count > 1) {
        rank_sort(list, spare, count, SORT_BY_DISTANCE);
        copy_neighbours(spare, list, count);
    }
    list.distances[count] = next_distance;
    list.ids[count] = next_id;
}

/* Moves the negative distances to the front, and sorts them as positive ones of the same order. */
NZ_NOINLINE void sort_signed(struct neighbours list, struct neighbours spare, size_t count,
                             size_t keep) {
    size_t negative = 0;
    for (size_t i = 0; i < count; i++) {
        const real distance = list.distances[i];
        const uint32_t id = list.ids[i];
        if (distance >= 0)
            continue;
        list.distances[i] = list.distances[negative];
        list.ids[i] = list.ids[negative];
        list.distances[negative] = flip_tiny(distance);
        list.ids[negative++] = id;
    }
    sort_in_place(list, spare, negative, nz_min(negative, keep));
    for (size_t i = 0; i < negative; i++)
        list.distances[i] = flip_tiny(list.distances[i]);
    if (keep > negative)
        sort_in_place(neighbours_from(list, negative), spare, count - negative, keep - negative);
}

NZ_INLINE bool any_negative(struct neighbours list, size_t count) {
    uint32_t negative = 0;
    for (size_t i = 0; i < count; i += LANES)
        negative |=
            ~v_le(v_splat(0), v_load(list.distances + i)) & nz_first_bits(nz_min(count - i, LANES));
    return negative;
}

/* Sorts at least the first `keep` of `count` neighbours. The two lists may change places. */
NZ_INLINE enum sorting sort_neighbours(struct neighbours *list, struct neighbours *spare,
                                       size_t count, size_t keep, enum sorting sorting) {
    const bool may_be_negative = sorting == SORT_SIGNED;
    if (NZ_UNLIKELY(may_be_negative) && any_negative(*list, count)) {
        sort_signed(*list, *spare, count, keep);
    } else if (count > RANK_MOST) {
        sorting = bucket_sort(*list, *spare, count, keep, sorting == SORT_BY_ID ? BY_ID : BY_VALUE,
                              sorting);
    } else if (count > 1) {
        const struct neighbours sorted = *spare;
        sorting = rank_sort(*list, sorted, count, sorting);
        *spare = *list;
        *list = sorted;
    }
    return may_be_negative ? SORT_SIGNED : sorting;
}

#endif
