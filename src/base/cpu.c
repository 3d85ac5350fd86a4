#include "base/cpu.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#if defined(__x86_64__)
#include <cpuid.h>

static const char *const names[NZ_ISA_COUNT] = {"sse2", "avx2", "avxvnni", "avx512"};

/* For the features that not every compiler's builtin knows. `reg` counts from EAX. */
static bool has_cpuid_bit(unsigned leaf, unsigned subleaf, unsigned reg, unsigned bit) {
    unsigned regs[4] = {0};
    return __get_cpuid_count(leaf, subleaf, regs, regs + 1, regs + 2, regs + 3) &&
           regs[reg] >> bit & 1;
}

/* The builtins also check that the operating system saves the wide registers. */
static bool runs(enum nz_isa isa) {
    __builtin_cpu_init();
    if (isa == NZ_AVX2)
        return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
               __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("fma") &&
               has_cpuid_bit(1, 0, 2, 29); /* F16C */
    if (isa == NZ_AVXVNNI)
        return runs(NZ_AVX2) && has_cpuid_bit(7, 1, 0, 4);
    if (isa == NZ_AVX512)
        return runs(NZ_AVX2) && __builtin_cpu_supports("avx512f") &&
               __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw") &&
               __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512vnni");
    return true;
}

bool nz_has_dot8(void) {
    return nz_isa() >= NZ_AVXVNNI;
}
#else
#ifdef __linux__
#include <sys/auxv.h>
#endif

static const char *const names[NZ_ISA_COUNT] = {"neon", "neondot"};

/* Apple's compilers assume the dot product, as all of its processors have it. */
static bool runs(enum nz_isa isa) {
#if defined(__linux__)
    return isa == NZ_NEON || getauxval(AT_HWCAP) & HWCAP_ASIMDDP;
#elif defined(__ARM_FEATURE_DOTPROD)
    return isa <= NZ_NEONDOT;
#else
    return isa == NZ_NEON;
#endif
}

bool nz_has_dot8(void) {
    return nz_isa() == NZ_NEONDOT;
}
#endif

static enum nz_isa choose(void) {
#define BUILT(isa, ISA) [NZ_##ISA] = true,
    static const bool built[NZ_ISA_COUNT] = {NZ_BUILT_ISAS(BUILT)};
    const char *forced = getenv("NEARZ_ISA");
    for (unsigned isa = NZ_ISA_COUNT; isa-- > 0;)
        if (built[isa] && runs(isa) && (!forced || !*forced || strcmp(forced, names[isa]) == 0))
            return (enum nz_isa)isa;
    return NZ_ISA_COUNT;
}

enum nz_isa nz_isa(void) {
    static atomic_int known = -1; /* Threads that race here all store the same value. */
    int isa = atomic_load_explicit(&known, memory_order_relaxed);
    if (isa < 0) {
        isa = (int)choose();
        atomic_store_explicit(&known, isa, memory_order_relaxed);
    }
    return (enum nz_isa)isa;
}

const char *nz_isa_name(enum nz_isa isa) {
    return names[isa];
}
