#include "base/watch.h"

#include "base/system.h"

void nz_watch_start(struct nz_watch *watch, nz_progress_fn *callback, void *context, size_t total) {
    *watch =
        (struct nz_watch){.callback = callback, .context = context, .total = total, .passes = 1};
    if (callback)
        watch->owner = pthread_self();
}

static void report(struct nz_watch *watch, size_t done) {
    if (!nz_watch_cancelled(watch) && watch->callback(watch->context, done, watch->total))
        atomic_store(&watch->cancelled, true);
}

bool nz_watch_poll(struct nz_watch *watch) {
    if (watch->callback && pthread_equal(watch->owner, pthread_self()) && nz_now() >= watch->due) {
        /* Only nz_watch_finish says that all is done. */
        const size_t done =
            atomic_load_explicit(&watch->done, memory_order_relaxed) / watch->passes;
        report(watch, done - (done && done == watch->total));
        watch->due = nz_now() + NZ_REPORT_NANOSECONDS;
    }
    return !nz_watch_cancelled(watch);
}

bool nz_watch_finish(struct nz_watch *watch) {
    if (watch->callback)
        report(watch, watch->total);
    return !nz_watch_cancelled(watch);
}
