/* The points that have passed the filter for one query, and are yet to be measured.
 *
 * A search for the k nearest need not measure a point to learn from it: the k-th least upper bound
 * is a reach that holds the answer. So candidates wait, and as that reach falls, most are dropped
 * without their rows ever being read. */
#ifndef NZ_KERNELS_SCAN_CANDIDATES_H
#define NZ_KERNELS_SCAN_CANDIDATES_H

#include "kernels/scan/filter.h"

/* Keeping more upper bounds in order costs about as much as measuring. */
enum { MOST_BOUNDED = 256 };

/* Then come room for the lower bounds and for the rows. */
struct candidates {
    uint32_t count;
    float uppers[]; /* minus infinity, and then the least upper bounds in rising order */
};

/* One list for each query. */
struct candidate_lists {
    char *memory;
    size_t wanted; /* 0 if upper bounds are of no use */
    size_t room;
    size_t lowers, rows, bytes; /* offsets in a list, and its size */
};

/* The more dimensions, the more alike distances are, and the more points are within the margin.
 * More room would measure fewer of those, but spread the lists over more of the cache. */
NZ_INLINE struct candidate_lists plan_lists(size_t wanted, size_t dims) {
    struct candidate_lists lists = {.wanted = wanted <= MOST_BOUNDED ? wanted : 0, .room = LANES};
    if (lists.wanted)
        lists.room = nz_round_up(4 * wanted + 32 + nz_min(dims / 3, 512), 16);
    lists.lowers =
        sizeof(struct candidates) + (1 + nz_round_up(lists.wanted, INT_LANES)) * sizeof(float);
    lists.rows = lists.lowers + nz_round_up(lists.room, INT_LANES) * sizeof(float);
    lists.bytes = nz_round_up(lists.rows + lists.room * sizeof(uint32_t), NZ_LINE);
    return lists;
}

NZ_INLINE struct candidates *list_at(const struct candidate_lists *lists, size_t query) {
    return (struct candidates *)(lists->memory + query * lists->bytes);
}

NZ_INLINE float *lowers_of(const struct candidate_lists *lists, const struct candidates *list) {
    return (float *)((char *)list + lists->lowers);
}

NZ_INLINE uint32_t *rows_of(const struct candidate_lists *lists, const struct candidates *list) {
    return (uint32_t *)((char *)list + lists->rows);
}

NZ_INLINE void candidates_start(const struct candidate_lists *lists, struct candidates *list) {
    list->count = 0;
    list->uppers[0] = -INFINITY;
    for (size_t i = 0; i < lists->wanted; i += INT_LANES)
        f_store(list->uppers + 1 + i, f_splat(INFINITY));
}

/* The reach that the upper bounds give, or `reach` if that is less. */
NZ_INLINE float bounded_reach(const struct candidate_lists *lists, const struct candidates *list,
                              float reach) {
    const float bound = lists->wanted ? list->uppers[lists->wanted] : INFINITY;
    return bound < reach ? bound : reach;
}

/* Lowers *reach if it can. Returns whether the list is now full. */
NZ_INLINE bool add_candidate(const struct candidate_lists *lists, struct candidates *list,
                             size_t row, struct bounds bounds, float *reach) {
    const size_t count = list->count;
    lowers_of(lists, list)[count] = bounds.lower;
    rows_of(lists, list)[count] = (uint32_t)row;
    const size_t grown = count + (bounds.lower <= *reach);
    list->count = (uint32_t)grown;
    if (lists->wanted) {
        /* The new last bound, worked out ahead so that nothing waits for the vectors' stores. */
        const float before = list->uppers[lists->wanted - 1];
        const float last = before > bounds.upper ? before : bounds.upper;
        *reach = last < *reach ? last : *reach;
    }
    /* Each place gets its own bound, the new one, or the one before it. */
    for (size_t i = nz_round_up(lists->wanted, INT_LANES); i; i -= INT_LANES) {
        float *uppers = list->uppers + 1 + i - INT_LANES;
        f_store(uppers, f_min(f_load(uppers), f_max(f_load(uppers - 1), f_splat(bounds.upper))));
    }
    return grown == lists->room;
}

/* A bit for each of a vector of candidates, from `first` on, whose lower bound is in reach. */
NZ_INLINE uint32_t in_reach(const struct candidate_lists *lists, const struct candidates *list,
                            size_t first, float reach) {
    return ~f_less(f_splat(reach), f_load(lowers_of(lists, list) + first)) &
           nz_first_bits(nz_min(list->count - first, INT_LANES));
}

/* Drops the candidates that are out of reach. Returns whether that has left a useful amount of
 * room. */
NZ_NOINLINE bool prune_candidates(const struct candidate_lists *lists, struct candidates *list,
                                  float reach) {
    float *lowers = lowers_of(lists, list);
    uint32_t *rows = rows_of(lists, list);
    size_t count = 0;
    for (size_t i = 0, end = list->count; i < end; i++) {
        const float lower = lowers[count] = lowers[i];
        rows[count] = rows[i];
        count += lower <= reach;
    }
    list->count = (uint32_t)count;
    return count <= lists->room * 7 / 8;
}

NZ_INLINE size_t count_in_reach(const struct candidate_lists *lists, const struct candidates *list,
                                float reach) {
    size_t count = 0;
    for (size_t first = 0; first < list->count; first += INT_LANES)
        count += nz_bit_count(in_reach(lists, list, first, reach));
    return count;
}

/* A shorter reach that holds only the most promising candidates: as many as are wanted, or the few
 * more that fill their last vector. Measuring those first rules most of the others out. */
NZ_INLINE float promising_reach(const struct candidate_lists *lists, const struct candidates *list,
                                float reach) {
    const size_t most = nz_round_up(lists->wanted, LANES);
    if (!most || count_in_reach(lists, list, reach) <= most)
        return reach;
    float low = reach;
    for (size_t i = 0; i < list->count; i++)
        low = lowers_of(lists, list)[i] < low ? lowers_of(lists, list)[i] : low;
    for (size_t step = 0; step < 12; step++) {
        const float middle = (low + reach) / 2;
        const size_t count = count_in_reach(lists, list, middle);
        if (count <= most && count >= (lists->wanted + most) / 2)
            return middle;
        *(count > most ? &reach : &low) = middle;
    }
    return reach;
}

#endif
