/* The one formula of each norm, for points and for boxes.
 *
 * A box's bound goes through the same operations in the same order as a point's distance. Rounding
 * is monotone, so the bound is never above the computed distance of any point in the box. */
#ifndef NZ_KERNELS_GEOMETRY_MEASURE_H
#define NZ_KERNELS_GEOMETRY_MEASURE_H

#include "kernels/geometry/minkowski.h"
#include "kernels/geometry/refine.h"
#include "layout/cloud.h"

#define IS_EUCLIDEAN(space, count) ((space).dims == (count) && (space).norm == NZ_L2)

/* Calls an inline `function(space, ...)` with the common spaces as constants. Each case is one more
 * copy of the function to compile, and runs a fifth to a third faster than the general one. */
#ifdef NZ_ONLY_GENERAL_CASE
#define SPECIALISE(function, space, ...) function((space), __VA_ARGS__)
#else
#define SPECIALISE(function, space, ...)                                                           \
    ((space).periods && !(space).refine && IS_EUCLIDEAN(space, 3)                                  \
         ? function(periodic_euclidean(space, 3), __VA_ARGS__)                                     \
     : (space).periods || (space).refine ? function((space), __VA_ARGS__)                          \
     : IS_EUCLIDEAN(space, 3)            ? function(euclidean(3), __VA_ARGS__)                     \
     : IS_EUCLIDEAN(space, 2)            ? function(euclidean(2), __VA_ARGS__)                     \
     : IS_EUCLIDEAN(space, 4)            ? function(euclidean(4), __VA_ARGS__)                     \
     : IS_EUCLIDEAN(space, 5)            ? function(euclidean(5), __VA_ARGS__)                     \
     : IS_EUCLIDEAN(space, 6)            ? function(euclidean(6), __VA_ARGS__)                     \
                                         : function(open_space(space), __VA_ARGS__))
#endif

NZ_INLINE struct nz_space euclidean(size_t dims) {
    return (struct nz_space){.dims = dims, .norm = NZ_L2};
}

NZ_INLINE struct nz_space periodic_euclidean(struct nz_space space, size_t dims) {
    return (struct nz_space){.dims = dims,
                             .norm = NZ_L2,
                             .periods = space.periods,
                             .no_wrap_limit = space.no_wrap_limit};
}

NZ_INLINE struct nz_space unrefined(struct nz_space space) {
    space.refine = 0;
    return space;
}

NZ_INLINE struct nz_space open_space(struct nz_space space) {
    space.periods = NULL;
    return unrefined(space);
}

/* Adding to minus zero changes nothing, and unlike adding to zero it compiles to nothing. */
NZ_INLINE vreal empty_sum(enum nz_norm norm) {
    return v_splat(norm == NZ_LINF ? 0 : (real)-0.0);
}

NZ_INLINE vreal add_axis(enum nz_norm norm, vreal sum, vreal difference) {
    return norm == NZ_L2   ? NZ_ADD_SQUARE(sum, difference)
           : norm == NZ_L1 ? sum + v_abs(difference)
                           : v_max(sum, v_abs(difference));
}

NZ_INLINE void sum_axes(const enum nz_norm norm, struct nz_space space, struct operand query,
                        struct operand data, const size_t vectors, vreal *restrict sums) {
    NZ_UNROLL
    for (size_t v = 0; v < vectors; v++)
        sums[v] = empty_sum(norm);
    for (size_t axis = 0; axis < space.dims; axis++) {
        NZ_UNROLL
        for (size_t v = 0; v < vectors; v++)
            sums[v] = add_axis(norm, sums[v], gap(space, query, data, axis, v));
    }
}

NZ_INLINE void sum_by_norm(struct nz_space space, struct operand query, struct operand data,
                           const size_t vectors, vreal *restrict sums) {
    if (space.norm == NZ_L2)
        sum_axes(NZ_L2, space, query, data, vectors, sums);
    else if (space.norm == NZ_L1)
        sum_axes(NZ_L1, space, query, data, vectors, sums);
    else
        sum_axes(NZ_LINF, space, query, data, vectors, sums);
}

