/* What builders read from the input rows: bounds and sort keys. */
#ifndef NZ_KERNELS_BUILD_KEYS_H
#define NZ_KERNELS_BUILD_KEYS_H

#include "kernels/build.h"
#include "simd/simd.h"

#include <math.h>

enum { KEY_BATCH = 64 };

/* Values of at least this magnitude, and 0, are multiples of a number whose square is normal. */
#if NZ_REAL_BITS == 64
#define LEAST_ORDINARY 0x1p-458
#else
#define LEAST_ORDINARY 0x1p-39F
#endif

static size_t first_beyond(const void *data, size_t count, double bound, bool *tiny) {
    const coord *values = data;
    const vreal most = v_splat((real)bound);
    vreal least = v_splat(1); /* of the magnitudes other than 0 */
    size_t i = 0;
    for (; i + LANES <= count; i += LANES) {
        const vreal magnitudes = v_abs(v_load(values + i));
        if (v_le(magnitudes, most) != nz_first_bits(LANES))
            break;
        least = v_min(least, v_select((vbits)(magnitudes == 0), v_splat(1), magnitudes));
    }
    bool found = v_least(least) < LEAST_ORDINARY;
    for (; i < count && fabs(values[i]) <= most[0]; i++)
        found |= values[i] != 0 && fabs(values[i]) < LEAST_ORDINARY;
    *tiny |= found;
    return i;
}

NZ_INLINE const coord *row_of(const struct nz_rows *rows, size_t row) {
    return (const coord *)rows->data + row * rows->dims;
}

/* Covers `width` axes from `axis` on, with their bounds in registers. */
NZ_INLINE void enclose_axes(const struct nz_rows *rows, const uint64_t *items, size_t count,
                            size_t axis, const size_t width, double *box) {
    coord low[4];
    coord high[4];
    for (size_t a = 0; a < width; a++) {
        low[a] = (coord)box[axis + a];
        high[a] = (coord)box[rows->dims + axis + a];
    }
    for (size_t i = 0; i < count; i++) {
        const coord *row = row_of(rows, (uint32_t)items[i]) + axis;
        for (size_t a = 0; a < width; a++) {
            low[a] = low[a] < row[a] ? low[a] : row[a];
            high[a] = high[a] > row[a] ? high[a] : row[a];
        }
    }
    for (size_t a = 0; a < width; a++) {
        box[axis + a] = low[a];
        box[rows->dims + axis + a] = high[a];
    }
}

static void enclose_items(const struct nz_rows *rows, const uint64_t *items, size_t count,
                          double *box) {
    for (size_t done = 0; done < count; done += KEY_BATCH) {
        const size_t size = nz_min(KEY_BATCH, count - done);
        size_t axis = 0;
        for (; axis + 4 <= rows->dims; axis += 4)
            enclose_axes(rows, items + done, size, axis, 4, box);
        if (rows->dims - axis == 3)
            enclose_axes(rows, items + done, size, axis, 3, box);
        else if (rows->dims - axis == 2)
            enclose_axes(rows, items + done, size, axis, 2, box);
        else if (rows->dims - axis == 1)
            enclose_axes(rows, items + done, size, axis, 1, box);
    }
}

NZ_INLINE void widen_axis(double *box, size_t dims, size_t axis, double low, double high) {
    box[axis] = box[axis] < low ? box[axis] : low;
    box[dims + axis] = box[dims + axis] > high ? box[dims + axis] : high;
}

