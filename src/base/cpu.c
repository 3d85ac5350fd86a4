#include "base/cpu.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#if defined(__x86_64__)
#include <cpuid.h>

static const char *const names[NZ_ISA_COUNT] = {"sse2", "avx2", "avxvnni", "avx512"};

/* The features come from the processor itself. __builtin_cpu_supports would depend on the
 * compiler's run-time library, and zig's reports none for some processors. */
enum cpuid_register { EAX, EBX, ECX, EDX };

static bool has_bits(unsigned leaf, unsigned subleaf, enum cpuid_register which, unsigned bits) {
    unsigned values[4] = {0};
    return __get_cpuid_count(leaf, subleaf, values, values + 1, values + 2, values + 3) &&
           (values[which] & bits) == bits;
}

enum { YMM_STATE = 0x06, ZMM_STATE = 0xe0, AVX_VNNI_BIT = 1 << 4 };

/* Whether the operating system saves these registers, given as bits of XCR0, for each thread. */
static bool saves(unsigned state) {
    unsigned saved = 0;
    __asm__ volatile("xgetbv" : "=a"(saved) : "c"(0) : "edx");
#ifdef __APPLE__
    saved |= ZMM_STATE; /* macOS starts to save these when a thread first uses them. */
#endif
    return (saved & state) == state;
}

static bool runs(enum nz_isa isa) {
    if (isa == NZ_SSE2)
        return true;
    if (!has_bits(1, 0, ECX, bit_OSXSAVE | bit_AVX | bit_FMA | bit_F16C) || !saves(YMM_STATE) ||
        !has_bits(7, 0, EBX, bit_AVX2 | bit_BMI | bit_BMI2))
        return false;
    if (isa == NZ_AVXVNNI)
        return has_bits(7, 1, EAX, AVX_VNNI_BIT);
    if (isa == NZ_AVX512)
        return has_bits(7, 0, EBX, bit_AVX512F | bit_AVX512DQ | bit_AVX512BW | bit_AVX512VL) &&
               has_bits(7, 0, ECX, bit_AVX512VNNI) && saves(ZMM_STATE);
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
