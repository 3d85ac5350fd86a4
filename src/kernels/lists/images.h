/* The distances between periodic images. layout/images.h says why they are exact. */
#ifndef NZ_KERNELS_LISTS_IMAGES_H
#define NZ_KERNELS_LISTS_IMAGES_H

#include "base/expansion.h"
#include "kernels/collect/sort.h"
#include "kernels/lists.h"

/* The squared distances from the position `own` to a vector of images. */
NZ_INLINE vreal measure_positions(const double *positions, const size_t dims, const double *own,
                                  const uint32_t *ids) {
    const size_t stride = nz_position_stride(dims);
    vreal parts[2 * NZ_MAX_CELL_DIMS];
    NZ_UNROLL
    for (size_t part = 0; part < 2 * dims; part += LANES) {
        NZ_UNROLL
        for (size_t lane = 0; lane < LANES; lane++)
            parts[part + lane] = v_load(positions + ids[lane] * stride + part) - v_load(own + part);
        v_transpose(parts + part);
    }
    vreal sum = empty_sum(NZ_L2);
    for (size_t axis = 0; axis < dims; axis++)
        sum = add_axis(NZ_L2, sum, parts[axis] + parts[dims + axis]);
    return sum;
}

NZ_INLINE double given_coordinate(const struct nz_images *images, int32_t point, size_t axis) {
    const size_t at = (size_t)point * images->dims + axis;
    return images->float_points ? ((const float *)images->points)[at]
                                : ((const double *)images->points)[at];
}

/* One unrooted distance from the points and the cell as they were given. It may be tiny. */
NZ_NOINLINE real measure_given(const struct nz_images *images, size_t own, size_t other) {
    const size_t dims = images->dims;
    const int32_t *from = images->labels + own * (dims + 1);
    const int32_t *to = images->labels + other * (dims + 1);
    double shifts[NZ_MAX_CELL_DIMS] = {0};
    double vector[NZ_MAX_CELL_DIMS];
    for (size_t i = 0; i < dims; i++)
        shifts[i] = to[i] - from[i];
    for (size_t axis = 0; axis < dims; axis++)
        vector[axis] = nz_rounded_once(given_coordinate(images, to[dims], axis),
                                       given_coordinate(images, from[dims], axis), shifts,
                                       images->cell + axis, dims, dims);
    static const double origin[NZ_MAX_CELL_DIMS] = {0};
    vreal distance;
    measure((struct nz_space){.dims = dims, .norm = NZ_L2, .refine = NZ_REFINE_TINY},
            query_one(vector, 1), query_one(origin, 1), 1, &distance);
    return distance[0];
}

NZ_NOINLINE void measure_close_again(const struct nz_images *images, real limit,
                                     struct nz_candidates *list) {
    real *distances = list->distances;
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++) {
        distances[kept] = distances[i] <= images->close
                              ? measure_given(images, list->own, list->ids[i])
                              : distances[i];
        list->ids[kept] = list->ids[i];
        list->tiny |= distances[kept] < 0;
        kept += distances[kept] <= limit;
    }
    list->count = kept;
}

NZ_INLINE void measure_listed(const struct nz_images *images, const size_t dims, real limit,
                              struct nz_candidates *list) {
    const double *positions = images->positions;
    const double *own = positions + list->own * nz_position_stride(dims);
    const size_t count = list->count;
    const uint32_t *ids = list->ids;
    const signed_bits own_id = list->own;
    const real close = images->close;
    const real widest = limit > close ? limit : close;
    const struct neighbours found = {list->distances, list->spare_ids};
    for (size_t i = 0; i < LANES; i++)
        list->ids[count + i] = list->own;
    size_t listed = 0;
    uint32_t close_lanes = 0;
    for (size_t first = 0; first < count; first += LANES) {
        const vreal distances = measure_positions(positions, dims, own, ids + first);
        const uint32_t lanes =
            lanes_within(&distances, 1, widest) & lanes_set(v_load_ids(ids + first) != own_id);
        close_lanes |= lanes & lanes_within(&distances, 1, close);
        listed = append_lanes(found, listed, &distances, 1, ids + first, lanes);
    }
    list->spare_ids = list->ids;
    list->ids = found.ids;
    list->count = listed;
    list->tiny = false;
    if (NZ_UNLIKELY(close_lanes))
        measure_close_again(images, limit, list);
}

static void measure_images(const struct nz_images *images, double limit,
                           struct nz_candidates *list) {
    if (images->dims == 3)
        measure_listed(images, 3, limit, list);
    else if (images->dims == 2)
        measure_listed(images, 2, limit, list);
    else
        measure_listed(images, images->dims, limit, list);
}

#endif
