#include "api/check.h"

#include "api/error.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

static const char *type_name(nearz_type type) {
    return type == NEARZ_FLOAT32 ? "float32" : "float64";
}

static const char *range_advice(nearz_type type) {
    return type == NEARZ_FLOAT32 ? "rescale the data or use float64" : "rescale the data";
}

nearz_status nz_check_instruction_set(void) {
    if (!nz_kernels_isa())
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT,
                       "NEARZ_ISA is \"%.32s\", which is not an instruction set of this processor",
                       getenv("NEARZ_ISA"));
    return NEARZ_OK;
}

nearz_status nz_check_shape(const nearz_points *points, const char *what) {
    if (!points || (!points->data && points->count))
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "%s must not be NULL", what);
    if (points->type != NEARZ_FLOAT32 && points->type != NEARZ_FLOAT64)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "%s must be NEARZ_FLOAT32 or NEARZ_FLOAT64", what);
    if (points->dims == 0)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "%s must have at least one dimension", what);
    if (points->dims > NEARZ_MAX_DIMS)
        return NZ_FAIL(NEARZ_ERROR_LIMIT, "%s have %zu dimensions; the limit is %d", what,
                       points->dims, NEARZ_MAX_DIMS);
    return NEARZ_OK;
}

nearz_status nz_refuse_value(const nearz_points *points, const char *what, size_t at) {
    return NZ_FAIL(NEARZ_ERROR_VALUE, "%s: row %zu has %s in column %zu", what, at / points->dims,
                   isnan(nz_value_at(points, at)) ? "NaN" : "infinity", at % points->dims);
}

/* The largest difference that, squared if need be and summed over the axes, leaves room for
 * rounding. */
static double widest_difference(const nearz_index *index, nearz_type type) {
    const double term = (type == NEARZ_FLOAT32 ? FLT_MAX : DBL_MAX) / 4 / (double)index->space.dims;
    return index->space.norm == NZ_L2 ? sqrt(term) : term;
}

/* Below this extent, differences in the last place of a coordinate would underflow when squared. */
static double narrowest_extent(nearz_type type) {
    return type == NEARZ_FLOAT32 ? 0x1p-40 : 0x1p-459;
}

/* The row with the largest magnitude on an axis. */
static size_t extreme_row(const nearz_points *points, size_t axis) {
    size_t extreme = 0;
    for (size_t row = 1; row < points->count; row++)
        if (fabs(nz_value_at(points, row * points->dims + axis)) >
            fabs(nz_value_at(points, extreme * points->dims + axis)))
            extreme = row;
    return extreme;
}

nearz_status nz_check_points(const nearz_index *index, const nearz_points *points,
                             const double *box) {
    const size_t dims = points->dims;
    if (points->count == 0 || index->map == NZ_MAP_UNIT || index->map == NZ_MAP_SPHERE)
        return NEARZ_OK;
    if (isinf(box[0])) {
        const double largest = points->type == NEARZ_FLOAT32 ? FLT_MAX : DBL_MAX;
        const struct nz_build_kernels *kernels = nz_build_kernels_for(points->type);
        const size_t at = kernels->first_beyond(points->data, points->count * dims, largest);
        /* The box may be partly a file's, so it does not prove that these points hold the value. */
        if (at < points->count * dims)
            return nz_refuse_value(points, "points", at);
    }
    size_t widest = 0;
    for (size_t axis = 1; axis < dims; axis++)
        if (box[dims + axis] - box[axis] > box[dims + widest] - box[widest])
            widest = axis;
    const double extent = box[dims + widest] - box[widest];
    if (extent > widest_difference(index, points->type)) {
        const size_t row = extreme_row(points, widest);
        return NZ_FAIL(NEARZ_ERROR_RANGE,
                       "points: row %zu is out of range, with %g in column %zu: distances would "
                       "overflow %s; %s",
                       row, nz_value_at(points, row * dims + widest), widest,
                       type_name(points->type), range_advice(points->type));
    }
    if (index->space.norm == NZ_L2 && !index->options.partial && extent > 0 &&
        extent < narrowest_extent(points->type))
        return NZ_FAIL(NEARZ_ERROR_RANGE,
                       "points: their range is only %g: distances would underflow %s; %s", extent,
                       type_name(points->type), range_advice(points->type));
    return NEARZ_OK;
}

nearz_status nz_check_queries(const nearz_index *index, const nearz_points *queries) {
    const size_t dims = queries->dims;
    const size_t values = queries->count * dims;
    if (nz_surely_in_range(index, queries))
        return NEARZ_OK;
    const double widest = widest_difference(index, queries->type);
    size_t at = nz_build_kernels_for(queries->type)
                    ->first_beyond(queries->data, values, widest - index->magnitude);
    for (; at < values; at++) {
        const double value = nz_value_at(queries, at);
        const double *low = index->box + at % dims;
        if (!isfinite(value))
            return nz_refuse_value(queries, "queries", at);
        if (value - *low > widest || low[dims] - value > widest)
            return NZ_FAIL(NEARZ_ERROR_RANGE,
                           "queries: row %zu is out of range, with %g in column %zu: distances "
                           "would overflow %s; %s",
                           at / dims, value, at % dims, type_name(queries->type),
                           range_advice(queries->type));
    }
    return NEARZ_OK;
}

nearz_status nz_check_radii(nearz_radii radii, size_t queries) {
    if (radii.count != 1 && radii.count != queries)
        return NZ_FAIL(
            NEARZ_ERROR_ARGUMENT,
            "radius must be one value or one per query, but there are %zu for %zu queries",
            radii.count, queries);
    if (radii.count && !radii.values)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "the radii must not be NULL");
    for (size_t i = 0; i < radii.count; i++) {
        if (radii.values[i] >= 0)
            continue;
        if (radii.count == 1)
            return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "radius must not be negative or NaN, but is %g",
                           radii.values[i]);
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT,
                       "radius must not be negative or NaN, but is %g in row %zu", radii.values[i],
                       i);
    }
    return NEARZ_OK;
}

nearz_status nz_read_options(void *options, size_t size, const void *given) {
    if (!given)
        return NEARZ_OK;
    if (*(const size_t *)given != size)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT,
                       "the options' size is %zu, not %zu: start from the nearz_*_defaults() of "
                       "this version",
                       *(const size_t *)given, size);
    memcpy(options, given, size);
    return NEARZ_OK;
}
