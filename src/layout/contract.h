/* The one Euclidean distance and the one order, on the CPU and on a GPU alike. They are macros so
 * that they serve every precision, and vectors too. */
#ifndef NZ_LAYOUT_CONTRACT_H
#define NZ_LAYOUT_CONTRACT_H

/* Adds one axis to a squared distance. The compiler flags forbid fusing the two operations. */
#define NZ_ADD_SQUARE(sum, difference) ((sum) + (difference) * (difference))

/* By unrooted distance and then by id, without a branch. */
#define NZ_PRECEDES(distance, id, other_distance, other_id)                                        \
    (((distance) < (other_distance)) | (((distance) == (other_distance)) & ((id) < (other_id))))

#endif
