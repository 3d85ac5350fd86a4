/* Divides a worker's scratch memory into arrays. Running the same code on NULL memory gives the
 * size that it needs, so the two cannot disagree. */
#ifndef NZ_KERNELS_SCRATCH_H
#define NZ_KERNELS_SCRATCH_H

#include "base/common.h"

struct scratch {
    char *memory;
    size_t used;
};

/* Takes the next array, aligned to a cache line. */
NZ_INLINE void *carve(struct scratch *scratch, size_t count, size_t size) {
    char *part = scratch->memory ? scratch->memory + scratch->used : NULL;
    scratch->used += nz_round_up(count * size, NZ_LINE);
    return part;
}

#endif
