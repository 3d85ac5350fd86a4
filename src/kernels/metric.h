/* The one distance formula, for points and for boxes.
 *
 * A box's bound goes through the same operations in the same order as a point's distance. Rounding
 * is monotone, so the bound is never above the computed distance of any point in the box. */
#ifndef NZ_METRIC_H
#define NZ_METRIC_H

#include "kernels/kernels.h"
#include "simd/simd.h"

#include <math.h>

/* Calls an inline `function(space, ...)` with the common spaces as constants. */
#define SPECIALISE(function, space, ...)                                                           \
    ((space).dims == 2   ? function(fixed_space(2), __VA_ARGS__)                                   \
     : (space).dims == 3 ? function(fixed_space(3), __VA_ARGS__)                                   \
     : (space).dims == 4 ? function(fixed_space(4), __VA_ARGS__)                                   \
     : (space).dims == 5 ? function(fixed_space(5), __VA_ARGS__)                                   \
     : (space).dims == 6 ? function(fixed_space(6), __VA_ARGS__)                                   \
                         : function((space), __VA_ARGS__))

NZ_INLINE struct nz_space fixed_space(size_t dims) {
    return (struct nz_space){.dims = dims};
}

/* One side of a comparison: a point or a box, either one per lane or the same in every lane.
 * The flags are always constants. */
struct operand {
    const void *at;
    size_t stride; /* from one axis to the next; a box's upper bounds follow its lower ones */
    bool stored;   /* of type coord rather than real */
    bool per_lane;
    bool box;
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

NZ_INLINE vreal fetch(struct operand operand, size_t column, size_t vector) {
    const size_t at = column * operand.stride;
    if (operand.per_lane)
        return operand.stored ? v_load_coords((const coord *)operand.at + at + vector * LANES)
                              : v_load((const real *)operand.at + at + vector * LANES);
    return v_splat(operand.stored ? ((const coord *)operand.at)[at]
                                  : ((const real *)operand.at)[at]);
}

/* The least difference along one axis, with either sign. If only one side is a box, it is `data`.
 */
NZ_INLINE vreal gap(struct nz_space space, struct operand query, struct operand data, size_t axis,
                    size_t vector) {
    const vreal query_low = fetch(query, axis, vector);
    const vreal low = fetch(data, axis, vector);
    if (!data.box)
        return query_low - low;
    const vreal high = fetch(data, space.dims + axis, vector);
    if (!query.box)
        return query_low - v_min(v_max(query_low, low), high);
    const vreal query_high = fetch(query, space.dims + axis, vector);
    return v_max(v_max(low - query_high, query_low - high), v_splat(0));
}

/* Adding to minus zero changes nothing, and unlike adding to zero it compiles to nothing. */
NZ_INLINE vreal empty_sum(void) {
    return v_splat((real)-0.0);
}

NZ_INLINE vreal add_axis(vreal sum, vreal difference) {
    return sum + difference * difference;
}

/* Unrooted distances, or lower bounds on them, for `vectors` consecutive vectors of lanes. */
NZ_INLINE void measure(struct nz_space space, struct operand query, struct operand data,
                       const size_t vectors, vreal *restrict sums) {
    NZ_UNROLL
    for (size_t v = 0; v < vectors; v++)
        sums[v] = empty_sum();
    for (size_t axis = 0; axis < space.dims; axis++) {
        NZ_UNROLL
        for (size_t v = 0; v < vectors; v++)
            sums[v] = add_axis(sums[v], gap(space, query, data, axis, v));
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

/* Turns unrooted distances into reported ones, in place and in whole vectors. */
NZ_INLINE void take_roots(const struct nz_space *space, real *values, size_t count) {
    (void)space;
    for (size_t i = 0; i < count; i += LANES)
        v_store(values + i, v_sqrt(v_load(values + i)));
}

NZ_INLINE real_bits bits_of(real value) {
    real_bits bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

NZ_INLINE real real_of(real_bits bits) {
    real value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static bool reported_within(const struct nz_space *space, real_bits unrooted, double radius) {
    real value[LANES] = {real_of(unrooted)};
    take_roots(space, value, 1);
    return value[0] <= radius;
}

/* Reporting is monotone and positive floats order as integers, so the answer can be bracketed by
 * doubling steps from an estimate, and then bisected. */
static double limit_for(const struct nz_space *space, double radius) {
    if (radius == INFINITY)
        return REAL_MAX;
    const real_bits top = bits_of(REAL_MAX);
    const double estimate = radius * radius;
    real_bits inside = estimate < REAL_MAX ? bits_of((real)estimate) : top;
    real_bits outside = inside + 1;
    for (real_bits step = 1; !reported_within(space, inside, radius); step *= 2) {
        outside = inside;
        inside -= (real_bits)nz_min(step, inside);
    }
    for (real_bits step = 1; outside <= top && reported_within(space, outside, radius); step *= 2) {
        inside = outside;
        outside += (real_bits)nz_min(step, top + 1 - outside);
    }
    while (outside - inside > 1) {
        const real_bits middle = inside + (outside - inside) / 2;
        *(reported_within(space, middle, radius) ? &inside : &outside) = middle;
    }
    return real_of(inside);
}

#endif
