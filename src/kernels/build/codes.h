/* Chooses how a flat cloud is coded, from samples, and codes it. No choice can change an answer. */
#ifndef NZ_KERNELS_BUILD_CODES_H
#define NZ_KERNELS_BUILD_CODES_H

#include "kernels/scan/codes.h"

enum { CENTRE_SAMPLES = 31, TRIAL_POINTS = 512 };

struct coder {
    real *block, *row;
    struct code_block *coded;
    vreal (*distances)[BLOCK_VECTORS];
};

NZ_INLINE size_t coder_carve(struct coder *coder, size_t dims, void *memory) {
    struct scratch scratch = {memory, 0};
    coder->block = block_carve(&scratch, dims);
    coder->row = carve(&scratch, dims, sizeof(real));
    coder->coded = carve(&scratch, 1, code_block_bytes(dims, 8));
    coder->distances = carve(&scratch, TRIAL_POINTS, sizeof *coder->distances);
    return scratch.used;
}

static size_t codes_scratch(size_t dims) {
    struct coder coder;
    return coder_carve(&coder, dims, NULL);
}

/* Medians, which outliers do not move. */
static void find_centre(const struct nz_cloud *flat) {
    for (size_t axis = 0; axis < flat->dims; axis += LANES) {
        vreal sorted[CENTRE_SAMPLES];
        for (size_t i = 0; i < CENTRE_SAMPLES; i++) {
            const size_t id = (2 * i + 1) * flat->count / (2 * (size_t)CENTRE_SAMPLES);
            vreal value = v_load((const real *)flat->coords + id * flat->dims + axis);
            if (flat->norms)
                value /= (real)flat->norms[id];
            for (size_t rank = 0; rank < i; rank++) {
                const vreal lesser = v_min(sorted[rank], value);
                value = v_max(sorted[rank], value);
                sorted[rank] = lesser;
            }
            sorted[i] = value;
        }
        for (size_t i = 0; i < nz_min(LANES, flat->dims - axis); i++)
            flat->codes.centre[axis + i] = sorted[CENTRE_SAMPLES / 2][i];
    }
}

/* A power of two that brings a typical row of the block near 1. */
static double find_scale(const struct nz_cloud *flat, const real *block) {
    real largest[BLOCK] = {0};
    for (size_t axis = 0; axis < flat->dims; axis++) {
        for (size_t i = 0; i < BLOCK; i += LANES) {
            const vreal offset = v_load(block + axis * BLOCK + i) - (real)flat->codes.centre[axis];
            v_store(largest + i, v_max(v_load(largest + i), v_abs(offset)));
        }
    }
    int exponents = 0;
    int rows = 0;
    for (size_t i = 0; i < BLOCK; i++) {
        exponents += largest[i] > REAL_MIN ? ilogb(largest[i]) : 0;
        rows += largest[i] > REAL_MIN;
    }
    return ldexp(1, rows ? -exponents / rows : 0);
}

#ifdef HAS_DOT8
/* Bytes halve the filter's work but widen its margin. They pay if, beyond each sample's nearest
 * neighbour, that margin takes in no more than about one point in a hundred, or a few where
 * rows are so long that parking survivors saves much. */
static bool bytes_suffice(const struct nz_cloud *flat, const struct coder *coder) {
    int32_t sums[BLOCK];
    encode_block(flat, coder->block, true, coder->coded, sums);
    const size_t count = nz_min(TRIAL_POINTS, flat->count / 4);
    for (size_t i = 0; i < count; i++) {
        load_row(flat, (2 * i + 1) * flat->count / (2 * count), coder->row);
        measure(euclidean(flat->dims), query_lanes(coder->block, BLOCK), query_one(coder->row, 1),
                BLOCK_VECTORS, coder->distances[i]);
    }
    size_t extra = 0;
    for (size_t v = 0; v < BLOCK_VECTORS; v++) {
        vreal nearest = v_splat(REAL_MAX);
        for (size_t i = 0; i < count; i++) {
            const vreal distance = coder->distances[i][v];
            nearest = v_min(nearest, v_keep(~v_le(distance, v_splat(0)), distance, REAL_MAX));
        }
        vreal reach = v_sqrt(nearest);
        for (size_t i = 0; i < LANES; i++)
            reach[i] += (real)(2 * coder->coded->errors[v * LANES + i] / flat->codes.scale);
        for (size_t i = 0; i < count; i++)
            extra += nz_bit_count(v_le(coder->distances[i][v], reach * reach) &
                                  ~v_le(coder->distances[i][v], nearest));
    }
    return extra * 100 <= count * BLOCK * nz_min(flat->dims / 256 + 1, 4);
}
#endif

static void plan_codes(struct nz_cloud *flat, void *scratch) {
    struct coder coder;
    coder_carve(&coder, flat->dims, scratch);
    uint32_t ids[BLOCK];
    load_block(flat, 0, flat->count / BLOCK, ids, coder.block);
    find_centre(flat);
    flat->codes.scale = find_scale(flat, coder.block);
    flat->codes.bits = 16;
#ifdef HAS_DOT8
    flat->codes.bits = 8;
    if (!bytes_suffice(flat, &coder))
        flat->codes.bits = 16;
#endif
    flat->codes.bytes =
        nz_ceil_div(flat->capacity, BLOCK) * code_block_bytes(flat->dims, flat->codes.bits);
}

static void fill_codes(const struct nz_cloud *flat, size_t begin, size_t end, void *scratch) {
    struct coder coder;
    coder_carve(&coder, flat->dims, scratch);
    for (; begin < end; begin += BLOCK) {
        uint32_t ids[BLOCK];
        int32_t sums[BLOCK];
        load_block(flat, begin, 1, ids, coder.block);
        encode_block(flat, coder.block, false,
                     code_block_at(flat->codes.blocks, flat->dims, flat->codes.bits, begin), sums);
    }
}

#endif
