/* The thread pool. It starts on first use, serves many callers at once and survives fork. */
#ifndef NZ_POOL_H
#define NZ_POOL_H

#include "base/watch.h"

enum { NZ_MAX_THREADS = 1024 };

/* Who works on a call: at most `threads` threads, the caller among them. */
struct nz_team {
    unsigned threads;
    struct nz_watch *watch;
};

/* `seat` is below the team's size, and no two threads hold the same seat at once. */
typedef void nz_task_fn(void *context, size_t task, unsigned seat);

/* Runs tasks 0 to count-1, handed out in order. Returns false if the call was cancelled, in which
 * case some have not run. Where threads cannot be started, the caller does the work itself. */
bool nz_parallel(struct nz_team team, size_t count, nz_task_fn *run, void *context);

/* The threads worth waking for about `nanoseconds` of work; `wanted` is 0 for all usable CPUs. */
unsigned nz_threads_for(unsigned wanted, size_t nanoseconds);

#endif
