/* What an index holds. */
#ifndef NZ_INDEX_H
#define NZ_INDEX_H

#include "index/build.h"

#include <nearz/nearz.h>

struct nearz_index {
    struct nz_cloud cloud;
    struct nz_space space;
    nearz_type type;
    nearz_engine engine;
    unsigned threads;
    double magnitude; /* of the largest coordinate */
    double box[];     /* lower bounds, then upper bounds */
};

NZ_INLINE const struct nz_build_kernels *nz_build_kernels_for(nearz_type type) {
    return &nz_kernels_for(type == NEARZ_FLOAT32 ? NZ_SINGLE : NZ_DOUBLE)->build;
}

NZ_INLINE double nz_value_at(const nearz_points *points, size_t at) {
    return points->type == NEARZ_FLOAT32 ? ((const float *)points->data)[at]
                                         : ((const double *)points->data)[at];
}

/* Roughly how long it takes to put rows in the curve's order. */
NZ_INLINE size_t nz_build_nanoseconds(size_t count, size_t dims) {
    return count * (8 + 2 * dims);
}

#endif
