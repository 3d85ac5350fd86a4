/* Metrics that work by moving the points to where a plain norm ranks them. */
#ifndef NZ_MAPPING_H
#define NZ_MAPPING_H

#include "index/build.h"

enum nz_map {
    NZ_MAP_NONE,
    NZ_MAP_WRAP,   /* into a periodic box */
    NZ_MAP_UNIT,   /* to unit length */
    NZ_MAP_SPHERE, /* from latitude and longitude to three doubles of unit length */
};

struct nz_mapping {
    enum nz_map map;
    const double *periods; /* infinite on an open axis */
    void *to;              /* rows of the source's type, but for SPHERE; may be NULL for UNIT */
    double *norms;         /* for UNIT; may be NULL */

    atomic_size_t bad_row; /* the first that cannot be mapped, or SIZE_MAX */
    atomic_bool rounded;   /* whether floats lost something that doubles would have kept */
};

/* Returns false if the call is cancelled. */
bool nz_map_rows(const struct nz_source *source, struct nz_mapping *mapping);

/* Into [0, period). */
double nz_wrap(double value, double period);

/* Into [-180, 180), without rounding. */
double nz_wrap_longitude(double degrees);

#endif
