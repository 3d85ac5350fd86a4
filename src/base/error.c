#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

static _Thread_local char message[384];
static _Thread_local nearz_error last = {NEARZ_OK, "", NULL, -1, -1, ""};

const nearz_error *nz_last_error(void) {
    return &last;
}

static int64_t known_or_minus_one(size_t number) {
    return number == SIZE_MAX ? -1 : (int64_t)number;
}

void nz_set_error(nearz_status status, const char *input, size_t row, size_t column,
                  const char *format, ...) {
    const size_t prefix =
        input ? (size_t)snprintf(message, sizeof message, "%.40s: row %zu ", input, row) : 0;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message + prefix, sizeof message - prefix, format, arguments);
    va_end(arguments);
    last = (nearz_error){
        status,          message, input, known_or_minus_one(row), known_or_minus_one(column),
        message + prefix};
}
