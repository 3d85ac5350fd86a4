/* Chooses how a flat cloud is coded, from samples, and codes it. No choice can change an answer. */
#ifndef NZ_KERNELS_BUILD_CODES_H
#define NZ_KERNELS_BUILD_CODES_H

#include "kernels/scan/bytes.h"

enum { CENTRE_SAMPLES = 31, TRIAL_POINTS = 512 };

struct coder {
    real *block, *row;
    struct code_block *coded;
    vreal (*distances)[BLOCK_VECTORS];
    real *lengths;
};

NZ_INLINE size_t coder_carve(struct coder *coder, size_t dims, void *memory) {
    struct scratch scratch = {memory, 0};
    coder->block = block_carve(&scratch, dims);
    coder->row = carve(&scratch, dims + LANES, sizeof(real));
    coder->coded = carve(&scratch, 1, code_block_bytes(dims, NZ_CODES_8));
    coder->distances = carve(&scratch, TRIAL_POINTS, sizeof *coder->distances);
    coder->lengths = carve(&scratch, TRIAL_POINTS, sizeof *coder->lengths);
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
            vreal value = load_axes(flat, id, axis);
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

static real length_of(const real *row, size_t dims) {
    vreal squares = {0};
    for (size_t axis = 0; axis < dims; axis += LANES) {
        const vreal values =
            v_keep(nz_first_bits(nz_min(dims - axis, LANES)), v_load(row + axis), 0);
        squares += values * values;
    }
    real sum = 0;
    for (size_t i = 0; i < LANES; i++)
        sum += squares[i];
    return (real)sqrt(sum);
}

/* Counts the trial's points that are beyond the nearest, but within the margin of it, for one
 * vector of the sample. */
static size_t count_in_margin(const struct nz_cloud *flat, const struct coder *coder, size_t count,
                              size_t v) {
    const bool products = flat->codes.products;
    vreal nearest = v_splat(REAL_MAX);
    for (size_t i = 0; i < count; i++) {
        const vreal distance = coder->distances[i][v];
        nearest = v_min(nearest, v_keep(products ? UINT32_MAX : ~v_le(distance, v_splat(0)),
                                        distance, REAL_MAX));
    }
    vreal error = {0};
    for (size_t i = 0; i < LANES; i++)
        error[i] = (real)(coder->coded->errors[v * LANES + i] / flat->codes.scale);
    const vreal reach = products ? nearest : v_sqrt(nearest) + 2 * error;
    const real error_per_length = sqrtf(2 * typical_error(flat));
    size_t extra = 0;
    for (size_t i = 0; i < count; i++) {
        const vreal limit =
            products ? reach + error * (error_per_length * coder->lengths[i]) : reach * reach;
        extra += nz_bit_count(v_le(coder->distances[i][v], limit) &
                              ~v_le(coder->distances[i][v], nearest));
    }
    return extra;
}

/* Bytes halve the filter's work but widen its margin. They pay if, beyond each sample's nearest
 * neighbour, that margin takes in no more than about one point in a hundred, or a few where rows
 * are long. For float16 they also save coding the rows in each search. */
static bool bytes_suffice(const struct nz_cloud *flat, const struct coder *coder) {
    encode_block(flat, coder->block, BLOCK, 0, coder->coded);
    const size_t count = nz_min(TRIAL_POINTS, flat->count / 4);
    for (size_t i = 0; i < count; i++) {
        load_row(flat, (2 * i + 1) * flat->count / (2 * count), coder->row);
        measure_lanes(flat, coder->row, coder->block, BLOCK, BLOCK_VECTORS, coder->distances[i]);
        coder->lengths[i] = flat->codes.products ? length_of(coder->row, flat->dims) : 0;
    }
    size_t extra = 0;
    for (size_t v = 0; v < BLOCK_VECTORS; v++)
        extra += count_in_margin(flat, coder, count, v);
    const size_t percent =
        nz_min(flat->dims / 256 + 1, 4) * (flat->row_type == NEARZ_FLOAT16 ? 2 : 1);
    return extra * 100 <= count * BLOCK * percent;
}

/* Euclidean distances do not depend on the centre, and their test is sharpest with short rows. */
static void plan_for_byte_rows(struct nz_cloud *flat, const real *block) {
    struct nz_codes *codes = &flat->codes;
    if (!codes->products && !flat->norms) {
        real low = block[0];
        real high = block[0];
        for (size_t i = 0; i < flat->dims * BLOCK; i++) {
            low = block[i] < low ? block[i] : low;
            high = block[i] > high ? block[i] : high;
        }
        for (size_t axis = 0; axis < flat->dims; axis++)
            codes->centre[axis] = ceil(((double)low + high) / 2);
    }
    codes->scale = 1;
    codes->coding = shortest_coding() == NZ_CODES_8 ? NZ_CODES_8 : NZ_CODES_16;
    codes->bias = codes->coding == NZ_CODES_8 ? (int)centre_byte(flat) + DOT8_SHIFT : 0;
}

static void plan_codes(struct nz_cloud *flat, void *scratch) {
    struct nz_codes *codes = &flat->codes;
    struct coder coder;
    coder_carve(&coder, flat->dims, scratch);
    uint32_t rows[BLOCK];
    load_block(flat, 0, flat->count / BLOCK, rows, coder.block);
    memset(codes->centre, 0, flat->dims * sizeof *codes->centre);
    if (has_byte_rows(flat)) {
        plan_for_byte_rows(flat, coder.block);
        return;
    }
    if (!codes->products)
        find_centre(flat);
    codes->scale = find_scale(flat, coder.block);
    codes->coding = shortest_coding();
    if (codes->coding != NZ_CODES_16 && !bytes_suffice(flat, &coder))
        codes->coding = NZ_CODES_16;
    codes->bias = codes->coding == NZ_CODES_8   ? 128 + DOT8_SHIFT
                  : codes->coding == NZ_CODES_7 ? LARGEST_CODE_7
                                                : 0;
}

static size_t codes_bytes(const struct nz_cloud *flat) {
    return nz_ceil_div(flat->capacity, BLOCK) * code_block_bytes(flat->dims, flat->codes.coding);
}

static void fill_codes(const struct nz_cloud *flat, size_t begin, size_t end, void *scratch) {
    struct coder coder;
    coder_carve(&coder, flat->dims, scratch);
    for (; begin < end; begin += BLOCK) {
        uint32_t rows[BLOCK];
        load_block(flat, begin, 1, rows, coder.block);
        encode_block(flat, coder.block, BLOCK, flat->codes.bias, stored_codes(flat, begin));
    }
}

/* The values need not be padded. */
static void widen_values(const void *values, nearz_type type, size_t count, void *to) {
    real *reals = to;
    size_t at = 0;
    for (; at + 16 <= count; at += LANES)
        v_store(reals + at, v_load_values(values, type, at));
    for (; at < count; at++)
        reals[at] = (real)nz_read_value(values, type, at);
}

#endif
