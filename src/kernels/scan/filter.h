/* Rules points out by integer dot products of their codes. It never rules out a point whose
 * computed distance is within the limit; docs/filter.md has the proof. */
#ifndef NZ_KERNELS_SCAN_FILTER_H
#define NZ_KERNELS_SCAN_FILTER_H

#include "kernels/scan.h"
#include "kernels/scan/codes.h"

/* As many as leave the sums in registers. */
enum { FILTER_QUERIES = VECTOR_BYTES == 64 ? 8 : 4 };

/* The terms of the test, for a group of queries. */
struct filter {
    /* For the last block: the part of each pair's test that does not depend on the limit. */
    vfloat partials[NZ_SCAN_GROUP][2];
    int32_t starts[NZ_SCAN_GROUP];      /* of the dot products: they undo the points' bias */
    float weights[NZ_SCAN_GROUP];       /* -2 * step */
    float error_factors[NZ_SCAN_GROUP]; /* -2 * (radius + error) */
    float thresholds[NZ_SCAN_GROUP];    /* the terms that depend on the query alone */
    float likely_below[NZ_SCAN_GROUP];  /* a partial below this is probably within the limit */
    uint32_t survivors[NZ_SCAN_GROUP];  /* in the last block, a bit per point */
    void *blocks;                       /* the codes of the queries */
};

/* Only a wide margin and long rows make it worth testing a survivor a second time. */
NZ_INLINE bool keeps_partials(unsigned bits, size_t dims) {
    return bits == 8 && dims >= 256;
}

NZ_INLINE void *filter_carve(const struct nz_cloud *flat, struct scratch *scratch, size_t queries) {
    return carve(scratch, nz_ceil_div(queries, BLOCK),
                 code_block_bytes(flat->dims, flat->codes.bits));
}

/* Takes the queries from `first` on, which are in `block`. */
NZ_INLINE void filter_take(struct filter *filter, const struct nz_cloud *flat, const real *block,
                           size_t first) {
    struct code_block *coded = code_block_at(filter->blocks, flat->dims, flat->codes.bits, first);
    encode_block(flat, block, true, coded, filter->starts + first);
    for (size_t i = 0; i < BLOCK; i++) {
        filter->starts[first + i] *= flat->codes.bits == 8 ? -BYTE_BIAS : 0;
        filter->weights[first + i] = -2 * coded->steps[i];
    }
}

/* A negative limit lets nothing through. */
static void filter_set_limit(struct filter *filter, const struct nz_cloud *flat, size_t query,
                             real limit) {
    const struct code_block *coded =
        code_block_at(filter->blocks, flat->dims, flat->codes.bits, query);
    const double error = coded->errors[query % BLOCK];
    const double dims = (double)flat->dims;
    const double radius =
        sqrt(fabs(limit) + dims * REAL_MIN) * (1 + (dims + 8) * REAL_EPSILON) * flat->codes.scale;
    /* No coded point is this far from a coded query. */
    const double reach = radius + error < 0x1p50 ? radius + error : 0x1p50;
    filter->likely_below[query] =
        (float)((reach - error) * (reach - error) - coded->bases[query % BLOCK]);
    filter->error_factors[query] = (float)(-2 * reach);
    filter->thresholds[query] = limit < 0
                                    ? -FLT_MAX
                                    : (float)((reach * reach - error * error) * (1 + test_slack) -
                                              coded->bases[query % BLOCK]);
}

NZ_INLINE vint dot_step(const unsigned bits, vint sum, vint points, int32_t query) {
#ifdef HAS_DOT8
    if (bits == 8)
        return i_dot8(sum, points, (vint){0} + query);
#endif
    (void)bits;
    return i_dot16(sum, points, (vint){0} + query);
}

