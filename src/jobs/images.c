#include "jobs/images.h"

#include "base/expansion.h"
#include "base/memory.h"
#include "base/sort.h"
#include "space/types.h"

#include <stdlib.h>

enum {
    MOST_DIMS = NZ_MAX_CELL_DIMS,
    TASK_POINTS = 2048,
    /* Positions have room for sums over this many cells. More room would cost them digits. */
    ROOM_IN_CELLS = 256,
    NEAR_CELLS = ROOM_IN_CELLS / 4, /* a point from farther away is moved by slow, exact sums */
};

/* Fractional coordinates are off by less than this, for each cell between a point and the origin.
 * Past the second value, that is a large part of a cell. */
#define FRACTION_ERROR 0x1p-45
#define FARTHEST_IN_CELLS 0x1p42

/* The multiples of each vector of the basis that take a point to its images. */
struct placement {
    double point[MOST_DIMS];
    double home[MOST_DIMS]; /* into the cell */
    double low[MOST_DIMS];  /* from there to the first image */
    double counts[MOST_DIMS];
};

/* As floor(), which is a call on the first x86-64 processors. */
NZ_INLINE double round_down(double value) {
    const double truncated = fabs(value) < 0x1p52 ? (double)(int64_t)value : value;
    return truncated - (truncated > value);
}

/* Returns the number of the point's images. */
NZ_INLINE double place(const struct nz_image_plan *plan, const size_t dims, const size_t rank,
                       size_t member, struct placement *placement) {
    for (size_t axis = 0; axis < dims; axis++)
        placement->point[axis] = nz_value_at(plan->points, plan->members[member] * dims + axis);
    double images = 1;
    placement->low[0] = placement->counts[0] = 0;
    for (size_t i = 0; i < rank; i++) {
        double fraction = 0;
        for (size_t axis = 0; axis < dims; axis++)
            fraction += placement->point[axis] * plan->lattice->duals[i][axis];
        placement->home[i] = -round_down(fraction);
        fraction += placement->home[i];
        placement->low[i] = -round_down(plan->beyond[i] + fraction);
        placement->counts[i] = round_down(plan->beyond[i] + 1 - fraction) - placement->low[i] + 1;
        images *= placement->counts[i];
    }
    return images;
}

/* Calls an inline `function(dims, rank, ...)`, with those of a crystal as constants. */
#define SPECIALISE(function, lattice, ...)                                                         \
    ((lattice)->dims == 3 && (lattice)->rank == 3                                                  \
         ? function(3, 3, __VA_ARGS__)                                                             \
         : function((lattice)->dims, (lattice)->rank, __VA_ARGS__))

NZ_INLINE double count_images(const size_t dims, const size_t rank,
                              const struct nz_image_plan *plan, size_t task) {
    double images = 0;
    struct placement placement;
    for (size_t i = task * TASK_POINTS; i < nz_min((task + 1) * TASK_POINTS, plan->count); i++)
        images += place(plan, dims, rank, i, &placement);
    return images;
}

static void count_task(void *context, size_t task, unsigned thread) {
    (void)thread;
    const struct nz_image_plan *plan = context;
    plan->firsts[task] = SPECIALISE(count_images, plan->lattice, plan, task);
}

/* Whether a point is near enough to the origin to be placed, and its shifts fit. */
static bool in_range(const struct nz_image_plan *plan, size_t member, double largest_dual) {
    const struct nz_lattice *lattice = plan->lattice;
    struct placement placement = {0};
    place(plan, lattice->dims, lattice->rank, member, &placement);
    bool fits = nz_length(placement.point, lattice->dims) * largest_dual < FARTHEST_IN_CELLS;
    for (size_t axis = 0; axis < lattice->dims; axis++) {
        double shift = 0;
        for (size_t i = 0; i < lattice->rank; i++)
            shift +=
                (fabs(placement.home[i]) + plan->beyond[i] + 1) * fabs(lattice->shifts[i][axis]);
        fits &= shift < NZ_LARGEST_SHIFT;
    }
    return fits;
}

/* A bound on the distance from the origin to any of the group's points. */
static double farthest_point(const struct nz_image_plan *plan) {
    const size_t dims = plan->lattice->dims;
    double farthest = 0;
    for (size_t i = 0; i < plan->count; i++) {
        double sum = 0;
        for (size_t axis = 0; axis < dims; axis++)
            sum += fabs(nz_value_at(plan->points, plan->members[i] * dims + axis));
        farthest = sum > farthest ? sum : farthest;
    }
    return farthest;
}

