/* The facts about each metric: how it maps the points, by which norm they are then searched, and
 * what is reported. */
#ifndef NZ_SPACE_METRICS_H
#define NZ_SPACE_METRICS_H

#include "space/mapping.h"

#include <nearz/index.h>

struct nz_metric {
    nearz_metric_info info;
    enum nz_map map;       /* in open space */
    enum nz_report report; /* NZ_REPORT_ROOT stands for the norm itself, whatever its p */
};

/* NULL if there is no such metric. */
const struct nz_metric *nz_describe_metric(nearz_metric metric);

/* The units of distances on a sphere are numbered from 0, which is the default. The first returns
 * NULL past the last unit, and the second SIZE_MAX for an unknown name. */
const char *nz_unit_name(size_t number);
size_t nz_unit_number(const char *name);

/* The type of an index of such points. */
NZ_INLINE nearz_type nz_arithmetic_type(const nearz_build_options *options, nearz_type points) {
    return options->double_precision ? NEARZ_FLOAT64 : nz_result_type(points, points);
}

nearz_status nz_check_metric(const nearz_build_options *options, const nearz_points *points);

/* The options have been checked. The space is open until it is given its periods. */
struct nz_space nz_space_of(const nearz_build_options *options, size_t dims);

/* Whether any axis is periodic. */
bool nz_is_periodic(const nearz_build_options *options, size_t dims);

/* Fills `periods` from the lengths that a user gave for points of that type, and lends them to the
 * space. */
void nz_set_periods(struct nz_space *space, const double *lengths, nearz_type type,
                    struct nz_period *periods);

/* Notes that some points or queries have tiny values. Only squares can underflow. */
NZ_INLINE void nz_allow_for_tiny(struct nz_space *space, bool tiny) {
    space->refine |= tiny && space->norm == NZ_L2 ? NZ_REFINE_TINY : 0;
}

#endif
