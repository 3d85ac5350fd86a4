#include "kernels/collect/pair_counts.h"
#include "kernels/tree/pair_counts.h"
#include "kernels/units/unit.h"

const struct nz_question_kernels NZ_EXPORTED(pair_counts) = {
    .scratch = pair_counts_scratch,
    .leaves = pair_counts_leaves,
    .collector = {histogram_scratch, histogram_start, histogram_offer, NULL, histogram_merge,
                  histogram_finish},
};
