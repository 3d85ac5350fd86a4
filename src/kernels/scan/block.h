/* Reads rows of a flat cloud into a block, which has one point in each lane. Only this file and
 * bytes.h know in which type the rows are stored. */
#ifndef NZ_KERNELS_SCAN_BLOCK_H
#define NZ_KERNELS_SCAN_BLOCK_H

#include "kernels/geometry/measure.h"
#include "kernels/scratch.h"
#include "layout/values.h"
#include "simd/narrow.h"

/* A block is BLOCK values for each axis. */
enum { BLOCK = 2 * INT_LANES, BLOCK_VECTORS = BLOCK / LANES };

NZ_INLINE real *block_carve(struct scratch *scratch, size_t dims) {
    return carve(scratch, nz_round_up(dims, LANES) * BLOCK, sizeof(real));
}

#define REAL_TYPE (NZ_REAL_BITS == 32 ? NEARZ_FLOAT32 : NEARZ_FLOAT64)

/* Float arithmetic is only ever given floats. Double arithmetic takes every type. */
NZ_INLINE vreal v_load_values(const void *values, nearz_type type, size_t at) {
    if (NZ_REAL_BITS == 32 || type == NEARZ_FLOAT64)
        return v_load((const real *)values + at);
#if NZ_REAL_BITS == 64
    if (type == NEARZ_FLOAT32)
        return v_widen((const float *)values + at);
#endif
#ifdef HAS_NARROW_LOADS
    return v_load_narrow((const char *)values + at * nz_type_bytes(type), type);
#else
    vreal loaded = {0};
    for (size_t i = 0; i < LANES; i++)
        loaded[i] = (real)nz_read_value(values, type, at + i);
    return loaded;
#endif
}

NZ_INLINE size_t stored_row(const struct nz_cloud *flat, size_t row) {
    return flat->selection ? flat->selection[row] : row;
}

NZ_INLINE const void *row_values(const struct nz_cloud *flat, size_t row) {
    return (const char *)flat->coords +
           stored_row(flat, row) * flat->dims * nz_type_bytes(flat->row_type);
}

NZ_INLINE void transpose_rows(const void *const rows[LANES], const nearz_type type, size_t dims,
                              real *restrict to, size_t stride) {
    for (size_t axis = 0; axis < dims; axis += LANES) {
        vreal tile[LANES];
        NZ_UNROLL
        for (size_t i = 0; i < LANES; i++)
            tile[i] = v_load_values(rows[i], type, axis);
        v_transpose(tile);
        NZ_UNROLL
        for (size_t i = 0; i < LANES; i++)
            v_store(to + (axis + i) * stride, tile[i]);
    }
}

/* Reads LANES rows into one vector per axis, `stride` values apart. */
NZ_NOINLINE void load_lanes(const struct nz_cloud *flat, const uint32_t *rows, real *restrict to,
                            size_t stride) {
    const size_t dims = flat->dims;
    const void *values[LANES];
    for (size_t i = 0; i < LANES; i++)
        values[i] = row_values(flat, rows[i]);
    if (NZ_REAL_BITS == 32 || flat->row_type == NEARZ_FLOAT64)
        transpose_rows(values, REAL_TYPE, dims, to, stride);
    else if (flat->row_type == NEARZ_FLOAT32)
        transpose_rows(values, NEARZ_FLOAT32, dims, to, stride);
    else if (flat->row_type == NEARZ_FLOAT16)
        transpose_rows(values, NEARZ_FLOAT16, dims, to, stride);
    else if (flat->row_type == NEARZ_INT8)
        transpose_rows(values, NEARZ_INT8, dims, to, stride);
    else
        transpose_rows(values, NEARZ_UINT8, dims, to, stride);
    if (flat->norms) {
        real norms[LANES];
        for (size_t i = 0; i < LANES; i++)
            norms[i] = (real)flat->norms[stored_row(flat, rows[i])];
        for (size_t axis = 0; axis < dims; axis++)
            v_store(to + axis * stride, v_load(to + axis * stride) / v_load(norms));
    }
}

/* Reads the rows `first`, `first + step` and so on; past the cloud's end, its last row. */
NZ_INLINE void load_block(const struct nz_cloud *flat, size_t first, size_t step,
                          uint32_t rows[BLOCK], real *block) {
    for (size_t i = 0; i < BLOCK; i++)
        rows[i] = (uint32_t)nz_min(first + i * step, flat->count - 1);
    for (size_t i = 0; i < BLOCK; i += LANES)
        load_lanes(flat, rows + i, block + i, BLOCK);
}

/* One vector of a row, from `axis` on. */
NZ_INLINE vreal load_axes(const struct nz_cloud *flat, size_t row, size_t axis) {
    const vreal values = v_load_values(row_values(flat, row), flat->row_type, axis);
    return flat->norms ? values / (real)flat->norms[stored_row(flat, row)] : values;
}

/* Writes whole vectors. */
NZ_INLINE void load_row(const struct nz_cloud *flat, size_t row, real *restrict to) {
    for (size_t axis = 0; axis < flat->dims; axis += LANES)
        v_store(to + axis, load_axes(flat, row, axis));
}

/* The one formula of minus the inner product. Starting from plus zero, it never gives minus zero.
 */
NZ_INLINE vreal subtract_product(vreal sum, vreal a, vreal b) {
    return sum - a * b;
}

/* Plain sums by either metric that has codes, between one row and some vectors of a block. */
NZ_INLINE void measure_lanes(const struct nz_cloud *flat, const real *row, const real *block,
                             size_t stride, const size_t vectors, vreal *restrict sums) {
    if (!flat->codes.products) {
        measure(euclidean(flat->dims), query_one(row, 1), query_lanes(block, stride), vectors,
                sums);
        return;
    }
    NZ_UNROLL
    for (size_t v = 0; v < vectors; v++)
        sums[v] = v_splat(0);
    for (size_t axis = 0; axis < flat->dims; axis++) {
        NZ_UNROLL
        for (size_t v = 0; v < vectors; v++)
            sums[v] = subtract_product(sums[v], v_splat(row[axis]),
                                       v_load(block + axis * stride + v * LANES));
    }
}

/* The same for from one to LANES of the cloud's rows, which it leaves in `block`. */
NZ_NOINLINE vreal measure_some(const struct nz_cloud *flat, const real *row, uint32_t rows[LANES],
                               size_t count, real *block) {
    for (size_t i = 0; i < LANES; i++)
        rows[i] = rows[i < count ? i : 0];
    load_lanes(flat, rows, block, LANES);
    vreal sums;
    measure_lanes(flat, row, block, LANES, 1, &sums);
    return sums;
}

#endif