/* Measures by the nearest images, for each vector that has a bit in `lanes`. */
NZ_INLINE void sum_nearest_images(struct nz_space space, struct operand query, struct operand data,
                                  uint32_t lanes, vreal *sums) {
    while (lanes) {
        const size_t v = nz_lowest_bit(lanes) / LANES;
        lanes &= ~(nz_first_bits(LANES) << (v * LANES));
        vreal sum = {0};
        for (size_t axis = 0; axis < space.dims; axis++)
            sum = add_axis(space.norm, sum, gap(space, query, data, axis, v));
        sums[v] = sum;
    }
}

/* Unrooted distances, or bounds on them, for `vectors` consecutive vectors of lanes. The rarer
 * steps work on copies, so that in the common case the sums can stay in registers. */
NZ_INLINE void measure(struct nz_space space, struct operand query, struct operand data,
                       const size_t vectors, vreal *restrict sums) {
    vreal copies[NZ_LEAF / LANES];
    const size_t bytes = vectors * sizeof *sums;
    if (space.periods && !query.box && !data.box && !data.bounded) {
        /* Most pairs that a tree compares are near in open space, and need no more than that. */
        sum_by_norm(open_space(space), query, data, vectors, sums);
        const uint32_t may_wrap = nz_first_bits(vectors * LANES) & lanes_in_use(data) &
                                  ~lanes_within(sums, vectors, (real)space.no_wrap_limit);
        if (may_wrap) {
            memcpy(copies, sums, bytes);
            sum_nearest_images(space, query, data, may_wrap, copies);
            memcpy(sums, copies, bytes);
        }
    } else {
        sum_by_norm(space, query, data, vectors, sums);
    }
    if (space.norm == NZ_LP ||
        (space.refine && needs_refining(&space, sums, vectors, lanes_in_use(data)))) {
        const struct nz_space copy = space;
        memcpy(copies, sums, bytes);
        if (space.norm == NZ_LP)
            finish_minkowski(&copy, query, data, vectors, copies);
        else
            refine_sums(&copy, query, data, vectors, copies);
        memcpy(sums, copies, bytes);
    }
}

/* Whether a bound can fall short of the distance even to a box that is a single point. */
NZ_INLINE bool bounds_have_slack(struct nz_space space) {
    return space.periods || space.norm == NZ_LP;
}

/* Whether filters may fuse a square with its addition. A fused sum is off by less than one rounding
 * per axis, and that of measure() by one more. */
NZ_INLINE bool filters_fuse(struct nz_space space) {
    return space.norm == NZ_L2 && !space.periods && !space.refine && space.dims <= 4096;
}

NZ_INLINE real fusing_slack(struct nz_space space) {
    return (real)(2 * space.dims + 4) * REAL_EPSILON;
}

NZ_INLINE void sum_fused(struct nz_space space, struct operand query, struct operand data,
                         real start, const size_t vectors, vreal *restrict sums) {
    NZ_UNROLL
    for (size_t v = 0; v < vectors; v++)
        sums[v] = v_splat(start);
    for (size_t axis = 0; axis < space.dims; axis++) {
        NZ_UNROLL
        for (size_t v = 0; v < vectors; v++) {
            const vreal difference = gap(space, query, data, axis, v);
            sums[v] = v_fma(difference, difference, sums[v]);
        }
    }
}

/* A filter for an unrefined space: at most 0 wherever measure() would give at most `limit`. */
NZ_INLINE void measure_excess(struct nz_space space, struct operand query, struct operand data,
                              real limit, const size_t vectors, vreal *restrict excess) {
    if (filters_fuse(space)) {
        sum_fused(space, query, data, limit * (-1 - fusing_slack(space)) - REAL_MIN, vectors,
                  excess);
        return;
    }
    measure(space, query, data, vectors, excess);
    NZ_UNROLL
    for (size_t v = 0; v < vectors; v++)
        excess[v] -= limit;
}

/* At most what measure() gives, and quicker. It may be a little below 0. */
NZ_INLINE void measure_below(struct nz_space space, struct operand query, struct operand data,
                             const size_t vectors, vreal *restrict bounds) {
    if (!filters_fuse(space)) {
        measure(space, query, data, vectors, bounds);
        return;
    }
    sum_fused(space, query, data, -REAL_MIN, vectors, bounds);
    NZ_UNROLL
    for (size_t v = 0; v < vectors; v++)
        bounds[v] *= 1 - fusing_slack(space);
}

#endif
