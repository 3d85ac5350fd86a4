#include "kernels/scan.h"
#include "kernels/units/unit.h"

/* The scan in doubles reads rows of every type, so the mixed precision needs none of its own. */
#if NZ_BUILDS
#include "kernels/scan/scan.h"

const struct nz_scan_kernels NZ_EXPORTED(scan) = {
    scan_scratch, scan_start, scan_points, scan_finish, mutual_bytes, mutual_start, mutual_tile};
#endif
