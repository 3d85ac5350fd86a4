/* Builds an index. */
#include "api/check.h"
#include "api/engine.h"
#include "api/error.h"
#include "api/space.h"
#include "base/memory.h"

#include <stdlib.h>

static nearz_status check_request(const nearz_points *points, const nearz_build_options *options) {
    const nearz_status status = nz_check_shape(points, "points");
    if (status)
        return status;
    if (points->count > NEARZ_MAX_POINTS)
        return NZ_FAIL(NEARZ_ERROR_LIMIT, "%zu points are too many; the limit is %d", points->count,
                       NEARZ_MAX_POINTS);
    if ((unsigned)options->engine > NEARZ_ENGINE_SCAN)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "%d is not an engine", (int)options->engine);
    if (!nz_kernels_isa())
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT,
                       "NEARZ_ISA is \"%.32s\", which is not an instruction set of this processor",
                       getenv("NEARZ_ISA"));
    return nz_check_metric(options, points);
}

/* Finds the box of the mapped points, and checks that their distances are within range. */
static nearz_status survey(nearz_index *index, const struct nz_source *source,
                           const nearz_points *points) {
    if (index->map == NZ_MAP_UNIT || index->map == NZ_MAP_SPHERE)
        index->magnitude = 1;
    if (index->cloud.norms) /* All is checked, and a scan needs no box. */
        return NEARZ_OK;
    if (!nz_find_box(source, NULL, points->count, index->box))
        return nz_outcome(source->team.watch, false);
    if (index->magnitude == 1)
        return NEARZ_OK;
    for (size_t i = 0; points->count && i < 2 * points->dims; i++)
        index->magnitude = fmax(index->magnitude, fabs(index->box[i]));
    return nz_check_points(index, points);
}

static nearz_status fill_cloud(nearz_index *index, const nearz_points *points,
                               struct nz_watch *watch) {
    struct nz_source source = nz_source_of(points, index->options.threads, watch);
    source.reports = true;
    const nearz_status status = survey(index, &source, points);
    if (status)
        return status;
    const nearz_engine engine = index->options.engine;
    const bool filters = index->space.norm == NZ_L2 && !index->space.periods;
    const bool built =
        engine == NEARZ_ENGINE_SCAN || points->count == 0
            ? nz_build_flat(&source, &index->cloud) &&
                  (!filters || nz_build_codes(&source, &index->cloud))
            : nz_build_tree(&source, engine == NEARZ_ENGINE_ZCURVE ? NZ_CUT_CURVE : NZ_CUT_MEDIAN,
                            index->box, &index->cloud);
    return built ? NEARZ_OK : nz_outcome(watch, false);
}

/* Longitudes are kept wrapped, for nearz_in_box. */
static bool keep_given(nearz_index *index, const struct nz_source *source) {
    if (!nz_build_flat(source, &index->given))
        return false;
    float *singles = index->given.coords;
    double *doubles = index->given.coords;
    for (size_t at = 1; index->map == NZ_MAP_SPHERE && at < 2 * index->given.count; at += 2) {
        if (index->type == NEARZ_FLOAT32)
            singles[at] = (float)nz_wrap_longitude(singles[at]);
        else
            doubles[at] = nz_wrap_longitude(doubles[at]);
    }
    return true;
}

static nearz_status fill_mapped(nearz_index *index, nearz_points points, struct nz_watch *watch) {
    const struct nz_source source = nz_source_of(&points, index->options.threads, watch);
    struct nz_mapping mapping = {0};
    /* A scan divides rows as it reads them, and so needs no second copy of wide vectors. */
    if (index->map == NZ_MAP_UNIT && index->options.engine == NEARZ_ENGINE_SCAN)
        mapping.norms = index->cloud.norms = nz_alloc(points.count, sizeof *mapping.norms);
    else
        mapping.to = nz_alloc(points.count, nz_mapped_row_bytes(index, points.type));
    if (!mapping.norms && !mapping.to)
        return nz_outcome(watch, false);
    nearz_status status = nz_map_points(index, &source, &mapping, "points", &points);
    if (!status)
        status = fill_cloud(index, &points, watch);
    nz_free(mapping.to);
    if (status || mapping.norms)
        return status;
    index->needs_twin = mapping.rounded;
    if ((index->map != NZ_MAP_WRAP || index->needs_twin) && !keep_given(index, &source))
        return nz_outcome(watch, false);
    return NEARZ_OK;
}

nearz_status nz_index_make(const nearz_points *points, const nearz_build_options *options,
                           struct nz_watch *watch, nearz_index **index) {
    nearz_index *made = nz_index_alloc(points, options);
    nearz_status status = !made       ? nz_outcome(watch, false)
                          : made->map ? fill_mapped(made, *points, watch)
                                      : fill_cloud(made, points, watch);
    if (!status)
        status = nz_outcome(watch, true);
    if (status)
        nearz_index_free(made);
    *index = status ? NULL : made;
    return status;
}

nearz_status nearz_index_build(const nearz_points *points, const nearz_build_options *options,
                               nearz_index **index) {
    if (!index)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "index must not be NULL");
    *index = NULL;
    nearz_build_options settings = nearz_build_defaults();
    nearz_status status = nz_read_options(&settings, sizeof settings, options);
    if (!status)
        status = check_request(points, &settings);
    if (status)
        return status;
    if (settings.engine == NEARZ_ENGINE_AUTO)
        settings.engine = nz_choose_engine(points, &settings);
    struct nz_watch watch;
    nz_watch_start(&watch, settings.progress, settings.progress_context, points->count);
    return nz_index_make(points, &settings, &watch, index);
}

static nearz_status build_twin(const nearz_index *index, nearz_index **twin) {
    const struct nz_cloud *given = &index->given;
    struct nz_watch watch;
    nz_watch_start(&watch, NULL, NULL, 0);
    double *rows = nz_alloc(given->count * given->dims, sizeof *rows);
    if (!rows)
        return nz_outcome(&watch, false);
    nz_widen(given->coords, given->count * given->dims, rows);
    const nearz_points points = {rows, given->count, given->dims, NEARZ_FLOAT64};
    const nearz_status status = nz_index_make(&points, &index->options, &watch, twin);
    nz_free(rows);
    return status;
}

nearz_status nz_index_for_doubles(const nearz_index *index, const nearz_index **wide) {
    *wide = index;
    if (!index->needs_twin)
        return NEARZ_OK;
    _Atomic(nearz_index *) *slot = &((nearz_index *)index)->twin;
    nearz_index *twin = atomic_load(slot);
    if (!twin) {
        nearz_index *built = NULL;
        const nearz_status status = build_twin(index, &built);
        if (status)
            return status;
        if (atomic_compare_exchange_strong(slot, &twin, built))
            twin = built;
        else /* Another thread was quicker. */
            nearz_index_free(built);
    }
    *wide = twin;
    return NEARZ_OK;
}
