/* Numbers that round as doubles do, but never overflow or underflow on the way to a result. */
#ifndef NZ_WIDE_H
#define NZ_WIDE_H

#include "base/common.h"

#include <math.h>
#include <string.h>

/* value * 2^exponent. Ordinary numbers keep the exponent 0, and so cost little more than doubles.
 * Making one, or dividing, leaves the value within 2^+-128: room for sums of products of three. */
struct nz_wide {
    double value;
    int exponent;
};

NZ_INLINE struct nz_wide nz_wide_scaled(double value, int exponent) {
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    const bool ordinary = (bits << 1 >> 53) - (1023 - 128) < 256;
    if (NZ_UNLIKELY(!ordinary) && fabs(value) > 0) {
        const int shift = ilogb(value);
        return (struct nz_wide){scalbn(value, -shift), exponent + shift};
    }
    return (struct nz_wide){value, exponent};
}

/* Of a number that is not infinite. */
NZ_INLINE struct nz_wide nz_wide_of(double value) {
    return nz_wide_scaled(value, 0);
}

NZ_INLINE double nz_wide_to_double(struct nz_wide a) {
    return a.exponent ? scalbn(a.value, a.exponent) : a.value;
}

NZ_INLINE struct nz_wide nz_wide_times(struct nz_wide a, struct nz_wide b) {
    return (struct nz_wide){a.value * b.value, a.exponent + b.exponent};
}

/* NaN for 0 / 0. Nothing else may be divided by 0. */
NZ_INLINE struct nz_wide nz_wide_over(struct nz_wide a, struct nz_wide b) {
    return nz_wide_scaled(a.value / b.value, a.exponent - b.exponent);
}

NZ_INLINE struct nz_wide nz_wide_plus(struct nz_wide a, struct nz_wide b) {
    if (!NZ_UNLIKELY(a.exponent != b.exponent))
        return (struct nz_wide){a.value + b.value, a.exponent};
    if (a.value == 0 || b.value == 0)
        return a.value == 0 ? b : a;
    const int exponent = a.exponent > b.exponent ? a.exponent : b.exponent;
    return nz_wide_scaled(
        scalbn(a.value, a.exponent - exponent) + scalbn(b.value, b.exponent - exponent), exponent);
}

NZ_INLINE struct nz_wide nz_wide_minus(struct nz_wide a, struct nz_wide b) {
    return nz_wide_plus(a, (struct nz_wide){-b.value, b.exponent});
}

#endif
