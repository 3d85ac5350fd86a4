/* The one Euclidean distance and the one order, on the CPU and on a GPU alike. They are macros so
 * that they serve every precision, and vectors too. */
#ifndef NZ_LAYOUT_CONTRACT_H
#define NZ_LAYOUT_CONTRACT_H

/* Adds one axis to a squared distance. The compiler flags forbid fusing the two operations. */
#define NZ_ADD_SQUARE(sum, difference) ((sum) + (difference) * (difference))

/* Where that sum is below the smallest normal number, the differences are multiplied by the first
 * of these and summed again. That gives even the smallest subnormal difference a normal square. The
 * new sum is capped at the second, which is what the smallest normal number becomes. */
#define NZ_MAGNIFY_32 0x1p86F
#define NZ_MOST_MAGNIFIED_32 0x1p46F
#define NZ_MAGNIFY_64 0x1p563
#define NZ_MOST_MAGNIFIED_64 0x1p104

/* By unrooted distance and then by id, without a branch. */
#define NZ_PRECEDES(distance, id, other_distance, other_id)                                        \
    (((distance) < (other_distance)) | (((distance) == (other_distance)) & ((id) < (other_id))))

#endif
