/* The parameters of the question "which points are within a radius?" They are counted or listed. */
#ifndef NZ_KERNELS_RADIUS_H
#define NZ_KERNELS_RADIUS_H

#include "kernels/question.h"

enum nz_list_order { NZ_BY_DISTANCE, NZ_BY_ID, NZ_AS_FOUND };

struct nz_radius {
    /* If not NULL, a reported distance for each row, in place of the question's limit. */
    const double *radii;

    /* To count: */
    int64_t *counts;        /* by row; NULL to list instead */
    size_t most;            /* counting may stop here */
    atomic_size_t *counted; /* gets the sum of the counts as they are written; may be NULL */

    /* To list: */
    enum nz_list_order order;
    /* Where each row begins, from an earlier count. A tree can do without if workers have sinks. */
    const int64_t *offsets;
    size_t longest;          /* of those rows */
    atomic_bool *miscounted; /* set if a row does not have the length that its offsets give it */
    struct nz_row lists;     /* the caller's arrays; unused where workers have sinks */
};

#endif
