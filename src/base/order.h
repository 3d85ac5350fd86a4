/* Partial ordering of items: 64-bit words with a key in the high half and an id in the low half. */
#ifndef NZ_BASE_ORDER_H
#define NZ_BASE_ORDER_H

#include "base/pool.h"

enum { NZ_RADIX_BITS = 11 };

/* One stable pass of a radix sort, on `bits` bits (at most NZ_RADIX_BITS) from bit `shift` up.
 * Returns false if it was cancelled. */
bool nz_radix_pass(struct nz_team team, const uint64_t *from, uint64_t *to, size_t count,
                   unsigned shift, unsigned bits);

/* Moves the `rank` smallest of `count` distinct items to the front, in no particular order. */
void nz_select(uint64_t *items, size_t count, size_t rank);

#endif
