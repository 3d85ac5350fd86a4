/* Points as small integers, with a bound on what rounding them lost. docs/filter.md has the proof
 * behind the constants here and in filter.h.
 *
 * A point is centred and scaled to y, and coded as integers z with y close to step * z. */
#ifndef NZ_KERNELS_SCAN_CODES_H
#define NZ_KERNELS_SCAN_CODES_H

#include "base/cpu.h"
#include "kernels/scan/block.h"
#include "simd/filter.h"

/* A word holds the codes of consecutive axes of one point. A block of queries has no bias, and
 * after its words come the sums that dot products start from, which undo the points' bias. */
struct code_block {
    float steps[BLOCK];
    /* At least |y - step * z|. For inner products, two of them multiply to a pair's margin. */
    float errors[BLOCK];
    /* A little under |step * z|^2 - error^2, or 0 for inner products. Minus infinity if y is too
     * long to be coded. */
    float bases[BLOCK];
    int32_t words[][BLOCK];
};

/* The share of each square that covers the rounding of the filter's test. */
static const float test_slack = 0x1p-20F;

/* With NZ_CODES_7, products are summed in 16 bits over a run of words. Longer runs would widen the
 * sums less often, but need smaller codes. */
enum { RUN_WORDS = 16, RUN_AXES = 4 * RUN_WORDS };

enum {
    LARGEST_CODE_8 = 127,
    /* Two products of a biased code and a code, 2 * 180 * 90, do not saturate 16 bits. */
    LARGEST_CODE_7 = 90,
    /* These bound the length of the codes that go into one sum. Rounding adds at most 3 to the
     * first and 128 to the second, and the square of that still fits the sum. */
    LONGEST_CODES_7 = 178,
    LONGEST_CODES_16 = 32000,
};

/* The bytes that this processor multiplies quickly, or else 16 bits. */
NZ_INLINE enum nz_coding shortest_coding(void) {
#ifdef HAS_DOT8
    if (VECTOR_BYTES == 64 || nz_has_dot8())
        return NZ_CODES_8;
#endif
#ifdef HAS_DOT8_IN_HALVES
    return NZ_CODES_7;
#else
    return NZ_CODES_16;
#endif
}

NZ_INLINE unsigned code_bits(enum nz_coding coding) {
    return coding == NZ_CODES_16 ? 16 : 8;
}

NZ_INLINE size_t code_words(size_t dims, enum nz_coding coding) {
    return nz_ceil_div(dims * code_bits(coding), 32);
}

NZ_INLINE size_t code_block_bytes(size_t dims, enum nz_coding coding) {
    return sizeof(struct code_block) + code_words(dims, coding) * BLOCK * sizeof(int32_t);
}

NZ_INLINE size_t query_block_bytes(const struct nz_cloud *flat) {
    const enum nz_coding coding = flat->codes.coding;
    const size_t starts = coding == NZ_CODES_7 ? nz_ceil_div(flat->dims, RUN_AXES) : 1;
    return code_block_bytes(flat->dims, coding) + starts * BLOCK * sizeof(int32_t);
}

NZ_INLINE struct code_block *stored_codes(const struct nz_cloud *flat, size_t row) {
    return (struct code_block *)((char *)flat->codes.blocks +
                                 row / BLOCK * code_block_bytes(flat->dims, flat->codes.coding));
}

NZ_INLINE bool has_byte_rows(const struct nz_cloud *flat) {
    return NZ_REAL_BITS == 64 && nz_type_bytes(flat->row_type) == 1;
}

/* What coding found for a vector of rows. */
struct coded_lanes {
    vfloat step;
    vint squares;  /* the sum of the squares of the codes */
    vfloat length; /* of y */
    vfloat lost;   /* the length of y - step * z, as computed */
};

