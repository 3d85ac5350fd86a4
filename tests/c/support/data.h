/* Seeded points, in the shapes that trouble neighbour searches. */
#ifndef TEST_DATA_H
#define TEST_DATA_H

#include "support/check.h"

enum shape {
    UNIFORM,
    CLUSTERS,
    HEAVY_TAIL,
    LATTICE,
    TENTHS, /* few values, whose distances tie or differ in the last place */
    ALL_EQUAL,
    REPEATED,
    EQUAL_BLOCK, /* a quarter of the points are one point */
    SORTED,
    FLAT,
    OUTLIER,
    MANY_SCALES, /* more than keying again can resolve, so medians take over */
    SATELLITES,  /* cuts along the curve peel off one point at a time */
    MAP_OFFSET,
    TINY, /* near the ends of the type's range */
    VAST,
    NEAR_ZERO, /* among ordinary points, many whose differences underflow when squared */
    ANTIPODES, /* two tight clusters, which on a sphere are antipodes */
    SHAPE_COUNT,
};

/* Uniform in [0, 1). */
double draw(uint64_t seed, size_t row, size_t axis);

nearz_points make_points(enum shape shape, nearz_type type, size_t count, size_t dims);

/* Among such points, halfway between them, and outside them. */
nearz_points make_queries(enum shape shape, nearz_type type, size_t count, size_t dims);

nearz_points copy_points(const nearz_points *points, nearz_type type);
void free_points(const nearz_points *points);

/* Names the current case by its points. */
void describe_points(enum shape shape, const nearz_points *points);

size_t bytes_of(nearz_type type);
double value_at(const void *values, nearz_type type, size_t at);
void set_value(void *values, nearz_type type, size_t at, double value);

#endif
