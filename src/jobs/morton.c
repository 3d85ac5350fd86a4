#include "jobs/morton.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/sort.h"

#include <string.h>

enum { BATCH = 128 };

/* Moves the bits of a number `dims` places apart, in steps that each split every run of bits in
 * two. masks[s] has the places of the bits while they are in runs of 2^s. */
struct spreader {
    size_t dims;
    unsigned steps;
    uint64_t masks[7];
};

static struct spreader make_spreader(size_t dims) {
    const size_t bits = nz_ceil_div(64, dims);
    struct spreader spreader = {dims, nz_bit_width(bits - 1), {0}};
    for (unsigned step = 0; step <= spreader.steps; step++) {
        const size_t run = (size_t)1 << step;
        for (size_t bit = 0; bit < bits; bit++)
            spreader.masks[step] |= UINT64_C(1) << (bit / run * run * dims + bit % run);
    }
    return spreader;
}

static void spread(const struct spreader *spreader, uint64_t values[BATCH]) {
    for (size_t i = 0; i < BATCH; i++)
        values[i] &= spreader->masks[spreader->steps];
    for (unsigned step = spreader->steps; step-- > 0;)
        for (size_t i = 0; i < BATCH; i++)
            values[i] =
                (values[i] | values[i] << ((spreader->dims - 1) << step)) & spreader->masks[step];
}

static void squeeze(const struct spreader *spreader, uint64_t values[BATCH]) {
    for (size_t i = 0; i < BATCH; i++)
        values[i] &= spreader->masks[0];
    for (unsigned step = 0; step < spreader->steps; step++)
        for (size_t i = 0; i < BATCH; i++)
            values[i] = (values[i] | values[i] >> ((spreader->dims - 1) << step)) &
                        spreader->masks[step + 1];
}

/* Where an axis's bits from `bit` on begin in a key; `next` is its first bit in a later word. */
struct stretch {
    size_t word;
    unsigned shift, next;
};

static struct stretch stretch_at(nearz_morton_format format, size_t axis, unsigned bit) {
    const size_t place = bit * format.dims + format.dims - 1 - axis;
    return (struct stretch){nz_morton_words(format) - 1 - place / 64, place % 64,
                            bit + (unsigned)nz_ceil_div(64 - place % 64, format.dims)};
}

static uint64_t ones(unsigned bits) {
    return UINT64_MAX >> (64 - bits);
}

static uint64_t top_bit(unsigned bits) {
    return UINT64_C(1) << (bits - 1);
}

static uint64_t infinity_bits(unsigned bytes) {
    return bytes == 2 ? 0x7c00 : bytes == 4 ? 0x7f800000 : UINT64_C(0x7ff) << 52;
}

/* From a coordinate's bits to an unsigned number in the same order. False if it has none. */
static bool to_ordinal(nearz_morton_format format, uint64_t *value) {
    const unsigned width = 8 * format.bytes;
    const uint64_t sign = top_bit(width);
    if (format.number == NEARZ_FLOATING) {
        const bool number = (*value & ~sign) <= infinity_bits(format.bytes);
        *value = (*value ^ (*value & sign ? ones(width) : sign)) >> (width - format.bits);
        return number;
    }
    if (format.number == NEARZ_SIGNED)
        *value = (*value ^ sign) - sign + top_bit(format.bits);
    return *value <= ones(format.bits);
}

/* The reverse. A float that was cut short comes back rounded towards zero. */
static bool from_ordinal(nearz_morton_format format, uint64_t *value) {
    const unsigned width = 8 * format.bytes;
    if (format.number == NEARZ_FLOATING) {
        const uint64_t sign = top_bit(format.bits);
        *value = (*value ^ (*value & sign ? sign : ones(format.bits))) << (width - format.bits);
        return true;
    }
    if (format.number == NEARZ_UNSIGNED)
        return *value <= ones(width);
    *value -= top_bit(format.bits);
    return *value + top_bit(width) <= ones(width);
}

/* Both architectures are little-endian. The sizes are spelled out so that the copies are inlined.
 */
static void copy_coordinate(void *to, const void *from, unsigned bytes) {
    if (bytes == 8)
        memcpy(to, from, 8);
    else if (bytes == 4)
        memcpy(to, from, 4);
    else if (bytes == 2)
        memcpy(to, from, 2);
    else
        memcpy(to, from, 1);
}

