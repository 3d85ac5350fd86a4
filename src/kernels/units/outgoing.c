#include "kernels/question.h"
#include "kernels/units/unit.h"

#if NZ_BUILDS
#include "kernels/collect/outgoing.h"
#include "kernels/tree/outgoing.h"

const struct nz_question_kernels NZ_EXPORTED(outgoing) = {
    .scratch = outgoing_scratch,
    .leaves = outgoing_leaves,
    .collector = {edges_scratch, edges_start, edges_offer, NULL, edges_merge, edges_finish},
};
#else
/* The queries are the index's own points, which never need mixed precision. */
const struct nz_question_kernels NZ_EXPORTED(outgoing) = {0};
#endif
