#include "base/memory.h"

#include "base/system.h"

#include <stdlib.h>
#include <string.h>

void *nz_alloc(size_t count, size_t size) {
    const size_t bytes = nz_times(count, size);
    if (bytes > PTRDIFF_MAX / 2)
        return NULL;
    /* Aligned by hand: glibc recycles malloc's memory far better than memalign's. */
    char *allocation = malloc(NZ_LINE + bytes + NZ_OVERREAD);
    if (!allocation)
        return NULL;
    const size_t skip = NZ_LINE - (uintptr_t)allocation % NZ_LINE;
    char *memory = allocation + skip;
    nz_prefer_huge_pages(memory, bytes);
    memory[-1] = (char)skip;
    memset(memory + bytes, 0, NZ_OVERREAD);
    return memory;
}

void *nz_alloc_zeroed(size_t count, size_t size) {
    void *memory = nz_alloc(count, size);
    return memory ? memset(memory, 0, count * size) : NULL;
}

void nz_free(void *memory) {
    if (memory)
        free((char *)memory - ((char *)memory)[-1]);
}

void *nz_grow(void *memory, size_t used, size_t count, size_t size) {
    void *larger = nz_alloc(count, size);
    if (larger && memory) {
        memcpy(larger, memory, used * size);
        nz_free(memory);
    }
    return larger;
}
