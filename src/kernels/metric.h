/* The one formula of each metric, for points and for boxes.
 *
 * A box's bound goes through the same operations in the same order as a point's distance. Rounding
 * is monotone, so the bound is never above the computed distance of any point in the box. */
#ifndef NZ_METRIC_H
#define NZ_METRIC_H

#include "kernels/contract.h"
#include "kernels/kernels.h"
#include "kernels/power.h"

#include <math.h>

/* Sanitizers take long to compile each copy of a kernel, and learn nothing from the further ones.
 */
#ifdef NZ_SANITIZED
#define HAS_DIMS(space, count) ((count) == 3 && (space).dims == 3)
#else
#define HAS_DIMS(space, count) ((space).dims == (count))
#endif
#define IS_EUCLIDEAN(space, count) (HAS_DIMS(space, count) && (space).norm == NZ_L2)

/* Calls an inline `function(space, ...)` with the common spaces as constants. */
#define SPECIALISE(function, space, ...)                                                           \
    ((space).periods          ? function((space), __VA_ARGS__)                                     \
     : IS_EUCLIDEAN(space, 3) ? function(euclidean(3), __VA_ARGS__)                                \
     : IS_EUCLIDEAN(space, 2) ? function(euclidean(2), __VA_ARGS__)                                \
     : IS_EUCLIDEAN(space, 4) ? function(euclidean(4), __VA_ARGS__)                                \
     : IS_EUCLIDEAN(space, 5) ? function(euclidean(5), __VA_ARGS__)                                \
     : IS_EUCLIDEAN(space, 6) ? function(euclidean(6), __VA_ARGS__)                                \
                              : function(open_space(space), __VA_ARGS__))

NZ_INLINE struct nz_space euclidean(size_t dims) {
    return (struct nz_space){.dims = dims, .norm = NZ_L2};
}

NZ_INLINE struct nz_space open_space(struct nz_space space) {
    space.periods = NULL;
    return space;
}

/* One side of a comparison: a point or a box, either one per lane or the same in every lane.
 * The flags are always constants. */
struct operand {
    const void *at;
    size_t stride; /* from one axis to the next; a box's upper bounds follow its lower ones */
    bool stored;   /* of type coord rather than real */
    bool per_lane;
    bool box;
    bool far; /* measure to the far side of this box */
};

NZ_INLINE struct operand stored_lanes(const coord *at, size_t stride) {
    return (struct operand){at, stride, .stored = true, .per_lane = true};
}

NZ_INLINE struct operand stored_one(const coord *at, size_t stride) {
    return (struct operand){at, stride, .stored = true};
}

NZ_INLINE struct operand query_lanes(const real *at, size_t stride) {
    return (struct operand){at, stride, .per_lane = true};
}

NZ_INLINE struct operand query_one(const real *at, size_t stride) {
    return (struct operand){at, stride, .per_lane = false};
}

NZ_INLINE struct operand as_box(struct operand operand) {
    operand.box = true;
    return operand;
}

NZ_INLINE struct operand far_side(struct operand box) {
    box.far = true;
    return box;
}

NZ_INLINE vreal fetch(struct operand operand, size_t column, size_t vector) {
    const size_t at = column * operand.stride;
    if (operand.per_lane)
        return operand.stored ? v_load_coords((const coord *)operand.at + at + vector * LANES)
                              : v_load((const real *)operand.at + at + vector * LANES);
    return v_splat(operand.stored ? ((const coord *)operand.at)[at]
                                  : ((const real *)operand.at)[at]);
}

/* Along one axis, the least difference or, to the far side of a box, the greatest. It may have
 * either sign. Around a period, the least difference one way is the greatest the other way. */
