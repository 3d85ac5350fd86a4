/* Rules points out by integer dot products of their codes. It never rules out a point whose
 * computed distance is within the limit; docs/filter.md has the proof.
 *
 * The filter has its own units, those of the scaled rows. A query's reach is its limit in those
 * units: a distance with its root taken, or minus an inner product. */
#ifndef NZ_KERNELS_SCAN_FILTER_H
#define NZ_KERNELS_SCAN_FILTER_H

#include "kernels/scan.h"
#include "kernels/scan/bytes.h"

/* As many as leave the sums in registers. */
enum { FILTER_QUERIES = VECTOR_BYTES == 64 ? 8 : 4 };

/* The terms of the test, for a group of queries. */
struct filter {
    /* For the last block: the part of each pair's test that does not depend on a reach. */
    vfloat partials[NZ_SCAN_GROUP][2];
    /* For the last block, a bit per point: those that may be within the query's reach, and those
     * that may have the query within theirs. */
    uint32_t survivors[NZ_SCAN_GROUP], mirrored[NZ_SCAN_GROUP];
    float weights[NZ_SCAN_GROUP]; /* of step * dot product */
    float errors[NZ_SCAN_GROUP], bases[NZ_SCAN_GROUP];
    float factors[NZ_SCAN_GROUP], thresholds[NZ_SCAN_GROUP];
    vfloat point_factors[2], point_thresholds[2];

    const struct nz_cloud *flat;
    size_t count;
    const char *queries; /* their blocks of codes */
    size_t query_bytes;  /* of one such block */
    float growth, floor; /* from an upper bound to a reach that allows for the formula's rounding */
    real *block;         /* spare */
    struct code_block *points; /* for blocks that have no stored codes */
};

NZ_INLINE void filter_carve(struct filter *filter, const struct nz_cloud *flat,
                            struct scratch *scratch) {
    const bool makes_codes = flat->codes.coding && !flat->codes.blocks;
    filter->block = block_carve(scratch, flat->dims);
    filter->points =
        carve(scratch, makes_codes, code_block_bytes(flat->dims + 2, flat->codes.coding));
}

NZ_INLINE const struct code_block *query_block(const struct filter *filter, size_t query) {
    return (const struct code_block *)(filter->queries + query / BLOCK * filter->query_bytes);
}

/* No pair of coded rows is beyond these. */
static const double most_distance = 0x1p50, most_product = 0x1p100;

NZ_INLINE double clamped(double value, double most) {
    return value < most ? value > -most ? value : -most : most;
}

/* The reach that holds every point whose plain sum is within `limit`. */
NZ_INLINE float reach_of(const struct nz_cloud *flat, real limit) {
    const double dims = (double)flat->dims;
    const double scale = flat->codes.scale;
    const double sum = limit + dims * REAL_MIN;
    if (limit == NO_POINTS)
        return -INFINITY;
    if (!flat->codes.products)
        return (float)clamped(sqrt(sum) * (1 + (dims + 8) * REAL_EPSILON + test_slack) * scale,
                              most_distance);
    const double product = clamped(sum * scale * scale, most_product);
    return (float)(product + fabs(product) * test_slack);
}

/* `queries` are blocks that encode_queries has written. */
NZ_INLINE void filter_start(struct filter *filter, const struct nz_cloud *flat, const void *queries,
                            size_t count) {
    filter->flat = flat;
    filter->count = count;
    filter->queries = queries;
    filter->query_bytes = query_block_bytes(flat);
    filter->growth = (float)(1 + (double)(flat->dims + 8) * REAL_EPSILON + test_slack);
    filter->floor = 2 * reach_of(flat, 0);
    for (size_t q = 0; q < count; q += INT_LANES) {
        const struct code_block *coded = query_block(filter, q);
        f_store(filter->weights + q,
                f_load(coded->steps + q % BLOCK) * (flat->codes.products ? -1.0F : -2.0F));
        f_store(filter->errors + q, f_load(coded->errors + q % BLOCK));
        f_store(filter->bases + q, f_load(coded->bases + q % BLOCK));
    }
}

