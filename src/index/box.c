/* The box around many points, found in parallel. */
#include "base/memory.h"
#include "index/build.h"

#include <float.h>
#include <math.h>

struct survey {
    const struct nz_source *source;
    const uint64_t *items;
    size_t count, step;
    double *boxes; /* one per seat */
    size_t box_stride;
};

static void set_box(double *box, size_t dims, double low, double high) {
    for (size_t axis = 0; axis < dims; axis++) {
        box[axis] = low;
        box[dims + axis] = high;
    }
}

static void survey_part(void *context, size_t part, unsigned seat) {
    const struct survey *survey = context;
    const struct nz_build_kernels *kernels = survey->source->kernels;
    const struct nz_rows *rows = &survey->source->rows;
    const size_t first = part * survey->step;
    const size_t count = nz_min(survey->step, survey->count - first);
    double *box = survey->boxes + seat * survey->box_stride;
    if (survey->items) {
        kernels->enclose(rows, survey->items + first, 0, count, box);
        return;
    }
    const char *values = (const char *)rows->data + first * rows->dims * kernels->coord_bytes;
    const double largest = kernels->coord_bytes == sizeof(float) ? FLT_MAX : DBL_MAX;
    if (kernels->first_beyond(values, count * rows->dims, largest) < count * rows->dims)
        set_box(box, rows->dims, -INFINITY, INFINITY);
    else
        kernels->enclose(rows, NULL, first, count, box);
}

bool nz_find_box(const struct nz_source *source, const uint64_t *items, size_t count, double *box) {
    const size_t dims = source->rows.dims;
    struct survey survey = {source, items, count, nz_ceil_div(16384, dims), box, 0};
    const size_t parts = nz_ceil_div(count, survey.step);
    const size_t seats = nz_min(source->team.threads, parts);
    set_box(box, dims, INFINITY, -INFINITY);
    if (seats <= 1)
        return nz_parallel(source->team, parts, survey_part, &survey);

    survey.box_stride = nz_round_up(2 * dims, NZ_LINE);
    survey.boxes = nz_alloc(seats * survey.box_stride, sizeof *box);
    if (!survey.boxes)
        return false;
    for (size_t seat = 0; seat < seats; seat++)
        set_box(survey.boxes + seat * survey.box_stride, dims, INFINITY, -INFINITY);
    const bool done = nz_parallel(source->team, parts, survey_part, &survey);
    for (size_t seat = 0; seat < seats; seat++) {
        const double *part = survey.boxes + seat * survey.box_stride;
        for (size_t axis = 0; axis < dims; axis++) {
            box[axis] = fmin(box[axis], part[axis]);
            box[dims + axis] = fmax(box[dims + axis], part[dims + axis]);
        }
    }
    nz_free(survey.boxes);
    return done;
}
