/* Powers in vectors. They are good to a few units in the last place of the exponent's product, and
 * the same on every instruction set. A power of 1 is exactly 1. */
#ifndef NZ_KERNELS_GEOMETRY_POWER_H
#define NZ_KERNELS_GEOMETRY_POWER_H

#include "simd/simd.h"

#if NZ_REAL_BITS == 64
enum { FRACTION_BITS = 52, LOG_TERMS = 11, EXP_TERMS = 14 };
#else
enum { FRACTION_BITS = 23, LOG_TERMS = 5, EXP_TERMS = 8 };
#endif

static const double ln2 = 0.693147180559945309417;

/* Adding this rounds a small number to an integer, which then stands in the lowest bits. */
static const real rounder = (real)1.5 / REAL_EPSILON;

/* For x >= 0. With x = m * 2^e and m near 1, ln m = 2 atanh((m - 1) / (m + 1)). */
NZ_INLINE vreal v_log2(vreal x) {
    const real_bits one = bits_of(1);
    const vbits biased = ((vbits)x + (one - bits_of((real)0.70710678))) >> FRACTION_BITS;
    const vreal exponent = (vreal)(biased + (bits_of(rounder) - (one >> FRACTION_BITS))) - rounder;
    const vreal m = (vreal)((vbits)x - (biased << FRACTION_BITS) + one);
    const vreal z = (m - 1) / (m + 1);
    vreal series = {0};
    NZ_UNROLL
    for (int term = LOG_TERMS - 1; term >= 0; term--)
        series = series * (z * z) + (real)(2 / ln2 / (2 * term + 1));
    return exponent + z * series;
}

/* For y up to 100; it gives 2^-100 for anything below -100. */
NZ_INLINE vreal v_exp2(vreal y) {
    y = v_max(y, v_splat(-100));
    const vreal whole = y + rounder;
    const vreal x = (y - (whole - rounder)) * (real)ln2;
    double factorial = 1;
    NZ_UNROLL
    for (int term = 2; term < EXP_TERMS; term++)
        factorial *= term;
    vreal series = v_splat((real)(1 / factorial));
    NZ_UNROLL
    for (int term = EXP_TERMS - 1; term > 0; term--) {
        factorial /= term;
        series = series * x + (real)(1 / factorial);
    }
    return (vreal)((vbits)series + ((vbits)whole << FRACTION_BITS));
}

NZ_INLINE vreal v_whole_power(vreal x, unsigned p) {
    vreal power = x;
    for (unsigned bit = nz_bit_width(p) - 1; bit-- > 0;)
        power = p >> bit & 1 ? power * power * x : power * power;
    return power;
}

NZ_INLINE vreal v_power(vreal x, real p) {
    return v_exp2(v_log2(x) * p);
}

#endif
