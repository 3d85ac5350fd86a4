#include "space/mapping.h"

#include "base/error.h"
#include "base/memory.h"
#include "space/range.h"

double nz_centre(double value, double period) {
    value = fabs(value) <= period / 2 ? value : remainder(value, period);
    return value == period / 2 ? -value : value;
}

void nz_centre_longitudes(void *rows, size_t count, nearz_type type) {
    const nearz_points points = {rows, count, 2, type};
    for (size_t at = 1; at < 2 * count; at += 2) {
        const double centred = nz_centre(nz_value_at(&points, at), 360);
        if (centred != nz_value_at(&points, at))
            nz_set_value(rows, type, at, centred);
    }
}

/* Boxes that begin at 0 and boxes that are centred on it both stay as they are. Moving a negative
 * value up by a period would round it, whereas centring is exact. */
NZ_INLINE double wrap(double value, double period) {
    return value >= -period / 2 && value < period ? value : nz_centre(value, period);
}

/* Whole quarter turns are taken off exactly, so the poles and the antimeridian are exact. */
static void sine_and_cosine(double degrees, double *sine, double *cosine) {
    const int quarters = (int)((degrees + 225) / 90) - 2;
    const double radians = (degrees - 90 * quarters) * (M_PI / 180);
    const double s = sin(radians);
    const double c = cos(radians);
    const double turn[5] = {s, c, -s, -c, s};
    *sine = turn[(quarters + 4) % 4];
    *cosine = turn[(quarters + 4) % 4 + 1];
}

/* `single` is a constant throughout, and says whether values are floats. */
NZ_INLINE double get(const void *row, size_t axis, const bool single) {
    return single ? ((const float *)row)[axis] : ((const double *)row)[axis];
}

NZ_INLINE bool map_to_sphere(const void *row, const bool single, double *to) {
    if (!(fabs(get(row, 0, single)) <= 90) || !isfinite(get(row, 1, single)))
        return false;
    double across = 0;
    sine_and_cosine(get(row, 0, single), &to[2], &across);
    sine_and_cosine(nz_centre(get(row, 1, single), 360), &to[1], &to[0]);
    to[0] *= across;
    to[1] *= across;
    return true;
}

NZ_INLINE bool map_into_box(const void *row, size_t dims, const bool single,
                            const struct nz_period *periods, void *to, bool *rounded) {
    for (size_t axis = 0; axis < dims; axis++) {
        if (!isfinite(get(row, axis, single)))
            return false;
        const double value = wrap(get(row, axis, single), periods[axis].length);
        if (single)
            *rounded |= (((float *)to)[axis] = (float)value) != value;
        else
            ((double *)to)[axis] = value;
    }
    return true;
}

/* Eight running sums, added in a fixed order. */
NZ_INLINE double scaled_norm(const void *row, size_t dims, const bool single, double scale) {
    double sums[8] = {0};
    size_t axis = 0;
    for (; axis + 8 <= dims; axis += 8)
        for (size_t i = 0; i < 8; i++)
            sums[i] += (get(row, axis + i, single) * scale) * (get(row, axis + i, single) * scale);
    double sum = 0;
    for (; axis < dims; axis++)
        sum += (get(row, axis, single) * scale) * (get(row, axis, single) * scale);
    for (size_t i = 0; i < 8; i++)
        sum += sums[i];
    return sqrt(sum) / scale;
}

/* Divides just as kernels do when they read a flat cloud that has norms. */
NZ_INLINE bool map_to_unit(const void *row, size_t dims, const bool single, void *to,
                           double *kept) {
    double norm = scaled_norm(row, dims, single, 1);
    if (!(norm > 0x1p-400 && norm < 0x1p400))
        norm = scaled_norm(row, dims, single, norm < 1 ? 0x1p600 : 0x1p-600);
    if (!(norm >= (single ? FLT_MIN : DBL_MIN) && norm <= (single ? FLT_MAX : DBL_MAX)))
        return false;
    if (kept)
        *kept = norm;
    for (size_t axis = 0; to && single && axis < dims; axis++)
        ((float *)to)[axis] = ((const float *)row)[axis] / (float)norm;
    for (size_t axis = 0; to && !single && axis < dims; axis++)
        ((double *)to)[axis] = ((const double *)row)[axis] / norm;
    return true;
}

