/* The two sides of a comparison, and the difference between them on one axis. */
#ifndef NZ_KERNELS_GEOMETRY_OPERAND_H
#define NZ_KERNELS_GEOMETRY_OPERAND_H

#include "layout/space.h"
#include "simd/simd.h"

#include <math.h>

/* A point or a box, either one per lane or the same in every lane. The flags are constants wherever
 * speed matters, so inlining removes the tests of them. */
struct operand {
    const void *at;
    size_t stride; /* from one axis to the next; a box's upper bounds follow its lower ones */
    bool stored;   /* of type coord rather than real */
    bool per_lane;
    bool box;
    bool far;      /* measure to the far side of this box */
    bool bounded;  /* a lower bound on the distance to this point will do */
    bool opposite; /* this query is reflected through the origin */
};

/* The points of a leaf or the boxes of a family, of which there are `count`. */
NZ_INLINE struct operand stored_lanes(const coord *at, size_t count) {
    return (struct operand){at, count, .stored = true, .per_lane = true};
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

NZ_INLINE struct operand bound_only(struct operand points) {
    points.bounded = true;
    return points;
}

/* A bit for each lane that holds a point or a box. The others hold whatever follows in memory. */
NZ_INLINE uint32_t lanes_in_use(struct operand operand) {
    return operand.stored && operand.per_lane ? nz_first_bits(operand.stride) : UINT32_MAX;
}

NZ_INLINE vreal fetch(struct operand operand, size_t column, size_t vector) {
    const size_t at = column * operand.stride;
    if (operand.per_lane)
        return operand.stored ? v_load_coords((const coord *)operand.at + at + vector * LANES)
                              : v_load((const real *)operand.at + at + vector * LANES);
    return v_splat(operand.stored ? ((const coord *)operand.at)[at]
                                  : ((const real *)operand.at)[at]);
}

/* The distance between the nearest images of two coordinates. Subtracting a rounded difference from
 * the period would leave an error in proportion to the period, so the difference is kept exact
 * until the end: floats in a double, and doubles as a sum and its error (Knuth's two-sum). */
NZ_INLINE vreal nearest_image(vreal a, vreal b, double period) {
    const vreal high = v_max(a, b);
    const vreal low = v_min(a, b);
    const vreal direct = high - low;
#if NZ_REAL_BITS == 64
    const vreal part = direct - high;
    const vreal error = (high - (direct - part)) - (low + part);
    const vreal around = (direct - period) + error;
#else
    typedef double vdouble __attribute__((vector_size(2 * VECTOR_BYTES)));
    const vreal around = __builtin_convertvector(__builtin_convertvector(high, vdouble) -
                                                     __builtin_convertvector(low, vdouble) - period,
                                                 vreal);
#endif
    return v_min(direct, v_abs(around));
}

/* A little below and a little above the length. */
NZ_INLINE const real *period_bounds(const struct nz_period *period) {
#if NZ_REAL_BITS == 64
    return period->bounds64;
#else
    return period->bounds32;
#endif
}

/* Bounds nearest_image for all differences whose magnitude is from `least` to `greatest`. */
NZ_INLINE vreal periodic_bound(vreal least, vreal greatest, const struct nz_period *period,
                               const bool far) {
    const real *length = period_bounds(period);
    if (far)
        return v_min(greatest, v_max(length[1] - least, greatest - length[0]));
    return v_min(least, v_max(v_max(length[0] - greatest, least - length[1]), v_splat(0)));
}

/* Along one axis, the least difference or, to the far side of a box, the greatest. It may have
 * either sign. */
NZ_INLINE vreal gap(struct nz_space space, struct operand query, struct operand data, size_t axis,
                    size_t vector) {
    const vreal first = fetch(query, axis, vector);
    const vreal last = query.box ? fetch(query, space.dims + axis, vector) : first;
    const vreal query_low = query.opposite ? -last : first;
    const vreal query_high = query.opposite ? -first : last;
    const vreal low = fetch(data, axis, vector);
    const vreal high = data.box ? fetch(data, space.dims + axis, vector) : low;
    const vreal least = query.box  ? v_max(v_max(low - query_high, query_low - high), v_splat(0))
                        : data.box ? query_low - v_min(v_max(query_low, low), high)
                                   : query_low - low;
    const vreal greatest =
        query.box || data.box ? v_max(high - query_low, query_high - low) : v_abs(least);
    if (!space.periods)
        return data.far ? greatest : least;
    if (!query.box && !data.box && !data.bounded)
        return nearest_image(query_low, low, space.periods[axis].length);
    return periodic_bound(query.box ? least : v_abs(least), greatest, &space.periods[axis],
                          data.far);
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
