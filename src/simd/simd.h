/* Vectors of the unit's native width.
 *
 * A kernel unit is compiled with NZ_REAL_BITS (the arithmetic), NZ_COORD_BITS (the stored points)
 * and one instruction set's flags. Each instruction set's header supplies:
 *
 *   v_min, v_max, v_sqrt   lane by lane
 *   v_least                the smallest lane
 *   v_le                   a bit per lane where a <= b
 *   v_append               stores the chosen lanes and their ids side by side; may write a whole
 *                          vector of each
 *   v_widen, v_narrow      between float and double (double units only)
 *   v_zip_low, v_zip_high  interleave the lower or the upper halves of two vectors
 *   i_min, i_max           on 32-bit lanes
 *   i_signs                a bit per negative 32-bit lane
 *   v_fma                  a * b + c, fused or not: for filters only
 */
#ifndef NZ_SIMD_SIMD_H
#define NZ_SIMD_SIMD_H

#include "base/common.h"

#include <float.h>
#include <string.h>

#ifndef VECTOR_BYTES /* Tests set it to run a width without its instructions. */
#if defined(__AVX512F__)
#define VECTOR_BYTES 64
#elif defined(__AVX2__)
#define VECTOR_BYTES 32
#else
#define VECTOR_BYTES 16
#endif
#endif

#if NZ_REAL_BITS == 64
typedef double real;
typedef uint64_t real_bits;
typedef int64_t signed_bits;
#define REAL_MAX DBL_MAX
#define REAL_MIN DBL_MIN
#define REAL_TRUE_MIN DBL_TRUE_MIN
#define REAL_EPSILON DBL_EPSILON
#define X86(name) name##_pd
#else
typedef float real;
typedef uint32_t real_bits;
typedef int32_t signed_bits;
#define REAL_MAX FLT_MAX
#define REAL_MIN FLT_MIN
#define REAL_TRUE_MIN FLT_TRUE_MIN
#define REAL_EPSILON FLT_EPSILON
#define X86(name) name##_ps
#endif

#if NZ_COORD_BITS == 64
typedef double coord;
#else
typedef float coord;
#endif

enum { LANES = VECTOR_BYTES / sizeof(real), INT_LANES = VECTOR_BYTES / 4 };

typedef real vreal __attribute__((vector_size(VECTOR_BYTES)));
typedef real_bits vbits __attribute__((vector_size(VECTOR_BYTES)));
typedef signed_bits vsigned __attribute__((vector_size(VECTOR_BYTES)));
typedef float vfloat __attribute__((vector_size(VECTOR_BYTES)));
typedef int32_t vint __attribute__((vector_size(VECTOR_BYTES)));
typedef uint32_t vword __attribute__((vector_size(VECTOR_BYTES)));

#if VECTOR_BYTES == 64
#include "simd/avx512.h"
#elif VECTOR_BYTES == 32
#include "simd/avx2.h"
#elif defined(__SSE2__)
#include "simd/sse2.h"
#else
#include "simd/neon.h"
#endif

NZ_INLINE vreal v_splat(real value) {
    return value - (vreal){0};
}

NZ_INLINE vreal v_load(const real *from) {
    vreal value;
    memcpy(&value, from, sizeof value);
    return value;
}

NZ_INLINE vreal v_load_coords(const coord *from) {
#if NZ_COORD_BITS == NZ_REAL_BITS
    return v_load(from);
#else
    return v_widen(from);
#endif
}

NZ_INLINE vsigned v_load_ids(const uint32_t *from) {
    int32_t __attribute__((vector_size(LANES * 4))) ids;
    memcpy(&ids, from, sizeof ids);
    return __builtin_convertvector(ids, vsigned);
}

/* A bit for each lane of a comparison that is true. Such a lane is all ones, which as a real is
 * NaN. */
NZ_INLINE uint32_t lanes_set(vsigned truths) {
    return v_le((vreal)truths, v_splat(0)) ^ nz_first_bits(LANES);
}

NZ_INLINE void v_store(real *to, vreal value) {
    memcpy(to, &value, sizeof value);
}

NZ_INLINE vint i_load(const void *from) {
    vint value;
    memcpy(&value, from, sizeof value);
    return value;
}

NZ_INLINE vfloat f_load(const float *from) {
    return (vfloat)i_load(from);
}

/* Rounded, if they are doubles. */
NZ_INLINE vfloat f_load_reals(const real *from) {
#if NZ_REAL_BITS == 64
    return v_narrow(v_load(from), v_load(from + LANES));
#else
    return f_load(from);
#endif
}

NZ_INLINE vfloat f_splat(float value) {
    return value - (vfloat){0};
}

NZ_INLINE real_bits bits_of(real value) {
    real_bits bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

NZ_INLINE real real_of(real_bits bits) {
    real value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

NZ_INLINE vreal v_abs(vreal value) {
    return (vreal)((vbits)value & ((real_bits)-1 >> 1));
}

NZ_INLINE vreal v_select(vbits mask, vreal chosen, vreal other) {
    return (vreal)(((vbits)chosen & mask) | ((vbits)other & ~mask));
}

/* All ones in the 32-bit lanes whose bit is set. */
NZ_INLINE vint i_from_bits(uint32_t lanes) {
#if defined(__AVX512F__)
    return (vint)_mm512_movm_epi32((__mmask16)lanes);
#else
    vint lane_bit;
    NZ_UNROLL
    for (int i = 0; i < INT_LANES; i++)
        lane_bit[i] = 1 << i;
    return (lane_bit & (int32_t)lanes) == lane_bit;
#endif
}

/* Keeps the lanes whose bit is set, and fills the others. */
NZ_INLINE vreal v_keep(uint32_t lanes, vreal value, real fill) {
#if defined(__AVX512F__)
    return X86(_mm512_mask_mov)(v_splat(fill), lanes, value);
#else
    vint lane_bit;
    NZ_UNROLL
    for (int i = 0; i < INT_LANES; i++)
        lane_bit[i] = 1 << (i * LANES / INT_LANES);
    return v_select((vbits)((lane_bit & (int32_t)lanes) == lane_bit), value, v_splat(fill));
#endif
}

/* Each round of interleaving moves one bit of the row number into the lane number. */
NZ_INLINE void v_transpose(vreal rows[LANES]) {
    NZ_UNROLL
    for (size_t round = 1; round < LANES; round *= 2) {
        vreal next[LANES];
        NZ_UNROLL
        for (size_t i = 0; i < LANES / 2; i++) {
            next[2 * i] = v_zip_low(rows[i], rows[i + LANES / 2]);
            next[2 * i + 1] = v_zip_high(rows[i], rows[i + LANES / 2]);
        }
        NZ_UNROLL
        for (size_t i = 0; i < LANES; i++)
            rows[i] = next[i];
    }
}

#if VECTOR_BYTES == 16
/* With so few lanes, stores without branches beat a shuffle table. */
NZ_INLINE void v_append(real *values, uint32_t *ids, uint32_t lanes, vreal from,
                        const uint32_t *from_ids) {
    size_t count = 0;
    NZ_UNROLL
    for (int i = 0; i < LANES; i++) {
        values[count] = from[i];
        ids[count] = from_ids[i];
        count += lanes >> i & 1;
    }
}
#endif

#endif
