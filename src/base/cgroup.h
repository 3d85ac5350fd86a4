/* The limits that Linux puts on this process: those of its control groups, in version 1 or 2, and
 * of all their ancestors. `root` goes before the paths under /proc and /sys, and is "" but in
 * tests. */
#ifndef NZ_BASE_CGROUP_H
#define NZ_BASE_CGROUP_H

#include "base/common.h"

/* The tightest CPU quota, rounded up, or SIZE_MAX if there is none. */
size_t nz_cgroup_cpus(const char *root);

/* The memory and swap that can be filled before a group or the machine runs out. File cache counts
 * as free, since Linux drops it rather than kill a process. SIZE_MAX if nothing says. */
size_t nz_cgroup_free_bytes(const char *root);

#endif
