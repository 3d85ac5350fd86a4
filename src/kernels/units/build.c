#include "kernels/build.h"
#include "kernels/units/unit.h"

#if NZ_BUILDS
#include "kernels/build/codes.h"
#include "kernels/build/fill.h"
#include "kernels/build/keys.h"

const struct nz_build_kernels NZ_EXPORTED(build) = {
    .coord_bytes = sizeof(coord),
    .scan_slowness = VECTOR_BYTES == 64   ? 1
                     : VECTOR_BYTES == 32 ? 1.5
                                          : 2,
    .first_beyond = first_beyond,
    .enclose = enclose,
    .curve_keys = curve_keys,
    .axis_keys = axis_keys,
    .fill_tree = fill_tree,
    .codes_scratch = codes_scratch,
    .plan_codes = plan_codes,
    .codes_bytes = codes_bytes,
    .fill_codes = fill_codes,
    .widen = widen_values,
};
#endif
