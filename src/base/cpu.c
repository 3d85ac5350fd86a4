#include "base/cpu.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#if defined(__x86_64__)
static const char *const names[NZ_ISA_COUNT] = {"sse2", "avx2", "avx512"};

/* These builtins also check that the operating system saves the wide registers. */
static enum nz_isa widest(void) {
    __builtin_cpu_init();
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi") ||
        !__builtin_cpu_supports("bmi2") || !__builtin_cpu_supports("fma"))
        return NZ_SSE2;
    if (!__builtin_cpu_supports("avx512f") || !__builtin_cpu_supports("avx512dq") ||
        !__builtin_cpu_supports("avx512bw") || !__builtin_cpu_supports("avx512vl") ||
        !__builtin_cpu_supports("avx512vnni"))
        return NZ_AVX2;
    return NZ_AVX512;
}
#else
static const char *const names[NZ_ISA_COUNT] = {"neon"};

static enum nz_isa widest(void) {
    return NZ_NEON;
}
#endif

static enum nz_isa choose(void) {
#define BUILT(isa, ISA) [NZ_##ISA] = true,
    static const bool built[NZ_ISA_COUNT] = {NZ_BUILT_ISAS(BUILT)};
    const char *forced = getenv("NEARZ_ISA");
    for (unsigned isa = widest() + 1; isa-- > 0;)
        if (built[isa] && (!forced || !*forced || strcmp(forced, names[isa]) == 0))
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