bool nz_plan_images(struct nz_image_plan *plan) {
    const struct nz_lattice *lattice = plan->lattice;
    const double farthest = farthest_point(plan);
    double largest_dual = 0;
    double largest_shift = 0;
    plan->size = lattice->rank < lattice->dims ? farthest : 0;
    for (size_t i = 0; i < lattice->rank; i++) {
        const double dual = nz_length(lattice->duals[i], lattice->dims);
        const double error = fmin((farthest + lattice->lengths[i]) * dual, FARTHEST_IN_CELLS);
        plan->beyond[i] = plan->reach * dual * (1 + FRACTION_ERROR) + 2 * FRACTION_ERROR * error;
        plan->size += lattice->lengths[i];
        largest_dual = fmax(largest_dual, dual);
        largest_shift +=
            (farthest * dual + plan->beyond[i] + 2) * nz_length(lattice->shifts[i], lattice->dims);
    }
    plan->too_far = SIZE_MAX;
    for (size_t i = plan->count; largest_shift >= NZ_LARGEST_SHIFT && i-- > 0;)
        if (!in_range(plan, i, largest_dual))
            plan->too_far = (size_t)plan->members[i];

    const size_t tasks = nz_ceil_div(plan->count, TASK_POINTS);
    plan->firsts = tasks > 1 ? nz_alloc(tasks, sizeof *plan->firsts) : &plan->only_first;
    if (!plan->firsts || !nz_parallel(plan->team, tasks, count_task, plan))
        return false;
    plan->images = 0;
    for (size_t task = 0; task < tasks; task++) {
        const double images = plan->firsts[task];
        plan->firsts[task] = plan->images;
        plan->images += images;
    }
    return true;
}

void nz_image_plan_free(struct nz_image_plan *plan) {
    if (plan->firsts != &plan->only_first)
        nz_free(plan->firsts);
    plan->firsts = NULL;
}

double nz_image_bytes(const struct nz_image_plan *plan) {
    /* Beside its position, each is rounded, copied into an index, labelled and perhaps listed. */
    const size_t dims = plan->lattice->dims;
    return plan->images * (double)((nz_position_stride(dims) + 3 * dims + 4) * sizeof(double));
}

/* An image, or the step from one image to another. */
struct image {
    double parts[2 * MOST_DIMS];
    int32_t label[MOST_DIMS + 1];
};

struct making {
    const struct nz_image_plan *plan;
    struct nz_halo *halo;
    /* Adding one of these and taking it away rounds a value to a coarse or a fine part. */
    double coarse, fine;
    struct image steps[MOST_DIMS]; /* the basis */
    atomic_bool failed;
};

NZ_INLINE double snap(double value, double snapper) {
    return (value + snapper) - snapper;
}

/* Sets an image to a point plus those shifts of the cell's own vectors. */
static void split_exactly(const struct making *making, const double *point, const double *shifts,
                          struct image *image) {
    const size_t dims = making->plan->lattice->dims;
    for (size_t axis = 0; axis < dims; axis++) {
        const double *column = making->plan->lattice->cell + axis;
        const double coarse =
            snap(nz_rounded_once(point[axis], 0, shifts, column, dims, dims), making->coarse);
        image->parts[axis] = coarse;
        image->parts[dims + axis] =
            snap(nz_rounded_once(point[axis], coarse, shifts, column, dims, dims), making->fine);
        image->label[axis] = (int32_t)shifts[axis];
    }
}

NZ_INLINE void split(const struct making *making, const size_t dims, const double *point,
                     struct image *image) {
    for (size_t axis = 0; axis < dims; axis++) {
        image->parts[axis] = snap(point[axis], making->coarse);
        image->parts[dims + axis] = snap(point[axis] - image->parts[axis], making->fine);
        image->label[axis] = 0;
    }
}

/* Sets an image to `from` moved by a multiple of a step. The two may be the same. Only the parts in
 * use are touched, so that a crystal's stay in registers. */
NZ_INLINE void move(const size_t dims, struct image *image, const struct image *from,
                    const struct image *step, double times) {
    for (size_t part = 0; part < 2 * dims; part++)
        image->parts[part] = from->parts[part] + times * step->parts[part];
    for (size_t axis = 0; axis < dims; axis++)
        image->label[axis] = from->label[axis] + (int32_t)times * step->label[axis];
}

NZ_INLINE void move_home(const struct making *making, const size_t dims, const size_t rank,
                         const struct placement *placement, struct image *image) {
    double cells = 0;
    for (size_t i = 0; i < rank; i++)
        cells += fabs(placement->home[i]);
    if (NZ_UNLIKELY(cells > NEAR_CELLS)) {
        double shifts[MOST_DIMS] = {0};
        for (size_t i = 0; i < rank; i++)
            for (size_t axis = 0; axis < dims; axis++)
                shifts[axis] += placement->home[i] * making->plan->lattice->shifts[i][axis];
        split_exactly(making, placement->point, shifts, image);
        return;
    }
    split(making, dims, placement->point, image);
    for (size_t i = 0; cells > 0 && i < rank; i++)
        move(dims, image, image, &making->steps[i], placement->home[i]);
}

