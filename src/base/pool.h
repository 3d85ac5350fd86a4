/* The thread pool. It starts on first use, serves many callers at once and survives fork. */
#ifndef NZ_BASE_POOL_H
#define NZ_BASE_POOL_H

#include "base/monitor.h"

enum { NZ_MAX_THREADS = 1024 };

/* Who works on a call: at most `threads` threads, the caller among them. */
struct nz_team {
    unsigned threads;
    struct nz_monitor *monitor;
};

/* `thread` numbers the team's threads from 0, so it can index memory that each has to itself. */
typedef void nz_task_fn(void *context, size_t task, unsigned thread);

/* Runs tasks 0 to count-1, handed out in order. Returns false if the call was cancelled, in which
 * case some have not run. Where threads cannot be started, the caller does the work itself. */
bool nz_parallel(struct nz_team team, size_t count, nz_task_fn *run, void *context);

/* The threads worth waking for about `nanoseconds` of work; `wanted` is 0 for the default. */
unsigned nz_threads_for(unsigned wanted, size_t nanoseconds);

/* As nearz_default_threads() and nearz_set_default_threads(). */
unsigned nz_default_threads(void);
void nz_set_default_threads(unsigned threads);

/* Between these calls, a fork in another thread waits. They go around work that a search does on a
 * shared index, which a child would otherwise find half done. */
void nz_delay_forks(void);
void nz_allow_forks(void);

#endif
