/* One kernel unit. CMake compiles this file for each precision and instruction set, and names
 * the table NZ_TABLE. */
#include "kernels/knn_scan.h"
#include "kernels/knn_tree.h"

#if NZ_COORD_BITS == NZ_REAL_BITS
#include "kernels/fill.h"
#include "kernels/keys.h"
#endif

extern const struct nz_kernels NZ_TABLE;
const struct nz_kernels NZ_TABLE = {
#if NZ_COORD_BITS == NZ_REAL_BITS
    .build =
        {
            .coord_bytes = sizeof(coord),
            .first_beyond = first_beyond,
            .enclose = enclose,
            .curve_keys = curve_keys,
            .axis_keys = axis_keys,
            .fill_tree = fill_tree,
            .fill_flat = fill_flat,
        },
#endif
    .search =
        {
            .real_bytes = sizeof(real),
            .limit_for = limit_for,
            .knn_scratch = knn_scratch,
            .knn_rows = knn_rows,
            .knn_leaves = knn_leaves,
            .scan_scratch = scan_scratch,
            .scan_start = scan_start,
            .scan_points = scan_points,
            .scan_finish = scan_finish,
        },
};
