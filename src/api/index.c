/* Builds an index, and answers questions about it. */
#include "api/check.h"
#include "api/error.h"
#include "base/memory.h"

#include <stdlib.h>

/* A tree prunes while its points far outnumber the corners of a cell. */
static nearz_engine choose_engine(const nearz_points *points) {
    const bool prunes = points->dims <= 6 || points->dims + 6 <= nz_bit_width(points->count);
    return prunes ? NEARZ_ENGINE_ZCURVE : NEARZ_ENGINE_SCAN;
}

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
    return NEARZ_OK;
}

static nearz_status fill_index(nearz_index *index, const nearz_points *points,
                               struct nz_watch *watch) {
    const size_t dims = points->dims;
    const struct nz_source source = {
        .rows = {points->data, points->count, dims},
        .kernels = nz_build_kernels_for(points->type),
        .team = {nz_threads_for(index->threads, nz_build_nanoseconds(points->count, dims)), watch},
        .reports = true,
    };
    if (!nz_find_box(&source, NULL, points->count, index->box))
        return nz_outcome(watch, false);
    const nearz_status status = nz_check_points(points, index->box);
    if (status)
        return status;
    for (size_t i = 0; points->count && i < 2 * dims; i++)
        index->magnitude = fmax(index->magnitude, fabs(index->box[i]));

    if (index->engine == NEARZ_ENGINE_AUTO)
        index->engine = choose_engine(points);
    if (index->engine == NEARZ_ENGINE_SCAN || points->count == 0)
        return nz_outcome(watch, nz_build_flat(&source, &index->cloud));
    const enum nz_cuts cuts = index->engine == NEARZ_ENGINE_ZCURVE ? NZ_CUT_CURVE : NZ_CUT_MEDIAN;
    return nz_outcome(watch, nz_build_tree(&source, cuts, index->box, &index->cloud));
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

    struct nz_watch watch;
    nz_watch_start(&watch, settings.progress, settings.progress_context, points->count);
    nearz_index *built = nz_alloc(1, sizeof *built + 2 * points->dims * sizeof *built->box);
    if (!built)
        return nz_outcome(&watch, false);
    *built = (nearz_index){.space = {.dims = points->dims},
                           .type = points->type,
                           .engine = settings.engine,
                           .threads = settings.threads};
    status = fill_index(built, points, &watch);
    if (status)
        nearz_index_free(built);
    else
        *index = built;
    return status;
}

void nearz_index_free(nearz_index *index) {
    if (index)
        nz_cloud_free(&index->cloud);
    nz_free(index);
}

size_t nearz_index_count(const nearz_index *index) {
    return index->cloud.count;
}

size_t nearz_index_dims(const nearz_index *index) {
    return index->space.dims;
}

nearz_type nearz_index_type(const nearz_index *index) {
    return index->type;
}

nearz_engine nearz_index_engine(const nearz_index *index) {
    return index->engine;
}

size_t nearz_index_bytes(const nearz_index *index) {
    return sizeof *index + 2 * index->space.dims * sizeof *index->box +
           nz_cloud_bytes(&index->cloud, nz_build_kernels_for(index->type)->coord_bytes);
}

const char *nearz_version(void) {
    return NEARZ_VERSION;
}

const char *nearz_instruction_set(void) {
    return nz_kernels_isa();
}
