/* Halves a list of the k nearest. A pair's mirror image, (second, first, -shifts), may or may not
 * be in such a list, so that is known only once every row is complete. */
#ifndef NZ_JOBS_MIRRORS_H
#define NZ_JOBS_MIRRORS_H

#include "jobs/pair_store.h"

/* Of two pairs that mirror each other, drops the one whose second end comes before its first.
 * Returns false once the call is stopped. */
bool nz_drop_mirrors(struct nz_pair_store *store);

#endif