/* The margin for inner products is least where a row's error is this share of its length. */
NZ_INLINE float typical_error(const struct nz_cloud *flat) {
    if (flat->codes.coding == NZ_CODES_16)
        return 1e-5F * sqrtf((float)flat->dims) + (float)flat->dims * 0x1p-23F;
    return flat->codes.coding == NZ_CODES_8 ? 0.008F : 0.012F;
}

NZ_INLINE void store_terms(const struct nz_cloud *flat, struct coded_lanes coded,
                           struct code_block *to, size_t lane) {
    typedef double vdouble __attribute__((vector_size(2 * VECTOR_BYTES)));
    /* A unit vector depends, by a rounding, on the type that it is divided in. */
    const float floor = (float)(0x1p-39 + (flat->norms ? 0x1p-22 * flat->codes.scale : 0));
    const float rounding = (float)(flat->dims + 16) * 0x1p-23F;
    vfloat error = (coded.lost + 0x1p-21F * coded.length + floor) * (1 + rounding);
    vfloat base = {0};
    if (flat->codes.products) {
        const vfloat length = coded.length * (1 + rounding) + error;
        const float share = typical_error(flat);
        error += rounding * length;
        error = f_sqrt(share * length * length + error * error * (1 / share)) * (1 + test_slack);
    } else {
        const vdouble step = __builtin_convertvector(coded.step, vdouble);
        const vdouble wide = __builtin_convertvector(error, vdouble);
        const vdouble square = step * step * __builtin_convertvector(coded.squares, vdouble);
        base = __builtin_convertvector(
            square * (1 - (double)test_slack) - wide * wide * (1 + (double)test_slack), vfloat);
    }
    const vint in_range = coded.length < 0x1p40F;
    f_store(to->steps + lane, coded.step);
    f_store(to->errors + lane, f_select(in_range, error, f_splat(0)));
    f_store(to->bases + lane, f_select(in_range, base, f_splat(-INFINITY)));
}

/* The lanes of a block that are being coded. */
struct uncoded {
    const real *values;
    const double *centre;
    real scale;
    size_t dims;
};

NZ_INLINE vfloat centred(struct uncoded rows, size_t axis) {
    const real *values = rows.values + axis * BLOCK;
    const real centre = (real)rows.centre[axis];
#if NZ_REAL_BITS == 64
    return v_narrow((v_load(values) - centre) * rows.scale,
                    (v_load(values + LANES) - centre) * rows.scale);
#else
    return (v_load(values) - centre) * rows.scale;
#endif
}

/* Finds the length, and the least step at which no code or sum is too large. */
NZ_INLINE struct coded_lanes choose_step(const struct nz_cloud *flat, struct uncoded rows) {
    vfloat squares = {0};
    vfloat heaviest = {0}; /* of the sums of squares that go into one half of a lane in one run */
    vint largest = {0};
    for (size_t axis = 0; axis < rows.dims;) {
        vfloat halves[2] = {{0}, {0}};
        for (const size_t end = nz_min(axis + RUN_AXES, rows.dims); axis < end; axis += 4) {
            NZ_UNROLL
            for (size_t i = 0; i < 4; i++) {
                const vfloat y = axis + i < end ? centred(rows, axis + i) : f_splat(0);
                halves[i / 2] = f_fma(y, y, halves[i / 2]);
                largest = i_max(largest, (vint)y & INT32_MAX);
            }
        }
        squares += halves[0] + halves[1];
        heaviest = f_max(heaviest, f_max(halves[0], halves[1]));
    }
    struct coded_lanes coded = {.length = f_sqrt(squares)};
    const enum nz_coding coding = flat->codes.coding;
    coded.step = coding == NZ_CODES_16  ? coded.length / (float)LONGEST_CODES_16
                 : coding == NZ_CODES_8 ? (vfloat)largest / (float)LARGEST_CODE_8
                                        : f_max((vfloat)largest / (float)LARGEST_CODE_7,
                                                f_sqrt(heaviest) / (float)LONGEST_CODES_7);
    /* Queries among bytes are usually bytes too, and then lose nothing to a step of 1. */
    if (has_byte_rows(flat) && !flat->norms && coding == NZ_CODES_8)
        coded.step =
            f_select(((vfloat)largest <= 128) & ((vfloat)largest >= 1), f_splat(1), coded.step);
    return coded;
}

