#include "api/error.h"

#include <stdarg.h>
#include <stdio.h>

static _Thread_local char message[320];

void nz_set_message(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
}

const char *nearz_error_message(void) {
    return message;
}

nearz_status nz_outcome(struct nz_watch *watch, bool completed) {
    if (completed && nz_watch_finish(watch))
        return NEARZ_OK;
    if (nz_watch_cancelled(watch))
        return NZ_FAIL(NEARZ_CANCELLED, "cancelled");
    return nz_out_of_memory();
}
