/* The functions that loop over points, in one table for each precision and instruction set. Kernels
 * take no locks and allocate nothing. */
#ifndef NZ_KERNELS_KERNELS_H
#define NZ_KERNELS_KERNELS_H

#include "kernels/build.h"
#include "kernels/geometry.h"
#include "kernels/lists.h"
#include "kernels/normals.h"
#include "kernels/scan.h"

/* The kinds of question. Each has a file of its name in units/. */
#define NZ_QUESTIONS(X) X(nearest) X(radius) X(pair_counts) X(clusters) X(outgoing)

enum nz_precision {
    NZ_SINGLE,
    NZ_DOUBLE,
    NZ_MIXED, /* float points and double arithmetic; it has no build, list or scan kernels */
};

struct nz_kernels {
    const struct nz_build_kernels *build;
    const struct nz_geometry_kernels *geometry;
    const struct nz_list_kernels *lists;
    const struct nz_normal_kernels *normals;
    const struct nz_scan_kernels *scan;
#define NZ_MEMBER(name) const struct nz_question_kernels *name;
    NZ_QUESTIONS(NZ_MEMBER)
#undef NZ_MEMBER
};

/* Both return NULL if NEARZ_ISA names an instruction set that is not available. */
const struct nz_kernels *nz_kernels_for(enum nz_precision precision);
const char *nz_kernels_isa(void);

#endif