NZ_INLINE vreal gap(struct nz_space space, struct operand query, struct operand data, size_t axis,
                    size_t vector) {
    const vreal query_low = fetch(query, axis, vector);
    const vreal query_high = query.box ? fetch(query, space.dims + axis, vector) : query_low;
    const vreal low = fetch(data, axis, vector);
    const vreal high = data.box ? fetch(data, space.dims + axis, vector) : low;
    const vreal least = query.box  ? v_max(v_max(low - query_high, query_low - high), v_splat(0))
                        : data.box ? query_low - v_min(v_max(query_low, low), high)
                                   : query_low - low;
    const vreal greatest =
        query.box || data.box ? v_max(high - query_low, query_high - low) : v_abs(least);
    if (!space.periods)
        return data.far ? greatest : least;
    const real period = ((const real *)space.periods)[axis];
    return data.far ? v_min(greatest, period - v_abs(least))
                    : v_min(v_abs(least), period - greatest);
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

/* Multiplies the largest differences in `sums` by the p-norm of the differences over them, so that
 * no power overflows. Terms are rounded to a grid on which sums below 8 are exact: swapping axes
 * then cannot break a tie. Powers are not monotone to the last bit, so bounds get a slack. */
NZ_NOINLINE void finish_minkowski(const struct nz_space *space, struct operand query,
                                  struct operand data, size_t vectors, vreal *sums) {
    const real p = (real)space->p;
    const unsigned whole_p = p <= 64 && p == (real)(unsigned)p ? (unsigned)p : 0;
    const real slack = (real)(16 * space->dims + 64) * REAL_EPSILON;
    for (size_t v = 0; v < vectors; v++) {
        if (!v_le(sums[v], v_splat((real)space->horizon)))
            continue;
        const vreal largest = v_max(sums[v], v_splat(REAL_TRUE_MIN));
        vreal sum = {0};
        vreal size = {0};
        for (size_t axis = 0; axis < space->dims; axis++) {
            const vreal ratio = v_abs(gap(*space, query, data, axis, v)) / largest;
            sum += ((whole_p ? v_whole_power(ratio, whole_p) : v_power(ratio, p)) + 4) - 4;
            if (data.box)
                size += fetch(data, space->dims + axis, v) - fetch(data, axis, v);
        }
        const vreal distance = sums[v] * v_power(sum, 1 / p);
        const vreal bound =
            data.far ? distance * (1 + slack) : v_max(sums[v], distance * (1 - slack));
        /* A box that is one point needs no slack, which lets equal points be pruned by id. */
        sums[v] = query.box ? bound : v_select((vbits)(size == 0), distance, bound);
    }
}

/* Unrooted distances, or bounds on them, for `vectors` consecutive vectors of lanes. */
NZ_INLINE void measure(struct nz_space space, struct operand query, struct operand data,
                       const size_t vectors, vreal *restrict sums) {
    if (space.norm == NZ_L2) {
        sum_axes(NZ_L2, space, query, data, vectors, sums);
    } else if (space.norm == NZ_L1) {
        sum_axes(NZ_L1, space, query, data, vectors, sums);
    } else {
        sum_axes(NZ_LINF, space, query, data, vectors, sums);
        if (space.norm == NZ_LP) { /* Copies, so that the other norms' values stay in registers. */
            const struct nz_space copy = space;
            vreal scaled[NZ_LEAF / LANES];
            memcpy(scaled, sums, vectors * sizeof *sums);
            finish_minkowski(&copy, query, data, vectors, scaled);
            memcpy(sums, scaled, vectors * sizeof *sums);
        }
    }
}

/* A filter: at most 0 wherever measure() would give at most `limit`. Fused arithmetic is off by
 * less than one rounding of the limit per axis, and measure() by one more. */
NZ_INLINE void measure_excess(struct nz_space space, struct operand query, struct operand data,
                              real limit, const size_t vectors, vreal *restrict excess) {
    if (space.norm != NZ_L2 || space.dims > 4096) {
        measure(space, query, data, vectors, excess);
        NZ_UNROLL
        for (size_t v = 0; v < vectors; v++)
            excess[v] -= limit;
        return;
    }
    NZ_UNROLL
    for (size_t v = 0; v < vectors; v++)
        excess[v] = v_splat(limit * (-1 - (real)(2 * space.dims + 4) * REAL_EPSILON) - REAL_MIN);
    for (size_t axis = 0; axis < space.dims; axis++) {
        NZ_UNROLL
        for (size_t v = 0; v < vectors; v++) {
            const vreal difference = gap(space, query, data, axis, v);
            excess[v] = v_fma(difference, difference, excess[v]);
        }
    }
}

/* A bit for each lane of `vectors` vectors that is at most `limit`. */
NZ_INLINE uint32_t lanes_within(const vreal *values, const size_t vectors, real limit) {
    uint32_t lanes = 0;
    NZ_UNROLL
    for (size_t v = 0; v < vectors; v++)
        lanes |= v_le(values[v], v_splat(limit)) << (v * LANES);
    return lanes;
}

/* The smallest of the lanes whose bit is set. */
NZ_INLINE real least_among(const vreal *values, const size_t vectors, uint32_t lanes) {
    vreal least = v_keep(lanes, values[0], INFINITY);
    NZ_UNROLL
    for (size_t v = 1; v < vectors; v++)
        least = v_min(least, v_keep(lanes >> (v * LANES), values[v], INFINITY));
    return v_least(least);
}

#endif
