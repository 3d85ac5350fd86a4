#include "support/check.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static _Thread_local char current_case[256];
static uint64_t thinning = 1;
static uint64_t cases;

void fail(const char *file, int line, const char *format, ...) {
    (void)fflush(stdout);
    (void)fprintf(stderr, "%s:%d: ", file, line);
    va_list arguments;
    va_start(arguments, format);
    (void)vfprintf(stderr, format, arguments);
    va_end(arguments);
    (void)fprintf(stderr, "\n  case: %s\n", current_case);
#ifdef TEST_FUZZING
    abort(); /* so that libFuzzer keeps the input */
#endif
    _Exit(EXIT_FAILURE);
}

void describe_case(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(current_case, sizeof current_case, format, arguments);
    va_end(arguments);
}

const char *case_name(void) {
    return current_case;
}

void run_test(const char *name, void (*test)(void)) {
    printf("%s\n", name);
    (void)fflush(stdout);
    describe_case("%s", name);
    cases = 0;
    test();
}

uint64_t scramble(uint64_t value) {
    for (int round = 0; round < 3; round++)
        value = (value ^ value >> 31) * UINT64_C(0x9e3779b97f4a7c15);
    return value ^ value >> 29;
}

/* At random, as a fixed stride would fall in step with the sweep's loops. */
bool skip_case(void) {
    return scramble(cases++) % thinning != 0;
}

bool is_thinned(void) {
    return thinning > 1;
}

void *allocate(size_t count, size_t size) {
    const size_t bytes = count * size;
    void *memory = malloc(bytes ? bytes : 1);
    CHECK(memory);
    return memset(memory, 0xa5, bytes);
}

#ifndef TEST_FUZZING
int main(void) {
    const char *forced = getenv("NEARZ_ISA");
    if (forced && !nearz_instruction_set()) {
        printf("skipped: this processor lacks %s\n", forced);
        return EXIT_SKIPPED;
    }
    CHECK(!forced || !*forced || strcmp(forced, nearz_instruction_set()) == 0);
    const char *one_in = getenv("NEARZ_TEST_THINNING");
    thinning = one_in ? strtoul(one_in, NULL, 10) : 1;
    CHECK(thinning > 0);
    printf("instruction set: %s\n", nearz_instruction_set());
    run_tests();
    return EXIT_SUCCESS;
}
#endif
