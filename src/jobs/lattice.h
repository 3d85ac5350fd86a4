/* The translations that a cell's periodic vectors make. */
#ifndef NZ_JOBS_LATTICE_H
#define NZ_JOBS_LATTICE_H

#include "layout/images.h"

#include <nearz/neighbor_list.h>

/* Limits that leave room for every square, and keep the difference of two shifts within 32 bits. */
#define NZ_LONGEST_IN_CELL 1e100
#define NZ_LARGEST_SHIFT 0x1p30

/* A very slanted cell has far more images to try than lie within a radius. So images are made from
 * a reduced basis: short and nearly orthogonal vectors that span the same lattice. */
struct nz_lattice {
    size_t dims;
    size_t rank;                                       /* how many vectors are periodic */
    double cell[NZ_MAX_CELL_DIMS * NZ_MAX_CELL_DIMS];  /* as given: `dims` rows of `dims` */
    double basis[NZ_MAX_CELL_DIMS][NZ_MAX_CELL_DIMS];  /* `rank` vectors */
    double shifts[NZ_MAX_CELL_DIMS][NZ_MAX_CELL_DIMS]; /* that make each of those of the cell's */
    double duals[NZ_MAX_CELL_DIMS][NZ_MAX_CELL_DIMS];  /* give a point's fractional coordinates */
    double lengths[NZ_MAX_CELL_DIMS];                  /* of the basis */
    double heights[NZ_MAX_CELL_DIMS]; /* of each vector above the span of those before it */
    bool reduced;                     /* whether the basis differs from the cell's own vectors */
};

/* Reads a group's cell from options that have cells, and checks it. */
nearz_status nz_lattice_of(const nearz_neighbor_options *options, size_t dims, size_t group,
                           struct nz_lattice *lattice);

/* The cells in a ball of that radius, on average. The lattice must have a periodic vector. */
double nz_cells_within(const struct nz_lattice *lattice, double radius);

/* A lower bound on how many images each point has within `radius` of any place in the lattice's
 * span. */
double nz_fewest_images(const struct nz_lattice *lattice, double radius);

/* The Euclidean length of a vector. */
double nz_length(const double *vector, size_t dims);

#endif
