/* Disjoint sets of the numbers from 0, which any number of threads may join at once without locks.
 *
 * A member's parent is never above it, and only ever falls. So there is no cycle, the root of a set
 * is its least member whatever the order of the joins, and a stale read still gives an ancestor,
 * which is why relaxed atomics are enough. */
#ifndef NZ_BASE_UNION_FIND_H
#define NZ_BASE_UNION_FIND_H

#include "base/common.h"

#include <stdatomic.h>

typedef _Atomic uint32_t nz_set_parent;

/* Makes each number from `begin` up to `end` a set of its own. */
NZ_INLINE void nz_sets_start(nz_set_parent *parents, size_t begin, size_t end) {
    for (size_t member = begin; member < end; member++)
        atomic_store_explicit(&parents[member], (uint32_t)member, memory_order_relaxed);
}

NZ_INLINE uint32_t nz_set_parent_of(nz_set_parent *parents, uint32_t member) {
    return atomic_load_explicit(&parents[member], memory_order_relaxed);
}

/* Returns the least member of the set, and halves the path to it. While other threads are joining,
 * equal roots prove that two members are in one set, but different roots prove nothing. */
NZ_INLINE uint32_t nz_set_root(nz_set_parent *parents, uint32_t member) {
    for (;;) {
        uint32_t parent = nz_set_parent_of(parents, member);
        const uint32_t grandparent = nz_set_parent_of(parents, parent);
        if (grandparent == parent)
            return parent;
        atomic_compare_exchange_weak_explicit(&parents[member], &parent, grandparent,
                                              memory_order_relaxed, memory_order_relaxed);
        member = grandparent;
    }
}

/* Joins the sets of two members. Returns false if they were one set already; of threads that join
 * the same two sets at once, exactly one gets true. */
NZ_INLINE bool nz_sets_join(nz_set_parent *parents, uint32_t a, uint32_t b) {
    for (;;) {
        a = nz_set_root(parents, a);
        b = nz_set_root(parents, b);
        if (a == b)
            return false;
        uint32_t high = a > b ? a : b;
        if (atomic_compare_exchange_weak_explicit(&parents[high], &high, a > b ? b : a,
                                                  memory_order_relaxed, memory_order_relaxed))
            return true;
    }
}

#endif
