#include "support/data.h"

#include <stdlib.h>

struct recipe {
    enum shape shape;
    nearz_type type;
    size_t count, side;
    uint64_t seed;
};

double draw(uint64_t seed, size_t row, size_t axis) {
    return (double)(scramble(scramble(seed << 40 | row) + axis + 1) >> 11) * 0x1p-53;
}

static double lattice_value(size_t row, size_t axis, size_t side) {
    for (; axis > 0 && row > 0; axis--)
        row /= side;
    return (double)(row % side);
}

static double coordinate(const struct recipe *recipe, size_t row, size_t axis) {
    const double own = draw(recipe->seed, row, axis);
    const double shared = draw(recipe->seed, row, SIZE_MAX); /* by the row's axes */
    const bool single = recipe->type == NEARZ_FLOAT32;
    switch (recipe->shape) {
    case CLUSTERS:
        return draw(0, row % 7, axis) + own * 1e-4;
    case HEAVY_TAIL:
        return (own - 0.5) / (shared * shared + 1e-12);
    case LATTICE:
        return lattice_value(row, axis, recipe->side);
    case TENTHS:
        return floor(own * 40) / 10;
    case ALL_EQUAL:
        return -7.25;
    case REPEATED:
        return draw(0, row % (recipe->count / 50 + 1), axis);
    case EQUAL_BLOCK:
        return row % 4 ? own : 0.5;
    case SORTED:
        return axis ? own : (double)row / (double)recipe->count;
    case FLAT:
        return axis % 3 == 1 ? 2 : own;
    case OUTLIER:
        return row == recipe->count / 2 ? 1e7 : own * 1e-3;
    case MANY_SCALES:
        return ldexp(own - 0.5, (int)((shared - 0.4) * (single ? 80 : 700)));
    case SATELLITES:
        return floor(draw(0, row / 48, axis) * 256) +
               (row % 48 < 15 ? ldexp(1, -1 - (int)(row % 48)) : 0);
    case MAP_OFFSET:
        return 4.2e6 + own * 100;
    case TINY:
        return own * (single ? 1e-10 : 1e-130);
    case VAST:
        return own * (single ? 1e17 : 1e150);
    case NEAR_ZERO:
        return ldexp(own - 0.5,
                     row % 4 ? -(int)(single ? 50 + 104 * shared : 490 + 590 * shared) : 0);
    case ANTIPODES:
        return (axis == 1 && row % 2) + ldexp(own - 0.5, -6 - (int)(30 * shared));
    default:
        return own;
    }
}

static double query_coordinate(const struct recipe *recipe, size_t row, size_t axis) {
    const double near = coordinate(recipe, row, axis);
    const double next = coordinate(recipe, row + 1, axis);
    if (row % 16 == 15)
        return 3 * near - next;
    return row % 2 ? (near + next) / 2 : near;
}

static nearz_points make(struct recipe recipe, size_t dims,
                         double (*value)(const struct recipe *, size_t, size_t)) {
    recipe.side = 1 + (size_t)pow((double)recipe.count, 1 / (double)dims);
    void *data = allocate(recipe.count * dims, bytes_of(recipe.type));
    for (size_t row = 0; row < recipe.count; row++)
        for (size_t axis = 0; axis < dims; axis++)
            set_value(data, recipe.type, row * dims + axis, value(&recipe, row, axis));
    return (nearz_points){data, recipe.count, dims, recipe.type};
}

nearz_points make_points(enum shape shape, nearz_type type, size_t count, size_t dims) {
    return make((struct recipe){shape, type, count, .seed = 1}, dims, coordinate);
}

nearz_points make_queries(enum shape shape, nearz_type type, size_t count, size_t dims) {
    return make((struct recipe){shape, type, count, .seed = 2}, dims, query_coordinate);
}

nearz_points copy_points(const nearz_points *points, nearz_type type) {
    void *data = allocate(points->count * points->dims, bytes_of(type));
    for (size_t at = 0; at < points->count * points->dims; at++)
        set_value(data, type, at, value_at(points->data, points->type, at));
    return (nearz_points){data, points->count, points->dims, type};
}

void free_points(const nearz_points *points) {
    free((void *)points->data);
}

void describe_points(enum shape shape, const nearz_points *points) {
    static const char *const names[SHAPE_COUNT] = {
        "uniform",    "clusters",    "heavy tail", "lattice", "tenths",    "all equal",
        "repeated",   "equal block", "sorted",     "flat",    "outlier",   "many scales",
        "satellites", "map offset",  "tiny",       "vast",    "near zero", "antipodes"};
    describe_case("%s, %zu x %zu float%zu", names[shape], points->count, points->dims,
                  8 * bytes_of(points->type));
}

size_t bytes_of(nearz_type type) {
    return type == NEARZ_FLOAT32 ? sizeof(float) : sizeof(double);
}

double value_at(const void *values, nearz_type type, size_t at) {
    return type == NEARZ_FLOAT32 ? ((const float *)values)[at] : ((const double *)values)[at];
}

void set_value(void *values, nearz_type type, size_t at, double value) {
    if (type == NEARZ_FLOAT32)
        ((float *)values)[at] = (float)value;
    else
        ((double *)values)[at] = value;
}
