#include "jobs/neighbor_list.h"
#include "api/check.h"
#include "backend/engine.h"
#include "base/memory.h"
#include "index/make.h"

static const nearz_neighbor_options defaults = {
    .size = sizeof defaults, .radius = INFINITY, .cell_type = NEARZ_FLOAT64};

void nearz_neighbor_options_init(nearz_neighbor_options *options, size_t size) {
    nz_write_options(options, size, &defaults, sizeof defaults);
}

static nearz_status check_cells(const nearz_neighbor_options *options, size_t dims) {
    if (!options->cells)
        return options->cell_count || options->periodic || options->periodic_count
                   ? NZ_FAIL(NEARZ_ERROR_ARGUMENT, "periodic axes need a cell")
                   : NEARZ_OK;
    if (options->cell_type != NEARZ_FLOAT32 && options->cell_type != NEARZ_FLOAT64)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "cells must be NEARZ_FLOAT32 or NEARZ_FLOAT64");
    if (dims > NEARZ_MAX_CELL_DIMS)
        return NZ_FAIL(NEARZ_ERROR_LIMIT, "the cell has %zu dimensions; the limit is %d", dims,
                       NEARZ_MAX_CELL_DIMS);
    if (options->periodic_count && !options->periodic)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "periodic must not be NULL if it has rows");
    if (options->cell_count && options->periodic_count &&
        options->cell_count != options->periodic_count)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "there are %zu cells, but periodic has %zu rows",
                       options->cell_count, options->periodic_count);
    return NEARZ_OK;
}

static nearz_status check_groups(const nearz_neighbor_options *options, size_t points) {
    const size_t described = nz_max(options->cell_count, options->periodic_count);
    const char *what = options->cell_count ? "cells" : "rows of periodic flags";
    if (!options->groups && described > 1)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "there are %zu %s, but no groups", described, what);
    for (size_t row = 0; options->groups && row < points; row++) {
        const long long group = options->groups[row];
        if (group < 0)
            return NZ_FAIL_AT(NEARZ_ERROR_VALUE, "groups", row, NZ_NO_COLUMN,
                              "is %lld, but groups are numbered from 0", group);
        if (described && (size_t)group >= described)
            return NZ_FAIL_AT(NEARZ_ERROR_VALUE, "groups", row, NZ_NO_COLUMN,
                              "is %lld, but the number of %s is only %zu", group, what, described);
    }
    return NEARZ_OK;
}

/* Points of a narrow type count as the same values in doubles. */
static nearz_status list_as_floats(nearz_points points, const nearz_neighbor_options *options,
                                   nearz_neighbor_pairs *result) {
    double *widened = NULL;
    if (points.type != NEARZ_FLOAT32 && points.type != NEARZ_FLOAT64) {
        if (!(widened = nz_alloc(points.count * points.dims, sizeof *widened)))
            return nz_out_of_memory();
        for (size_t i = 0; i < points.count * points.dims; i++)
            widened[i] = nz_value_at(&points, i);
        points.data = widened;
        points.type = NEARZ_FLOAT64;
    }
    const nearz_status status = nz_neighbor_list(&points, options, nz_choose_engine, result);
    nz_free(widened);
    return status;
}

nearz_status nearz_neighbor_list(const nearz_points *points, const nearz_neighbor_options *options,
                                 nearz_neighbor_pairs *result) {
    NZ_USE_STANDARD_FLOAT_MODE;
    if (!result)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "result must not be NULL");
    *result = (nearz_neighbor_pairs){0};
    if (!options)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "options must not be NULL");
    nearz_neighbor_options known = defaults;
    nearz_status status = nz_read_options(
        &known, sizeof known, NZ_SIZE_THROUGH(nearz_neighbor_options, progress_context), options);
    if (status || (status = nz_check_build(points, &(nearz_build_options){0})) ||
        (status = nz_check_radii((nearz_radii){&known.radius, 1}, 1)) ||
        (status = check_cells(&known, points->dims)) ||
        (status = check_groups(&known, points->count)))
        return status;
    if ((status = list_as_floats(*points, &known, result)))
        nearz_neighbor_pairs_free(result);
    return status;
}

void nearz_neighbor_pairs_free(nearz_neighbor_pairs *pairs) {
    if (!pairs)
        return;
    nz_free(pairs->first);
    nz_free(pairs->second);
    nz_free(pairs->shifts);
    nz_free(pairs->distances);
    *pairs = (nearz_neighbor_pairs){0};
}
