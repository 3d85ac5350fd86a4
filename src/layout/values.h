/* Reads single values from rows of any type. */
#ifndef NZ_LAYOUT_VALUES_H
#define NZ_LAYOUT_VALUES_H

#include "layout/cloud.h"

#include <string.h>

NZ_INLINE size_t nz_type_bytes(nearz_type type) {
    return type == NEARZ_FLOAT64 ? 8 : type == NEARZ_FLOAT32 ? 4 : type == NEARZ_FLOAT16 ? 2 : 1;
}

/* From the bits of an IEEE 754 half-precision number. */
NZ_INLINE float nz_half_value(uint16_t half) {
    const uint32_t exponent = half >> 10 & 31;
    const uint32_t fraction = half & 1023;
    const uint32_t bits = (exponent == 31 ? 255 : exponent + 127 - 15) << 23 | fraction << 13;
    float value = (float)fraction * 0x1p-24F;
    if (exponent)
        memcpy(&value, &bits, sizeof value);
    return half >> 15 ? -value : value;
}

NZ_INLINE double nz_read_value(const void *values, nearz_type type, size_t at) {
    if (type == NEARZ_FLOAT64)
        return ((const double *)values)[at];
    if (type == NEARZ_FLOAT32)
        return ((const float *)values)[at];
    if (type == NEARZ_FLOAT16)
        return nz_half_value(((const uint16_t *)values)[at]);
    return type == NEARZ_INT8 ? ((const int8_t *)values)[at] : ((const uint8_t *)values)[at];
}

/* Minus the inner product of a flat cloud's point with itself, summed in floats or in doubles. */
NZ_NOINLINE double nz_own_product(const struct nz_cloud *flat, size_t id, bool in_floats) {
    const size_t first = nz_row_from_id(flat, id) * flat->dims;
    double sum = 0;
    for (size_t at = first; at < first + flat->dims; at++) {
        const double value = nz_read_value(flat->coords, flat->row_type, at);
        sum = in_floats ? (float)sum - (float)value * (float)value : sum - value * value;
    }
    return sum;
}

#endif
