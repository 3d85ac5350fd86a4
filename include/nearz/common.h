/* What every part of the library shares: errors, points, progress and threads.
 *
 * A function that can fail returns a status. Each one returns NEARZ_ERROR_ARGUMENT for a missing
 * pointer or a bad option, NEARZ_ERROR_MEMORY if it cannot allocate, and NEARZ_CANCELLED if a
 * callback asks it to stop. Its own comment names any other way in which it fails.
 *
 * Every function computes in the standard floating-point mode (round to nearest, with subnormal
 * numbers and without traps), whatever mode the caller has set. Callbacks run in the caller's mode.
 *
 * A struct of options begins with its own size, so that later versions can add to its end. In C and
 * C++, start from its nearz_*_defaults(). From another language, call its nearz_*_init(). */
#ifndef NEARZ_COMMON_H
#define NEARZ_COMMON_H

#include <stddef.h>
#include <stdint.h>

/* On Windows the library lists its exports in nearz.def, so one header serves any kind of linking.
 */
#if !defined(NEARZ_API) && defined(_WIN32)
#define NEARZ_API
#elif !defined(NEARZ_API)
#define NEARZ_API __attribute__((visibility("default")))
#endif

#ifdef __cplusplus
#define NEARZ_BEGIN_DECLARATIONS extern "C" {
#define NEARZ_END_DECLARATIONS }
#else
#define NEARZ_BEGIN_DECLARATIONS
#define NEARZ_END_DECLARATIONS
#endif

#define NEARZ_MAX_POINTS 2147483647 /* ids that one index can ever give out */
#define NEARZ_MAX_DIMS 16777216

NEARZ_BEGIN_DECLARATIONS

typedef enum nearz_status {
    NEARZ_OK = 0,
    NEARZ_ERROR_ARGUMENT, /* a null pointer, a wrong shape or type, or a bad option */
    NEARZ_ERROR_VALUE,    /* a row holds NaN, infinity or a value that the metric cannot take */
    NEARZ_ERROR_RANGE,    /* distances would overflow or underflow the type */
    NEARZ_ERROR_LIMIT,    /* too many points, dimensions or result slots */
    NEARZ_ERROR_MEMORY,
    NEARZ_CANCELLED,     /* a callback asked to stop; outputs hold no meaningful values */
    NEARZ_ERROR_IO,      /* the operating system refused; errno says why */
    NEARZ_ERROR_FORMAT,  /* a file is foreign, truncated or damaged */
    NEARZ_ERROR_VERSION, /* a file is from a later release */
    NEARZ_ERROR_DEVICE,  /* no CUDA in this build, no driver or no device, or the device failed */
} nearz_status;

/* A failure in parts, so that a program can point to the cause in its own terms. Where `input` and
 * `row` are known, the message is "<input>: row <row> <detail>". */
typedef struct nearz_error {
    nearz_status status;
    const char *message;
    const char *input;  /* "points", "queries", "ids", "weights" and so on, or NULL */
    int64_t row;        /* in that input, or -1 */
    int64_t column;     /* in that row, or -1 */
    const char *detail; /* the end of the message, or all of it if there is no such start */
} nearz_error;

/* Describes this thread's last failure. The result is never NULL, and holds until the next one. */
NEARZ_API const nearz_error *nearz_last_error(void);

/* Returns nearz_last_error()->message. */
NEARZ_API const char *nearz_error_message(void);

/* Distances have one of the first two types. Points and queries may also have a narrow one, and
 * then give the results that the same values would as NEARZ_FLOAT64. */
typedef enum nearz_type {
    NEARZ_FLOAT32 = 1,
    NEARZ_FLOAT64,
    NEARZ_FLOAT16, /* IEEE 754 half precision */
    NEARZ_INT8,
    NEARZ_UINT8,
} nearz_type;

/* `count` rows of `dims` values each, with nothing between the rows. nearz never changes them, and
 * is done with them when the call returns. */
typedef struct nearz_points {
    const void *data;
    size_t count;
    size_t dims;
    nearz_type type;
} nearz_points;

/* Called on the calling thread only: when work starts, about every 20 ms, and with done == total at
 * the end. Return nonzero to cancel. */
typedef int (*nearz_progress)(void *context, size_t done, size_t total);

/* Frees an array that the library allocated for a result. Accepts NULL. */
NEARZ_API void nearz_free(void *array);

/* Returns the most threads that a call uses if its options ask for 0. That is the limit given to
 * nearz_set_default_threads() or else in OMP_NUM_THREADS, but never more than the CPUs that the
 * calling thread's affinity and the cgroup's quota allow. */
NEARZ_API unsigned nearz_default_threads(void);

/* Sets that limit for the whole process, or with 0 removes it. */
NEARZ_API void nearz_set_default_threads(unsigned threads);

/* Returns the version of the library that is running, in the form of NEARZ_VERSION. */
NEARZ_API const char *nearz_version(void);

/* Returns "avx512", "avxvnni", "avx2", "sse2", "neondot" or "neon". The environment variable
 * NEARZ_ISA forces one; if that one is not available, this returns NULL and building fails. */
NEARZ_API const char *nearz_instruction_set(void);

NEARZ_END_DECLARATIONS

#endif
