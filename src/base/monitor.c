#include "base/monitor.h"

#include "base/float_mode.h"
#include "base/os.h"

/* A thread-local variable has a different address in each thread. */
static const void *this_thread(void) {
    return &nz_caller_float_mode;
}

void nz_monitor_start(struct nz_monitor *monitor, nz_progress_fn *callback, void *context,
                      size_t total) {
    *monitor =
        (struct nz_monitor){.callback = callback, .context = context, .total = total, .passes = 1};
    if (callback)
        monitor->caller = this_thread();
}

static void report(struct nz_monitor *monitor, size_t done) {
    if (nz_monitor_cancelled(monitor))
        return;
    nz_set_float_mode(nz_caller_float_mode);
    const int cancel = monitor->callback(monitor->context, done, monitor->total);
    nz_set_float_mode(NZ_STANDARD_MODE);
    if (cancel)
        nz_monitor_cancel(monitor);
}

bool nz_monitor_poll(struct nz_monitor *monitor) {
    if (monitor->callback && monitor->caller == this_thread() && nz_now() >= monitor->due) {
        const size_t done =
            atomic_load_explicit(&monitor->done, memory_order_relaxed) / monitor->passes;
        /* Only nz_monitor_finish says that all is done. */
        report(monitor, done && done >= monitor->total ? nz_max(monitor->total, 1) - 1 : done);
        monitor->due = nz_now() + NZ_REPORT_NANOSECONDS;
    }
    return !nz_monitor_cancelled(monitor);
}

bool nz_monitor_finish(struct nz_monitor *monitor) {
    if (monitor->callback)
        report(monitor, monitor->total);
    return !nz_monitor_cancelled(monitor);
}
