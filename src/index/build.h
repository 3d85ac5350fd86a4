/* Builders: from rows of finite points to a cloud that owns its memory. */
#ifndef NZ_BUILD_H
#define NZ_BUILD_H

#include "base/pool.h"
#include "kernels/kernels.h"

struct nz_source {
    struct nz_rows rows;
    const struct nz_build_kernels *kernels;
    struct nz_team team;
    size_t spare; /* room to leave for more points */
    bool lends;   /* whether a flat cloud may use the rows themselves */
    bool reports; /* whether placed points count as the call's progress */
};

enum nz_cuts { NZ_CUT_CURVE, NZ_CUT_MEDIAN };

/* All of these return false if memory runs out or the call is cancelled, and what they leave
 * must still be freed. */

/* Finds the box (dims lower bounds, then dims upper bounds) around `count` items, or around all the
 * rows if `items` is NULL. In the second case it also copes with NaN: the box is then infinite. */
bool nz_find_box(const struct nz_source *source, const uint64_t *items, size_t count, double *box);

/* `box` is the box around all the rows, of which there is at least one. */
bool nz_build_tree(const struct nz_source *source, enum nz_cuts cuts, const double *box,
                   struct nz_cloud *tree);
bool nz_build_flat(const struct nz_source *source, struct nz_cloud *flat);

/* Adds codes for the Euclidean filter, where they are worth having. */
bool nz_build_codes(const struct nz_source *source, struct nz_cloud *flat);

/* Adds codes for the rows from `first` on, which are already counted. */
bool nz_extend_codes(const struct nz_source *source, const struct nz_cloud *flat, size_t first);

/* Writes the points of an unchanged cloud as rows, by id. */
void nz_cloud_rows(const struct nz_cloud *cloud, size_t coord_bytes, void *rows);

void nz_cloud_free(struct nz_cloud *cloud);
size_t nz_cloud_bytes(const struct nz_cloud *cloud, size_t coord_bytes);

#endif
