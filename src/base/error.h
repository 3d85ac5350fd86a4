/* Records why a call failed, for nearz_last_error(). */
#ifndef NZ_BASE_ERROR_H
#define NZ_BASE_ERROR_H

#include "base/monitor.h"

#include <nearz/common.h>

#define NZ_NO_COLUMN SIZE_MAX

const nearz_error *nz_last_error(void);

/* `input` is NULL, or a string that outlives the call. */
void nz_set_error(nearz_status status, const char *input, size_t row, size_t column,
                  const char *format, ...) __attribute__((format(printf, 5, 6), cold));

/* Each records an error and evaluates to its status. The second is for a bad row, and its message
 * is "<input>: row <row> " followed by the formatted text, or without an input that text alone. */
#define NZ_FAIL(status, ...) NZ_FAIL_AT(status, NULL, SIZE_MAX, NZ_NO_COLUMN, __VA_ARGS__)
#define NZ_FAIL_AT(status, input, row, column, ...)                                                \
    (nz_set_error(status, input, row, column, __VA_ARGS__), (status))

static inline nearz_status nz_out_of_memory(void) {
    return NZ_FAIL(NEARZ_ERROR_MEMORY, "out of memory");
}

/* The status of work that stopped early: it was cancelled, or else it ran out of memory. */
static inline nearz_status nz_stopped(struct nz_monitor *monitor) {
    return nz_monitor_cancelled(monitor) ? NZ_FAIL(NEARZ_CANCELLED, "cancelled")
                                         : nz_out_of_memory();
}

/* Reports that the work is complete. The callback may still cancel the call. */
static inline nearz_status nz_completed(struct nz_monitor *monitor) {
    return nz_monitor_finish(monitor) ? NEARZ_OK : nz_stopped(monitor);
}

#endif