/* Returns the first row that has no key, or `count`. */
static size_t encode_batch(nearz_morton_format format, const struct spreader *spreader,
                           const char *rows, size_t count, uint64_t *keys) {
    const size_t words = nz_morton_words(format);
    memset(keys, 0, count * words * sizeof *keys);
    for (size_t axis = 0; axis < format.dims; axis++) {
        uint64_t values[BATCH] = {0};
        for (size_t i = 0; i < count; i++) {
            uint64_t value = 0;
            copy_coordinate(&value, rows + (i * format.dims + axis) * format.bytes, format.bytes);
            count = to_ordinal(format, &value) ? count : i;
            values[i] = value;
        }
        for (unsigned bit = 0; bit < format.bits;) {
            const struct stretch stretch = stretch_at(format, axis, bit);
            uint64_t parts[BATCH];
            for (size_t i = 0; i < BATCH; i++)
                parts[i] = values[i] >> bit;
            spread(spreader, parts);
            for (size_t i = 0; i < count; i++)
                keys[i * words + stretch.word] |= parts[i] << stretch.shift;
            bit = stretch.next;
        }
    }
    return count;
}

nearz_status nz_morton_encode(nearz_morton_format format, const void *rows, size_t count,
                              uint64_t *keys) {
    const struct spreader spreader = make_spreader(format.dims);
    for (size_t first = 0; first < count; first += BATCH) {
        const size_t size = nz_min(BATCH, count - first);
        const size_t good =
            encode_batch(format, &spreader, (const char *)rows + first * format.dims * format.bytes,
                         size, keys + first * nz_morton_words(format));
        if (good < size && format.number == NEARZ_FLOATING)
            return NZ_FAIL_AT(NEARZ_ERROR_VALUE, "coordinates", first + good, NZ_NO_COLUMN,
                              "has NaN");
        if (good < size)
            return NZ_FAIL_AT(NEARZ_ERROR_VALUE, "coordinates", first + good, NZ_NO_COLUMN,
                              "does not fit in %u %s bits", format.bits,
                              format.number == NEARZ_SIGNED ? "signed" : "unsigned");
    }
    return NEARZ_OK;
}

/* Returns the first row whose key does not fit the format, or `count`. */
static size_t decode_batch(nearz_morton_format format, const struct spreader *spreader,
                           const uint64_t *keys, size_t count, char *rows) {
    const size_t words = nz_morton_words(format);
    for (size_t i = 0; i < count; i++)
        count = keys[i * words] <= ones((format.dims * format.bits - 1) % 64 + 1) ? count : i;
    for (size_t axis = 0; axis < format.dims; axis++) {
        uint64_t values[BATCH] = {0};
        unsigned bit = 0;
        do {
            const struct stretch stretch = stretch_at(format, axis, bit);
            uint64_t parts[BATCH] = {0};
            for (size_t i = 0; i < count; i++)
                parts[i] = keys[i * words + stretch.word] >> stretch.shift;
            squeeze(spreader, parts);
            for (size_t i = 0; i < BATCH; i++)
                values[i] |= parts[i] << bit;
            bit = stretch.next;
        } while (bit < format.bits);
        for (size_t i = 0; i < count; i++) {
            count = from_ordinal(format, &values[i]) ? count : i;
            copy_coordinate(rows + (i * format.dims + axis) * format.bytes, &values[i],
                            format.bytes);
        }
    }
    return count;
}

nearz_status nz_morton_decode(nearz_morton_format format, const uint64_t *keys, size_t count,
                              void *rows) {
    const struct spreader spreader = make_spreader(format.dims);
    for (size_t first = 0; first < count; first += BATCH) {
        const size_t size = nz_min(BATCH, count - first);
        const size_t good = decode_batch(format, &spreader, keys + first * nz_morton_words(format),
                                         size, (char *)rows + first * format.dims * format.bytes);
        if (good < size)
            return NZ_FAIL_AT(NEARZ_ERROR_VALUE, "keys", first + good, NZ_NO_COLUMN,
                              "does not fit the dimensions, bits and type");
    }
    return NEARZ_OK;
}

nearz_status nz_morton_argsort(nearz_morton_format format, const void *rows, size_t count,
                               int64_t *order) {
    if (count > NEARZ_MAX_POINTS)
        return NZ_FAIL(NEARZ_ERROR_LIMIT, "%zu rows are too many; the limit is %d", count,
                       NEARZ_MAX_POINTS);
    struct nz_monitor monitor;
    nz_monitor_start(&monitor, NULL, NULL, count);
    uint64_t *keys = nz_alloc(count, nz_morton_words(format) * sizeof *keys);
    nearz_status status = keys ? nz_morton_encode(format, rows, count, keys) : nz_out_of_memory();
    const struct nz_team team = {nz_threads_for(0, 8 * count), &monitor};
    if (!status && !nz_argsort(team, keys, nz_morton_words(format), count, (uint64_t *)order))
        status = nz_out_of_memory();
    nz_free(keys);
    return status;
}