/* A row is ruled out unless partial + bases + factor * error < threshold, where the factor and the
 * threshold are those of the end whose reach it is, and the error is the other end's. */
struct test_terms {
    vfloat factor, threshold;
};

NZ_INLINE struct test_terms terms_of(bool products, vfloat reach, vfloat error, vfloat base) {
    const vint wants_any = reach > -INFINITY;
    reach = f_select(wants_any, reach, f_splat(0));
    const vfloat threshold = products ? reach : reach * (reach + 2 * error) * (1 + 2 * test_slack);
    return (struct test_terms){products ? -error : -2 * (reach + error),
                               f_select(wants_any, threshold - base, f_splat(-INFINITY))};
}

/* `reaches` can be read in whole vectors. */
NZ_INLINE void filter_set_reaches(struct filter *filter, const float *reaches) {
    for (size_t q = 0; q < filter->count; q += INT_LANES) {
        const struct test_terms terms =
            terms_of(filter->flat->codes.products, f_load(reaches + q), f_load(filter->errors + q),
                     f_load(filter->bases + q));
        f_store(filter->factors + q, terms.factor);
        f_store(filter->thresholds + q, terms.threshold);
    }
}

/* For the test from the points' end. Their bases are in the partials already. */
NZ_INLINE void filter_set_point_reaches(struct filter *filter, const struct code_block *points,
                                        const float *reaches) {
    for (size_t half = 0; half < 2; half++) {
        const struct test_terms terms =
            terms_of(filter->flat->codes.products, f_load(reaches + half * INT_LANES),
                     f_load(points->errors + half * INT_LANES), f_splat(0));
        filter->point_factors[half] = terms.factor;
        filter->point_thresholds[half] = terms.threshold;
    }
}

/* The codes of the block from row `first` on. They hold until the next call. */
NZ_INLINE const struct code_block *codes_of_block(const struct filter *filter, size_t first) {
    const struct nz_cloud *flat = filter->flat;
    if (flat->codes.blocks)
        return stored_codes(flat, first);
    if (has_byte_rows(flat)) {
        code_byte_rows(flat, first, filter->block, filter->points);
    } else {
        uint32_t rows[BLOCK];
        load_block(flat, first, 1, rows, filter->block);
        encode_block(flat, filter->block, BLOCK, flat->codes.bias, filter->points);
    }
    return filter->points;
}

NZ_INLINE vint dot_step(const enum nz_coding coding, vint sum, vint points, int32_t query) {
#ifdef HAS_DOT8
    if (coding == NZ_CODES_8)
        return i_dot8(sum, points, (vint){0} + query);
#endif
#ifdef HAS_DOT8_IN_HALVES
    if (coding == NZ_CODES_7)
        return i_dot8_in_halves(sum, points, (vint){0} + query);
#endif
    (void)coding;
    return i_dot16(sum, points, (vint){0} + query);
}

/* The dot products of `count` queries with a block, over the words from `word` up to `end`. */
NZ_INLINE void dot_words(const enum nz_coding coding, const int32_t *queries, const int32_t *starts,
                         const size_t count, const struct code_block *points, size_t word,
                         size_t end, vint sums[][2]) {
    /* With few queries there is too little work to hide the wait for memory. */
    const char *ahead = (const char *)points + 2048;
    NZ_UNROLL
    for (size_t q = 0; q < count; q++)
        sums[q][0] = sums[q][1] = (vint){0} + starts[q];
    do {
        const vint low = i_load(points->words[word]);
        const vint high = i_load(points->words[word] + INT_LANES);
        if (count < FILTER_QUERIES) {
            __builtin_prefetch(ahead + word * sizeof *points->words);
            __builtin_prefetch(ahead + word * sizeof *points->words + VECTOR_BYTES);
        }
        NZ_UNROLL
        for (size_t q = 0; q < count; q++) {
            sums[q][0] = dot_step(coding, sums[q][0], low, queries[word * BLOCK + q]);
            sums[q][1] = dot_step(coding, sums[q][1], high, queries[word * BLOCK + q]);
        }
    } while (++word < end);
}

