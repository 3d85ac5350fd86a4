/* A short cut for the commonest small call: one ordinary query on a tree. The preparations that
 * searches share would take a quarter of its time. */
#ifndef NZ_SEARCH_ONE_QUERY_H
#define NZ_SEARCH_ONE_QUERY_H

#include "index/change.h"
#include "search/nearest.h"

/* Returns false, having written nothing, for any other call and for every error. */
NZ_INLINE bool nz_answer_one_query(const nearz_index *index, const nearz_points *query,
                                   const nearz_search_options *options, const nearz_table *table) {
    if (query->count != 1 || !index || index->map || !index->cloud.nodes ||
        query->dims != index->dims || query->type != index->type || table->type != index->type ||
        !query->data || !table->distances || !table->ids || table->k - 1 >= NZ_LOCAL_K ||
        table->k > index->cloud.count || !nz_surely_in_range(&index->extent, query))
        return false;
    if (options && (options->size != sizeof *options || options->mask || options->progress ||
                    !(options->max_distance >= 0)))
        return false;
    if (index->changes && nz_index_catch_up(index))
        return false;

    const struct nz_kernels *kernels = nz_kernels_of(index->type, index->type);
    const struct nz_nearest nearest = {table->k, table->k, {table->ids, table->distances}};
    const struct nz_question question = {
        .parameters = &nearest,
        .points = &index->cloud,
        .space = &index->space,
        .shown = index->cloud.live,
        .rows = query->data,
        .count = 1,
        .limit = options && options->max_distance < INFINITY
                     ? kernels->geometry->limit_for(&index->space, options->max_distance)
                     : nz_describe_type(index->type)->largest,
    };
    _Alignas(NZ_LINE) char scratch[NZ_LOCAL_SCRATCH];
    struct nz_worker worker = {.scratch = scratch, .next_poll = SIZE_MAX};
    kernels->nearest->rows(&question, &worker, 0, 1);
    return true;
}

#endif
