/* What the library asks of the operating system, apart from threads and malloc. */
#ifndef NZ_BASE_SYSTEM_H
#define NZ_BASE_SYSTEM_H

#include "base/common.h"

/* The CPUs that a thread may run on. All zero where the system does not say. */
struct nz_affinity {
    uint64_t cpus[16];
};

void nz_affinity_get(struct nz_affinity *affinity);
void nz_affinity_set(const struct nz_affinity *affinity);

/* The CPUs that the calling thread can keep busy, given its affinity and its cgroup's quota. */
unsigned nz_usable_cpus(void);

/* The tightest CPU quota, rounded up, of the groups listed in the file `membership` and of their
 * ancestors, with the hierarchy mounted at `mount`. UINT_MAX if there is none. */
unsigned nz_cgroup_cpus(const char *membership, const char *mount);

/* Likewise the tightest memory limit, or SIZE_MAX. */
size_t nz_cgroup_bytes(const char *membership, const char *mount);

/* The most memory that the process could still fill, as far as the system tells. */
size_t nz_available_bytes(void);

/* Lets other threads run for a moment. */
void nz_pause(void);

/* Nanoseconds on a monotonic clock. */
uint64_t nz_now(void);

void nz_prefer_huge_pages(void *memory, size_t bytes);

#endif
