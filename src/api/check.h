/* Checks on what callers pass in. `what` is "points" or "queries", for the message. */
#ifndef NZ_CHECK_H
#define NZ_CHECK_H

#include "api/index.h"

nearz_status nz_check_shape(const nearz_points *points, const char *what);

/* `box` is what nz_find_box gave for the points. */
nearz_status nz_check_points(const nearz_points *points, const double *box);

/* `queries` have the arithmetic's type. */
nearz_status nz_check_queries(const nearz_index *index, const nearz_points *queries);

/* Copies a caller's options, if any, over the defaults in `options`. */
nearz_status nz_read_options(void *options, size_t size, const void *given);

#endif
