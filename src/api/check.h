/* Checks on what callers pass in. `what` is "points" or "queries", for the message. */
#ifndef NZ_CHECK_H
#define NZ_CHECK_H

#include "api/index.h"

nearz_status nz_check_instruction_set(void);

nearz_status nz_check_shape(const nearz_points *points, const char *what);

/* For the NaN or infinity at that place among the values. */
nearz_status nz_refuse_value(const nearz_points *points, const char *what, size_t at);

/* `box` is what nz_find_box gave for the points, widened by any that the index already has. */
nearz_status nz_check_points(const nearz_index *index, const nearz_points *points,
                             const double *box);

/* Ordinary values pass on their magnitude alone, and a few need no vectors. */
NZ_INLINE bool nz_surely_in_range(const nearz_index *index, const nearz_points *queries) {
    const size_t values = queries->count * queries->dims;
    bool ordinary = values <= 16 && index->magnitude < 1e15;
    for (size_t at = 0; ordinary && at < values; at++)
        ordinary = fabs(nz_value_at(queries, at)) < 1e15;
    return ordinary;
}

/* `queries` have the arithmetic's type. */
nearz_status nz_check_queries(const nearz_index *index, const nearz_points *queries);

/* Checks that there is one radius or one per query, and that none is negative or NaN. */
nearz_status nz_check_radii(nearz_radii radii, size_t queries);

/* Copies a caller's options, if any, over the defaults in `options`. */
nearz_status nz_read_options(void *options, size_t size, const void *given);

#endif
