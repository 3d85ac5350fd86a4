/* Chooses among the tables of kernels. It is compiled for the oldest processor. */
#include "base/cpu.h"
#include "kernels/kernels.h"

#define DECLARE(isa, ISA)                                                                          \
    extern const struct nz_kernels nz_kernels_single_##isa, nz_kernels_double_##isa,               \
        nz_kernels_mixed_##isa;
NZ_BUILT_ISAS(DECLARE)

#define ROW(isa, ISA)                                                                              \
    [NZ_##ISA] = {&nz_kernels_single_##isa, &nz_kernels_double_##isa, &nz_kernels_mixed_##isa},
static const struct nz_kernels *const tables[NZ_ISA_COUNT + 1][3] = {NZ_BUILT_ISAS(ROW)};

const struct nz_kernels *nz_kernels_for(enum nz_precision precision) {
    return tables[nz_isa()][precision];
}

const char *nz_kernels_isa(void) {
    const enum nz_isa isa = nz_isa();
    return isa == NZ_ISA_COUNT ? NULL : nz_isa_name(isa);
}
