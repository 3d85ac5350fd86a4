/* The covariance of a neighbourhood, with the same bits in whatever order its points come.
 *
 * Offsets are taken from the middle of the neighbourhood's box, so map coordinates lose nothing,
 * and are scaled by a power of two to below 2. Each term is then rounded to a fixed grid, about as
 * fine as a double's last place, and the sums are of integers. */
#ifndef NZ_KERNELS_GEOMETRY_COVARIANCE_H
#define NZ_KERNELS_GEOMETRY_COVARIANCE_H

#include "kernels/normals.h"
#include "simd/simd.h"

#include <math.h>

/* A point has one axis in each lane, and takes one vector or two. Lanes past the last axis hold
 * whatever follows in memory, and their results are ignored. */
enum { PART_LANES = LANES < 4 ? LANES : 4, PARTS = 4 / PART_LANES };
typedef double vpart __attribute__((vector_size(PART_LANES * sizeof(double))));
typedef uint64_t vpart_bits __attribute__((vector_size(PART_LANES * sizeof(double))));

struct point {
    vpart parts[PARTS];
};

struct covariance {
    double squares[3];  /* xx, yy, zz */
    double products[3]; /* xy, yz, zx */
    double unit;        /* the length in which those are measured */
};

NZ_INLINE vpart part_select(vpart_bits mask, vpart chosen, vpart other) {
    return (vpart)(((vpart_bits)chosen & mask) | ((vpart_bits)other & ~mask));
}

NZ_INLINE vpart part_min(vpart a, vpart b) {
#if VECTOR_BYTES == 64 && defined(__AVX__)
    return _mm256_min_pd(a, b);
#elif VECTOR_BYTES == 64
    return part_select((vpart_bits)(a < b), a, b);
#else
    return v_min(a, b);
#endif
}

NZ_INLINE double point_at(const struct point *point, size_t axis) {
    return point->parts[axis / PART_LANES][axis % PART_LANES];
}

/* A neighbour's coordinates or, if there are `periods`, its nearest image's offset from the query.
 */
NZ_INLINE struct point load_point(const double *row, const struct point *query,
                                  const struct point *periods) {
    struct point point;
    NZ_UNROLL
    for (size_t i = 0; i < PARTS; i++) {
        vpart part;
        memcpy(&part, row + i * PART_LANES, sizeof part);
        if (periods) {
            const vpart period = periods->parts[i];
            const vpart from = query->parts[i];
            const vpart direct = part - from;
            /* The coordinate that is near the period loses it first, which is exact. */
            part = part_select(
                (vpart_bits)(direct > period / 2), (part - period) - from,
                part_select((vpart_bits)(direct < -period / 2), part - (from - period), direct));
        }
        point.parts[i] = part;
    }
    return point;
}

/* From x, y, z to y, z, x. */
NZ_INLINE struct point next_axes(struct point point) {
#if VECTOR_BYTES == 16
    const vpart *parts = point.parts;
    return (struct point){{{parts[0][1], parts[1][0]}, {parts[0][0], parts[1][1]}}};
#else
    const vpart part = point.parts[0];
    return (struct point){{{part[1], part[2], part[0], part[3]}}};
#endif
}

/* Finds the middle of the points' box, and returns a power of two above half of any offset. */
NZ_INLINE double find_middle(size_t dims, const double *rows, const struct nz_fit *fit,
                             const struct point *query, const struct point *periods,
                             struct point *middle) {
    struct point low;
    struct point minus_high;
    NZ_UNROLL
    for (size_t i = 0; i < PARTS; i++)
        low.parts[i] = minus_high.parts[i] = (vpart){0} + INFINITY;
    for (size_t rank = 0; rank < fit->count; rank++) {
        const struct point point = load_point(rows + (size_t)fit->ids[rank] * dims, query, periods);
        NZ_UNROLL
        for (size_t i = 0; i < PARTS; i++) {
            low.parts[i] = part_min(low.parts[i], point.parts[i]);
            minus_high.parts[i] = part_min(minus_high.parts[i], -point.parts[i]);
        }
    }
    struct point minus_reach;
    NZ_UNROLL
    for (size_t i = 0; i < PARTS; i++) {
        const vpart centre = middle->parts[i] =
            low.parts[i] - (minus_high.parts[i] / 2 + low.parts[i] / 2);
        minus_reach.parts[i] = part_min(low.parts[i] - centre, minus_high.parts[i] + centre);
    }
    double reach = DBL_MIN;
    for (size_t axis = 0; axis < dims; axis++)
        reach = -point_at(&minus_reach, axis) > reach ? -point_at(&minus_reach, axis) : reach;
    return real_of(bits_of(reach) & bits_of(INFINITY));
}

NZ_INLINE struct covariance covariance_of(size_t dims, const double *rows, const struct nz_fit *fit,
                                          const struct point *periods) {
    const struct point query = load_point(fit->query, NULL, NULL);
    struct point middle;
    struct covariance result = {.unit = find_middle(dims, rows, fit, &query, periods, &middle)};
    const double scale = 1 / result.unit;

    /* Adding 12 to a term from -4 to 4 leaves it in the low bits as a multiple of 2^-49. Fewer than
     * 2^12 of those cannot overflow, and more get a coarser grid. */
    const double coarser = (double)(UINT64_C(1) << nz_bit_width(fit->count >> 12));
    const double rounder = 12 * coarser;
    vpart_bits sums[3][PARTS] = {0}; /* of offsets, squares and products */
    for (size_t rank = 0; rank < fit->count; rank++) {
        struct point offset = load_point(rows + (size_t)fit->ids[rank] * dims, &query, periods);
        NZ_UNROLL
        for (size_t i = 0; i < PARTS; i++)
            offset.parts[i] = (offset.parts[i] - middle.parts[i]) * scale;
        const struct point next = next_axes(offset);
        NZ_UNROLL
        for (size_t i = 0; i < PARTS; i++) {
            sums[0][i] += (vpart_bits)(offset.parts[i] + rounder);
            sums[1][i] += (vpart_bits)(offset.parts[i] * offset.parts[i] + rounder);
            sums[2][i] += (vpart_bits)(offset.parts[i] * next.parts[i] + rounder);
        }
    }

    typedef int64_t vpart_signed __attribute__((vector_size(sizeof(vpart))));
    const double share = 0x1p-49 * coarser / (double)fit->count;
    struct point means[3];
    NZ_UNROLL
    for (size_t kind = 0; kind < 3; kind++) {
        NZ_UNROLL
        for (size_t i = 0; i < PARTS; i++) {
            const vpart_bits sum = sums[kind][i] - (uint64_t)fit->count * bits_of(rounder);
            means[kind].parts[i] = __builtin_convertvector((vpart_signed)sum, vpart) * share;
        }
    }
    for (size_t axis = 0; axis < dims; axis++) {
        const double mean = point_at(means, axis);
        result.squares[axis] = point_at(means + 1, axis) - mean * mean;
        if (dims == 3 || axis == 0)
            result.products[axis] =
                point_at(means + 2, axis) - mean * point_at(means, (axis + 1) % 3);
    }
    return result;
}

#endif
