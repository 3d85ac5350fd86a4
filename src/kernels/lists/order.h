/* Puts a row of a neighbour list in order.
 *
 * Such rows are longer than those that collect/sort.h is tuned for, and in a crystal most of their
 * distances tie or nearly so. Counting the distances below each one takes quadratic time, but has
 * no branch and costs the same however many tie. */
#ifndef NZ_KERNELS_LISTS_ORDER_H
#define NZ_KERNELS_LISTS_ORDER_H

#include "kernels/collect/sort.h"
#include "kernels/geometry/report.h"
#include "kernels/lists.h"

enum {
    MOST_COUNTED = 24 * LANES, /* beyond this, buckets are quicker than counting */
    COUNTED_VECTORS = 4,       /* ranked in one pass over the list, in registers */
    /* After a tie, this many rows are taken to have some too. More would save attempts in a
     * crystal, but lose more after a chance tie. */
    ROWS_WITH_TIES = 16,
};

/* Finds how many keys are less than each, by calling `function` for a few vectors at a time. */
#define RANK_IN_PASSES(function, lanes, keys, count, ranks)                                        \
    for (size_t first = 0; first < (count); first += COUNTED_VECTORS * (size_t)(lanes))            \
    ((count)-first > 3 * (size_t)(lanes)   ? function(keys, count, first, 4, ranks)                \
     : (count)-first > 2 * (size_t)(lanes) ? function(keys, count, first, 3, ranks)                \
     : (count)-first > (lanes)             ? function(keys, count, first, 2, ranks)                \
                                           : function(keys, count, first, 1, ranks))

/* Distances are not negative, so they order as integers, and a difference's sign says which of two
 * is less. */
NZ_INLINE void rank_vectors(const real *distances, size_t count, size_t first, const size_t vectors,
                            real_bits *ranks) {
    vbits keys[COUNTED_VECTORS];
    vbits below[COUNTED_VECTORS];
    NZ_UNROLL
    for (size_t v = 0; v < vectors; v++) {
        keys[v] = (vbits)v_load(distances + first + v * LANES);
        below[v] = (vbits){0};
    }
    for (size_t i = 0; i < count; i++) {
        NZ_UNROLL
        for (size_t v = 0; v < vectors; v++)
            below[v] += (bits_of(distances[i]) - keys[v]) >> (NZ_REAL_BITS - 1);
    }
    NZ_UNROLL
    for (size_t v = 0; v < vectors; v++)
        memcpy(ranks + first + v * LANES, &below[v], sizeof *below);
}

/* The same for keys below 2^31, of which a vector has more than it has doubles. */
NZ_INLINE void rank_word_vectors(const uint32_t *words, size_t count, size_t first,
                                 const size_t vectors, uint32_t *ranks) {
    vword keys[COUNTED_VECTORS];
    vword below[COUNTED_VECTORS];
    NZ_UNROLL
    for (size_t v = 0; v < vectors; v++) {
        keys[v] = (vword)i_load(words + first + v * INT_LANES);
        below[v] = (vword){0};
    }
    for (size_t i = 0; i < count; i++) {
        NZ_UNROLL
        for (size_t v = 0; v < vectors; v++)
            below[v] += (words[i] - keys[v]) >> 31;
    }
    NZ_UNROLL
    for (size_t v = 0; v < vectors; v++)
        memcpy(ranks + first + v * INT_LANES, &below[v], sizeof *below);
}

NZ_NOINLINE void rank_words(const uint32_t *words, size_t count, uint32_t *ranks) {
    RANK_IN_PASSES(rank_word_vectors, INT_LANES, words, count, ranks);
}

/* Sorts by the distances as floats. Returns false if two of those are the same. */
NZ_INLINE bool sort_by_floats(struct neighbours from, struct neighbours to, size_t count) {
    uint32_t keys[MOST_COUNTED + INT_LANES];
    uint32_t ranks[MOST_COUNTED + INT_LANES];
    for (size_t first = 0; first <= count; first += INT_LANES) {
        const vfloat floats = f_load_reals(from.distances + first);
        memcpy(keys + first, &floats, sizeof floats);
    }
    rank_words(keys, count, ranks);
    size_t sum = 0;
    for (size_t i = 0; i < count; i++) {
        to.distances[ranks[i]] = from.distances[i];
        to.ids[ranks[i]] = from.ids[i];
        sum += ranks[i];
    }
    return 2 * sum == count * (count - 1);
}

/* Equal distances share a rank, and take the places from there on in order of id. */
NZ_INLINE void sort_with_ties(struct neighbours from, struct neighbours to, size_t count,
                              bool by_id) {
    real_bits ranks[MOST_COUNTED + LANES];
    RANK_IN_PASSES(rank_vectors, LANES, from.distances, count, ranks);
    uint32_t order[MOST_COUNTED];
    if (!by_id) {
        uint32_t id_ranks[MOST_COUNTED + INT_LANES];
        rank_words(from.ids, count, id_ranks);
        for (size_t i = 0; i < count; i++)
            order[id_ranks[i]] = (uint32_t)i;
    }
    uint16_t taken[MOST_COUNTED];
    memset(taken, 0, count * sizeof *taken);
    for (size_t next = 0; next < count; next++) {
        const size_t i = by_id ? next : order[next];
        const size_t place = ranks[i] + taken[ranks[i]]++;
        to.distances[place] = from.distances[i];
        to.ids[place] = from.ids[i];
    }
}

NZ_INLINE void sort_by_counting(struct nz_candidates *list, struct neighbours from,
                                struct neighbours to) {
    if (!list->rows_with_ties && sort_by_floats(from, to, list->count))
        return;
    list->rows_with_ties = list->rows_with_ties ? list->rows_with_ties - 1 : ROWS_WITH_TIES;
    sort_with_ties(from, to, list->count, list->by_id);
}

static void write_nearest(struct nz_candidates *list, size_t keep, double *distances,
                          uint32_t *ids) {
    struct neighbours found = {list->distances, list->ids};
    struct neighbours spare = {list->spare_distances, list->spare_ids};
    const struct nz_space space = {.report = NZ_REPORT_ROOT,
                                   .refine = list->tiny ? NZ_REFINE_TINY : 0};
    if (list->tiny || list->count > MOST_COUNTED) {
        sort_neighbours(&found, &spare, list->count, keep, sorting_for(&space));
    } else {
        sort_by_counting(list, found, spare);
        found = spare;
    }
    report_distances(&space, found.distances, keep);
    for (size_t first = 0; first < keep; first += LANES) {
        typedef double widened __attribute__((vector_size(LANES * sizeof(double))));
        const widened values = __builtin_convertvector(v_load(found.distances + first), widened);
        memcpy(distances + first, &values, sizeof values);
    }
    for (size_t first = 0; first < keep; first += INT_LANES)
        memcpy(ids + first, found.ids + first, sizeof(vword));
}

#endif
