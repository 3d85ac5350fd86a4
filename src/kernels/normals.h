/* Fits a plane, or in two dimensions a line, to each of a few neighbourhoods. */
#ifndef NZ_KERNELS_NORMALS_H
#define NZ_KERNELS_NORMALS_H

#include "layout/space.h"

/* The most neighbourhoods in one call. More would not fit in the registers and the fastest cache.
 */
enum { NZ_FITS_AT_ONCE = 32 };

struct nz_fit {
    /* Given: */
    const int64_t *ids;
    size_t count;    /* at least 1 */
    double query[4]; /* in a periodic box, each point counts as its image nearest to this */
    /* Found: */
    double eigenvalues[3]; /* of the covariance, rising */
    double normal[3];      /* the first one's eigenvector, with either sign */
};

struct nz_normal_kernels {
    /* `rows` has the points by id, in a space of 2 or 3 dimensions, and is followed by padding. A
     * result depends on the set of ids alone: not on their order, nor on the other fits. */
    void (*fit)(const struct nz_space *space, const double *rows, struct nz_fit *fits,
                size_t count);
};

#endif
