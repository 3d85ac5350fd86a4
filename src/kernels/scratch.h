/* Divides a worker's scratch memory. The same code measures it, by carving from NULL. */
#ifndef NZ_SCRATCH_H
#define NZ_SCRATCH_H

#include "base/common.h"

struct scratch {
    char *memory;
    size_t used;
};

NZ_INLINE void *carve(struct scratch *scratch, size_t count, size_t size) {
    char *part = scratch->memory ? scratch->memory + scratch->used : NULL;
    scratch->used += nz_round_up(count * size, NZ_LINE);
    return part;
}

#endif