/* LANES consecutive rows are exactly `dims` vectors, so each lane of each sees one axis only. */
static void enclose_run(const coord *values, size_t dims, size_t count, double *box) {
    enum { MOST_GROUPS = 256 }; /* read `dims` times over, so they should stay in cache */
    while (dims < LANES * 2 && count >= LANES) {
        const size_t groups = nz_min(count / LANES, MOST_GROUPS);
        for (size_t v = 0, axis = 0; v < dims; v++) {
            vreal low = v_load(values + v * LANES);
            vreal high = low;
            for (size_t group = 1; group < groups; group++) {
                const vreal value = v_load(values + (group * dims + v) * LANES);
                low = v_min(low, value);
                high = v_max(high, value);
            }
            for (size_t lane = 0; lane < LANES; lane++, axis = axis + 1 < dims ? axis + 1 : 0)
                widen_axis(box, dims, axis, low[lane], high[lane]);
        }
        values += groups * LANES * dims;
        count -= groups * LANES;
    }
    for (size_t i = 0; i < count; i++, values += dims)
        for (size_t axis = 0; axis < dims; axis++)
            widen_axis(box, dims, axis, values[axis], values[axis]);
}

static void enclose(const struct nz_rows *rows, const uint64_t *items, size_t first, size_t count,
                    double *box) {
    if (items)
        enclose_items(rows, items, count, box);
    else
        enclose_run(row_of(rows, first), rows->dims, count, box);
}

static void curve_keys(const struct nz_rows *rows, const uint64_t *items, size_t first,
                       size_t count, const struct nz_key_plan *plan, uint64_t *keyed) {

    enum { VECTORS = KEY_BATCH / INT_LANES };
    for (size_t done = 0; done < count; done += KEY_BATCH) {
        const size_t size = nz_min(KEY_BATCH, count - done);
        uint32_t ids[KEY_BATCH];
        for (size_t i = 0; i < size; i++)
            ids[i] = items ? (uint32_t)items[done + i] : (uint32_t)(first + done + i);
        for (size_t i = size; i < KEY_BATCH; i++)
            ids[i] = ids[0];

        /* Long rows are out of cache, and the loop below reads them one axis at a time. */
        const size_t row_bytes = rows->dims * sizeof(coord);
        for (size_t i = 0; row_bytes > NZ_LINE && i < size; i++)
            for (size_t a = 0; a < plan->axis_count; a++)
                __builtin_prefetch(row_of(rows, ids[i]) + plan->axes[a].axis);

        _Alignas(NZ_LINE) int32_t cells[NZ_KEY_BITS][KEY_BATCH];
        for (size_t a = 0; a < plan->axis_count; a++) {
            const coord *column = (const coord *)rows->data + plan->axes[a].axis;
            const double low = plan->axes[a].low;
            const double scale = plan->axes[a].scale;
            for (size_t i = 0; i < KEY_BATCH; i++)
                cells[a][i] = (int32_t)((column[ids[i] * rows->dims] - low) * scale);
        }

        vword keys[VECTORS] = {{0}};
        for (size_t bit = 0; bit < NZ_KEY_BITS; bit++) {
            NZ_UNROLL
            for (size_t v = 0; v < VECTORS; v++) {
                vword cell;
                memcpy(&cell, cells[plan->source_axis[bit]] + v * INT_LANES, sizeof cell);
                keys[v] = (keys[v] + keys[v]) | (cell >> plan->source_bit[bit] & 1);
            }
        }
        uint32_t words[KEY_BATCH];
        memcpy(words, keys, sizeof words);
        for (size_t i = 0; i < size; i++)
            keyed[done + i] = (uint64_t)words[i] << 32 | ids[i];
    }
}

static void axis_keys(const struct nz_rows *rows, uint64_t *items, size_t count, size_t axis,
                      double centre) {
    for (size_t i = 0; i < count; i++) {
        const uint32_t id = (uint32_t)items[i];
        const double offset = row_of(rows, id)[axis] - centre + 0.0;
        uint64_t bits = 0;
        memcpy(&bits, &offset, sizeof bits);
        uint32_t key = (uint32_t)(bits >> 32);
        key ^= (0U - (key >> 31)) | UINT32_C(1) << 31; /* Floats now order as integers. */
        items[i] = (uint64_t)key << 32 | id;
    }
}

#endif
