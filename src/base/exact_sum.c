#include "base/exact_sum.h"

#include <float.h>
#include <math.h>
#include <string.h>

typedef unsigned __int128 two_words;

void nz_exact_sum_start(struct nz_exact_sum *sum, size_t most_shift) {
    sum->used = most_shift / 64 + 4;
    memset(sum->words, 0, sum->used * sizeof *sum->words);
}

void nz_exact_sum_add(struct nz_exact_sum *sum, __int128 term, size_t shift) {
    const unsigned within_word = shift % 64;
    uint64_t next = (uint64_t)term << within_word;
    term >>= 64 - within_word;
    two_words carry = 0;
    for (size_t i = shift / 64; i < sum->used; i++, term >>= 64) {
        carry += (two_words)sum->words[i] + next;
        sum->words[i] = (uint64_t)carry;
        carry >>= 64;
        next = (uint64_t)term;
    }
}

double nz_exact_sum_round(const struct nz_exact_sum *sum, int exponent) {
    const bool negative = sum->words[sum->used - 1] >> 63;
    /* The magnitude's two leading words, and whether any bit below them is set. */
    two_words leading = 0;
    bool inexact = false;
    int place = 0;
    bool carry = negative;
    uint64_t previous = 0;
    bool set_before_previous = false;
    for (size_t i = 0; i < sum->used; i++) {
        const uint64_t word = (negative ? ~sum->words[i] : sum->words[i]) + carry;
        carry = carry && !word;
        if (word) {
            leading = (two_words)word << 64 | previous;
            inexact = set_before_previous;
            place = exponent + 64 * ((int)i - 1);
        }
        set_before_previous |= previous != 0;
        previous = word;
    }
    if (!leading)
        return 0;

    /* A subnormal result keeps fewer bits. Leaving that to ldexp would round twice. */
    const int width = 64 + (int)nz_bit_width((uint64_t)(leading >> 64));
    const int subnormal = DBL_MIN_EXP - DBL_MANT_DIG - place;
    const int dropped = width - DBL_MANT_DIG > subnormal ? width - DBL_MANT_DIG : subnormal;
    if (dropped > width)
        return negative ? -0.0 : 0.0;
    const two_words halves = leading >> (dropped - 1);
    inexact |= halves << (dropped - 1) != leading;
    const uint64_t kept = (uint64_t)(halves >> 1);
    const bool up = (halves & 1) && (inexact || (kept & 1));
    const double magnitude = ldexp((double)(kept + up), place + dropped);
    return negative ? -magnitude : magnitude;
}
