/* Gathers the other units into one table. */
#include "kernels/kernels.h"
#include "kernels/units/unit.h"

extern const struct nz_build_kernels NZ_EXPORTED(build);
extern const struct nz_geometry_kernels NZ_EXPORTED(geometry);
extern const struct nz_normal_kernels NZ_EXPORTED(normals);
extern const struct nz_scan_kernels NZ_EXPORTED(scan);
extern const struct nz_list_kernels NZ_EXPORTED(lists);
#define DECLARE(name) extern const struct nz_question_kernels NZ_EXPORTED(name);
NZ_QUESTIONS(DECLARE)

#define ENTRY(name) .name = &NZ_EXPORTED(name),
const struct nz_kernels NZ_EXPORTED(kernels) = {
#if NZ_BUILDS
    ENTRY(build) ENTRY(lists) ENTRY(scan)
#endif
        ENTRY(geometry) ENTRY(normals) NZ_QUESTIONS(ENTRY)};
