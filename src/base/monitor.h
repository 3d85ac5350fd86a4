/* Progress and cancellation of one call, shared by the threads that work on it. */
#ifndef NZ_BASE_MONITOR_H
#define NZ_BASE_MONITOR_H

#include "base/common.h"

#include <stdatomic.h>

typedef int nz_progress_fn(void *context, size_t done, size_t total);

struct nz_monitor {
    nz_progress_fn *callback; /* may be NULL */
    void *context;
    const void *caller; /* identifies the calling thread, the only one that calls back */
    uint64_t due;       /* the time of the next report */
    size_t total;
    size_t passes; /* how many times the work goes through the total */
    atomic_size_t done;
    atomic_bool cancelled;
};

/* Often enough for Ctrl-C to feel immediate, and seldom enough for a Python callback to cost
 * little.
 */
enum { NZ_REPORT_NANOSECONDS = 20 * 1000 * 1000 };

void nz_monitor_start(struct nz_monitor *monitor, nz_progress_fn *callback, void *context,
                      size_t total);

/* Reports progress if that is due. Returns false once the call is cancelled. */
bool nz_monitor_poll(struct nz_monitor *monitor);

/* Reports completion. Returns false if the call was cancelled. */
bool nz_monitor_finish(struct nz_monitor *monitor);

NZ_INLINE void nz_monitor_advance(struct nz_monitor *monitor, size_t done) {
    if (monitor->callback)
        atomic_fetch_add_explicit(&monitor->done, done, memory_order_relaxed);
}

NZ_INLINE void nz_monitor_cancel(struct nz_monitor *monitor) {
    atomic_store(&monitor->cancelled, true);
}

NZ_INLINE bool nz_monitor_cancelled(struct nz_monitor *monitor) {
    return atomic_load_explicit(&monitor->cancelled, memory_order_relaxed);
}

#endif
