#include "space/types.h"

#include <math.h>

/* Right for any value that float16 holds. Others are cut short, and so read back differently. */
static uint16_t half_bits(double value) {
    const double magnitude = fabs(value) <= 65504 ? fabs(value) : 0;
    const float single = (float)magnitude;
    uint32_t bits = 0;
    memcpy(&bits, &single, sizeof bits);
    bits = magnitude < 0x1p-14 ? (uint32_t)(magnitude * 0x1p24) : (bits >> 13) - ((127 - 15) << 10);
    return (uint16_t)(bits | (signbit(value) ? 0x8000 : 0));
}

static void write_value(void *values, nearz_type type, size_t at, double value) {
    if (type == NEARZ_FLOAT16)
        ((uint16_t *)values)[at] = half_bits(value);
    else if (nz_type_bytes(type) == 1)
        ((uint8_t *)values)[at] = fabs(value) < 256 ? (uint8_t)(int)value : 0;
    else
        nz_set_value(values, type, at, value);
}

size_t nz_convert(const nearz_points *points, nearz_type type, void *to) {
    const size_t count = points->count * points->dims;
    if (count && type == points->type) {
        memcpy(to, points->data, count * nz_type_bytes(type));
    } else if (type == NEARZ_FLOAT64) {
        nz_kernels_for(NZ_DOUBLE)->build->widen(points->data, points->type, count, to);
    } else {
        for (size_t at = 0; at < count; at++) {
            const double value = nz_value_at(points, at);
            write_value(to, type, at, value);
            if (nz_read_value(to, type, at) != value && !(isnan(value) && type == NEARZ_FLOAT32))
                return at;
        }
    }
    return count;
}
