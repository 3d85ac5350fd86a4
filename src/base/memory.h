/* Every allocation of the library goes through here. */
#ifndef NZ_BASE_MEMORY_H
#define NZ_BASE_MEMORY_H

#include "base/common.h"

/* Kernels load whole vectors, so they may read this far past the end of an array. */
enum { NZ_OVERREAD = 4 * NZ_LINE };

/* Returns a line-aligned array followed by NZ_OVERREAD zero bytes, or NULL. */
void *nz_alloc(size_t count, size_t size);
void *nz_alloc_zeroed(size_t count, size_t size);
void nz_free(void *memory);

/* Moves the first `used` elements into an array of `count`. On failure `memory` stays valid. */
void *nz_grow(void *memory, size_t used, size_t count, size_t size);

#endif
