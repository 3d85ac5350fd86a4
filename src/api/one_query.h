/* A short cut for the commonest small call: one ordinary query on a tree. The preparations that
 * searches share would take a quarter of its time. */
#ifndef NZ_ONE_QUERY_H
#define NZ_ONE_QUERY_H

#include "api/change.h"
#include "api/check.h"
#include "api/search.h"

/* Returns false, having written nothing, for all else and for every error. */
NZ_INLINE bool nz_answer_one_query(const nearz_index *index, const nearz_points *query,
                                   const nearz_search_options *options, const nearz_table *table) {
    if (query->count != 1 || !index || index->map || !index->cloud.nodes ||
        query->dims != index->dims || query->type != index->type || table->type != index->type ||
        !query->data || !table->distances || !table->ids || table->k - 1 >= NZ_LOCAL_K ||
        table->k > index->cloud.count || !nz_surely_in_range(index, query))
        return false;
    if (options && (options->size != sizeof *options || options->mask || options->progress ||
                    !(options->max_distance >= 0)))
        return false;
    if (index->changes && nz_index_catch_up(index))
        return false;

    const bool single = index->type == NEARZ_FLOAT32;
    const struct nz_search_kernels *kernels =
        &nz_kernels_for(single ? NZ_SINGLE : NZ_DOUBLE)->search;
    const struct nz_job job = {
        .question = NZ_NEAREST,
        .points = &index->cloud,
        .space = &index->space,
        .shown = index->cloud.live,
        .rows = query->data,
        .count = 1,
        .limit = kernels->limit_for(&index->space, options ? options->max_distance : INFINITY),
        .wanted = table->k,
        .k = table->k,
        .distances = table->distances,
        .ids = table->ids,
    };
    _Alignas(NZ_LINE) char scratch[NZ_LOCAL_SCRATCH];
    struct nz_worker worker = {.scratch = scratch, .next_poll = SIZE_MAX};
    kernels->tree[NZ_NEAREST].rows(&job, &worker, 0, 1);
    return true;
}

#endif
