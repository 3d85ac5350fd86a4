/* The kernels that builders use. */
#ifndef NZ_KERNELS_BUILD_H
#define NZ_KERNELS_BUILD_H

#include "layout/cloud.h"
#include "layout/key_plan.h"

/* Row-major points. */
struct nz_rows {
    const void *data;
    size_t count, dims;
};

/* An item is a key in the high half of a word and a row number in the low half. Where `items` may
 * be NULL, that stands for the rows from `first` on. */
struct nz_build_kernels {
    size_t coord_bytes;
    double scan_slowness; /* a scan's time against a tree's, where 1 is that with AVX-512 */
    /* Returns the first value whose magnitude is not at most `bound`, or `count`. Sets *tiny if one
     * before it is so near 0 that differences from it could underflow when squared. */
    size_t (*first_beyond)(const void *values, size_t count, double bound, bool *tiny);
    /* Grows `box` (dims lower bounds, then dims upper bounds) to hold the rows. */
    void (*enclose)(const struct nz_rows *rows, const uint64_t *items, size_t first, size_t count,
                    double *box);
    /* Writes an item for each row, keyed by its Z-value. */
    void (*curve_keys)(const struct nz_rows *rows, const uint64_t *items, size_t first,
                       size_t count, const struct nz_key_plan *plan, uint64_t *keyed);
    /* Gives the items keys that rise along one axis, and are finest around `centre`. */
    void (*axis_keys)(const struct nz_rows *rows, uint64_t *items, size_t count, size_t axis,
                      double centre);
    /* Fills coordinates, boxes and least ids below `family`. Nodes before `done` have theirs. */
    void (*fill_tree)(const struct nz_rows *rows, const struct nz_cloud *tree, nz_family family,
                      size_t done);

    size_t (*codes_scratch)(size_t dims);
    /* Sets the coding, the bias, the centre and the scale of a flat cloud's codes. */
    void (*plan_codes)(struct nz_cloud *flat, void *scratch);
    size_t (*codes_bytes)(const struct nz_cloud *flat);
    /* Codes a range of rows. `begin` is a multiple of NZ_LEAF. */
    void (*fill_codes)(const struct nz_cloud *flat, size_t begin, size_t end, void *scratch);
    /* Converts values of a type that these kernels' own holds exactly. */
    void (*widen)(const void *values, nearz_type type, size_t count, void *to);
};

#endif
