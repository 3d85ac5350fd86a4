#include "kernels/scan/scan.h"
#include "kernels/units/unit.h"

const struct nz_scan_kernels NZ_EXPORTED(scan) = {scan_scratch, scan_start, scan_points,
                                                  scan_finish};