/* The rounded positions are scaled to about this size. Snapping them to its last place leaves no
 * value so tiny that it would slow a search. */
#define ROUNDED_SIZE 0x1p20

NZ_INLINE void write_image(const struct nz_halo *halo, const size_t dims, const struct image *image,
                           size_t number) {
    double *position = halo->images.positions + number * nz_position_stride(dims);
    for (size_t part = 0; part < nz_position_stride(dims); part++)
        position[part] = part < 2 * dims ? image->parts[part] : 0;
    for (size_t i = 0; i <= dims; i++)
        halo->images.labels[number * (dims + 1) + i] = image->label[i];
    for (size_t axis = 0; axis < dims; axis++)
        nz_set_value(
            (void *)halo->rounded.data, halo->rounded.type, number * dims + axis,
            snap((image->parts[axis] + image->parts[dims + axis]) * halo->scale, ROUNDED_SIZE));
}

/* Orders images by their shifts. Those beyond the cell's dimensions are the same. */
static int compare_images(const void *a, const void *b) {
    const int32_t *left = ((const struct image *)a)->label;
    const int32_t *right = ((const struct image *)b)->label;
    for (size_t i = 0; i < MOST_DIMS; i++)
        if (left[i] != right[i])
            return left[i] < right[i] ? -1 : 1;
    return 0;
}

/* A reduced basis makes a point's images in an order other than that of their shifts. Returns false
 * if memory runs out. */
static bool sort_images(const struct nz_halo *halo, size_t member, size_t first, size_t count) {
    const size_t dims = halo->images.dims;
    struct image *images = nz_alloc_zeroed(count, sizeof *images);
    if (!images)
        return false;
    for (size_t i = 0; i < count; i++) {
        memcpy(images[i].parts, halo->images.positions + (first + i) * nz_position_stride(dims),
               2 * dims * sizeof(double));
        memcpy(images[i].label, halo->images.labels + (first + i) * (dims + 1),
               (dims + 1) * sizeof(int32_t));
    }
    const struct image own = images[halo->own[member] - first];
    qsort(images, count, sizeof *images, compare_images);
    for (size_t i = 0; i < count; i++) {
        write_image(halo, dims, &images[i], first + i);
        if (compare_images(&images[i], &own) == 0)
            halo->own[member] = (uint32_t)(first + i);
    }
    nz_free(images);
    return true;
}

/* Writes a point's images from number `first` on, and returns the next number. */
NZ_INLINE size_t write_point(const size_t dims, const size_t rank, const struct making *making,
                             size_t member, size_t first) {
    const struct nz_halo halo = *making->halo; /* a copy, which the stores cannot alias */
    struct placement placement;
    const size_t end = first + (size_t)place(making->plan, dims, rank, member, &placement);
    struct image home;
    move_home(making, dims, rank, &placement, &home);
    const int32_t point = making->plan->members[member];
    double own = 0;
    for (size_t i = 0; i < rank; i++)
        own = own * placement.counts[i] - placement.low[i];
    halo.own[member] = (uint32_t)(first + (size_t)own);

    /* Each turn writes one line of images along the last vector. */
    const size_t last = nz_max(rank, 1) - 1;
    double turns[MOST_DIMS] = {0};
    for (size_t number = first; number < end;) {
        struct image line;
        move(dims, &line, &home, &making->steps[last], placement.low[last]);
        for (size_t i = 0; i < last; i++)
            move(dims, &line, &line, &making->steps[i], placement.low[i] + turns[i]);
        for (size_t step = 0; step < (size_t)placement.counts[last]; step++) {
            struct image image;
            move(dims, &image, &line, &making->steps[last], (double)step);
            image.label[dims] = point;
            write_image(&halo, dims, &image, number++);
        }
        for (size_t i = last; i-- > 0 && ++turns[i] == placement.counts[i];)
            turns[i] = 0;
    }
    return end;
}

static void write_task(void *context, size_t task, unsigned thread) {
    (void)thread;
    struct making *making = context;
    const struct nz_image_plan *plan = making->plan;
    size_t first = (size_t)plan->firsts[task];
    for (size_t i = task * TASK_POINTS; i < nz_min((task + 1) * TASK_POINTS, plan->count); i++) {
        const size_t end = SPECIALISE(write_point, plan->lattice, making, i, first);
        if (plan->lattice->reduced && end - first > 1 &&
            !sort_images(making->halo, i, first, end - first))
            making->failed = true;
        first = end;
    }
}

