/* The box around many points, found in parallel. */
#include "base/memory.h"
#include "build/build.h"

#include <float.h>
#include <math.h>

struct box_loop {
    const struct nz_source *source;
    const uint64_t *items;
    size_t count, step;
    double *boxes; /* one per thread */
    size_t box_stride;
    atomic_bool tiny;
};

/* Small enough to be read twice from the cache. */
enum { TASK_VALUES = 16384 };

static void set_box(double *box, size_t dims, double low, double high) {
    for (size_t axis = 0; axis < dims; axis++) {
        box[axis] = low;
        box[dims + axis] = high;
    }
}

void nz_empty_box(double *box, size_t dims) {
    set_box(box, dims, INFINITY, -INFINITY);
}

static void enclose_part(void *context, size_t part, unsigned thread) {
    struct box_loop *loop = context;
    const struct nz_build_kernels *kernels = loop->source->kernels;
    const struct nz_rows *rows = &loop->source->rows;
    const size_t first = part * loop->step;
    const size_t count = nz_min(loop->step, loop->count - first);
    double *box = loop->boxes ? loop->boxes + thread * loop->box_stride : NULL;
    if (loop->items) {
        kernels->enclose(rows, loop->items + first, 0, count, box);
        return;
    }
    const char *values = (const char *)rows->data + first * rows->dims * kernels->coord_bytes;
    const double largest = kernels->coord_bytes == sizeof(float) ? FLT_MAX : DBL_MAX;
    bool tiny = false;
    const size_t finite = kernels->first_beyond(values, count * rows->dims, largest, &tiny);
    if (tiny)
        loop->tiny = true;
    if (box && finite < count * rows->dims)
        set_box(box, rows->dims, -INFINITY, INFINITY);
    else if (box)
        kernels->enclose(rows, NULL, first, count, box);
}

/* `box` may be NULL. */
static bool find_box(struct box_loop *loop, double *box) {
    const struct nz_team team = loop->source->team;
    const size_t dims = loop->source->rows.dims;
    loop->step = nz_ceil_div(TASK_VALUES, dims);
    loop->boxes = box;
    const size_t parts = nz_ceil_div(loop->count, loop->step);
    const size_t threads = nz_min(team.threads, parts);
    if (box)
        nz_empty_box(box, dims);
    if (threads <= 1 || !box)
        return nz_parallel(team, parts, enclose_part, loop);

    loop->box_stride = nz_round_up(2 * dims, NZ_LINE);
    loop->boxes = nz_alloc(threads * loop->box_stride, sizeof *box);
    if (!loop->boxes)
        return false;
    for (size_t thread = 0; thread < threads; thread++)
        nz_empty_box(loop->boxes + thread * loop->box_stride, dims);
    const bool done = nz_parallel(team, parts, enclose_part, loop);
    for (size_t thread = 0; thread < threads; thread++) {
        const double *part = loop->boxes + thread * loop->box_stride;
        for (size_t axis = 0; axis < dims; axis++) {
            box[axis] = fmin(box[axis], part[axis]);
            box[dims + axis] = fmax(box[dims + axis], part[dims + axis]);
        }
    }
    nz_free(loop->boxes);
    return done;
}

bool nz_box_of_rows(const struct nz_source *source, double *box, bool *tiny) {
    struct box_loop loop = {.source = source, .count = source->rows.count};
    const bool done = find_box(&loop, box);
    *tiny |= loop.tiny;
    return done;
}

bool nz_find_tiny(const struct nz_source *source, bool *tiny) {
    return nz_box_of_rows(source, NULL, tiny);
}

bool nz_box_of_items(const struct nz_source *source, const uint64_t *items, size_t count,
                     double *box) {
    return find_box(&(struct box_loop){.source = source, .items = items, .count = count}, box);
}
