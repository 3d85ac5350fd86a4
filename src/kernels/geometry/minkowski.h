/* The p-norm for any p but 1, 2 and infinity. */
#ifndef NZ_KERNELS_GEOMETRY_MINKOWSKI_H
#define NZ_KERNELS_GEOMETRY_MINKOWSKI_H

#include "kernels/geometry/operand.h"
#include "kernels/geometry/power.h"

/* Each term is rounded to a multiple of 4 epsilon, on which sums below 8 are exact, so that
 * swapping axes cannot break a tie. A term loses up to 2 epsilon, and the sum is at least 1. Where
 * many terms together lose more than this many epsilons of the sum, their loss is added back. */
enum { MOST_LOST_EPSILONS = 16 };

/* The sum over the axes of (difference / largest)^p. */
NZ_INLINE vreal sum_of_powers(const struct nz_space *space, struct operand query,
                              struct operand data, size_t vector, vreal largest) {
    const bool tracks_loss = 2 * space->dims > MOST_LOST_EPSILONS;
    const real p = (real)space->p;
    const unsigned whole_p = p <= 64 && p == (real)(unsigned)p ? (unsigned)p : 0;
    /* Adding this rounds a loss to a finer grid, on which all the losses add up exactly. */
    const real grid = 3 * REAL_EPSILON * (real)(UINT64_C(1) << nz_bit_width(space->dims));
    vreal sum = {0};
    vreal lost = {0};
    for (size_t axis = 0; axis < space->dims; axis++) {
        const vreal ratio = v_abs(gap(*space, query, data, axis, vector)) / largest;
        const vreal term = whole_p ? v_whole_power(ratio, whole_p) : v_power(ratio, p);
        const vreal rounded = (term + 4) - 4;
        sum += rounded;
        if (tracks_loss)
            lost += ((term - rounded) + grid) - grid;
    }
    if (!tracks_loss)
        return sum;
    return v_select((vbits)(v_abs(lost) > sum * (MOST_LOST_EPSILONS * REAL_EPSILON)), sum + lost,
                    sum);
}

NZ_INLINE void finish_vectors(const struct nz_space *space, struct operand query,
                              struct operand data, size_t vectors, vreal *sums) {
    const real slack = (real)(16 * space->dims + 64) * REAL_EPSILON;
    for (size_t v = 0; v < vectors; v++) {
        if (!v_le(sums[v], v_splat((real)space->cutoff)))
            continue;
        const vreal largest = v_max(sums[v], v_splat(REAL_TRUE_MIN));
        const vreal distance =
            sums[v] * v_power(sum_of_powers(space, query, data, v, largest), 1 / (real)space->p);
        const vreal bound =
            data.far ? distance * (1 + slack) : v_max(sums[v], distance * (1 - slack));
        sums[v] = query.box || data.box ? bound : distance;
    }
}

/* `sums` holds the largest differences. Multiplies each by the p-norm of the differences divided by
 * it, so that no power overflows. Powers are not monotone to the last bit, so bounds get a slack.
 */
NZ_NOINLINE void finish_minkowski(const struct nz_space *space, struct operand query,
                                  struct operand data, size_t vectors, vreal *sums) {
    struct nz_space copy = *space;
    query.opposite = data.bounded = false;
    /* The commonest case gets a copy of the loop with its flags as constants. */
    if (!copy.periods && !query.box && !data.box) {
        copy.periods = NULL;
        query.box = data.box = data.far = false;
        finish_vectors(&copy, query, data, vectors, sums);
    } else {
        finish_vectors(space, query, data, vectors, sums);
    }
}

#endif
