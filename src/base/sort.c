#include "base/sort.h"

#include "base/memory.h"
#include "base/order.h"

#include <string.h>

enum { FEW = 24 };

static void insertion_sort(uint64_t *values, size_t count) {
    for (size_t i = 1; i < count; i++) {
        const uint64_t value = values[i];
        size_t place = i;
        for (; place > 0 && values[place - 1] > value; place--)
            values[place] = values[place - 1];
        values[place] = value;
    }
}

/* Sorts on the bits from `low` up to `high`, least significant digit first. Values that are equal
 * in those bits must already be in order. */
static bool sort_bits(struct nz_team team, uint64_t *values, uint64_t *spare, size_t count,
                      unsigned low, unsigned high) {
    if (count <= FEW) {
        insertion_sort(values, count);
        return true;
    }
    const size_t widest = nz_min(nz_bit_width(count), NZ_RADIX_BITS);
    uint64_t *from = values;
    for (size_t passes = nz_ceil_div(high - low, widest); passes > 0; passes--) {
        const unsigned bits = (unsigned)nz_ceil_div(high - low, passes);
        uint64_t *to = from == values ? spare : values;
        if (!nz_radix_pass(team, from, to, count, low, bits))
            return false;
        from = to;
        low += bits;
    }
    if (from != values)
        memcpy(values, from, count * sizeof *values);
    return true;
}

bool nz_sort(struct nz_team team, uint64_t *values, size_t count, unsigned bits) {
    uint64_t *spare = nz_alloc(count, sizeof *spare);
    const bool sorted = spare && sort_bits(team, values, spare, count, 0, bits);
    nz_free(spare);
    return sorted;
}

struct argsort {
    struct nz_team team;
    const uint64_t *keys;
    size_t words;
    uint64_t *spare;
};

/* Puts half-word `half` of each item's key above its id, and sorts by it. */
static bool sort_half(const struct argsort *sort, uint64_t *items, size_t count, size_t half) {
    uint64_t differences = 0;
    for (size_t i = 0; i < count; i++) {
        const uint32_t id = (uint32_t)items[i];
        items[i] = sort->keys[id * sort->words + half / 2] >> (half % 2 ? 0 : 32) << 32 | id;
        differences |= items[i] ^ items[0];
    }
    return !(differences >> 32) ||
           sort_bits(sort->team, items, sort->spare, count, 32, nz_bit_width(differences));
}

/* Sorts items whose keys agree before half-word `half`, one half-word at a time. The longest run of
 * ties is taken by the loop and the others by recursion, which bounds the depth. */
static bool sort_from(const struct argsort *sort, uint64_t *items, size_t count, size_t half) {
    for (; count > 1 && half < 2 * sort->words; half++) {
        if (!sort_half(sort, items, count, half))
            return false;
        uint64_t *longest = items;
        size_t longest_count = 0;
        for (size_t begin = 0, end = 0; begin < count; begin = end) {
            while (end < count && items[end] >> 32 == items[begin] >> 32)
                end++;
            const bool longer = end - begin > longest_count;
            if (!sort_from(sort, longer ? longest : items + begin,
                           longer ? longest_count : end - begin, half + 1))
                return false;
            longest = longer ? items + begin : longest;
            longest_count = nz_max(longest_count, end - begin);
        }
        items = longest;
        count = longest_count;
    }
    return true;
}

bool nz_argsort(struct nz_team team, const uint64_t *keys, size_t words, size_t count,
                uint64_t *order) {
    const struct argsort sort = {team, keys, words, nz_alloc(count, sizeof *order)};
    for (size_t i = 0; i < count; i++)
        order[i] = i;
    const bool sorted = sort.spare && sort_from(&sort, order, count, 0);
    for (size_t i = 0; i < count; i++)
        order[i] &= UINT32_MAX;
    nz_free(sort.spare);
    return sorted;
}
