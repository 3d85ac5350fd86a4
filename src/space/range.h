/* Checks that rows have a valid shape, and values whose distances fit in their type. `input` is
 * "points" or "queries", for the error. */
#ifndef NZ_SPACE_RANGE_H
#define NZ_SPACE_RANGE_H

#include "space/types.h"

#include <math.h>

/* Where the points of an index lie, once they are mapped. */
struct nz_extent {
    double *box;      /* lower bounds, then upper bounds */
    double magnitude; /* of the largest coordinate */
    bool partial;     /* whether they are only one shard of a set */
};

nearz_status nz_check_shape(const nearz_points *points, const char *input);

/* Fails for the NaN or infinity at that place among the values. */
nearz_status nz_refuse_value(const nearz_points *points, const char *input, size_t at);

/* `box` is what nz_box_of_rows gave for the points, grown by any that the index already has. A
 * `partial` set may have a tiny extent. */
nearz_status nz_check_points(const struct nz_space *space, const nearz_points *points,
                             const double *box, bool partial);

/* For points that are narrower than their float64 arithmetic, and so only need to be finite. Sets
 * `box` to the range of their type. */
nearz_status nz_check_narrow_points(const nearz_points *points, struct nz_team team, double *box);

/* Whether a value is neither huge nor tiny in any type. */
NZ_INLINE bool nz_is_ordinary(double value) {
    return (fabs(value) < 1e15 && fabs(value) > 1e-11) || value == 0;
}

/* A short cut past nz_check_queries for a few ordinary values. */
NZ_INLINE bool nz_surely_in_range(const struct nz_extent *extent, const nearz_points *queries) {
    const size_t values = queries->count * queries->dims;
    bool ordinary = values <= 16 && extent->magnitude < 1e15;
    for (size_t at = 0; ordinary && at < values; at++)
        ordinary = nz_is_ordinary(nz_value_at(queries, at));
    return ordinary;
}

/* `queries` are mapped, and have the type of the arithmetic. Sets *tiny if any of their values is.
 * `threads` is 0 for the default. */
nearz_status nz_check_queries(const struct nz_space *space, const struct nz_extent *extent,
                              const nearz_points *queries, unsigned threads, bool *tiny);

#endif
