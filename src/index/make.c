#include "index/make.h"

#include "base/error.h"
#include "base/memory.h"

#include <stdlib.h>

nearz_status nz_check_instruction_set(void) {
    if (nz_kernels_isa())
        return NEARZ_OK;
    const char *forced = getenv("NEARZ_ISA");
    if (!forced || !*forced)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "this build has no kernels that this processor runs");
    return NZ_FAIL(
        NEARZ_ERROR_ARGUMENT,
        "NEARZ_ISA is \"%.32s\", which is not an instruction set of this processor and build",
        forced);
}

nearz_status nz_check_build(const nearz_points *points, const nearz_build_options *options) {
    nearz_status status = nz_check_shape(points, "points");
    if (status || (status = nz_check_instruction_set()))
        return status;
    if (points->count > NEARZ_MAX_POINTS)
        return NZ_FAIL(NEARZ_ERROR_LIMIT, "%zu points are too many; the limit is %d", points->count,
                       NEARZ_MAX_POINTS);
    if ((unsigned)options->engine > NEARZ_ENGINE_SCAN)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "%d is not an engine", (int)options->engine);
    return nz_check_metric(options, points);
}

/* Finds the index's extent, and checks the points against it. */
static nearz_status survey_points(nearz_index *index, const nearz_points *points,
                                  const struct nz_source *source, bool in_range) {
    /* Rows that have norms are checked already, and a scan needs no box around them. Their unit
     * vectors are not stored, so any of them may have tiny values. */
    bool tiny = index->cloud.norms != NULL;
    nearz_status status = NEARZ_OK;
    if (!index->cloud.norms && nz_has_narrow_rows(index))
        status = nz_check_narrow_points(points, source->team, index->extent.box);
    else if (!index->cloud.norms && !nz_box_of_rows(source, index->extent.box, &tiny))
        status = nz_stopped(source->team.monitor);
    nz_allow_for_tiny(&index->space, tiny);
    nz_index_set_magnitude(index);
    if (status || nz_has_narrow_rows(index) || (in_range && index->extent.magnitude < INFINITY))
        return status;
    return nz_index_check_points(index, points, index->extent.box);
}

static nearz_status fill_cloud(nearz_index *index, const nearz_points *points,
                               struct nz_make_options how, struct nz_monitor *monitor) {
    struct nz_source source = nz_index_source(index, points, monitor);
    source.spare = how.spare;
    source.borrow_rows = how.borrow_rows;
    source.reports = true;
    const nearz_status status = survey_points(index, points, &source, how.in_range);
    if (status)
        return status;
    const bool products = index->space.norm == NZ_PRODUCT;
    const bool filters = products || (index->space.norm == NZ_L2 && !index->space.periods);
    const bool built =
        index->options.engine == NEARZ_ENGINE_SCAN || points->count == 0
            ? nz_build_flat(&source, &index->cloud) &&
                  (!filters || nz_build_codes(&source, products, &index->cloud))
            : nz_build_tree(&source, nz_cuts_of(index), index->extent.box, &index->cloud);
    return built ? NEARZ_OK : nz_stopped(monitor);
}

static nearz_status fill_mapped(nearz_index *index, nearz_points points, struct nz_make_options how,
                                struct nz_monitor *monitor) {
    struct nz_source source = nz_source_of(&points, index->options.threads, monitor);
    source.borrow_rows = how.borrow_rows;
    struct nz_mapping mapping = nz_mapping_of(index);
    mapping.widens = nz_has_narrow_rows(index);
    /* A scan divides rows as it reads them, and so needs no second copy of wide vectors. */
    if (nz_scans_given(index))
        mapping.norms = index->cloud.norms =
            nz_alloc(points.count + how.spare, sizeof *mapping.norms);
    else
        mapping.to = nz_alloc(points.count, nz_mapped_row_bytes(index, points.type));
    if (!mapping.norms && !mapping.to)
        return nz_stopped(monitor);
    how.borrow_rows &= !mapping.to;
    nearz_status status = nz_map_points(&mapping, source.team, "points", &points);
    if (!status)
        status = fill_cloud(index, &points, how, monitor);
    nz_free(mapping.to);
    if (status || mapping.norms)
        return status;
    index->needs_double_index = mapping.rounded;
    if ((index->map != NZ_MAP_WRAP || index->needs_double_index) &&
        !nz_build_flat(&source, &index->given))
        return nz_stopped(monitor);
    if (index->map == NZ_MAP_SPHERE) /* for nearz_in_box */
        nz_centre_longitudes(index->given.coords, points.count, index->type);
    return NEARZ_OK;
}

/* Only a scan of the rows as they were given can keep them narrower than its arithmetic. */
static nearz_status fill_index(nearz_index *index, nearz_points points, struct nz_make_options how,
                               struct nz_monitor *monitor) {
    double *widened = NULL;
    if (nz_has_narrow_rows(index) && !nz_scans_given(index)) {
        if (!(widened = nz_alloc(points.count * points.dims, sizeof *widened)))
            return nz_stopped(monitor);
        nz_convert(&points, index->type, widened);
        points.data = widened;
        points.type = index->row_type = index->type;
        how.borrow_rows = false;
    }
    const nearz_status status = index->map ? fill_mapped(index, points, how, monitor)
                                           : fill_cloud(index, &points, how, monitor);
    nz_free(widened);
    return status;
}

nearz_status nz_index_make(const nearz_points *points, const nearz_build_options *options,
                           struct nz_make_options how, struct nz_monitor *monitor,
                           nearz_index **index) {
    struct nz_monitor silent;
    if (!monitor)
        nz_monitor_start(monitor = &silent, NULL, NULL, 0);
    nearz_index *made = nz_index_alloc(points, options);
    *index = NULL;
    if (!made)
        return nz_stopped(monitor);
    const bool only_scans = made->space.norm == NZ_PRODUCT;
    made->choose_engine = only_scans ? NULL : how.choose_engine;
    if (only_scans)
        made->options.engine = NEARZ_ENGINE_SCAN;
    else if (how.choose_engine && options->engine == NEARZ_ENGINE_AUTO)
        made->options.engine = how.choose_engine(points, options);
    nearz_status status = fill_index(made, *points, how, monitor);
    if (!status)
        status = nz_completed(monitor);
    if (status)
        nz_index_free(made);
    else
        *index = made;
    return status;
}
