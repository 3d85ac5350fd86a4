/* The metrics, and what programs need to know about each. docs/exactness.md has the formulas. */
#ifndef NEARZ_METRICS_H
#define NEARZ_METRICS_H

#include <nearz/common.h>

NEARZ_BEGIN_DECLARATIONS

typedef enum nearz_metric {
    NEARZ_METRIC_EUCLIDEAN = 0,
    NEARZ_METRIC_MANHATTAN,
    NEARZ_METRIC_CHEBYSHEV,
    NEARZ_METRIC_MINKOWSKI,
    NEARZ_METRIC_COSINE,    /* 1 - cos(angle); a zero vector is an error */
    NEARZ_METRIC_HAVERSINE, /* great circles between rows of latitude and longitude, in degrees */
    /* Minus the inner product, so that the nearest point is still the one with the least value. It
     * takes only the scan as its engine. Radii and max_distance may be negative. */
    NEARZ_METRIC_INNER_PRODUCT,
} nearz_metric;

/* Every metric but the inner product is searched as a p-norm. Some first map the points: cosine to
 * unit vectors, and haversine to points on a sphere. */
typedef struct nearz_metric_info {
    const char *name;       /* in lower case, such as "euclidean" */
    double p;               /* of the norm, or 0 if the build options give it */
    int takes_periods;      /* whether it works in a periodic box */
    int takes_unit;         /* whether the build options choose the unit of its distances */
    int maps;               /* whether it maps the points, even without a periodic box */
    size_t dims;            /* the values that a row must have, or 0 for any number */
    size_t mapped_dims;     /* the values in a mapped row, or 0 for as many as were given */
    nearz_type mapped_type; /* of a mapped row, or 0 for the type that was given */
    int is_signed;          /* whether its values may be negative, and so are no distances */
} nearz_metric_info;

/* Returns the facts about a metric, or NULL if there is no such metric. Metrics are numbered from 0
 * without gaps, so a loop can list them. */
NEARZ_API const nearz_metric_info *nearz_describe_metric(nearz_metric metric);

/* Returns the name of one of haversine's units, or NULL past the last. They are "m" and "km" on a
 * sphere of radius 6,371,008.8 m, and the angles "rad", "deg" and "arcsec". */
NEARZ_API const char *nearz_unit_name(size_t number);

/* Returns the type of the distances between points and queries of these types: NEARZ_FLOAT32 if
 * both are, and otherwise NEARZ_FLOAT64. */
NEARZ_API nearz_type nearz_result_type(nearz_type points, nearz_type queries);

NEARZ_END_DECLARATIONS

#endif