NZ_INLINE void dot_tile(const enum nz_coding coding, const int32_t *queries, size_t words,
                        const size_t count, const struct code_block *points, vint dots[][2]) {
    const int32_t *starts = queries + words * BLOCK;
    if (coding != NZ_CODES_7) {
        dot_words(coding, queries, starts, count, points, 0, words, dots);
        return;
    }
    const vint ones = (vint)((vhalves){0} + 1);
    NZ_UNROLL
    for (size_t q = 0; q < count; q++)
        dots[q][0] = dots[q][1] = (vint){0};
    for (size_t word = 0; word < words; word += RUN_WORDS, starts += BLOCK) {
        vint halves[FILTER_QUERIES][2];
        dot_words(coding, queries, starts, count, points, word, nz_min(word + RUN_WORDS, words),
                  halves);
        NZ_UNROLL
        for (size_t q = 0; q < count; q++) {
            dots[q][0] = i_dot16(dots[q][0], halves[q][0], ones);
            dots[q][1] = i_dot16(dots[q][1], halves[q][1], ones);
        }
    }
}

NZ_INLINE void filter_tile(struct filter *restrict filter, const enum nz_coding coding,
                           size_t words, size_t first, const size_t count,
                           const struct code_block *restrict points, const bool both_ends) {
    vint dots[FILTER_QUERIES][2];
    dot_tile(coding, query_block(filter, first)->words[0] + first % BLOCK, words, count, points,
             dots);
    NZ_UNROLL
    for (size_t i = 0; i < count; i++) {
        const size_t q = first + i;
        uint32_t survivors = 0;
        uint32_t mirrored = 0;
        NZ_UNROLL
        for (size_t half = 0; half < 2; half++) {
            const size_t lane = half * INT_LANES;
            const vfloat dot = __builtin_convertvector(dots[i][half], vfloat);
            const vfloat partial = f_fma(dot * f_load(points->steps + lane),
                                         f_splat(filter->weights[q]), f_load(points->bases + lane));
            filter->partials[q][half] = partial;
            survivors |=
                f_less(f_fma(f_load(points->errors + lane), f_splat(filter->factors[q]), partial),
                       f_splat(filter->thresholds[q]))
                << lane;
            if (both_ends)
                mirrored |= f_less(f_fma(f_splat(filter->errors[q]), filter->point_factors[half],
                                         partial + filter->bases[q]),
                                   filter->point_thresholds[half])
                            << lane;
        }
        filter->survivors[q] = survivors;
        if (both_ends)
            filter->mirrored[q] = mirrored;
    }
}

NZ_INLINE void filter_tiles(struct filter *restrict filter, const enum nz_coding coding,
                            const struct code_block *restrict points, const bool both_ends) {
    const size_t words = code_words(filter->flat->dims, coding);
    const size_t count = filter->count;
    size_t q = 0;
    for (; q + FILTER_QUERIES <= count; q += FILTER_QUERIES)
        filter_tile(filter, coding, words, q, FILTER_QUERIES, points, both_ends);
    for (; !both_ends && q + 2 <= count; q += 2)
        filter_tile(filter, coding, words, q, 2, points, false);
    if (!both_ends && q < count)
        filter_tile(filter, coding, words, q, 1, points, false);
}

/* Sets `survivors` and, for both ends, `mirrored`. Both ends need a whole group of queries. */
NZ_INLINE void filter_block(struct filter *filter, const struct code_block *points,
                            const bool both_ends) {
    switch (filter->flat->codes.coding) {
#ifdef HAS_DOT8
    case NZ_CODES_8:
        filter_tiles(filter, NZ_CODES_8, points, both_ends);
        break;
#endif
#ifdef HAS_DOT8_IN_HALVES
    case NZ_CODES_7:
        filter_tiles(filter, NZ_CODES_7, points, both_ends);
        break;
#endif
    default:
        filter_tiles(filter, NZ_CODES_16, points, both_ends);
    }
}

#endif
