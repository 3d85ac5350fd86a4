/* Z-values (Morton keys).
 *
 * A key interleaves the bits of the coordinates of a row, the first axis most significant. It is
 * packed densely and right-aligned in whole words, the most significant word first. */
#ifndef NEARZ_MORTON_H
#define NEARZ_MORTON_H

#include <nearz/common.h>

NEARZ_BEGIN_DECLARATIONS

typedef enum nearz_number {
    NEARZ_UNSIGNED = 1,
    NEARZ_SIGNED,
    NEARZ_FLOATING, /* IEEE 754; -0 comes just before +0, and NaN is an error */
} nearz_number;

typedef struct nearz_morton_format {
    size_t dims;
    nearz_number number;
    unsigned bytes; /* of a coordinate in memory: 1, 2, 4 or 8 */
    /* Of a coordinate in the key, from 1 to 64. An integer that does not fit is an error; a float
     * keeps its leading bits. */
    unsigned bits;
} nearz_morton_format;

/* Returns the number of 64-bit words in one key. */
NEARZ_API size_t nearz_morton_words(nearz_morton_format format);

/* Writes each row's key. Fails with NEARZ_ERROR_VALUE for NaN, or an integer that does not fit. */
NEARZ_API nearz_status nearz_morton_encode(nearz_morton_format format, const void *rows,
                                           size_t count, uint64_t *keys);

/* Writes each key's row. Fails with NEARZ_ERROR_VALUE for a key that no row has. */
NEARZ_API nearz_status nearz_morton_decode(nearz_morton_format format, const uint64_t *keys,
                                           size_t count, void *rows);

/* Writes the row numbers in the order of their keys; equal keys keep their order. Fails as
 * nearz_morton_encode() does. */
NEARZ_API nearz_status nearz_morton_argsort(nearz_morton_format format, const void *rows,
                                            size_t count, int64_t *order);

NEARZ_END_DECLARATIONS

#endif
