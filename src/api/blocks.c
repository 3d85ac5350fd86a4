#include "api/blocks.h"

#include "api/check.h"
#include "api/nearest.h"
#include "api/within.h"
#include "base/memory.h"

enum {
    DEFAULT_BYTES = 128 << 20,
    ENTRY_BYTES = sizeof(int64_t) + sizeof(double),
    /* Up to this k queries share walks of the tree, if they are dense enough among its points. */
    MOST_SHARED_K = 128,
    POINTS_PER_QUERY = 8,
};

static nearz_radii radius_of(const struct nz_search *search) {
    return (nearz_radii){&search->options.max_distance, 1};
}

static nearz_status start_tables(struct nz_blocks *blocks, size_t least_rows) {
    const size_t queries = blocks->search->queries.count;
    const size_t fitting = nz_max(blocks->max_bytes / ENTRY_BYTES / blocks->k, least_rows);
    /* Even blocks, so that the last is not a sparse one. */
    blocks->most_rows = nz_ceil_div(queries, nz_ceil_div(queries, fitting));
    blocks->entries = nz_times(queries, blocks->k);
    nearz_lists *lists = &blocks->lists;
    lists->type = blocks->search->result_type;
    lists->ids = nz_alloc(blocks->most_rows, blocks->k * sizeof *lists->ids);
    lists->distances = nz_alloc(blocks->most_rows, blocks->k * nz_type_bytes(lists->type));
    return nz_search_step(blocks->search, lists->ids && lists->distances);
}

static nearz_status start_lists(struct nz_blocks *blocks) {
    struct nz_search *search = blocks->search;
    search->options.order = NEARZ_ORDER_DISTANCE;
    search->watch.passes = 2;
    blocks->most_rows = search->queries.count;
    blocks->counts = nz_alloc(search->queries.count, sizeof *blocks->counts);
    if (!blocks->counts || !nz_fill_counts(search, radius_of(search), SIZE_MAX, blocks->counts))
        return nz_search_step(search, false);
    for (size_t row = 0; row < search->queries.count; row++)
        blocks->entries += (size_t)blocks->counts[row];
    return NEARZ_OK;
}

nearz_status nz_blocks_start(struct nz_blocks *blocks, struct nz_search *search, size_t k,
                             size_t max_bytes) {
    const size_t points = nearz_index_count(search->index);
    *blocks = (struct nz_blocks){.search = search,
                                 .k = nz_min(k, nz_max(points, 1)),
                                 .max_bytes = max_bytes ? max_bytes : DEFAULT_BYTES};
    const nearz_status status = nz_check_radii(radius_of(search), 1);
    if (status || !search->queries.count)
        return status;
    const bool dense = !max_bytes && k <= MOST_SHARED_K;
    return k ? start_tables(blocks, 1 + (dense ? points / POINTS_PER_QUERY : 0))
             : start_lists(blocks);
}

static nearz_status next_table(struct nz_blocks *blocks, size_t left) {
    struct nz_search *search = blocks->search;
    nearz_lists *lists = &blocks->lists;
    lists->rows = nz_min(blocks->most_rows, left);
    const nearz_table table = {lists->distances, lists->ids, lists->rows, blocks->k, lists->type};
    const enum nz_self self = search->own ? NZ_SELF_LEFT_OUT : NZ_SELF_UNKNOWN;
    return nz_search_step(search, nz_fill_table(search, self, blocks->first, &table));
}

static nearz_status next_lists(struct nz_blocks *blocks, size_t left) {
    const int64_t *counts = blocks->counts + blocks->first;
    size_t rows = 1;
    for (size_t entries = (size_t)counts[0]; rows < left; rows++)
        if ((entries += (size_t)counts[rows] + 1) > blocks->max_bytes / ENTRY_BYTES)
            break;
    nearz_lists_free(&blocks->lists);
    return nz_fill_lists(blocks->search, radius_of(blocks->search), blocks->first, rows, counts,
                         &blocks->lists);
}

nearz_status nz_blocks_next(struct nz_blocks *blocks) {
    blocks->first += blocks->lists.rows;
    const size_t left = blocks->search->queries.count - blocks->first;
    return blocks->k ? next_table(blocks, left) : next_lists(blocks, left);
}

void nz_blocks_free(struct nz_blocks *blocks) {
    nearz_lists_free(&blocks->lists);
    nz_free(blocks->counts);
}
