/* Metrics that work by moving the points to where a plain norm ranks them. */
#ifndef NZ_SPACE_MAPPING_H
#define NZ_SPACE_MAPPING_H

#include "space/types.h"

enum nz_map {
    NZ_MAP_NONE,
    NZ_MAP_WRAP,   /* into a periodic box */
    NZ_MAP_UNIT,   /* to unit length */
    NZ_MAP_SPHERE, /* from latitude and longitude to three doubles of unit length */
};

struct nz_mapping {
    enum nz_map map;
    const struct nz_period *periods;
    void *to;      /* rows of the points' type, but for SPHERE; may be NULL for UNIT */
    double *norms; /* for UNIT; may be NULL */
    bool widens;   /* finds only the norms, of the rows as float64 */

    atomic_size_t bad_row; /* the first that cannot be mapped, or SIZE_MAX */
    atomic_bool rounded;   /* whether floats lost something that doubles would have kept */
};

/* Maps the points into `mapping->to`, which they then stand for. `input` names them in an error. */
nearz_status nz_map_points(struct nz_mapping *mapping, struct nz_team team, const char *input,
                           nearz_points *points);

/* The image from minus half the period up to half of it, without rounding. */
double nz_centre(double value, double period);

/* Centres the longitudes in rows of latitude and longitude. Those already so are not written to. */
void nz_centre_longitudes(void *rows, size_t count, nearz_type type);

#endif
