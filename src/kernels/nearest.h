/* The parameters of the question "which k points are nearest?" */
#ifndef NZ_KERNELS_NEAREST_H
#define NZ_KERNELS_NEAREST_H

#include "kernels/question.h"

/* Up to this many neighbours, nearby queries share a walk. Beyond it, inserting each candidate into
 * all the ranks of a packet costs more than sorting each query's own list. */
enum { NZ_PACKET_MOST_WANTED = 129 };

struct nz_nearest {
    size_t wanted; /* how many to find, self included: from 1 to all the points */
    size_t k;      /* the slots in a row */
    /* The first row of the caller's table. Unused where workers have sinks. */
    struct nz_row table;
};

#endif
