/* Progress and cancellation of one call, shared by the threads that work on it. */
#ifndef NZ_WATCH_H
#define NZ_WATCH_H

#include "base/common.h"

#include <pthread.h>
#include <stdatomic.h>

typedef int nz_progress_fn(void *context, size_t done, size_t total);

struct nz_watch {
    nz_progress_fn *callback; /* may be NULL */
    void *context;
    pthread_t owner; /* the only thread that calls back */
    uint64_t due;
    size_t total;
    size_t passes; /* how often the work goes through the total */
    atomic_size_t done;
    atomic_bool cancelled;
};

enum { NZ_REPORT_NANOSECONDS = 20 * 1000 * 1000 };

void nz_watch_start(struct nz_watch *watch, nz_progress_fn *callback, void *context, size_t total);

/* Reports progress if that is due. Returns false once the call is cancelled. */
bool nz_watch_poll(struct nz_watch *watch);

/* Reports completion. Returns false if the call was cancelled. */
bool nz_watch_finish(struct nz_watch *watch);

NZ_INLINE void nz_watch_advance(struct nz_watch *watch, size_t done) {
    if (watch->callback)
        atomic_fetch_add_explicit(&watch->done, done, memory_order_relaxed);
}

NZ_INLINE bool nz_watch_cancelled(struct nz_watch *watch) {
    return atomic_load_explicit(&watch->cancelled, memory_order_relaxed);
}

#endif
