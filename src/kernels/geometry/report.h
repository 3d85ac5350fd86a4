/* Between unrooted distances, which order neighbours, and the ones that users see. */
#ifndef NZ_KERNELS_GEOMETRY_REPORT_H
#define NZ_KERNELS_GEOMETRY_REPORT_H

#include "kernels/geometry/refine.h"

NZ_INLINE real rounded_arc(const struct nz_space *space, double arc) {
    return (real)(space->report == NZ_REPORT_ARC_SINGLE ? (float)arc : arc);
}

NZ_NOINLINE void report_arcs(const struct nz_space *space, real *values, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const double unrooted = values[i];
        double angle = asin(sqrt(unrooted < ANTIPODAL_SUM ? unrooted : ANTIPODAL_SUM) / 2);
        if (NZ_UNLIKELY(unrooted > 7)) /* refined, from the chord to the antipode */
            angle = fmax(angle, M_PI_2 - asin(fmax(8 - unrooted, 0) / 2));
        values[i] = rounded_arc(space, space->diameter * angle);
    }
}

/* Works in place, and in whole vectors. */
NZ_INLINE void report_plain(const struct nz_space *space, real *values, size_t count) {
    if (space->report == NZ_REPORT_ROOT && count == 1) {
        /* A scalar root is quicker. For a float, the double root rounds to the float root. */
        values[0] = (real)sqrt((double)values[0]);
    } else if (space->report == NZ_REPORT_ROOT) {
        for (size_t i = 0; i < count; i += LANES)
            v_store(values + i, v_sqrt(v_load(values + i)));
    } else if (space->report == NZ_REPORT_HALF) {
        /* Unit vectors are rounded, so opposite ones can be a little more than 2 apart. */
        for (size_t i = 0; i < count; i += LANES)
            v_store(values + i, v_min(v_load(values + i) / 2, v_splat(2)));
    } else if (space->report == NZ_REPORT_ARC || space->report == NZ_REPORT_ARC_SINGLE) {
        report_arcs(space, values, count);
    }
}

NZ_INLINE real report_tiny(const struct nz_space *space, real unrooted) {
    const double magnified = flip_tiny(unrooted);
    if (space->report == NZ_REPORT_UNROOTED) /* Every shard must give the distance 0 alike. */
        return magnified > 0 ? unrooted : 0;
    if (space->report == NZ_REPORT_HALF)
        return (real)(magnified / 2 / MAGNIFY / MAGNIFY);
    if (space->report == NZ_REPORT_ROOT)
        return (real)(sqrt(magnified) / MAGNIFY);
    return rounded_arc(space, space->diameter * (sqrt(magnified) / 2) / MAGNIFY);
}

NZ_NOINLINE void report_with_tiny(const struct nz_space *space, real *values, size_t count) {
    for (size_t first = 0; first < count; first += LANES) {
        const size_t size = nz_min(LANES, count - first);
        const vreal unrooted = v_load(values + first);
        v_store(values + first, v_max(unrooted, v_splat(0)));
        report_plain(space, values + first, size);
        for (uint32_t tiny = ~v_le(v_splat(0), unrooted) & nz_first_bits(size); tiny;
             tiny &= tiny - 1)
            values[first + nz_lowest_bit(tiny)] = report_tiny(space, unrooted[nz_lowest_bit(tiny)]);
    }
}

/* Turns unrooted distances into reported ones, in place and in whole vectors. */
NZ_INLINE void report_distances(const struct nz_space *space, real *values, size_t count) {
    if (NZ_UNLIKELY(refines_tiny(space)))
        report_with_tiny(space, values, count);
    else
        report_plain(space, values, count);
}

/* Near to what limit_for gives, which saves it steps. */
NZ_NOINLINE double estimate_limit(const struct nz_space *space, double radius) {
    if (space->report == NZ_REPORT_SAME || space->report == NZ_REPORT_HALF)
        return space->report == NZ_REPORT_SAME ? radius : 2 * radius;
    if (space->report == NZ_REPORT_ARC_SINGLE && radius < FLT_MAX) {
        /* Arcs up to halfway to the next float are still reported as within the radius. */
        const float inside = (float)radius <= radius ? (float)radius : nextafterf((float)radius, 0);
        radius = ((double)inside + nextafterf(inside, INFINITY)) / 2;
    }
    if (space->report != NZ_REPORT_ROOT)
        radius = radius / space->diameter < M_PI_2 ? 2 * sin(radius / space->diameter) : INFINITY;
    return radius * radius;
}

NZ_NOINLINE bool reported_within(const struct nz_space *space, real unrooted, double radius) {
    real value[LANES];
    v_store(value, v_splat(unrooted));
    report_distances(space, value, 1);
    return value[0] <= radius;
}

/* Narrows a bracket around the limit to one value. The bits are those of plain sums, or of the
 * magnified sums of tiny distances. Positive floats order as their bits do. */
NZ_INLINE real bisect_limit(const struct nz_space *space, double radius, real_bits inside,
                            real_bits outside, const bool tiny) {
    while (outside - inside > 1) {
        const real_bits middle = inside + (outside - inside) / 2;
        const real unrooted = tiny ? flip_tiny(real_of(middle)) : real_of(middle);
        *(reported_within(space, unrooted, radius) ? &inside : &outside) = middle;
    }
    return tiny ? flip_tiny(real_of(inside)) : real_of(inside);
}

/* The largest unrooted distance that is reported as at most `radius`. Reporting is monotone, so it
 * can be bracketed by doubling steps from an estimate, and then bisected. */
NZ_NOINLINE double limit_for(const struct nz_space *space, double radius) {
    if (radius == INFINITY)
        return REAL_MAX;
    if (space->norm == NZ_PRODUCT) {
        const real nearest = (real)fmax(fmin(radius, REAL_MAX), -REAL_MAX);
        return nearest <= radius ? nearest : just_below(nearest);
    }
    if (refines_tiny(space) && !reported_within(space, REAL_MIN, radius))
        return bisect_limit(space, radius, 0, bits_of(MOST_MAGNIFIED) + 1, true);
    const real_bits top = bits_of(REAL_MAX);
    const double estimate = fabs(estimate_limit(space, radius));
    real_bits inside = estimate < REAL_MAX ? bits_of((real)estimate) : top;
    real_bits outside = inside + 1;
    for (real_bits step = 1; inside && !reported_within(space, real_of(inside), radius);
         step *= 2) {
        outside = inside;
        inside -= (real_bits)nz_min(step, inside);
    }
    for (real_bits step = 1; outside <= top && reported_within(space, real_of(outside), radius);
         step *= 2) {
        inside = outside;
        outside += (real_bits)nz_min(step, top + 1 - outside);
    }
    return bisect_limit(space, radius, inside, outside, false);
}

#endif
