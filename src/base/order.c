#include "base/order.h"

#include "base/memory.h"

#include <string.h>

enum { BUCKETS = 1 << NZ_RADIX_BITS, SLICE_ITEMS = 1 << 14, MAX_SLICES = 256 };

struct pass {
    const uint64_t *from;
    uint64_t *to;
    size_t count, slices;
    unsigned shift;
    uint64_t mask;
    uint32_t (*places)[BUCKETS]; /* per slice: first a histogram, then where each bucket goes */
    const uint32_t *starts;      /* of the buckets, where there are several slices */
};

static void count_slice(void *context, size_t slice, unsigned thread) {
    (void)thread;
    const struct pass pass = *(struct pass *)context;
    uint32_t *counts = memset(pass.places[slice], 0, (pass.mask + 1) * sizeof *counts);
    const size_t end = pass.count * (slice + 1) / pass.slices;
    for (size_t i = pass.count * slice / pass.slices; i < end; i++)
        counts[pass.from[i] >> pass.shift & pass.mask]++;
}

static void scatter_slice(void *context, size_t slice, unsigned thread) {
    (void)thread;
    const struct pass pass = *(struct pass *)context;
    uint32_t *places = pass.places[slice];
    const size_t end = pass.count * (slice + 1) / pass.slices;
    for (size_t i = pass.count * slice / pass.slices; i < end; i++)
        pass.to[places[pass.from[i] >> pass.shift & pass.mask]++] = pass.from[i];
}

/* Turns a histogram into the place where each bucket starts. */
static void accumulate(uint32_t *counts, size_t buckets) {
    uint32_t place = 0;
    for (size_t bucket = 0; bucket < buckets; bucket++) {
        const uint32_t count = counts[bucket];
        counts[bucket] = place;
        place += count;
    }
}

/* Within a bucket, each slice follows those before it. The slices' rows are read one at a time:
 * down a column, all the entries would fall in one set of the cache, which is fifty times slower.
 */
static void place_slices(const struct pass *pass, uint32_t *restrict starts) {
    const size_t buckets = pass->mask + 1;
    memset(starts, 0, buckets * sizeof *starts);
    for (size_t slice = 0; slice < pass->slices; slice++) {
        uint32_t *restrict row = pass->places[slice];
        for (size_t bucket = 0; bucket < buckets; bucket++) {
            const uint32_t count = row[bucket];
            row[bucket] = starts[bucket];
            starts[bucket] += count;
        }
    }
    accumulate(starts, buckets);
}

static void place_and_scatter_slice(void *context, size_t slice, unsigned thread) {
    const struct pass pass = *(struct pass *)context;
    for (size_t bucket = 0; bucket <= pass.mask; bucket++)
        pass.places[slice][bucket] += pass.starts[bucket];
    scatter_slice(context, slice, thread);
}

bool nz_radix_pass(struct nz_team team, const uint64_t *from, uint64_t *to, size_t count,
                   unsigned shift, unsigned bits) {
    uint32_t places[1][BUCKETS];
    struct pass pass = {from, NULL, count, 1, shift, nz_first_bits(bits), places, places[0]};
    pass.to = to;
    const size_t slices = nz_min(count / SLICE_ITEMS, nz_min(4 * (size_t)team.threads, MAX_SLICES));
    void *shared = team.threads > 1 && slices > 1 ? nz_alloc(slices, sizeof places) : NULL;
    if (!shared) {
        count_slice(&pass, 0, 0);
        accumulate(places[0], pass.mask + 1);
        scatter_slice(&pass, 0, 0);
        return true;
    }
    pass.slices = slices;
    pass.places = shared;
    bool done = nz_parallel(team, slices, count_slice, &pass);
    if (done) {
        place_slices(&pass, places[0]);
        done = nz_parallel(team, slices, place_and_scatter_slice, &pass);
    }
    nz_free(shared);
    return done;
}

/* Lomuto's partition without a branch. Returns how many items are below the pivot. */
static size_t partition(uint64_t *items, size_t count, uint64_t pivot) {
    size_t below = 0;
    for (size_t i = 0; i < count; i++) {
        const uint64_t item = items[i];
        items[i] = items[below];
        items[below] = item;
        below += item < pivot;
    }
    return below;
}

void nz_select(uint64_t *items, size_t count, size_t rank) {
    uint64_t state = count;
    while (count > 1 && rank > 0 && rank < count) {
        /* Sampled at random, so that no order of the input is slow; seeded, so that builds repeat.
         * The sample's own quantile leaves little on the wrong side. */
        enum { MOST = 63 };
        uint64_t sample[MOST];
        const size_t size = count > 4096 ? MOST : count > 128 ? 7 : 1;
        for (size_t i = 0; i < size; i++) {
            state = state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
            const uint64_t item = items[(state >> 32) * count >> 32];
            size_t place = i;
            for (; place > 0 && sample[place - 1] > item; place--)
                sample[place] = sample[place - 1];
            sample[place] = item;
        }
        const size_t below = partition(items, count, sample[rank * size / count]);
        if (below <= rank) {
            items += below;
            count -= below;
            rank -= below;
        } else {
            count = below;
        }
    }
}
