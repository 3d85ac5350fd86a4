/* Z-values at full precision, as a tool for users. An index makes its own, shorter keys. The format
 * and the arrays have been checked, and nearz/morton.h says what each function does. */
#ifndef NZ_JOBS_MORTON_H
#define NZ_JOBS_MORTON_H

#include "base/common.h"

#include <nearz/morton.h>

NZ_INLINE size_t nz_morton_words(nearz_morton_format format) {
    return nz_ceil_div(format.dims * format.bits, 64);
}

nearz_status nz_morton_encode(nearz_morton_format format, const void *rows, size_t count,
                              uint64_t *keys);
nearz_status nz_morton_decode(nearz_morton_format format, const uint64_t *keys, size_t count,
                              void *rows);
nearz_status nz_morton_argsort(nearz_morton_format format, const void *rows, size_t count,
                               int64_t *order);

#endif
