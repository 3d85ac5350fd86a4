#include "kernels/collect/nearest.h"
#include "kernels/tree/nearest.h"
#include "kernels/units/unit.h"

const struct nz_question_kernels NZ_EXPORTED(nearest) = {
    .scratch = nearest_scratch,
    .rows = nearest_rows,
    .leaves = nearest_leaves,
    .relays = true,
    .collector = {shortlists_scratch, shortlists_start, shortlists_offer, shortlists_tighten,
                  shortlists_merge, shortlists_finish},
};
