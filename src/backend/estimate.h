/* Rough costs of the two engines, in nanoseconds of one thread. They decide which engine to build
 * first and when a trial is worth its time, so an error of a factor of two does little harm. */
#ifndef NZ_BACKEND_ESTIMATE_H
#define NZ_BACKEND_ESTIMATE_H

#include "index/index.h"

/* These read only the shape and the type of the points. */
double nz_scan_query_cost(const nearz_points *points, const nearz_build_options *options);
double nz_build_cost(const nearz_points *points, nearz_engine engine);

/* The cost of a query on a tree of all the points, from the leaves that `probes` visit in a tree of
 * `sample` of them. Each probe looks as far as its radius or, if `radii` is NULL, as its nearest
 * other point. Any cost above `bound` may come out as infinity, as does a failure. */
double nz_tree_query_cost(const nearz_points *points, const nearz_build_options *options,
                          size_t sample, const nearz_points *probes, const double *radii,
                          double bound);

/* Copies `count` rows, spread over the points but out of step with any period in their order. */
nearz_points nz_sample_rows(const nearz_points *points, size_t count, void *to);

#endif
