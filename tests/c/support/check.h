/* The test harness. A test program defines run_tests(), and ends at its first failed check. */
#ifndef TEST_CHECK_H
#define TEST_CHECK_H

#include <nearz/nearz.h>

#include <stdbool.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

#define CHECK_THAT(condition, ...) ((condition) ? (void)0 : fail(__FILE__, __LINE__, __VA_ARGS__))
#define CHECK(condition) CHECK_THAT(condition, "%s is false", #condition)
#define CHECK_OK(call) CHECK_THAT((call) == NEARZ_OK, "%s: %s", #call, nearz_error_message())
#define CHECK_REFUSED(call, status, words)                                                         \
    CHECK_THAT((call) == (status) && strstr(nearz_error_message(), words),                         \
               "%s: expected \"%s\"; the last message is \"%s\"", #call, words,                    \
               nearz_error_message())
#define RUN(test) run_test(#test, test)

enum { EXIT_SKIPPED = 77 };

void run_tests(void);
void run_test(const char *name, void (*test)(void));

_Noreturn void fail(const char *file, int line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Names this thread's current case, for the message if a check fails. */
void describe_case(const char *format, ...) __attribute__((format(printf, 1, 2)));
const char *case_name(void);

/* Sanitizers and emulators are slow, so NEARZ_TEST_THINNING=n runs about one in n of a sweep's
 * cases. Call this once per case; the first of each test always runs. */
bool skip_case(void);
bool is_thinned(void);

/* Never NULL. Filled with junk, so that anything left unwritten shows. */
void *allocate(size_t count, size_t size);

/* Mixes the bits of `value`. The tests' only source of randomness. */
uint64_t scramble(uint64_t value);

#endif
