/* The points that have passed the filter for one query, and are yet to be measured.
 *
 * A search for the k nearest need not measure a point to learn from it: the k-th least upper bound
 * is a reach that holds the answer. So candidates wait, and as that reach falls, most are dropped
 * without their rows ever being read. */
#ifndef NZ_KERNELS_SCAN_CANDIDATES_H
#define NZ_KERNELS_SCAN_CANDIDATES_H

#include "kernels/scan/bounds.h"

/* Keeping more upper bounds in order costs about as much as measuring. */
enum { MOST_BOUNDED = 256 };

/* One list for each query. */
struct candidate_lists {
    float *reaches;
    uint32_t *counts;
    char *memory;  /* for each list: its least upper bounds in order, its lower bounds, its rows */
    size_t wanted; /* 0 if upper bounds are of no use */
    size_t room;
    size_t bytes; /* of one list */
};

/* One of them. */
struct candidates {
    uint32_t *count;
    float *uppers, *lowers;
    uint32_t *rows;
};

/* The more dimensions, the more alike distances are, and the more points are within the margin.
 * More room would measure fewer of those, but spread the lists over more of the cache. */
NZ_INLINE struct candidate_lists lists_carve(struct scratch *scratch, size_t count, size_t wanted,
                                             size_t dims) {
    struct candidate_lists lists = {.wanted = wanted <= MOST_BOUNDED ? wanted : 0, .room = LANES};
    if (lists.wanted)
        lists.room = nz_round_up(4 * wanted + 32 + nz_min(dims / 3, 512), 16);
    const size_t values = nz_round_up(lists.wanted, INT_LANES) + 2 * lists.room;
    /* An odd number of lines spreads the lists over all the sets of the cache. */
    lists.bytes = (nz_ceil_div(values * sizeof(float), NZ_LINE) | 1) * NZ_LINE;
    lists.reaches = carve(scratch, nz_round_up(count, NZ_SCAN_GROUP), sizeof *lists.reaches);
    lists.counts = carve(scratch, count, sizeof *lists.counts);
    lists.memory = carve(scratch, count, lists.bytes);
    return lists;
}

NZ_INLINE struct candidates list_at(const struct candidate_lists *lists, size_t query) {
    float *uppers = (float *)(lists->memory + query * lists->bytes);
    float *lowers = uppers + nz_round_up(lists->wanted, INT_LANES);
    return (struct candidates){lists->counts + query, uppers, lowers,
                               (uint32_t *)(lowers + lists->room)};
}

NZ_INLINE void forget_uppers(struct candidates list, size_t wanted) {
    for (size_t i = 0; i < wanted; i += INT_LANES)
        f_store(list.uppers + i, f_splat(INFINITY));
}

NZ_INLINE void candidates_start(const struct candidate_lists *lists, size_t query) {
    lists->counts[query] = 0;
    forget_uppers(list_at(lists, query), lists->wanted);
}

/* The reach that the upper bounds give, or `reach` if that is less. */
NZ_INLINE float bounded_reach(struct candidates list, size_t wanted, float reach) {
    const float bound = wanted ? list.uppers[wanted - 1] : INFINITY;
    return bound < reach ? bound : reach;
}

/* Each place gets its own bound, the new one, or the one before it. */
NZ_INLINE void insert_upper(struct candidates list, size_t wanted, float upper) {
    vfloat below = f_splat(-INFINITY);
    for (size_t i = 0; i < wanted; i += INT_LANES) {
        const vfloat old = f_load(list.uppers + i);
        f_store(list.uppers + i, f_min(old, f_max(f_shift_up(old, below), f_splat(upper))));
        below = old;
    }
}

/* Gives one pair of a batch to its owner, and lowers that one's reach if it can. Returns whether
 * the list is now full. */
NZ_INLINE bool add_candidate(const struct candidate_lists *lists, const struct batch *batch,
                             size_t pair) {
    const size_t owner = batch->owners[pair];
    const struct candidates list = list_at(lists, owner);
    const float reach = lists->reaches[owner];
    const size_t count = *list.count;
    const size_t grown = count + (batch->lowers[pair] <= reach);
    list.lowers[count] = batch->lowers[pair];
    list.rows[count] = batch->rows[pair];
    *list.count = (uint32_t)grown;
    insert_upper(list, lists->wanted, batch->uppers[pair]);
    lists->reaches[owner] = bounded_reach(list, lists->wanted, reach);
    return grown == lists->room;
}

/* A bit for each of a vector of candidates, from `first` on, whose lower bound is in reach. */
NZ_INLINE uint32_t in_reach(struct candidates list, size_t first, float reach) {
    return ~f_less(f_splat(reach), f_load(list.lowers + first)) &
           nz_first_bits(nz_min(*list.count - first, INT_LANES));
}

/* Drops the candidates that are out of reach. Returns how many eighths of the room are still taken,
 * rounded up. */
NZ_NOINLINE size_t prune_candidates(const struct candidate_lists *lists, size_t query,
                                    float reach) {
    const struct candidates list = list_at(lists, query);
    size_t count = 0;
    for (size_t first = 0; first < *list.count; first += INT_LANES) {
        for (uint32_t lanes = in_reach(list, first, reach); lanes; lanes &= lanes - 1, count++) {
            list.lowers[count] = list.lowers[first + nz_lowest_bit(lanes)];
            list.rows[count] = list.rows[first + nz_lowest_bit(lanes)];
        }
    }
    *list.count = (uint32_t)count;
    return nz_ceil_div(8 * count, lists->room);
}

NZ_INLINE size_t count_in_reach(struct candidates list, float reach) {
    size_t count = 0;
    for (size_t first = 0; first < *list.count; first += INT_LANES)
        count += nz_bit_count(in_reach(list, first, reach));
    return count;
}

NZ_INLINE float least_lower(struct candidates list) {
    vfloat lows = f_splat(list.lowers[0]);
    size_t at = 0;
    for (; at + INT_LANES <= *list.count; at += INT_LANES)
        lows = f_min(lows, f_load(list.lowers + at));
    float least = lows[0];
    for (size_t i = 1; i < INT_LANES; i++)
        least = lows[i] < least ? lows[i] : least;
    for (; at < *list.count; at++)
        least = list.lowers[at] < least ? list.lowers[at] : least;
    return least;
}

/* A shorter reach that holds only the most promising candidates: as many as are wanted, or the few
 * more that fill their last vector. Measuring those first rules most of the others out. */
NZ_INLINE float promising_reach(struct candidates list, size_t wanted, float reach) {
    enum { MOST_BISECTIONS = 12 };
    const size_t most = nz_round_up(wanted, LANES);
    if (!most || count_in_reach(list, reach) <= most)
        return reach;
    float low = least_lower(list);
    for (size_t step = 0; step < MOST_BISECTIONS; step++) {
        const float middle = (low + reach) / 2;
        const size_t count = count_in_reach(list, middle);
        if (count <= most && count >= (wanted + most) / 2)
            return middle;
        *(count > most ? &reach : &low) = middle;
    }
    return reach;
}

#endif
