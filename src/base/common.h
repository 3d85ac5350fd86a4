/* Compiler hints and integer helpers that every layer uses. */
#ifndef NZ_BASE_COMMON_H
#define NZ_BASE_COMMON_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Kernels rely on inlining to turn constant arguments into specialised code. Under a sanitizer they
 * run the same steps as calls, since instrumenting every inlined copy takes minutes a file. */
#ifdef __CUDACC__
#define NZ_INLINE static __forceinline__ __host__ __device__
#elif defined(NZ_SANITIZED)
#define NZ_INLINE static inline
#else
#define NZ_INLINE static inline __attribute__((always_inline))
#endif
#ifdef NZ_SANITIZED
#define NZ_UNROLL
#else
#define NZ_UNROLL _Pragma("GCC unroll 16")
#endif
#define NZ_NOINLINE static __attribute__((noinline, unused))
#define NZ_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* A cache line, and also the widest vector. */
enum { NZ_LINE = 64 };

NZ_INLINE size_t nz_min(size_t a, size_t b) {
    return a < b ? a : b;
}

NZ_INLINE size_t nz_max(size_t a, size_t b) {
    return a > b ? a : b;
}

NZ_INLINE size_t nz_ceil_div(size_t a, size_t b) {
    return (a + b - 1) / b;
}

NZ_INLINE size_t nz_round_up(size_t a, size_t multiple) {
    return nz_ceil_div(a, multiple) * multiple;
}

/* The product, or SIZE_MAX if it overflows, so that allocating it fails. Not for use on a GPU. */
static inline size_t nz_times(size_t a, size_t b) {
    size_t product = 0;
    return __builtin_mul_overflow(a, b, &product) ? SIZE_MAX : product;
}

/* The size of even batches of `count` items, with none larger than `most`. */
NZ_INLINE size_t nz_batch_size(size_t count, size_t most) {
    return count ? nz_ceil_div(count, nz_ceil_div(count, most)) : 0;
}

/* The number of bits needed to write `value`. */
NZ_INLINE unsigned nz_bit_width(uint64_t value) {
    return value ? 64 - (unsigned)__builtin_clzll(value) : 0;
}

NZ_INLINE unsigned nz_lowest_bit(uint32_t bits) {
    return (unsigned)__builtin_ctz(bits);
}

NZ_INLINE size_t nz_bit_count(uint32_t bits) {
    return (size_t)__builtin_popcount(bits);
}

/* The lowest `count` bits, for a count up to 32. */
NZ_INLINE uint32_t nz_first_bits(size_t count) {
    return (uint32_t)((UINT64_C(1) << count) - 1);
}

#endif
