/* Every allocation of the library goes through here. */
#ifndef NZ_BASE_MEMORY_H
#define NZ_BASE_MEMORY_H

#include "base/common.h"

/* Kernels load whole vectors, so they may read this far past the end of an array. */
enum { NZ_OVERREAD = 4 * NZ_LINE };

/* Returns a line-aligned array followed by NZ_OVERREAD zero bytes. Returns NULL if malloc fails, or
 * if filling the array would take more memory than the process has left. */
void *nz_alloc(size_t count, size_t size);
void *nz_alloc_zeroed(size_t count, size_t size);
void nz_free(void *memory);

/* Moves the first `used` elements into an array of `count`. On failure `memory` stays valid. */
void *nz_grow(void *memory, size_t used, size_t count, size_t size);

/* Whether the process could fill so many more bytes, beyond what is reserved. A few megabytes are
 * taken to fit without asking the system. */
bool nz_memory_fits(size_t bytes);

/* Linux grants memory that it does not have, and kills the process that goes on to fill it. So an
 * array is reserved from when it is allocated, and later checks count its unwritten part as taken.
 * nz_alloc does this itself; these calls are for arrays from elsewhere. The first returns false if
 * the array does not fit. Otherwise the second must follow before the array is freed. */
bool nz_reserve(void *memory, size_t bytes);
void nz_unreserve(void *memory, size_t bytes);

#endif
