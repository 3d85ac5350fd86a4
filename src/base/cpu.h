/* Which instruction set the kernels use. */
#ifndef NZ_BASE_CPU_H
#define NZ_BASE_CPU_H

#include <stdbool.h>

/* NZ_AVXVNNI and NZ_NEONDOT run the kernels of the set before them. They only add a dot product of
 * bytes, which the scan's filter picks at run time. */
#if defined(__x86_64__)
enum nz_isa { NZ_SSE2, NZ_AVX2, NZ_AVXVNNI, NZ_AVX512, NZ_ISA_COUNT };
#elif defined(__aarch64__)
enum nz_isa { NZ_NEON, NZ_NEONDOT, NZ_ISA_COUNT };
#else
#error "nearz needs x86-64 or AArch64"
#endif

/* The one that NEARZ_ISA names, or else the widest that this processor runs and this build has.
 * NZ_ISA_COUNT if there is no such one. */
enum nz_isa nz_isa(void);

/* Calls X(kernels, NAME) for each instruction set that the build has kernels for. */
#ifdef NZ_WITHOUT_SSE2
#define NZ_IF_SSE2(X)
#else
#define NZ_IF_SSE2(X) X(sse2, SSE2)
#endif
#ifdef NZ_WITHOUT_AVX2
#define NZ_IF_AVX2(X)
#else
#define NZ_IF_AVX2(X) X(avx2, AVX2) X(avx2, AVXVNNI)
#endif
#ifdef NZ_WITHOUT_AVX512
#define NZ_IF_AVX512(X)
#else
#define NZ_IF_AVX512(X) X(avx512, AVX512)
#endif
#if defined(__x86_64__)
#define NZ_BUILT_ISAS(X) NZ_IF_SSE2(X) NZ_IF_AVX2(X) NZ_IF_AVX512(X)
#else
#define NZ_BUILT_ISAS(X) X(neon, NEON) X(neon, NEONDOT)
#endif

/* Whether the one in use has a dot product of bytes. */
bool nz_has_dot8(void);

const char *nz_isa_name(enum nz_isa isa);

#endif
