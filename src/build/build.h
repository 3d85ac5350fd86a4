/* Builders: from rows of finite points to a cloud that owns its memory. */
#ifndef NZ_BUILD_BUILD_H
#define NZ_BUILD_BUILD_H

#include "base/pool.h"
#include "kernels/build.h"

struct nz_source {
    struct nz_rows rows;
    nearz_type type; /* of the rows */
    const struct nz_build_kernels *kernels;
    struct nz_team team;
    size_t spare;     /* room to leave for more points */
    bool borrow_rows; /* whether a flat cloud may use the rows themselves */
    bool reports;     /* whether the points that are done count as the call's progress */
};

enum nz_cuts { NZ_CUT_CURVE, NZ_CUT_MEDIAN };

/* All of these return false if memory runs out or the call is cancelled, and what they leave
 * must still be freed. */

/* Finds the box (dims lower bounds, then dims upper bounds) around all the rows. It is infinite if
 * some value is not finite. Sets *tiny if some value is, as first_beyond means it. */
bool nz_box_of_rows(const struct nz_source *source, double *box, bool *tiny);

/* Only the second of those, for values that need not lie in rows. */
bool nz_find_tiny(const struct nz_source *source, bool *tiny);

/* Finds the box around the rows of `count` items. */
bool nz_box_of_items(const struct nz_source *source, const uint64_t *items, size_t count,
                     double *box);

/* Makes a box that holds nothing. */
void nz_empty_box(double *box, size_t dims);

/* `box` is the box around all the rows, of which there is at least one. */
bool nz_build_tree(const struct nz_source *source, enum nz_cuts cuts, const double *box,
                   struct nz_cloud *tree);
bool nz_build_flat(const struct nz_source *source, struct nz_cloud *flat);

/* Adds codes for the filter, by inner product or else Euclidean, where they are worth having. */
bool nz_build_codes(const struct nz_source *source, bool products, struct nz_cloud *flat);

/* Adds codes for the rows from `first` on, which are already counted. */
bool nz_extend_codes(const struct nz_source *source, const struct nz_cloud *flat, size_t first);

/* Writes the points of an unchanged cloud as rows, by id. */
void nz_cloud_rows(const struct nz_cloud *cloud, size_t coord_bytes, void *rows);

void nz_cloud_free(struct nz_cloud *cloud);
size_t nz_cloud_bytes(const struct nz_cloud *cloud, size_t coord_bytes);

#endif
