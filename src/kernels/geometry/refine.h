/* Measures again where a plain sum of squares cannot tell distances apart.
 *
 * The new values extend the order of unrooted distances at its two ends, and leave all others
 * alone:
 *
 *   -REAL_MAX ... 0        tiny distances, whose plain sum is below the smallest normal number
 *   REAL_MIN ... REAL_MAX  plain sums
 *   7 ... 8                on a sphere, nearly opposite points, whose plain sum is almost 4
 *
 * So whatever compares unrooted distances needs no more than to allow for negative ones. A search
 * in which no sum can underflow does not refine, and there the distance 0 is plain 0. */
#ifndef NZ_KERNELS_GEOMETRY_REFINE_H
#define NZ_KERNELS_GEOMETRY_REFINE_H

#include "kernels/geometry/operand.h"
#include "layout/contract.h"

#if NZ_REAL_BITS == 64
#define MAGNIFY NZ_MAGNIFY_64
#define MOST_MAGNIFIED NZ_MOST_MAGNIFIED_64
#else
#define MAGNIFY NZ_MAGNIFY_32
#define MOST_MAGNIFIED NZ_MOST_MAGNIFIED_32
#endif

#define LARGEST_TINY_SUM (REAL_MIN - REAL_TRUE_MIN)

/* A squared chord of about 6 km short of the Earth's antipode. Up to here it resolves micrometres.
 */
#define ANTIPODAL_SUM ((real)(4 - 0x1p-20))

/* The limit of a query that needs nothing more. */
#define NO_POINTS (-(real)INFINITY)

/* Turns a magnified sum into a negative number that rises with it, and back. No bit is lost. */
NZ_INLINE real flip_tiny(real value) {
    return real_of(bits_of(-REAL_MAX) - bits_of(value));
}

/* The next number below a finite one. */
NZ_INLINE real just_below(real value) {
    if (value == 0)
        return -REAL_TRUE_MIN;
    return real_of(value > 0 ? bits_of(value) - 1 : bits_of(value) + 1);
}

NZ_INLINE bool refines_tiny(const struct nz_space *space) {
    return space->refine & NZ_REFINE_TINY;
}

/* The unrooted distance between equal points. */
NZ_INLINE real zero_distance(const struct nz_space *space) {
    return refines_tiny(space) ? -REAL_MAX : 0;
}

/* A limit on plain sums that lets through all whose refined value may be within `limit`. */
NZ_INLINE real plain_limit(const struct nz_space *space, real limit) {
    if (!NZ_UNLIKELY(space->refine) || limit == NO_POINTS)
        return limit;
    if (limit < 0)
        return LARGEST_TINY_SUM;
    return space->refine & NZ_REFINE_ANTIPODAL && limit > ANTIPODAL_SUM ? REAL_MAX : limit;
}

/* The space without a refinement that no distance within `limit` can need. */
NZ_INLINE struct nz_space space_within(struct nz_space space, real limit) {
    space.refine &= limit > ANTIPODAL_SUM ? ~0U : NZ_REFINE_TINY;
    space.cutoff = limit;
    return space;
}

NZ_INLINE vreal sum_of_squares(const struct nz_space *space, struct operand query,
                               struct operand data, size_t vector, real scale) {
    vreal sum = {0};
    for (size_t axis = 0; axis < space->dims; axis++) {
        const vreal difference = gap(*space, query, data, axis, vector) * scale;
        sum = NZ_ADD_SQUARE(sum, difference);
    }
    return sum;
}

NZ_INLINE vreal refine_tiny(const struct nz_space *space, struct operand query, struct operand data,
                            size_t vector, vreal sums) {
    const vreal magnified =
        v_min(sum_of_squares(space, query, data, vector, MAGNIFY), v_splat(MOST_MAGNIFIED));
    return v_select((vbits)(sums < REAL_MIN), (vreal)(bits_of(-REAL_MAX) - (vbits)magnified), sums);
}

/* Goes by the chord to the query's antipode, which is short and so is accurate. The nearest point
 * to the query is the farthest from the antipode, so the two sides of a box change places. */
NZ_INLINE vreal refine_antipodal(const struct nz_space *space, struct operand query,
                                 struct operand data, size_t vector, vreal sums) {
    const bool lower_bound = (query.box || data.box) && !data.far;
    query.opposite = true;
    data.far = lower_bound;
    const vreal opposite = sum_of_squares(space, query, data, vector, 1);
    vreal plain = sums;
    /* The two squared chords add up to 4, which bounds a far box much better than its corner does.
     */
    if (lower_bound)
        plain = v_max(sums, v_min((real)(4 - 0x1p-44) - opposite, v_splat(ANTIPODAL_SUM)));
    return v_select((vbits)(sums > ANTIPODAL_SUM), 8 - v_sqrt(opposite), plain);
}

/* Whether any of the plain sums may need refining. On the sphere's far half, bounds gain from it.
 */
NZ_INLINE bool needs_refining(const struct nz_space *space, const vreal *sums, const size_t vectors,
                              uint32_t lanes) {
    lanes &= nz_first_bits(vectors * LANES);
    return (refines_tiny(space) && lanes & lanes_within(sums, vectors, LARGEST_TINY_SUM)) ||
           (space->refine & NZ_REFINE_ANTIPODAL && lanes & ~lanes_within(sums, vectors, 2));
}

/* Replaces plain sums, or bounds on them, by refined ones. */
NZ_NOINLINE void refine_sums(const struct nz_space *space, struct operand query,
                             struct operand data, size_t vectors, vreal *sums) {
    for (size_t v = 0; v < vectors; v++) {
        if (space->refine & NZ_REFINE_ANTIPODAL &&
            ~v_le(sums[v], v_splat(2)) & nz_first_bits(LANES))
            sums[v] = refine_antipodal(space, query, data, v, sums[v]);
        if (refines_tiny(space) && v_le(sums[v], v_splat(LARGEST_TINY_SUM)))
            sums[v] = refine_tiny(space, query, data, v, sums[v]);
    }
}

#endif