/* A bit for each point that may be within a query's limit. */
NZ_INLINE uint32_t filter_test(const struct filter *filter, size_t query, vfloat partials,
                               vfloat errors) {
    return i_signs((vint)(f_fma(errors, f_splat(filter->error_factors[query]), partials) -
                          filter->thresholds[query]));
}

NZ_INLINE void filter_tile(struct filter *filter, const unsigned bits, size_t dims, size_t first,
                           const size_t count, const struct code_block *points, const bool keep) {
    /* With few queries there is too little work to hide the wait for memory. */
    const char *ahead = (const char *)points + 2048;
    const struct code_block *queries = code_block_at(filter->blocks, dims, bits, first);
    const size_t words = code_words(dims, bits);
    vint dots[FILTER_QUERIES][2];
    NZ_UNROLL
    for (size_t q = 0; q < count; q++)
        dots[q][0] = dots[q][1] = (vint){0} + filter->starts[first + q];
    size_t word = 0;
    do {
        const vint low = i_load(points->words[word]);
        const vint high = i_load(points->words[word] + INT_LANES);
        const int32_t *codes = queries->words[word] + first % BLOCK;
        if (count < FILTER_QUERIES) {
            __builtin_prefetch(ahead + word * sizeof *points->words);
            __builtin_prefetch(ahead + word * sizeof *points->words + VECTOR_BYTES);
        }
        NZ_UNROLL
        for (size_t q = 0; q < count; q++) {
            dots[q][0] = dot_step(bits, dots[q][0], low, codes[q]);
            dots[q][1] = dot_step(bits, dots[q][1], high, codes[q]);
        }
    } while (++word < words);

    NZ_UNROLL
    for (size_t q = 0; q < count; q++) {
        uint32_t survivors = 0;
        NZ_UNROLL
        for (size_t half = 0; half < 2; half++) {
            const size_t lane = half * INT_LANES;
            const vfloat dot = __builtin_convertvector(dots[q][half], vfloat);
            const vfloat partial =
                f_fma(dot * f_load(points->steps + lane), f_splat(filter->weights[first + q]),
                      f_load(points->bases + lane));
            if (keep)
                filter->partials[first + q][half] = partial;
            survivors |= filter_test(filter, first + q, partial, f_load(points->errors + lane))
                         << lane;
        }
        filter->survivors[first + q] = survivors;
    }
}

NZ_INLINE void filter_tiles(struct filter *filter, const unsigned bits, size_t dims, size_t queries,
                            const struct code_block *points, const bool keep) {
    size_t q = 0;
    for (; q + FILTER_QUERIES <= queries; q += FILTER_QUERIES)
        filter_tile(filter, bits, dims, q, FILTER_QUERIES, points, keep);
    for (; q + 2 <= queries; q += 2)
        filter_tile(filter, bits, dims, q, 2, points, keep);
    if (q < queries)
        filter_tile(filter, bits, dims, q, 1, points, keep);
}

/* Sets `survivors` for the block from row `first` on. Returns a bit per query that has any. */
NZ_INLINE uint64_t filter_block(struct filter *filter, const struct nz_cloud *flat, size_t queries,
                                size_t first) {
    const struct code_block *points =
        code_block_at(flat->codes.blocks, flat->dims, flat->codes.bits, first);
    if (keeps_partials(flat->codes.bits, flat->dims))
        filter_tiles(filter, 8, flat->dims, queries, points, true);
    else if (flat->codes.bits == 8)
        filter_tiles(filter, 8, flat->dims, queries, points, false);
    else
        filter_tiles(filter, 16, flat->dims, queries, points, false);
    uint64_t any = 0;
    if (queries < INT_LANES) {
        for (size_t q = 0; q < queries; q++)
            any |= (uint64_t)(filter->survivors[q] != 0) << q;
        return any;
    }
    for (size_t q = 0; q < queries; q += INT_LANES)
        any |= (uint64_t)i_signs(i_load(filter->survivors + q) != 0) << q;
    return any & UINT64_MAX >> (64 - queries);
}

#endif
