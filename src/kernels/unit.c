/* One kernel unit. CMake compiles this file for each precision and instruction set, and names
 * the table NZ_TABLE. */
#include "kernels/ball_tree.h"
#include "kernels/knn_tree.h"
#include "kernels/scan.h"
#include "kernels/shards.h"
#include "kernels/tally_tree.h"

#if NZ_COORD_BITS == NZ_REAL_BITS
#include "kernels/codes_build.h"
#include "kernels/fill.h"
#include "kernels/keys.h"
#endif
#if NZ_REAL_BITS == 64
#include "kernels/in_box.h"
#endif

extern const struct nz_kernels NZ_TABLE;
const struct nz_kernels NZ_TABLE = {
#if NZ_COORD_BITS == NZ_REAL_BITS
    .build =
        {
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
            .fill_codes = fill_codes,
        },
#endif
    .search =
        {
            .real_bytes = sizeof(real),
            .limit_for = limit_for,

            .tree =
                {
                    [NZ_NEAREST] = {knn_scratch, knn_rows, knn_leaves},
                    [NZ_COUNT] = {ball_scratch, ball_rows, ball_leaves},
                    [NZ_LIST] = {ball_scratch, ball_rows, ball_leaves},
                    [NZ_TALLY] = {tally_scratch, NULL, tally_leaves},
                },
            .scan = {scan_scratch, scan_start, scan_points, scan_finish},
            .reach = {reach_scratch, reach_boxes},
            .report = report_values,
#if NZ_REAL_BITS == 64
            .in_box = in_box,
#endif
        },
};
