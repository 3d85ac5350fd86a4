/* How the periodic images of one group of points lie in memory. */
#ifndef NZ_LAYOUT_IMAGES_H
#define NZ_LAYOUT_IMAGES_H

#include "base/common.h"

enum { NZ_MAX_CELL_DIMS = 8 };

/* Images are numbered in order of their point, and then of their shifts.
 *
 * A position has `dims` coarse parts and then `dims` fine parts, in whole cache lines. Each kind of
 * part is a multiple of one power of two, and small enough for differences to be exact. So adding
 * the two differences between positions gives a pair's vector with a single rounding. */
struct nz_images {
    size_t count, dims;
    double *positions;
    int32_t *labels; /* `dims` shifts and then the point's id, for each image */

    /* Positions leave out any digits that are far below the size of the cell. So a pair within this
     * squared distance is measured again, from the points and the cell as they were given. */
    double close;
    const void *points;
    bool float_points;
    const double *cell;
};

/* The doubles from one position to the next. */
NZ_INLINE size_t nz_position_stride(size_t dims) {
    return nz_round_up(2 * dims, NZ_LINE / sizeof(double));
}

#endif
