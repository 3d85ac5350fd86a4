/* The types in which points are given, and reading rows of any of them. */
#ifndef NZ_SPACE_TYPES_H
#define NZ_SPACE_TYPES_H

#include "build/build.h"
#include "kernels/kernels.h"
#include "layout/space.h"
#include "layout/values.h"

#include <float.h>
#include <nearz/common.h>
#include <string.h>

struct nz_type_info {
    const char *name;
    double least_normal, largest;
    /* Below this extent, differences in the last place of a coordinate underflow when squared. */
    double narrowest_extent;
    enum nz_precision precision; /* of the kernels that compute on this type */
};

/* The type must be a valid one. */
NZ_INLINE const struct nz_type_info *nz_describe_type(nearz_type type) {
    static const struct nz_type_info types[] = {
        [NEARZ_FLOAT32] = {"float32", FLT_MIN, FLT_MAX, 0x1p-40, NZ_SINGLE},
        [NEARZ_FLOAT64] = {"float64", DBL_MIN, DBL_MAX, 0x1p-459, NZ_DOUBLE},
        [NEARZ_FLOAT16] = {"float16", .largest = 65504, .precision = NZ_DOUBLE},
        [NEARZ_INT8] = {"int8", .largest = 128, .precision = NZ_DOUBLE},
        [NEARZ_UINT8] = {"uint8", .largest = 255, .precision = NZ_DOUBLE},
    };
    return &types[type];
}

NZ_INLINE bool nz_is_type(nearz_type type) {
    return type >= NEARZ_FLOAT32 && type <= NEARZ_UINT8;
}

/* The type of the distances between points and queries of these types. */
NZ_INLINE nearz_type nz_result_type(nearz_type points, nearz_type queries) {
    return points == NEARZ_FLOAT32 && queries == NEARZ_FLOAT32 ? NEARZ_FLOAT32 : NEARZ_FLOAT64;
}

/* The kernels for points of one type, and arithmetic in a type that is at least as precise. */
NZ_INLINE const struct nz_kernels *nz_kernels_of(nearz_type stored, nearz_type arithmetic) {
    return nz_kernels_for(stored == arithmetic ? nz_describe_type(stored)->precision : NZ_MIXED);
}

NZ_INLINE double nz_value_at(const nearz_points *points, size_t at) {
    return nz_read_value(points->data, points->type, at);
}

/* For float32 and float64. */
NZ_INLINE void nz_set_value(void *values, nearz_type type, size_t at, double value) {
    if (type == NEARZ_FLOAT32)
        ((float *)values)[at] = (float)value;
    else
        ((double *)values)[at] = value;
}

NZ_INLINE nearz_points nz_points_from(const nearz_points *points, size_t first, size_t count) {
    const size_t skip = first * points->dims * nz_type_bytes(points->type);
    return (nearz_points){skip ? (const char *)points->data + skip : points->data, count,
                          points->dims, points->type};
}

/* Writes the points' values in another type, up to the first that it cannot hold exactly. Returns
 * how many it has written. */
size_t nz_convert(const nearz_points *points, nearz_type type, void *to);

NZ_INLINE void nz_widen(const float *from, size_t count, double *to) {
    for (size_t i = 0; i < count; i++)
        to[i] = from[i];
}

/* `to` may be the same memory as `from`. */
NZ_INLINE void nz_narrow(const double *from, size_t count, void *to) {
    for (size_t i = 0; i < count; i++) {
        const float value = (float)from[i];
        memcpy((char *)to + i * sizeof value, &value, sizeof value);
    }
}

/* The points as builders take them, with as many of `threads` as a few passes over them can use.
 * Of the builders, only those of flat clouds take the narrow types. */
NZ_INLINE struct nz_source nz_source_of(const nearz_points *points, unsigned threads,
                                        struct nz_monitor *monitor) {
    return (struct nz_source){
        .rows = {points->data, points->count, points->dims},
        .type = points->type,
        .kernels = nz_kernels_of(points->type, points->type)->build,
        .team = {nz_threads_for(threads, points->count * (8 + 2 * points->dims)), monitor},
    };
}

#endif
