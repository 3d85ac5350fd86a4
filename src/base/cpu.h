/* Which instruction set the kernels use. */
#ifndef NZ_CPU_H
#define NZ_CPU_H

#if defined(__x86_64__)
enum nz_isa { NZ_SSE2, NZ_AVX2, NZ_AVX512, NZ_ISA_COUNT };
#elif defined(__aarch64__)
enum nz_isa { NZ_NEON, NZ_ISA_COUNT };
#else
#error "nearz needs x86-64 or AArch64"
#endif

/* The one that NEARZ_ISA names, or else the widest that this processor runs. NZ_ISA_COUNT if the
 * variable names one that it does not run. */
enum nz_isa nz_isa(void);

const char *nz_isa_name(enum nz_isa isa);

#endif