/* Chooses the units of the two parts, and the scale and the type of the rounded positions. */
static void choose_precision(struct making *making) {
    const struct nz_image_plan *plan = making->plan;
    struct nz_halo *halo = making->halo;
    double extent = plan->size; /* of every sum on the way to a position */
    double cells = 0;
    for (size_t i = 0; i < plan->lattice->rank; i++) {
        extent += (plan->beyond[i] + 1) * plan->lattice->lengths[i];
        cells += plan->beyond[i] + 1;
    }
    /* Unless the reach is vast it plays no part, so that every radius measures a pair alike. */
    const double room = ldexp(2, ilogb(fmax(ROOM_IN_CELLS * plan->size, 4 * extent)));
    making->coarse = 3 * room;               /* for a unit of 2^-51 of the room */
    making->fine = making->coarse * 0x1p-44; /* which leaves room for sums of 2^10 fine parts */
    const double close = room * 0x1p-29 * fmax(1, cells * 0x1p-10);
    halo->images.close = close * close;

    /* Floats are searched faster, but must not let through many more candidates. */
    halo->scale = ROUNDED_SIZE / 2 / extent;
    const double float_margin = ROUNDED_SIZE * 8 * FLT_EPSILON;
    const bool floats = !plan->in_doubles && 32 * float_margin < plan->reach * halo->scale;
    halo->rounded.type = floats ? NEARZ_FLOAT32 : NEARZ_FLOAT64;
    halo->margin = floats ? float_margin : ROUNDED_SIZE * 32 * DBL_EPSILON;
}

bool nz_make_halo(const struct nz_image_plan *plan, int32_t *labels, struct nz_halo *halo) {
    const struct nz_lattice *lattice = plan->lattice;
    const size_t dims = lattice->dims;
    const size_t count = (size_t)plan->images;
    *halo = (struct nz_halo){.images = {.count = count,
                                        .dims = dims,
                                        .points = plan->points->data,
                                        .float_points = plan->points->type == NEARZ_FLOAT32,
                                        .cell = lattice->cell},
                             .rounded = {.count = count, .dims = dims}};
    halo->images.labels = labels;
    struct making making = {.plan = plan, .halo = halo};
    choose_precision(&making);
    halo->images.positions = nz_alloc(count, nz_position_stride(dims) * sizeof(double));
    halo->rounded.data = nz_alloc(count, dims * nz_type_bytes(halo->rounded.type));
    halo->own = nz_alloc(plan->count, sizeof *halo->own);
    static const double origin[MOST_DIMS] = {0};
    for (size_t i = 0; i < lattice->rank; i++)
        split_exactly(&making, origin, lattice->shifts[i], &making.steps[i]);
    return halo->images.positions && halo->rounded.data && halo->own &&
           nz_parallel(plan->team, nz_ceil_div(plan->count, TASK_POINTS), write_task, &making) &&
           !making.failed;
}

void nz_halo_free(struct nz_halo *halo) {
    nz_free(halo->images.positions);
    nz_free((void *)halo->rounded.data);
    nz_free(halo->own);
}

uint8_t *nz_hide_copies(const struct nz_image_plan *plan, const struct nz_halo *halo, size_t k) {
    const size_t dims = halo->images.dims;
    uint64_t *keys = nz_alloc(plan->count, (dims + 1) * sizeof *keys);
    uint8_t *shown = nz_alloc(halo->images.count, 1);
    if (!keys || !shown) {
        nz_free(keys);
        nz_free(shown);
        return NULL;
    }
    for (size_t i = 0; i < plan->count * dims; i++) {
        const double value = nz_value_at(plan->points, plan->members[i / dims] * dims + i % dims);
        memcpy(keys + i, &value, sizeof value);
    }
    uint64_t *order = keys + plan->count * dims;
    const bool sorted = nz_argsort(plan->team, keys, dims, plan->count, order);
    for (size_t i = 0; sorted && i < plan->count; i++)
        shown[halo->own[order[i]]] =
            i <= k || memcmp(keys + order[i] * dims, keys + order[i - k - 1] * dims,
                             dims * sizeof *keys) != 0;
    for (size_t image = 0, member = 0; sorted && image < halo->images.count; image++) {
        member += halo->images.labels[image * (dims + 1) + dims] != plan->members[member];
        shown[image] = shown[halo->own[member]];
    }
    nz_free(keys);
    if (!sorted)
        nz_free(shown);
    return sorted ? shown : NULL;
}
