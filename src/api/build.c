#include "api/build.h"

#include "api/check.h"
#include "api/device.h"
#include "api/engine.h"
#include "api/error.h"
#include "api/space.h"
#include "base/memory.h"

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

void nz_index_measure(nearz_index *index) {
    const bool unit = index->map == NZ_MAP_UNIT || index->map == NZ_MAP_SPHERE;
    index->magnitude = unit;
    for (size_t i = 0; !unit && index->box[0] < INFINITY && i < 2 * index->dims; i++)
        index->magnitude =
            fabs(index->box[i]) > index->magnitude ? fabs(index->box[i]) : index->magnitude;
}

static nearz_status fill_cloud(nearz_index *index, const nearz_points *points,
                               struct nz_making making, struct nz_watch *watch) {
    struct nz_source source = nz_source_of(points, index->options.threads, watch);
    source.spare = making.spare;
    source.lends = making.lends;
    source.reports = true;
    /* Rows that have norms are checked already, and a scan needs no box around them. */
    if (!nz_find_box(&source, NULL, index->cloud.norms ? 0 : points->count, index->box))
        return nz_outcome(watch, false);
    nz_index_measure(index);
    const nearz_status status = making.in_range && index->magnitude < INFINITY
                                    ? NEARZ_OK
                                    : nz_check_points(index, points, index->box);
    if (status)
        return status;
    const bool filters = index->space.norm == NZ_L2 && !index->space.periods;
    const bool built = index->options.engine == NEARZ_ENGINE_SCAN || points->count == 0
                           ? nz_build_flat(&source, &index->cloud) &&
                                 (!filters || nz_build_codes(&source, &index->cloud))
                           : nz_build_tree(&source, nz_cuts_of(index), index->box, &index->cloud);
    return built ? NEARZ_OK : nz_outcome(watch, false);
}

void nz_wrap_longitudes(void *rows, size_t count, nearz_type type) {
    const nearz_points points = {rows, count, 2, type};
    for (size_t at = 1; at < 2 * count; at += 2) {
        const double wrapped = nz_wrap_longitude(nz_value_at(&points, at));
        if (wrapped == nz_value_at(&points, at))
            continue;
        if (type == NEARZ_FLOAT32)
            ((float *)rows)[at] = (float)wrapped;
        else
            ((double *)rows)[at] = wrapped;
    }
}

static nearz_status fill_mapped(nearz_index *index, nearz_points points, struct nz_making making,
                                struct nz_watch *watch) {
    struct nz_source source = nz_source_of(&points, index->options.threads, watch);
    source.lends = making.lends;
    struct nz_mapping mapping = {0};
    /* A scan divides rows as it reads them, and so needs no second copy of wide vectors. */
    if (nz_scans_given(index))
        mapping.norms = index->cloud.norms =
            nz_alloc(points.count + making.spare, sizeof *mapping.norms);
    else
        mapping.to = nz_alloc(points.count, nz_mapped_row_bytes(index, points.type));
    if (!mapping.norms && !mapping.to)
        return nz_outcome(watch, false);
    making.lends &= !mapping.to;
    nearz_status status = nz_map_points(index, &source, &mapping, "points", &points);
    if (!status)
        status = fill_cloud(index, &points, making, watch);
    nz_free(mapping.to);
    if (status || mapping.norms)
        return status;
    index->needs_twin = mapping.rounded;
    if ((index->map != NZ_MAP_WRAP || index->needs_twin) && !nz_build_flat(&source, &index->given))
        return nz_outcome(watch, false);
    if (index->map == NZ_MAP_SPHERE) /* for nearz_in_box */
        nz_wrap_longitudes(index->given.coords, points.count, index->type);
    return NEARZ_OK;
}

nearz_status nz_index_make(const nearz_points *points, const nearz_build_options *options,
                           struct nz_making making, struct nz_watch *watch, nearz_index **index) {
    nearz_index *made = nz_index_alloc(points, options);
    *index = NULL;
    if (!made)
        return nz_outcome(watch, false);
    made->automatic = options->engine == NEARZ_ENGINE_AUTO;
    if (made->automatic)
        made->options.engine = nz_choose_engine(points, options);
    nearz_status status = made->map ? fill_mapped(made, *points, making, watch)
                                    : fill_cloud(made, points, making, watch);
    if (!status)
        status = nz_outcome(watch, true);
    if (status)
        nearz_index_free(made);
    else
        *index = made;
    return status;
}

nearz_status nearz_index_build(const nearz_points *points, const nearz_build_options *options,
                               nearz_index **index) {
    if (!index)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "index must not be NULL");
    *index = NULL;
    nearz_build_options settings = nearz_build_defaults();
    nearz_status status = nz_read_options(&settings, sizeof settings, options);
    if (status || (status = nz_check_build(points, &settings)))
        return status;
    struct nz_watch watch;
    nz_watch_start(&watch, settings.progress, settings.progress_context, points->count);
    if (settings.device != NEARZ_DEVICE_CPU)
        return nz_device_build(points, &settings, &watch, index);
    return nz_index_make(points, &settings, (struct nz_making){0}, &watch, index);
}
