/* The processor's floating-point mode: its rounding, whether it flushes subnormal numbers to zero,
 * and which exceptions trap. A program or any library in it can change the mode of a thread, but
 * our results hold only in the standard one. */
#ifndef NZ_BASE_FLOAT_MODE_H
#define NZ_BASE_FLOAT_MODE_H

#include "base/common.h"

typedef uint64_t nz_float_mode;

#if defined(__x86_64__)
/* MXCSR. Its lowest six bits record exceptions, and are no part of the mode. */
enum { NZ_STANDARD_MODE = 0x1f80 };

/* MinGW's sine, arcsine and others compute on the x87 unit, which has a control word of its own. On
 * Windows, the mode's upper half therefore says how that word differs from the standard one. */
enum { NZ_STANDARD_X87_WORD = 0x37f };

NZ_INLINE nz_float_mode nz_get_float_mode(void) {
    uint16_t x87_word = NZ_STANDARD_X87_WORD;
#ifdef _WIN32
    __asm__ volatile("fnstcw %0" : "=m"(x87_word));
#endif
    return (nz_float_mode)(x87_word ^ NZ_STANDARD_X87_WORD) << 32 |
           (__builtin_ia32_stmxcsr() & ~0x3fU);
}

NZ_INLINE void nz_set_float_mode(nz_float_mode mode) {
    const uint32_t word = (uint32_t)mode;
    __asm__ volatile("ldmxcsr %0" : : "m"(word) : "memory");
#ifdef _WIN32
    /* Exceptions are cleared first, or one that the new word unmasks would trap later. */
    const uint16_t x87_word = (uint16_t)(mode >> 32) ^ NZ_STANDARD_X87_WORD;
    __asm__ volatile("fnclex\n\tfldcw %0" : : "m"(x87_word) : "memory");
#endif
}
#else
/* FPCR. */
enum { NZ_STANDARD_MODE = 0 };

NZ_INLINE nz_float_mode nz_get_float_mode(void) {
    nz_float_mode mode = 0;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
}

NZ_INLINE void nz_set_float_mode(nz_float_mode mode) {
    __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory");
}
#endif

/* The mode in which this thread called the library, for its callbacks to run in. */
extern _Thread_local nz_float_mode nz_caller_float_mode;

struct nz_float_scope {
    nz_float_mode mode;        /* to go back to */
    nz_float_mode caller_mode; /* of an outer call, whose callback has made this one */
};

NZ_INLINE struct nz_float_scope nz_enter_standard_mode(void) {
    struct nz_float_scope scope = {nz_get_float_mode(), NZ_STANDARD_MODE};
    if (NZ_UNLIKELY(scope.mode != NZ_STANDARD_MODE)) {
        scope.caller_mode = nz_caller_float_mode;
        nz_caller_float_mode = scope.mode;
        nz_set_float_mode(NZ_STANDARD_MODE);
    }
    return scope;
}

static inline void nz_leave_standard_mode(const struct nz_float_scope *scope) {
    if (NZ_UNLIKELY(scope->mode != NZ_STANDARD_MODE)) {
        nz_caller_float_mode = scope->caller_mode;
        nz_set_float_mode(scope->mode);
    }
}

/* The first line of every public function that computes. The caller's mode is back on any return.
 */
#define NZ_USE_STANDARD_FLOAT_MODE                                                                 \
    __attribute__((cleanup(nz_leave_standard_mode), unused))                                       \
    const struct nz_float_scope nz_float_scope = nz_enter_standard_mode()

#endif
