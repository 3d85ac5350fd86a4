/* The types in which points are given, and reading rows of any of them. */
#ifndef NZ_SPACE_TYPES_H
#define NZ_SPACE_TYPES_H

#include "build/build.h"
#include "kernels/kernels.h"
#include "layout/space.h"

#include <float.h>
#include <nearz/common.h>
#include <string.h>

struct nz_type_info {
    const char *name;
    size_t bytes;
    double least_normal, largest;
    /* Below this extent, differences in the last place of a coordinate underflow when squared. */
    double narrowest_extent;
    enum nz_precision precision; /* of the kernels that compute in this type */
};

/* The type must be a valid one. */
NZ_INLINE const struct nz_type_info *nz_describe_type(nearz_type type) {
    static const struct nz_type_info types[] = {
        [NEARZ_FLOAT32] = {"float32", sizeof(float), FLT_MIN, FLT_MAX, 0x1p-40, NZ_SINGLE},
        [NEARZ_FLOAT64] = {"float64", sizeof(double), DBL_MIN, DBL_MAX, 0x1p-459, NZ_DOUBLE},
    };
    return &types[type];
}

NZ_INLINE bool nz_is_type(nearz_type type) {
    return type == NEARZ_FLOAT32 || type == NEARZ_FLOAT64;
}

NZ_INLINE size_t nz_type_bytes(nearz_type type) {
    return nz_describe_type(type)->bytes;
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
    return points->type == NEARZ_FLOAT32 ? ((const float *)points->data)[at]
                                         : ((const double *)points->data)[at];
}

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

/* The points as builders take them, with as many of `threads` as a few passes over them can use. */
NZ_INLINE struct nz_source nz_source_of(const nearz_points *points, unsigned threads,
                                        struct nz_monitor *monitor) {
    return (struct nz_source){
        .rows = {points->data, points->count, points->dims},
        .kernels = nz_kernels_of(points->type, points->type)->build,
        .team = {nz_threads_for(threads, points->count * (8 + 2 * points->dims)), monitor},
    };
}

#endif
