/* Numbers with an extended exponent. They round as doubles do, but never overflow or underflow on
 * the way to a result. */
#ifndef NZ_JOBS_EXTENDED_H
#define NZ_JOBS_EXTENDED_H

#include "base/common.h"

#include <math.h>
#include <string.h>

/* value * 2^exponent. Ordinary numbers keep the exponent 0, and so cost little more than doubles.
 * Making one, or dividing, leaves the value within 2^+-128: room for sums of products of three. */
struct nz_extended {
    double value;
    int exponent;
};

NZ_INLINE struct nz_extended nz_extended_scaled(double value, int exponent) {
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    const bool ordinary = (bits << 1 >> 53) - (1023 - 128) < 256;
    if (NZ_UNLIKELY(!ordinary) && fabs(value) > 0) {
        const int shift = ilogb(value);
        return (struct nz_extended){scalbn(value, -shift), exponent + shift};
    }
    return (struct nz_extended){value, exponent};
}

/* Of a number that is not infinite. */
NZ_INLINE struct nz_extended nz_extended_of(double value) {
    return nz_extended_scaled(value, 0);
}

NZ_INLINE double nz_extended_to_double(struct nz_extended a) {
    return a.exponent ? scalbn(a.value, a.exponent) : a.value;
}

NZ_INLINE struct nz_extended nz_extended_times(struct nz_extended a, struct nz_extended b) {
    return (struct nz_extended){a.value * b.value, a.exponent + b.exponent};
}

/* NaN for 0 / 0. Nothing else may be divided by 0. */
NZ_INLINE struct nz_extended nz_extended_over(struct nz_extended a, struct nz_extended b) {
    return nz_extended_scaled(a.value / b.value, a.exponent - b.exponent);
}

/* For a number above 0 and at most 1, and a power above 0. A result below 2^-8192 becomes 0: no
 * product with two doubles could bring it back into their range. */
NZ_INLINE struct nz_extended nz_extended_power(struct nz_extended a, double power) {
    if (power == 2)
        return nz_extended_scaled(a.value * a.value, 2 * a.exponent);
    const double plain = a.exponent ? 0 : pow(a.value, power);
    if (plain > 0x1p-1000)
        return nz_extended_of(plain);
    const double logarithm = power * (log2(a.value) + a.exponent);
    if (logarithm < -8192)
        return (struct nz_extended){0, 0};
    return (struct nz_extended){exp2(logarithm - floor(logarithm)), (int)floor(logarithm)};
}

NZ_INLINE struct nz_extended nz_extended_plus(struct nz_extended a, struct nz_extended b) {
    if (!NZ_UNLIKELY(a.exponent != b.exponent))
        return (struct nz_extended){a.value + b.value, a.exponent};
    if (a.value == 0 || b.value == 0)
        return a.value == 0 ? b : a;
    const int exponent = a.exponent > b.exponent ? a.exponent : b.exponent;
    return nz_extended_scaled(
        scalbn(a.value, a.exponent - exponent) + scalbn(b.value, b.exponent - exponent), exponent);
}

NZ_INLINE struct nz_extended nz_extended_minus(struct nz_extended a, struct nz_extended b) {
    return nz_extended_plus(a, (struct nz_extended){-b.value, b.exponent});
}

#endif
