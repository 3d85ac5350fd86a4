/* The space in which kernels measure: a norm on mapped points, and what is reported for it. */
#ifndef NZ_LAYOUT_SPACE_H
#define NZ_LAYOUT_SPACE_H

#include "base/common.h"

/* The last is no norm, but minus the inner product. It has either sign, and only scans measure it.
 */
enum nz_norm { NZ_L2, NZ_L1, NZ_LINF, NZ_LP, NZ_PRODUCT };

/* From an unrooted distance, which orders the neighbours, to the one that is reported. */
enum nz_report {
    NZ_REPORT_ROOT,
    NZ_REPORT_SAME,
    NZ_REPORT_HALF,       /* from a squared chord to the cosine distance */
    NZ_REPORT_ARC,        /* from a squared chord to the great circle */
    NZ_REPORT_ARC_SINGLE, /* the same, rounded to float */
    NZ_REPORT_UNROOTED,   /* for shards, which are merged before they are reported */
};

/* The rare cases in which a plain sum of squares cannot tell distances apart, and so is measured
 * again. kernels/geometry/refine.h says how. */
enum {
    NZ_REFINE_TINY = 1,      /* some coordinates are so near 0 that squares may underflow */
    NZ_REFINE_ANTIPODAL = 2, /* points on a sphere may be nearly opposite */
};

/* One axis of a periodic box. An open axis has an infinite length. */
struct nz_period {
    double length;
    /* A little below and a little above the length, in each type, for bounds that must hold however
     * differences were rounded. */
    double bounds64[2];
    float bounds32[2];
};

struct nz_space {
    size_t dims;
    enum nz_norm norm;
    enum nz_report report;
    unsigned refine;
    double p;
    double diameter; /* of the sphere, in the unit of its distances */
    /* A distance beyond this may come out as any other beyond it, which saves taking powers. */
    double cutoff;
    /* One per axis, or NULL if all are open. Coordinates lie from minus half a period to a whole
     * one, so that the nearest image is at most one period away. */
    const struct nz_period *periods;
    /* Two points that are within this unrooted distance in open space have no nearer image. */
    double no_wrap_limit;
};

#endif
