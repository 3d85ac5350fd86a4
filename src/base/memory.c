#include "base/memory.h"

#include "base/os.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* Smaller arrays are not checked, since a check would add over a hundredth to their use. */
    UNCHECKED_BYTES = 8 << 20,
    /* What a check leaves for page tables, stacks and unchecked arrays: a fixed amount and a share.
     * More would refuse work that fits, and less would risk the process. */
    HEADROOM_BYTES = 3 * UNCHECKED_BYTES,
    HEADROOM_SHARE = 256,
    /* A check takes about 0.1 ms, which would slow a build on many threads. So it also covers the
     * next arrays, up to a share of what it found free, for less time than filling the rest takes.
     */
    ALLOWANCE_SHARE = 64,
    ALLOWANCE_NANOSECONDS = 50 * 1000 * 1000,
    /* With more large arrays than this, some are forgotten. Nearly all have long been filled. */
    RESERVATIONS = 256,
};

/* There is no lock, so a fork cannot leave one held. A race makes one estimate a little wrong. */
static struct reservation {
    _Atomic(const void *) memory; /* NULL in a free slot */
    atomic_size_t bytes;
    atomic_size_t unbacked; /* when last measured; it only falls */
} reservations[RESERVATIONS];

/* The reserved bytes that have yet to be filled. Unless they are `measured` again, which looks at
 * each page, this is an upper bound. */
static size_t reserved_bytes(bool measured) {
    size_t sum = 0;
    for (struct reservation *each = reservations; each < reservations + RESERVATIONS; each++) {
        const void *memory = each->memory;
        if (memory && measured && each->unbacked)
            each->unbacked = nz_unbacked_bytes(memory, each->bytes);
        sum += memory ? each->unbacked : 0;
    }
    return sum;
}

/* What may still be allocated without asking the system again, and until when. */
static _Atomic ptrdiff_t allowance;
static _Atomic uint64_t allowance_end;

static bool is_allowed(size_t bytes) {
    return nz_now() < allowance_end && bytes <= PTRDIFF_MAX / 2 && allowance >= (ptrdiff_t)bytes &&
           atomic_fetch_sub(&allowance, (ptrdiff_t)bytes) >= (ptrdiff_t)bytes;
}

/* Whether all that is reserved fits, with `more` bytes besides. */
static bool reservations_fit(size_t more) {
    size_t bytes = nz_free_bytes();
    bytes -= nz_min(bytes, HEADROOM_BYTES + bytes / HEADROOM_SHARE);
    size_t needed = reserved_bytes(false);
    if (more <= bytes && needed > bytes - more)
        needed = reserved_bytes(true);
    const bool fits = more <= bytes && needed <= bytes - more;
    allowance = fits ? (ptrdiff_t)((bytes - more - needed) / ALLOWANCE_SHARE) : 0;
    allowance_end = nz_now() + ALLOWANCE_NANOSECONDS;
    return fits;
}

bool nz_memory_fits(size_t bytes) {
    return bytes < UNCHECKED_BYTES || is_allowed(bytes) || reservations_fit(bytes);
}

/* Changes the first slot that holds `from`, and returns it, or NULL if there is none. */
static struct reservation *swap_slot(const void *from, const void *to) {
    for (struct reservation *each = reservations; each < reservations + RESERVATIONS; each++) {
        const void *expected = from;
        if (each->memory == from && atomic_compare_exchange_strong(&each->memory, &expected, to))
            return each;
    }
    return NULL;
}

bool nz_reserve(void *memory, size_t bytes) {
    static atomic_size_t evictions;
    if (bytes < UNCHECKED_BYTES)
        return true;
    struct reservation *slot = swap_slot(NULL, memory);
    if (!slot) {
        slot = &reservations[evictions++ % RESERVATIONS];
        slot->memory = memory;
    }
    slot->unbacked = slot->bytes = bytes;
    if (is_allowed(bytes) || reservations_fit(0))
        return true;
    nz_unreserve(memory, bytes);
    return false;
}

void nz_unreserve(void *memory, size_t bytes) {
    if (bytes >= UNCHECKED_BYTES)
        (void)swap_slot(memory, NULL);
}

/* This lies just before each array. */
struct header {
    void *allocation;
    size_t bytes;
};

void *nz_alloc(size_t count, size_t size) {
    const size_t bytes = nz_times(count, size);
    if (bytes > PTRDIFF_MAX / 2)
        return NULL;
    /* Aligned by hand: glibc recycles malloc's memory far better than memalign's. */
    char *allocation = malloc(sizeof(struct header) + NZ_LINE + bytes + NZ_OVERREAD);
    if (!allocation)
        return NULL;
    char *memory = allocation + sizeof(struct header);
    memory += -(uintptr_t)memory % NZ_LINE;
    if (!nz_reserve(memory, bytes)) {
        free(allocation);
        return NULL;
    }
    nz_prefer_huge_pages(memory, bytes);
    ((struct header *)memory)[-1] = (struct header){allocation, bytes};
    memset(memory + bytes, 0, NZ_OVERREAD);
    return memory;
}

void *nz_alloc_zeroed(size_t count, size_t size) {
    void *memory = nz_alloc(count, size);
    return memory ? memset(memory, 0, count * size) : NULL;
}

void nz_free(void *memory) {
    if (!memory)
        return;
    const struct header header = ((struct header *)memory)[-1];
    nz_unreserve(memory, header.bytes);
    free(header.allocation);
}

void *nz_grow(void *memory, size_t used, size_t count, size_t size) {
    void *larger = nz_alloc(count, size);
    if (larger && memory) {
        memcpy(larger, memory, used * size);
        nz_free(memory);
    }
    return larger;
}
