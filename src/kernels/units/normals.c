#include "kernels/normals.h"
#include "kernels/units/unit.h"

/* Normals are always fitted to doubles. */
#if NZ_COORD_BITS == 64
#include "kernels/geometry/covariance.h"
#include "kernels/geometry/eigen.h"

NZ_INLINE void fit_in(const size_t dims, const struct point *periods, const double *rows,
                      struct nz_fit *fits, size_t count) {
    struct matrices all[NZ_FITS_AT_ONCE / LANES];
    double units[NZ_FITS_AT_ONCE];
    const size_t vectors = nz_ceil_div(count, LANES);
    /* The spare lanes of the last vector get a matrix of zeros. */
    for (size_t i = 0; i < count || i % LANES; i++) {
        const struct covariance covariance =
            i < count ? covariance_of(dims, rows, fits + i, periods) : (struct covariance){0};
        for (size_t axis = 0; axis < 3; axis++) {
            all[i / LANES].diagonal[axis][i % LANES] = covariance.squares[axis];
            all[i / LANES].beside[axis][i % LANES] = covariance.products[axis];
        }
        units[i] = covariance.unit;
    }
    diagonalise(all, vectors);
    for (struct matrices *m = all; m < all + vectors; m++) {
        order_eigenvalues(m, 0, 1);
        if (dims == 3) {
            order_eigenvalues(m, 0, 2);
            order_eigenvalues(m, 1, 2);
        }
        /* Rounding can take an eigenvalue of 0 a little below it. */
        for (size_t axis = 0; axis < dims; axis++)
            m->diagonal[axis] = v_max(m->diagonal[axis], v_splat(0)) + 0;
    }
    for (size_t i = 0; i < count; i++) {
        const struct matrices *m = &all[i / LANES];
        for (size_t axis = 0; axis < dims; axis++) {
            fits[i].eigenvalues[axis] = m->diagonal[axis][i % LANES] * units[i] * units[i];
            fits[i].normal[axis] = m->vectors[0][axis][i % LANES];
        }
    }
}

static void fit(const struct nz_space *space, const double *rows, struct nz_fit *fits,
                size_t count) {
    if (space->periods) {
        double lengths[4] = {INFINITY, INFINITY, INFINITY, INFINITY};
        for (size_t axis = 0; axis < space->dims; axis++)
            lengths[axis] = space->periods[axis].length;
        const struct point periods = load_point(lengths, NULL, NULL);
        fit_in(space->dims == 3 ? 3 : 2, &periods, rows, fits, count);
    } else if (space->dims == 3) {
        fit_in(3, NULL, rows, fits, count);
    } else {
        fit_in(2, NULL, rows, fits, count);
    }
}

const struct nz_normal_kernels NZ_EXPORTED(normals) = {fit};
#else
const struct nz_normal_kernels NZ_EXPORTED(normals) = {NULL};
#endif
