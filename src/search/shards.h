/* The steps of a search across shards. Their arguments have been checked, and
 * nearz/shards.h says what each does. */
#ifndef NZ_SEARCH_SHARDS_H
#define NZ_SEARCH_SHARDS_H

#include "search/search.h"

#include <nearz/shards.h>

nearz_status nz_search_shard(struct nz_search *search, nearz_shard shard,
                             const nearz_table *result);
void nz_merge_row(const nearz_table *best, size_t row, const nearz_table *more, size_t other);
void nz_report_distances(struct nz_search *search, const void *unrooted, size_t count,
                         void *distances);
void nz_assign_shards(const nearz_points *mapped, int64_t first_id, const nearz_cuts *cuts,
                      int32_t *shards);
nearz_status nz_find_reach(struct nz_search *search, const nearz_points *mapped,
                           const nearz_reach *reach);

#endif
