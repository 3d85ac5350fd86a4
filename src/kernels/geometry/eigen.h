/* Eigenvalues and eigenvectors of symmetric 3 x 3 matrices, one in each lane, by Jacobi's method.
 *
 * Unlike the closed formula, it stays accurate where eigenvalues are equal or far apart, as they
 * are for straight and flat neighbourhoods. It also needs no function of the C library, and so has
 * the same bits everywhere. */
#ifndef NZ_KERNELS_GEOMETRY_EIGEN_H
#define NZ_KERNELS_GEOMETRY_EIGEN_H

#include "simd/simd.h"

/* Each sweep squares the error, so four or five are enough. This only bounds the loop. */
enum { MOST_SWEEPS = 16 };

struct matrices {
    vreal diagonal[3];
    vreal beside[3];     /* entry i is in row i and column (i + 1) % 3 */
    vreal vectors[3][3]; /* the eigenvector of each entry of the diagonal */
    vreal negligible;    /* for an entry beside the diagonal */
};

/* Zeroes the entry between axis `p` and the next. Where that is negligible, nothing else changes,
 * so a matrix that is finished is not disturbed while other lanes go on. */
NZ_INLINE void rotate(struct matrices *m, const size_t p) {
    const size_t q = (p + 1) % 3;
    const size_t r = (p + 2) % 3;
    const vreal entry = m->beside[p];
    const vreal gap = m->diagonal[q] - m->diagonal[p];
    const vreal root = v_sqrt(gap * gap + 4 * entry * entry);
    const vreal divisor = gap + v_select((vbits)(gap < 0), -root, root);
    const vreal tangent =
        v_select((vbits)(v_abs(entry) > m->negligible), 2 * entry / divisor, v_splat(0));
    const vreal cosine = 1 / v_sqrt(1 + tangent * tangent);
    const vreal sine = tangent * cosine;
    m->diagonal[p] -= tangent * entry;
    m->diagonal[q] += tangent * entry;
    m->beside[p] = v_splat(0);
    const vreal with_p = m->beside[r];
    m->beside[r] = cosine * with_p - sine * m->beside[q];
    m->beside[q] = sine * with_p + cosine * m->beside[q];
    NZ_UNROLL
    for (size_t axis = 0; axis < 3; axis++) {
        const vreal of_p = m->vectors[p][axis];
        m->vectors[p][axis] = cosine * of_p - sine * m->vectors[q][axis];
        m->vectors[q][axis] = sine * of_p + cosine * m->vectors[q][axis];
    }
}

NZ_INLINE bool are_diagonal(const struct matrices *m) {
    const vreal largest =
        v_max(v_max(v_abs(m->beside[0]), v_abs(m->beside[1])), v_abs(m->beside[2]));
    return v_le(largest, m->negligible) == nz_first_bits(LANES);
}

/* Takes matrices with only `diagonal` and `beside` set. The vectors of lanes take each rotation in
 * turn, which hides the latency of its roots and divisions. */
NZ_INLINE void diagonalise(struct matrices *all, size_t count) {
    for (struct matrices *m = all; m < all + count; m++) {
        m->negligible =
            v_abs(m->diagonal[0] + m->diagonal[1] + m->diagonal[2]) * (REAL_EPSILON / 8);
        for (size_t i = 0; i < 9; i++)
            m->vectors[i / 3][i % 3] = v_splat(i / 3 == i % 3);
    }
    for (size_t sweep = 0; sweep < MOST_SWEEPS; sweep++) {
        NZ_UNROLL
        for (size_t p = 0; p < 3; p++) {
            bool finished = true;
            for (size_t i = 0; i < count; i++)
                finished &= are_diagonal(all + i);
            if (finished)
                return;
            for (size_t i = 0; i < count; i++)
                rotate(all + i, p);
        }
    }
}

/* Swaps two eigenvalues and their vectors unless the first is less. Of equal eigenvalues, that of
 * the later axis thus comes first. */
NZ_INLINE void order_eigenvalues(struct matrices *m, const size_t first, const size_t second) {
    const vbits keep = (vbits)(m->diagonal[first] < m->diagonal[second]);
    const vreal value = m->diagonal[first];
    m->diagonal[first] = v_select(keep, value, m->diagonal[second]);
    m->diagonal[second] = v_select(keep, m->diagonal[second], value);
    NZ_UNROLL
    for (size_t axis = 0; axis < 3; axis++) {
        const vreal part = m->vectors[first][axis];
        m->vectors[first][axis] = v_select(keep, part, m->vectors[second][axis]);
        m->vectors[second][axis] = v_select(keep, m->vectors[second][axis], part);
    }
}

#endif
