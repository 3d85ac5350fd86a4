#include "kernels/collect/radius.h"
#include "kernels/tree/radius.h"
#include "kernels/units/unit.h"

const struct nz_question_kernels NZ_EXPORTED(radius) = {
    .scratch = radius_scratch,
    .rows = radius_rows,
    .leaves = radius_leaves,
    .collector = {balls_scratch, balls_start, balls_offer, NULL, balls_merge, balls_finish},
};
