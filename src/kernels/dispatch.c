/* Chooses among the kernel units. Compiled at baseline flags. */
#include "base/cpu.h"
#include "kernels/kernels.h"

#define DECLARE(isa)                                                                               \
    extern const struct nz_kernels nz_kernels_single_##isa, nz_kernels_double_##isa,               \
        nz_kernels_mixed_##isa
#define TABLES(isa)                                                                                \
    { &nz_kernels_single_##isa, &nz_kernels_double_##isa, &nz_kernels_mixed_##isa }

#if defined(__x86_64__)
DECLARE(sse2);
DECLARE(avx2);
DECLARE(avx512);
static const struct nz_kernels *const tables[][3] = {TABLES(sse2), TABLES(avx2), TABLES(avx512)};
#else
DECLARE(neon);
static const struct nz_kernels *const tables[][3] = {TABLES(neon)};
#endif

const struct nz_kernels *nz_kernels_for(enum nz_precision precision) {
    const enum nz_isa isa = nz_isa();
    return isa == NZ_ISA_COUNT ? NULL : tables[isa][precision];
}

const char *nz_kernels_isa(void) {
    const enum nz_isa isa = nz_isa();
    return isa == NZ_ISA_COUNT ? NULL : nz_isa_name(isa);
}
