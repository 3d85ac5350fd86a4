/* Full sorts, made of radix passes. Both return false if memory runs out or the call is cancelled.
 */
#ifndef NZ_BASE_SORT_H
#define NZ_BASE_SORT_H

#include "base/pool.h"

/* Sorts fewer than 2^32 numbers of at most `bits` bits. */
bool nz_sort(struct nz_team team, uint64_t *values, size_t count, unsigned bits);

/* The stable order of fewer than 2^32 keys of `words` words each, the most significant first. */
bool nz_argsort(struct nz_team team, const uint64_t *keys, size_t words, size_t count,
                uint64_t *order);

#endif
