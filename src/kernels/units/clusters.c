#include "kernels/clusters.h"
#include "kernels/units/unit.h"

/* The queries are the index's own points, so the two types never differ. */
#if NZ_BUILDS
#include "kernels/collect/clusters.h"
#include "kernels/tree/clusters.h"

const struct nz_question_kernels NZ_EXPORTED(clusters) = {
    .scratch = clusters_scratch,
    .leaves = clusters_leaves,
    .collector = {links_scratch, links_start, links_offer, NULL, links_merge, links_finish},
};
#else
const struct nz_question_kernels NZ_EXPORTED(clusters) = {0};
#endif
