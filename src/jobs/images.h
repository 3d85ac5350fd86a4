/* Turns a periodic search into one in open space. Each point is moved into the cell, and copied to
 * every place that is within a given reach of the cell. */
#ifndef NZ_JOBS_IMAGES_H
#define NZ_JOBS_IMAGES_H

#include "base/pool.h"
#include "jobs/lattice.h"

/* What a search needs of the images, beside their exact positions. */
struct nz_halo {
    struct nz_images images;
    uint32_t *own; /* for each point, its image in the cell */
    /* The positions, scaled and rounded, for finding candidates. A distance between them differs
     * from the true one, scaled, by less than the margin. */
    nearz_points rounded;
    double scale, margin;
};

/* The images of one group. The caller fills in the first members, and plans the rest. */
struct nz_image_plan {
    const struct nz_lattice *lattice;
    const nearz_points *points; /* of all groups */
    const int32_t *members;     /* the ids of this one's, rising */
    size_t count;
    double reach;
    bool in_doubles; /* whether the rounded positions must be */
    struct nz_team team;

    double images;                   /* how many there will be; it may be far too many */
    size_t too_far;                  /* the id of a point whose shifts overflow, or SIZE_MAX */
    double size;                     /* of the largest coordinate in the cell */
    double beyond[NZ_MAX_CELL_DIMS]; /* the reach, in fractional coordinates */
    double *firsts;                  /* each task's first image */
    double only_first;               /* the storage for that, if there is one task */
};

/* Counts the images. Returns false if memory runs out or the call is cancelled. Either way, the
 * plan has to be freed. */
bool nz_plan_images(struct nz_image_plan *plan);
void nz_image_plan_free(struct nz_image_plan *plan);

/* The memory that the images will take. */
double nz_image_bytes(const struct nz_image_plan *plan);

/* Makes the planned images, of which there are at most NEARZ_MAX_POINTS. Their labels go in the
 * caller's array. Returns false as above, and either way the halo has to be freed. */
bool nz_make_halo(const struct nz_image_plan *plan, int32_t *labels, struct nz_halo *halo);
void nz_halo_free(struct nz_halo *halo);

/* A point with more than k copies before it is never among the k nearest, yet all its copies tie.
 * Returns a mask with a zero for each image of such a point, or NULL as above. */
uint8_t *nz_hide_copies(const struct nz_image_plan *plan, const struct nz_halo *halo, size_t k);

#endif
