/* These work on bits alone, so the floating-point mode does not matter to them. */
#include "jobs/morton.h"

#include "base/error.h"

static nearz_status check_format(nearz_morton_format format, const void *from, size_t count,
                                 const void *to) {
    const bool floating = format.number == NEARZ_FLOATING;
    if (format.number < NEARZ_UNSIGNED || format.number > NEARZ_FLOATING || format.bytes > 8 ||
        nz_bit_count(format.bytes) != 1 || (floating && format.bytes == 1))
        return NZ_FAIL(
            NEARZ_ERROR_ARGUMENT,
            "coordinates must be integers of 1, 2, 4 or 8 bytes, or floats of 2, 4 or 8");
    if (format.dims == 0 || format.dims > NEARZ_MAX_DIMS)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT,
                       "coordinates must have from 1 to %d dimensions, not %zu", NEARZ_MAX_DIMS,
                       format.dims);
    const unsigned most = floating ? 8 * format.bytes : 64;
    if (format.bits == 0 || format.bits > most)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "bits must be from 1 to %u, not %u", most,
                       format.bits);
    if (count && (!from || !to))
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "the arrays must not be NULL");
    return NEARZ_OK;
}

size_t nearz_morton_words(nearz_morton_format format) {
    return nz_morton_words(format);
}

nearz_status nearz_morton_encode(nearz_morton_format format, const void *rows, size_t count,
                                 uint64_t *keys) {
    const nearz_status status = check_format(format, rows, count, keys);
    return status ? status : nz_morton_encode(format, rows, count, keys);
}

nearz_status nearz_morton_decode(nearz_morton_format format, const uint64_t *keys, size_t count,
                                 void *rows) {
    const nearz_status status = check_format(format, keys, count, rows);
    return status ? status : nz_morton_decode(format, keys, count, rows);
}

nearz_status nearz_morton_argsort(nearz_morton_format format, const void *rows, size_t count,
                                  int64_t *order) {
    const nearz_status status = check_format(format, rows, count, order);
    return status ? status : nz_morton_argsort(format, rows, count, order);
}
