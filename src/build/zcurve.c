/* Cuts at the boundaries of Z-value prefixes.
 *
 * The radix sort runs from the top digit down and only where a cut needs it, so it stops once a
 * cell fits in a leaf. A crowded cell whose keys are all equal is keyed again inside its own box.
 */
#include "base/order.h"
#include "build/cut.h"

#include <math.h>

enum {
    /* Data with more scales than this, or a deeper tree, is cheaper to finish by medians. */
    MOST_KEYINGS = 4,
    MOST_DEPTH = NZ_MAX_DEPTH - 32,
    KEYING_STEP = 8192,
};

struct keying {
    const struct nz_source *source;
    uint64_t *items;
    size_t count;
    bool first;
    struct nz_key_plan plan;
};

static void key_part(void *context, size_t part, unsigned thread) {
    (void)thread;
    const struct keying *keying = context;
    const size_t begin = part * KEYING_STEP;
    uint64_t *items = keying->items + begin;
    keying->source->kernels->curve_keys(&keying->source->rows, keying->first ? NULL : items, begin,
                                        nz_min(KEYING_STEP, keying->count - begin), &keying->plan,
                                        items);
}

/* Returns false on failure, or if the rule has changed. */
static bool key_range(const struct nz_cutter *cutter, struct nz_range *range) {
    struct keying keying;
    keying.source = &cutter->source;
    keying.items = nz_range_items(cutter, range);
    keying.count = range->count;
    keying.first = range->rule == NZ_RULE_UNKEYED;
    if (!keying.first && !nz_box_of_items(&cutter->source, keying.items, range->count, cutter->box))
        return false;
    if (!nz_plan_keys(cutter->box, cutter->source.rows.dims, &keying.plan)) {
        for (size_t i = 0; keying.first && i < range->count; i++)
            keying.items[i] = i;
        range->rule = NZ_RULE_EQUAL;
        return false;
    }
    if (range->keyings++ == MOST_KEYINGS) {
        range->rule = NZ_RULE_MEDIAN;
        return false;
    }
    range->rule = NZ_RULE_CURVE;
    range->sorted = 64;
    return nz_parallel(cutter->source.team, nz_ceil_div(range->count, KEYING_STEP), key_part,
                       &keying);
}

/* One past the highest bit in which the items differ. */
static unsigned differing_bits(const uint64_t *items, size_t count) {
    uint64_t differences = 0;
    for (size_t i = 1; i < count; i++)
        differences |= items[i] ^ items[0];
    return nz_bit_width(differences);
}

/* Sorts on one more digit, whose top bit is not the same throughout. */
static bool sort_further(const struct nz_cutter *cutter, struct nz_range *range) {
    const uint64_t *from = nz_range_items(cutter, range);
    unsigned top = range->rule == NZ_RULE_UNKEYED ? 0 : differing_bits(from, range->count);
    if (top <= 32) {
        if (!key_range(cutter, range))
            return false;
        top = 64;
    }
    const unsigned bits =
        (unsigned)nz_min(nz_min(nz_bit_width(range->count) - 2, NZ_RADIX_BITS), top - 32);
    range->sorted = (uint8_t)(top - bits);
    range->side ^= 1;
    return nz_radix_pass(cutter->source.team, from, nz_range_items(cutter, range), range->count,
                         range->sorted, bits);
}

static unsigned bits_between_ends(const struct nz_cutter *cutter, const struct nz_range *range) {
    const uint64_t *items = nz_range_items(cutter, range);
    return nz_bit_width(items[0] ^ items[range->count - 1]);
}

size_t nz_cut_curve(const struct nz_cutter *cutter, struct nz_range *range) {
    if (range->depth >= MOST_DEPTH) {
        range->rule = NZ_RULE_MEDIAN;
        return 0;
    }
    if (range->rule == NZ_RULE_UNKEYED || bits_between_ends(cutter, range) <= range->sorted)
        if (!sort_further(cutter, range))
            return 0;
    const uint64_t *items = nz_range_items(cutter, range);
    const uint64_t bit = UINT64_C(1) << nz_bit_width((items[0] ^ items[range->count - 1]) >> 1);
    size_t last_clear = 0;
    for (size_t left = range->count; left > 1; left -= left / 2)
        last_clear += items[last_clear + left / 2] & bit ? 0 : left / 2;
    return last_clear + 1;
}
