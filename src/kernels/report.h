/* Between unrooted distances, which order neighbours, and the ones that users see. */
#ifndef NZ_REPORT_H
#define NZ_REPORT_H

#include "kernels/job.h"
#include "simd/simd.h"

#include <math.h>

static const double earth_diameter = 2 * 6371008.8;

/* The squared chord between antipodes is 4 only to within rounding, and the arcsine would turn that
 * rounding into decimetres. */
static void chords_to_metres(real *values, size_t count, bool single) {
    for (size_t i = 0; i < count; i++) {
        const double sine = values[i] < 4 - 16 * DBL_EPSILON ? sqrt(values[i]) / 2 : 1;
        const double metres = earth_diameter * asin(sine);
        values[i] = (real)(single ? (float)metres : metres);
    }
}

/* Works in place, and in whole vectors. */
NZ_INLINE void take_roots(const struct nz_space *space, real *values, size_t count) {
    if (space->report == NZ_REPORT_ROOT &&
        count == 1) { /* A double root rounds to the same float. */
        values[0] = (real)sqrt((double)values[0]);
    } else if (space->report == NZ_REPORT_ROOT) {
        for (size_t i = 0; i < count; i += LANES)
            v_store(values + i, v_sqrt(v_load(values + i)));
    } else if (space->report == NZ_REPORT_HALF) {
        for (size_t i = 0; i < count; i += LANES)
            v_store(values + i, v_load(values + i) / 2);
    } else if (space->report != NZ_REPORT_SAME) {
        chords_to_metres(values, count, space->report == NZ_REPORT_ARC_SINGLE);
    }
}

static double estimate_limit(const struct nz_space *space, double radius) {
    if (space->report == NZ_REPORT_SAME || space->report == NZ_REPORT_HALF)
        return space->report == NZ_REPORT_SAME ? radius : 2 * radius;
    if (space->report == NZ_REPORT_ARC_SINGLE &&
        radius < FLT_MAX) { /* All that rounds down to it. */
        const float inside = (float)radius <= radius ? (float)radius : nextafterf((float)radius, 0);
        radius = ((double)inside + nextafterf(inside, INFINITY)) / 2;
    }
    if (space->report != NZ_REPORT_ROOT)
        radius = radius / earth_diameter < M_PI_2 ? 2 * sin(radius / earth_diameter) : INFINITY;
    return radius * radius;
}

static bool reported_within(const struct nz_space *space, real_bits unrooted, double radius) {
    real value[LANES];
    v_store(value, v_splat(real_of(unrooted)));
    take_roots(space, value, 1);
    return value[0] <= radius;
}

/* Reporting is monotone and positive floats order as integers, so the answer can be bracketed by
 * doubling steps from an estimate, and then bisected. */
static double limit_for(const struct nz_space *space, double radius) {
    if (radius == INFINITY)
        return REAL_MAX;
    const real_bits top = bits_of(REAL_MAX);
    const double estimate = fabs(estimate_limit(space, radius));
    real_bits inside = estimate < REAL_MAX ? bits_of((real)estimate) : top;
    real_bits outside = inside + 1;
    for (real_bits step = 1; inside && !reported_within(space, inside, radius); step *= 2) {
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
