/* Builds an index for other parts of the library. */
#ifndef NZ_API_BUILD_H
#define NZ_API_BUILD_H

#include "api/index.h"

struct nz_making {
    size_t spare; /* room to leave for more points */
    bool
        lends; /* whether the points outlive the index, with that room and NZ_OVERREAD after them */
    bool in_range; /* whether their distances are known not to overflow */
};

nearz_status nz_check_build(const nearz_points *points, const nearz_build_options *options);

/* The request has passed nz_check_build. On failure *index is NULL. */
nearz_status nz_index_make(const nearz_points *points, const nearz_build_options *options,
                           struct nz_making making, struct nz_watch *watch, nearz_index **index);

/* Takes the largest magnitude from the index's box. */
void nz_index_measure(nearz_index *index);

/* In rows of latitude and longitude. Those already wrapped are not written to. */
void nz_wrap_longitudes(void *rows, size_t count, nearz_type type);

#endif
