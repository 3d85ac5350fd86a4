/* Companions: further indexes of the same points under the same ids, which an index builds when a
 * search first needs one. They follow its changes, until it is rebuilt. */
#ifndef NZ_INDEX_COMPANION_H
#define NZ_INDEX_COMPANION_H

#include "index/index.h"

/* NULL if it has not been built. */
NZ_INLINE const nearz_index *nz_companion(const nearz_index *index, enum nz_companion kind) {
    return atomic_load(&((nearz_index *)index)->companions[kind]);
}

/* Builds it, unless another thread does so first. Searches may be running. `monitor` may be NULL.
 */
nearz_status nz_build_companion(const nearz_index *index, enum nz_companion kind,
                                struct nz_monitor *monitor);

/* The index that answers double queries: this one, or else its companion in doubles. */
nearz_status nz_index_for_doubles(const nearz_index *index, const nearz_index **for_doubles);

#endif