/* Returns the first row that cannot be mapped, or `end`. */
NZ_INLINE size_t map_range(const nearz_points *rows, struct nz_mapping *mapping, const bool single,
                           size_t begin, size_t end) {
    const size_t row_bytes = rows->dims * (single ? sizeof(float) : sizeof(double));
    bool rounded = single && mapping->map == NZ_MAP_UNIT;
    for (; begin < end; begin++) {
        const void *row = (const char *)rows->data + begin * row_bytes;
        void *to = mapping->to ? (char *)mapping->to + begin * row_bytes : NULL;
        double *norm = mapping->norms ? mapping->norms + begin : NULL;
        if (!(mapping->map == NZ_MAP_UNIT ? map_to_unit(row, rows->dims, single, to, norm)
              : mapping->map == NZ_MAP_WRAP
                  ? to && map_into_box(row, rows->dims, single, mapping->periods, to, &rounded)
                  : to && map_to_sphere(row, single, (double *)mapping->to + 3 * begin)))
            break;
    }
    if (rounded)
        mapping->rounded = true;
    return begin;
}

struct map_loop {
    const nearz_points *rows;
    struct nz_mapping *mapping;
    size_t step;
    double *widened; /* a row for each thread */
    size_t widened_stride;
};

static size_t find_widened_norms(const struct map_loop *loop, double *widened, size_t begin,
                                 size_t end) {
    for (; begin < end; begin++) {
        const nearz_points row = nz_points_from(loop->rows, begin, 1);
        nz_convert(&row, NEARZ_FLOAT64, widened);
        if (!map_to_unit(widened, row.dims, false, NULL, loop->mapping->norms + begin))
            break;
    }
    return begin;
}

static void map_part(void *context, size_t part, unsigned thread) {
    const struct map_loop *loop = context;
    const nearz_points *rows = loop->rows;
    const size_t begin = part * loop->step;
    const size_t end = nz_min(begin + loop->step, rows->count);
    const size_t bad =
        loop->widened
            ? find_widened_norms(loop, loop->widened + thread * loop->widened_stride, begin, end)
        : rows->type == NEARZ_FLOAT32 ? map_range(rows, loop->mapping, true, begin, end)
                                      : map_range(rows, loop->mapping, false, begin, end);
    size_t first = SIZE_MAX;
    while (bad < end && bad < first &&
           !atomic_compare_exchange_weak(&loop->mapping->bad_row, &first, bad))
        continue;
}

static nearz_status refuse_row(enum nz_map map, const nearz_points *points, const char *input,
                               size_t row) {
    bool zero = true;
    for (size_t at = row * points->dims; at < (row + 1) * points->dims; at++) {
        if (!isfinite(nz_value_at(points, at)))
            return nz_refuse_value(points, input, at);
        zero &= nz_value_at(points, at) == 0;
    }
    if (map == NZ_MAP_SPHERE)
        return NZ_FAIL_AT(NEARZ_ERROR_VALUE, input, row, 0,
                          "has latitude %.10g, outside the range -90 to 90; the columns may be "
                          "swapped: latitude comes first, then longitude",
                          nz_value_at(points, row * 2));
    if (zero)
        return NZ_FAIL_AT(NEARZ_ERROR_VALUE, input, row, NZ_NO_COLUMN,
                          "is a zero vector, which has no cosine distance");
    return NZ_FAIL_AT(NEARZ_ERROR_RANGE, input, row, NZ_NO_COLUMN,
                      "has a length out of its type's range; rescale it");
}

nearz_status nz_map_points(struct nz_mapping *mapping, struct nz_team team, const char *input,
                           nearz_points *points) {
    enum { TASK_VALUES = 8192 };
    atomic_init(&mapping->bad_row, SIZE_MAX);
    atomic_init(&mapping->rounded, false);
    struct map_loop loop = {points, mapping, nz_ceil_div(TASK_VALUES, points->dims),
                            .widened_stride = nz_round_up(points->dims, NZ_LINE)};
    if (mapping->widens)
        loop.widened = nz_alloc(team.threads * loop.widened_stride, sizeof *loop.widened);
    const bool done = (loop.widened || !mapping->widens) &&
                      nz_parallel(team, nz_ceil_div(points->count, loop.step), map_part, &loop);
    nz_free(loop.widened);
    if (!done)
        return nz_stopped(team.monitor);
    if (mapping->bad_row != SIZE_MAX)
        return refuse_row(mapping->map, points, input, mapping->bad_row);
    if (mapping->to)
        points->data = mapping->to;
    if (mapping->map == NZ_MAP_SPHERE)
        *points = (nearz_points){mapping->to, points->count, 3, NEARZ_FLOAT64};
    return NEARZ_OK;
}
