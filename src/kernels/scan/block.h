/* Reads rows of a flat cloud into a block, which has one point in each lane. */
#ifndef NZ_KERNELS_SCAN_BLOCK_H
#define NZ_KERNELS_SCAN_BLOCK_H

#include "kernels/geometry/measure.h"
#include "kernels/scratch.h"

/* A block is BLOCK values for each axis. */
enum { BLOCK = 2 * INT_LANES, BLOCK_VECTORS = BLOCK / LANES };

NZ_INLINE real *block_carve(struct scratch *scratch, size_t dims) {
    return carve(scratch, nz_round_up(dims, LANES) * BLOCK, sizeof(real));
}

/* Reads LANES rows into one vector per axis, `stride` values apart. */
NZ_NOINLINE void load_lanes(const struct nz_cloud *flat, const uint32_t *ids, real *restrict to,
                            size_t stride) {
    const size_t dims = flat->dims;
    const coord *rows[LANES];
    for (size_t i = 0; i < LANES; i++)
        rows[i] = (const coord *)flat->coords + ids[i] * dims;
    for (size_t axis = 0; axis < dims; axis += LANES) {
        vreal tile[LANES];
        NZ_UNROLL
        for (size_t i = 0; i < LANES; i++)
            tile[i] = v_load_coords(rows[i] + axis);
        v_transpose(tile);
        NZ_UNROLL
        for (size_t i = 0; i < LANES; i++)
            v_store(to + (axis + i) * stride, tile[i]);
    }
    if (flat->norms) {
        real norms[LANES];
        for (size_t i = 0; i < LANES; i++)
            norms[i] = (real)flat->norms[ids[i]];
        for (size_t axis = 0; axis < dims; axis++)
            v_store(to + axis * stride, v_load(to + axis * stride) / v_load(norms));
    }
}

/* Reads the rows `first`, `first + step` and so on; past the cloud's end, its last row. */
NZ_INLINE void load_block(const struct nz_cloud *flat, size_t first, size_t step,
                          uint32_t ids[BLOCK], real *block) {
    for (size_t i = 0; i < BLOCK; i++)
        ids[i] = (uint32_t)nz_min(first + i * step, flat->count - 1);
    for (size_t i = 0; i < BLOCK; i += LANES)
        load_lanes(flat, ids + i, block + i, BLOCK);
}

NZ_INLINE void load_row(const struct nz_cloud *flat, size_t id, real *to) {
    const coord *row = (const coord *)flat->coords + id * flat->dims;
    for (size_t axis = 0; axis < flat->dims; axis++)
        to[axis] = flat->norms ? row[axis] / (real)flat->norms[id] : row[axis];
}

#endif
