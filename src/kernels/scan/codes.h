/* Points as small integers, with a bound on what rounding them lost. docs/filter.md has the proof
 * behind the constants here and in filter.h.
 *
 * A point is centred and scaled to y, and coded as integers c with y close to step * c. */
#ifndef NZ_KERNELS_SCAN_CODES_H
#define NZ_KERNELS_SCAN_CODES_H

#include "kernels/scan/block.h"

/* A word holds the codes of consecutive axes of one point. */
struct code_block {
    float steps[BLOCK];
    float errors[BLOCK]; /* at least |y - step * c| */
    float bases[BLOCK]; /* a little under |step * c|^2 - error^2; minus infinity if y is too long */
    int32_t words[][BLOCK];
};

/* The share of each square that covers the rounding of the filter's test. */
static const float test_slack = 0x1p-20F;

NZ_INLINE size_t code_words(size_t dims, unsigned bits) {
    return nz_ceil_div(dims * bits, 32);
}

NZ_INLINE size_t code_block_bytes(size_t dims, unsigned bits) {
    return sizeof(struct code_block) + code_words(dims, bits) * BLOCK * sizeof(int32_t);
}

NZ_INLINE struct code_block *code_block_at(void *blocks, size_t dims, unsigned bits, size_t point) {
    return (struct code_block *)((char *)blocks + point / BLOCK * code_block_bytes(dims, bits));
}

NZ_INLINE vfloat centred(const struct nz_codes *codes, const real *block, size_t axis,
                         size_t lane) {
    const real *values = block + axis * BLOCK + lane;
    const real centre = (real)codes->centre[axis];
    const real scale = (real)codes->scale;
#if NZ_REAL_BITS == 64
    return v_narrow((v_load(values) - centre) * scale, (v_load(values + LANES) - centre) * scale);
#else
    return (v_load(values) - centre) * scale;
#endif
}

/* Codes the lanes from `lane` on. Bytes are stored with `bias` added. `sums` gets the sum of each
 * point's codes. */
NZ_INLINE void encode_lanes(const struct nz_cloud *flat, const unsigned bits, const real *block,
                            size_t lane, uint32_t bias, struct code_block *to, int32_t *sums) {

    const struct nz_codes codes = flat->codes;
    const size_t dims = flat->dims;
    vfloat squares = {0};
    vint largest = {0};
    for (size_t axis = 0; axis < dims; axis++) {
        const vfloat y = centred(&codes, block, axis, lane);
        squares += y * y;
        largest = i_max(largest, (vint)y & INT32_MAX);
    }
    vfloat lengths;
    for (size_t i = 0; i < INT_LANES; i++)
        lengths[i] = sqrtf(squares[i]);
    /* A point that is too short or too long for float arithmetic gets the code zero. */
    const vint coded = (lengths > 0x1p-40F) & (lengths < 0x1p40F);
    const vfloat wanted_step = bits == 8 ? (vfloat)largest / 127 : lengths / 32000;
    const vfloat step = (vfloat)(((vint)wanted_step & coded) | ((vint)((vfloat){0} + 1) & ~coded));
    const vfloat inverse = 1 / step;

    vfloat residue = {0};
    vint norm = {0};
    vint sum = {0};
    for (size_t word = 0; word < code_words(dims, bits); word++) {
        vword packed = {0};
        NZ_UNROLL
        for (unsigned shift = 0; shift < 32; shift += bits) {
            const size_t axis = (word * 32 + shift) / bits;
            const vfloat y = axis < dims
                                 ? (vfloat)((vint)centred(&codes, block, axis, lane) & coded)
                                 : (vfloat){0};
            const vfloat rounded = (y * inverse + 0x1.8p23F) - 0x1.8p23F;
            const vfloat lost = y - rounded * step;
            const vint code = __builtin_convertvector(rounded, vint);
            residue += lost * lost;
            norm += code * code;
            sum += code;
            packed |= (((vword)code + bias) & nz_first_bits(bits)) << shift;
        }
        memcpy(to->words[word] + lane, &packed, sizeof packed);
    }
    memcpy(sums + lane, &sum, sizeof sum);

    /* A unit vector depends, by a rounding, on the type that it is divided in. */
    const double floor = 0x1p-39 + (flat->norms ? 0x1p-22 * codes.scale : 0);
    const double growth = 1 + (double)(dims + 8) * 0x1p-23;
    for (size_t i = 0; i < INT_LANES; i++) {
        const bool too_long = !(lengths[i] < 0x1p40F);
        const double error =
            too_long ? 0 : (float)((sqrtf(residue[i]) + 0x1p-21 * lengths[i] + floor) * growth);
        const double square = (double)step[i] * step[i] * norm[i];
        to->steps[lane + i] = step[i];
        to->errors[lane + i] = (float)error;
        to->bases[lane + i] =
            too_long ? -INFINITY
                     : (float)(square * (1 - test_slack) - error * error * (1 + test_slack));
    }
}

/* Byte products need one unsigned side, so the points' bytes are biased; the queries' are not. */
enum { BYTE_BIAS = 128 };

NZ_NOINLINE void encode_block(const struct nz_cloud *flat, const real *block, bool queries,
                              struct code_block *to, int32_t sums[BLOCK]) {
    for (size_t lane = 0; lane < BLOCK; lane += INT_LANES) {
        if (flat->codes.bits == 8)
            encode_lanes(flat, 8, block, lane, queries ? 0 : BYTE_BIAS, to, sums);
        else
            encode_lanes(flat, 16, block, lane, 0, to, sums);
    }
}

#endif
