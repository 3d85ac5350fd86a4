/* The neighbours of a search's queries, nearest first, one block of queries at a time. */
#ifndef NZ_BLOCKS_H
#define NZ_BLOCKS_H

#include "api/search.h"

struct nz_blocks {
    struct nz_search *search;
    size_t k; /* 0 for all within the search's max_distance */
    size_t max_bytes;
    size_t entries; /* at most this many neighbours in all the blocks together */

    size_t first;      /* the current block's first query */
    nearz_lists lists; /* the current block; without offsets, each row has k slots */
    int64_t *counts;   /* by query, if k is 0 */
    size_t most_rows;  /* in any block */
};

struct nz_neighbours {
    const int64_t *ids;
    const void *distances; /* NULL if the search omits them */
    size_t count;
};

/* Blocks must be freed, even after a failure. A `max_bytes` of 0 picks a size that is fast. */
nearz_status nz_blocks_start(struct nz_blocks *blocks, struct nz_search *search, size_t k,
                             size_t max_bytes);

NZ_INLINE bool nz_blocks_left(const struct nz_blocks *blocks) {
    return blocks->first + blocks->lists.rows < blocks->search->queries.count;
}

nearz_status nz_blocks_next(struct nz_blocks *blocks);
void nz_blocks_free(struct nz_blocks *blocks);

/* `row` counts from the start of the block, and `missing` is the id of an empty slot. */
NZ_INLINE struct nz_neighbours nz_blocks_row(const struct nz_blocks *blocks, size_t row,
                                             int64_t missing) {
    const nearz_lists *lists = &blocks->lists;
    const size_t begin = lists->offsets ? (size_t)lists->offsets[row] : row * blocks->k;
    size_t end = lists->offsets ? (size_t)lists->offsets[row + 1] : begin + blocks->k;
    while (end > begin && lists->ids[end - 1] == missing)
        end--;
    const char *distances = lists->distances;
    return (struct nz_neighbours){lists->ids + begin,
                                  distances ? distances + begin * nz_type_bytes(lists->type) : NULL,
                                  end - begin};
}

#endif
