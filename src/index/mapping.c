#include "index/mapping.h"

#include <float.h>
#include <math.h>

double nz_wrap(double value, double period) {
    if ((value >= 0 && value < period) || isinf(period))
        return value;
    value = fmod(value, period);
    value += value < 0 ? period : 0;
    return value < period ? value : 0; /* A tiny negative value rounds up to the period. */
}

double nz_wrap_longitude(double degrees) {
    degrees = fabs(degrees) <= 180 ? degrees : remainder(degrees, 360);
    return degrees == 180 ? -180 : degrees;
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
    sine_and_cosine(nz_wrap_longitude(get(row, 1, single)), &to[1], &to[0]);
    to[0] *= across;
    to[1] *= across;
    return true;
}

NZ_INLINE bool map_into_box(const void *row, size_t dims, const bool single, const double *periods,
                            void *to, bool *rounded) {
    for (size_t axis = 0; axis < dims; axis++) {
        if (!isfinite(get(row, axis, single)))
            return false;
        const double value = nz_wrap(get(row, axis, single), periods[axis]);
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
NZ_INLINE size_t map_range(const struct nz_rows *rows, struct nz_mapping *mapping,
                           const bool single, size_t begin, size_t end) {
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

struct map_job {
    const struct nz_source *source;
    struct nz_mapping *mapping;
    size_t step;
};

static void map_part(void *context, size_t part, unsigned seat) {
    (void)seat;
    const struct map_job *job = context;
    const struct nz_rows *rows = &job->source->rows;
    const size_t begin = part * job->step;
    const size_t end = nz_min(begin + job->step, rows->count);
    const size_t bad = job->source->kernels->coord_bytes == sizeof(float)
                           ? map_range(rows, job->mapping, true, begin, end)
                           : map_range(rows, job->mapping, false, begin, end);
    size_t first = SIZE_MAX;
    while (bad < end && bad < first &&
           !atomic_compare_exchange_weak(&job->mapping->bad_row, &first, bad))
        continue;
}

bool nz_map_rows(const struct nz_source *source, struct nz_mapping *mapping) {
    atomic_init(&mapping->bad_row, SIZE_MAX);
    atomic_init(&mapping->rounded, false);
    struct map_job job = {source, mapping, nz_ceil_div(8192, source->rows.dims)};
    return nz_parallel(source->team, nz_ceil_div(source->rows.count, job.step), map_part, &job);
}
