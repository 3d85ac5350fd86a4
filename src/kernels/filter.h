/* Rules points out by integer dot products of their codes. It never rules out a point whose
 * computed distance is within the limit; docs/filter.md has the proof. */
#ifndef NZ_FILTER_H
#define NZ_FILTER_H

#include "kernels/codes.h"

/* As many as leave the sums in registers. */
enum { FILTER_QUERIES = VECTOR_BYTES == 64 ? 8 : 4 };

/* A group of queries. */
struct filter {
    int32_t starts[NZ_SCAN_GROUP]; /* of the dot products: they undo the points' bias */
    float weights[NZ_SCAN_GROUP];  /* -2 * step */
    float reaches[NZ_SCAN_GROUP];  /* -2 * (radius + error) */
    float bars[NZ_SCAN_GROUP];
    uint32_t survivors[NZ_SCAN_GROUP]; /* in the last block, a bit per point */
    void *blocks;
};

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
    filter->reaches[query] = (float)(-2 * reach);
    filter->bars[query] = limit < 0 ? -FLT_MAX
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

NZ_INLINE vfloat f_splat(float value) {
    return value - (vfloat){0};
}

/* `ahead` is memory to fetch meanwhile, a line per word. */
NZ_INLINE void filter_tile(struct filter *filter, const unsigned bits, size_t dims, size_t first,
                           const size_t count, const struct code_block *points, const char *ahead) {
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
            vfloat excess = (vfloat)i_load(points->bases + lane) - filter->bars[first + q];
            excess = f_fma((vfloat)i_load(points->errors + lane),
                           f_splat(filter->reaches[first + q]), excess);
            excess = f_fma(dot * (vfloat)i_load(points->steps + lane),
                           f_splat(filter->weights[first + q]), excess);
            survivors |= i_signs((vint)excess) << lane;
        }
        filter->survivors[first + q] = survivors;
    }
}

NZ_INLINE void filter_tiles(struct filter *filter, const unsigned bits, size_t dims, size_t queries,
                            const struct code_block *points) {
    const char *ahead = (const char *)points + 2048;
    size_t q = 0;
    for (; q + FILTER_QUERIES <= queries; q += FILTER_QUERIES)
        filter_tile(filter, bits, dims, q, FILTER_QUERIES, points, ahead);
    for (; q + 2 <= queries; q += 2)
        filter_tile(filter, bits, dims, q, 2, points, ahead);
    if (q < queries)
        filter_tile(filter, bits, dims, q, 1, points, ahead);
}

/* Sets `survivors` for the block of points from `first` on. Returns a bit per query that has any.
 */
NZ_INLINE uint64_t filter_block(struct filter *filter, const struct nz_cloud *flat, size_t queries,
                                size_t first) {
    const struct code_block *points =
        code_block_at(flat->codes.blocks, flat->dims, flat->codes.bits, first);
    if (flat->codes.bits == 8)
        filter_tiles(filter, 8, flat->dims, queries, points);
    else
        filter_tiles(filter, 16, flat->dims, queries, points);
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
