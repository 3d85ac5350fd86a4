/* The parameters of the question "which points are linked by steps within a radius?" The queries
 * are the index's own points, and it is asked once for each step. */
#ifndef NZ_KERNELS_CLUSTERS_H
#define NZ_KERNELS_CLUSTERS_H

#include "base/union_find.h"
#include "kernels/question.h"

enum nz_cluster_step {
    NZ_FIND_CORES,   /* and join those that share a leaf; on a tree only */
    NZ_LINK_CORES,   /* join the sets of core points that are within the radius of each other */
    NZ_LABEL_BORDERS /* give every other point the lowest label of a core point in reach */
};

/* These take the place of an id. */
#define NZ_NO_CORE UINT32_MAX
#define NZ_SEVERAL_SETS (UINT32_MAX - 1)

struct nz_clusters {
    enum nz_cluster_step step;
    size_t min_points;

    /* By id: */
    nz_set_parent *parents; /* NZ_NO_CORE for a point that is not a core point */
    int64_t *labels;        /* those of the core points are known in the last step */
    const uint8_t *shown;   /* for a scan, whose question's mask shows only the core points */

    /* For a tree. A group is a set of core points that are linked within their leaf. */
    uint32_t *core_lanes; /* by leaf's node: a bit for each core point */
    uint32_t *groups;     /* by position: a bit for each point of its group */
    /* By node: the id of a point whose set is known to hold all the core points below the node, or
     * NZ_NO_CORE, or until either is known NZ_SEVERAL_SETS. Sets only grow, so this stays true. */
    _Atomic uint32_t *members;
};

NZ_INLINE const struct nz_clusters *nz_clusters_of(const struct nz_question *question) {
    return question->parameters;
}

/* Noise has the label -1, which as an unsigned number is above all others. */
NZ_INLINE bool nz_label_precedes(int64_t a, int64_t b) {
    return (uint64_t)a < (uint64_t)b;
}

#endif