NZ_INLINE void encode_lanes(const struct nz_cloud *flat, const unsigned bits, const real *block,
                            size_t lane, uint32_t bias, struct code_block *to) {
    const struct uncoded rows = {block + lane, flat->codes.centre, (real)flat->codes.scale,
                                 flat->dims};
    struct coded_lanes coded = choose_step(flat, rows);
    /* A point that is too short or too long for float arithmetic gets the code zero. */
    const vint in_range = (coded.length > 0x1p-40F) & (coded.length < 0x1p40F);
    coded.step = f_select(in_range, coded.step, f_splat(1));
    const vfloat inverse = 1 / coded.step;
    const vfloat most = f_splat((float)nz_first_bits(bits - 1));
    vfloat residues[2] = {{0}, {0}};
    for (size_t word = 0; word < nz_ceil_div(rows.dims * bits, 32); word++) {
        vword packed = {0};
        NZ_UNROLL
        for (unsigned i = 0; i < 32 / bits; i++) {
            const size_t axis = word * (32 / bits) + i;
            const vfloat y =
                axis < rows.dims ? (vfloat)((vint)centred(rows, axis) & in_range) : f_splat(0);
            const vfloat rounded = f_min(f_fma(y, inverse, f_splat(0x1.8p23F)) - 0x1.8p23F, most);
            const vfloat lost = f_fma(rounded, -coded.step, y);
            const vint code = __builtin_convertvector(rounded, vint);
            residues[i % 2] = f_fma(lost, lost, residues[i % 2]);
            coded.squares += code * code;
            packed |= (((vword)code + bias) & nz_first_bits(bits)) << i * bits;
        }
        i_store(to->words[word] + lane, (vint)packed);
    }
    coded.lost = f_sqrt(residues[0] + residues[1]);
    store_terms(flat, coded, to, lane);
}

/* Codes at least the first `count` rows of a block. */
NZ_NOINLINE void encode_block(const struct nz_cloud *flat, const real *block, size_t count,
                              int bias, struct code_block *to) {
    for (size_t lane = 0; lane < count; lane += INT_LANES) {
        if (flat->codes.coding == NZ_CODES_16)
            encode_lanes(flat, 16, block, lane, 0, to);
        else
            encode_lanes(flat, 8, block, lane, (uint32_t)bias, to);
    }
}

/* Sign-extends one of the four bytes of each lane. */
NZ_INLINE vword byte_of(vint word, unsigned place) {
    return (vword)((vint)((vword)word << (24 - 8 * place)) >> 24);
}

/* Codes the first `count` rows of a block as queries. */
NZ_INLINE void encode_queries(const struct nz_cloud *flat, const real *block, size_t count,
                              struct code_block *to) {
    encode_block(flat, block, count, 0, to);
    const size_t words = code_words(flat->dims, flat->codes.coding);
    const bool in_halves = flat->codes.coding == NZ_CODES_7;
    const size_t run = in_halves ? RUN_WORDS : words;
    const uint32_t factor = (uint32_t)-flat->codes.bias;
    for (size_t lane = 0; lane < count; lane += INT_LANES) {
        for (size_t first = 0; first < words; first += run) {
            vword low = {0};
            vword high = {0};
            for (size_t word = first; factor && word < nz_min(first + run, words); word++) {
                const vint codes = i_load(to->words[word] + lane);
                low += byte_of(codes, 0) + byte_of(codes, 1);
                high += byte_of(codes, 2) + byte_of(codes, 3);
            }
            const vword start =
                in_halves ? (low * factor & 0xffff) | high * factor << 16 : (low + high) * factor;
            i_store(to->words[words + first / run] + lane, (vint)start);
        }
    }
}

#endif
