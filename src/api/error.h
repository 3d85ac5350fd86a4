/* The text behind a failed call's status. */
#ifndef NZ_ERROR_H
#define NZ_ERROR_H

#include "base/watch.h"

#include <nearz/nearz.h>

void nz_set_message(const char *format, ...) __attribute__((format(printf, 1, 2), cold));

#define NZ_FAIL(status, ...) (nz_set_message(__VA_ARGS__), (status))

static inline nearz_status nz_out_of_memory(void) {
    return NZ_FAIL(NEARZ_ERROR_MEMORY, "out of memory");
}

/* The status of a call whose work came to an end, or stopped for want of memory or by request. */
nearz_status nz_outcome(struct nz_watch *watch, bool completed);

#endif
